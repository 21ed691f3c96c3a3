"""The vocabulary: every type that crosses between rooms or reaches a file."""
