"""Replay: every call is answered by the recording that is most like it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.http import Exchange, Recording, Request
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface.inputs import inputs_of
from truetwin.values.urls import decode_segment, query_pairs, segments_of, values_by_name


class _Line(NamedTuple):
    """A request line, taken apart for scoring."""

    raw: tuple[str, ...]
    decoded: tuple[str, ...]
    pairs: list[tuple[str, str]] | None
    values: dict[str, list[str]]

    @classmethod
    def of(cls, request: Request, tool: Tool) -> "_Line":
        segments = segments_of(request.path)
        raw = tuple(segments[parameter.index] for parameter in tool.params)
        pairs = query_pairs(request.query)
        return cls(
            raw, tuple(map(decode_segment, raw)), None if request.query is None else pairs, values_by_name(pairs)
        )

    def likeness(self, recorded: "_Line") -> tuple[int, int, int, bool]:
        spellings = zip(self.raw, self.decoded, recorded.raw, recorded.decoded, strict=True)
        return (
            sum(theirs in (ours, our_text) or ours == their_text for ours, our_text, theirs, their_text in spellings),
            sum(ours == theirs for ours, theirs in zip(self.raw, recorded.raw, strict=True)),
            sum(recorded.values.get(name) == values for name, values in self.values.items()),
            self.pairs == recorded.pairs,
        )


class Recordings:
    """One tool's answered exchanges."""

    def __init__(self, tool: Tool, exchanges: Iterable[Exchange]) -> None:
        self._tool = tool
        self._all = [(_Line.of(exchange.request, tool), exchange) for exchange in exchanges if exchange.response]
        self._by_path = defaultdict(list)
        for line, exchange in self._all:
            self._by_path[line.raw].append((line, exchange))

    def has_path(self, request: Request) -> bool:
        return _Line.of(request, self._tool).raw in self._by_path

    def choose(self, request: Request) -> Outcome:
        """The best line wins; among equals, one with the same body; then the earliest."""
        if not self._all:
            return Refusal("The capture has no answer for this tool.")
        asked = _Line.of(request, self._tool)
        line, exchange = max(
            self._by_path.get(asked.raw) or self._all,
            key=lambda found: (asked.likeness(found[0]), request.same_body(found[1].request)),
        )
        matching, _, _, same_query = asked.likeness(line)
        same_call = matching == len(asked.raw) and same_query and request.same_body(exchange.request)
        assert exchange.response is not None
        return Answer(exchange.response, "recording", exchange.ordinal, same_call)


class ReplayEnvironment(Environment, Session):
    """Offers every tool of the manifest. It holds no state, so it is its own session."""

    def __init__(self, capture: Recording, manifest: Manifest) -> None:
        by_ordinal = {exchange.ordinal: exchange for exchange in capture.exchanges}
        self.tools = {tool.name: inputs_of(tool) for tool in manifest.tools}
        self._recordings = {
            tool.name: Recordings(tool, (by_ordinal[at] for at in tool.record_ordinals if at in by_ordinal))
            for tool in manifest.tools
        }

    def open(self) -> Session:
        return self

    def answer(self, call: Call) -> Outcome:
        return self._recordings[call.tool or ""].choose(call.request)

    def has_path(self, tool: str, request: Request) -> bool:
        return self._recordings[tool].has_path(request)
