"""Where an answer holds its entities, and which field identifies them."""

from collections.abc import Sequence

from truetwin.environment.learning.timeline import Seen
from truetwin.environment.state import Address
from truetwin.surface.members import arrays_in
from truetwin.values.jsonvalue import Json
from truetwin.values.names import IDENTITY_NAMES, id_text
from truetwin.values.pointers import ABSENT, Place, objects_in, value_at

_PAYLOADS = (("data",), ("result",))
_ENTITY_MARKS = IDENTITY_NAMES[:8]


def _repeats_path(seen: Seen, place: Place) -> bool:
    address = Address.of(seen.request.path, 1)
    return id_text(value_at(seen.value, place)) in (address.id, address.segment)


def prove_item(reads: Sequence[Seen]) -> tuple[Place, str] | None:
    """The place and field in which every answer repeats the path's last value."""
    found = objects_in(reads[0].value) if reads else ()
    for place, entity in sorted(found, key=lambda it: it[0] not in _PAYLOADS):  # An envelope may repeat the id.
        # A filtered list of one may repeat its parent's id, so an element of an array needs an identity's name.
        names = [name for name in IDENTITY_NAMES if name in entity] + ([] if 0 in place else list(filter(None, entity)))
        # Of two fields with one value, the id is the one after which the parameter is named.
        asked = [it.name for it in reads[0].tool.params[-1:] if it.rule == "entity-key"] if reads[0].tool else []
        for name in sorted(names, key=lambda name: name not in IDENTITY_NAMES and name not in asked):
            if all(_repeats_path(seen, (*place, name)) for seen in reads):
                return place, name
    return None


def _identifies(name: str, lists: Sequence[Json]) -> bool:
    for items in lists:
        ids = {id_text(item.get(name)) for item in items}
        if None in ids or len(ids) < len(items):
            return False
    return True


def _list_places(reads: Sequence[Seen]) -> dict[Place, list[Json]]:
    """The places at which every answer that has them holds an array of objects, with those arrays."""
    arrays: dict[Place, list[Json]] = {}
    for seen in reads:
        value = seen.value
        if type(value) is not dict or not any(id_text(value.get(name)) for name in _ENTITY_MARKS):
            for place, items in arrays_in(value):
                arrays.setdefault(place, []).append(items)
    return {
        place: lists for place, lists in arrays.items() if all(type(item) is dict for items in lists for item in items)
    }


def prove_list(reads: Sequence[Seen], id_field: str | None) -> tuple[Place, str] | None:
    """The place of the list, and the field that tells its items apart. A known `id_field` must be that field."""
    places = _list_places(reads)
    filled = {place: lists for place, lists in places.items() if any(lists)}
    for names in ([id_field],) if id_field else (IDENTITY_NAMES, None):
        found = []
        for place, lists in filled.items():
            first = next(items[0] for items in lists if items)
            # One item is distinct from nothing, and its `..._id` fields are often references.
            suffixed = [name for name in first if name.endswith(("Id", "_id")) and max(map(len, lists)) > 1]
            found += [(place, name) for name in names or suffixed if _identifies(name, lists)][:1]
        if found:
            return found[0] if len(found) == 1 else None
    return (next(iter(places)), id_field) if id_field and len(places) == 1 and not filled else None


def objects_at(value: Json, place: Place, id_field: str, is_item: bool) -> dict[str, Json] | None:
    """The answer's entities by id, or None if it does not show them there, each once and with its id."""
    found = value_at(value, place)
    items = [found] if is_item else found
    if found is ABSENT or type(items) is not list or not all(type(item) is dict for item in items):
        return None
    objects = {id_text(item.get(id_field)) or "": item for item in items}
    return objects if "" not in objects and len(objects) == len(items) else None
