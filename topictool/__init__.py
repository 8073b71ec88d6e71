"""Topic models and Bayesian networks."""
