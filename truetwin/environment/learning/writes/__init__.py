"""What calls do to the data, and where each value that they set comes from."""
