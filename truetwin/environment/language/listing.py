"""A list: the page that a call's parameters ask for."""

from collections.abc import Mapping
from functools import partial

from truetwin.environment.language.conditions import Condition, Test, comparable, deepened, tests_in
from truetwin.environment.language.context import Context, Expression, Type
from truetwin.environment.language.expressions import Rows
from truetwin.environment.language.primitives import is_number
from truetwin.environment.language.roles import (
    Query,
    Role,
    roles_by_name,
    token_of,
)
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.language.syntax import SortKey, filter_named
from truetwin.errors import TruetwinError
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import ABSENT, Place


class UnknownEffectError(TruetwinError):
    """The call has an argument that could change which entities it reads or writes, in a way that was not learned."""

    def __init__(self, name: str, value_alone: bool = False) -> None:
        subject = f"this value of {name[:80]!r}" if value_alone else f"the argument {name[:80]!r}"
        super().__init__(f"The capture does not show what {subject} does here.")


def key_text(row: Row, context: Context) -> str:
    texts = []
    for part in context.types[row.type].key:
        texts += texts_of(context.read(row, part))
    return "/".join(texts)


class Listing(Expression, frozen=True, tag="listing"):
    """Gives the page that `args` ask for: its `items`, and what an envelope may say about it."""

    type: str
    source: Expression
    roles: dict[str, Role] = {}  # noqa: RUF012
    unproven: frozenset[str] = frozenset()
    """Parameters whose role no recorded call of this tool could have refuted."""
    unless_asked: tuple[Test, ...] = ()
    """Each holds unless the call has a condition on the same field."""
    order: tuple[SortKey, ...] = ()
    newest_first: bool = False
    ties_by_age: bool = False
    """Whether rows that tie in a sort which is asked for come oldest first, and not in the list's own order."""
    ranking: tuple[str, ...] = ()
    """Keys in their recorded order, where no field explains that."""
    limit: int | None = None
    max_limit: int | None = None
    """The largest page, whatever size is asked for."""
    folds_case: bool = False
    nulls_last: bool = False
    is_guess: bool = False
    selects_nulls: bool = False
    """Whether a null within a condition asks for the rows without a value, and not for all."""
    new_rows_unplaced: bool = False
    """Whether the capture leaves open where a row goes that a write made."""

    def query(self, parameters: Mapping[str, Json], kind: Type) -> Query:
        query = Query(kind, limit=self.limit, is_guess=self.is_guess)
        for name, value in parameters.items():
            roles = [self.roles[name]] if name in self.roles else roles_by_name(name, value, kind)
            if value is None and self.selects_nulls and "." in name and (found := filter_named(name, kind)):
                query.conditions.append(Test(found[0], "set" if found[1] == "ne" else "null", True))
                query.is_guess = True
            if value is not None and not any(role.apply(value, query) for role in roles):
                raise UnknownEffectError(name, name in self.roles)
            query.is_guess |= name not in self.roles or name in self.unproven
        if self.max_limit and query.limit:
            query.limit = min(query.limit, self.max_limit)
        if query.is_recursive:
            query.conditions = list(map(deepened, query.conditions))
        return query

    def conditions(self, query: Query) -> list[Condition]:
        if not self.unless_asked:
            return query.conditions
        asked = {place[0] for condition in query.conditions for test in tests_in(condition) for place in test.places}
        asked |= {place[0] for place in query.lifted}
        return [*query.conditions, *(test for test in self.unless_asked if test.places[0][0] not in asked)]

    def matches(self, rows: list[Row], query: Query, context: Context) -> list[Row]:
        for condition in self.conditions(query):
            rows = [row for row in rows if condition.holds(row, context)]
        order = query.order
        if query.descending is not None and order:
            order = [order[0]._replace(descending=query.descending), *order[1:]]
        if order and self.ties_by_age:
            rows = self._sorted(rows, order, context)
        else:
            rows = self._sorted(rows[::-1] if self.newest_first else rows, [*order, *self.order], context)
        if self.ranking and not order:
            ranks = {key: rank for rank, key in enumerate(self.ranking)}
            unranked = -1 if self.newest_first else len(ranks)
            rows = sorted(rows, key=lambda row: ranks.get(key_text(row, context), unranked))
        if query.ranked_by and not order:
            ranked = {row.serial: row for test in query.ranked_by for row in rows if test.holds(row, context)}
            return list(ranked.values())
        if query.ranking is not None:
            by_key = {key_text(row, context): row for row in rows}
            return [by_key[key] for key in query.ranking if key in by_key]
        is_descending = self.order[0].descending if self.order else self.newest_first
        return rows[::-1] if not order and query.descending not in (None, is_descending) else rows

    def _sorted(self, rows: list[Row], order: list[SortKey], context: Context) -> list[Row]:
        def rank(place: Place, row: Row) -> tuple[int, Json]:
            value = context.walk(row, place)
            is_null = value is None or value is ABSENT
            return (4 if self.nulls_last else -1, 0) if is_null else comparable(value, self.folds_case)

        for key in reversed(order):
            rows = sorted(rows, key=partial(rank, key.place), reverse=key.descending)
        return rows

    def evaluate(self, context: Context) -> Json:
        parameters = context.names["parameters"]
        query = self.query(parameters, context.types[self.type])
        rows = self.source.evaluate(context)
        rows = rows if type(rows) is list else []
        matches = self.matches(rows, query, context)
        start, limit = query.offset + (query.page or 0) * (query.limit or 0), query.limit
        if query.after is not None:
            keys = [texts_of(row.fields.get(query.kind.key[0])) for row in matches]
            context.doubt |= texts_of(query.after) not in keys
            start = keys.index(texts_of(query.after)) + 1 if texts_of(query.after) in keys else len(keys)
        if query.end is not None:
            limit = max(query.end - start, 0)
        if rows and query.conditions:
            tests = (test for condition in query.conditions for test in tests_in(condition))
            context.doubt |= any(_may_be_refused(test, rows) for test in tests)
        context.doubt |= query.is_guess or not self._knows_all(context, query)
        context.doubt |= self.new_rows_unplaced and len(matches) > 1 and context.store.writes > 0
        context.doubt |= query.page is not None and (query.limit is None or start >= max(len(matches), 1))
        return _page(rows, matches, start, limit)

    def _knows_all(self, context: Context, query: Query) -> bool:
        if not isinstance(self.source, Rows) or () in query.kind.whole:
            return True
        tests = [test for condition in self.conditions(query) for test in tests_in(condition)]
        asked = [(str(test.places[0][0]), test.value) for test in tests if test.operator == "eq"]
        return context.knows_all(self.type, [*self.source.wanted(context), *asked])

    def __str__(self) -> str:
        order = ", ".join("-" * key.descending + ".".join(map(str, key.place)) for key in self.order)
        parts = [str(self.source), *(f"unless asked, {test}" for test in self.unless_asked)]
        parts.append(f"by {order}" if order else "newest first" if self.newest_first else "oldest first")
        return f"page({'; '.join(parts)}{f'; {self.limit} at a time' if self.limit else ''})"


def _may_be_refused(test: Test, rows: list[Row]) -> bool:
    """Whether it asks for a word where rows hold numbers, or for a state that none of them is in."""
    name, word = str(test.places[0][0]), test.value
    if (
        test.operator not in ("eq", "gt", "gte", "lt", "lte")
        or len(test.places[0]) > 1
        or type(word) is not str
        or not word.isalpha()
    ):
        return False
    is_state = name in vocabulary.STATE_WORDS and all(row.fields.get(name) != word for row in rows)
    return is_state or is_number(rows[0].fields.get(name))


def _page(rows: list[Row], matches: list[Row], start: int, limit: int | None) -> Json:
    items = matches[start:] if limit is None else matches[start : start + limit]
    size = limit or len(matches) or 1
    number, end = start // size + 1, start + len(items)
    has_next, has_previous = end < len(matches), start > 0
    return {
        "items": items,
        "matches": matches,
        "all": rows,
        "total": len(matches),
        "count": len(items),
        "limit": limit,
        "offset": start,
        "end": end,
        "last_index": end - 1,
        "remaining": len(matches) - end,
        "number": number,
        "pages": max(-(-len(matches) // size), 1),
        "filled_pages": -(-len(matches) // size),
        "has_next": has_next,
        "is_beyond": start >= max(len(matches), 1),
        "has_previous": has_previous,
        "next_number": number + 1 if has_next else None,
        "previous_number": number - 1 if has_previous else None,
        "next_offset": end if has_next else None,
        "next_token": token_of(end) if has_next else None,
        "previous_token": token_of(max(start - size, 0)) if has_previous else None,
    }
