"""Drawing the rows of a tree."""
