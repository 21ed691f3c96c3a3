"""From entities as the application shows them to edits of a known state.

What is the same stays as that state holds it, so its guesses stay guesses, and its counts and copies go on following.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from truetwin.environment.data.editor import Editor
from truetwin.environment.data.shapes import EntityShape, Shapes, ShownField, context_of, is_document
from truetwin.environment.language.context import MAX_NESTING
from truetwin.environment.language.expressions import Name, Show
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.language.tables import Overlay
from truetwin.environment.model import Model
from truetwin.environment.state import EpisodeStore
from truetwin.values.jsonvalue import Json, dumps, loads, same
from truetwin.values.pointers import ABSENT, value_at
from truetwin.values.stand_ins import is_stand_in

ShownValues: TypeAlias = dict[ShownField, Json]


class _Copy(NamedTuple):
    """An entity that another embeds."""

    view: str
    value: Json
    named_by: str
    depth: int


class SnapshotEdits:
    """With `is_exact`, the document was written from the known state, so whatever it lacks was taken out on purpose."""

    def __init__(self, model: Model, shapes: Shapes, known: EpisodeStore, replaced: list[Row], is_exact: bool) -> None:
        """The `replaced` rows are kept only if the document gives them."""
        self._model, self._shapes, self._known, self._is_exact = model, shapes, known, is_exact
        self._replaced = {row.serial for row in replaced}
        self._replaced_types = {row.type for row in replaced}
        self._before, self._after = context_of(model, known), context_of(model, known.fork())
        self._editor = Editor(model, self._after)
        self._given: set[int] = set()
        self._collections: defaultdict[int, dict[str, Json]] = defaultdict(dict)
        """For each serial, the collections in which the document has it, with its members there."""
        self._copies: list[_Copy] = []
        self._serials: dict[int, int] = {}
        """The one that each row will have, so that its list is in the document's order."""

    def entity(
        self, shape: EntityShape, collection: str, scope: dict[str, str], members: Json, by_tool: Mapping[str, Json]
    ) -> Row:
        """`scope` has the fields that its collection's path gives."""
        values = _entity_values(shape, members, by_tool)
        row = self._row_of(shape, _key_of(shape, shape.key, scope, values), scope, members, collection)
        known = row and self._known.current(row)
        before = _entity_values(shape, *shape.shown(known, self._before)) if known else {}
        row = self._put(shape, row, scope, values, before)
        self._collections[row.serial][collection] = members
        return row

    def _row_of(
        self, shape: EntityShape, key: Json, scope: dict[str, str], members: Json, collection: str
    ) -> Row | None:
        """One entity may stand in several collections, and one key may name several entities."""
        holders = self._after.find(shape.kind.name, key) if key else []
        fitting = [row for row in holders if self._may_lie_under(row, scope)]
        if not fitting and not self._is_exact:
            fitting = [row for row in holders if any(same(members, other) for other in self._members_of(shape, row))]
        return min(fitting, key=lambda row: collection in self._collections[row.serial], default=None)

    def _members_of(self, shape: EntityShape, row: Row) -> Iterable[Json]:
        return self._collections[row.serial].values() or [shape.shown(row, self._after)[0]]

    def _may_lie_under(self, row: Row, scope: dict[str, str]) -> bool:
        return all(text in (texts_of(self._after.read(row, field)) or [text]) for field, text in scope.items())

    def document(self, shape: EntityShape, scope: dict[str, str], fields: list[ShownField], value: Json) -> None:
        """The answer of one read. That of an entity which the document does not give says nothing."""
        holders = self._after.find(shape.kind.name, list(scope.items()))
        row = next((row for row in holders if row.serial in self._given or row.serial not in self._replaced), None)
        if row or is_document(shape.kind):
            self._put(shape, row, scope, _values_at(fields, value), self._known_values(row, fields))

    def _known_values(self, row: Row | None, fields: list[ShownField]) -> ShownValues:
        known = row and self._known.current(row)
        if known is None:
            return {}
        values = {}
        for shown in fields:
            name = Name("self", (shown.field,), to_rows=bool(shown.view))
            values[shown] = self._before.within("self", known, Show(name, shown.view) if shown.view else name)
        return {shown: value for shown, value in values.items() if value is not ABSENT}

    def _put(
        self, shape: EntityShape, row: Row | None, scope: Json, values: ShownValues, before: ShownValues, depth: int = 0
    ) -> Row:
        """Make the row, or change it where the values differ from those `before`."""
        edited = {shown: value for shown, value in values.items() if self._differs(value, before.get(shown, ABSENT))}
        self._note_copies(shape, edited if self._is_exact else values, depth)
        fields = {shown.field: shape.held(shown.field, value, shown.view) for shown, value in edited.items()}
        if row is None:
            row = self._created(shape, scope | fields)
        else:
            fields = {
                field: text for field, text in scope.items() if not texts_of(self._after.read(row, field))
            } | fields
            fields = {field: value for field, value in fields.items() if not same(value, self._after.read(row, field))}
            row = self._editor.change(row, fields) if fields else row
            left_out = row.fields.keys() & {shown.field for shown in before.keys() - values.keys() if not depth}
            if left_out and (self._is_exact or (fields and shape.kind.is_open)):
                row = replace(row, fields={field: row.fields[field] for field in row.fields if field not in left_out})
            elif left_out and fields:
                row = replace(row, guessed=row.guessed | left_out)
        self._after.store.put(row)
        self._given.add(row.serial)
        return row

    def _created(self, shape: EntityShape, fields: dict[str, Json]) -> Row:
        """A document has whole entities, so a field is filled in only if no captured one lacks it, and is a guess."""
        row = self._editor.create(shape, fields)
        filled = {field for field in row.fields.keys() - fields.keys() if field not in shape.optional}
        kept = {field: value for field, value in row.fields.items() if field in fields or field in filled}
        return replace(row, fields=kept, guessed=frozenset(filled))

    def _differs(self, given: Json, known: Json) -> bool:
        """The first release kept credentials in a state. They must not take the place of their stand-ins."""
        return not same(given, known) and (self._is_exact or type(known) is not str or not is_stand_in(known))

    def _note_copies(self, shape: EntityShape, values: ShownValues, depth: int) -> None:
        for shown, value in values.items():
            reference = shape.kind.references.get(shown.field)
            if not shown.view or not reference or depth >= MAX_NESTING:
                continue
            if shown.field not in shape.kind.computed or reference.type not in self._replaced_types:
                items = (item for item in (value if type(value) is list else [value]) if type(item) is dict)
                self._copies += [_Copy(shown.view, item, reference.field, depth + 1) for item in items]

    def _read_copies(self) -> None:
        """A copy gives an entity that the document does not give by itself. Any other copy follows its entity."""
        listed = set(self._given)
        subjects = (operation.subjects.get("self") for operation in self._model.operations.values())
        read_singly = {rows.type for rows in subjects if rows}
        for view, value, named_by, depth in self._copies:  # It grows, since copies hold copies.
            shape = self._shapes[self._model.views[view].type]
            layout = shape.all_layouts[view]
            values = _values_at(layout.fields, layout.members_of(value))
            key = _key_of(shape, shape.kind.key, {}, values)
            holders = self._after.find(layout.type, [part for part in key if part[0] == named_by] or key) if key else []
            if not key or any(row.serial in listed for row in holders):
                continue
            row = next(iter(self._after.find(layout.type, key)), None)
            if row and self._known.current(row) and layout.type in read_singly:
                self._given.add(row.serial)
            else:
                self._put(shape, row, {}, values, self._known_values(row, layout.fields), depth)

    def arrange(self, rows: list[Row], listing: Listing | None) -> None:
        """Give the rows of one collection the order in which they stand, unless the list has an order of its own."""
        unplaced = [row for row in rows if row.serial not in self._serials]
        self._serials |= {row.serial: row.serial for row in unplaced}
        if not listing or listing.order or listing.ranking:
            unplaced = [row for row in unplaced if not self._known.current(row)]
        serials = [row.serial for row in unplaced]
        self._serials |= zip(serials, sorted(serials, reverse=bool(listing and listing.newest_first)), strict=True)

    def state(self) -> EpisodeStore:
        """The known state after the edits, which count as a write."""
        self._read_copies()
        known, store = self._known, self._after.store
        gone = [row for row in known if row.serial in self._replaced and row.serial not in self._given]
        for row in gone:
            store.remove(row)
        self._editor.finish()
        serials = {old: new for old, new in self._serials.items() if old != new}
        rows = [replace(row, serial=serials[row.serial]) if row.serial in serials else row for row in store]
        if not gone and all(known.current(row) is row for row in rows):
            return known
        state = EpisodeStore(sorted(rows, key=lambda row: row.serial))
        state.size += known.size - EpisodeStore(known).size
        state.writes, state.doubted, state.answered = max(known.writes, 1), known.doubted, known.answered
        # Fresh values come from the number of writes, which an edited state does not tell.
        state.salt = hashlib.sha256(dumps([row.fields for row in state]).encode()).hexdigest()[:16]
        state.deleted = known.deleted
        for row in gone:
            for text in texts_of(self._before.read(row, self._model.types[row.type].key[0])):
                state.note_deleted(row.type, text)
        sequences = known.highest.merged().items()
        state.highest = Overlay({sequence: last for sequence, last in sequences if _is_ahead(sequence, last, state)})
        return state


def _values_at(fields: Iterable[ShownField], shown: Json) -> ShownValues:
    return {field: value for field in fields if (value := value_at(shown, field.place)) is not ABSENT}


def _entity_values(shape: EntityShape, members: Json, by_tool: Mapping[str, Json]) -> ShownValues:
    """Each field once. A version that no direct read shows is not the member of that name."""
    found: dict[str, tuple[ShownField, Json]] = {}
    first, others = shape.layouts[:1], sorted(shape.layouts[1:], key=lambda layout: layout.tool not in by_tool)
    for layout in first + others:
        is_main = layout.is_direct or layout in first
        for shown, value in _values_at(layout.fields, members | by_tool.get(layout.tool, {})).items():
            if is_main or shown.field in shape.places:
                found.setdefault(shown.field, (shown, value))
    taken = {shown.place[0] for layout in shape.layouts for shown in layout.fields if shown.place}
    # The first release wrote `+comments`, the part of a count that it had not seen, beside the whole count.
    taken |= {f"+{name}" for name in members}
    rest = {ShownField((name,), name): value for name, value in members.items() if name not in taken}
    return rest | dict(found.values())


def _key_of(shape: EntityShape, parts: Iterable[str], scope: Json, values: ShownValues) -> list[tuple[str, Json]]:
    """The parts of a key that the values or the path give."""
    held = {shown.field: shape.held(shown.field, value, shown.view) for shown, value in values.items()}
    key = ((part, held[part] if texts_of(held.get(part)) else scope.get(part)) for part in parts)
    return [(part, value) for part, value in key if texts_of(value)]


def _is_ahead(sequence: str, last: int, state: EpisodeStore) -> bool:
    """Whether no row has a higher number than a sequence gave last. Otherwise it goes on from the rows."""
    try:
        type_name, field, *_ = loads(sequence)
        texts = [text for row in state.rows(type_name) for text in texts_of(row.fields.get(field))]
    except (TypeError, ValueError):
        return False
    return all(int(text) <= last for text in texts if text.isdecimal() and len(text) < 100)
