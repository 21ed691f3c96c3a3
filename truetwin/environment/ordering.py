"""The order of a list, and where a written entity takes its place in it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json, dumps, kind_of

_DECIMAL = re.compile(r"-?[0-9]{1,15}\.[0-9]{2,15}")


def is_decimal(value: Json) -> bool:
    return type(value) is str and _DECIMAL.fullmatch(value) is not None


class Order(Frozen, frozen=True, omit_defaults=True):
    field: str
    descending: bool = False
    by_code_point: bool = False
    """Whether capitals sort before small letters."""
    null_first: bool = False
    decimal: bool = False
    """Whether the field spells numbers as text, as prices often do."""

    def key(self, fields: Mapping[str, Json]) -> tuple[int, Any]:
        """Numbers by value, then text, then anything else."""
        value: Json = fields.get(self.field)
        match kind_of(value):
            case "number" | "boolean":
                return 0, value
            case "string" if self.decimal and is_decimal(value):
                return 0, float(value)
            case "string":
                return 1, value if self.by_code_point else value.lower()
            case "null":
                return -1 if self.null_first else 3, 0
        return 2, dumps(value)

    def precedes(self, first: Mapping[str, Json], second: Mapping[str, Json]) -> bool:
        return self.key(first) > self.key(second) if self.descending else self.key(first) < self.key(second)

    def position(self, fields: Mapping[str, Json], others: Iterable[Mapping[str, Json]]) -> int:
        """Before the first of the others that it precedes. An order with no field puts the newest first."""
        if not self.field:
            return 0
        index = -1
        for index, other in enumerate(others):
            if self.precedes(fields, other):
                return index
        return index + 1
