"""The script with which AgentEnv checks a deployed environment."""

from string import Template

from truetwin.environment.dispatch import Dispatcher
from truetwin.environment.seam import Environment
from truetwin.messages.calls import Answer, Route
from truetwin.messages.http import Request

_SCRIPT = Template('''\
"""Checks that the environment offers its tools, and answers a read as it did when it was built."""

import json

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

TOOLS = [
$tools]
READ = $read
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
''')


def verifier_script(environment: Environment) -> str:
    tools = sorted(environment.tools or ())
    return _SCRIPT.substitute(tools="".join(f"    {name!a},\n" for name in tools), read=ascii(_plain_read(environment)))


def _plain_read(environment: Environment) -> tuple[str, int] | None:
    """The first GET that answers a call without arguments, and its status."""
    dispatcher, session = Dispatcher(environment), environment.open()
    for name, tool in (environment.tools or {}).items():
        if tool.method == "GET" and not tool.path:
            outcome = dispatcher.dispatch(session, Request("GET", tool.path_template), Route(name)).outcome
            if isinstance(outcome, Answer):
                return name, outcome.response.status
    return None
