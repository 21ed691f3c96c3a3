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

    def generated_at(self, place: Place) -> tuple[Generated, Place] | None:
        """What the write made up at this place, and the place of its entity."""
        for hint in self.hint.generated:
            if place[-len(hint.place) :] == hint.place and self.hint.is_entity(entity := place[: -len(hint.place)]):
                return hint, entity
        return None


@lru_cache(maxsize=256)
def subject_of(live_path: str, route: Route | None, hint: ToolHint) -> Subject:
    segments = trimmed_segments(live_path)
    beyond = hint.beyond_collection
    if beyond is None:
        beyond = int(route is not None and len(segments) - 1 in route.parameters)
    collection = hint.collection or canonical_path(segments[: len(segments) - beyond])
    return Subject(collection, noun_of_collection(collection), hint, identity_fields_of(hint))


def noun_of_collection(collection: str) -> str:
    """One whose path has no noun, such as `/search` or a name in another script, is a kind of its own."""
    return noun_of_path(collection) or collection


def identity_fields_of(hint: ToolHint) -> tuple[str, ...]:
    field = hint.id_field
    return (*IDENTITY_FIELDS, field) if field and is_identifier_field(field) else IDENTITY_FIELDS
