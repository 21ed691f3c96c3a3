"""Reading the application's data, and trying each filter, sort and page of its lists."""

import re
from collections.abc import Iterator
from functools import partial

from truetwin.exploring.caller import Caller, Made, Steps
from truetwin.exploring.experiments import Experiment, fullest, shapes_of
from truetwin.exploring.ledger import KnownEntity
from truetwin.exploring.patterns import CallArguments, CallPattern, about, members_of, name_at, names_of, with_members
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, is_scalar
from truetwin.values.names import is_cursor_name, singular, words_of
from truetwin.values.pointers import ABSENT, Place
from truetwin.values.secrets import is_credential_name

_MAX_PAGES = 5
_SMALL_PAGE, _LARGE_PAGE = 3, 100
_USUAL_PAGE = 10
"""A list of so many or more may be only a first page."""
_MAX_ITEMS = 12
"""That are read singly, through one tool."""
_MAX_RECORDED_CALLS = 4
_MALFORMED_KEY = "0f0f0f0f0f0f0f0f"
"""No number or UUID, and yet not taken for a route of its own."""
_ROLES = {
    "limit": vocabulary.LIMIT_NAMES,
    "offset": vocabulary.OFFSET_NAMES,
    "page": vocabulary.PAGE_NAMES,
    "sort": vocabulary.SORT_NAMES | vocabulary.DIRECTION_NAMES,
    "search": vocabulary.SEARCH_NAMES,
}
_PAGING = ("limit", "offset", "page", "cursor")
_DIRECTION = re.compile(r"(?i)(?<![a-z])(asc|desc)(?![a-z])")


def _role(place: Place) -> str | None:
    name = "".join(words_of(name_at(place)))
    is_cursor = name in vocabulary.AFTER_NAMES or (
        is_cursor_name(name_at(place)) and name.endswith(("token", "cursor"))
    )
    return next((role for role, names in _ROLES.items() if name in names), "cursor" if is_cursor else None)


def _is_search(place: Place) -> bool:
    return _role(place) == "search" or not {"like", "pattern", "contains", "search"}.isdisjoint(
        words_of(name_at(place))
    )


def _searchable(entities: list[KnownEntity]) -> list[Json]:
    """Their labels, or else their prose."""
    fields = [pair for entity in entities for pair in entity.fields.items() if type(pair[1]) is str and pair[1]]
    labels: list[Json] = [text for name, text in fields if name.lower() in vocabulary.LABELS]
    return labels or [text for name, text in fields if name.lower() in vocabulary.PROSE_WORDS or " " in str(text)]


def _distinct(calls: list[CallArguments]) -> list[CallArguments]:
    return list({repr(call): call for call in calls}.values())[:_MAX_RECORDED_CALLS]


class Reads:
    def __init__(self, caller: Caller) -> None:
        self._caller, self._random = caller, caller.random

    def survey(self, pattern: CallPattern) -> Steps[None]:
        """Where no entity's key serves, the recorded ones may: a name is often the same on every instance."""
        caller = self._caller
        yield from self._each_entity(pattern) if pattern.target else self._read(pattern, None)
        if caller.successes[pattern] or pattern.source != "recorded" or not pattern.keys:
            return
        was_misread = bool(caller.refusals[pattern])
        for example in _distinct(pattern.examples):
            keys = {place: value for place, value in members_of(example).items() if place in pattern.keys}
            made = yield from caller.call(pattern, example, None, keys)
            if made and made.heard.ok and pattern.target in keys and not was_misread:
                wanted = pattern.keys[pattern.target]
                caller.ledger.add(KnownEntity(wanted.kind, {wanted.fields[0]: keys[pattern.target]}))
        if was_misread and caller.successes[pattern]:
            pattern.keys, pattern.target = {}, None

    def _read(self, pattern: CallPattern, entity: KnownEntity | None) -> Steps[Made | None]:
        """A list is read with no filter, which becomes the tool's least call, and to its last page."""
        caller, made = self._caller, None
        if pattern.view == "item":
            return (yield from caller.call(pattern, fullest(pattern), entity))
        filters = (place for place in members_of(pattern.base) if place[0] != "path" and place != pattern.target)
        bare = with_members(pattern.base, {place[:2]: ABSENT for place in filters})
        is_first = not caller.successes[pattern] + caller.refusals[pattern]
        is_main = not pattern.signature.operation or caller.lists_of(pattern.kind)[:1] == [pattern]
        if bare != pattern.base and pattern.source == "recorded" and is_first and is_main:
            made = yield from caller.call(pattern, bare, entity)
            if made and made.heard.ok:
                pattern.examples.append(bare)
            else:
                for example in _distinct(pattern.examples):  # Each may show another part of the data.
                    yield from caller.call(pattern, example, entity)
        if not (made and made.heard.ok):
            made = yield from caller.call(pattern, None, entity)
        if made and made.heard.ok:
            yield from self._whole(made)
        return made

    def _whole(self, made: Made) -> Steps[None]:
        limit = self._parameter(made.pattern, "limit")
        if limit and len(made.entities) >= _USUAL_PAGE:
            larger = yield from self._caller.call(made.pattern, None, _parent(made), {limit: _LARGE_PAGE})
            made = larger if larger and larger.heard.ok else made
        if made.heard.next_query or len(made.entities) >= _LARGE_PAGE:
            yield from self._next_pages(made, _MAX_PAGES)

    def _each_entity(self, pattern: CallPattern) -> Steps[None]:
        """Through a tool that has a target, for as long as that shows more than is known."""
        entities, in_vain = self._caller.ledger.of(about(pattern)), 0
        for entity in [entity for entity in entities if entity.maker is None][:_MAX_ITEMS]:
            fields, count = set(entity.fields), len(self._caller.ledger.of(pattern.kind))
            made = yield from self._read(pattern, entity)
            if made is None:
                continue
            is_news = fields != set(entity.fields) or count != len(self._caller.ledger.of(pattern.kind))
            is_document = (
                pattern.view == "item"
                and pattern.source == "recorded"
                and not self._caller.ledger.shown(pattern, made.heard.value)
            )
            in_vain += not (made.heard.ok and (is_news or is_document))
            if in_vain >= (2 if pattern.view == "item" else 3) or not self._caller.works(pattern):
                return

    def experiments(self, pattern: CallPattern) -> Iterator[Experiment]:
        call = self._caller.call
        yield Experiment(pattern, 3, partial(call, pattern), is_ordinary=True)
        for example in shapes_of(pattern.examples):
            if example != pattern.base and not any(_role(place) == "cursor" for place in members_of(example)):
                yield Experiment(pattern, 0, partial(call, pattern, example), is_ordinary=True)
        if pattern.target:
            yield Experiment(pattern, int(pattern.view == "list"), partial(self._missing, pattern, False))
            yield Experiment(pattern, 2, partial(self._missing, pattern, True))
        if pattern.view == "list" and len(self._caller.ledger.of(pattern.kind)) > 1:
            yield from self._of_list(pattern)
            return
        for place in pattern.members:
            if place[0] != "path" and _is_search(place) and place not in pattern.keys:
                yield Experiment(pattern, 1, partial(self._ask, pattern, place), name_at(place), is_ordinary=True)
            elif pattern.view == "item" and place in pattern.optional:
                yield Experiment(pattern, 3, partial(self._ask, pattern, place), name_at(place))

    def _of_list(self, pattern: CallPattern) -> Iterator[Experiment]:
        if self._parameter(pattern, "limit"):
            yield Experiment(
                pattern,
                int(self._parameter(pattern, "limit") not in pattern.members),
                partial(self._pages, pattern),
                is_ordinary=True,
            )
        for place, rank in self._parameters(pattern).items():
            if _role(place) not in _PAGING:
                extra_ranks = (0, 1, 1) if _role(place) == "sort" else (0, 1)
                for extra in extra_ranks:
                    yield Experiment(
                        pattern, rank + extra, partial(self._ask, pattern, place), name_at(place), rank < 2
                    )
        yield Experiment(pattern, 2, partial(self._several, pattern), is_ordinary=True)

    def _siblings(self, pattern: CallPattern) -> list[CallPattern]:
        """The lists that may take the same parameters, itself first. Those of a schema take what it declares."""
        lists = (other for other in self._caller.patterns if other.view == "list" and other is not pattern)
        alike = [other for other in lists if other.signature.method == pattern.signature.method]
        return [pattern] if pattern.optional or pattern.source == "declared" else [pattern, *alike]

    def _parameter(self, pattern: CallPattern, role: str) -> Place | None:
        places = (place for other in self._siblings(pattern) for place in other.members if place[0] != "path")
        return next((place for place in places if _role(place) == role), None)

    def _parameters(self, pattern: CallPattern) -> dict[Place, int]:
        """With a rank: its own, those of other lists, and a filter for each field where some list has such."""
        own = (place for place in pattern.members if place[0] != "path" and not is_credential_name(name_at(place)))
        ranks = {
            place: int(place in pattern.optional)
            + (place in pattern.optional and not self._field(pattern, place) and not _role(place))
            for place in own
        }
        for other in self._siblings(pattern)[1:] + [pattern] * (not pattern.optional):
            for place in (place for place in other.members if place[0] != "path"):
                if _role(place) in ("sort", "search") and (place[0] == "query" or _role(place) == "sort"):
                    ranks.setdefault(place, 1)
                elif self._field(other, place) == place[-1]:
                    for field in self._fields(pattern.kind):
                        values = [entity.fields.get(field) for entity in self._caller.ledger.of(pattern.kind)]
                        ranks.setdefault((*place[:-1], field), 2 if len(set(map(repr, values))) < len(values) else 3)
        return ranks

    def _fields(self, kind: str) -> list[str]:
        """The scalar ones in which its entities differ."""
        values: dict[str, set[Json]] = {}
        for entity in self._caller.ledger.of(kind):
            for name, value in entity.fields.items():
                values.setdefault(name, set()).update([value] if is_scalar(value) else ())
        return [name for name, found in values.items() if len(found) > 1 and not name.startswith("__")]

    def _field(self, pattern: CallPattern, place: Place) -> str | None:
        """The field that a parameter's name holds, such as the `year` of `year_gte`. The longest wins."""
        fields = {
            name
            for entity in self._caller.ledger.of(pattern.kind)
            for name, value in entity.fields.items()
            if is_scalar(value)
        }
        asked = "_".join(("", *map(singular, words_of("_".join(names_of(place)))), ""))
        named = [
            name
            for name in sorted(fields)
            if "_".join(("", *(singular(word) for word in words_of(name) if word not in vocabulary.FLAG_PREFIXES), ""))
            in asked
            and words_of(name)
        ]
        return max(named, key=lambda name: (name == place[-1], name != "id", len(name)), default=None)

    def _value(self, pattern: CallPattern, place: Place) -> Json:
        """One that should pick some of the entities, or order them anew."""
        entities, field = self._caller.ledger.of(pattern.kind), self._field(pattern, place)
        examples = [other.members[place] for other in self._siblings(pattern) if place in other.members]
        example = self._random.choice(pattern.values_at(place) or examples or [None])
        if place in pattern.choices or place in pattern.keys:
            return example
        if _role(place) == "sort" and type(example) is str:
            return self._other_order(pattern, example)
        if type(example) is bool or example in ("true", "false"):
            return self._random.random() < 0.5
        is_search = _is_search(place)
        values = (entity.fields.get(field) for entity in entities if field)
        held: list[Json] = [value for value in values if is_scalar(value) and value is not None]
        if is_search and not held:
            held = _searchable(entities or self._caller.ledger.all())
        if not held:
            return example
        value = self._random.choice(held)
        words = re.findall(r"[^\W_]{3,}", str(value))
        if "prefix" in words_of(name_at(place)) and words:
            return str(value)[: str(value).index(words[0]) + len(words[0])]
        return self._random.choice(words) if is_search and words else value

    def _other_order(self, pattern: CallPattern, example: str) -> str:
        """By any field, in either direction, and spelled as the example is."""
        fields, is_descending = self._fields(pattern.kind), self._random.random() < 0.5
        direction = "desc" if is_descending else "asc"
        if _DIRECTION.fullmatch(example) or not fields:
            return direction.upper() if example.isupper() else direction
        field = self._random.choice(fields)
        if example.isupper():
            field, direction = "_".join(words_of(field)).upper(), direction.upper()
        if found := _DIRECTION.search(example):
            return field + example[found.start() - 1] + direction
        is_signed = any(
            str(value).startswith("-")
            for other in self._siblings(pattern)
            for place in other.members
            if _role(place) == "sort"
            for value in other.values_at(place)
        )
        has_direction = sum(_role(place) == "sort" for place in pattern.members) > 1
        return "-" * (is_descending and (is_signed or not has_direction)) + field

    def _ask(self, pattern: CallPattern, *places: Place) -> Steps[Made | None]:
        """A parameter that is one part of a larger value is sent with the rest of that."""
        holders = [call for call in pattern.examples if places[0] in members_of(call)]
        needs_others = len(places[0]) > 3 or _role(places[0]) == "sort"
        base = self._random.choice(holders) if holders and needs_others else pattern.base
        unpaged = {place: ABSENT for place in members_of(base) if _role(place) in _PAGING[1:]}
        values = {place: self._value(pattern, place) for place in places}
        return (yield from self._caller.call(pattern, with_members(base, unpaged | values)))

    def _several(self, pattern: CallPattern) -> Steps[None]:
        places = [
            place
            for place, rank in self._parameters(pattern).items()
            if rank < 2 and _role(place) not in _PAGING and len(place) < 5
        ]
        if len(places) > 1:
            yield from self._ask(pattern, *self._random.sample(places, 2))

    def _pages(self, pattern: CallPattern) -> Steps[None]:
        limit = self._parameter(pattern, "limit")
        assert limit is not None
        size = self._random.randint(_SMALL_PAGE - 1, _SMALL_PAGE + 1)
        made = yield from self._caller.call(pattern, with_members(pattern.base, {limit: size}))
        if made and made.heard.ok and len(made.entities) == size:
            yield from self._next_pages(made, 2)

    def _next_pages(self, made: Made, pages: int) -> Steps[None]:
        size = len(made.entities)
        for number in range(1, pages + 1):
            members = self._next_page(made, number, size)
            if members is None or len(made.entities) < size:
                return
            made = yield from self._caller.again(made._replace(arguments=with_members(made.arguments, members)))
            if not made.heard.ok:
                return

    def _next_page(self, made: Made, number: int, size: int) -> dict[Place, Json] | None:
        """By a link, a cursor that the answer gives, an offset, a page's number, or the last key."""
        pattern, envelope = made.pattern, made.heard.envelope
        if query := made.heard.next_query:
            return {
                ("query", name): value
                for name, value in query.items()
                if name in made.arguments["query"] or _role(("query", name)) in _PAGING
            }
        limit, cursor = self._parameter(pattern, "limit") or ("query", ""), self._parameter(pattern, "cursor")
        for name, token in envelope.items():
            if type(token) is str and token and {"next", "end"} & set(words_of(name)):
                fallback = "after" if "end" in words_of(name) else name if limit[0] == "body" else "cursor"
                return {cursor or (*limit[:-1], fallback): token}
        if offset := self._parameter(pattern, "offset"):
            return {offset: number * size}
        if page := self._parameter(pattern, "page"):
            return {page: number + 1}
        if cursor and made.entities:
            return {cursor: made.entities[-1].key(self._caller.ledger.key_of(pattern.kind))}
        return {("query", "offset"): number * size} if limit == ("query", "limit") and number == 1 else None

    def _missing(self, pattern: CallPattern, is_malformed: bool) -> Steps[None]:
        assert pattern.target is not None
        key = self._caller.missing_key(pattern.keys[pattern.target])
        if key is not None and not (is_malformed and str(key).isalpha()):
            yield from self._caller.call(pattern, None, None, {pattern.target: _MALFORMED_KEY if is_malformed else key})


def _parent(made: Made) -> KnownEntity | None:
    return made.named.get(made.pattern.target or ())
