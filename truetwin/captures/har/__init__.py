"""HAR: reading it, checking it, and writing it, whole or as the recorder does."""
