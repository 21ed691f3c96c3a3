"""Environments: what answers a call in place of the application."""
