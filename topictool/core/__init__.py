"""What every other package shares: errors, files, text, threads and compilation."""
