"""The six actors, and the one place that wires them."""
