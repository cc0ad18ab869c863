"""Kernels for times to an event: the curves that a forest predicts, and the concordance index."""
