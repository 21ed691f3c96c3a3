"""What a comparison of one step found: its differences, cut short and masked, and what it accepted."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import filterfalse, islice, starmap

from msgspec.structs import replace

from truetwin.messages.base import Frozen
from truetwin.messages.verdicts import COUNTER_OF_RULE, Acceptance, Category, Difference, Normalised
from truetwin.values.jsonvalue import Json, dumps, well_formed
from truetwin.values.pointers import ABSENT, Place, pointer_of
from truetwin.values.secrets import MASK, masked, passes_a_credential

MAX_DIFFERENCES = 20
MAX_ACCEPTANCES = 50
MAX_VALUE_UNITS = 120
_SHORT = 10**20
_is_shown_as_it_is = re.compile(rf"[ !#-<>-\[\]-~]{{0,{MAX_VALUE_UNITS - 2}}}").fullmatch
"""Short printable ASCII that has nothing to escape or to mask: no quote, backslash or equals sign."""


def shortened(text: str, units: int = MAX_VALUE_UNITS) -> str:
    """Cut after so many UTF-16 units, and never inside a character."""
    if text.isascii():
        return text if len(text) <= units else text[:units] + "…"
    head = text[: units + 1].encode("utf-16-le")
    return text if len(head) <= 2 * units else head[: 2 * units].decode("utf-16-le", "ignore") + "…"


def shown(value: Json, place: Place) -> str | None:
    """A value as a report gives it. Masking comes first, so that a cut cannot leave half a secret."""
    return _spot(place).show(value)


def _shown(value: Json) -> str | None:
    if type(value) is str:
        if _is_shown_as_it_is(value):
            return f'"{value}"'
    elif type(value) is int and -_SHORT < value < _SHORT:
        return str(value)
    return None if value is ABSENT else shortened(dumps(masked(value)))


def _hidden(value: Json) -> str | None:
    return None if value is ABSENT else dumps(MASK)


class _Spot(Frozen, frozen=True):
    pointer: str
    show: Callable[[Json], str | None]


@lru_cache(maxsize=1024)
def _spot(place: Place) -> _Spot:
    return _Spot(well_formed(pointer_of(place)), _hidden if passes_a_credential(place) else _shown)


@lru_cache(maxsize=256)
def normalised_of(accepted: tuple[tuple[str, int], ...]) -> Normalised:
    counts: Counter[str] = Counter()
    for rule, count in accepted:
        if rule in COUNTER_OF_RULE:
            counts[COUNTER_OF_RULE[rule]] += count
    return Normalised(**counts)


class Findings:
    def __init__(self) -> None:
        self.differences: list[Difference] = []
        self.categories: dict[Category, None] = {}
        self.total = 0
        self.acceptances: list[Acceptance] = []
        self.accepted: defaultdict[str, int] = defaultdict(int)
        """By rule. A user's rule that matched is here even if it had nothing to accept."""
        self.explainable = False
        """Whether a difference is of a kind that the extended rules explain."""
        self.header: str | None = None
        """The response header that is being compared, if it is not the body."""
        self.moves: dict[int, str | int] = {}
        """By depth, the environment's index or key on the way to the current place, where it is another."""

    def matched(self, kind: str, rules: Iterable[str]) -> None:
        for rule in rules:
            self.accepted[f"{kind} {rule}"] += 0

    def add(self, difference: Difference) -> None:
        self.total += 1
        self.categories[difference.category] = None
        if self.total <= MAX_DIFFERENCES:
            self.differences.append(difference)

    def remark(self, category: Category, place: Place, live: str | None = None, env: str | None = None) -> None:
        """A difference whose two sides are described in words."""
        moved = self._env_pointer(place) if self.moves else None
        self.add(Difference(category, self._pointer(place), live, env, self.header, moved))

    def unpaired(self, place: Place, live: int, env: int, pairs: Sequence[tuple[int, int]]) -> None:
        """Two lists of these lengths, of which some items have no partner."""
        taken = {ours for ours, _ in pairs}, {theirs for _, theirs in pairs}
        alone = (
            tuple(islice(filterfalse(held.__contains__, range(length)), MAX_DIFFERENCES))
            for held, length in zip(taken, (live, env), strict=True)
        )
        sides = f"{live} items", f"{env} items ({len(pairs)} paired)"
        self.add(Difference("length", self._pointer(place), *sides, None, self._env_pointer(place), *alone))

    def differ(self, category: Category, place: Place, live: Json = ABSENT, env: Json = ABSENT) -> None:
        """A difference between two values."""
        if self.total < MAX_DIFFERENCES:
            show = _spot(place).show
            self.remark(category, place, show(live), show(env))
        else:
            self.add(Difference(category, ""))

    def accept(
        self, rule: str, place: Place = (), live: Json = ABSENT, env: Json = ABSENT, learned_at: int | None = None
    ) -> None:
        self.accepted[rule] += 1
        if len(self.acceptances) < MAX_ACCEPTANCES:
            spot = _spot(place)
            found = Acceptance(rule, spot.pointer, spot.show(live), spot.show(env), learned_at)
            if self.header or self.moves:
                pointer, other = self._pointer(place), self._env_pointer(place)
                found = replace(found, pointer=pointer, header=self.header, env_pointer=other)
            self.acceptances.append(found)

    def _pointer(self, place: Place) -> str:
        return "" if self.header else _spot(place).pointer

    def _env_pointer(self, place: Place) -> str | None:
        return self._pointer(tuple(starmap(self.moves.get, enumerate(place)))) if self.moves else None
