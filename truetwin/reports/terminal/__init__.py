"""Every result as lines for the terminal."""
