"""Reading a table's cells, and ranking its columns."""
