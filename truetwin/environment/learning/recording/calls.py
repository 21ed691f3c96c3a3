"""The recorded calls, as the learner reads them: arguments and a value, in the order in which they were made."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from http import HTTPStatus
from itertools import chain, zip_longest

from truetwin.environment.dialects.http import parameters_of, value_of
from truetwin.environment.language.maps import Keyed
from truetwin.environment.language.syntax import spelling_of
from truetwin.messages.dialects import Graph
from truetwin.messages.http import Exchange, Response
from truetwin.messages.manifest import Tool
from truetwin.surface.dialects import says_failure
from truetwin.values import vocabulary
from truetwin.values.clocks import SECOND, Clock
from truetwin.values.jsonvalue import Json, fingerprint
from truetwin.values.names import words_of
from truetwin.values.pointers import Place
from truetwin.values.urls import segments_of

Variant = tuple[tuple[str, str], ...]
"""The parameters that change the shape of an answer, each with its value as JSON."""

_DOT = re.compile(r"(?<=[A-Za-z])\.(?=[A-Za-z])")
_CLOCK_SLACK = SECOND // 200
"""A recorder's clock and the application's are read at slightly different moments."""
MEMBER_DEPTH = 5


@dataclass(eq=False)
class Endpoint:
    """A tool, and what its route says about it."""

    tool: Tool
    calls: list["Recorded"] = field(default_factory=list)
    idempotency_header: str | None = None
    maps: tuple[Keyed, ...] = ()
    picks: set[str] = field(default_factory=set)
    """The parameters that were seen to choose the members of an answer, whatever their names."""
    named_steps: tuple[str, ...] = ()
    """For an operation of a dialect: its name, as steps."""
    graph: Graph | None = None

    def declared_type(self, place: Place) -> tuple[str, str] | None:
        """The label and the key of the entities at a place in its answers, where the dialect tells them."""
        if self.graph is None or place[:2] != ("body", "data"):
            return None
        types, label = self.graph.types, self.graph.roots[self.tool.operation].type
        for token in (*(token for token in place[2:] if type(token) is str), None):
            label = label and (types[label].items or label)
            label = label and (types[label].fields.get(token) if token else label)
        label = label and (self.graph.only_entity(types[label]) or label)
        key = types[label].key if label else None
        return (label, key) if label and key else None

    @cached_property
    def is_connection(self) -> bool:
        """Whether its dialect takes the pages, so that it answers with all that match."""
        label = self.graph.roots[self.tool.operation].type if self.graph else None
        return bool(self.graph and label and self.graph.types[label].items)

    @cached_property
    def steps(self) -> tuple[str | None, ...]:
        """The template's segments, with None for a parameter, without a suffix or a last slash, and cut at dots."""
        if self.named_steps:
            return self.named_steps
        indexes = {parameter.index for parameter in self.tool.params}
        segments = enumerate(segments_of(self.tool.path_template))
        parts = (
            [None] if index in indexes else _DOT.split(text.removesuffix(".json")) for index, text in segments if text
        )
        return tuple(step for steps in parts for step in steps)

    @cached_property
    def ends_in_key(self) -> bool:
        return self.steps[-1:] == (None,)

    @cached_property
    def slots(self) -> dict[str, tuple[str | None, ...]]:
        """For each path parameter, the steps up to and with it."""
        ends = [index + 1 for index, step in enumerate(self.steps) if step is None]
        return {parameter.name: self.steps[:end] for parameter, end in zip(self.tool.params, ends, strict=True)}

    @cached_property
    def last_words(self) -> tuple[str, ...]:
        """Of the last step that is no parameter."""
        return words_of(next((step for step in reversed(self.steps) if step), "").rpartition("/")[2])

    @cached_property
    def verbs(self) -> frozenset[str]:
        return vocabulary.VERBS.intersection(self.last_words)

    @cached_property
    def collection(self) -> tuple[str | None, ...]:
        """The steps without a last parameter or verb."""
        steps = list(self.steps)
        while steps and (steps[-1] is None or not _noun_in(steps[-1])):
            steps.pop()
        return tuple(steps)

    @cached_property
    def nouns(self) -> tuple[str, ...]:
        """What the route may be about, likeliest first."""
        return tuple(noun for step in reversed(self.steps) if step and (noun := _noun_in(step)))

    @cached_property
    def is_write(self) -> bool:
        if self.graph:
            return self.graph.roots[self.tool.operation].is_mutation
        if self.tool.method != "POST":
            return self.tool.method in ("PUT", "PATCH", "DELETE")
        if self.verbs:
            return not vocabulary.READ_VERBS.issuperset(self.verbs)
        return True

    @property
    def puts(self) -> bool:
        """Whether it may make the entity that it names."""
        return self.tool.method == "PUT" or self.named_steps[-1:] == ("put",)

    @property
    def deletes(self) -> bool:
        return self.tool.method == "DELETE" or (self.is_write and not self.verbs.isdisjoint(vocabulary.DELETE_VERBS))

    @cached_property
    def successes(self) -> list["Recorded"]:
        return [call for call in self.calls if call.ok]


@dataclass(eq=False)
class Recorded:
    """One call."""

    endpoint: Endpoint
    exchange: Exchange
    response: Response
    arguments: dict[str, Json]
    capture: int
    index: int = 0
    """Its position among the calls of all the captures."""
    epoch: int = 0
    """How many writes there have been, itself included."""
    variant: Variant = ()
    is_partial: bool = False
    """Whether it chose the members of its answer, so that a missing one tells nothing."""

    @cached_property
    def value(self) -> dict[str, Json]:
        return value_of(self.response)

    @cached_property
    def status(self) -> int:
        """An error under a status of success counts as a 400."""
        return 400 if self.response.ok and says_failure(self.response.body.value) else self.response.status

    @property
    def ok(self) -> bool:
        return self.status < HTTPStatus.BAD_REQUEST

    @cached_property
    def parameters(self) -> dict[str, Json]:
        return parameters_of(self.arguments, not self.endpoint.is_write)

    @cached_property
    def sent(self) -> dict[Place, Json]:
        """Every member of the query and the body, at any depth. Of a list of objects, the first stands for all."""
        parts = {name: self.arguments[name] for name in ("body", "text", "query", "files") if name in self.arguments}
        return dict(members_of(parts))

    @cached_property
    def sent_names(self) -> dict[str, Place]:
        """By spelling; the shallowest place wins."""
        places = sorted((place for place in self.sent if len(place) > 1), key=len, reverse=True)
        return {spoken(place[1:]): place for place in places if type(place[-1]) is str}

    def happened_at(self, clock: Clock) -> bool:
        """Whether the clock could have been read during this call."""
        started, precision = self.exchange.started, 10 ** (9 - clock.digits)
        if started is None:
            return False
        return bool(
            started - precision - _CLOCK_SLACK <= clock.instant <= started + (self.exchange.elapsed or 0) + _CLOCK_SLACK
        )


def spoken(place: Place) -> str:
    """The spelling of a member's name. That of `author.data` is `author`."""
    is_wrapped = place[-1] in vocabulary.WRAPPERS and len(place) > 1 and type(place[-2]) is str
    return spelling_of(words_of(str(place[-1 - is_wrapped])))


def _noun_in(step: str) -> str:
    """Empty for a verb, a reserved name such as `_bulk`, or the field by which the next step names something."""
    words = [word for word in words_of(step) if word not in (*vocabulary.ROUTE_FILLERS, "put") and step[0] != "_"]
    return "" if "".join(words) in (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS) else spelling_of(words)


def members_of(value: Json, place: Place = ()) -> Iterator[tuple[Place, Json]]:
    if place:
        yield place, value
    if len(place) > MEMBER_DEPTH:
        return
    if type(value) is dict:
        for name, member in value.items():
            yield from members_of(member, (*place, name))
    elif type(value) is list and value and type(value[0]) is dict:
        yield from members_of(value[0], (*place, 0))


def varied(calls: Sequence[Recorded], most: int) -> list[Recorded]:
    """At most so many, in their order, and of as many kinds as there are."""
    if len(calls) <= most:
        return list(calls)
    kinds: defaultdict[Json, list[Recorded]] = defaultdict(list)
    for call in calls:
        flags = frozenset((place, value) for place, value in call.sent.items() if type(value) is bool)
        kinds[call.status, frozenset(call.sent), flags].append(call)
    for found in kinds.values():
        # Calls with new arguments come first, from both ends of the capture by turns.
        by_turns = dict.fromkeys(chain.from_iterable(zip(found, reversed(found), strict=True)))
        seen: defaultdict[Json, int] = defaultdict(int)
        repeats = {}
        for call in by_turns:
            key = fingerprint(call.arguments)
            repeats[call], seen[key] = seen[key], seen[key] + 1
        found[:] = sorted(by_turns, key=repeats.__getitem__)
    chosen = [call for row in zip_longest(*kinds.values()) for call in row if call]
    return sorted(chosen[:most], key=lambda call: call.index)


def empty_list_in(call: Recorded) -> Place | None:
    body = call.value.get("body")
    if body == []:
        return ("body",)
    members = body.items() if type(body) is dict else ()
    return next((("body", name) for name, member in members if member == []), None)


RESULTS = ("result", "data")
