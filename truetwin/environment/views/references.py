"""Following a field to the entities that it names, and an entity to those that name it."""

from collections.abc import Mapping
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from truetwin.environment.state import State
from truetwin.environment.views.operators import field_value, holds
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text, is_identifier_field, noun_of, noun_of_path
from truetwin.values.pointers import ABSENT

MAX_DEPTH = 4
_TELLING_ID_LENGTH = 12


class Held(NamedTuple):
    """An entity, or an object inside one, which has no id."""

    collection: str
    fields: Mapping[str, Json]
    id: str = ""


def _shared_segments(first: str, second: str) -> int:
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


class References:
    """A field names the nearest collection of its own name. A long id names its entity wherever that is."""

    def __init__(self, state: State) -> None:
        self._state = state

    @cached_property
    def _nouns(self) -> dict[str, str]:
        return {path: noun_of_path(path) for path in dict.fromkeys(it.collection for it in self._state.entities())}

    def _collection(self, name: str, near: str) -> str | None:
        noun = noun_of(name)
        if noun == "parent":
            return near
        named = [path for path, it in self._nouns.items() if it == noun]
        ranks = [(-_shared_segments(path, near), path.count("/")) for path in named]
        return named[ranks.index(min(ranks))] if named and ranks.count(min(ranks)) == 1 else None

    def _one(self, name: str, value: Json, near: str) -> Held | None:
        if type(value) is dict:
            return Held(self._collection(name, near) or near, value)
        key, path = id_text(value) or "", self._collection(name, near)
        entity = self._state.collection(path).get(key) if path else None
        found = [entity] if entity else self._state.with_id(key) if len(key) >= _TELLING_ID_LENGTH else []
        return Held(found[0].collection, found[0].fields, found[0].id) if len(found) == 1 else None

    def _children(self, parent: Held, name: str) -> list[Held]:
        noun = noun_of_path(parent.collection)
        held = self._state.collection(self._collection(name, parent.collection) or "").values()
        field = next((it for child in held for it in child.fields if noun_of(it) == noun), None)
        if field is None or not parent.id:
            raise LookupError(name)
        return [Held(it.collection, it.fields, it.id) for it in held if holds(it.fields.get(field), parent.id)]

    def follow(self, start: Held, name: str) -> Held | list[Held] | None:
        """What `author`, `authorId` or `books` leads to: None for a null, and LookupError if that is not known."""
        namesakes = (it for it in start.fields if noun_of(it) == noun_of(name) and is_identifier_field(it.rstrip("s")))
        field = name if name in start.fields else next(namesakes, None)
        if field is None:
            return self._children(start, name)
        value = start.fields[field]
        if value is None:
            return None
        items = value if type(value) is list else [value]
        found = [one for item in items if (one := self._one(name, item, start.collection))]
        if len(found) < len(items):
            raise LookupError(name)
        return found if type(value) is list else found[0]

    def reach(self, start: Held, name: str) -> Json:
        """The value of a dotted name, through objects, arrays and references."""
        value, (head, _, rest) = field_value(start.fields, name), name.partition(".")
        if value is not ABSENT or not rest or name.count(".") > MAX_DEPTH:
            return value
        try:
            found = self.follow(start, head)
        except LookupError:
            return ABSENT
        if isinstance(found, list):
            return [it for one in found if (it := self.reach(one, rest)) is not ABSENT] or ABSENT
        return self.reach(found, rest) if found else ABSENT
