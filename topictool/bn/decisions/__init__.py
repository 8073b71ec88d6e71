"""What is probably wrong, and what to observe or repair next."""
