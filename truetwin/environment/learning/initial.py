"""A type's initial entities, merged from the reads that came before its first write."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain

from truetwin.environment.learning.projections import find_projections
from truetwin.environment.learning.types import Reading, TypeDraft
from truetwin.environment.views.base import Query, respell
from truetwin.environment.views.roles import asks_for_order, is_paging, names_a_direction
from truetwin.messages.state import Entity, ViewFields
from truetwin.values.jsonvalue import Json, is_empty, same
from truetwin.values.pointers import ABSENT

_UNORDERED = frozenset({"random", "rand", "shuffle", "seed", "reverse"})


def is_in_own_order(query: Query) -> bool:
    return not any(asks_for_order(name) or names_a_direction(name) or name.lower() in _UNORDERED for name, _ in query)


def initial_entities(draft: TypeDraft) -> list[Entity]:
    """Also settles the draft's projections, volatile fields and cut."""
    _note_volatile(draft, lambda reading: (reading.tool, reading.seen.query))
    for reader in draft.readers:
        if reader.place is not None:
            reader.projections = find_projections(draft, reader)
    _note_volatile(draft, lambda reading: reading.tool)
    epoch = min(_epochs_before_changes(draft), default=None)
    if epoch is not None:
        draft.cut = draft.timeline.writes[epoch]
    readings = draft.initial_readings()
    by_collection = defaultdict(list)
    for reading in readings:
        by_collection[reading.collection].append(reading)
    return [entity for path in sorted(by_collection) for entity in _merged(draft, path, by_collection[path])]


def _changed_fields(earlier: Json, later: Json) -> list[str]:
    return [name for name, value in later.items() if name in earlier and not same(earlier[name], value)]


def _note_volatile(draft: TypeDraft, viewpoint: Callable[[Reading], Hashable]) -> None:
    last: dict[Hashable, tuple[int, Json]] = {}
    for reading in draft.initial_readings():
        for key, entity in reading.objects.items():
            subject = (viewpoint(reading), reading.collection, key)
            epoch, earlier = last.get(subject, (None, {}))
            if epoch == reading.seen.epoch:
                draft.volatile |= dict.fromkeys(_changed_fields(earlier, entity))
            elif epoch is None:
                draft.volatile |= {
                    name: None for name, it in entity.items() if type(it) is str and _is_time_ago(name, it)
                }
            last[subject] = reading.seen.epoch, entity


def _is_time_ago(name: str, text: str) -> bool:
    return len(text) < 30 and (text.endswith(" ago") or text in ("now", "just now")) and name not in ("title", "name")


def _epochs_before_changes(draft: TypeDraft) -> Iterator[int]:
    """A change across a write elsewhere may be that write's doing, so the initial reads end before it."""
    by_entity: defaultdict[tuple[str, str], dict[str, tuple[int, Json]]] = defaultdict(dict)
    by_line: dict[Hashable, Reading] = {}
    for reading in draft.initial_readings():
        epoch = reading.seen.epoch
        repeated = by_line.get(line := (reading.seen.request.path, reading.seen.query))
        if repeated and repeated.seen.epoch < epoch and _outline(repeated) != _outline(reading):
            yield repeated.seen.epoch
        by_line[line] = reading
        for key, entity in reading.objects.items():
            by_tool = by_entity[reading.collection, key]
            earlier_epoch, earlier = by_tool.get(reading.tool) or next(iter(by_tool.values()), (epoch, {}))
            if earlier_epoch < epoch and any(name not in draft.volatile for name in _changed_fields(earlier, entity)):
                yield earlier_epoch
            by_tool[reading.tool] = epoch, entity


def _outline(reading: Reading) -> dict[str, set[str]]:
    return {key: set(entity) for key, entity in reading.objects.items()}


def _merged(draft: TypeDraft, collection: str, readings: Sequence[Reading]) -> Iterator[Entity]:
    fields: dict[str, dict[str, Json]] = {}
    by_tool: defaultdict[str, dict[str, dict[str, Json]]] = defaultdict(dict)
    ordinals = defaultdict(list)
    for reading in readings:
        for key, entity in reading.objects.items():
            fields.setdefault(key, {})
            by_tool[key].setdefault(reading.tool, {}).update(entity)
            ordinals[key].append(reading.seen.ordinal)
    for reading in sorted(readings, key=lambda reading: reading.is_item):
        for key, entity in reading.objects.items():
            fields[key].update(entity)
    latest = {(reading.tool, reading.seen.query): reading for reading in readings if not reading.is_item}
    whole = (
        it.objects for (_, query), it in latest.items() if len(it.objects) == len(fields) and is_in_own_order(query)
    )
    pages = (it.objects for (_, query), it in latest.items() if all(is_paging(name) for name, _ in query))
    for key in next(whole, dict.fromkeys(chain(*pages, fields))):
        differing = {
            tool: {name: shown[name] for name in _changed_fields(fields[key], shown) if name != draft.id_field}
            for tool, shown in by_tool[key].items()
        }
        view_fields = tuple(ViewFields(tool, own) for tool, own in differing.items() if own)
        yield Entity(draft.name, collection, key, fields[key], view_fields, tuple(sorted(ordinals[key])))


def respellings(tool: str, entities: Iterable[Entity]) -> dict[str, Json]:
    """The fields in which a tool's own values follow from the entity's, so that they hold for any entity."""
    ways: dict[str, Json] = {}
    for entity in entities:
        for name, own in (pair for it in entity.view_fields if it.tool == tool for pair in it.fields.items()):
            way = ways.setdefault(name, own if is_empty(own) else 0)
            if way is not ABSENT and not same(respell(entity.fields[name], way), own):
                ways[name] = ABSENT
    return {name: way for name, way in ways.items() if way is not ABSENT}
