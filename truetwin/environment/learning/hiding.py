"""Entities that leave their list and can still be read, as an archived or softly deleted one does."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from truetwin.environment.learning.types import Reading
from truetwin.environment.views.base import ReadView
from truetwin.environment.views.listing import ListView
from truetwin.values.jsonvalue import Json, same
from truetwin.values.names import words_of
from truetwin.values.pointers import Place, leaves, value_at

_GONE_WORDS = frozenset({"deleted", "archived", "trashed", "trash", "hidden", "removed", "inactive", "disabled"})


def _marks(entity: Json) -> Iterator[tuple[Place, Json]]:
    for place, value in leaves(entity):
        words = words_of(value) if type(value) is str else words_of(str(place[-1])) if value is True else ()
        if len(place) <= 2 and 0 < len(words) <= 2 and words[-1] in _GONE_WORDS:
            yield place, value


def with_hidden(views: Mapping[str, ReadView], readings: Sequence[Reading]) -> dict[str, ReadView]:
    """A line stopped listing an entity once a read showed it with such a value, and no list of the tool has one."""
    last_read: dict[tuple[str, str], Json] = {}
    listed: defaultdict[object, set[str]] = defaultdict(set)
    found: defaultdict[str, dict[tuple[Place, Json], None]] = defaultdict(dict)
    for reading in readings:
        if reading.is_item:
            last_read |= {(reading.collection, key): entity for key, entity in reading.objects.items()}
            continue
        before = listed[reading.tool, reading.seen.request.path, reading.seen.query]
        for key in sorted(before - reading.objects.keys()):
            found[reading.tool] |= dict.fromkeys(_marks(last_read.get((reading.collection, key), {})))
        before.update(reading.objects)
    changed = dict(views)
    for tool, marks in found.items():
        plain = (
            it
            for it in readings
            if it.tool == tool and not any(_GONE_WORDS.intersection(words_of(f"{a} {b}")) for a, b in it.seen.query)
        )
        shown = [entity for it in plain for entity in it.objects.values()]
        hidden = tuple(mark for mark in marks if not any(same(value_at(it, mark[0]), mark[1]) for it in shown))
        if isinstance(view := views[tool], ListView):
            changed[tool] = replace(view, hidden=hidden)
    return changed
