"""Plain values: JSON, pointers, clocks, names and URL paths."""
