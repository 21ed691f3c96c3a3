"""An object that holds entities under their keys. The model sees a list, in which each entity has its key."""

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place, replaced, value_at


class KeyedMap(Frozen, frozen=True):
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
            str(entity.get(self.key)): {name: it for name, it in entity.items() if self.is_shown or name != self.key}
            for entity in found
            if type(entity) is dict
        }
        return replaced(answer, self.place, entities)

    def outside(self, place: Place) -> Place:
        """A place within the list stands for the whole map."""
        return self.place if place[: len(self.place)] == self.place else place
