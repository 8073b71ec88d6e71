"""Answers to questions about a network."""
