"""Members of a list's envelope that follow from the entities and the query: counts, values in use, and where the page is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from truetwin.environment.views.roles import Limit, Offset, Selection
from truetwin.messages.base import Frozen
from truetwin.messages.state import Entity
from truetwin.values.jsonvalue import Json
from truetwin.values.names import words_of
from truetwin.values.pointers import Place, leaves

Measure: TypeAlias = Literal[
    "matches", "listed", "held", "limit", "offset", "page", "pages", "more", "last", "earlier", "first", "values"
]

COUNT_WORDS = frozenset({"total", "count", "totalcount", "itemcount", "elements", "hits", "found"})


class Extent(NamedTuple):
    """The entities behind one answer."""

    held: Iterable[Entity]
    matches: Sequence[Entity]
    listed: Sequence[Entity]
    selection: Selection


class Counter(Frozen, frozen=True, omit_defaults=True):
    place: Place
    measure: Measure
    where: tuple[str, bool] | None = None
    """Count only the entities that have this flag."""
    first: int = 0
    """The number of the first page; for `pages`, how many an empty list has."""

    field: str = ""
    """For `values`: the field whose distinct strings it lists, sorted, across the whole collection."""

    def value(self, extent: Extent) -> Json:
        """None where the call does not decide it, so that the recorded value stands."""
        selection, matches = extent.selection, len(extent.matches)
        if self.measure == "values":
            return sorted(
                {it for entity in extent.held for _, it in leaves(entity.fields.get(self.field)) if type(it) is str}
            )
        if self.measure in ("matches", "listed", "held"):
            entities = getattr(extent, self.measure)
            return (
                len(entities)
                if self.where is None
                else sum(it.fields.get(self.where[0]) is self.where[1] for it in entities)
            )
        start, more = selection.start, selection.start + len(extent.listed) < matches
        pages = -(-matches // selection.limit) if selection.limit else None
        known = {"limit": selection.limit, "offset": start, "page": selection.page + self.first, "pages": pages}
        flags = {"more": more, "last": not more, "earlier": start > 0, "first": start == 0}
        if self.measure == "pages" and pages == 0:
            return self.first
        return flags[self.measure] if self.measure in flags else known[self.measure]


def counters_for(place: Place, recorded: Json, sample: Mapping[str, Json]) -> Iterator[Counter]:
    """What a member of this name may be, in order of preference. `sample` is one of the entities."""
    if type(recorded) is list:
        if recorded and all(type(item) is str for item in recorded):
            yield from (Counter(place, "values", field=name) for name, value in sample.items() if type(value) is list)
        return
    words = words_of(str(place[-1]))
    plain = "".join(words)
    if type(recorded) is bool:
        if {"more", "next"} & set(words):
            yield Counter(place, "more")
        elif {"prev", "previous"} & set(words):
            yield Counter(place, "earlier")
        elif {"last", "first"} & set(words):
            yield Counter(place, "last" if "last" in words else "first")
        return
    flags = [
        name for name, value in sample.items() if type(value) is bool and words_of(name) and words_of(name)[-1] in plain
    ]
    if "pages" in words or plain in ("pagecount", "lastpage"):
        ways = (1, 0) if plain == "lastpage" else (0, 1)
        yield from (Counter(place, "pages", first=first) for first in ways)
    elif plain in ("page", "currentpage", "pagenumber", "number"):
        yield from (Counter(place, "page", first=first) for first in (1, 0))
    elif flags:
        # A bare `unread` is of the whole collection, like a bare `total`; a qualified one is of this query.
        scopes: tuple[Measure, ...] = ("held", "matches") if len(words) == 1 else ("matches", "held")
        for measure in scopes:
            yield from (Counter(place, measure, (name, value)) for name in flags for value in (True, False))
    elif not COUNT_WORDS.isdisjoint(words) and "page" not in words:
        order: tuple[Measure, ...] = (
            ("listed", "matches", "held") if "number" in words else ("matches", "listed", "held")
        )
        yield from (Counter(place, measure) for measure in order)
    if plain in Limit.names:
        yield Counter(place, "limit")
    if plain in Offset.names:
        yield Counter(place, "offset")
