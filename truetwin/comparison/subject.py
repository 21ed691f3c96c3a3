"""What a call is about: the collection that it names, and where its answer holds that collection's entities."""

from functools import lru_cache

from truetwin.messages.base import Frozen
from truetwin.messages.calls import Route
from truetwin.messages.hints import Generated, ToolHint
from truetwin.values.names import IDENTITY_FIELDS, is_identifier_field, noun_of_path
from truetwin.values.pointers import Place
from truetwin.values.urls import canonical_path, trimmed_segments

NO_HINT = ToolHint("")


class Subject(Frozen, frozen=True):
    collection: str
    noun: str
    """The kind of thing that the collection holds."""
    hint: ToolHint
    identity_fields: tuple[str, ...]

    def is_entity(self, place: Place) -> bool:
        """Whether the object at this place is one of the answer's own entities."""
        home = self.hint.entities
        return place == home or (len(place) == len(home) + 1 and type(place[-1]) is int and place[:-1] == home)

    def generated_at(self, place: Place) -> tuple[Generated, Place] | None:
        """What the write made up at this place, and the place of its entity."""
        for hint in self.hint.generated:
            if place[-len(hint.place) :] == hint.place and self.is_entity(entity := place[: -len(hint.place)]):
                return hint, entity
        return None


@lru_cache(maxsize=256)
def subject_of(live_path: str, route: Route | None, hint: ToolHint) -> Subject:
    segments, field = trimmed_segments(live_path), hint.id_field
    beyond = hint.beyond_collection
    if beyond is None:
        beyond = int(route is not None and len(segments) - 1 in route.parameters)
    collection = hint.collection or canonical_path(segments[: len(segments) - beyond])
    identity_fields = (*IDENTITY_FIELDS, field) if field and is_identifier_field(field) else IDENTITY_FIELDS
    return Subject(collection, noun_of_path(collection), hint, identity_fields)
