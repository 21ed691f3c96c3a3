"""JSON pointers with wildcards, as users write them in rules."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from truetwin.errors import InputError
from truetwin.values.pointers import Place, tokens_of

_SCOPED = re.compile(r"(?:([^/:][^:]*?|[A-Za-z]+ /.*?):)?(/.*|)", re.DOTALL)


class PathPattern(NamedTuple):
    """`/items/*/took`. `*` stands for one member or index, or part of a name, and `**` for any depth.

    `get_pets:/took` and `GET /pets/*:/took` hold for one tool or route. With nothing after the colon, it is the body.
    """

    text: str
    scope: str | None
    tokens: tuple[re.Pattern[str] | None, ...]
    """None for `**`."""

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str) -> "PathPattern":
        parts = _SCOPED.fullmatch(text)
        if not parts or not text:
            raise InputError(f"{text!r} is not a path. Write one like /items/*/took, or get_items:/took for one tool.")
        tokens = (
            None if token == "**" else re.compile(".*".join(map(re.escape, token.split("*"))), re.DOTALL)
            for token in tokens_of(parts[2])
        )
        return PathPattern(text, parts[1], tuple(tokens))

    @property
    def last_name(self) -> str:
        """The last member that it names outright."""
        names = [
            token
            for token in self.text.removeprefix(self.scope or "").split("/")[1:]
            if "*" not in token and not token.isdigit()
        ]
        return names[-1] if names else ""

    def applies(self, tool: str | None, method: str, path: str) -> bool:
        """Whether a call is within the pattern's scope."""
        if self.scope is None:
            return True
        wanted, space, route = self.scope.partition(" ")
        if not space:
            return fnmatchcase(tool or "", self.scope)
        return wanted.upper() == method and PathPattern.parse(route).matches(tuple(path.split("/")[1:]))

    def matches(self, place: Place) -> bool:
        return _matches(self.tokens, place)


def typed_pattern(text: str) -> tuple[PathPattern, str]:
    """`/**/reviewer=user`. With no type, the path's last name is the type."""
    path, _, type_name = text.rpartition("=")
    if not path or "/" in type_name:
        path, type_name = text, ""
    pattern = PathPattern.parse(path)
    if not (type_name or pattern.last_name):
        raise InputError(f"{text!r} does not say which type's ids it holds. Write one like /**/reviewer=user.")
    return pattern, type_name or pattern.last_name


def _matches(tokens: Sequence[re.Pattern[str] | None], place: Place) -> bool:
    for index, token in enumerate(tokens):
        if token is None:
            return any(_matches(tokens[index + 1 :], place[skip:]) for skip in range(index, len(place) + 1))
        if index == len(place) or not token.fullmatch(str(place[index])):
            return False
    return len(tokens) == len(place)
