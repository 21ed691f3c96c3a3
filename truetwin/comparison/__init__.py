"""The id map, the normalisers and the differences between two answers."""
