"""What a search is offered of the data: the fields of a row, and counts, sums and lists over rows."""

from collections.abc import Iterator

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import (
    At,
    Name,
    Where,
    apply,
)
from truetwin.environment.language.primitives import is_number
from truetwin.environment.learning.history.timeline import SAMPLED_ENTITIES
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.search import Search
from truetwin.environment.learning.types.sites import Kind
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, fingerprint, is_scalar
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT

_MAX_STATES = 6
"""The values that a field may have, and still be taken for a state by which children are counted."""
SAMPLED_VALUES = 20


def offer_row(
    search: Search, world: World, kind: Kind, root: str, cost: float, follows: bool = True, is_copied: bool = False
) -> None:
    """The fields of a bound row, and those of the rows that it names."""
    relations, lookups = world.relations, world.timeline.addresses.lookup_fields()[kind]
    for name in relations.values[kind]:
        is_specific = is_copied or name in kind.key or name[:1] == "@" or relations.is_identifying(kind, name)
        search.offer(
            Name(root, (name,)),
            cost - 0.1 * (name in kind.key) - 0.2 * (name in lookups),
            name,
            (root, name),
            is_specific,
        )
    if not follows:
        return
    for name, (other, key) in relations.references[kind].items():
        for inner in (inner for inner in relations.values[other] if inner != key):
            is_specific = inner[:1] == "@" or relations.is_identifying(other, inner)
            spoken = inner if name[:1] == "@" else f"{name.removesuffix('_id')}_{inner}"
            search.offer(Name(root, (name, inner)), cost + 1, spoken, (root, name, inner), is_specific)


def states_of(world: World, kind: Kind) -> Iterator[tuple[str, Json]]:
    """Each flag and each state of a type, with a value that it takes."""
    for name, values in world.relations.values[kind].items():
        runs = (
            run
            for entity in world.relations.entities[kind][:SAMPLED_ENTITIES]
            for run in world.histories.of[entity].runs.get(name, ())
        )
        distinct = {fingerprint(run.value): run.value for run in runs if run.value is not ABSENT}
        is_state = all(type(value) is str and value.replace("_", "").isalpha() for value in distinct.values())
        is_state &= len(distinct) < len(values) or not vocabulary.STATE_WORDS.isdisjoint(words_of(name))
        if distinct and all(type(value) is bool for value in distinct.values()):
            yield from ((name, True), (name, False))
        elif is_state and len(distinct) <= _MAX_STATES and name[:1] != "@" and name not in kind.key:
            yield from ((name, value) for value in distinct.values())


def offer_aggregates(search: Search, world: World, kind: Kind, rows: Expression, cost: float) -> None:
    """Counts, sums and lists over some rows of a type."""
    source = (kind.name,)
    search.offer(apply("count", rows), cost, f"{kind.name} count", source)
    search.offer(apply("filled", rows), cost + 1, f"has {kind.name}", source)
    for name, value in states_of(world, kind):
        spoken = value if type(value) is str else name if value else f"un{name} not"
        counted = Where(rows, apply("eq", Name("item", (name,)), value))
        search.offer(apply("count", counted), cost + 0.5, f"{spoken} {kind.name}", (*source, name))
        if kind.key:
            search.offer(At(counted, kind.key[:1]), cost + 1, kind.name, (*source, name))
        if value in vocabulary.END_STATES:
            others = Where(rows, apply("not", counted.test))
            search.offer(apply("count", others), cost + 0.6, f"open {kind.name}", (*source, name))
    for name, values in world.relations.values[kind].items():
        known = [value for value in values[:SAMPLED_VALUES] if value is not ABSENT and value is not None]
        column, spoken = At(rows, (name,)), f"{kind.name} {name}"
        if name in kind.key[:1] or name in vocabulary.LABELS:
            for expression in (column, apply("reversed", column), apply("sorted", column)):
                search.offer(expression, cost + 0.1 * (expression is not column), kind.name, (*source, name))
        elif known and all(map(is_number, known)) and name not in world.relations.references[kind]:
            search.offer(apply("sum", column), cost + 1, spoken, (*source, name))
        if known and all(type(value) is list and all(map(is_scalar, value)) for value in known):
            search.offer(apply("sorted", apply("distinct", column)), cost + 1, spoken, (*source, name))
