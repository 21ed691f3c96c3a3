"""What calls answer: views of entities, the envelopes around them, and lists."""
