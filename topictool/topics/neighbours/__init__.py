"""Each document's own prior, from what its words mean and from the documents like it."""
