"""What the capture taught about each tool's answers. Hints are logged, and are the same for every environment."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from truetwin.messages.base import Frozen
from truetwin.values.clocks import clock_of, local_time
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place
from truetwin.values.tokens import slug

Spelling: TypeAlias = Literal["value", "slug", "slug-with-and", "%Y%m%d%H%M%S", "%Y%m%d", "%Y-%m-%d", "%Y/%m/%d"]


class Part(Frozen, frozen=True, omit_defaults=True):
    """Of a string that is built from an entity's other fields: literal text, or one spelling of a field's value."""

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


SURVEY_VERSION = 3

GeneratedKind: TypeAlias = Literal["uuid", "long-integer", "token", "trimmed-clock", "composed"]


class Generated(Frozen, frozen=True, omit_defaults=True):
    """A value that a write makes up, so that the application's and the environment's may differ."""

    place: Place
    """In the entity."""
    kind: GeneratedKind
    parts: tuple[Part, ...] = ()
    """Of a composed string."""


class ToolHint(Frozen, frozen=True, omit_defaults=True, cache_hash=True):
    tool: str
    effect: Literal["read", "create", "update", "delete"] = "read"
    entities: Place = ()
    """Where a successful answer holds its own entity, or the list of them."""
    id_field: str | None = None
    bare_id: Place | None = None
    """Where a create's answer holds the new id, when it holds no more of the entity."""
    beyond_collection: int | None = None
    """How many segments of the path follow the collection; by default, one if the path ends in a parameter."""
    collection: str | None = None
    """Where the path names it otherwise."""
    generated: tuple[Generated, ...] = ()
    bulk_ids: Place | None = None
    """Where a bulk write's body lists its targets."""

    def is_entity(self, place: Place) -> bool:
        """Whether the object at this place is one of the answer's own entities."""
        home = self.entities
        return place == home or (len(place) == len(home) + 1 and type(place[-1]) is int and place[:-1] == home)

    def is_bulk_id(self, place: Place) -> bool:
        if self.bulk_ids is None or place[: len(self.bulk_ids)] != self.bulk_ids:
            return False
        return place[len(self.bulk_ids) + 1 :] in ((), (self.id_field,))


class EntityType(Frozen, frozen=True, omit_defaults=True):
    """Entities that share one sequence of keys."""

    labels: tuple[str, ...]
    """The places that show them."""
    keys: tuple[tuple[str, str], ...]
    """Each key, with the digest of its entity's name if it has one."""
    is_numbered: bool | None = None
    """Whether paths name them by a number that is not their key. None if the recording cannot tell."""


class ReferenceHint(Frozen, frozen=True, omit_defaults=True):
    """A field that holds integers, and the types that have the most of them as keys."""

    holder: str
    name: str
    types: tuple[str, ...]
    values: int
    """How many different ones it holds."""
    keys: int
    """How many of those are keys of each of the types."""
    repeats_the_key: bool = False
    """Whether it always equals its own entity's key, and no client sent it."""


class Survey(Frozen, frozen=True, omit_defaults=True):
    """What a recording shows as a whole."""

    origin: str = ""
    period: tuple[int, int] | None = None
    """Its first and last start, in nanoseconds since the epoch."""
    nouns: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    cursors: tuple[str, ...] = ()
    """These three are version 1's, and are kept so that its logs open whole. No rule reads them."""
    version: int = 1
    zone: int | None = None
    """How far the server's clocks that name no zone are ahead of UTC, in nanoseconds."""
    types: tuple[EntityType, ...] = ()
    references: tuple[ReferenceHint, ...] = ()
    shown: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """By name, the digests of the random-looking words and the round clocks in its answers."""
    issued: tuple[str, ...] = ()
    """The names under which a write answered with a new random-looking word."""
    returned: tuple[str, ...] = ()
    """The names under which an answer gave such a word that the client later sent."""
    code_names: tuple[str, ...] = ()
    """The names that hold short codes which serve as keys."""
    cursor_names: tuple[str, ...] = ()
    """The names whose values the client sent back as a position or a version."""
    durations: tuple[str, ...] = ()
    """The names whose every number follows the clock, as an age or an uptime does."""
    noise: tuple[str, ...] = ()
    """The places that changed between two equal reads with no write between."""


class Hints(Frozen, frozen=True, omit_defaults=True):
    tools: tuple[ToolHint, ...] = ()
    held_ids: tuple[str, ...] = ()
    """The ids of the initial state's entities."""
    survey: Survey = Survey()
    removed_names: tuple[str, ...] = ()
    """The members in which the capture had lost values before it was read, so that no environment can know them."""
