"""Adding, changing and removing rows from outside the application. Seeds, snapshots and overrides all edit through this."""

from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

from msgspec.structs import replace

from truetwin.environment.data.shapes import EntityShape, put, stem_of
from truetwin.environment.inspection.gaps import type_reached
from truetwin.environment.language.context import Context, Expression, Reference
from truetwin.environment.language.expressions import Constant, Fresh, Guess, Name, Next, Now, Rows, parts_of
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.model import Case, Create, Delete, Model, Operation, Update
from truetwin.environment.writer import Writer
from truetwin.errors import InputError
from truetwin.values.clocks import ClockFormat, any_clock
from truetwin.values.jsonvalue import Json, same
from truetwin.values.pointers import ABSENT


class _Creation(NamedTuple):
    """One way in which the application makes an entity of a type."""

    operation: Operation
    case: Case
    effect: Create


def writes_of(model: Model) -> Iterator[tuple[str | None, Operation, Case, Create | Update]]:
    """Each way in which the application makes or changes entities, after their type."""
    for operation in (model.operations | model.analogies).values():
        for case in operation.cases:
            for effect in case.effects:
                if isinstance(effect, Create):
                    yield effect.type, operation, case, effect
                elif isinstance(effect, Update):
                    yield type_reached(model, operation, case, effect.rows), operation, case, effect


class Editor:
    """It changes its context's store in place, and `finish` must follow the last edit."""

    def __init__(self, model: Model, context: Context) -> None:
        self._model, self.context, self._seed = model, context, context.seed
        self._creations: dict[str, list[_Creation]] = {}
        self._stated: list[tuple[Row, dict[str, Json]]] = []

    def add(self, shape: EntityShape, fields: dict[str, Json]) -> Row:
        """As `create`. The row needs its parents and a free key, and the create's changes to other rows are made too."""
        row, creation, has_parents = self._create(shape, fields)
        if creation:
            self._refuse_orphan(shape, row, has_parents)
        self._refuse_duplicate(shape, row)
        if creation and creation.effect.name == "new":
            for effect in creation.case.effects:
                if isinstance(effect, Update):
                    Writer(self._model, self.context).apply(effect)
        return row

    def create(self, shape: EntityShape, fields: dict[str, Json]) -> Row:
        """A field that is left out gets what the type's create would give it, had that been sent the others."""
        return self._create(shape, fields)[0]

    def change_plain(self, shape: EntityShape, key: Json, members: dict[str, Json]) -> Row:
        """The members may be a whole entity that was read and edited, so those that differ have the last word."""
        row = shape.find_one(key, self.context)
        current = shape.plain(row, self.context)
        edited = {name: value for name, value in members.items() if not same(value, current.get(name, ABSENT))}
        fields = shape.fields_of(members) | shape.fields_of(edited)
        row = self.change(row, fields)
        if not fields.keys().isdisjoint(shape.key):
            self._refuse_duplicate(shape, row)
        return row

    def change(self, row: Row, fields: dict[str, Json]) -> Row:
        """A computed field that is given the value which it has goes on following."""
        context = self.context
        computed = context.types[row.type].computed
        given = {
            field: value
            for field, value in fields.items()
            if field not in computed or not same(value, context.read(row, field))
        }
        by_stem = {stem_of(field): field for field in given}
        for version, value in row.fields.items():
            field = by_stem.get(stem_of(version))
            if field and same(value, context.read(row, field)):
                given.setdefault(version, given[field])
        changed = replace(row, fields=row.fields | given, guessed=row.guessed.difference(given))
        context.store.put(changed)
        self._stated.append((changed, given))
        return changed

    def remove(self, row: Row) -> None:
        """With what the capture shows that a delete takes along."""
        self.context.names["self"] = row
        sure = tuple(dependence for dependence in self._model.dependences if not dependence.is_guess)
        Writer(replace(self._model, dependences=sure), self.context).apply(Delete(Name("self")))

    def _refuse_duplicate(self, shape: EntityShape, row: Row) -> None:
        key = [(field, self.context.read(row, field)) for field in shape.key]
        if lacking := [field for field, value in key if value in (ABSENT, None) or type(value) in (dict, list)]:
            name = shape.name_of(lacking[0])
            raise InputError(f"An entity of {row.type} needs {name!r}, which is of its key, as a text or a number.")
        scope = [(field, value) for field, value in row.fields.items() if field[:1] == "@" and texts_of(value)]
        if self.context.find(row.type, key + scope)[1:]:
            raise InputError(f"{row.type} already has the entity {shape.key_of(row, self.context)!r}.")

    def finish(self) -> None:
        """What was stated outlasts the effects of later additions, and is left to be computed where that gives the same."""
        store = self.context.store
        for stated, fields in self._stated:
            row = store.current(stated)
            if row and any(row.fields.get(field, ABSENT) is not value for field, value in fields.items()):
                store.put(replace(row, fields=row.fields | fields, guessed=row.guessed.difference(fields)))
        for stated, fields in self._stated:
            for field in filter(self.context.types[stated.type].computed.__contains__, fields):
                if (row := store.current(stated)) and field in row.fields:
                    self._leave_to_follow(row, field)

    def _leave_to_follow(self, row: Row, field: str) -> None:
        context, value = self.context, row.fields[field]
        following = replace(row, fields={other: held for other, held in row.fields.items() if other != field})
        context.store.put(following)
        computed = context.read(following, field)
        # A list of children cannot be stated, and a path gives its values as text.
        is_related = type(computed) is Row or (type(computed) is list and field in context.types[row.type].references)
        if not (
            is_related or same(computed, value) or (field.startswith("@") and texts_of(computed) == texts_of(value))
        ):
            context.store.put(row)

    def _create(self, shape: EntityShape, fields: dict[str, Json]) -> tuple[Row, _Creation | None, bool]:
        """With the way in which it was made, and whether all of its parents were found."""
        context, kind = self.context, shape.kind
        context.names.clear()
        context.seed, context.minted = f"{self._seed}:{context.store.new_row(kind.name).serial}", 0
        # A new entity is often a copy of another, so its counts and lists are not taken at their word.
        given = {field: value for field, value in fields.items() if not _reads_rows(kind.computed.get(field))}
        given = _agreeing_versions(shape, given) | given
        creations = self._creations_of(kind.name)
        # Of several ways to create one, the first whose parents the given fields name.
        creation = next((way for way in creations if self._bind(way, fields)), next(iter(creations), None))
        has_parents = creation is None or self._bind(creation, fields)
        effect = creation.effect if creation else Create(kind.name, "new", _blank_fields(shape))
        values: dict[str, Expression] = {field: Constant(value) for field, value in given.items()}
        values |= {field: value for field, value in effect.fields.items() if field not in given}
        [row] = Writer(self._model, context).apply(Create(kind.name, effect.name, values))
        if unset := {version: given[field] for version, field in _versions(shape, given) if version not in row.fields}:
            row = replace(row, fields=row.fields | unset, guessed=row.guessed.union(unset))
            context.store.put(row)
        self._stated.append((row, given))
        return row, creation, has_parents

    def _creations_of(self, type_name: str) -> list[_Creation]:
        """Those that make it alone come first."""
        if type_name not in self._creations:
            found = (
                _Creation(operation, case, effect)
                for written, operation, case, effect in writes_of(self._model)
                if written == type_name and isinstance(effect, Create)
            )
            self._creations[type_name] = sorted(
                found, key=lambda way: (way.effect.name != "new", bool(way.effect.each))
            )
        return self._creations[type_name]

    def _bind(self, creation: _Creation, given: dict[str, Json]) -> bool:
        """Bind the arguments and the parents that the given fields stand for. Tells whether all parents were found."""
        context, (operation, _, create) = self.context, creation
        references = context.types[create.type].references
        arguments: dict[str, Json] = {"path": {}, "query": {}, "headers": {}, "body": {}}
        context.names["args"] = arguments
        for field, value in given.items():
            if sent := next(filter(_is_argument, parts_of(create.fields.get(field))), None):
                put(arguments, sent.place, value)
        in_path = {references.get(field): value for field, value in given.items() if field[:1] == "@"}
        for name, rows in reversed(operation.subjects.items()):
            asked = [(field, value) for field, value in rows.match if _is_argument(value)]
            for field, argument in asked:
                part = in_path.get(Reference(rows.type, field), given.get(field) if field.startswith("@") else None)
                if part is not None:
                    put(arguments, argument.place, part)
            known = [(field, value) for field, value in rows.wanted(context) if value is not ABSENT]
            found = self._named(rows.type, references, given) or (context.find(rows.type, known) if known else [])
            context.names[name] = parent = next(iter(found), None)
            if parent:
                for field, argument in asked:
                    put(arguments, argument.place, context.read(parent, field))
        return all(context.names[name] for name in operation.subjects.keys() - operation.optional)

    def _named(self, type_name: str, references: dict[str, Reference], given: dict[str, Json]) -> list[Row]:
        """The rows of a type that the first given reference to it names."""
        for field, value in given.items():
            reference = references.get(field)
            if reference and reference.type == type_name and not field.startswith("@"):
                return self.context.find(type_name, [(reference.field, value)])
        return []

    def _refuse_orphan(self, shape: EntityShape, row: Row, has_parents: bool) -> None:
        """It must name one entity wherever every captured row of its type does."""

        def names_one(holder: Row, field: str) -> bool:
            value = self.context.read(holder, field)
            return type(value) is not list and bool(texts_of(value))

        kind = shape.kind
        links = [field for field in kind.fields if field.startswith("@") and field not in kind.computed]
        if not has_parents:
            links += [field for field in kind.fields if field.startswith("@") or field in kind.references]
        for field in links:
            if (
                not names_one(row, field)
                and shape.captured
                and all(names_one(other, field) for other in shape.captured)
            ):
                raise InputError(
                    f"An entity of {row.type} needs {shape.name_of(field)!r}, which says where it belongs."
                )


def _is_argument(part: object) -> TypeGuard[Name]:
    return isinstance(part, Name) and part.root == "args" and bool(part.place[1:])


def _reads_rows(computation: Expression | None) -> bool:
    return any(isinstance(part, Rows) for part in parts_of(computation))


def _versions(shape: EntityShape, given: dict[str, Json]) -> Iterator[tuple[str, str]]:
    """Each stored field that is another version of a given one, with that one."""
    by_stem = {stem_of(field): field for field in given}
    for version in shape.kind.fields:
        if stem_of(version) in by_stem and version not in given and version not in shape.kind.computed:
            yield version, by_stem[stem_of(version)]


def _agreeing_versions(shape: EntityShape, given: dict[str, Json]) -> dict[str, Json]:
    """A version that no captured row tells from the given field gets its value."""
    return {
        version: given[field]
        for version, field in _versions(shape, given)
        if all(same(row.fields.get(version), row.fields.get(field)) for row in shape.captured)
    }


def _blank_fields(shape: EntityShape) -> dict[str, Expression]:
    """Where nothing creates the type: a next or fresh key, and what all of the captured entities share."""
    kind = shape.kind
    fields: dict[str, Expression] = {}
    for field in kind.fields:
        values = [row.fields.get(field, ABSENT) for row in shape.captured]
        if field in kind.computed:
            continue
        if field in kind.key[:1] and values and type(values[0]) is int:
            fields[field] = Next(Rows(kind.name), field)
        elif field in kind.key[:1] and field.lower().endswith("id"):
            fields[field] = Fresh()
        elif values and (clock := any_clock(values[0])):
            fields[field] = Guess(Now(ClockFormat.of(clock)))
        elif field not in kind.key and values and ABSENT not in values:
            is_shared = bool(values[1:]) and all(same(value, values[0]) for value in values)
            blank = None if field in kind.references or values[0] is None else type(values[0])()
            fields[field] = Guess(Constant(values[0] if is_shared and type(values[0]) is not str else blank))
    return fields
