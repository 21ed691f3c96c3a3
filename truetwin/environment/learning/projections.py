"""Finding the request lines that show a type's entities in another representation."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from truetwin.environment.learning.identity import objects_at
from truetwin.environment.learning.timeline import Seen
from truetwin.environment.learning.types import Reader, TypeDraft
from truetwin.environment.views.base import Query, QueryKey, selects_fields
from truetwin.environment.views.roles import asks_for_order
from truetwin.values.jsonvalue import Json, same
from truetwin.values.names import PAGING_PARAMETERS

_Shown: TypeAlias = dict[tuple[str, str], tuple[Seen, Json]]


def find_projections(draft: TypeDraft, reader: Reader) -> tuple[QueryKey, ...]:
    """The plainest lines set the representation. One that departs from it needs a query key that no plain line has."""
    assert reader.place is not None
    reads = [seen for seen in draft.initial(reader) if seen.usable]
    reads.sort(key=lambda seen: (any(selects_fields(name) for name, _ in seen.query), len(seen.query)))
    shown: _Shown = {}
    plain: dict[Query, None] = {}
    departing: dict[Query, None] = {}
    for seen in reads:
        objects, collection = (
            objects_at(seen.value, reader.place, draft.id_field, reader.is_item),
            reader.collection_of(seen),
        )
        if objects is None or any(
            _departs(draft, seen, shown.get((collection, key)), it) for key, it in objects.items()
        ):
            departing[seen.query] = None
        else:
            plain[seen.query] = None
            shown |= {(collection, key): (seen, entity) for key, entity in objects.items()}
    keys = (next(_telling_keys(query, [it for it in plain if it not in departing]), None) for query in departing)
    return tuple(dict.fromkeys(key for key in keys if key))


def _departs(draft: TypeDraft, seen: Seen, earlier: tuple[Seen, Json] | None, entity: Json) -> bool:
    if earlier is None or earlier[0].query == seen.query:
        return False
    if earlier[1].keys() != entity.keys():
        return True
    steady = (name for name in entity if name not in draft.volatile)
    return earlier[0].epoch == seen.epoch and not all(same(earlier[1][name], entity[name]) for name in steady)


def _telling_keys(query: Query, plain: Sequence[Query]) -> Iterator[QueryKey]:
    pairs = [pair for pair in query if pair[0].lower() not in PAGING_PARAMETERS and not asks_for_order(pair[0])]
    pairs.sort(key=lambda pair: not selects_fields(pair[0]))
    candidates = [QueryKey(name) for name, _ in pairs] + [QueryKey(name, value) for name, value in pairs]
    candidates += [QueryKey(name, absent=True) for line in plain[:1] for name, _ in line]
    return (key for key in candidates if key.marks(query) and not any(map(key.marks, plain)))
