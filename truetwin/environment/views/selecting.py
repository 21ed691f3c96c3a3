"""The table of query roles, and the entities that a query lists under some of them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.views.base import Query
from truetwin.environment.views.filters import Condition, Filter, Prefixed
from truetwin.environment.views.references import Held, References
from truetwin.environment.views.roles import After, Direction, End, Inert, Limit, Offset, Page, Role, Selection, Sort
from truetwin.environment.views.searches import Expression, Search
from truetwin.messages.state import Entity

QUERY_ROLES: tuple[type[Role], ...] = (
    *(Prefixed, Condition, Filter, Expression, Search),
    *(Direction, Sort, Limit, Offset, Page, End, After, Inert),
)
"""In order of preference. To add one, write its class and give it a row."""


class Selected(NamedTuple):
    page: Sequence[Entity]
    matches: Sequence[Entity]
    selection: Selection


def values_by_name(query: Query) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for name, value in query:
        values.setdefault(name, []).append(value)
    return values


def select(
    roles: Mapping[str, Role],
    query: Query,
    entities: Iterable[Entity],
    page_size: int | None = None,
    references: References | None = None,
) -> Selected | None:
    """The entities that a query lists, or None if the roles cannot compute it."""
    held, asked = list(entities), values_by_name(query)
    selection = Selection(held=[entity.fields for entity in held], limit=page_size)
    if references and held:
        selection.reach = lambda fields, name: references.reach(Held(held[0].collection, fields), name)
    for name, values in asked.items():
        role = roles.get(name)
        if not (role and (role.apply_several(values, selection) if values[1:] else role.apply(values[0], selection))):
            return None
    exclusive = [type(roles[name]) for name in asked if roles[name].exclusive]
    lone_direction = selection.descending is not None and not selection.orders
    if len(set(exclusive)) < len(exclusive) or lone_direction or (selection.page and not selection.limit):
        return None
    matches = _arranged(held, selection)
    if matches is None or not _place_page(matches, selection):
        return None
    start = selection.start
    return Selected(matches[start : start + selection.limit if selection.limit else None], matches, selection)


def _arranged(held: list[Entity], selection: Selection) -> list[Entity] | None:
    matches = held
    for test in selection.tests:
        matches = [entity for entity in matches if test(entity.fields)]
    for order in reversed(selection.orders):
        spellings = (name for entity in held for name in entity.fields if name.lower() == order.field.lower())
        name = order.field if not held or any(order.field in entity.fields for entity in held) else next(spellings, "")
        if not name:
            return None
        descending = order.descending if selection.descending is None else selection.descending
        key = replace(order, field=name).key
        matches = sorted(matches, key=lambda entity: key(entity.fields), reverse=descending)
    return matches


def _place_page(matches: Sequence[Entity], selection: Selection) -> bool:
    """Turns the other ways of bounding a page into an offset and a limit."""
    if selection.after is not None:
        ids = [entity.id for entity in matches]
        if selection.after not in ids:
            return False
        selection.offset += ids.index(selection.after) + 1
    if selection.end is not None:
        selection.limit = selection.end - selection.offset
    return selection.end is None or selection.end > selection.offset
