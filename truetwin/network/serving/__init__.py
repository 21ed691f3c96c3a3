"""The server: the application and its tools for agents, and the control of episodes for whoever runs them."""
