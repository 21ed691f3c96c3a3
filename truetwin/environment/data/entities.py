"""An episode's data as plain values by type, to read and to edit from outside the application."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from truetwin.environment.data.editor import Editor
from truetwin.environment.data.shapes import Shapes, context_of, plain_json, shape_named
from truetwin.environment.language.context import Context
from truetwin.environment.model import Model
from truetwin.environment.state import EpisodeStore
from truetwin.values.jsonvalue import Json
from truetwin.values.names import nearest_name


class StateHolder(Protocol):
    """Has the current state. A state is never changed in place, so an edit replaces it."""

    state: EpisodeStore


class Entities(Mapping[str, list[dict[str, Json]]]):
    """Each type's entities, as copies. A reference is a key, and an edit happens whole or not at all.

    An entity is named by its key, which is a tuple if it has several parts, or by a mapping of its fields.
    """

    def __init__(self, model: Model, shapes: Shapes, holder: StateHolder) -> None:
        self._model, self._shapes, self._holder = model, shapes, holder

    def __iter__(self) -> Iterator[str]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)

    def __getitem__(self, type_name: str) -> list[dict[str, Json]]:
        if type_name not in self._shapes:
            raise KeyError(f"There is no type {type_name!r}.{nearest_name(type_name, self._shapes)}")
        context = self._context(self._holder.state)
        return [self._shapes[type_name].plain(row, context) for row in context.store.rows(type_name)]

    def __repr__(self) -> str:
        return f"<entities: {', '.join(f'{len(self._holder.state.rows(name))} {name}' for name in self)}>"

    def find(self, type_name: str, key: Json = None) -> dict[str, Json] | None:
        shape, context = shape_named(self._shapes, type_name), self._context(self._holder.state)
        return next((shape.plain(row, context) for row in shape.find(key, context)), None)

    def add(self, type_name: str, values: Mapping[str, Json]) -> dict[str, Json]:
        """What is left out gets the value that a create would give it."""
        shape = shape_named(self._shapes, type_name)
        with self._editing() as editor:
            row = editor.add(shape, shape.fields_of(plain_json(values)))
        return shape.plain(editor.context.store.current(row) or row, editor.context)

    def change(self, type_name: str, key: Json, values: Mapping[str, Json]) -> dict[str, Json]:
        shape = shape_named(self._shapes, type_name)
        with self._editing() as editor:
            row = editor.change_plain(shape, key, plain_json(values))
        return shape.plain(editor.context.store.current(row) or row, editor.context)

    def remove(self, type_name: str, key: Json = None) -> None:
        """With what the capture shows that a delete takes along."""
        with self._editing() as editor:
            editor.remove(shape_named(self._shapes, type_name).find_one(key, editor.context))

    @contextmanager
    def _editing(self) -> Iterator[Editor]:
        state = self._holder.state.fork()
        editor = Editor(self._model, self._context(state))
        yield editor
        editor.finish()
        self._holder.state = state

    def _context(self, state: EpisodeStore) -> Context:
        return context_of(self._model, state)
