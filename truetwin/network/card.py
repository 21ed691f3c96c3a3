"""The card by which AgentEnv finds an environment's tools and data plane."""

from collections.abc import Sequence

from truetwin.environment.snapshots import FORMAT
from truetwin.values.jsonvalue import Json

CARD_PATH = "/.well-known/agent-env.json"
DATA_PLANE_PATH = "/agentenv"
MCP_PATH = "/mcp"
OPERATIONS = ("data/reset", "data/add", "data/get")

_TOOL_MEMBERS = ("name", "description", "inputSchema")


def card_of(name: str, tools: Sequence[Json], has_state: bool) -> Json:
    """`tools` are spelled as in a `tools/list` result."""
    return {
        "name": name,
        "protocolVersion": "1.0",
        "url": DATA_PLANE_PATH,
        "preferredTransport": "JSONRPC",
        "additionalInterfaces": [{"url": MCP_PATH, "transport": "mcp"}],
        "capabilities": {
            "extensions": [_intake()] if has_state else None,
            "tools": [{member: tool[member] for member in _TOOL_MEMBERS if member in tool} for tool in tools],
            # Empty and never absent, which AgentEnv would read as every operation.
            "operations": list(OPERATIONS) if has_state else [],
        },
        "children_environments": None,
    }


def _intake() -> Json:
    return {
        "uri": "urn:agentenv:intake/v1",
        "description": "Replace the state with a snapshot, or take a snapshot of it.",
        "params": {
            "add": [
                {"part": "data", "format": FORMAT, "load": "replace"},
                {"part": "file", "format": FORMAT, "mimeTypes": ["application/json"], "load": "replace"},
            ],
            "get": [{"part": "data", "format": FORMAT}],
        },
    }
