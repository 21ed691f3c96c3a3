"""A model as its user reads it: what it does, what it guesses, and what to record next."""
