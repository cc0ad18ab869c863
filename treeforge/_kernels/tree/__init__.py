"""A grown tree's arrays, and passes over its nodes."""
