"""The user's rules: paths whose values or order are ignored, and paths that hold ids, clocks or literals."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from truetwin.messages.events import Rules
from truetwin.messages.http import Request
from truetwin.values.patterns import PathPattern, typed_pattern
from truetwin.values.pointers import Place


class Patterns(tuple[PathPattern, ...]):
    @classmethod
    def parse(cls, texts: Iterable[str]) -> "Patterns":
        return cls(map(PathPattern.parse, texts))

    def applying(self, tool: str | None, request: Request) -> "Patterns":
        """Those that hold for one step."""
        return Patterns(pattern for pattern in self if pattern.applies(tool, request.method, request.path))

    def matching(self, place: Place) -> Sequence[str]:
        return [pattern.text for pattern in self if pattern.matches(place)]


class DeclaredId(NamedTuple):
    text: str
    pattern: PathPattern
    type_name: str

    @classmethod
    def parse(cls, text: str) -> "DeclaredId":
        return cls(text, *typed_pattern(text))


class Declared(NamedTuple):
    """What the user says that places hold, where the recordings cannot tell."""

    ids: tuple[DeclaredId, ...]
    clocks: Patterns
    literals: Patterns

    @classmethod
    def parse(cls, rules: Rules) -> "Declared":
        ids = tuple(map(DeclaredId.parse, rules.ids))
        return cls(ids, Patterns.parse(rules.clocks), Patterns.parse(rules.literals))

    def applying(self, tool: str | None, request: Request) -> "Declared":
        ids = tuple(typed for typed in self.ids if typed.pattern.applies(tool, request.method, request.path))
        return Declared(ids, self.clocks.applying(tool, request), self.literals.applying(tool, request))
