"""A user's Python around a learned model. `truetwin.overrides` is its public face."""
