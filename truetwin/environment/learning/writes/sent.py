"""Which argument of a write a field comes from, and what becomes of that on the way."""

import re
from collections.abc import Iterator
from itertools import product

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import At, Constant, Guess, Name, Rows, apply, guess
from truetwin.environment.language.primitives import PRIMITIVES
from truetwin.environment.learning.evidence import MIN_FORMULA_EXAMPLES, name_gain
from truetwin.environment.learning.generated import now_like
from truetwin.environment.learning.pool import Wanted
from truetwin.environment.learning.types.layout import plain_name
from truetwin.environment.learning.types.sites import is_own_key
from truetwin.environment.learning.writes.examples import SentValue, Write, is_stamp, is_version
from truetwin.environment.learning.writes.unsent import change_of, list_edit
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, are_scalars, is_blank, list_at, same
from truetwin.values.pointers import ABSENT, Place

_MIN_SORTED_LISTS = 3
_AMOUNT = re.compile(r"-?[0-9]+\.([0-9]{2,})")


def _given(write: Write, place: Place, wanted: Wanted) -> Wanted:
    source = Name(write.root, place)
    return {at: value for at, value in wanted.items() if source.evaluate(write.search.contexts[at]) is not ABSENT}


def arrival(write: Write, name: str, wanted: Wanted) -> SentValue | None:
    place = write.places.get(name)
    if place in write.is_sent and place:
        given = _given(write, place, wanted)
        known = write.taught.known.get((write.kind, name))
        untried = known.stored if known and known.place == place else _stored_alike(write, name, place)
        return SentValue(place, _in_order(write, name, _stored(write, name, place, given) if given else untried, given))
    is_numbered = name in write.kind.key[:1] and is_own_key(name)
    taken = {place for other, place in write.places.items() if plain_name(other) != plain_name(name)}
    if not write.is_create and write.search.gives(Name("self", (name,)), wanted):
        # What only names the entity, by this field or by another, does not set it.
        naming = {at for address in write.world.timeline.addresses.of[write.endpoint] for _, at in address.fields}
        taken |= {at[:depth] for at in naming for depth in range(len(at) + 1)}
    for other in sorted(write.is_sent - taken, key=lambda at: (-name_gain(name, str(at[-1:])), len(at))):
        is_apt = (
            write.is_main
            and other
            and (
                not is_numbered
                or name_gain(name, str(other[-1]))
                or any(type(value) is str for value in wanted.values())
            )
        )
        given = _given(write, other, wanted) if is_apt else {}
        if given and not _is_kept(write, name, given) and (stored := _converted(write, name, other, given)):
            return SentValue(other, stored)
    known = write.taught.known.get((write.kind, name))
    if known and place and not write.each and known.envelope == write.envelope and known.place not in write.is_sent:
        return SentValue(known.place, guess(known.stored, known.stored != Name(write.root, known.place)))
    return SentValue(place, guess(_stored_alike(write, name, place))) if place else None


def _is_kept(write: Write, name: str, wanted: Wanted) -> bool:
    """Whether the field was known to hold these values before the calls."""
    rows = (write.search.contexts[at].names["self"] for at in wanted)
    is_known = not write.is_create and all(name not in row.guessed for row in rows)
    return is_known and write.search.gives(Name("self", (name,)), wanted)


def _in_order(write: Write, name: str, stored: Expression, given: Wanted) -> Expression:
    """Sorted, if the field's lists always are."""
    lists = [held for held in write.world.relations.values[write.kind][name] if type(held) is list and len(held) > 1]
    is_sorted = len(lists) >= _MIN_SORTED_LISTS and all(
        are_scalars(held) and PRIMITIVES["sorted"](held) == held for held in lists
    )
    ordered = apply("sorted", stored)
    is_new_order = any(
        not same(Name(write.root, write.places[name]).evaluate(write.search.contexts[at]), value)
        for at, value in given.items()
    )
    return ordered if is_sorted and is_new_order and write.search.gives(ordered, given) else stored


def _stored_alike(write: Write, name: str, place: Place) -> Expression:
    """A member that no example shows arriving is stored as the field's other values are."""
    source, values = Name(write.root, place), write.world.relations.values[write.kind][name]
    clock = next((any_clock(value) for value in values if type(value) is str), None)
    if clock and clock.separator in ("T", " "):
        return apply("clock", source, clock.separator, clock.digits, clock.zone)
    amounts = [_AMOUNT.fullmatch(value) for value in values if type(value) is str]
    if (
        len(amounts) > 1
        and len(digits := {amount and len(amount[1]) for amount in amounts}) == 1
        and None not in digits
    ):
        return apply("decimal", source, digits.pop())
    named = write.world.relations.references[write.kind].get(name)
    if named and not write.is_create and any(type(value) is list for value in values):
        return apply("relink", Name("self", (name,)), source, named[1])
    return apply("keys", source, named[1]) if named else source


def _converted(write: Write, name: str, place: Place, given: Wanted) -> Expression | None:
    """The field as a function of one argument, and perhaps of what it held."""
    search, source = write.search, (write.root, *place)
    own = [match for match in search.matches(given) if match.source[: len(source)] == source]
    is_named = place == write.places.get(name)
    if not is_named:
        # A member of an object is tried by itself, since another call may leave it out.
        own = [found for found in own if found.source[len(source) :][:1] in ((), (0,))]
    added = apply("union", Name("self", (name,)), _stored_alike(write, name, place))
    is_addition = (
        write.endpoint.tool.method == "POST" and plain_name(name) in write.endpoint.nouns[:1] and not write.is_create
    )
    if is_addition and search.gives(added, given):
        return added
    is_order = is_named and any(_is_order(Name(write.root, place).evaluate(search.contexts[at])) for at in given)
    if is_order and name in write.world.relations.references[write.kind]:
        alike = _stored_alike(write, name, place)
        if ordered := next((form for form in (alike, apply("sorted", alike)) if search.gives(form, given)), None):
            return ordered
    if best := search.best(str(place[-1]) if is_named else name, given, own):
        if is_named and best[1] == Name(write.root, place):
            return (
                _stored_alike(write, name, place) if search.gives(_stored_alike(write, name, place), given) else best[1]
            )
        return best[1]
    if is_named and search.gives(alike := _stored_alike(write, name, place), given):
        return alike
    for expression in _combinations(write, name, Name(write.root, place), given):
        is_change = write.is_create or not search.gives(Name("self", (name,)), given)
        is_telling = is_named or (
            is_change and any(value is not ABSENT and not is_blank(value) for value in given.values())
        )
        if is_telling and search.gives(expression, given):
            return expression
    return None


def _is_order(sent: Json) -> bool:
    """As `{"add": [7]}` and `[["add", [7]]]` are."""
    return type(sent) is dict or list in map(type, list_at(sent))


def _combinations(write: Write, name: str, argument: Name, given: Wanted) -> Iterator[Expression]:
    held, relations = Name("self", (name,)), write.world.relations
    sample = next((value for value in given.values() if value is not ABSENT and value is not None), None)
    forms: list[Expression] = [argument]
    if named := relations.references[write.kind].get(name):
        other, key = named
        for label in (label for label in relations.values[other] if label in vocabulary.LABELS or label == key):
            found = At(Rows(other.name, ((label, apply("keys", argument, label)),)), (key,))
            forms.append(found if type(sample) is list else apply("first", found))
    yield from forms[1:]
    if type(sample) is list:
        yield from (apply("sorted", form) for form in forms[1:])
    if write.is_create:
        return
    if type(sample) is list:
        for form, function in product(forms, ("union", "append", "without")):
            yield apply(function, held, form)
            yield apply("sorted", apply(function, held, form))
    members = next(
        (item for value in given.values() if type(value) is list for item in value if type(item) is dict), {}
    )
    for member in list(members)[:4]:
        yield from (apply("put", held, argument, member), apply("without", held, argument, member))
    if type(sample) is dict:
        yield from (apply("merge", held, argument), apply("without", held, argument))
    if type(sample) in (int, float):
        yield from (apply("add", held, argument), apply("subtract", held, argument))


def _stored(write: Write, name: str, place: Place, given: Wanted) -> Expression:
    search, held = write.search, Name("self", (name,))
    stamp = now_like(name, [(write.examples[at][0], value) for at, value in given.items()])
    if stamp and is_stamp(name):
        return stamp
    if not write.is_create and is_version(name) and not search.gives(Name(write.root, place), given):
        return change_of(write, name, given, is_sendable=False)
    if converted := _converted(write, name, place, given):
        return converted
    if not write.is_create and (search.gives(held, given) or list_edit(write, name, given)):
        return held if search.gives(held, given) else list_edit(write, name, given) or held
    found = search.explain(name, given)
    is_unmoved = isinstance(found, Constant) or (isinstance(found, Guess) and isinstance(found.candidate, Constant))
    is_masked = (len(given) > 1 and isinstance(found, Constant)) or all(
        value is None or set(str(value)) <= set("*") for value in given.values()
    )
    return (
        guess(found if is_masked else _stored_alike(write, name, place))
        if is_unmoved
        else guess(found, len(given) < MIN_FORMULA_EXAMPLES)
    )
