"""When two values agree, given what the recordings and the earlier steps show. No rule changes anything."""
