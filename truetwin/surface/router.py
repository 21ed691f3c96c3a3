"""From a request line to its tool."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from truetwin.messages.calls import Refusal, Route
from truetwin.messages.dialects import Dialect
from truetwin.messages.http import Request
from truetwin.messages.manifest import Tool
from truetwin.surface import dialects
from truetwin.surface.formats import FORMAT_PARAMETER_NAMES, format_rule_of
from truetwin.values.urls import decode_segment, segments_of

_NEAREST_AMONG = 500


class _Match(NamedTuple):
    """Ordered best first: the fewest parameters, which is the most literals, then the earliest tool."""

    parameter_count: int
    position: int
    route: Route


class _Node:
    """A step in the trie of templates."""

    __slots__ = ("literals", "match", "parameters")

    def __init__(self) -> None:
        self.literals: defaultdict[str, _Node] = defaultdict(_Node)
        self.parameters: defaultdict[str | None, _Node] = defaultdict(_Node)
        """By format rule; None for a parameter that takes any segment."""
        self.match: _Match | None = None

    def children_for(self, segment: str, decoded: str) -> Iterator["_Node"]:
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
        self._roots: defaultdict[str, _Node] = defaultdict(_Node)
        for position, tool in enumerate(tools):
            self._tools.setdefault(tool.name, tool)
            if not tool.operation:
                self._add(position, tool)
        self._dialects = {self._tools[dialect.endpoint].path_template: dialect for dialect in spoken}

    def _add(self, position: int, tool: Tool) -> None:
        formats = {found.index: found.rule if found.rule in FORMAT_PARAMETER_NAMES else None for found in tool.params}
        node = self._roots[tool.method]
        for index, segment in enumerate(segments_of(tool.path_template)):
            node = node.parameters[formats[index]] if index in formats else node.literals[segment]
        if node.match is None:
            node.match = _Match(len(formats), position, Route(tool.name, tuple(sorted(formats))))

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
        segments = segments_of(path)

        def differences(tool: Tool) -> list[str]:
            template, parameters = segments_of(tool.path_template), {it.index: it.rule for it in tool.params}
            unlike = [
                f"segment {index + 1} is not {wanted}"
                for index, (wanted, given) in enumerate(zip(template, segments, strict=False))
                if wanted != given
                and (
                    index not in parameters
                    or (parameters[index] in FORMAT_PARAMETER_NAMES and parameters[index] != format_rule_of(given))
                )
            ]
            return (
                unlike
                + ["the method differs"] * (tool.method != method)
                + ["the length differs"] * abs(len(template) - len(segments))
            )

        best = min(islice(self._tools.values(), _NEAREST_AMONG), key=lambda tool: len(differences(tool)), default=None)
        return f"{best.method} {best.path_template} ({', '.join(dict.fromkeys(differences(best)))})" if best else ""

    def tool(self, name: str) -> Tool:
        return self._tools[name]
