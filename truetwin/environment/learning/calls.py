"""The recorded calls, as the learner reads them: arguments and a value, in the order in which they were made."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, product, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.dialects.forms import text_of
from truetwin.environment.dialects.http import arguments_of, parameters_of, value_of
from truetwin.environment.language.maps import Keyed
from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.maps import bare_lists_in, maps_in
from truetwin.environment.learning.procedures import steps_of
from truetwin.messages.dialects import Graph
from truetwin.messages.http import REDIRECT_STATUSES, Body, Exchange, Recording, Response
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface import dialects
from truetwin.surface.dialects import says_failure
from truetwin.surface.traffic import informative
from truetwin.values import vocabulary
from truetwin.values.clocks import SECOND, Clock
from truetwin.values.jsonvalue import Json, dumps, fingerprint, same
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT, Place, value_at
from truetwin.values.urls import segments_of

Variant = tuple[tuple[str, str], ...]
"""The parameters that change the shape of an answer, each with its value as JSON."""

_DOT = re.compile(r"(?<=[A-Za-z])\.(?=[A-Za-z])")
_CLOCK_SLACK = SECOND // 200
"""A recorder's clock and the application's are read at slightly different moments."""
_MEMBER_DEPTH = 5
_SAMPLED_ITEMS = 5
_MAX_ENVELOPE = 8
_RESULTS = ("result", "data")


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
        return self.status < 400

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
    if len(place) > _MEMBER_DEPTH:
        return
    if type(value) is dict:
        for name, member in value.items():
            yield from members_of(member, (*place, name))
    elif type(value) is list and value and type(value[0]) is dict:
        yield from members_of(value[0], (*place, 0))


def recorded_calls(
    recording: Recording, manifest: Manifest, ignored: frozenset[str]
) -> tuple[list[Endpoint], list[Recorded]]:
    routed = _routed(recording, manifest)
    endpoints = list(routed.endpoints.values())
    _find_reads_by_post(endpoints, routed.exchanges)
    calls: list[Recorded] = []
    keys: dict[tuple[Endpoint, str], Recorded] = {}
    for endpoint, exchange in routed.exchanges:
        response = exchange.response
        if response is None or not 200 <= response.status < 600 or not _is_readable(endpoint, response):
            continue
        arguments = arguments_of(exchange.request, endpoint.tool, ignored)
        call = Recorded(endpoint, exchange, response, arguments, recording.capture_of(exchange.ordinal), len(calls))
        call.is_partial = endpoint.graph is not None
        if not _repeats_a_key(call, keys):
            calls.append(call)
            endpoint.calls.append(call)
    sent = {
        (spoken(place), value)
        for call in calls
        for place, value in call.sent.items()
        if place[1:] and type(value) is str
    }
    _mark_downloads(calls)
    for endpoint in endpoints:
        _mark_empty_results(endpoint)
        if not endpoint.graph:
            _list_maps(endpoint, sent)
            _mark_variants(endpoint)
    for call, epoch in zip(calls, accumulate(call.endpoint.is_write and call.ok for call in calls), strict=True):
        call.epoch = int(epoch)
    return endpoints, calls


class _Routed(NamedTuple):
    endpoints: dict[str, Endpoint]
    exchanges: list[tuple[Endpoint, Exchange]]


def _routed(recording: Recording, manifest: Manifest) -> _Routed:
    """In place of a URL that has a dialect, its operations and their plain calls."""
    paths = {tool.name: tool.path_template for tool in manifest.tools}
    spoken_at = {paths[dialect.endpoint]: dialect for dialect in manifest.dialects}
    wire = {ordinal: tool for tool in manifest.tools if not tool.operation for ordinal in tool.record_ordinals}
    timeline = [record for record in recording.timeline() if isinstance(record, Exchange) and record.ordinal in wire]
    exchanges = informative(timeline)
    is_spoken = {
        tool.name: tool.path_template in spoken_at and tool.method in ("GET", "POST") for tool in manifest.tools
    }
    called = (tool for tool in manifest.tools if tool.record_ordinals)
    endpoints = {tool.name: Endpoint(tool) for tool in called if tool.operation or not is_spoken[tool.name]}
    plain: defaultdict[int, list[tuple[Endpoint, Exchange]]] = defaultdict(list)
    for path, dialect in spoken_at.items():
        tools = {operation: name for operation, name in dialects.tools_of(dialect).items() if name in endpoints}
        for operation, steps in steps_of(tools).items():
            endpoints[tools[operation]].named_steps = steps
            endpoints[tools[operation]].graph = dialect if isinstance(dialect, Graph) else None
        own = [
            call
            for call in exchanges
            if is_spoken[wire[call.ordinal].name] and wire[call.ordinal].path_template == path
        ]
        for name, exchange in dialects.plain_exchanges(dialect, own):
            plain[exchange.ordinal] += [(endpoints[name], exchange)] if name in endpoints else []
    for exchange in exchanges:
        if endpoint := endpoints.get(wire[exchange.ordinal].name):
            plain[exchange.ordinal].append((endpoint, exchange))
    return _Routed(endpoints, [pair for exchange in exchanges for pair in plain[exchange.ordinal]])


def _mark_downloads(calls: list[Recorded]) -> None:
    """An answer that is a file which some call sent is spelled as that was, and has a type of its own."""
    sent = (call for call in calls if "files" in call.arguments or "text" in call.arguments)
    uploads = {value for call in sent for value in call.sent.values() if type(value) is str and value}
    for call in calls:
        if call.response.body.kind != "json" and (content := text_of(call.response.body)) in uploads:
            call.response = replace(call.response, body=Body("text", content))
            call.value["headers"]["content-type"] = call.response.content_type


def _mark_empty_results(endpoint: Endpoint) -> None:
    """An operation that answers with an entity says by a null that there is none, and a write by a false that it failed."""
    bodies = {call: call.value.get("body") for call in endpoint.calls if call.ok and endpoint.named_steps}
    results = {
        call: body[name] for call, body in bodies.items() if type(body) is dict for name in _RESULTS if name in body
    }
    gives_objects = any(type(result) is dict for result in results.values()) or endpoint.declared_type(("body", "data"))
    for call, result in results.items():
        if (result is None or result is False) and gives_objects and not endpoint.is_write:
            call.status = 404
        elif endpoint.is_write and (result is False or (result is None and gives_objects) or says_failure(result)):
            call.status = 400


def _find_reads_by_post(endpoints: list[Endpoint], exchanges: list[tuple[Endpoint, Exchange]]) -> None:
    """A POST that is sent no list of objects, and answers with one in an envelope, asks for a list."""
    asks: dict[Endpoint, bool] = {}
    for endpoint, exchange in exchanges:
        response = exchange.response
        if not endpoint.graph and endpoint.tool.method == "POST" and not endpoint.verbs and response and response.ok:
            is_listing = response.status == 200 and _envelops_list(response.body.value)
            sends_list = type(exchange.request.body.value) is list or _envelops_list(exchange.request.body.value)
            asks[endpoint] = (
                asks.get(endpoint, True) and is_listing and not sends_list and bool(exchange.request.body.text)
            )
    for endpoint in endpoints:
        endpoint.is_write = endpoint.is_write and not asks.get(endpoint)


def _envelops_list(value: Json) -> bool:
    members = value if type(value) is dict else {}
    lists = [
        member for member in members.values() if type(member) is list and all(type(item) is dict for item in member)
    ]
    has_key = any((words_of(name) or ("",))[-1] in (*vocabulary.OWN_KEYS, "name", "key") for name in members)
    return len(lists) == 1 and not has_key and len(members) <= _MAX_ENVELOPE


def _is_readable(endpoint: Endpoint, response: Response) -> bool:
    return (
        response.body.is_known
        or response.status in REDIRECT_STATUSES
        or endpoint.is_write
        or endpoint.tool.method == "HEAD"
    )


def _repeats_a_key(call: Recorded, keys: dict[tuple[Endpoint, str], Recorded]) -> bool:
    """Whether it sent an idempotency key again, and got the first answer again."""
    for name, key in call.arguments["headers"].items():
        first = keys.setdefault((call.endpoint, key), call) if "idempotency" in name and call.ok else call
        if first is not call and same(first.value.get("body"), call.value.get("body")):
            call.endpoint.idempotency_header = name
            return True
    return False


def _list_maps(endpoint: Endpoint, sent: set[tuple[str, str]]) -> None:
    calls = [] if endpoint.is_write else endpoint.successes
    answers = [call.value for call in calls]
    endpoint.maps = (*maps_in(answers), *(bare_lists_in(answers, sent) if endpoint.named_steps else ()))
    for keyed, call in product(endpoint.maps, calls):
        call.value = keyed.as_list(call.value)


def _member_names(value: Json, depth: int = _MEMBER_DEPTH) -> set[Place]:
    if type(value) is list:
        return {place for item in value[:_SAMPLED_ITEMS] for place in _member_names(item, depth)}
    if type(value) is not dict or not depth:
        return set()
    return {(name, *place) for name, member in value.items() for place in ((), *_member_names(member, depth - 1))}


def _mark_variants(endpoint: Endpoint) -> None:
    """A parameter shapes the answer if its name or value names a member that only its answers have."""
    calls = endpoint.successes
    names = dict.fromkeys(name for call in calls for name in call.parameters)
    members = {call: _member_names(call.value.get("body")) for call in calls} if names else {}
    for name in names:
        is_pick = "".join(words_of(name)[:1]) in vocabulary.PICK_NAMES | vocabulary.OMIT_NAMES
        plain = [call for call in calls if name not in call.parameters]
        usual = {place for call in plain for place in members[call]}
        shown = set[Place]().union(*members.values())
        for call in calls:
            if name not in call.parameters:
                continue
            text = dumps(call.parameters[name])
            words = {*map(singular, words_of(text)), *map(singular, words_of(name))}
            if _keeps_only(text, members[call], usual or shown):
                endpoint.picks.add(name)
                call.is_partial = True
            new = [words_of(str(place[-1])) for place in members[call] - usual if place[:-1] in usual or not place[1:]]
            is_named = any(found and words.issuperset(map(singular, found)) for found in new)
            opened = [words_of(str(place[-2])) for place in members[call] - usual if place[:-1] in usual and place[1:]]
            is_named |= any(found and found == words_of(text) for found in opened)
            is_named |= all(type(call.value.get("body")) is not type(other.value.get("body")) for other in plain)
            is_named |= _blanks(call, name, plain)
            is_named |= any(found == (f"{name}d",) for found in new)
            is_pick &= text.lower().strip('["]') != "all"
            call.is_partial |= is_pick or any(f'"{word}":' in text.replace("\\", "") for word in vocabulary.PICK_NAMES)
            if usual and (is_named or (is_pick and members[call] - usual)):
                call.variant = (*call.variant, (name, text))


def _keeps_only(text: str, shown: set[Place], usual: set[Place]) -> bool:
    """Whether an object has lost members, and has none left but its key and those that the text names."""
    named = set(re.findall(r"\w+", text))
    for outer in {place[:-1] for place in usual - shown}:
        left = {str(place[-1]) for place in shown if place[:-1] == outer}
        if left & named and left <= named.union(vocabulary.OWN_KEYS):
            return True
    return False


def _blanks(call: Recorded, name: str, plain: list[Recorded]) -> bool:
    """Whether a switch, as `content=0` is, empties the member of its name."""
    is_off = str(call.parameters[name]).lower() in ("0", "false") and value_at(call.value, ("body", name)) is None
    return is_off and any(value_at(other.value, ("body", name)) not in (None, ABSENT) for other in plain)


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
