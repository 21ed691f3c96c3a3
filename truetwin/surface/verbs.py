"""The ways in which a route may spell a noun and a verb. A spelling is only a proposal."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from truetwin.messages.manifest import Tool
from truetwin.surface.shapes import Shape, shape_of
from truetwin.values.names import noun_of, singular, words_of

Meaning: TypeAlias = Literal["get", "list", "create", "update", "delete", "read", "action"]

_VERBS: dict[Meaning, str] = {
    "get": "get info show read fetch retrieve describe view detail details lookup find",
    "list": "list search query filter all index",
    "create": "create add new insert register",
    "update": "update edit modify patch",
    "delete": "delete remove destroy del",
}
_MEANINGS = {word: meaning for meaning, words in _VERBS.items() for word in words.split()}
_ACTIONS = frozenset("archive unarchive restore rename set enable disable activate deactivate cancel".split())  # noqa: SIM905
_SIBILANT_PLURAL = re.compile(r"(?<=x)es$|(?<=ss|sh)es$|(?<=[nt]ch)es$")
_MAX_WORDS = 8


class Spelling(NamedTuple):
    home: Shape
    """The collection that it would be about."""
    kept: int
    """How many of the home's segments the route has as they are."""
    verb: tuple[str, ...]
    key_index: int | None = None
    """The segment that would name the entity."""

    @property
    def noun(self) -> str:
        return noun_of(self.home[-1] or "")

    @property
    def meaning(self) -> Meaning:
        """`read` and `action` stand for any other question about an entity, and any other verb."""
        first, rest = _MEANINGS.get(self.verb[0]), self.verb[1:]
        if first in ("get", "list") and rest == ("all",):
            return "list"
        if self.verb[0] == "by" or (first == "get" and rest[:1] in (("by",), ("one",), ("info",))):
            return "get"
        if first and (not rest or rest == ("by", "id")):
            return first
        return "read" if first in ("get", "list") or self.verb[0] == "count" else "action"

    @property
    def names_a_change(self) -> bool:
        return self.verb[0] in _ACTIONS or _MEANINGS.get(self.verb[0]) in ("create", "update", "delete")


def spellings_of(tool: Tool) -> list[Spelling]:
    """Those with a plain verb come first, and then those with the longest noun."""
    shape = shape_of(tool)
    found = list(_spellings(shape, None))
    if shape[-1] is None:
        found += _spellings(shape[:-1], len(shape) - 1)
    elif len(shape) > 2 and shape[-2] is None and shape[-3] and (verb := _words(shape[-1])):
        # Any other word after an id is an action or a part of the entity, as plain REST has them.
        spelling = Spelling(shape[:-2], len(shape) - 2, verb, len(shape) - 2)
        found += [spelling] if spelling.meaning in ("update", "delete") or verb == ("get",) else []
    return sorted(found, key=lambda it: (it.meaning in ("read", "action"), len(it.verb)))


def _words(segment: str) -> tuple[str, ...]:
    return words_of(segment.removesuffix(".json"))


def _spellings(shape: Shape, key_index: int | None) -> Iterator[Spelling]:
    if not shape or not shape[-1]:
        return
    kept = len(shape) - 1
    stem, _, last = shape[-1].removesuffix(".json").replace(":", ".").rpartition(".")
    above, words = (*shape[:-1], stem) if stem else shape[:-1], _words(last)
    if not 0 < len(words) <= _MAX_WORDS:
        return
    if above and above[-1]:
        yield Spelling(above, kept, words, key_index)
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            noun, verb = singular(_SIBILANT_PLURAL.sub("", "-".join(words[start:end]))), words[:start] + words[end:]
            if verb and words[start] != "by" and words[start] not in _MEANINGS and "by" not in words[:start]:
                is_above = above and noun_of(above[-1] or "") == noun_of(noun)
                yield Spelling(above if is_above else (*above, _plural(noun)), kept, verb, key_index)


def _plural(noun: str) -> str:
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s" * (not noun.endswith("s"))
