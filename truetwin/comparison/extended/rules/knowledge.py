"""What one probe's answers have shown so far. It changes only by lessons, so that the log can rebuild it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truetwin.comparison.pairing import OneToOne
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.names import is_number_text

ANY_TYPE = ""
"""Where the ids go that do not overlap between types: all but small integers."""
_MAX_SMALL_DIGITS = 12
"""No table counts this far, so a longer number was drawn for the whole server."""

_NO_FACTS: dict[str, None] = {}


class AcceptedPart(NamedTuple):
    """A rule, and the two values or pieces of text that it accepts."""

    rule: str
    live: str
    env: str


class Agreement(NamedTuple):
    """Why two values agree, and what follows for later ones if they do."""

    reasons: tuple[AcceptedPart, ...] = ()
    lessons: tuple[IdPair | Lesson, ...] = ()

    def plus(self, other: "Agreement") -> "Agreement":
        return joined([self, other])


EQUAL = Agreement()


def accepted(rule: str, live: str, env: str, *lessons: IdPair | Lesson) -> Agreement:
    return Agreement((AcceptedPart(rule, live, env),) if live != env else (), lessons)


def joined(parts: list[Agreement]) -> Agreement:
    reasons = tuple(reason for part in parts for reason in part.reasons)
    return Agreement(reasons, tuple(lesson for part in parts for lesson in part.lessons))


def is_small_number(text: str) -> bool:
    return len(text) <= _MAX_SMALL_DIGITS and is_number_text(text)


class Knowledge:
    def __init__(self) -> None:
        self._pairs: defaultdict[str, OneToOne] = defaultdict(OneToOne)
        self._guessed: dict[tuple[str, str], int] = {}
        self.offsets: defaultdict[str, set[int]] = defaultdict(set)
        self._facts: dict[tuple[str, str], dict[str, None]] = {}
        self.learned_at: dict[tuple[str, str], int] = {}
        self.renamed = 0
        """How many ids have been paired with other ones."""
        self.strings = self._pairs[ANY_TYPE]

    def pairs(self, type_name: str, live: str) -> OneToOne:
        """The map in which this value would be an id of this type."""
        return self._pairs[_scope(type_name, live)]

    def expected(self, type_name: str, live: str) -> str | None:
        return self.pairs(type_name, live).forward.get(live)

    def is_renamed(self, type_name: str, live: str) -> bool:
        return self.expected(type_name, live) not in (None, live)

    def guessed_at(self, type_name: str, live: str) -> int | None:
        """The record at which a reference made this id's pair, if no entity's own key has confirmed it since."""
        return self._guessed.get((_scope(type_name, live), live))

    def types_with(self, live: str, env: str) -> list[str]:
        return [name for name, pairs in self._pairs.items() if pairs.forward.get(live) == env]

    def tells_apart(self, types: Sequence[str], live: Sequence[str], env: Sequence[str]) -> bool:
        """Whether either list has an entity that the other lacks. Only the pairs that keys have shown count."""
        shown = [(ours, theirs) for ours in live for theirs in self._counterparts(types, ours)]
        shown += [(ours, theirs) for theirs in env for ours in self._counterparts(types, theirs, backward=True)]
        matched = [(ours, theirs) for ours, theirs in shown if ours in live and theirs in env]
        matched_live, matched_env = {ours for ours, _ in matched}, {theirs for _, theirs in matched}
        return any(ours not in matched_live and theirs not in matched_env for ours, theirs in shown)

    def _counterparts(self, types: Sequence[str], text: str, backward: bool = False) -> Iterator[str]:
        scopes = types if is_small_number(text) else [ANY_TYPE]
        for scope in scopes:
            pairs = self._pairs[scope]
            other = (pairs.backward if backward else pairs.forward).get(text)
            if other and (scope, other if backward else text) not in self._guessed:
                yield other

    @property
    def has_own_ids(self) -> bool:
        """Whether the environment has shown that its entities do not have the capture's ids."""
        return bool(self.fact("own-ids", ""))

    def fact(self, kind: str, about: str) -> dict[str, None]:
        """The values that were noted, in order. Empty if none."""
        return self._facts.get((kind, about), _NO_FACTS)

    def take(self, lesson: IdPair | Lesson, ordinal: int) -> bool:
        """Whether the lesson was news."""
        if isinstance(lesson, IdPair):
            return self._take_pair(lesson, ordinal)
        values = self._facts.setdefault((lesson.kind, lesson.about), {})
        is_news = lesson.value not in values
        values[lesson.value] = None
        return is_news

    def _take_pair(self, pair: IdPair, ordinal: int) -> bool:
        live, env, scope = pair.live, pair.env, _scope(pair.scope or ANY_TYPE, pair.live)
        pairs = self._pairs[scope]
        if pair.replaces:
            pairs.release(live, env)
        is_news = pairs.add(live, env)
        if pairs.forward.get(live) != env:
            return False
        self.renamed += is_news and live != env
        self.learned_at.setdefault((live, env), ordinal)
        if pair.guessed:
            if is_news:
                self._guessed[scope, live] = ordinal
            return is_news
        if is_small_number(live) and is_small_number(env):
            self.offsets[scope].add(int(env) - int(live))
        return self._guessed.pop((scope, live), None) is not None or is_news


def _scope(type_name: str, live: str) -> str:
    return type_name if is_small_number(live) else ANY_TYPE
