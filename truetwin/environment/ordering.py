"""The order of a list, and where a written entity takes its place in it."""

from collections.abc import Iterable, Mapping
from typing import Any

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json, dumps, kind_of


def sort_key(value: Json) -> tuple[int, Any]:
    """Numbers by value, then text without regard to case, then anything else, and null last."""
    match kind_of(value):
        case "number" | "boolean":
            return 0, value
        case "string":
            return 1, value.lower()
        case "null":
            return 3, 0
    return 2, dumps(value)


class Order(Frozen, frozen=True):
    field: str
    descending: bool = False

    def precedes(self, first: Mapping[str, Json], second: Mapping[str, Json]) -> bool:
        ours, theirs = sort_key(first.get(self.field)), sort_key(second.get(self.field))
        return ours > theirs if self.descending else ours < theirs

    def position(self, fields: Mapping[str, Json], others: Iterable[Mapping[str, Json]]) -> int:
        """Before the first of the others that it precedes."""
        index = -1
        for index, other in enumerate(others):
            if self.precedes(fields, other):
                return index
        return index + 1
