"""The members of an `rea-state/v1` document.

`rea_state` shows the entities as the application does. What that cannot hold, such as guess marks and counters, stands
beside it in `truetwin`, which a document may lack.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, NamedTuple

import msgspec

from truetwin.environment.language.store import Row
from truetwin.errors import InputError
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer
from truetwin.values.jsonvalue import Json, kind_of, same
from truetwin.values.pointers import Place, pointer_of

VERSION = 1
FORMAT = f"rea-state/v{VERSION}"

ROOT: Place = ("rea_state",)


class SnapshotError(InputError):
    """A document cannot be loaded. The message quotes none of its values."""

    def __init__(self, place: Place, problem: str) -> None:
        self.pointer = pointer_of(place)
        super().__init__(f"{self.pointer or 'The document'} {problem}")


class _Members(NamedTuple):
    """The members of an object, each with the JSON types that it may have; none means any."""

    required: Mapping[str, str]
    optional: Mapping[str, str]

    def check(self, value: Json, place: Place) -> None:
        if type(value) is not dict:
            raise SnapshotError(place, "must be an object")
        for name in self.required:
            if name not in value:
                raise SnapshotError((*place, name), "is required")
        for name, member in value.items():
            kinds = self.required.get(name, self.optional.get(name))
            if kinds is None:
                raise SnapshotError((*place, name), f"is not part of {FORMAT}")
            if kinds and kind_of(member) not in kinds.split(" or "):
                raise SnapshotError((*place, name), f"must be of type {kinds}")

    def each(self, parent: Json, name: str, place: Place) -> Iterator[tuple[Json, Place]]:
        for index, item in enumerate(parent.get(name, ())):
            self.check(item, (*place, name, index))
            yield item, (*place, name, index)


WRAPPER = _Members({"rea_state": "object"}, {"truetwin": "object"})
STATE = _Members(
    {"version": "number", "entities": "array", "documents": "array"}, {"state_evidence_id": "string", "types": "array"}
)
TYPE = _Members(
    {"collection_template": "string", "id_field": "string"},
    {"id_basis": "string", "init_before_ordinal": "number or null", "volatile_fields": "array"},
)
ENTITY = _Members(
    {"type": "string", "collection": "string", "id": "string", "fields": "object"},
    {"view_fields": "array", "record_ordinals": "array"},
)
VIEW_FIELDS = _Members({"tool": "string", "fields": "object"}, {})
DOCUMENT = _Members({"tool": "string", "path": "string", "value": ""}, {"record_ordinal": "number or null"})


class SnapshotNotes(Frozen, frozen=True, omit_defaults=True):
    """How a state differs from the one with which an episode starts."""

    version: int
    model: str
    """The digest of the model to whose rows the serials refer."""
    rows: tuple[Row, ...] = ()
    removed: tuple[int, ...] = ()
    writes: Annotated[int, msgspec.Meta(ge=0, le=10**9)] = 0
    salt: str = ""
    highest: dict[str, int] = {}  # noqa: RUF012 (msgspec copies an empty default)
    doubted: tuple[str, ...] = ()
    deleted: tuple[tuple[str, str], ...] = ()
    answered: tuple[tuple[tuple[str, str], Answer], ...] = ()


def notes_of(document: Json) -> SnapshotNotes | None:
    if "truetwin" not in document:
        return None
    if not same(document["truetwin"].get("version"), VERSION):
        raise SnapshotError(("truetwin", "version"), f"must be {VERSION}, the only version that this release reads")
    try:
        return msgspec.convert(document["truetwin"], SnapshotNotes)
    except (msgspec.ValidationError, UnicodeError):
        raise SnapshotError(("truetwin",), "is not as data/get wrote it; leave it out") from None
