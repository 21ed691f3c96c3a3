"""What a write gives a field that it is not sent: a default, the next key, a clock, or a change."""

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import (
    Constant,
    Fresh,
    Guess,
    If,
    Name,
    Next,
    Now,
    Rows,
    apply,
    constant,
    guess,
    parts_of,
)
from truetwin.environment.language.primitives import is_number
from truetwin.environment.language.store import texts_of
from truetwin.environment.learning.evidence import MIN_EXAMPLES, name_gain
from truetwin.environment.learning.generated import fresh_like, now_like
from truetwin.environment.learning.history.histories import NEW, SELF
from truetwin.environment.learning.history.timeline import is_creation_clock
from truetwin.environment.learning.pool import Wanted
from truetwin.environment.learning.types.layout import plain_name, scope_name
from truetwin.environment.learning.writes.examples import Write, is_stamp, is_version
from truetwin.values import vocabulary
from truetwin.values.clocks import ClockFormat, any_clock
from truetwin.values.jsonvalue import Json, fingerprint, is_blank, is_scalar, same
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT

_MIN_KEY_LENGTH = 5
_MAX_COUNTER_DIGITS = 18
"""What fits into 64 bits."""
_SAMPLED_TOKENS = 20


def _is_free_text(write: Write, name: str) -> bool:
    """Whether what other entities hold says nothing of the default, as it would for a state."""
    words = words_of(name)[-1:]
    is_choice = not (vocabulary.STATE_WORDS | vocabulary.CHOICE_WORDS).isdisjoint(words)
    return not is_choice and name not in write.world.relations.references[write.kind]


def _is_count(name: str) -> bool:
    words = words_of(name.partition("#")[0]) or ("",)
    return not vocabulary.COUNT_WORDS.isdisjoint(words) or singular(words[-1]) != words[-1]


def _is_word(value: Json) -> bool:
    return value is None or type(value) in (bool, str)


def left_out(write: Write, name: str, wanted: Wanted, is_sendable: bool = False) -> Expression:
    return (
        _initial(write, name, wanted, is_sendable) if write.is_create else change_of(write, name, wanted, is_sendable)
    )


def _initial(write: Write, name: str, wanted: Wanted, is_sendable: bool) -> Expression:
    world, search = write.world, write.search
    values = world.relations.values[write.kind][name]
    usual, is_shared = world.usual(write.kind, name, prefer_blank=True)
    if counted := _addressed(write, name, wanted) or _next(write, name, wanted, values):
        return counted
    if not wanted:
        if world.types[write.kind.name].is_open and is_sendable:
            usual = ABSENT
        elif is_sendable and is_scalar(usual) and name in world.relations.references[write.kind]:
            usual = None
        elif is_sendable and is_number(usual) and values.count(usual) == 1:
            usual = None if world.blank_text is None else 0
        elif is_sendable and type(usual) is str and usual and (values.count(usual) == 1 or _is_free_text(write, name)):
            usual = world.blank_text
        elif type(usual) is int and _is_count(name) and name not in world.relations.references[write.kind]:
            usual = 0
        elif is_sendable and type(usual) in (list, dict):
            usual = type(usual)()
        return _unseen_initial(write, name, values) or guess(constant(usual), not is_shared or is_sendable)
    is_unique = name in write.kind.key[:1] or (world.relations.is_identifying(write.kind, name) and len(values) > 1)
    is_made = is_unique and name not in world.relations.references[write.kind]
    found = search.explain(name, wanted)
    is_explained = any(isinstance(part, (Name, Now)) for part in parts_of(found))
    if is_made and not is_explained and (fresh := fresh_like(name, list(wanted.values()), values[:_SAMPLED_TOKENS])):
        return fresh
    if name in write.kind.key[:1] and not is_explained and not write.kind.is_document:
        used = "".join(sorted(set(filter(str.isalnum, "".join(map(str, values[:50])))))) or "abcdef"
        return guess(Fresh(used, max(len(str(values[0])), _MIN_KEY_LENGTH)))
    if name in world.relations.references[write.kind] and isinstance(found, Fresh):
        return guess(constant(next(iter(wanted.values()))))
    if not is_unique and any(isinstance(part, Fresh) for part in parts_of(found)) and _repeats(values):
        return search.remembered(wanted, found) or found
    is_blank_default = isinstance(found, Constant) and (is_blank(found.value) or found.value == 0)
    is_fixed = not any(isinstance(part, (Name, Now, Fresh)) for part in parts_of(found))
    return guess(
        found,
        is_fixed
        and len(wanted) < MIN_EXAMPLES
        and not is_shared
        and not is_blank_default
        and found != constant(ABSENT),
    )


def _repeats(values: list[Json]) -> bool:
    """A token that two entities share is not random."""
    texts = [value for value in values if type(value) is str and value]
    return len(set(texts)) < len(texts)


def _addressed(write: Write, name: str, wanted: Wanted) -> Expression | None:
    """The parent that the call names, or the key of an entity that is made at its own address."""
    parent = write.world.timeline.addresses.parents.get(write.endpoint)
    if parent and name == f"@{parent.name}":
        return Name(parent.name, parent.kind.key[:1])
    if name not in write.kind.key[:1] or write.approach != NEW or not write.endpoint.ends_in_key or not wanted:
        return None
    given = Name("args", ("path", list(write.endpoint.slots)[-1]))
    return next((option for option in (given, apply("parse", given)) if write.search.gives(option, wanted)), None)


def _unseen_initial(write: Write, name: str, values: list[Json]) -> Expression | None:
    """For a field that no created entity was seen with: what its name and the other entities suggest."""
    known = [value for value in values if value is not ABSENT and value is not None]
    scopes = {
        plain_name(name): Name("args", ("path", param))
        for param, slot in write.endpoint.slots.items()
        if scope_name(slot) == name
    }
    if scopes:
        return next(iter(scopes.values()))
    if (
        known
        and len(known) == len(values)
        and (clock := any_clock(known[0]))
        and (is_stamp(name) or is_creation_clock(name))
    ):
        return guess(Now(ClockFormat.of(clock)))
    is_unique = (
        write.world.relations.is_identifying(write.kind, name)
        and name not in write.world.relations.references[write.kind]
    )
    fresh = fresh_like(name, known[:_SAMPLED_TOKENS]) if known and is_unique else None
    return fresh and guess(fresh, name not in write.kind.key)


def _next(write: Write, name: str, wanted: Wanted, values: list[Json]) -> Expression | None:
    """The next number of the type, or among the rows that share a parent."""
    world, numbers = write.world, list(wanted.values()) or values[:1]
    is_key = name in write.kind.key[:1]
    if not numbers or not all(
        type(number) is int or (type(number) is str and number.isdecimal() and len(number) <= _MAX_COUNTER_DIGITS)
        for number in numbers
    ):
        return None
    if not is_key and (name in world.relations.references[write.kind] or not wanted or any_clock(numbers[0])):
        return None
    parents = [field for field in world.relations.values[write.kind] if field[:1] == "@" or field in write.kind.key[1:]]
    groups = [
        [],
        parents,
        *([field] for field in world.relations.references[write.kind] if field != name and field[:1] != "@"),
    ]
    scores: list[tuple[int, bool, int, Rows, list[tuple[int, bool]]]] = []
    is_shared = not world.relations.is_identifying(write.kind, name) or bool(is_key and write.kind.key[1:])
    is_lookup = name in world.timeline.addresses.lookup_fields()[write.kind]
    if is_shared or (is_lookup and not is_key):
        groups = [*groups[1:], []]
    for group in groups:
        rows = Rows(write.kind.name, tuple((field, Name("self", (field,))) for field in group))
        steps = [_step(write, rows, name, at, int(value)) for at, value in wanted.items()]
        scores.append(
            (sum(step == 1 for step, _ in steps), all(step > 0 for step, _ in steps), -len(scores), rows, steps)
        )
    exact, is_rising, _, rows, steps = max(scores, key=lambda score: score[:3])
    is_lookup |= is_key
    is_counter = exact == len(wanted) and any(had for _, had in steps) and (len(wanted) > 1 or int(numbers[0]) > 2)
    if (not is_counter and not (is_lookup and (is_rising or is_key))) or (
        write.search.best(name, wanted or {0: ABSENT}, None if wanted else []) and not is_lookup
    ):
        return None
    if (
        wanted
        and is_lookup
        and not exact
        and any(name_gain(name, match.name) and match.source[:1] == ("args",) for match in write.search.matches(wanted))
    ):
        return None
    least = min(
        (
            int(number)
            for number in (*numbers, *values)
            if str(number).isdecimal() and len(str(number)) <= _MAX_COUNTER_DIGITS
        ),
        default=1,
    )
    # Numbers below the first that was handed out may belong to rows that the capture never showed.
    first = min((int(number) for at, number in wanted.items() if not write.examples[at][0].capture), default=least)
    counted = Next(rows, name, min(least, 1) if rows.match else first if is_key else least)
    return guess(apply("text", counted) if type(numbers[0]) is str else counted, not is_key and not is_counter)


def _step(write: Write, rows: Rows, name: str, at: int, number: int) -> tuple[int, bool]:
    """How far a number lies above those of the rows made before it, and whether there were any."""
    context = write.search.contexts[at]
    older = (row for row in rows.evaluate(context) if row.serial < write.examples[at][1].serial)
    held = [int(text) for row in older for text in texts_of(row.fields.get(name)) if text.isdecimal()]
    return number - max(held, default=0), bool(held)


def change_of(write: Write, name: str, wanted: Wanted, is_sendable: bool) -> Expression:
    search, held = write.search, Name("self", (name,))
    stamp = wanted and now_like(name, [(write.examples[at][0], value) for at, value in wanted.items()])
    # What an entity held before the first write that was seen is only a guess, and so proves nothing.
    known = {at: value for at, value in wanted.items() if name not in search.contexts[at].names["self"].guessed}
    if stamp and (is_stamp(name) or not known):
        return stamp
    if search.gives(held, wanted) and (known or not wanted):
        is_untried = all(value is ABSENT or is_blank(value) for value in wanted.values())
        default = write.taught.defaults.get((write.kind, name))
        if is_untried and write.replaces and (write.kind, name) in write.taught.known and default:
            return guess(default, not write.world.types[write.kind.name].is_open)
        return by_analogy(write, name, wanted)
    steps = [apply("add", held, 1), apply("subtract", held, 1)]
    if known and (step := next((step for step in steps if search.gives(step, known)), None)):
        return guess(step, len(known) < MIN_EXAMPLES and vocabulary.VERSION_WORDS.isdisjoint(words_of(name)))
    if len({fingerprint(value) for value in known.values()}) > 1 and search.gives(apply("not", held), known):
        return apply("not", held)
    if not write.endpoint.is_write:
        return _transitions(write, name, wanted)
    if edit := list_edit(write, name, wanted):
        return edit
    if is_version(name) and (renewed := _renewed(write, name)):
        return renewed
    allows = search.allows
    search.offer(held, 0.5, name, ("self", name), True)
    search.allows = lambda candidate: allows(candidate) and (bool(known) or candidate.source[:2] != ("self", name))
    found = search.explain(name, wanted)
    search.allows = allows
    is_fixed = not any(isinstance(part, (Name, Now, Fresh)) for part in parts_of(found))
    if is_fixed and (clock := any_clock(next(iter(wanted.values()), None))):
        # No write sets one time for ever.
        now = Now(ClockFormat.of(clock))
        return guess(apply("text", now) if type(next(iter(wanted.values()))) is str else now)
    has_arguments = any(len(place) > 1 for place in write.is_sent) and write.endpoint.tool.method in ("PUT", "PATCH")
    is_mostly_kept = sum(search.gives(held, {at: value}) for at, value in known.items()) > len(known) / 2
    if has_arguments and is_mostly_kept and not any(isinstance(part, (Name, Now)) for part in parts_of(found)):
        return guess(held)
    if is_fixed and not write.is_main and not all(type(value) in (str, bool) for value in wanted.values()):
        return guess(held)
    return guess(
        found,
        is_fixed
        and len(wanted) < MIN_EXAMPLES
        and (has_arguments or not write.is_main or type(found) is not Constant or not _is_word(found.value)),
    )


def by_analogy(write: Write, name: str, wanted: Wanted) -> Expression:
    """No example shows a change. If none could have, the clock of the last change moves all the same."""
    held, values = Name("self", (name,)), write.world.relations.values[write.kind][name]
    clock = next((any_clock(value) for value in values if value is not ABSENT and value), None)
    is_update = write.approach == SELF and write.endpoint.is_write and (bool(wanted) or not write.endpoint.deletes)
    stamp = wanted and now_like(name, [(write.examples[at][0], value) for at, value in wanted.items()])
    # An entity that was changed just before its delete has a clock that only looks like the delete's.
    if is_update and write.endpoint.deletes and is_stamp(name) and isinstance(stamp, Guess):
        return guess(held)
    if is_update and clock and is_stamp(name) and (stamp or not wanted):
        return stamp or guess(Now(ClockFormat.of(clock)))
    return (is_update and not wanted and is_version(name) and _renewed(write, name)) or held


def _renewed(write: Write, name: str) -> Expression | None:
    """Another version token."""
    texts = list(dict.fromkeys(held for held in write.world.relations.values[write.kind][name] if type(held) is str))[
        :_SAMPLED_TOKENS
    ]
    quote = '"' * all(text.endswith('"') for text in texts)
    fresh = fresh_like(name, texts) if texts else None
    return fresh or (apply("text", quote, Fresh("0123456789abcdef", 8), quote) if texts and "etag" in name else None)


def list_edit(write: Write, name: str, wanted: Wanted) -> Expression | None:
    """A list with one item added or replaced."""
    search, held, items = write.search, Name("self", (name,)), {}
    for at, value in wanted.items():
        before = held.evaluate(search.contexts[at])
        new = [item for item in value if type(before) is not list or item not in before] if type(value) is list else []
        if len(new) != 1:
            return None
        items[at] = new[0]
    item, first = search.explain(name, items, 1), next(iter(items.values()))
    if not any(isinstance(part, Name) for part in parts_of(item)):
        return None
    labels = (
        [member for member in first if member in (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS)]
        if type(first) is dict
        else []
    )
    edit = apply("put", held, item, labels[0]) if labels else apply("union", held, item)
    for expression in (edit, apply("sorted", edit, *labels[:1])):
        if search.gives(expression, wanted):
            return guess(expression, len(wanted) < MIN_EXAMPLES)
    return guess(edit)


def _transitions(write: Write, name: str, wanted: Wanted) -> Expression:
    """A state that moves on when it is read, as a job's does."""
    held: Expression = Name("self", (name,))
    moves = {
        held.evaluate(write.search.contexts[at]): value
        for at, value in wanted.items()
        if is_scalar(value) and not same(held.evaluate(write.search.contexts[at]), value)
    }
    expression = held
    for before, after in moves.items():
        expression = If(apply("eq", held, before), guess(constant(after), type(after) is not bool), expression)
    return expression
