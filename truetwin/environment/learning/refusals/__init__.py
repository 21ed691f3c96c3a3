"""Why calls were refused, and which others would be."""
