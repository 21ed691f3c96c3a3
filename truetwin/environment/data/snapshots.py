"""A state as an `rea-state/v1` document, and back."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import msgspec
from msgspec.structs import replace

from truetwin.environment.data.shapes import (
    EntityShape,
    Shapes,
    ShownField,
    context_of,
    dotted,
    is_document,
    shapes_of,
    shown_fields,
)
from truetwin.environment.data.snapshot_edits import SnapshotEdits
from truetwin.environment.data.snapshot_format import (
    DOCUMENT,
    ENTITY,
    ROOT,
    STATE,
    TYPE,
    VERSION,
    VIEW_FIELDS,
    WRAPPER,
    SnapshotError,
    SnapshotNotes,
    notes_of,
)
from truetwin.environment.data.snapshot_paths import EntityRoute, EntityRoutes, fits, is_placeholder
from truetwin.environment.language.context import Context
from truetwin.environment.language.listing import key_text
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.language.tables import Overlay
from truetwin.environment.learned import LearnedEnvironment
from truetwin.environment.model import Operation, model_digest
from truetwin.environment.state import MAX_STATE_BYTES, EpisodeStore
from truetwin.messages.calls import Answer, Call
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json, dumps, loads, same
from truetwin.values.names import id_text
from truetwin.values.pointers import Place, value_at
from truetwin.values.urls import path_of, trimmed_segments


class Snapshots:
    """Saves and loads the states of one environment."""

    def __init__(self, environment: LearnedEnvironment, state_id: str) -> None:
        self._environment, self._model, self._state_id = environment, environment.model, state_id

    @cached_property
    def _routes(self) -> EntityRoutes:
        return EntityRoutes(self._model)

    @cached_property
    def _shapes(self) -> Shapes:
        return shapes_of(self._model)

    @cached_property
    def _digest(self) -> str:
        return model_digest(self._model)

    @cached_property
    def _document_routes(self) -> list[EntityRoute]:
        """The reads of what has no key of its own."""
        return [
            route
            for route in self._routes.items
            if route.operation.tool.method == "GET" and (fields := self._reply_fields(route.operation))
            if is_document(self._model.types[route.rows.type]) or all(shown.field.startswith("/") for shown in fields)
            if len(route.parameters()) == len(route.rows.match)
        ]

    def _reply_fields(self, operation: Operation) -> list[ShownField]:
        """Those of its subject that the body of a read shows."""
        found = (shown for case in operation.cases[-1:] for shown in shown_fields(case.reply.value, self._model))
        return [shown._replace(place=shown.place[1:]) for shown in found if shown.place[:1] == ("body",)]

    def save(self, state: EpisodeStore) -> Json:
        context = context_of(self._model, state)
        document = {
            "version": VERSION,
            "state_evidence_id": self._state_id,
            "types": [self._type_json(name) for name in self._routes.homes],
            "entities": [entity for name in self._routes.homes for entity in self._entities_json(name, context)],
            "documents": list(self._documents_json(state, context)),
        }
        return {"rea_state": document, "truetwin": self._notes_json(state)}

    def _type_json(self, name: str) -> Json:
        kind, routes = self._model.types[name], self._routes.items
        is_in_paths = any(route.rows.type == name and kind.key[0] in route.parameters().values() for route in routes)
        return {
            "collection_template": path_of(self._routes.homes[name].template),
            "id_field": dotted(self._shapes[name].id_field.place),
            "id_basis": "path-parameter" if is_in_paths else "field-name",
            "init_before_ordinal": None,
            "volatile_fields": sorted(field for field in kind.volatile if not field.startswith(("@", "^", "/"))),
        }

    def _named_rows(self, name: str, context: Context) -> list[Row]:
        """Those that have an id. Any other stands in the notes alone."""
        field = self._shapes[name].id_field.field
        return [row for row in context.store.rows(name) if id_text(context.read(row, field))]

    def _entities_json(self, name: str, context: Context) -> Iterator[Json]:
        home, rows = self._routes.homes[name], self._named_rows(name, context)
        for row in rows[::-1] if home.listing and home.listing.newest_first else rows:
            members, by_tool = self._shapes[name].shown(row, context)
            yield {
                "type": path_of(home.template),
                "collection": home.path_of(row, context),
                "id": id_text(context.read(row, self._shapes[name].id_field.field)),
                "fields": members,
                "view_fields": [{"tool": tool, "fields": fields} for tool, fields in by_tool.items()],
                "record_ordinals": [],
            }

    def _documents_json(self, state: EpisodeStore, context: Context) -> Iterator[Json]:
        for route in self._document_routes:
            fields = self._reply_fields(route.operation)
            rows = state.rows(route.rows.type)
            known = (row for row in rows if any(shown.field in row.fields.keys() - row.guessed for shown in fields))
            for path in dict.fromkeys(route.path_of(row, context) for row in known):
                if answer := self._read(route.operation.tool.name, path, state):
                    yield {"tool": route.operation.tool.name, "path": path, "value": answer.response.body.content}

    def _read(self, tool: str, path: str, state: EpisodeStore) -> Answer | None:
        outcome, _ = self._environment.best_answer(Call(Request("GET", path), tool), state)
        return outcome if isinstance(outcome, Answer) and outcome.response.ok else None

    def _notes_json(self, state: EpisodeStore) -> Json:
        initial = self._environment.initial
        notes = SnapshotNotes(
            VERSION,
            self._digest,
            removed=tuple(sorted(row.serial for row in initial if not state.current(row))),
            writes=state.writes,
            salt=state.salt,
            highest=dict(state.highest.merged()),
            doubted=tuple(sorted(state.doubted)),
            deleted=tuple(sorted(state.deleted.merged())),
            answered=tuple(state.answered.merged().items()),  # type: ignore[arg-type]
        )
        changed = sorted((row for row in state if initial.current(row) is not row), key=lambda row: row.serial)
        rows = [msgspec.structs.asdict(row) | {"guessed": sorted(row.guessed)} for row in changed]
        return loads(dumps(notes)) | ({"rows": rows} if rows else {})

    def load(self, document: Json) -> EpisodeStore:
        """A new state, or SnapshotError."""
        WRAPPER.check(document, ())
        given = document["rea_state"]
        # The version comes first: another one may have any other members.
        if not same(given.get("version"), VERSION):
            raise SnapshotError((*ROOT, "version"), f"must be {VERSION}, the only version that this release reads")
        STATE.check(given, ROOT)
        notes = notes_of(document)
        is_exact = notes is not None and notes.model == self._digest
        known = self._known(notes, is_exact)
        if is_exact and same(self.save(known)["rea_state"], given):
            state = known
        else:
            state = self._edited(known, given if is_exact else self._with_own_types(given), is_exact)
        if state.size > MAX_STATE_BYTES:
            raise SnapshotError(ROOT, f"is larger than {MAX_STATE_BYTES >> 20} MiB")
        return state

    def _known(self, notes: SnapshotNotes | None, is_exact: bool) -> EpisodeStore:
        """The state from which the document was written, as far as this model can tell."""
        initial = self._environment.initial
        if notes is None:
            return initial
        removed = set(notes.removed if is_exact else ())
        rows = {row.serial: row for row in initial if row.serial not in removed}
        for index, row in enumerate(notes.rows):
            if is_exact and row.type not in self._model.types:
                raise SnapshotError(("truetwin", "rows", index, "type"), "is not a type of this environment")
        rows |= {row.serial: row for row in (notes.rows if is_exact else self._renumbered(notes.rows))}
        state = EpisodeStore(rows[serial] for serial in sorted(rows))
        state.writes, state.salt, state.highest = notes.writes, notes.salt, Overlay(notes.highest)
        state.doubted = frozenset(notes.doubted)
        for type_name, text in notes.deleted:
            state.note_deleted(type_name, text)
        for key, answer in notes.answered:
            state.note_answered(key, answer)
        return state

    def _renumbered(self, rows: tuple[Row, ...]) -> Iterator[Row]:
        """Another model's rows, of the types and with the fields that this one has too."""
        initial = self._environment.initial.fork()
        context = context_of(self._model, initial)
        serials = {(row.type, key_text(row, context)): row.serial for row in initial}
        for row in rows:
            if kind := self._model.types.get(row.type):
                serial = serials.pop((row.type, key_text(row, context)), None) or initial.new_row(row.type).serial
                fields = {name: value for name, value in row.fields.items() if name in kind.fields}
                yield replace(row, serial=serial, fields=fields)

    def _with_own_types(self, given: Json) -> Json:
        """The first release put the entities of a URL that takes operations under one type, such as /graphql/graphql."""
        tools = (operation.tool for operation in self._model.operations.values())
        urls = (trimmed_segments(tool.path_template) for tool in tools if tool.operation)
        mixed = {path_of([*url, url[-1]]) for url in urls if url and self._routes.homes}
        entities = [item for item, _ in ENTITY.each(given, "entities", ROOT)]
        types = [item for item, _ in TYPE.each(given, "types", ROOT) if item["collection_template"] not in mixed]
        moved = (self._under_nearest_type(item) for item in entities if item["type"] in mixed)
        latest = {(item["type"], item["id"]): item for item in moved}
        kept = [item for item in entities if item["type"] not in mixed]
        return given | {"entities": [*kept, *latest.values()]} | ({"types": types} if "types" in given else {})

    def _under_nearest_type(self, entity: Json) -> Json:
        """That which shares the most members with it. What that type computes, or embeds, now follows from the rest."""
        members = entity["fields"]
        kinds = (self._model.types[name] for name in self._routes.homes)
        kind = max(kinds, key=lambda kind: len(members.keys() & set(kind.fields)))
        path = path_of(self._routes.homes[kind.name].template)
        fields = {name: value for name, value in members.items() if name in kind.fields and name not in kind.computed}
        return entity | {"type": path, "collection": path, "fields": fields, "view_fields": []}

    def _edited(self, known: EpisodeStore, given: Json, is_exact: bool) -> EpisodeStore:
        id_fields = {item["collection_template"]: item["id_field"] for item, _ in TYPE.each(given, "types", ROOT)}
        entities = [(item, place, self._route_of(item, place)) for item, place in ENTITY.each(given, "entities", ROOT)]
        replaced = self._replaced(given, is_exact) | {route.rows.type for _, _, route in entities}
        rows = [row for name in replaced for row in self._named_rows(name, context_of(self._model, known))]
        if not is_exact and any(item.get("record_ordinals") for item, _, _ in entities):
            rows = self._as_first_release_knew(rows, given)
        edits = SnapshotEdits(self._model, self._shapes, known, rows, is_exact)
        collections: defaultdict[tuple[str, str], dict[int, Row]] = defaultdict(dict)
        listings = {}
        for item, place, route in entities:
            shape, path = self._shapes[route.rows.type], item["collection"]
            _check_id(item, place, shape, id_fields.get(item["type"]))
            row = edits.entity(shape, path, route.scope_of(path), item["fields"], _view_fields(item, place, shape))
            if row.serial in collections[row.type, path]:
                raise SnapshotError((*place, "id"), "is already taken in this collection")
            collections[row.type, path][row.serial] = row
            listings[row.type, path] = route.listing or self._routes.homes[row.type].listing
        for collection in sorted(collections, key=lambda collection: -len(collections[collection])):
            edits.arrange(list(collections[collection].values()), listings[collection])
        derived = self._read_documents(given, edits)
        state = edits.state()
        for item, place, tool in derived:
            self._check_derived(item, place, tool, state)
        return state

    def _replaced(self, given: Json, is_exact: bool) -> set[str]:
        """The types of which the document gives every entity. An earlier release knew of fewer."""
        homes = self._routes.homes
        if "types" not in given:
            return set(homes if is_exact else filter(self._routes.is_addressed, homes))
        replaced: set[str] = set()
        for item, place in TYPE.each(given, "types", ROOT):
            template = item["collection_template"]
            replaced.update(route.rows.type for route in self._routes.collection_at(template)[:1])
            steps = trimmed_segments(template)
            routes = (trimmed_segments(operation.tool.path_template) for operation in self._model.operations.values())
            if not self._routes.collection_at(template) and not any(
                fits(template, route[: len(steps)]) for route in routes
            ):
                raise SnapshotError((*place, "collection_template"), "is not a type of this environment")
        return set(homes) if is_exact else replaced

    def _as_first_release_knew(self, rows: list[Row], given: Json) -> list[Row]:
        """A state that cites records holds only what was read under its types' own paths, so it deletes no other row."""
        templates = {item["collection_template"] for item in given.get("types", ())}
        shown: defaultdict[str, set[str]] = defaultdict(set)
        for template in templates | {item["type"] for item in given["entities"]}:
            steps = trimmed_segments(template)
            for route in self._routes.collection_at(template)[:1]:
                for name, operation in self._model.operations.items():
                    own = trimmed_segments(operation.tool.path_template)
                    if len(own) <= len(steps) + 1 and fits(template, own[: len(steps)]):
                        shown[route.rows.type] |= self._environment.recorded.of(name).shown
        keys = ((row, texts_of(row.fields.get(self._shapes[row.type].id_field.field))) for row in rows)
        return [row for row, key in keys if not key or key[0] in shown[row.type]]

    def _route_of(self, item: Json, place: Place) -> EntityRoute:
        collection = item["collection"]
        if not self._routes.collection_at(item["type"]):
            raise SnapshotError((*place, "type"), "is not a type of this environment")
        is_path = collection.startswith("/") and not (
            collection[1:].endswith("/") or "?" in collection or "#" in collection
        )
        is_concrete = is_path and not any(map(is_placeholder, trimmed_segments(collection)))
        routes = self._routes.collection_at(collection) if is_concrete else []
        if not routes or not fits(collection, trimmed_segments(item["type"])):
            raise SnapshotError((*place, "collection"), "must be a path that fits the type, with no trailing slash")
        own = (home for home in self._routes.homes.values() if path_of(home.template) == item["type"])
        return next(own, routes[0])

    def _read_documents(self, given: Json, edits: SnapshotEdits) -> list[tuple[Json, Place, str]]:
        """Gives those that the model computes and does not hold, each with its tool."""
        reads = [operation.tool for operation in self._model.operations.values() if operation.tool.method == "GET"]
        reads.sort(key=lambda tool: len(tool.params))
        derived, paths = [], set()
        for item, place in DOCUMENT.each(given, "documents", ROOT):
            path = item["path"]
            fitting = [tool.name for tool in reads if fits(path, trimmed_segments(tool.path_template))]
            if not fitting:
                raise SnapshotError((*place, "path"), "is not a path that this environment reads")
            if item["tool"] in self._model.operations and item["tool"] not in fitting:
                raise SnapshotError((*place, "tool"), "is not the tool that reads this path")
            if path in paths:
                raise SnapshotError(place, "repeats an earlier document")
            paths.add(path)
            tool = item["tool"] if item["tool"] in fitting else fitting[0]
            route = next((route for route in self._routes.items if route.operation.tool.name == tool), None)
            if route:
                fields = self._reply_fields(route.operation)
                edits.document(self._shapes[route.rows.type], route.scope_of(path), fields, item["value"])
            derived.append((item, place, tool))
        return derived

    def _check_derived(self, item: Json, place: Place, tool: str, state: EpisodeStore) -> None:
        """An edit that no field can hold must not be lost in silence."""
        states = (state, self._environment.initial)
        answers = [self._read(tool, item["path"], held) for held in states]
        is_held = any(answer and same(item["value"], answer.response.body.content) for answer in answers)
        if answers[0] and not is_held and not self._environment.recorded.of(tool).has_answered(item["value"]):
            raise SnapshotError((*place, "value"), "cannot be held: it has another shape than this tool's answers")


def _check_id(item: Json, place: Place, shape: EntityShape, declared: str | None) -> None:
    key = shape.id_field.place
    name = declared or dotted(key)
    texts = (id_text(value_at(item["fields"], at)) for at in ((name,), key))
    if item["id"] not in texts:
        raise SnapshotError((*place, "id"), f"must be the text of the field {name!r}")


def _view_fields(entity: Json, entity_place: Place, shape: EntityShape) -> dict[str, Json]:
    readers = {layout.tool for layout in shape.layouts}
    key = shape.id_field.place
    by_tool: dict[str, Json] = {}
    for item, place in VIEW_FIELDS.each(entity, "view_fields", entity_place):
        tool, fields = item["tool"], item["fields"]
        if tool not in readers:
            raise SnapshotError((*place, "tool"), "is not a tool that reads this type")
        if tool in by_tool:
            raise SnapshotError((*place, "tool"), "is given twice for this entity")
        if texts_of(value_at(entity["fields"] | fields, key)) != texts_of(value_at(entity["fields"], key)):
            raise SnapshotError((*place, "fields", *key), "may not change the entity's id")
        by_tool[tool] = fields
    return by_tool
