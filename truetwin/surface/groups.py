"""Requests grouped by method, origin and the shape of their path."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from truetwin.messages.http import Body, Exchange, Recording, UnusableRecord, essence_of, is_json_like
from truetwin.messages.manifest import ApiSurface, GroupFlags, Parameter, QueryName, SurfaceGroup, Tool
from truetwin.surface.formats import FORMAT_PARAMETER_NAMES, format_rule_of
from truetwin.surface.naming import distinct_names, tool_name
from truetwin.values.jsonvalue import is_scalar
from truetwin.values.urls import path_of, query_pairs, segments_of

DECLARED = "declared"
"""The rule of a parameter that a user or a schema wrote."""

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}([^{}]*)")
_MAX_RECEIPT_MEMBERS = 4
"""A collector of events answers with a status, an id, a time and a count at most."""


@dataclass(frozen=True, slots=True)
class Placeholder:
    """A parameter's place in a path. Two that are spelled alike are equal, whichever rule made them."""

    name: str
    rule: str = field(compare=False)
    is_format: bool = False
    suffix: str = ""
    """What follows the value in its segment, such as `.json`."""


Parts: TypeAlias = tuple[str | Placeholder, ...]

_FORMAT_PLACEHOLDERS = {rule: Placeholder(name, rule, is_format=True) for rule, name in FORMAT_PARAMETER_NAMES.items()}


class Sample(NamedTuple):
    position: int
    """In the capture. It is unique, so samples sort into capture order."""
    exchange: Exchange
    segments: list[str]


class RouteGroup(NamedTuple):
    method: str
    origin: str
    parts: Parts
    samples: list[Sample]
    """In capture order."""

    def observed(self, index: int) -> set[str]:
        return {sample.segments[index] for sample in self.samples}

    def parameters(self) -> tuple[Parameter, ...]:
        placeholders = [(index, part) for index, part in enumerate(self.parts) if isinstance(part, Placeholder)]
        names = distinct_names(placeholder.name for _, placeholder in placeholders)
        return tuple(
            Parameter(index, name, placeholder.rule, observed_values=tuple(sorted(self.observed(index))))
            for (index, placeholder), name in zip(placeholders, names, strict=True)
        )

    def ordinals(self) -> tuple[int, ...]:
        return tuple(sample.exchange.ordinal for sample in self.samples)

    def statuses(self) -> tuple[int, ...]:
        return tuple(sorted({sample.exchange.response.status for sample in self.samples if sample.exchange.response}))

    def content_types(self) -> tuple[str, ...]:
        return tuple(sorted({kind for sample in self.samples if (kind := answer_type(sample.exchange))}))

    def query_names(self) -> tuple[QueryName, ...]:
        ordinals: defaultdict[str, list[int]] = defaultdict(list)
        for sample in self.samples:
            for name in dict(query_pairs(sample.exchange.request.query)):
                ordinals[name].append(sample.exchange.ordinal)
        return tuple(QueryName(name, tuple(ordinals[name])) for name in sorted(ordinals))


def answer_type(exchange: Exchange) -> str | None:
    return essence_of(exchange.response.content_type) if exchange.response else None


def format_parts(segments: Iterable[str]) -> Parts:
    return tuple(_FORMAT_PLACEHOLDERS[rule] if (rule := format_rule_of(segment)) else segment for segment in segments)


def template_of(parts: Parts) -> str:
    """A format's placeholder is its rule; any other is the parameter's name."""
    names = iter(distinct_names(part.name for part in parts if isinstance(part, Placeholder)))

    def spelled(placeholder: Placeholder) -> str:
        name = next(names)
        return "{" + (placeholder.rule if placeholder.is_format else name) + "}" + placeholder.suffix

    return path_of(part if isinstance(part, str) else spelled(part) for part in parts)


def parts_of(template: str) -> Parts:
    """Of a template that someone wrote."""
    return tuple(
        Placeholder(found[1], DECLARED, suffix=found[2]) if (found := _PLACEHOLDER.fullmatch(segment)) else segment
        for segment in segments_of(template)
    )


def placeholder_names(parts: Parts) -> dict[int, str]:
    """By the index of the segment."""
    return {index: part.name for index, part in enumerate(parts) if isinstance(part, Placeholder)}


def declared_tool(method: str, template: str, name: str | None) -> Tool:
    """One that no call has reached."""
    names = placeholder_names(parts_of(template))
    parameters = tuple(Parameter(index, text, DECLARED) for index, text in names.items())
    return Tool(name or tool_name(method, segments_of(template), names), method, template, template, parameters)


def format_groups(exchanges: Iterable[Exchange]) -> list[RouteGroup]:
    """The groups under the format rules alone, in the order of their earliest records."""
    samples: defaultdict[tuple[str, str, Parts], list[Sample]] = defaultdict(list)
    for position, exchange in enumerate(exchanges):
        request = exchange.request
        segments = segments_of(request.path)
        samples[request.method, request.origin, format_parts(segments)].append(Sample(position, exchange, segments))
    return [RouteGroup(*key, members) for key, members in samples.items()]


def merged(groups: Iterable[RouteGroup]) -> list[RouteGroup]:
    alike: defaultdict[tuple[str, Parts], list[RouteGroup]] = defaultdict(list)
    for group in groups:
        alike[group.method, group.parts].append(group)
    return [members[0] if len(members) == 1 else _union(members) for members in alike.values()]


def _union(members: list[RouteGroup]) -> RouteGroup:
    """Each parameter keeps the earliest rule that found it, rather than one that only shared it."""
    columns = zip(*(member.parts for member in members), strict=True)
    return members[0]._replace(
        parts=tuple(min(column, key=_is_shared) for column in columns),
        samples=sorted(sample for member in members for sample in member.samples),
    )


def _is_shared(part: str | Placeholder) -> bool:
    return isinstance(part, Placeholder) and part.rule == "prefix-variance"


def primary_origin(exchanges: Iterable[Exchange]) -> str:
    """The origin whose JSON-like answers say the most different things, so that beacons and polling count once.

    A tie goes to the most data, the most JSON-like answers, the most records, then the first by code point.
    """
    exchanges = list(exchanges)
    records = Counter([exchange.request.origin for exchange in exchanges])
    if len(records) < 2:
        return next(iter(records), "")
    json_like: Counter[str] = Counter()
    data: defaultdict[str, set[str]] = defaultdict(set)
    acknowledged: defaultdict[str, set[Parts]] = defaultdict(set)
    for exchange in exchanges:
        request, response = exchange.request, exchange.response
        if response and is_json_like(response.content_type):
            json_like[request.origin] += 1
            if _shows_data(request.method, response.body):
                data[request.origin].add(response.body.text)
            else:
                acknowledged[request.origin].add(format_parts(segments_of(request.path)))

    def rank(origin: str) -> tuple[int, ...]:
        return len(data[origin]) + len(acknowledged[origin]), len(data[origin]), json_like[origin], records[origin]

    return max(sorted(records), key=rank)


def _shows_data(method: str, body: Body) -> bool:
    """Any JSON that was read does. A write's answer must be more than a receipt, such as `{"ok": true, "id": 7}`."""
    if body.kind != "json" or method == "GET":
        return body.kind == "json"
    value = body.peek()
    members = list(value.values()) if type(value) is dict else [value]
    return len(members) > _MAX_RECEIPT_MEMBERS or any(member and not is_scalar(member) for member in members)


def api_surface(recording: Recording) -> ApiSurface:
    groups = sorted(
        map(_surface_group, format_groups(recording.exchanges)),
        key=lambda group: (group.origin, group.path_template, group.method),
    )
    return ApiSurface(
        groups=tuple(groups),
        templated_groups=sum(bool(group.templated_segments) for group in groups),
        excluded=tuple(record for record in recording.records if isinstance(record, UnusableRecord)),
    )


def _surface_group(group: RouteGroup) -> SurfaceGroup:
    statuses, content_types = group.statuses(), group.content_types()
    return SurfaceGroup(
        method=group.method,
        origin=group.origin,
        path_template=template_of(group.parts),
        templated_segments=group.parameters(),
        record_ordinals=group.ordinals(),
        statuses=statuses,
        content_types=content_types,
        query_parameter_names=group.query_names(),
        flags=GroupFlags(
            single_sample=len(group.samples) == 1,
            mixed_statuses=len(statuses) > 1,
            mixed_content_types=len(content_types) > 1,
        ),
    )
