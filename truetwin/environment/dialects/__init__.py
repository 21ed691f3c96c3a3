"""Requests and answers at the edge of the model: plain HTTP, remote procedures on one URL, and GraphQL."""
