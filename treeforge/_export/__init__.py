"""A tree as text, as a Graphviz graph and as a matplotlib plot."""
