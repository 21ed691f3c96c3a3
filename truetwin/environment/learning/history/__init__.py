"""What became of each entity during the capture, and so what the data was at each call."""
