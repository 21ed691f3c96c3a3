"""What one probe has shown so far. It changes only by lessons, so that the log can rebuild it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache

from truetwin.comparison.one_to_one import OneToOne
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.names import is_number_text, singular, words_of

ANY_TYPE = ""
"""Where ids that are not integers go, since those do not overlap between types."""

_NO_FACTS: dict[str, None] = {}


@lru_cache(maxsize=4096)
def _nouns_ending(name: str) -> list[str]:
    """The longest first. A collection such as `boxes` or `statuses` is known by its name less the last letter."""
    words = [word for word in words_of(name) if word not in ("id", "ids", "uid")]
    endings = ("".join(words[start:]) for start in range(len(words)))
    return [noun for it in endings for noun in (singular(it), f"{it}e")]


class Knowledge:
    def __init__(self, nouns: Iterable[str], live_ids: Iterable[str], env_ids: Iterable[str]) -> None:
        ours, theirs = frozenset(live_ids), frozenset(env_ids)
        self.only_live, self.only_env = ours - theirs, theirs - ours
        """The string ids that one recording shows and the other does not."""
        self.nouns = frozenset(nouns)
        """The types that the recordings show to have integer ids."""
        self._pairs: defaultdict[str, OneToOne] = defaultdict(OneToOne)
        self._offsets: defaultdict[str, set[int]] = defaultdict(set)
        self._merged_into: dict[str, str] = {}
        self._facts: dict[tuple[str, str], dict[str, None]] = {}
        self.learned_at: dict[tuple[str, str], int] = {}
        self.renamed = 0
        self.strings = self._pairs[ANY_TYPE].forward
        """The live ids that are no integers."""
        self.noted_names: set[str] = set()
        """The names under which a fact can make two equal values differ."""
        self.types_in_texts: dict[str, str | None] = {}
        self.type_named = cache(self._type_named)

    def canonical(self, type_name: str) -> str:
        while type_name in self._merged_into:
            type_name = self._merged_into[type_name]
        return type_name

    def pairs(self, type_name: str, value: str) -> OneToOne:
        """The map in which this value would be an id of this type."""
        return self._pairs[self.canonical(type_name) if is_number_text(value) else ANY_TYPE]

    def expected(self, type_name: str, live: str) -> str | None:
        if not live.isdigit():
            return self.strings.get(live)
        return self.pairs(type_name, live).forward.get(live)

    def types_with(self, live: str, env: str) -> list[str]:
        return [name for name, pairs in self._pairs.items() if pairs.forward.get(live) == env]

    def fits_the_numbering(self, type_name: str, live: str, env: str) -> bool:
        """Whether two integers are as far apart as the ids of some known pair of the type, or none is known."""
        offsets = self._offsets.get(self.canonical(type_name))
        return is_number_text(env) and (not offsets or int(env) - int(live) in offsets)

    def _type_named(self, name: str) -> str | None:
        """The type that a name ends in: `favouriteBook` and `book_ids` both name `book`."""
        for noun in _nouns_ending(name) if self.nouns else ():
            if noun in self.nouns:
                return noun
        return None

    def is_renamed(self, type_name: str, live: str) -> bool:
        return self.expected(type_name, live) not in (None, live)

    def fact(self, kind: str, about: str) -> dict[str, None]:
        """The values that were noted, in order. Empty if none."""
        return self._facts.get((kind, about), _NO_FACTS)

    def take(self, lesson: IdPair | Lesson, ordinal: int) -> bool:
        """Whether the lesson was news."""
        if isinstance(lesson, IdPair):
            return self._take_pair(lesson, ordinal)
        if lesson.kind == "same-type":
            return self._merge(self.canonical(lesson.about), self.canonical(lesson.value))
        values = self._facts.setdefault((lesson.kind, lesson.about), {})
        if lesson.value in values:
            return False
        if lesson.kind in ("reference", "link", "sent-clock"):
            self.noted_names.add(lesson.about.rpartition(" ")[0] if lesson.kind == "sent-clock" else lesson.about)
        values[lesson.value] = None
        return True

    def _take_pair(self, pair: IdPair, ordinal: int) -> bool:
        live, env, type_name = pair.live, pair.env, pair.scope or ANY_TYPE
        pairs = self.pairs(type_name, live)
        if pair.replaces:
            pairs.release(live, env)
        if not pairs.add(live, env):
            return False
        if is_number_text(live) and is_number_text(env):
            self._offsets[self.canonical(type_name)].add(int(env) - int(live))
        self.renamed += live != env
        self.learned_at.setdefault((live, env), ordinal)
        return True

    def _merge(self, newer: str, older: str) -> bool:
        if newer == older:
            return False
        self._merged_into[newer] = older
        for live, env in self._pairs.pop(newer, OneToOne()).forward.items():
            self.renamed -= not self._pairs[older].add(live, env) and live != env
        self._offsets[older] |= self._offsets.pop(newer, set())
        return True
