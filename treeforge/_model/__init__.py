"""A fitted model: its trees, what its task says of them, its predictor and the `tree_` view."""
