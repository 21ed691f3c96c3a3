"""Which types the answers show, their keys, and what names them."""
