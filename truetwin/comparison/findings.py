"""What a comparison of one step found: its differences, cut short and masked, and what it accepted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sized
from itertools import starmap

from truetwin.comparison.pairing import Pairs, unpaired
from truetwin.messages.verdicts import COUNTER_OF_RULE, Acceptance, Category, Difference, Normalised
from truetwin.values.jsonvalue import Json, dumps, well_formed
from truetwin.values.pointers import ABSENT, Place, pointer_of
from truetwin.values.secrets import MASK, masked, passes_a_credential

MAX_DIFFERENCES = 20
MAX_ACCEPTANCES = 50
MAX_VALUE_UNITS = 120


def shortened(text: str, units: int = MAX_VALUE_UNITS) -> str:
    """Cut after so many UTF-16 units, and never inside a character."""
    head = text[: units + 1].encode("utf-16-le")
    return text if len(head) <= 2 * units else head[: 2 * units].decode("utf-16-le", "ignore") + "…"


def shown(value: Json, place: Place) -> str | None:
    """A value as a report gives it. Masking comes first, so that a cut cannot leave half a secret."""
    if value is ABSENT:
        return None
    return shortened(dumps(MASK if passes_a_credential(place) else masked(value)))


def normalised_of(accepted: tuple[tuple[str, int], ...]) -> Normalised:
    counts: Counter[str] = Counter()
    for rule, count in accepted:
        if rule in COUNTER_OF_RULE:
            counts[COUNTER_OF_RULE[rule]] += count
    return Normalised(**counts)


def request_difference(place: Place, live: Iterable[str], other: Iterable[str]) -> Difference:
    """In a diff: the two requests name different entities at this place."""
    values = shown(",".join(live), place), shown(",".join(other), place)
    return Difference("request", well_formed(pointer_of(place)), *values)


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
        self.add(Difference(category, self._pointer(place), live, env, self.header, self._env_pointer(place)))

    def unpaired(self, place: Place, live: Sized, env: Sized, pairs: Pairs) -> None:
        """Two lists of which some items have no partner."""
        alone = (tuple(indexes[:MAX_DIFFERENCES]) for indexes in unpaired(pairs, live, env))
        lengths = f"{len(live)} items", f"{len(env)} items ({len(pairs)} paired)"
        self.add(Difference("length", self._pointer(place), *lengths, None, self._env_pointer(place), *alone))

    def differ(self, category: Category, place: Place, live: Json = ABSENT, env: Json = ABSENT) -> None:
        """A difference between two values."""
        self.remark(category, place, shown(live, place), shown(env, place))

    def accept(
        self, rule: str, place: Place = (), live: Json = ABSENT, env: Json = ABSENT, learned_at: int | None = None
    ) -> None:
        self.accepted[rule] += 1
        if len(self.acceptances) < MAX_ACCEPTANCES:
            values = shown(live, place), shown(env, place)
            self.acceptances.append(
                Acceptance(rule, self._pointer(place), *values, learned_at, self.header, self._env_pointer(place))
            )

    def _pointer(self, place: Place) -> str:
        return "" if self.header else well_formed(pointer_of(place))

    def _env_pointer(self, place: Place) -> str | None:
        return self._pointer(tuple(starmap(self.moves.get, enumerate(place)))) if self.moves else None
