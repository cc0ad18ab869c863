"""The public estimators, what they share, and the functions that load and merge them."""
