"""Recording real traffic: a reverse proxy, and the httpx transport under it."""
