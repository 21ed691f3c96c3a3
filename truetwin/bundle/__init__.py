"""The AgentEnv bundle."""
