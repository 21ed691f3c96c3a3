"""Checks that the environment offers its tools, and answers a read as it did when it was built."""

import json

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

TOOLS = [
    'get_pets',
    'get_pets_by_id',
    'post_pets',
]
READ = ('get_pets', 200)
"""A tool that takes an empty call, and the status of its answer; None if there is no such tool."""


async def check(session):
    await session.initialize()
    offered = {tool.name for tool in (await session.list_tools()).tools}
    if offered != set(TOOLS):
        return False, f"missing tools: {sorted(set(TOOLS) - offered)}; unexpected ones: {sorted(offered - set(TOOLS))}"
    if READ is None:
        return True, f"{len(offered)} tools are offered"
    tool, expected = READ
    result = await session.call_tool(tool, {})
    status = json.loads(result.content[0].text).get("status")
    return status == expected, f"{len(offered)} tools are offered; {tool} answers {status}, and should answer {expected}"


async def verify(mcp_url):
    try:
        async with streamable_http_client(mcp_url) as streams, ClientSession(streams[0], streams[1]) as session:
            result, description = await check(session)
    except Exception as error:
        result, description = False, f"the environment did not answer: {error!r}"
    return [{"id": "serve", "result": result, "description": description}]
