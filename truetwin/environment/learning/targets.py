"""What each write tool writes to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from truetwin.environment.learning.timeline import Seen
from truetwin.environment.learning.types import Reading, TypeDraft, collection_shape
from truetwin.environment.plans import Target
from truetwin.environment.relations import key_of
from truetwin.environment.state import Address, State
from truetwin.messages.manifest import Tool
from truetwin.surface.members import arrays_in
from truetwin.surface.shapes import Shape, shape_of
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text, is_identifier_field, words_of
from truetwin.values.pointers import Place, objects_in

NO_TARGET = Target("none")


class TargetFinder:
    def __init__(self, drafts: Sequence[TypeDraft], readings: Sequence[Reading], initial: State) -> None:
        self._initial = initial
        self._types = {draft.name: draft for draft in drafts}
        self._by_place: dict[Shape | str, TypeDraft] = {shape: draft for draft in drafts for shape in draft.shapes}
        self._homes = {
            own: home for draft in drafts for it in draft.readers if not it.key_field for own, home in it.homes.items()
        }
        self._by_place |= {
            own: draft for draft in drafts for it in draft.readers if not it.key_field for own in it.homes
        }
        self._fields: defaultdict[str, set[str]] = defaultdict(set)
        self._first_shown: dict[tuple[str, str], int] = {}
        self._item_reads: defaultdict[str, list[Reading]] = defaultdict(list)
        for reading in readings:
            if reading.type:
                self._by_place[reading.collection] = self._types[reading.type]
            for key, entity in reading.objects.items():
                self._fields[reading.type or reading.collection].update(entity)
                self._first_shown.setdefault((reading.collection, key), reading.seen.position)
                if reading.is_item and reading.type:
                    self._item_reads[key].append(reading)

    def find(self, tool: Tool, calls: Sequence[Seen]) -> Target:
        example = next((seen for seen in calls if seen.success), calls[0])
        target = next(self._candidates(tool, example), NO_TARGET)
        if home := self._homes.get(Address.of(example.request.path, target.beyond_collection).collection):
            target = replace(target, collection=target.collection or home)
        if target.effect in ("none", "delete") or target.bulk_ids is not None:
            return target
        return replace(
            target, envelope=_envelope(example.request.body.value, self._fields[target.type or target.collection or ""])
        )

    def _type_at(self, tool: Tool, example: Seen, beyond: int) -> TypeDraft | None:
        shape = shape_of(tool)
        if beyond and (len(shape) < beyond or shape[-beyond] is not None or (beyond == 2 and shape[-1] is None)):
            return None
        collection = Address.of(example.request.path, beyond).collection
        return self._by_place.get(collection_shape(tool, beyond)) or self._by_place.get(collection)

    def _candidates(self, tool: Tool, example: Seen) -> Iterator[Target]:
        """In order of preference."""
        deletes, path = tool.method == "DELETE", Address.of(example.request.path, 0).collection
        if draft := self._type_at(tool, example, 0):
            place = self._bulk_ids(example.request.body.value, draft, self._homes.get(path, path), example.position)
            if place is not None:
                yield Target("delete" if deletes else "update", draft.name, draft.id_field, bulk_ids=place)
            if tool.method == "POST":
                yield Target("create", draft.name, draft.id_field)
        if draft := self._type_at(tool, example, 1):
            yield Target("delete" if deletes else "update", draft.name, draft.id_field, 1)
        if not deletes and self._initial.document(path):
            yield Target("document", collection=path)
        if tool.method == "POST":
            yield from self._creates_elsewhere(example)
        if not deletes and (draft := self._type_at(tool, example, 2)):
            yield Target("update", draft.name, draft.id_field, 2)
        yield from self._bulk_elsewhere(tool, example)

    def _bulk_elsewhere(self, tool: Tool, example: Seen) -> Iterator[Target]:
        """A body that lists ids of one collection, which are not integers and so cannot be another's."""
        body = example.request.body.value
        for name, items in body.items() if type(body) is dict and not tool.params else ():
            named = items[0] if type(items) is list and items and words_of(name)[-1:] == ("ids",) else None
            if type(named) is not str or named.isdigit():
                continue
            for entity in self._item_reads.get(named, ()):
                draft = self._types[entity.type]
                yield Target(
                    "delete" if tool.method == "DELETE" else "update",
                    draft.name,
                    draft.id_field,
                    0,
                    entity.collection,
                    (name,),
                )

    def _bulk_ids(self, body: Json, draft: TypeDraft, collection: str, position: int) -> Place | None:
        for place, items in arrays_in(body):
            if items and not (place and place[0] in self._fields[draft.name]):
                ids = (id_text(key_of(item, draft.id_field)) or "" for item in items)
                known = [self._first_shown.get((collection, key)) for key in ids]
                if any(shown is not None and shown < position for shown in known) or (
                    not place and len(items) > 1 and all(known)
                ):
                    return place
        return None

    def _creates_elsewhere(self, example: Seen) -> Iterator[Target]:
        """The answer names an id that nothing had shown, and that a later item read shows."""
        for _, entity in objects_in(example.value):
            for name, value in entity.items():
                key = id_text(value) or ""
                for reading in self._item_reads.get(key, ()) if key not in example.request.path.split("/") else ():
                    draft = self._types[reading.type]
                    is_new = self._first_shown[reading.collection, key] > example.position
                    if is_new and (
                        name == draft.id_field or (is_identifier_field(name) and name not in reading.objects[key])
                    ):
                        yield Target("create", draft.name, draft.id_field, collection=reading.collection)


def _envelope(body: Json, fields: set[str]) -> Place:
    """A body that wraps its members in one member which is no field of the entity, or in an array of one."""
    place: Place = ()
    if type(body) is dict and len(body) == 1 and fields.isdisjoint(body):
        [(name, body)] = body.items()
        place = (name,)
    if type(body) is list and len(body) == 1:
        body, place = body[0], (*place, 0)
    return place if type(body) is dict else ()
