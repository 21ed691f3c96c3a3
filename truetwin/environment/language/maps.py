"""Entities that an answer holds under their keys, or as bare keys. The model sees a list of objects, each with its key."""

from typing import TypeAlias

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place, replaced, value_at


class KeyedMap(Frozen, frozen=True, tag="keyed"):
    place: Place
    key: str
    is_shown: bool
    """Whether each entity repeats its key."""

    def as_list(self, answer: Json) -> Json:
        found = value_at(answer, self.place)
        if type(found) is not dict or not all(type(entity) is dict for entity in found.values()):
            return answer
        return replaced(answer, self.place, [{self.key: key} | entity for key, entity in found.items()])

    def as_map(self, answer: Json) -> Json:
        found = value_at(answer, self.place)
        if type(found) is not list:
            return answer
        entities = {
            str(entity.get(self.key)): {
                name: member for name, member in entity.items() if self.is_shown or name != self.key
            }
            for entity in found
            if type(entity) is dict
        }
        return replaced(answer, self.place, entities)

    def outside(self, place: Place) -> Place:
        """A place within the list stands for the whole map."""
        return self.place if place[: len(self.place)] == self.place else place


class BareKeys(Frozen, frozen=True, tag="bare"):
    place: Place
    key: str
    tail: str | None = None
    """The name that calls have for the last segment of a key that is a URL."""

    def as_list(self, answer: Json) -> Json:
        found = value_at(answer, self.place)
        if type(found) is not list:
            return answer
        tails = [{self.tail: key.rpartition("/")[2]} if self.tail else {} for key in found]
        return replaced(answer, self.place, [{self.key: key} | tail for key, tail in zip(found, tails, strict=True)])

    def as_map(self, answer: Json) -> Json:
        found = value_at(answer, self.place)
        return (
            replaced(answer, self.place, [entity.get(self.key) for entity in found]) if type(found) is list else answer
        )

    def outside(self, place: Place) -> Place:
        return place[: len(self.place) + 1] if place[: len(self.place)] == self.place else place


Keyed: TypeAlias = KeyedMap | BareKeys
