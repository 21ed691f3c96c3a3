"""Other people's code as an environment."""
