"""What a comparison of one step found: its differences, cut short and masked, and what it accepted."""

from collections import Counter as Tally

from truetwin.messages.verdicts import Category, Counter, Difference, Normalised
from truetwin.values.jsonvalue import Json, dumps, well_formed
from truetwin.values.pointers import ABSENT, Place, pointer_of
from truetwin.values.secrets import MASK, is_credential_name, masked

MAX_DIFFERENCES = 20
MAX_VALUE_UNITS = 120


def shortened(text: str, units: int = MAX_VALUE_UNITS) -> str:
    """Cut after so many UTF-16 units, and never inside a character."""
    head = text[: units + 1].encode("utf-16-le")
    return text if len(head) <= 2 * units else head[: 2 * units].decode("utf-16-le", "ignore") + "…"


def shown(value: Json, place: Place) -> str | None:
    """A value as a report gives it. Masking comes first, so that a cut cannot leave half a secret."""
    if value is ABSENT:
        return None
    secret = any(type(token) is str and is_credential_name(token) for token in place)
    return shortened(dumps(MASK if secret else masked(value)))


class Findings:
    def __init__(self) -> None:
        self.differences: list[Difference] = []
        self.categories: dict[Category, None] = {}
        self.total = 0
        self._accepted: Tally[Counter] = Tally()

    def add(self, difference: Difference) -> None:
        self.total += 1
        self.categories[difference.category] = None
        if self.total <= MAX_DIFFERENCES:
            self.differences.append(difference)

    def remark(self, category: Category, place: Place, live: str | None = None, env: str | None = None) -> None:
        """A difference whose two sides are described in words."""
        self.add(Difference(category, well_formed(pointer_of(place)), live, env))

    def differ(self, category: Category, place: Place, live: Json = ABSENT, env: Json = ABSENT) -> None:
        """A difference between two values."""
        if self.total < MAX_DIFFERENCES:
            self.remark(category, place, shown(live, place), shown(env, place))
        else:
            self.add(Difference(category, ""))

    def accept(self, counter: Counter) -> None:
        self._accepted[counter] += 1

    @property
    def normalised(self) -> Normalised:
        return Normalised(**{str(name): count for name, count in self._accepted.items()})
