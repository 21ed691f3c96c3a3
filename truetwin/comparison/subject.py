"""What a call is about: the collection that it names, and where its answer holds that collection's entities."""

from collections.abc import Collection
from typing import NamedTuple

from truetwin.messages.calls import Route
from truetwin.messages.hints import Generated, ToolHint
from truetwin.values.names import IDENTITY_FIELDS, is_identifier_field
from truetwin.values.pointers import Place
from truetwin.values.urls import canonical_path, trimmed_segments

NO_HINT = ToolHint("")


class Subject(NamedTuple):
    collection: str
    hint: ToolHint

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

    @property
    def identity_fields(self) -> Collection[str]:
        return identity_fields_with(self.hint.id_field)


def identity_fields_with(id_field: str | None) -> Collection[str]:
    return (*IDENTITY_FIELDS, id_field) if id_field and is_identifier_field(id_field) else IDENTITY_FIELDS


def subject_of(live_path: str, route: Route | None, hint: ToolHint) -> Subject:
    segments = trimmed_segments(live_path)
    beyond = hint.beyond_collection
    if beyond is None:
        beyond = int(route is not None and len(segments) - 1 in route.parameters)
    return Subject(hint.collection or canonical_path(segments[: len(segments) - beyond]), hint)
