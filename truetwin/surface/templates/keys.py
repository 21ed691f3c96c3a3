"""Routes from the data: a segment is a parameter where it holds a value, whatever the value's shape."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from truetwin.surface.formats import FORMAT_PARAMETER_NAMES, format_rule_of, is_opaque_token, is_version
from truetwin.surface.groups import Parts, Placeholder, RouteGroup, Sample, merged
from truetwin.surface.naming import sibling_parameter_name
from truetwin.surface.templates.spelling import MAX_COMPARED_SEGMENTS
from truetwin.values.jsonvalue import Json, are_scalars
from truetwin.values.names import singular, words_of
from truetwin.values.tokens import looks_like_an_id
from truetwin.values.urls import decode_segment
from truetwin.values.vocabulary import NATURAL_KEYS, OWN_KEYS, READ_VERBS, ROUTE_WORDS, STATE_WORDS

_SUFFIX = re.compile(r"(?<=.)\.(json|xml|csv|ya?ml|atom|rss)$")
_NEVER_IN_A_ROUTE = re.compile(r"[^\w.:$~-]|[^\x00-\x7f]|[$:].*\d")
_SHAPE_DEPTH = 4
"""Of the members by which two answers are compared. Deeper ones vary with the data."""
_OWN_DEPTH = 3
"""How deep in its envelope an answer's own entity may lie."""
_MIN_SHARED_MEMBERS = 0.6
"""Of two answers that are of one kind; the rest may be optional."""
_SAMPLED_CALLS = 20
"""For each known value. A few calls show how it is used."""
_NAMES_NOTHING = frozenset({400, 403, 404, 410, 422})
"""The statuses with which applications answer a key that they do not have."""


class _Path(NamedTuple):
    sample: Sample
    stems: list[str]
    """The decoded segments, each without a suffix such as `.json`."""
    spelled: Parts
    """As the rules that go by spelling left it."""

    @property
    def method(self) -> str:
        return self.sample.exchange.request.method

    @property
    def succeeded(self) -> bool:
        response = self.sample.exchange.response
        return response is not None and response.ok

    @property
    def answer(self) -> Json:
        response = self.sample.exchange.response
        return response.body.value if response and response.ok else None


def apply_entity_keys(groups: list[RouteGroup]) -> list[RouteGroup]:
    """The routes anew. Of the parameters that were found by spelling, only the names are kept."""
    long = [group for group in groups if len(group.parts) > MAX_COMPARED_SEGMENTS]
    paths = [
        _Path(sample, [_SUFFIX.sub("", decode_segment(segment)) for segment in sample.segments], group.parts)
        for group in groups
        if len(group.parts) <= MAX_COMPARED_SEGMENTS
        for sample in group.samples
    ]
    paths.sort(key=lambda path: path.sample.position)
    proven = {path.stems[-1] for path in paths if _echoing_field(path, len(path.stems) - 1)}
    routed = (
        RouteGroup(path.method, path.sample.exchange.request.origin, parts, [path.sample])
        for path, parts in _routes(paths, (), proven)
    )
    return merged([*routed, *long])


def _routes(paths: list[_Path], prefix: Parts, proven: set[str]) -> Iterator[tuple[_Path, Parts]]:
    """These paths share the prefix. Each comes back with its template."""
    index = len(prefix)
    below: defaultdict[str, list[_Path]] = defaultdict(list)
    for path in paths:
        if len(path.stems) == index:
            yield path, prefix
        else:
            below[path.stems[index]].append(path)
    values = _values_among(below, [path for path in paths if _is_about(path, index)], prefix, proven)
    branches: defaultdict[str | Placeholder, list[_Path]] = defaultdict(list)
    placeholder = _placeholder(values, below, prefix)
    for stem, found in below.items():
        for path in found:
            raw = path.sample.segments[index]
            suffix = decode_segment(raw)[len(stem) :]
            suffixed = Placeholder(placeholder.name, "entity-key", suffix=suffix) if suffix else placeholder
            branches[suffixed if stem in values else raw].append(path)
    for part, found in branches.items():
        yield from _routes(sorted(found, key=lambda path: path.sample.position), (*prefix, part), proven)


def _is_about(path: _Path, index: int) -> bool:
    """Whether it is the collection's own route: the prefix itself, with a slash, or with a verb."""
    rest = path.stems[index:]
    return len(rest) < 2 and all(not stem or not ROUTE_WORDS.isdisjoint(words_of(stem)) for stem in rest)


def _values_among(below: dict[str, list[_Path]], own: list[_Path], prefix: Parts, proven: set[str]) -> dict[str, str]:
    """The segments that are values, each with the field that shows it, if one does."""
    index = len(prefix)
    values = {stem: "" for stem in below if _is_spelled_as_a_value(stem)}
    words = {stem: paths for stem, paths in below.items() if stem not in values and _may_be_a_value(stem)}
    if not index or not words:
        return values
    listed = {text: field for path in own for text, field in _keys_shown(path) if text in words}
    for stem, paths in words.items():
        echoed = next((field for path in paths if (field := _echoing_field(path, index))), "")
        is_known = stem in proven and (len(proven) > 1 or echoed == prefix[-1]) and isinstance(prefix[-1], str)
        if stem in listed or is_known or (echoed and (len(proven) > 1 or stem not in proven)):
            values[stem] = echoed or listed.get(stem, "")
    values |= {stem: "" for stem in _alike_siblings(words, index) if stem not in values}
    if values:
        routes = [
            (_route(path, index), _shape(path.answer)) for stem in values for path in below[stem][:_SAMPLED_CALLS]
        ]
        by_format = all(map(format_rule_of, values))
        values |= {stem: "" for stem in words.keys() - values if _follows(words[stem], index, routes, by_format)}
    return values


def _is_spelled_as_a_value(stem: str) -> bool:
    if format_rule_of(stem) or is_opaque_token(stem):
        return True
    return not is_version(stem) and (looks_like_an_id(stem) or _NEVER_IN_A_ROUTE.search(stem) is not None)


def _may_be_a_value(stem: str) -> bool:
    return any(map(str.isalnum, stem)) and stem.lower() not in ROUTE_WORDS and not re.fullmatch(r"v?[\d.]+", stem)


def _is_key_field(name: str) -> bool:
    return (words_of(name) or ("",))[-1] in (*OWN_KEYS, *NATURAL_KEYS)


def _is_category(name: str) -> bool:
    return name in STATE_WORDS or words_of(name)[-1:] in (("type",), ("kind",))


def _texts(value: Json, name: str = "", depth: int = _OWN_DEPTH) -> Iterator[tuple[str, str]]:
    """Each string near the top of a body, with the name of its member. An entity's own lists of words hold no keys."""
    if type(value) is str:
        yield value, name
    elif type(value) is list:
        for item in value:
            yield from _texts(item, name if type(item) is not str else "name", depth)
    elif type(value) is dict and depth:
        is_entity = any(inner in (*OWN_KEYS, *NATURAL_KEYS) for inner in value)
        for inner, member in value.items():
            if not (is_entity and type(member) is list and are_scalars(member)):
                yield from _texts(member, inner, depth - 1)


def _keys_shown(path: _Path) -> Iterator[tuple[str, str]]:
    sent = path.sample.exchange.request.body.value if path.succeeded and path.method == "POST" else None
    return ((text, field) for body in (sent, path.answer) for text, field in _texts(body) if _is_key_field(field))


def _echoing_field(path: _Path, index: int) -> str:
    """The field in which the answer, or the body of a PUT, repeats this segment."""
    stem = path.stems[index]
    if not index or not path.succeeded or not _may_be_a_value(stem):
        return ""
    is_last = not any(path.stems[index + 1 :])
    if is_last and (type(path.answer) is list or path.method == "POST"):
        return ""
    sent = path.sample.exchange.request.body.value if path.method in ("PUT", "PATCH") else None
    fields = [field for body in (path.answer, sent) for text, field in _texts(body) if text == stem]
    keys = [field for field in fields if _is_key_field(field) or field == singular(path.stems[index - 1])]
    others = [field for field in fields if not is_last and not _is_category(field) and not stem.endswith("s")]
    return next(iter(keys + others), "")


def _route(path: _Path, index: int) -> tuple[str, Parts]:
    """What follows a segment, with the values in it left blank."""
    return path.method, tuple("{}" if _is_spelled_as_a_value(stem) else stem for stem in path.stems[index + 1 :])


def _shape(value: Json, depth: int = _SHAPE_DEPTH) -> frozenset[Hashable]:
    if type(value) is list:
        return frozenset(("[]", part) for part in _shape(value[0], depth) | {""}) if value else frozenset({("[]", "")})
    if type(value) is not dict or not depth:
        return frozenset()
    return frozenset((name, part) for name, member in value.items() for part in _shape(member, depth - 1) | {""})


def _alike_siblings(words: dict[str, list[_Path]], index: int) -> set[str]:
    """Segments under which one read gives one shape of object, or one PUT takes it."""
    alike: defaultdict[Hashable, set[str]] = defaultdict(set)
    for stem, paths in words.items():
        if READ_VERBS.intersection(words_of(stem)):
            continue
        for path in paths:
            shown = path.answer if path.method == "GET" else path.sample.exchange.request.body.value
            shape = _shape(shown) if path.succeeded and path.method in ("GET", "PUT") else None
            if shape and (not _lists_objects(shown) or _route(path, index)[1]):
                alike[_route(path, index), shape].add(stem)
    return {stem for stems in alike.values() if len(stems) > 1 for stem in stems if not stem.endswith("s")}


def _lists_objects(value: Json) -> bool:
    members = value.values() if type(value) is dict else [value]
    return any(type(member) is list and all(type(item) is dict for item in member) for member in members)


def _follows(
    paths: list[_Path], index: int, routes: Sequence[tuple[Hashable, frozenset[Hashable]]], by_format: bool
) -> bool:
    """Whether a word beside known values is one too: it names nothing, or is used as they are."""
    if not any(path.succeeded for path in paths):
        statuses = {path.sample.exchange.response.status for path in paths if path.sample.exchange.response}
        return not by_format and statuses <= _NAMES_NOTHING

    def is_used_alike(path: _Path) -> bool:
        route, shape = _route(path, index), _shape(path.answer)
        if path.method in ("PUT", "PATCH", "DELETE") and not any(path.stems[index + 1 :]):
            return True
        return any(
            route == other and len(shape & theirs) >= _MIN_SHARED_MEMBERS * len(shape | theirs)
            for other, theirs in routes
        )

    return not by_format and any(is_used_alike(path) for path in paths if path.succeeded)


def _placeholder(values: dict[str, str], below: dict[str, list[_Path]], prefix: Parts) -> Placeholder:
    rules = {format_rule_of(stem) for stem in values}
    if len(rules) == 1 and (rule := rules.pop()):
        return Placeholder(FORMAT_PARAMETER_NAMES[rule], rule, is_format=True)
    taken = {format_rule_of(stem) for stem in values if any(path.succeeded for path in below[stem])}
    if len(taken) == 1 and (rule := taken.pop()):
        # A key that was refused says nothing of what keys are, though its error belongs to the route.
        return Placeholder(FORMAT_PARAMETER_NAMES[rule], "entity-key")
    previous = next((part for part in reversed(prefix) if isinstance(part, str)), "")
    if field := next(filter(None, values.values()), ""):
        noun = words_of(singular(previous))
        words = words_of(field) if noun[-1:] == words_of(field)[:1] else (*noun, *words_of(field))
        return Placeholder("_".join(words) or "key", "entity-key")
    spelled = (below[stem][0].spelled[len(prefix)] for stem in values)
    named = next((part for part in spelled if isinstance(part, Placeholder) and not part.is_format), None)
    return named or Placeholder(sibling_parameter_name(previous), "entity-key")
