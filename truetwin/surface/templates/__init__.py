"""Which segments of a path are parameters: by their spelling, by the keys that the answers show, or by a schema."""
