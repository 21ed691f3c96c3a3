"""The user's rules for noise: paths whose values are ignored, and lists whose order is."""

from collections.abc import Iterable, Sequence

from truetwin.messages.http import Request
from truetwin.values.patterns import PathPattern
from truetwin.values.pointers import Place


class Patterns:
    """The patterns that apply to one step."""

    def __init__(self, patterns: Iterable[PathPattern], tool: str | None, request: Request) -> None:
        self._patterns = [pattern for pattern in patterns if pattern.applies(tool, request.method, request.path)]

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def matching(self, place: Place) -> Sequence[str]:
        return [pattern.text for pattern in self._patterns if pattern.matches(place)]
