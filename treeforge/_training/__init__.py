"""From a checked table to grown trees."""
