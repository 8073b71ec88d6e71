"""Exact inference: plan a tree of matrix products from shapes alone, then run it."""
