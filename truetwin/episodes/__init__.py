"""A twin in process: its tools, its episodes, and their tasks."""
