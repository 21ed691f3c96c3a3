"""The data with which an episode starts: the capture's or none, with entities removed, added and changed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from truetwin.environment.data.editor import Editor
from truetwin.environment.data.shapes import EntityShape, Shapes, context_of, is_document, shape_named
from truetwin.environment.language.context import Context, Expression, Type
from truetwin.environment.language.expressions import Constant, Guess, Rows, guess, parts_of
from truetwin.environment.language.store import Row, Store, texts_of
from truetwin.environment.model import Create, Guard, Model, Operation
from truetwin.environment.state import State
from truetwin.errors import InputError
from truetwin.messages.episodes import SeedDocument
from truetwin.values.jsonvalue import Json, same
from truetwin.values.names import nearest_name
from truetwin.values.pointers import leaves

Part = TypeVar("Part")

_MIN_TELLING_TEXT = 4
"""A shorter text, such as a country's code, is as likely a part of any other."""
_MAX_PIECES = 24
"""The words of the longest text that is looked for inside another. A longer one is found only whole."""
_PIECE = re.compile(r"\w+")


def seeded(model: Model, shapes: Shapes, seed: SeedDocument) -> Model:
    """The model with the seed's rows, and with no trace of the entities that the seed took away."""
    emptied = {name for name, kind in model.types.items() if seed.base == "empty" and not is_document(kind)}
    emptied |= {shape_named(shapes, name).kind.name for name, keys in seed.remove.items() if keys == "all"}
    captured, state = State(model.rows), State(model.rows)
    unseen_counts = {name: _unseen_counts(kind, emptied) for name, kind in model.types.items()}
    for row in model.rows:
        if _is_emptied(row, model, emptied):
            state.remove(row)
        elif unseen := row.fields.keys() & unseen_counts[row.type]:
            state.put(replace(row, fields=row.fields | dict.fromkeys(unseen, 0)))
    _edit(Editor(model, context_of(model, state)), shapes, seed)
    _refuse_dangling(shapes, context_of(model, captured), context_of(model, state))
    types = {
        name: replace(kind, whole=frozenset({()})) if name in emptied else kind for name, kind in model.types.items()
    }
    traces = _Traces(model, captured, state)
    rows = (traces.row(row) if row is captured.current(row) else row for row in state)
    return replace(
        model,
        types=traces.without(types),
        views=traces.without(model.views),
        operations=traces.without(model.operations),
        analogies=traces.without(model.analogies),
        rows=tuple(sorted(filter(None, rows), key=lambda row: row.serial)),
    )


def _is_emptied(row: Row, model: Model, emptied: set[str]) -> bool:
    """A document goes with the entity under whose path it lies."""
    kind = model.types[row.type]
    parents = (reference.type for field, reference in kind.references.items() if field in kind.key)
    return row.type in emptied or (is_document(kind) and not emptied.isdisjoint(parents))


def _unseen_counts(kind: Type, emptied: set[str]) -> set[str]:
    """The fields that hold how many entities of these types the capture counted and never showed."""
    return {
        f"+{field}"
        for field, computation in kind.computed.items()
        if any(isinstance(part, Rows) and part.type in emptied for part in parts_of(computation))
    }


def _edit(editor: Editor, shapes: Shapes, seed: SeedDocument) -> None:
    # All are found first, since one removal may take another along.
    removed = []
    for name, keys in seed.remove.items():
        shape = shape_named(shapes, name)
        for index, key in enumerate([] if keys == "all" else keys):
            with _at("remove", name, index):
                removed.append(shape.find_one(key, editor.context))
    for row in removed:
        editor.remove(row)
    for shape in _parents_first([shape_named(shapes, name) for name in seed.add]):
        for index, members in enumerate(seed.add[shape.kind.name]):
            with _at("add", shape.kind.name, index):
                editor.add(shape, shape.fields_of(members))
    for name, changes in seed.change.items():
        shape = shape_named(shapes, name)
        for index, members in enumerate(changes):
            with _at("change", name, index):
                key = _key_in(members, shape)
                editor.change_plain(shape, key, {member: members[member] for member in members if member not in key})
    editor.finish()


def _key_in(members: dict[str, Json], shape: EntityShape) -> dict[str, Json]:
    names = [shape.name_of(field) for field in shape.key]
    key = {member: value for member, value in members.items() if member in names or member[:1] == "@"}
    if names and not key:
        raise InputError(f"Say which entity is meant, by its {names[0]!r}.")
    return key


@contextmanager
def _at(edit: str, type_name: str, index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{edit}.{type_name}[{index}]: {error}") from None


def _parents_first(shapes: list[EntityShape]) -> Iterator[EntityShape]:
    """Types that name each other stay in the given order."""
    waiting = {shape.kind.name: shape for shape in shapes}
    while waiting:
        ready = (name for name, shape in waiting.items() if _named_types(shape.kind).isdisjoint(waiting))
        yield waiting.pop(next(ready, next(iter(waiting))))


def _named_types(kind: Type) -> set[str]:
    return {reference.type for field, reference in kind.references.items() if field not in kind.computed} - {kind.name}


def _dangling(shapes: Shapes, context: Context) -> Iterator[tuple[Row, str, str]]:
    """Each row, field and key that names nothing. A guess does not count, nor a key that means "none"."""
    for row in context.store:
        shape = shapes[row.type]
        for field, (target, by) in shape.kind.references.items():
            if field in shape.places and field not in row.guessed and not is_document(shape.kind):
                keys = (key for key in texts_of(row.fields.get(field)) if key not in ("", "0"))
                yield from ((row, field, key) for key in keys if not context.find(target, [(by, key)]))


def _refuse_dangling(shapes: Shapes, before: Context, after: Context) -> None:
    """One that dangles in the capture too is not the seed's fault."""
    excused = {(row.type, field, key) for row, field, key in _dangling(shapes, before)}
    for row, field, key in _dangling(shapes, after):
        if (row.type, field, key) in excused:
            continue
        shape, old = shapes[row.type], before.store.current(row)
        target, by = shape.kind.references[field]
        held = (text for other in after.store.rows(target) for text in texts_of(after.read(other, by)))
        is_old = old is not None and key in texts_of(old.fields.get(field))
        advice = " Change or remove it too." if is_old else nearest_name(key, held) or f" Add it to {target}."
        raise InputError(
            f"{row.type} {shape.key_of(row, after)!r}: {shape.name_of(field)} names {target} {key!r}, "
            f"which the seed lacks.{advice}"
        )


class _Traces:
    """What a model holds of entities that are gone: in guesses, in recorded errors, and in answers that have no key."""

    def __init__(self, model: Model, captured: Store, state: Store) -> None:
        self._types = model.types
        entities = [row for row in captured if not is_document(model.types[row.type])]
        gone = [row for row in entities if state.current(row) is not row]
        staying = {text for row in state if not is_document(model.types[row.type]) for text in _texts(row.fields)}
        # A value that a field has again and again, such as a status, is the application's and no entity's own.
        uses = Counter(
            (row.type, field, text) for row in entities for field in row.fields for text in _texts(row.fields[field])
        )
        texts = {
            text
            for row in gone
            for field in row.fields
            for text in _texts(row.fields[field])
            if uses[row.type, field, text] == 1
        }
        self._texts = {text for text in texts - staying if len(text) >= _MIN_TELLING_TEXT}
        self._keys = {
            (row.type, field, text)
            for row in gone
            for field, value in row.fields.items()
            for text in texts_of(value)
            if not state.holding(row.type, field, text)
        }
        self._has_lost = any(state.current(row) is None for row in gone)
        self._differs = self._has_lost or any(captured.current(row) is not row for row in state)

    def _found(self, text: str) -> Iterator[str]:
        """The telling texts that stand in this one as whole words."""
        pieces = list(_PIECE.finditer(text))
        for at, first in enumerate(pieces):
            for last in pieces[at : at + _MAX_PIECES]:
                for start in (first.start(), max(first.start() - 1, 0)):  # A sign, as in `@ann`, may be a part.
                    if text[start : last.end()] in self._texts:
                        yield text[start : last.end()]
        if text in self._texts:
            yield text

    def _is_traced(self, value: Json) -> bool:
        return any(next(self._found(text), None) for text in _texts(value))

    def _cleaned(self, value: Json) -> Json:
        if type(value) is list:
            return [item for item in value if not self._is_traced(item)]
        if type(value) is dict:
            return {name: self._cleaned(member) for name, member in value.items() if name not in self._texts}
        if type(value) is str:
            for text in sorted(self._found(value), key=len, reverse=True):
                value = value.replace(text, "")
        return value

    def row(self, row: Row) -> Row | None:
        """A document's totals and lists were taken of the capture's data, so they are guesses of any other."""
        kind = self._types[row.type]
        if not is_document(kind) or not self._differs:
            return row
        if any(
            self._is_traced(row.fields.get(field)) or self._names_gone(row.type, field, row.fields.get(field))
            for field in kind.key
        ):
            return None
        fields = {name: self._cleaned(value) for name, value in row.fields.items()}
        doubted = (
            name for name, value in row.fields.items() if type(value) in (int, float, list) or fields[name] != value
        )
        return replace(row, fields=fields, guessed=row.guessed.union(doubted))

    def _names_gone(self, type_name: str, field: str, value: Json) -> bool:
        reference = self._types[type_name].references.get(field)
        return bool(reference and any((*reference, text) in self._keys for text in texts_of(value)))

    def without(self, part: Part) -> Part:
        return self._rewritten(part) if self._texts or self._has_lost else part

    def _rewritten(self, part: Json) -> Json:
        match part:
            case Constant(value):
                cleaned = self._cleaned(value)
                return part if same(cleaned, value) else Guess(Constant(cleaned))
            case Guard():
                # A test is never shown, and a blank in its place would match other calls.
                return replace(part, reply=self._rewritten(part.reply))
            case Operation():
                return replace(part, guards=self._rewritten(part.guards), cases=self._rewritten(part.cases))
            case Create():
                fields = {name: self._unless_gone(part.type, name, value) for name, value in part.fields.items()}
                return replace(part, fields=self._rewritten(fields))
            case msgspec.Struct():
                members = {name: getattr(part, name) for name in part.__struct_fields__ if name not in ("test", "when")}
                return replace(part, **{name: self._rewritten(member) for name, member in members.items()})
            case dict():
                return {name: self._rewritten(member) for name, member in part.items()}
        return tuple(map(self._rewritten, part)) if type(part) is tuple else part

    def _unless_gone(self, type_name: str, field: str, value: Expression) -> Expression:
        """A default that names a removed entity, such as the caller, is a guess."""
        constants = (part.value for part in parts_of(value) if isinstance(part, Constant))
        return guess(value, any(self._names_gone(type_name, field, key) for key in constants))


def _texts(value: Json) -> Iterable[str]:
    return {leaf for _, leaf in leaves(value) if type(leaf) is str}
