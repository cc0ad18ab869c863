"""What a split is worth. Each criterion joins its own gain to the one scan in scan.pxi."""
