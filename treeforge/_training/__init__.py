"""One fit: from checked arguments and the user's data to a fitted model."""
