"""What each parameter of a list might do, likeliest first."""

from collections.abc import Iterator

from msgspec.structs import replace

from truetwin.environment.language.conditions import Test
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.primitives import text_of
from truetwin.environment.language.roles import (
    After,
    Direction,
    Filter,
    Inert,
    PageToken,
    Paging,
    Query,
    Recursive,
    Role,
    Sort,
    Stated,
    roles_by_name,
)
from truetwin.environment.language.syntax import filter_named
from truetwin.environment.learning.answers.list_trials import ListTrials
from truetwin.environment.learning.evidence import name_gain
from truetwin.environment.learning.recording.procedures import is_positional
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, are_scalars, as_list, dumps
from truetwin.values.names import words_of
from truetwin.values.pointers import Place, leaves

_OPERATORS = ("eq", "contains", "ieq", "starts", "gte", "lte", "gt", "lt", "in", "ne", "set", "null", "truthy")
_MIN_TOKEN_LENGTH = 6
"""A shorter value could stand in an earlier answer by chance."""


def _is_label(place: Place) -> bool:
    return str(place[0])[:1] != "@" and str(place[-1]).lower() in vocabulary.LABELS | {"address"}


def roles_for(trials: ListTrials, name: str, listing: Listing | None = None) -> Iterator[Role]:
    """Likeliest first. Without a listing, only those that can read every recorded value."""
    values = trials.values[name]
    parent = trials.world.timeline.addresses.parents.get(trials.examples[0].call.endpoint)
    if parent and name == ".".join(map(str, parent.fields[0][1][1:])):
        yield Inert()
        return
    if is_positional(name) and name in trials.examples[0].call.endpoint.picks:
        yield Inert()
        return
    if name in trials.taken:
        yield Inert(frozenset(map(dumps, values)))
        return
    for role in _likely_roles(trials, name, values):
        if listing or all(value is None or role.apply(value, Query(trials.type)) for value in values):
            yield role
    yield Inert(frozenset(map(dumps, values)))
    if listing:
        yield from _any_roles(trials, name, values, listing)


def _likely_roles(trials: ListTrials, name: str, values: list[Json]) -> Iterator[Role]:
    if tokens := _tokens(trials, name):
        yield PageToken(tokens)
    if is_positional(name):
        yield from _positional_roles(trials, name, values)
    yield from (
        other.roles[name]
        for other in trials.others
        if name in other.roles and other.type == trials.kind.name and isinstance(other.roles[name], Filter)
    )
    if fields := trials.world.timeline.addresses.fields_named_by(trials.kind, name):
        yield from (Filter(tuple((field,) for field in fields), keeps_order=keeps) for keeps in (False, True))
    named = list(roles_by_name(name, values[0], trials.type))
    is_condition = any(_may_be_condition(value, ":=<>~") for value in values)
    if all(type(value) is list for value in values) and (is_condition or (is_positional(name) and not any(values))):
        is_condition = True
        named.append(Stated())
    yield from (role for role in named if not isinstance(role, Stated) or is_condition)
    if not vocabulary.SEARCH_NAMES.isdisjoint(words_of(name)[-2:]) and "*" in trials.type.names:
        yield Filter(trials.type.names["*"], "contains")
    if "".join(words_of(name)) in vocabulary.AFTER_NAMES:
        yield After()


def _positional_roles(trials: ListTrials, name: str, values: list[Json]) -> Iterator[Role]:
    """A sort shows in its values. A number, or a null, does what it does in the same place of another list."""
    if any(values) and all(type(value) is list or value is None for value in values):
        yield Sort()
    theirs = (other.roles.get(name) for other in trials.others)
    yield from (role for role in theirs if isinstance(role, Paging | Sort))


def _may_be_condition(value: Json, marks: str) -> bool:
    is_nested = type(value) is list and not are_scalars(value)
    return type(value) is dict or is_nested or any(mark in str(value) for mark in marks)


def _tokens(trials: ListTrials, name: str) -> dict[str, int]:
    """Values that an earlier page handed out, each with the number of items up to there."""
    offsets: dict[str, int] = {}
    wanted = {value for value in trials.values[name] if type(value) is str and len(value) >= _MIN_TOKEN_LENGTH}
    if not wanted:
        return {}
    for call in trials.examples[0].call.endpoint.successes:
        shown = trials.world.timeline.deeds[call].shown
        beside = [str(text) for place, text in leaves(call.value) if not any(type(step) is int for step in place)]
        for token in (token for token in wanted if token != call.parameters.get(name)):
            spellings = (token, token.replace("=", "%3D").replace("+", "%2B").replace("/", "%2F"))
            is_key = any(token == text_of(entity.latest.get(trials.kind.key[0])) for entity in shown)
            if not is_key and any(spelling in text for text in beside for spelling in spellings):
                offsets.setdefault(token, offsets.get(str(call.parameters.get(name)), 0) + len(shown))
    return offsets if offsets.keys() == wanted and not filter_named(name, trials.type) else {}


def _any_roles(trials: ListTrials, name: str, values: list[Json], listing: Listing) -> Iterator[Role]:
    texts = [text_of(item) or "" for value in values if value is not None for item in as_list(value)]
    searched = _searched(trials, name, listing)
    if all(text.isdecimal() for text in texts):
        roles = (
            Paging("limit"),
            Paging("offset"),
            Paging("page", 1),
            Paging("page"),
            Paging("offset", 1),
            Paging("end"),
        )
        yield from sorted(roles, key=lambda role: role.part not in words_of(name))
    yield from (Direction(), After())
    if any(_may_be_condition(value, ":=<>~ ") for value in values) and not filter_named(name, trials.type):
        yield from (Stated(colon, places) for colon in ("eq", "contains", "starts") for places in ((), *searched[:1]))
    if not vocabulary.SORT_NAMES.isdisjoint(words_of(name)) or isinstance(listing.roles[name], Sort):
        yield from _aliases(trials, values, listing.roles[name])
    found = filter_named(name, trials.type)
    ranked = sorted(trials.places, key=lambda pair: (-name_gain(name, " ".join(map(str, pair[0]))), len(pair[0])))
    near = [found[0]] if found else []
    near += [(place,) for place, _ in ranked if name_gain(name, " ".join(map(str, place)))][:8]
    if found and any(type(value) is list for value in values):
        yield Filter(found[0], keeps_order=True)
    for places in near:
        for operator in _OPERATORS:
            yield Filter(places, operator)
        yield Filter(places, "eq", "all")
    yield from (Filter(places, operator) for places in searched for operator in ("contains", "words"))
    for place, held in ranked:
        shown = {text_of(item) for value in held for item in as_list(value)}
        if not shown.isdisjoint(texts):
            yield Filter((place,))
        elif len(place) == 1 and any(text and (other or "").startswith(text) for other in shown for text in texts):
            yield from (Filter((place,), operator) for operator in ("starts", "in-folder"))
    if all(value is True or value == "true" for value in values):
        yield Recursive()


def _searched(trials: ListTrials, name: str, listing: Listing) -> list[tuple[Place, ...]]:
    """The texts in which a term is never found in a row that was left out; then each of them alone."""
    own = [place for place, values in trials.places if any(type(value) in (str, list) for value in values)]
    places = [place for place in own if place in trials.type.names.get("*", ())]
    places += [place for place in own if place not in places and _is_label(place)]
    unfiltered = replace(listing, roles=listing.roles | {name: Inert()})
    for example in trials.examples:
        term = example.call.parameters.get(name)
        if type(term) is str and term and ":" not in term and (listed := trials.page(unfiltered, example)):
            left_out = [row for row in listed["items"] if row.serial not in example.serials]
            places = [
                place
                for place in places
                if not any(Test((place,), "contains", term).holds(row, example.context) for row in left_out)
            ]
    plain = tuple(place for place in places if len(place) == 1)
    return [found for found in dict.fromkeys([plain, tuple(places), *((place,) for place in places)]) if found]


def _aliases(trials: ListTrials, values: list[Json], role: Role) -> Iterator[Role]:
    """A word that stands for a field, such as `newest`."""
    known = role.aliases if isinstance(role, Sort) else {}
    unread = (value for value in values if type(value) is str and not Sort(known).apply(value, Query(trials.type)))
    for word in list(dict.fromkeys(unread))[:1]:
        for key in trials.sortable():
            yield Sort(known | {word: key})
