"""A fitted model: its arrays, its predictor and its stored form."""
