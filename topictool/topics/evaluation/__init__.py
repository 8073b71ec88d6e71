"""How good a model is, and how alike its topics are."""
