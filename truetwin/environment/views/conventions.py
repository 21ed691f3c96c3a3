"""Extending what one list's parameters showed to other fields and other lists."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from truetwin.environment.views.operators import OPERATORS
from truetwin.environment.views.roles import Filter, Role
from truetwin.messages.base import Frozen
from truetwin.values.names import noun_of

_SIMPLE_NAME = re.compile(r"[\w\[\].$:]+", re.ASCII)


def frame_of(name: str, role: Filter, noun: str) -> str | None:
    """A filter's name with its field, operator and type taken out: `filter[{field}][_{operator}]`."""
    head, dot, rest = name.partition(".")
    frame = "{type}." + rest if dot and noun_of(head) == noun else name
    frame, found = re.subn(rf"(?<![^\W_]){re.escape(role.field)}(?![^\W_])", "{field}", frame, count=1)
    frame = re.sub(rf"(?<![^\W_]){role.operator}(?![^\W_])", "{operator}", frame, count=1)
    return frame if found and _SIMPLE_NAME.fullmatch(name) else None


class Conventions(Frozen, frozen=True, dict=True, omit_defaults=True):
    """The parameters that a list is taken to have, though the capture never sent them to it."""

    frames: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    type_segment: str = ""
    borrowed: tuple[tuple[str, Role], ...] = ()

    def _pattern(self, frame: str, group: str) -> str:
        fields = "|".join(name for name in self.fields if name.isascii() and name.isidentifier())
        operators = "|".join(OPERATORS)
        pattern = _escaped(frame).replace("{type}", _escaped(self.type_segment))
        field = group.format("field") + rf"(?:{fields})(?:\.\w+)*?)"
        return pattern.replace("{field}", field).replace("{operator}", group.format("operator") + operators + ")")

    @cached_property
    def _parsers(self) -> Sequence[re.Pattern[str]]:
        """A frame with an operator goes first, so that `min_year` is not read as a field."""
        frames = sorted(self.frames, key=lambda frame: "{operator}" not in frame) if self.fields else []
        return [re.compile(self._pattern(frame, "(?P<{}>")) for frame in frames]

    def role_of(self, name: str) -> Role | None:
        for parser in self._parsers:
            if found := parser.fullmatch(name):
                return Filter(found["field"], found.groupdict().get("operator", "eq"))
        return dict(self.borrowed).get(name)

    def names_pattern(self) -> str | None:
        """A regular expression, as JSON Schema reads one, for every name that has a role here."""
        patterns = [self._pattern(frame, "(?:") for frame in (self.frames if self.fields else ())]
        patterns += [_escaped(name) for name, _ in self.borrowed if _SIMPLE_NAME.fullmatch(name)]
        return f"^(?:{'|'.join(patterns)})$" if patterns else None


def _escaped(text: str) -> str:
    return re.sub(r"[\[\].$^*+?()|\\]", r"\\\g<0>", text)


def frames_of(roles: Iterable[tuple[str, Role]], noun: str) -> list[str]:
    return [frame for name, role in roles if isinstance(role, Filter) and (frame := frame_of(name, role, noun))]
