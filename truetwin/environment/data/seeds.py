"""The data with which an episode starts: the capture's or none, with entities removed, added and changed."""

from collections.abc import Iterator

from msgspec.structs import replace

from truetwin.environment.data.editor import Editor
from truetwin.environment.data.shapes import EntityShape, Shapes, context_of, is_document, shape_named
from truetwin.environment.data.traces import Traces
from truetwin.environment.language.context import Context, Type
from truetwin.environment.language.expressions import Rows, parts_of
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.model import Model
from truetwin.environment.state import EpisodeStore
from truetwin.errors import InputError, error_place
from truetwin.messages.episodes import SeedDocument
from truetwin.values.jsonvalue import Json
from truetwin.values.names import nearest_name


def seeded(model: Model, shapes: Shapes, seed: SeedDocument) -> Model:
    """The model with the seed's rows, and with no trace of the entities that the seed took away."""
    emptied = {name for name, kind in model.types.items() if seed.base == "empty" and not is_document(kind)}
    emptied |= {shape_named(shapes, name).kind.name for name, keys in seed.remove.items() if keys == "all"}
    captured, state = EpisodeStore(model.rows), EpisodeStore(model.rows)
    unseen_counts = {name: _unseen_counts(kind, emptied) for name, kind in model.types.items()}
    for row in model.rows:
        if _is_emptied(row, model, emptied):
            state.remove(row)
        elif unseen := row.fields.keys() & unseen_counts[row.type]:
            state.put(replace(row, fields=row.fields | dict.fromkeys(unseen, 0)))
    _edit(Editor(model, context_of(model, state)), shapes, seed)
    before, after = context_of(model, captured), context_of(model, state)
    _drop_stale_exceptions(before, after)
    _refuse_dangling(shapes, before, after)
    types = {
        name: replace(kind, whole=frozenset({()})) if name in emptied else kind for name, kind in model.types.items()
    }
    traces = Traces(model, captured, state)
    rows = map(traces.row, state)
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
            with error_place(f"remove.{name}[{index}]"):
                removed.append(shape.find_one(key, editor.context))
    for row in removed:
        editor.remove(row)
    for shape in _parents_first([shape_named(shapes, name) for name in seed.add]):
        for index, members in enumerate(seed.add[shape.kind.name]):
            with error_place(f"add.{shape.kind.name}[{index}]"):
                editor.add(shape, shape.fields_of(members))
    for name, changes in seed.change.items():
        shape = shape_named(shapes, name)
        for index, members in enumerate(changes):
            with error_place(f"change.{name}[{index}]"):
                key = _key_in(members, shape)
                editor.change_plain(shape, key, {member: members[member] for member in members if member not in key})
    editor.finish()


def _drop_stale_exceptions(before: Context, after: Context) -> None:
    """A captured row may hold a count or a copy that its rule does not give. It follows the rule once a seed moves that."""
    for old in before.store:
        computed = before.types[old.type].computed
        for field in old.fields.keys() & computed.keys():
            row = after.store.current(old)
            if row is None or row.fields.get(field) is not old.fields[field]:
                continue
            if before.within("self", old, computed[field]) != after.within("self", row, computed[field]):
                fields = {name: value for name, value in row.fields.items() if name != field}
                after.store.put(replace(row, fields=fields, guessed=row.guessed | {field}))


def _key_in(members: dict[str, Json], shape: EntityShape) -> dict[str, Json]:
    names = [shape.name_of(field) for field in shape.key]
    key = {member: value for member, value in members.items() if member in names or member[:1] == "@"}
    if names and not key:
        raise InputError(f"Say which entity is meant, by its {names[0]!r}.")
    return key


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
