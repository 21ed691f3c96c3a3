"""Extending what one list's parameters showed to other fields and other lists."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from truetwin.environment.views.base import SIMPLE_NAME, escaped
from truetwin.environment.views.counters import Counter
from truetwin.environment.views.filters import Filter, Prefixed
from truetwin.environment.views.operators import OPERATORS
from truetwin.environment.views.roles import Role
from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json
from truetwin.values.names import noun_of


def frame_of(name: str, role: Filter, noun: str) -> str | None:
    """A filter's name with its field, operator and type taken out: `filter[{field}][_{operator}]`."""
    head, dot, rest = name.partition(".")
    frame = "{type}." + rest if dot and noun_of(head) == noun else name
    field = r"(?:\.|__)".join(map(re.escape, role.field.split(".")))
    frame, found = re.subn(rf"(?<![^\W_]){field}(?![^\W_])", "{field}", frame, count=1)
    frame = re.sub(rf"(?<![^\W_]){role.operator}(?![^\W_])", "{operator}", frame, count=1)
    return frame if found and SIMPLE_NAME.fullmatch(name) else None


class Switch(Frozen, frozen=True):
    """A parameter and value, such as `meta=*`, that add members to the envelope of another list."""

    pair: tuple[str, str]
    members: dict[str, Json]
    counters: tuple[Counter, ...]


class Conventions(Frozen, frozen=True, dict=True, omit_defaults=True):
    """The parameters that a list is taken to have, though the capture never sent them to it."""

    frames: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    type_segment: str = ""
    borrowed: tuple[tuple[str, Role], ...] = ()
    prefixed: bool = False
    """Whether a parameter that is named as a field has its operator in its value."""
    switches: tuple[Switch, ...] = ()

    def _pattern(self, frame: str, group: str) -> str:
        fields = "|".join(name for name in self.fields if name.isascii() and name.isidentifier())
        operators = "|".join(OPERATORS)
        pattern = escaped(frame).replace("{type}", escaped(self.type_segment))
        steps = r"(?:\.\w+)*?"
        if "{field}][" in frame:
            steps += r"(?:\]\[\w+)*?"
        elif any("{field}__" in it for it in self.frames):
            steps = r"(?:(?:\.|__)[\w.]+?)??"
        field = group.format("field") + rf"(?:{fields}){steps})"
        return pattern.replace("{field}", field).replace("{operator}", group.format("operator") + operators + ")")

    @cached_property
    def _parsers(self) -> Sequence[re.Pattern[str]]:
        """A frame with an operator goes first, so that `min_year` is not read as a field."""
        frames = sorted(self.frames, key=lambda frame: "{operator}" not in frame) if self.fields else []
        return [re.compile(self._pattern(frame, "(?P<{}>")) for frame in frames]

    def role_of(self, name: str) -> Role | None:
        if self.prefixed and name in self.fields:
            return Prefixed(name)
        for parser in self._parsers:
            if found := parser.fullmatch(name):
                field = found["field"] if found["field"] in self.fields else re.sub(r"__|\]\[", ".", found["field"])
                return Filter(field, found.groupdict().get("operator", "eq"))
        return dict(self.borrowed).get(name)

    def patterns(self) -> list[str]:
        return [self._pattern(frame, "(?:") for frame in (self.frames if self.fields else ())]

    def names(self) -> list[str]:
        return [*dict(self.borrowed), *(it.pair[0] for it in self.switches), *(self.fields if self.prefixed else ())]


def frames_of(roles: Iterable[tuple[str, Role]], noun: str) -> list[str]:
    return [frame for name, role in roles if isinstance(role, Filter) and (frame := frame_of(name, role, noun))]
