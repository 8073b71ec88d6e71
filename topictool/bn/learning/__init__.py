"""Learning a network's tables from cases."""
