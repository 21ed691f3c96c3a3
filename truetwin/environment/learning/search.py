"""The one search: the cheapest expression that gives the wanted value in every example."""

from collections import Counter
from collections.abc import Iterator

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import (
    Apply,
    Array,
    Each,
    Fresh,
    If,
    Name,
    Now,
    Object,
    apply,
    constant,
    guess,
    parts_of,
)
from truetwin.environment.language.primitives import PRIMITIVES, is_number, text_of
from truetwin.environment.learning.evidence import (
    MAX_STATE_WORD,
    MIN_EVIDENCE,
    MIN_EXAMPLES,
    MIN_FORMULA_EXAMPLES,
    SAME_NAME_GAIN,
    WORD_BITS,
    evidence,
    is_telling,
    name_gain,
    rarity,
)
from truetwin.environment.learning.generated import clock_in, fresh_like, now_like
from truetwin.environment.learning.pool import (
    CONSTANT_COST,
    CONVERTED_COST,
    DERIVED_COST,
    SENT_COST,
    Candidate,
    CandidatePool,
    Wanted,
)
from truetwin.environment.learning.texts import cover
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, fingerprint, is_blank, is_scalar, same
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT
from truetwin.values.tokens import base64_text, is_uuid

_MAX_DEPTH = 6
_MAX_MEMBERS = 60
_MAX_TEXT = 2000
_MAX_CONDITIONS = 12
_MAX_OPERANDS = 16
_PARTS, _MIN_HITS = 3, 0.8
"""With two odd examples, one of three parts is free of them."""


class Search(CandidatePool):
    def best(self, name: str, wanted: Wanted, among: list[Candidate] | None = None) -> tuple[float, Expression] | None:
        """The cheapest match that is likely to be more than chance, with its cost."""
        bits, is_constant = evidence(wanted.values()), _is_constant(wanted)
        ranked: list[tuple[float, int, Expression]] = []
        candidates = self.matches(wanted) if among is None else among
        for candidate in candidates:
            gain = name_gain(name, candidate.name)
            is_sent = candidate.source[:1] in (("args",), ("item",))
            if is_constant:
                is_likely = (candidate.is_specific or is_telling(next(iter(wanted.values())))) and (
                    gain == SAME_NAME_GAIN or bits >= (2 if is_sent else 3) - 2 * gain > -1
                )
                is_likely &= bits > 0 or gain == SAME_NAME_GAIN
            else:
                is_likely = bits + 1.5 * gain >= MIN_EVIDENCE - is_sent
            if is_likely:
                is_sure = gain == SAME_NAME_GAIN or bits + gain >= MIN_EVIDENCE
                is_apt = isinstance(candidate.expression, Apply) and candidate.expression.function in words_of(name)
                ranked.append(
                    (candidate.cost - gain - is_apt / 2, len(ranked), guess(candidate.expression, not is_sure))
                )
        return (
            (min(ranked)[0], min(ranked)[2])
            if ranked and any(value is not ABSENT for value in wanted.values())
            else None
        )

    def find(self, name: str, wanted: Wanted, depth: int = 0) -> Expression | None:
        """None if nothing explains every example."""
        if not wanted:
            return None
        best, is_constant = self.best(name, wanted), _is_constant(wanted)
        if best and best[0] < 0:
            return best[1]
        now = self.calls and now_like(name, [(self.calls[at], value) for at, value in wanted.items()])
        if now and not (best and any(isinstance(part, Now) and part.offset for part in parts_of(now))):
            return now
        if best and (not is_constant or best[0] < CONSTANT_COST):
            return best[1]
        composed = (
            self._clock(wanted) or self._text(wanted) or self._encoded(wanted) or self._structure(name, wanted, depth)
        )
        if composed or is_constant:
            return composed or constant(next(iter(wanted.values())))
        return self.arithmetic(wanted) or self._optional(name, wanted, depth)

    def explain(self, name: str, wanted: Wanted, depth: int = 0) -> Expression:
        """The best guess, if nothing explains every example."""
        values = list(wanted.values())
        is_made_up = self.calls is not None and not (
            self.best(name, wanted) or self._text(wanted) or self._encoded(wanted)
        )
        if is_made_up and (fresh := fresh_like(name, values)):
            return self._mostly(name, wanted, depth) or fresh
        found = self.find(name, wanted, depth) or self.conditional(name, wanted, depth)
        return found or self._mostly(name, wanted, depth) or guess(self.nearest(name, wanted))

    def _mostly(self, name: str, wanted: Wanted, depth: int) -> Expression | None:
        """What some of many examples suggest and nearly all bear out, so that one odd call does not hide a rule."""
        if len(wanted) < _PARTS * MIN_FORMULA_EXAMPLES:
            return None
        for start in range(_PARTS):
            found = self.find(name, dict(list(wanted.items())[start::_PARTS]), depth)
            if found and any(isinstance(part, Name) for part in parts_of(found)):
                hits = sum(_resembles(found, self.contexts[at], value) for at, value in wanted.items())
                if hits >= _MIN_HITS * len(wanted):
                    return guess(found)
        return None

    def remembered(self, wanted: Wanted, otherwise: Expression) -> Expression | None:
        """A value that follows from one argument by no known rule, as a hash does, for the recorded arguments."""
        tables: list[tuple[int, int, int, dict[str, Json], Expression]] = []
        for candidate in filter(self.allows, self.candidates):
            pairs = [(self.value(candidate, at), value) for at, value in wanted.items()]
            if (
                candidate.source[0] == "args"
                and candidate.cost <= SENT_COST
                and all(type(sent) is str for sent, _ in pairs)
            ):
                table = dict(pairs)
                if all(same(table[sent], value) for sent, value in pairs):
                    tables.append((len(table), -sum(map(len, table)), len(tables), table, candidate.expression))
        if not tables:
            return None
        *_, table, argument = min(tables)
        known = apply("lookup", dict(sorted(table.items())), argument)
        return guess(If(apply("given", known), known, otherwise))

    def nearest(self, name: str, wanted: Wanted) -> Expression:
        """What is right most often: something of the same name, the time, or the usual value."""
        counts = Counter(map(fingerprint, wanted.values()))
        usual = max(reversed(wanted.values()), key=lambda value: counts[fingerprint(value)])
        options: list[tuple[int, Expression]] = [
            (sum(same(self.value(candidate, at), value) for at, value in wanted.items()), candidate.expression)
            for candidate in self.candidates
            if candidate.cost <= CONVERTED_COST
            and isinstance(candidate.expression, Name)
            and self.allows(candidate)
            and name_gain(name, candidate.name) == SAME_NAME_GAIN
        ]
        timed = [
            now for at, value in wanted.items() if self.calls and (now := now_like(name, [(self.calls[at], value)]))
        ]
        options = [*((len(timed), now) for now in timed[:1]), *(option for option in options if option[0])]
        return max([*options, (counts[fingerprint(usual)], constant(usual))], key=lambda option: option[0])[1]

    def _clock(self, wanted: Wanted) -> Expression | None:
        """A clock that was sent, spelled anew."""
        example, clock = next(
            ((at, any_clock(value)) for at, value in wanted.items() if value is not ABSENT and value), (0, None)
        )
        if clock is None or clock.separator not in ("T", " ", ""):
            return None
        for candidate in self._plain(example, lambda value: type(value) in (str, int)):
            expression = apply("clock", candidate.expression, clock.separator, clock.digits, clock.zone)
            if candidate.source[:1] == ("args",) and candidate.cost <= SENT_COST and self.gives(expression, wanted):
                return expression
        return None

    def _text(self, wanted: Wanted) -> Expression | None:
        """Literal text around other values."""
        texts = list(wanted.values())
        if not all(type(text) is str and 1 < len(text) <= _MAX_TEXT for text in texts) or any_clock(texts[0]):
            return None
        examples, parts = list(wanted), []

        def lies_within(value: Json) -> bool:
            return type(value) in (str, int) and bool(text := text_of(value)) and str(text) in texts[0]

        for candidate in self._plain(examples[0], lies_within):
            spelled = [text_of(self.value(candidate, example)) or "" for example in examples]
            is_everywhere = all(part and part in text for part, text in zip(spelled, texts, strict=True))
            if is_everywhere and (
                len(set(spelled)) > 1 or (candidate.is_specific and candidate.cost <= CONVERTED_COST)
            ):
                parts.append((spelled, candidate.cost, candidate.expression))
        if self.calls and (timed := clock_in(texts, [self.calls[example] for example in examples])):
            parts.append((timed[0], 0, timed[1]))
        parts.sort(key=lambda part: (-len(set(part[0])), -sum(map(len, part[0])), part[1]))
        pieces = cover(texts, [(spelled, expression) for spelled, _, expression in parts[:20]])
        if not pieces or len(pieces) < 2 or all(type(piece) is str for piece in pieces):
            return None
        return guess(apply("text", *pieces), len(set(texts)) < MIN_EXAMPLES)

    def _encoded(self, wanted: Wanted) -> Expression | None:
        """Such a text in base64, as a global id is."""
        texts = {at: base64_text(value) for at, value in wanted.items()}
        found = self._text(texts) if all(texts.values()) else None
        return found and apply("base64", found)

    def _structure(self, name: str, wanted: Wanted, depth: int) -> Expression | None:
        """An object or a list, member by member. None if that adds nothing to a constant."""
        values = list(wanted.values())
        if depth >= _MAX_DEPTH or not any(values) or len({type(value) for value in values}) > 1 or is_scalar(values[0]):
            return None
        found: Expression
        if type(values[0]) is dict:
            names = dict.fromkeys(member for value in values for member in value)
            if names and all(map(is_uuid, names)):
                return self._entry(name, wanted, depth)
            if len(names) > _MAX_MEMBERS:
                return None
            parts = {member: {at: value.get(member, ABSENT) for at, value in wanted.items()} for member in names}
            found = Object({member: self.explain(member, part, depth + 1) for member, part in parts.items()})
            inner = list(found.members.values())
        elif mapped := self._each(name, wanted, depth):
            return mapped
        elif len({len(value) for value in values}) == 1 and len(values[0]) <= _MAX_MEMBERS:
            columns = ({at: value[index] for at, value in wanted.items()} for index in range(len(values[0])))
            found = Array(tuple(self.explain(name, column, depth + 1) for column in columns))
            inner = list(found.items)
        else:
            return None
        return None if all(type(part) is type(constant(0)) for part in inner) else found

    def _entry(self, name: str, wanted: Wanted, depth: int) -> Expression | None:
        """An object with one member, which is named by an id."""
        if any(len(value) != 1 for value in wanted.values()):
            return None
        key = self.best("id", {at: next(iter(value)) for at, value in wanted.items()})
        members = {at: next(iter(value.values())) for at, value in wanted.items()}
        return key and apply("entry", key[1], self.explain(name, members, depth + 1))

    def _each(self, name: str, wanted: Wanted, depth: int) -> Expression | None:
        """A list that was sent, with each item made into another."""
        pivot = next(example for example, value in wanted.items() if value)
        sources = self._plain(pivot, lambda value: type(value) is list and len(value) == len(wanted[pivot]))
        for source in (
            candidate
            for candidate in sources
            if candidate.source[:1] == ("args",) and candidate.cost <= SENT_COST and name_gain(name, candidate.name)
        ):
            lists = {example: self.value(source, example) for example in wanted}
            if any(type(items) is not list or len(items) != len(wanted[at]) for at, items in lists.items()):
                continue
            pairs = [(at, *pair) for at, items in lists.items() for pair in zip(items, wanted[at], strict=True)]
            inner = Search(
                [with_names(self.contexts[at], item=item) for at, item, _ in pairs],
                self.calls and [self.calls[at] for at, _, _ in pairs],
            )
            inner.offer_value("item")
            for outer in filter(self.allows, self.candidates):
                if outer.source[0] != "args":
                    inner.offer(outer.expression, outer.cost + 1, outer.name, outer.source, outer.is_specific)
            return Each(
                source.expression, inner.explain(name, dict(enumerate(item for _, _, item in pairs)), depth + 1)
            )
        return None

    def arithmetic(self, wanted: Wanted) -> Expression | None:
        if not all(map(is_number, wanted.values())) or evidence(wanted.values()) < 2 * MIN_EVIDENCE:
            return None
        pivot = max(wanted, key=lambda example: abs(wanted[example]))
        numbers = [
            candidate
            for candidate in self._plain(pivot, lambda value: is_number(value) and value != 0)
            if candidate.cost <= DERIVED_COST and not _is_key_name(candidate.name)
        ][:_MAX_OPERANDS]
        for function in ("multiply", "add", "subtract"):
            for left, right in ((a, b) for a in numbers for b in numbers if a is not b):
                if not same(PRIMITIVES[function](self.value(left, pivot), self.value(right, pivot)), wanted[pivot]):
                    continue
                expression = apply(function, left.expression, right.expression)
                if self.gives(expression, wanted):
                    return guess(expression, len(wanted) < MIN_FORMULA_EXAMPLES)
        return None

    def _optional(self, name: str, wanted: Wanted, depth: int) -> Expression | None:
        """Something that is there when it is sent, and else has one value."""
        blank = {at: value for at, value in wanted.items() if value is ABSENT or is_blank(value)}
        filled = {at: value for at, value in wanted.items() if at not in blank}
        if not blank or not filled or not _is_constant(blank):
            return None
        for candidate in self.matches(filled):
            is_blank_too = all(
                self.value(candidate, at) is ABSENT or is_blank(self.value(candidate, at)) for at in blank
            )
            if is_blank_too and (found := self.best(name, filled, [candidate])):
                return If(apply("filled", candidate.expression), found[1], constant(next(iter(blank.values()))))
        return None

    def conditional(self, name: str, wanted: Wanted, depth: int = 0) -> Expression | None:
        """One expression where a flag or a state has one value, and another elsewhere."""
        if depth > 1 or len(wanted) < MIN_EXAMPLES:
            return None
        for test, inside in self._conditions(name, wanted):
            sides = [{at: value for at, value in wanted.items() if (at in inside) == side} for side in (True, False)]
            then, otherwise = (self.find(name, side, _MAX_DEPTH - 1) for side in sides)
            if then and otherwise:
                is_untried = min(map(len, sides)) < MIN_EXAMPLES or self._had_one_value(test, inside)
                return guess(If(test, then, otherwise), is_untried)
        return None

    def _had_one_value(self, test: Expression, inside: set[int]) -> bool:
        """If an argument was only ever sent with one value, what followed may follow from that value alone."""
        if not isinstance(test, Apply) or test.function != "filled":
            return False
        return _is_constant({at: test.arguments[0].evaluate(self.contexts[at]) for at in inside})

    def _conditions(self, name: str, wanted: Wanted) -> Iterator[tuple[Expression, set[int]]]:
        tests: dict[frozenset[int], Expression] = {}
        plain = [
            candidate
            for candidate in self.candidates
            if candidate.cost <= CONVERTED_COST and isinstance(candidate.expression, Name) and self.allows(candidate)
        ]
        for candidate in sorted(plain, key=lambda option: (-_shares_stem(name, option, self, wanted), option.cost)):
            values = {at: self.value(candidate, at) for at in wanted}
            is_name = candidate.is_specific and candidate.source[:1] not in (("args",), ("item",))
            is_name |= candidate.source[:2] == ("args", "path")
            for value in dict.fromkeys(
                value
                for value in values.values()
                if type(value) in (bool, str) and rarity(value) <= WORD_BITS and not is_name
            ):
                inside = frozenset(at for at, other in values.items() if same(other, value))
                tests.setdefault(inside, apply("eq", candidate.expression, value))
            if candidate.source[:1] == ("args",):
                given = frozenset(at for at, value in values.items() if value is not ABSENT and not is_blank(value))
                tests.setdefault(given, apply("filled", candidate.expression))
        splits = [(test, set(inside)) for inside, test in tests.items() if 0 < len(inside) < len(wanted)]
        return iter(splits[:_MAX_CONDITIONS])


def _resembles(expression: Expression, context: Context, value: Json) -> bool:
    """Whether it gives the value, but for a random ending."""
    given, last = expression.evaluate(context), list(parts_of(expression))[-1]
    if isinstance(last, Fresh) and type(given) is type(value) is str:
        return len(given) == len(value) and value.startswith(given[: -last.length])
    return same(given, value)


def _shares_stem(name: str, candidate: Candidate, search: Search, wanted: Wanted) -> bool:
    """Whether a field's name is echoed in the candidate's name or values, as `closed_at` is in `state: closed`."""
    values = [search.value(candidate, example) for example in wanted]
    texts = [
        candidate.name,
        *(value for value in (*values, *wanted.values()) if type(value) is str and len(value) <= MAX_STATE_WORD),
    ]
    return any(
        name_gain(name, text) or (name_gain(candidate.name, text) and text != candidate.name and text not in values)
        for text in texts
    )


def with_names(context: Context, **names: Json) -> Context:
    return Context(context.types, context.views, context.store, context.names | names, context.now)


def _is_key_name(name: str) -> bool:
    return words_of(name)[-1:] in (("id",), ("pk",))


def _is_constant(wanted: Wanted) -> bool:
    first = next(iter(wanted.values()))
    return all(same(value, first) for value in wanted.values())
