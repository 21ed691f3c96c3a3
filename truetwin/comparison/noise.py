"""The user's rules for noise: paths whose values are ignored, and lists whose order is."""

from collections.abc import Iterable, Sequence

from truetwin.messages.http import Request
from truetwin.values.patterns import PathPattern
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
