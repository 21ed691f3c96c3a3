"""Finding types that hold the same entities in collections of their own, as one comment is listed by issue and by project."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, permutations

from msgspec.structs import replace

from truetwin.environment.learning.aliases import is_same_entity, marks_of
from truetwin.environment.learning.placement import learn_order
from truetwin.environment.learning.types import TypeDraft
from truetwin.environment.relations import Mirror, Piece
from truetwin.environment.state import State
from truetwin.messages.state import Entity
from truetwin.values.names import OWN_ID_NAMES, id_text
from truetwin.values.pointers import leaves
from truetwin.values.urls import segments_of

_DEEPEST_PIECE = 2


def _are_mirrors(first: Sequence[Entity], second: Sequence[Entity]) -> bool:
    """Those that share an id are the same, but for a rare one."""
    field = next((name for name in OWN_ID_NAMES if name in first[0].fields and name in second[0].fields), None)
    by_id = {id_text(it.fields.get(field or "")): it for it in first if field}
    pairs = [(by_id[key], it) for it in second if (key := id_text(it.fields.get(field or ""))) and key in by_id]
    alike = sum(is_same_entity(ours.fields, theirs.fields) for ours, theirs in pairs)
    return alike > 4 * (len(pairs) - alike) and (alike > 1 or len(first[0].fields) > 5)


def _pieces(entity: Entity) -> Iterator[Piece]:
    found = [(place, value) for place, value in leaves(entity.fields) if len(place) <= _DEEPEST_PIECE]
    yield from (Piece(place) for place, _ in found if all(type(token) is str for token in place))
    for place, value in found:
        if type(value) is str and len(place) == 1:
            yield from (Piece(place, -count) for count in range(1, value.count("/") + 2) if "/" in value)


def _collection_of(name: str, own: Sequence[Entity], others: Sequence[Entity]) -> tuple[str | Piece, ...] | None:
    """The type's template, with what each parameter is in its entities. The other types must have that too."""
    parts: list[str | Piece] = []
    for index, segment in enumerate(segments_of(name)):
        values = [segments_of(it.collection)[index : index + 1] for it in own]
        if all(it == [segment] for it in values):
            parts.append(segment)
            continue
        fitting = (
            piece
            for piece in _pieces(own[0])
            if all([piece.of(it.fields)] == value for it, value in zip(own, values, strict=True))
            and all(piece.of(it.fields) for it in others)
        )
        if (piece := next(fitting, None)) is None:
            return None
        parts.append(piece)
    return tuple(parts)


def _groups(held: dict[TypeDraft, list[Entity]]) -> list[list[TypeDraft]]:
    group_of = {draft: [draft] for draft in held}
    marked: defaultdict[Hashable, dict[TypeDraft, None]] = defaultdict(dict)
    for draft, entities in held.items():
        for mark in (
            it
            for entity in entities
            for name in OWN_ID_NAMES
            if name in entity.fields
            for it in marks_of(entity.fields, name)
        ):
            marked[mark][draft] = None
    for first, second in dict.fromkeys(pair for drafts in marked.values() for pair in combinations(drafts, 2)):
        if group_of[first] is not group_of[second] and _are_mirrors(held[first], held[second]):
            joined = group_of[first] + group_of[second]
            group_of |= dict.fromkeys(joined, joined)
    return [group for draft, group in group_of.items() if len(group) > 1 and group[0] is draft]


def _mirror(origin: TypeDraft, draft: TypeDraft, held: dict[TypeDraft, list[Entity]], state: State) -> Mirror | None:
    collection = _collection_of(draft.name, held[draft], held[origin])
    if collection is None:
        return None
    whole = [it for it in draft.initial_readings() if not it.is_item and not it.seen.query]
    mirror = Mirror(origin.name, draft.name, draft.id_field, collection, True, learn_order(whole, draft.id_field)[0])
    listed = {it.collection for it in whole}
    images = (image for entity in held[origin] if (image := mirror.image(entity)) and image.collection in listed)
    return replace(mirror, exhaustive=all(it.id in state.collection(it.collection) for it in images))


def _held(types: Sequence[TypeDraft], state: State) -> dict[TypeDraft, list[Entity]]:
    return {draft: entities for draft in types if (entities := list(state.entities(draft.name)))}


def share_cuts(types: Sequence[TypeDraft], state: State) -> bool:
    """A write to one type ends the initial reads of its mirrors too. True if that moved any cut."""
    moved = False
    for group in _groups(_held(types, state)):
        first = min((it.cut for it in group if it.cut), key=lambda seen: seen.position, default=None)
        for draft in group:
            moved, draft.cut = moved or draft.cut is not first, first
    return moved


def learn_mirrors(types: Sequence[TypeDraft], state: State) -> list[Mirror]:
    """An entity that one route showed is put into the state under the others too, where they show all."""
    held = _held(types, state)
    mirrors = [
        mirror
        for group in _groups(held)
        for origin, draft in permutations(group, 2)
        if (mirror := _mirror(origin, draft, held, state))
    ]
    partial = {it.type for it in mirrors if not it.exhaustive}
    mirrors = [replace(it, exhaustive=it.type not in partial) for it in mirrors]
    by_name = {draft.name: entities for draft, entities in held.items()}
    for mirror in (it for it in mirrors if it.exhaustive):
        for image in filter(None, map(mirror.image, by_name[mirror.origin])):
            if image.id not in state.collection(image.collection):
                state.put(image)
    return mirrors
