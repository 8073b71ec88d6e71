"""Variational LDA, and the E-step that it shares with pLSA."""
