"""LDA by collapsed Gibbs sampling (Griffiths and Steyvers 2004)."""
