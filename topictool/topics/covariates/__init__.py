"""Documents' columns as groups, dates and numbers, and the formulas that are made of them."""
