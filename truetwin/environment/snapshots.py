"""A state as an `rea-state/v1` document, and back."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import asdict, replace

from truetwin.environment.following import Relations
from truetwin.environment.model import Model
from truetwin.environment.state import Address, State
from truetwin.environment.views.base import EntityView
from truetwin.environment.writing import MAX_STATE_BYTES
from truetwin.errors import InputError
from truetwin.messages.state import Document, Entity, EntityType, ViewFields
from truetwin.values.jsonvalue import Json, kind_of, same
from truetwin.values.names import id_text
from truetwin.values.pointers import Place, pointer_of
from truetwin.values.urls import decode_segment, segments_of

VERSION = 1
FORMAT = f"rea-state/v{VERSION}"

_ROOT: Place = ("rea_state",)


class SnapshotError(InputError):
    """A document cannot be loaded. The message quotes none of its values."""

    def __init__(self, place: Place, problem: str) -> None:
        self.pointer = pointer_of(place)
        super().__init__(f"{self.pointer or 'The document'} {problem}")


class _Shape(NamedTuple):
    """The members of an object, each with the JSON types that it may have; none means any."""

    required: Mapping[str, str]
    optional: Mapping[str, str]

    def check(self, value: Json, place: Place) -> None:
        if type(value) is not dict:
            raise SnapshotError(place, "must be an object")
        for name in self.required:
            if name not in value:
                raise SnapshotError((*place, name), "is required")
        for name, member in value.items():
            kinds = self.required.get(name, self.optional.get(name))
            if kinds is None:
                raise SnapshotError((*place, name), f"is not part of {FORMAT}")
            if kinds and kind_of(member) not in kinds.split(" or "):
                raise SnapshotError((*place, name), f"must be of type {kinds}")

    def each(self, parent: Json, name: str, place: Place) -> Iterator[tuple[Json, Place]]:
        for index, item in enumerate(parent.get(name, ())):
            self.check(item, (*place, name, index))
            yield item, (*place, name, index)


_WRAPPER = _Shape({"rea_state": "object"}, {})
_STATE = _Shape(
    {"version": "number", "entities": "array", "documents": "array"}, {"state_evidence_id": "string", "types": "array"}
)
_TYPE = _Shape(
    {"collection_template": "string", "id_field": "string"},
    {"id_basis": "string", "init_before_ordinal": "number or null", "volatile_fields": "array"},
)
_ENTITY = _Shape(
    {"type": "string", "collection": "string", "id": "string", "fields": "object"},
    {"view_fields": "array", "record_ordinals": "array"},
)
_VIEW_FIELDS = _Shape({"tool": "string", "fields": "object"}, {})
_DOCUMENT = _Shape({"tool": "string", "path": "string", "value": ""}, {"record_ordinal": "number or null"})


class Snapshots:
    """Saves and loads the states of one model. Only what is still as it was captured cites its records."""

    def __init__(self, model: Model, state_id: str) -> None:
        self._relations = Relations(model.relations)
        self._state_id = state_id
        self._types = {it.collection_template: it for it in model.types}
        self._entities = {(it.collection, it.id): it for it in model.entities}
        self._documents = {(it.tool, _key(it.path)): it for it in model.documents}
        self._readers = {(it.tool, it.type) for it in model.views if isinstance(it, EntityView)}
        self._readers |= {(view.tool, it.type) for it in model.entities for view in it.view_fields}

    def save(self, state: State) -> Json:
        return {
            "rea_state": {
                "version": VERSION,
                "state_evidence_id": self._state_id,
                "types": [_type_json(it) for it in self._types.values()],
                "entities": [_entity_json(self._cited_entity(it)) for it in state.entities()],
                "documents": [_document_json(self._cited_document(it)) for it in state.documents()],
            }
        }

    def load(self, document: Json) -> State:
        """A new state, with no writes counted yet; or SnapshotError."""
        _WRAPPER.check(document, ())
        given = document["rea_state"]
        # The version comes first: another one may have any other members.
        if not same(given.get("version"), VERSION):
            raise SnapshotError((*_ROOT, "version"), f"must be {VERSION}, the only version that this release reads")
        _STATE.check(given, _ROOT)
        # Another implementation has its own id for the same capture, and its own account of what it learned.
        strict = given.get("state_evidence_id", self._state_id) == self._state_id
        self._check_types(given, strict)
        state = State(relations=self._relations)
        for item, place in _ENTITY.each(given, "entities", _ROOT):
            entity = self._entity(item, place, strict)
            _check_is_free(entity, state, place)
            state.put(entity)
        for item, place in _DOCUMENT.each(given, "documents", _ROOT):
            if state.document(item["path"]):
                raise SnapshotError(place, "repeats an earlier document")
            state.put_document(self._document(item, place, strict))
        if state.size > MAX_STATE_BYTES:
            raise SnapshotError(_ROOT, f"is larger than {MAX_STATE_BYTES >> 20} MiB")
        return state.fork()

    def _check_types(self, given: Json, strict: bool) -> None:
        for item, place in _TYPE.each(given, "types", _ROOT):
            own = _type_json(self._type(item["collection_template"], (*place, "collection_template")))
            for name in item if strict else ["id_field"]:
                if not same(item[name], own[name]):
                    raise SnapshotError((*place, name), "is not what this environment learned; leave out `types`")
        listed = [it["collection_template"] for it in given["types"]] if "types" in given else self._types
        if strict and sorted(listed) != sorted(self._types):
            raise SnapshotError((*_ROOT, "types"), "must list each of this environment's types once, or be left out")

    def _type(self, name: str, place: Place) -> EntityType:
        if name not in self._types:
            raise SnapshotError(place, "is not a type of this environment")
        return self._types[name]

    def _entity(self, item: Json, place: Place, strict: bool) -> Entity:
        kind = self._type(item["type"], (*place, "type"))
        if not _fits(item["collection"], kind.collection_template):
            raise SnapshotError((*place, "collection"), "must be a path that fits the type, with no trailing slash")
        if id_text(item["fields"].get(kind.id_field)) != item["id"]:
            raise SnapshotError((*place, "id"), f"must be the text of the field {kind.id_field!r}")
        views = self._view_fields(item, place, kind)
        entity = Entity(item["type"], _key(item["collection"]), item["id"], item["fields"], views)
        captured, cited = self._entities.get((entity.collection, entity.id)), item.get("record_ordinals")
        if strict and cited and not (captured and same(cited, list(captured.record_ordinals))):
            raise SnapshotError((*place, "record_ordinals"), "are not the capture's for this entity; leave them out")
        return self._cited_entity(entity)

    def _view_fields(self, entity: Json, entity_place: Place, kind: EntityType) -> tuple[ViewFields, ...]:
        views: dict[str, ViewFields] = {}
        for item, place in _VIEW_FIELDS.each(entity, "view_fields", entity_place):
            tool, fields = item["tool"], item["fields"]
            if (tool, kind.collection_template) not in self._readers:
                raise SnapshotError((*place, "tool"), "is not a tool that reads this type")
            if tool in views:
                raise SnapshotError((*place, "tool"), "is given twice for this entity")
            if id_text(fields.get(kind.id_field, entity["id"])) != entity["id"]:
                raise SnapshotError((*place, "fields", kind.id_field), "may not change the entity's id")
            views[tool] = ViewFields(tool, fields)
        return tuple(views.values())

    def _document(self, item: Json, place: Place, strict: bool) -> Document:
        captured = self._documents.get((item["tool"], _key(item["path"])))
        if captured is None:
            if any(tool == item["tool"] for tool, _ in self._documents):
                raise SnapshotError((*place, "path"), "is not where the capture read this tool's document")
            raise SnapshotError((*place, "tool"), "is not a tool that reads a document")
        if strict and item.get("record_ordinal") not in (None, captured.record_ordinal):
            raise SnapshotError((*place, "record_ordinal"), "is not the capture's for this document; leave it out")
        return self._cited_document(replace(captured, value=item["value"]))

    def _cited_entity(self, entity: Entity) -> Entity:
        captured = self._entities.get((entity.collection, entity.id))
        if captured and same(captured.fields, entity.fields) and same(_views_json(captured), _views_json(entity)):
            return replace(entity, record_ordinals=captured.record_ordinals)
        return replace(entity, record_ordinals=())

    def _cited_document(self, document: Document) -> Document:
        captured = self._documents.get((document.tool, _key(document.path)))
        ordinal = captured.record_ordinal if captured and same(captured.value, document.value) else None
        return replace(document, record_ordinal=ordinal)


def _key(path: str) -> str:
    return Address.of(path, 0).collection


def _fits(path: str, template: str) -> bool:
    segments, wanted = segments_of(path), segments_of(template)
    if not path.startswith("/") or len(segments) != len(wanted) or "?" in path or "#" in path:
        return False
    return all(
        bool(segment) if _is_placeholder(part) else decode_segment(segment) == decode_segment(part)
        for segment, part in zip(segments, wanted, strict=True)
    ) and not any(map(_is_placeholder, segments))


def _is_placeholder(segment: str) -> bool:
    return segment.startswith("{") and segment.endswith("}")


def _check_is_free(entity: Entity, state: State, place: Place) -> None:
    held = state.collection(entity.collection)
    if entity.id in held:
        raise SnapshotError((*place, "id"), "is already taken in this collection")
    if held and next(iter(held.values())).type != entity.type:
        raise SnapshotError((*place, "collection"), "already holds entities of another type")


def _type_json(kind: EntityType) -> Json:
    return asdict(kind) | {"volatile_fields": list(kind.volatile_fields)}


def _views_json(entity: Entity) -> Json:
    return [asdict(it) for it in entity.view_fields]


def _entity_json(entity: Entity) -> Json:
    return asdict(entity) | {"view_fields": _views_json(entity), "record_ordinals": list(entity.record_ordinals)}


def _document_json(document: Document) -> Json:
    return {name: value for name, value in asdict(document).items() if name == "value" or value is not None}
