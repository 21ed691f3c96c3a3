"""Routing, ordering and the event log."""
