"""Compiled loops that run without the GIL."""
