"""Comparing documents by their columns: trends, effects and wording."""
