"""From files to documents, terms and counts."""
