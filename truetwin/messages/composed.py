"""Strings that an application builds from an entity's other fields."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from truetwin.messages.base import Frozen
from truetwin.values.clocks import clock_of, local_time
from truetwin.values.jsonvalue import Json
from truetwin.values.tokens import slug

Spelling: TypeAlias = Literal["value", "slug", "slug-with-and", "%Y%m%d%H%M%S", "%Y%m%d", "%Y-%m-%d", "%Y/%m/%d"]


class Part(Frozen, frozen=True, omit_defaults=True):
    """Literal text, or one spelling of a field's value."""

    text: str = ""
    field: str | None = None
    spelling: Spelling = "value"

    def spell(self, fields: Mapping[str, Json]) -> str | None:
        if self.field is None:
            return self.text
        value = fields.get(self.field)
        if type(value) not in (str, int):
            return None
        if self.spelling == "value":
            return str(value)
        if self.spelling.startswith("slug"):
            return slug(str(value), self.spelling == "slug-with-and")
        clock = clock_of(value, self.field)
        return local_time(clock.instant, clock.zone).strftime(self.spelling) if clock and clock.instant > 0 else None


def compose(parts: Iterable[Part], fields: Mapping[str, Json]) -> str | None:
    """None if the entity lacks what a part needs."""
    spelled = [part.spell(fields) for part in parts]
    return None if None in spelled else "".join(filter(None, spelled))
