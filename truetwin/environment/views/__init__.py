"""Read views: how each read tool is answered from the state."""
