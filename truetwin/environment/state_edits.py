"""From entities as the application shows them to a store's rows, by what differs from a known state.

What is the same stays as that state holds it, so its guesses stay guesses, and its counts and copies go on following.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from truetwin.environment.language.context import MAX_NESTING, Type
from truetwin.environment.language.expressions import Name, Rows, Show, parts_of
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.store import Row, Store, texts_of
from truetwin.environment.plain_entities import Column, Presentation, Route, is_document
from truetwin.values.jsonvalue import Json, dumps, is_blank, kind_of, same
from truetwin.values.pointers import ABSENT, value_at
from truetwin.values.stand_ins import is_stand_in


@dataclass(eq=False)
class Draft:
    """A row while it is being loaded."""

    kind: Type
    known: Row | None
    """As the known state holds it."""
    serial: int
    changes: dict[str, Json] = field(default_factory=dict)
    given: set[str] = field(default_factory=set)
    """The fields that the document shows, changed or not."""
    left_out: set[str] = field(default_factory=set)
    members: Json = None
    collections: set[str] = field(default_factory=set)
    is_placed: bool = False


class Edits:
    """With `is_exact`, the document was written from the known state, so whatever it lacks was taken out on purpose."""

    def __init__(self, presentation: Presentation, known: Store, replaced: set[int], is_exact: bool) -> None:
        """`replaced` has the serials of the known rows that are kept only if the document gives them."""
        self._presentation, self._known, self._replaced, self._is_exact = presentation, known, replaced, is_exact
        self._types, self._context = presentation.model.types, presentation.context(known)
        self._replaced_types = {row.type for row in known if row.serial in replaced}
        self._drafts: dict[Draft, None] = {}
        """Those that the document gives, as an ordered set."""
        self._known_drafts: dict[int, Draft] = {}
        self._made: defaultdict[tuple[str, str], list[Draft]] = defaultdict(list)
        self._copies: list[tuple[str, Json, str, int]] = []
        """Embedded entities, each with its view, the field by which it is named, and its depth."""
        self._next_serial = max((row.serial for row in known), default=0) + 1
        self._usual: dict[str, dict[str, Json]] = {}

    def _draft(self, type_name: str, key: Mapping[str, Json]) -> Draft:
        """The first row that has this key, or a new one."""
        return next(iter(self._holders(type_name, key)), None) or self._new(type_name, key)

    def _holders(self, type_name: str, key: Mapping[str, Json]) -> list[Draft]:
        """The rows that have this key, the known ones first. None of them is loaded until it is marked as given."""
        for row in (found := self._context.find(type_name, list(key.items()))):
            self._known_drafts.setdefault(row.serial, Draft(self._types[type_name], row, row.serial))
        return [*(self._known_drafts[row.serial] for row in found), *self._made[type_name, _text_of(key)]]

    def _new(self, type_name: str, key: Mapping[str, Json]) -> Draft:
        draft = Draft(self._types[type_name], None, self._next_serial)
        self._next_serial += 1
        self._made[type_name, _text_of(key)].append(draft)
        return draft

    def _entity_draft(self, kind: Type, scope: Mapping[str, str], members: Json, collection: str) -> Draft:
        """One entity may stand in several collections, and one key may name several entities."""
        key = self._key(kind, scope, members)
        holders = self._holders(kind.name, key) if key else []
        fitting = [draft for draft in holders if self._has(draft, scope, if_known=True)]
        if not fitting and not self._is_exact:
            fitting = [draft for draft in holders if same(draft.members or self._members_of(draft), members)]
        draft = next((draft for draft in fitting if collection not in draft.collections), next(iter(fitting), None))
        draft = draft or self._new(kind.name, key)
        draft.collections.add(collection)
        return draft

    def _members_of(self, draft: Draft) -> Json:
        return self._presentation.shown(draft.known, self._context)[0] if draft.known else None

    def document(self, route: Route, path: str, value: Json) -> None:
        """The answer of one read. That of an entity which the document does not give says nothing."""
        kind, scope = self._types[route.rows.type], route.scope_of(path)
        given = (draft for draft in self._drafts if draft.kind is kind and self._has(draft, scope))
        kept = (draft for draft in self._holders(kind.name, scope) if draft.serial not in self._replaced)
        draft = next(given, None) or next(kept, None)
        if draft is None and not is_document(kind):
            return
        draft = draft or self._new(kind.name, scope)
        self._give(draft, scope)
        columns = self._presentation.reply_columns(route.operation)
        self._read(draft, [column for column in columns if column.field not in draft.changes], value)

    def _has(self, draft: Draft, scope: Mapping[str, str], if_known: bool = False) -> bool:
        """Whether the row lies under this path. With `if_known`, a field that it lacks does not speak against it."""
        for name, text in scope.items():
            held = draft.changes.get(name, self._context.read(draft.known, name) if draft.known else None)
            if text not in texts_of(held) and (texts_of(held) or not if_known):
                return False
        return True

    def entity(
        self, type_name: str, scope: dict[str, str], members: Json, by_tool: Mapping[str, Json], collection: str
    ) -> Draft:
        kind, layouts = self._types[type_name], self._presentation.layouts_of[type_name]
        draft = self._entity_draft(kind, scope, members, collection)
        draft.members = members
        known = self._presentation.shown(draft.known, self._context) if draft.known else None
        self._give(draft, scope)
        if known and same(known[0], members) and same(known[1], dict(by_tool)):
            draft.given.update(column.field for layout in layouts for column in layout.columns)
            if not self._is_exact:
                self._note_copies(draft, (column for layout in layouts for column in layout.columns), members, 0)
            return draft
        seen: set[str] = set()
        for layout in (*layouts[:1], *sorted(layouts[1:], key=lambda layout: layout.tool not in by_tool)):
            columns = [column for column in layout.columns if column.field not in seen]
            if not layout.is_plain and layout is not layouts[0]:
                columns = [column for column in columns if self._shows_the_same(draft, column, members, known)]
            seen.update(column.field for column in columns)
            self._read(draft, columns, members | by_tool.get(layout.tool, {}))
        places = {column.place[0] for layout in layouts for column in layout.columns if column.place}
        rest = {name: value for name, value in members.items() if name not in places}
        self._read_rest(draft, rest, known[0].keys() - places if known else set())
        return draft

    def _key(self, kind: Type, scope: Mapping[str, str], members: Json, is_own: bool = True) -> dict[str, Json]:
        columns = [column for layout in self._presentation.layouts_of[kind.name] for column in layout.columns]
        key = {}
        for part in (self._presentation.id_columns[kind.name].field if is_own else kind.key[0], *kind.key[1:]):
            shown = (self._value(kind, column, members) for column in columns if column.field == part)
            value = next((value for value in shown if texts_of(value)), scope.get(part, members.get(part)))
            if texts_of(value):
                key[part] = value
        return key

    def _shows_the_same(self, draft: Draft, column: Column, members: Json, known: Json) -> bool:
        """Whether a field that no plain read shows is the member of that name, and not another version of it."""
        value = value_at(members, column.place)
        if value is ABSENT or (known and same(value, value_at(known[0], column.place))):
            return False
        usual = self._usual_of(draft.kind).get(column.field)
        return bool(column.view) or is_blank(usual) or kind_of(usual) == kind_of(value)

    def _give(self, draft: Draft, scope: Mapping[str, str]) -> None:
        """Load the row, with the fields that its path gives and that it lacks."""
        self._drafts[draft] = None
        for name, text in scope.items():
            if not draft.known or not texts_of(self._context.read(draft.known, name)):
                draft.changes.setdefault(name, text)

    def _read(self, draft: Draft, columns: list[Column], shown: Json, depth: int = 0) -> None:
        for column in columns:
            given = value_at(shown, column.place)
            if given is ABSENT:
                draft.left_out.update([column.field] * (not depth))
                continue
            draft.given.add(column.field)
            if not draft.known or self._differs(given, self._known_value(draft.known, column)):
                value = self._value(draft.kind, column, shown)
                if not draft.known or not same(value, self._context.read(draft.known, column.field)):
                    draft.changes[column.field] = value
            elif self._is_exact:
                continue
            self._note_copies(draft, [column], shown, depth)

    def _differs(self, given: Json, known: Json) -> bool:
        """The first release kept credentials in a state. They must not take the place of their stand-ins."""
        return not same(given, known) and (self._is_exact or type(known) is not str or not is_stand_in(known))

    def _read_rest(self, draft: Draft, rest: dict[str, Json], known_names: Iterable[str]) -> None:
        draft.left_out.update(name for name in known_names if name not in rest)
        for name, value in rest.items():
            draft.given.add(name)
            if not draft.known or not same(value, self._context.read(draft.known, name)):
                draft.changes[name] = value

    def _known_value(self, row: Row, column: Column) -> Json:
        named = Name("self", (column.field,), to_rows=bool(column.view))
        return self._context.within("self", row, Show(named, column.view) if column.view else named)

    def _value(self, kind: Type, column: Column, shown: Json) -> Json:
        """What the field holds: an embedded entity is held as its key."""
        value, reference = value_at(shown, column.place), kind.references.get(column.field)
        layouts = self._presentation.layouts_of[reference.type] if reference else []
        if not reference or not layouts:
            return value
        layout = self._presentation.layouts[column.view] if column.view else layouts[0]
        place = next((other.place for other in layout.columns if other.field == reference.field), (reference.field,))

        def key(item: Json) -> Json:
            found = value_at(layout.members_of(item), place) if type(item) is dict else item
            return None if found is ABSENT else found

        return value if value is ABSENT else [key(item) for item in value] if type(value) is list else key(value)

    def _note_copies(self, draft: Draft, columns: Iterable[Column], shown: Json, depth: int) -> None:
        for column in columns:
            reference = draft.kind.references.get(column.field)
            if not column.view or not reference or depth >= MAX_NESTING:
                continue
            if column.field in draft.kind.computed and reference.type in self._replaced_types:
                continue
            value = value_at(shown, column.place)
            items = value if type(value) is list else [value]
            self._copies += [(column.view, item, reference.field, depth + 1) for item in items if type(item) is dict]

    def _read_copies(self) -> None:
        """A copy gives an entity that the document does not give by itself. Any other copy follows its entity."""
        listed = set(self._drafts)
        named = {route.rows.type for route in self._presentation.items}
        held = {(draft.kind.name, name, text) for draft in listed for name, text in self._texts(draft)}
        for view, item, named_by, depth in self._copies:
            layout, kind = self._presentation.layouts[view], self._types[self._presentation.model.views[view].type]
            members = layout.members_of(item)
            key = self._key(kind, {}, members, is_own=False)
            names = [(kind.name, named_by, text) for text in texts_of(key.get(named_by))]
            if key and not held.intersection(names):
                draft = self._draft(kind.name, key)
                if draft in listed:
                    continue
                self._give(draft, {})
                if not (draft.known and kind.name in named):
                    self._read(draft, layout.columns, members, depth)

    def _texts(self, draft: Draft) -> list[tuple[str, str]]:
        fields = (draft.known.fields if draft.known else {}) | draft.changes
        return [(name, text) for name in draft.kind.key for text in texts_of(fields.get(name))]

    def arrange(self, drafts: list[Draft], listing: Listing | None) -> None:
        """Give the rows of one collection the order in which they stand, unless the list has an order of its own."""
        drafts = [draft for draft in dict.fromkeys(drafts) if not draft.is_placed]
        for draft in drafts:
            draft.is_placed = True
        if not listing or listing.order or listing.ranking:
            drafts = [draft for draft in drafts if not draft.known]
        serials = sorted((draft.serial for draft in drafts), reverse=bool(listing and listing.newest_first))
        for draft, serial in zip(drafts, serials, strict=True):
            draft.serial = serial

    def rows(self) -> list[Row]:
        """In the order of their serials."""
        self._read_copies()
        drafts = {draft.serial: draft for draft in self._drafts}
        given = {draft.known.serial for draft in self._drafts if draft.known}
        kept = (row for row in self._known if row.serial not in self._replaced and row.serial not in given)
        store = Store(sorted((*kept, *map(self._row, drafts.values())), key=lambda row: row.serial))
        context = self._presentation.context(store)
        for draft in drafts.values():
            for name in draft.kind.computed:
                row = store.current(Row(draft.kind.name, draft.serial, {}))
                if row and name in draft.changes and name in row.fields:
                    without = {other: value for other, value in row.fields.items() if other != name}
                    store.put(Row(row.type, row.serial, without, row.guessed))
                    if not self._follows(
                        draft, name, context.within("self", store.current(row), draft.kind.computed[name])
                    ):
                        store.put(row)
        return sorted(store, key=lambda row: row.serial)

    def _follows(self, draft: Draft, name: str, computed: Json) -> bool:
        """Whether a changed field is left to be computed. A new entity's counts are, since it is often a copy."""
        if type(computed) is Row or (type(computed) is list and name in draft.kind.references):
            return True
        if same(computed, draft.changes[name]) or (name[:1] == "@" and texts_of(computed) == [draft.changes[name]]):
            return True
        return not draft.known and any(isinstance(part, Rows) for part in parts_of(draft.kind.computed[name]))

    def _row(self, draft: Draft) -> Row:
        kind, known = draft.kind, draft.known
        fields = (known.fields if known else {}) | draft.changes
        guessed = set(known.guessed if known else ()) - draft.changes.keys()
        left_out = {name for name in draft.left_out - draft.given if name in fields and name not in draft.changes}
        if not known:
            usual = self._usual_of(kind)
            unknown = [
                name for name in usual if name not in fields and (not kind.is_open or name.startswith(("@", "^", "/")))
            ]
            fields |= {name: usual[name] for name in unknown}
            guessed.update(unknown)
        elif self._is_exact or (kind.is_open and draft.changes):
            fields = {name: value for name, value in fields.items() if name not in left_out}
        elif draft.changes:
            guessed.update(left_out)
        if known and draft.serial == known.serial and fields == known.fields and not draft.changes:
            return known
        return Row(kind.name, draft.serial, fields, frozenset(guessed))

    def _usual_of(self, kind: Type) -> dict[str, Json]:
        """The commonest value of each field that every captured row of the type holds."""
        if kind.name not in self._usual:
            rows = [row for row in self._presentation.model.rows if row.type == kind.name]
            values: defaultdict[str, list[Json]] = defaultdict(list)
            for row in rows:
                for name in row.fields.keys() - kind.computed.keys():
                    values[name].append(row.fields[name])
            whole = (name for name in kind.fields if rows and len(values[name]) == len(rows))
            self._usual[kind.name] = {name: _commonest(values[name]) for name in whole}
        return self._usual[kind.name]


def _text_of(key: Mapping[str, Json]) -> str:
    return dumps([texts_of(value) for value in key.values()])


def _commonest(values: list[Json]) -> Json:
    texts = [dumps(value) for value in values]
    return values[texts.index(Counter(texts).most_common(1)[0][0])]
