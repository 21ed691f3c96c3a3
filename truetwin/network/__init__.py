"""Servers and remote environments: the only room that opens a socket. It needs the `[network]` extra."""
