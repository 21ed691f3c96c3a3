"""Finding the routes that show another route's entities, so that one write shows in all of them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from truetwin.environment.learning.types import Reader, Reading, TypeDraft
from truetwin.environment.views.operators import holds
from truetwin.values.jsonvalue import Json, is_blank, is_scalar, kind_of, same
from truetwin.values.names import id_text
from truetwin.values.pointers import leaves
from truetwin.values.urls import decode_segment, decoded_segments, segments_of

MIN_AGREEING_FIELDS = 2


def is_same_entity(first: Json, second: Json) -> bool:
    """Integer ids overlap between types, so the other fields that both show must agree, but for a rare one."""
    shared = [name for name in first if name in second and kind_of(first[name]) == kind_of(second[name])]
    agreeing = [name for name in shared if same(first[name], second[name])]
    telling = sum(not is_blank(first[name]) for name in agreeing)
    overlap = 2 * len(shared) >= min(len(first), len(second))
    return overlap and telling >= MIN_AGREEING_FIELDS and 10 * len(agreeing) >= 9 * len(shared)


def marks_of(entity: Json, id_field: str) -> Iterator[tuple[str | None, str, Json]]:
    """Two sightings of one entity share one of these, so that no type need be held against every other."""
    key = id_text(entity.get(id_field))
    return ((key, name, it) for name, it in entity.items() if key and name != id_field and is_scalar(it) and it)


def merge_aliases(drafts: Sequence[TypeDraft]) -> list[TypeDraft]:
    """A type that is addressed by id and holds the most entities is the home of the others that show them."""
    typed = {draft: draft.initial_readings() for draft in drafts if draft.id_field}

    def rank(draft: TypeDraft) -> tuple[bool, int, int]:
        size = len({(reading.collection, key) for reading in typed[draft] for key in reading.objects})
        return draft.id_basis != "path-parameter", -size, len(draft.name)

    held: dict[TypeDraft, defaultdict[str, list[tuple[str, Json]]]] = {}
    marked: defaultdict[Hashable, dict[TypeDraft, int]] = defaultdict(dict)
    id_fields: dict[str, None] = {}
    merged = set()
    for position, draft in enumerate(sorted(typed, key=rank)):
        entities = {(it.collection, key): entity for it in typed[draft] for key, entity in it.objects.items()}
        marks = (mark for entity in entities.values() for field in id_fields for mark in marks_of(entity, field))
        homes = {home: at for mark in marks for home, at in marked.get(mark, {}).items()}
        if _join_a_home(draft, typed[draft], {home: held[home] for home in sorted(homes, key=homes.__getitem__)}):
            merged.add(draft)
            continue
        id_fields[draft.id_field], held[draft] = None, defaultdict(list)
        for (collection, key), entity in entities.items():
            held[draft][key].append((collection, entity))
            for mark in marks_of(entity, draft.id_field):
                marked[mark][draft] = position
    return [draft for draft in drafts if draft not in merged]


def _join_a_home(
    draft: TypeDraft,
    readings: Sequence[Reading],
    candidates: Mapping[TypeDraft, Mapping[str, list[tuple[str, Json]]]],
) -> bool:
    found: defaultdict[TypeDraft, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    strangers = 0
    namesakes: Counter[TypeDraft] = Counter()
    matched: Counter[TypeDraft] = Counter()
    for reading in readings:
        for entity in reading.objects.values():
            known = [
                (home, *it)
                for home, held in candidates.items()
                for it in held.get(id_text(entity.get(home.id_field)) or "", ())
            ]
            twins = [(home, collection) for home, collection, other in known if is_same_entity(entity, other)]
            namesakes.update({home for home, _, _ in known}.difference(home for home, _ in twins))
            strangers += not twins
            for home, collection in twins:
                found[home][reading.collection].add(collection)
                matched[home] += 1
    # Where many an id names something else in that type, the matches were chance.
    likely = [(home, paths) for home, paths in found.items() if matched[home] > 4 * namesakes[home]]
    if not likely:
        return False
    home, collections = likely[0]
    if home.name.replace("//", "/") == draft.name.replace("//", "/"):
        return False  # An empty segment is part of a collection's name.
    # Entities that the home has not shown could belong to any of its collections, unless it has only one.
    if any(len(paths) > 1 for paths in collections.values()) or (strangers and "{" in home.name):
        return False
    if "{" in home.name and "{" in draft.name and _names_its_place(draft, readings):
        return False  # A mirror follows it under any parent, where an alias knows the recorded ones.
    homes = {own: min(paths) for own, paths in collections.items()}
    nested = len(homes) > len(set(homes.values())) or ("{" in draft.name and "{" not in home.name)
    parents = {reader: _parent_of(reader, readings) for reader in draft.readers} if nested else {}
    if None in parents.values() or (not nested and any(it.collection not in homes for it in readings)):
        return False
    for reader in draft.readers:
        reader.homes, reader.parent = homes, parents.get(reader)
        reader.key_field = draft.id_field if reader.is_item and draft.id_field != home.id_field else None
    home.absorb(draft)
    return True


def _names_its_place(draft: TypeDraft, readings: Sequence[Reading]) -> bool:
    """Whether its entities hold each parameter of their collection's path as text."""
    for reading in readings:
        values = set(decoded_segments(reading.collection)).difference(segments_of(draft.name))
        if not all(values <= {value for _, value in leaves(entity)} for entity in reading.objects.values()):
            return False
    return True


def _parent_of(reader: Reader, readings: Sequence[Reading]) -> tuple[int, str] | None:
    """The field in which every listed entity repeats the path's last parameter."""
    if reader.is_item or not reader.tool.params:
        return None
    index = reader.tool.params[-1].index
    shown = [
        (entity, decode_segment(segments_of(reading.seen.request.path)[index]))
        for reading in readings
        if reading.tool == reader.tool.name
        for entity in reading.objects.values()
    ]
    fields = (
        name for name in (shown[0][0] if shown else ()) if all(holds(entity.get(name), key) for entity, key in shown)
    )
    return next(((index, name) for name in fields), None)
