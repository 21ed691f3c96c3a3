"""Path segments that no spelling gives away, but that the answers show to be the keys of entities."""

from collections import defaultdict
from collections.abc import Iterator

from truetwin.surface.formats import STOP_WORDS
from truetwin.surface.groups import Group, Parts, Sample, Slot
from truetwin.surface.members import scalars_named
from truetwin.surface.template_rules import MAX_COMPARED_SEGMENTS, merged
from truetwin.values.jsonvalue import Json
from truetwin.values.names import IDENTITY_NAMES, QUERY_SEGMENTS, singular, words_of
from truetwin.values.pointers import leaves, objects_in
from truetwin.values.urls import decode_segment

_KEY_FIELDS = frozenset({*IDENTITY_NAMES, "login", "username", "code", "handle", "sku", "email", "alias"})


def _answer(sample: Sample) -> Json:
    response = sample.exchange.response
    return response.body.value if response and response.ok else None


def _keyed_entities(groups: list[Group]) -> Iterator[tuple[Group, Sample, str, Json]]:
    """Each read whose answer is an entity that repeats the path's last segment, with the field that does."""
    for group in groups:
        for sample in group.samples if group.method == "GET" and len(group.parts) <= MAX_COMPARED_SEGMENTS else ():
            last = decode_segment(sample.segments[-1])
            for _, entity in objects_in(_answer(sample)):
                field = next((name for name, value in entity.items() if value == last and name in _KEY_FIELDS), None)
                if field and len(sample.segments) > 1:
                    yield group, sample, field, entity
                    break


def _paths_showing(groups: list[Group], wanted: set[str]) -> dict[str, set[str]]:
    """For each of these strings, the paths whose answers show it in a key field."""
    shown = defaultdict(set)
    for sample in (sample for group in groups for sample in group.samples):
        for value in scalars_named(_answer(sample), _KEY_FIELDS):
            if value in wanted:
                shown[value].add(sample.exchange.request.path)
    return shown


def _anonymous(parts: Parts) -> tuple[str | None, ...]:
    return tuple(part if isinstance(part, str) else None for part in parts)


def _fold_listed_values(groups: list[Group]) -> list[Group]:
    """Below a read that lists plain strings, such as tags, each of them is a value and no route."""
    listed = {
        (group.parts, value)
        for group in groups
        for sample in group.samples
        if group.method == "GET" and type(answer := _answer(sample)) is list
        for value in answer
        if type(value) is str
    }

    def folded(group: Group) -> Group:
        *above, last = group.parts
        if isinstance(last, str) and (tuple(above), decode_segment(last)) in listed:
            return group._replace(parts=(*above, Slot("name", "entity-key")))
        return group

    return merged(map(folded, groups)) if listed else groups


def apply_entity_keys(groups: list[Group]) -> list[Group]:
    """A position is a parameter if a read proves a key there. Known keys fold into it; other literals stay routes."""
    groups = _fold_listed_values(groups)
    proofs = list(_keyed_entities(groups))
    if not proofs:
        return groups
    literals = {decode_segment(part) for group in groups for part in group.parts if isinstance(part, str)}
    shown = _paths_showing(groups, literals - STOP_WORDS - QUERY_SEGMENTS)
    keys = {decode_segment(sample.segments[-1]) for _, sample, _, _ in proofs}
    proven: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for _, sample, field, entity in proofs:
        last = len(sample.segments) - 1
        # One answer that repeats its own route's name, as a settings page may, is not yet a key.
        if (
            len(keys) > 1
            or len(shown.get(decode_segment(sample.segments[last]), ())) > 1
            or sample.segments[last - 1] == field
        ):
            noun = "" if sample.segments[last - 1] == field else singular(sample.segments[last - 1])
            owners = {
                it: place[0]
                for place, it in leaves(entity)
                if len(place) == 2 and place[1] in _KEY_FIELDS and it in keys
            }
            for index in range(1, last):
                if owner := owners.get(decode_segment(sample.segments[index])):
                    proven[index][sample.position], noun = (
                        "_".join(words_of(str(owner))) or "owner",
                        singular(sample.segments[index - 1]),
                    )
            proven[last][sample.position] = "_".join(words_of(f"{noun} {field}"))
    for index in sorted(proven):
        groups = _fold_keys(groups, index, proven[index], shown)
    return groups


def _fold_keys(groups: list[Group], index: int, proofs: dict[int, str], shown: dict[str, set[str]]) -> list[Group]:
    slots: dict[tuple[str | None, ...], Slot] = {}
    for group in groups:
        if name := next((proofs[it.position] for it in group.samples if it.position in proofs), None):
            part = group.parts[index]
            if isinstance(part, str):
                slot = Slot(name, "entity-key")
                slots.setdefault(_anonymous(group.parts[:index]), slot)
            elif not part.is_format:
                slots[_anonymous(group.parts[:index])] = part

    def folded(group: Group) -> Group:
        slot = slots.get(_anonymous(group.parts[:index])) if index < len(group.parts) else None
        if slot is None:
            return group
        part = group.parts[index]
        is_key = (
            (decode_segment(part) in shown or group.statuses() == (404,))
            if isinstance(part, str)
            else not part.is_format
        )
        return (
            group._replace(parts=(*group.parts[:index], slot, *group.parts[index + 1 :])) if is_key and part else group
        )

    return merged(map(folded, groups))
