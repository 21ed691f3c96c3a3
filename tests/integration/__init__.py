"""Tests against heavy packages or live applications. `make integration` runs them; each skips without its package."""
