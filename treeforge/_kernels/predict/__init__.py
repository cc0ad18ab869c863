"""Sending rows down many trees at once."""
