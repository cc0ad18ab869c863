"""From what users pass in to checked tables, targets and weights."""
