"""Networks from cases: `fit` learns the tables of a graph, and `learn` the graph too."""
