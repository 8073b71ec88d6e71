"""Bayesian networks: their structure, tables and file formats."""
