"""What a call is about: the collection that it names, and where its answer holds that collection's entities."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from truetwin.messages.calls import Route
from truetwin.messages.hints import ToolHint
from truetwin.values.names import IDENTITY_FIELDS, is_identifier_field
from truetwin.values.pointers import Place
from truetwin.values.urls import decode_segment, encode_segment, path_of, segments_of

NO_HINT = ToolHint("")


def collection_path(segments: Sequence[str]) -> str:
    """One spelling for each collection: every segment is decoded once and encoded again."""
    return path_of(
        encode_segment(decode_segment(segment)) if not segment.isalnum() else segment for segment in segments
    )


class Subject(NamedTuple):
    collection: str
    hint: ToolHint

    def is_entity(self, place: Place) -> bool:
        """Whether the object at this place is one of the answer's own entities."""
        home = self.hint.entities
        return place == home or (len(place) == len(home) + 1 and type(place[-1]) is int and place[:-1] == home)

    @property
    def identity_fields(self) -> Collection[str]:
        field = self.hint.id_field
        return (*IDENTITY_FIELDS, field) if field and is_identifier_field(field) else IDENTITY_FIELDS


def subject_of(live_path: str, route: Route | None, hint: ToolHint) -> Subject:
    segments = segments_of(live_path)
    if len(segments) > 1 and not segments[-1]:
        segments.pop()
    beyond = hint.beyond_collection
    if beyond is None:
        beyond = int(route is not None and len(segments) - 1 in route.parameters)
    return Subject(collection_path(segments[: len(segments) - beyond]), hint)
