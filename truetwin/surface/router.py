"""From a request line to its tool."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from truetwin.messages.calls import Refusal, Route
from truetwin.messages.dialects import Dialect
from truetwin.messages.http import Request
from truetwin.messages.manifest import Tool
from truetwin.surface import dialects
from truetwin.surface.formats import FORMAT_PARAMETER_NAMES, format_rule_of, is_opaque_token
from truetwin.surface.naming import distinct_names, sibling_parameter_name, tool_name
from truetwin.values.urls import decode_segment, segments_of

_NEAREST_AMONG = 500
"""Tools. The nearest route is only a hint, which must stay quick however many there are."""


class _RouteMatch(NamedTuple):
    """Ordered best first: the fewest parameters, which is the most literals, then the earliest tool."""

    parameter_count: int
    position: int
    route: Route


class _TrieNode:
    """A step in the trie of templates."""

    def __init__(self) -> None:
        self.literals: defaultdict[str, _TrieNode] = defaultdict(_TrieNode)
        self.parameters: defaultdict[str | None, _TrieNode] = defaultdict(_TrieNode)
        """By format rule; None for a parameter that takes any segment."""
        self.match: _RouteMatch | None = None

    def children_for(self, segment: str, decoded: str) -> Iterator["_TrieNode"]:
        if segment in self.literals:
            yield self.literals[segment]
        if decoded != segment and decoded in self.literals:
            yield self.literals[decoded]
        if segment:
            for rule, child in self.parameters.items():
                if rule is None or rule == format_rule_of(decoded):
                    yield child


class Router:
    """Finds the tool whose template a path fits with the most literal segments. A tie goes to the first tool."""

    def __init__(self, tools: Iterable[Tool], spoken: Iterable[Dialect] = ()) -> None:
        self._tools: dict[str, Tool] = {}
        self._roots: defaultdict[str, _TrieNode] = defaultdict(_TrieNode)
        for position, tool in enumerate(tools):
            self._tools.setdefault(tool.name, tool)
            if not tool.operation:
                self._add(position, tool)
        self._dialects = {self._tools[dialect.endpoint].path_template: dialect for dialect in spoken}

    def _add(self, position: int, tool: Tool) -> None:
        formats = _formats(tool)
        node = self._roots[tool.method]
        for index, segment in enumerate(segments_of(tool.path_template)):
            node = node.parameters[formats[index]] if index in formats else node.literals[segment]
        if node.match is None:
            node.match = _RouteMatch(len(formats), position, Route(tool.name, tuple(sorted(formats))))

    def route(self, request: Request) -> Route | None:
        """At a URL that has a dialect, the tool of the request's first operation."""
        dialect = self._dialects.get(request.path) if request.method in ("GET", "POST") else None
        if dialect is None:
            return self.match(request.method, request.path)
        return Route(dialects.tools_of(dialect).get(dialects.operation_of(request, dialect) or "", dialect.endpoint))

    def spelled(self, name: str, plain: Request) -> Request | Refusal:
        """The request that the application takes for a plain call of an operation of a dialect."""
        tool = self._tools[name]
        return dialects.spelled(self._dialects[tool.path_template], tool.operation, plain)

    def match(self, method: str, path: str) -> Route | None:
        """`path` is raw and has no query."""
        nodes = [self._roots[method]] if method in self._roots else []
        for segment in segments_of(path):
            decoded = decode_segment(segment)
            nodes = [child for node in nodes for child in node.children_for(segment, decoded)]
        matches = [node.match for node in nodes if node.match]
        return min(matches).route if matches else None

    def nearest(self, method: str, path: str) -> str:
        """For a request that no tool matches: the route that shares most with it, and what differs."""
        tools = islice(self._tools.values(), _NEAREST_AMONG)
        best = min(tools, key=lambda tool: len(list(_differences(tool, method, path))), default=None)
        if best is None:
            return ""
        return f"{best.method} {best.path_template} ({', '.join(dict.fromkeys(_differences(best, method, path)))})"

    def tool(self, name: str) -> Tool:
        return self._tools[name]


def _formats(tool: Tool) -> dict[int, str | None]:
    """By the index of each parameter: the format that its segment must have, if any."""
    return {found.index: found.rule if found.rule in FORMAT_PARAMETER_NAMES else None for found in tool.params}


def _differences(tool: Tool, method: str, path: str) -> Iterator[str]:
    template, segments, formats = segments_of(tool.path_template), segments_of(path), _formats(tool)
    for index, (wanted, given) in enumerate(zip(template, segments, strict=False)):
        fills_parameter = index in formats and formats[index] in (None, format_rule_of(given))
        if wanted != given and not fills_parameter:
            yield f"segment {index + 1} is not {wanted}"
    if tool.method != method:
        yield "the method differs"
    yield from ["the length differs"] * abs(len(template) - len(segments))


def own_route(request: Request, id_segments: tuple[int, ...]) -> Route:
    """Where there are no tools, as in a diff: named as a manifest would, with a parameter for each id."""
    parts = segments_of(request.path)
    for index in id_segments:
        parts[index] = _parameter_name(
            parts[index], parts[index - 1] if index and index - 1 not in id_segments else None
        )
    return _route(request.method, tuple(parts), id_segments)


def _parameter_name(segment: str, previous_literal: str | None) -> str:
    if rule := format_rule_of(segment):
        return FORMAT_PARAMETER_NAMES[rule]
    return "uid" if is_opaque_token(segment) else sibling_parameter_name(previous_literal)


@lru_cache(maxsize=1024)
def _route(method: str, parts: tuple[str, ...], parameters: tuple[int, ...]) -> Route:
    """`parts` are the segments, with each parameter's name in its place."""
    names = distinct_names(parts[index] for index in parameters)
    return Route(tool_name(method, parts, dict(zip(parameters, names, strict=True))), parameters)
