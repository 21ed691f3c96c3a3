"""The expressions that a search chooses from, and which of them give a wanted value."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, field

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import (
    Name,
    apply,
)
from truetwin.environment.language.store import Row
from truetwin.environment.learning.evidence import (
    rarity,
)
from truetwin.environment.learning.recording.calls import Recorded, members_of
from truetwin.values.jsonvalue import Json, is_scalar, same
from truetwin.values.pointers import Place

Wanted = dict[int, Json]
"""By the number of the example. One that does not show the value is left out."""
SENT_COST, CONVERTED_COST, DERIVED_COST, CONSTANT_COST = 1, 2, 3, 3.5
"""An argument as it is; one function of it, or a field; a field of what a field names; a value that never changes."""
_CONVERSIONS: dict[type, tuple[str, ...]] = {
    str: ("trim", "lower", "upper", "title", "slug", "bare", "parse", "tail", "escape", "base64", "md5", "list"),
    int: ("text", "list"),
    float: ("text",),
    bool: ("not", "text"),
    list: ("sorted", "count", "first", "distinct", "json"),
    dict: ("json", "list"),
}


@dataclass(eq=False)
class Candidate:
    expression: Expression
    cost: float
    name: str
    """Of what it is made from."""
    source: Place = ()
    """The argument, or `self` and the field, that it reads."""
    is_specific: bool = False
    """Whether its value stands for one thing, so that even one match means something."""
    values: dict[int, Json] = field(default_factory=dict)


class CandidatePool:
    """Candidates are evaluated only as far as a wanted value needs."""

    def __init__(self, contexts: list[Context], calls: list[Recorded] | None = None) -> None:
        """With `calls`, one for each context, values may also be made up: clocks and tokens."""
        self.contexts, self.calls = contexts, calls
        self.candidates: list[Candidate] = []
        self.allows: Callable[[Candidate], bool] = lambda candidate: True
        self._indexes: dict[int, tuple[int, defaultdict[object, list[Candidate]]]] = {}

    def offer(
        self, expression: Expression, cost: float, name: str, source: Place = (), is_specific: bool = False
    ) -> None:
        self.candidates.append(Candidate(expression, cost, name, source, is_specific))

    def withdraw(self, sources: Container[Place]) -> None:
        self.candidates = [candidate for candidate in self.candidates if candidate.source not in sources]

    def offer_value(self, root: str) -> None:
        """Each part of a bound JSON value, as it is and converted."""
        kinds: defaultdict[Place, set[type]] = defaultdict(set)
        texts: defaultdict[Place, list[str]] = defaultdict(list)
        for context in self.contexts:
            for place, value in ((), context.names.get(root)), *members_of(context.names.get(root)):
                kinds[place].add(type(value))
                texts[place] += [value] if type(value) is str else []
        for place, found in kinds.items():
            if root == "args" and (not place or (place[1:] == () and place[0] not in ("body", "text"))):
                continue
            name, source = next((token for token in reversed(place) if type(token) is str), ""), (root, *place)
            self.offer(Name(root, place), SENT_COST, name, source, True)
            for function in dict.fromkeys(
                name for kind in _CONVERSIONS if kind in found for name in _CONVERSIONS[kind]
            ):
                self.offer(apply(function, Name(root, place)), CONVERTED_COST, name, source, True)
            if any("@" in text for text in texts[place]):
                for part in ("first", "last"):
                    self.offer(apply(part, apply("split", Name(root, place), "@")), CONVERTED_COST, name, source, True)
            if 0 in place:
                self.offer(
                    Name(root, tuple(token for token in place if token != 0)), CONVERTED_COST, name, source, True
                )

    def value(self, candidate: Candidate, example: int) -> Json:
        if example not in candidate.values:
            candidate.values[example] = candidate.expression.evaluate(self.contexts[example])
        return candidate.values[example]

    def gives(self, expression: Expression, wanted: Wanted) -> bool:
        return all(same(expression.evaluate(self.contexts[example]), value) for example, value in wanted.items())

    def matches(self, wanted: Wanted) -> list[Candidate]:
        pivot = next((example for example, value in wanted.items() if rarity(value)), next(iter(wanted)))
        indexed, index = self._indexes.get(pivot) or (0, defaultdict(list))
        for candidate in self.candidates[indexed:]:
            index[_bucket(self.value(candidate, pivot))].append(candidate)
        self._indexes[pivot] = len(self.candidates), index
        return [
            candidate
            for candidate in index.get(_bucket(wanted[pivot]), ())
            if self.allows(candidate) and all(same(self.value(candidate, at), value) for at, value in wanted.items())
        ]

    def _plain(self, example: int, wants: Callable[[Json], bool]) -> list[Candidate]:
        found = (candidate for candidate in self.candidates if self.allows(candidate))
        return [candidate for candidate in found if wants(self.value(candidate, example))]


def _bucket(value: Json) -> object:
    if type(value) is Row:
        return Row, value.serial
    return (type(value), len(value)) if not is_scalar(value) else value
