"""Using a trained model: mixtures and their reasons, nearest documents, and sampled ones."""
