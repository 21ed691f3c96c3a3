"""What one request or answer says by itself: its operation, its entities, and the names and shapes of its values."""
