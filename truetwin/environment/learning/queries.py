"""Learning what each query parameter of a list does, by finding the roles under which its lines list what they did."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from truetwin.environment.state import Collection
from truetwin.environment.views.base import Query
from truetwin.environment.views.filters import Filter
from truetwin.environment.views.operators import text_of
from truetwin.environment.views.references import References
from truetwin.environment.views.roles import Inert, Role, Selection, Use
from truetwin.environment.views.selecting import QUERY_ROLES, select, values_by_name

MAX_PARAMETERS = 12
MAX_COMBINATIONS = 500
MAX_LINES = 200
"""Roles are sought in this many lines of a tool, and then checked against all of them."""


class Listed(NamedTuple):
    """A recorded list: what it asked for, the ids that it gave, and the entities that it had to choose from."""

    query: Query
    ids: list[str]
    held: Collection
    references: References
    page_size: int | None = None

    def follows(self, roles: dict[str, Role]) -> bool:
        selected = select(roles, self.query, self.held.values(), self.page_size, self.references)
        return selected is not None and not selected.selection.inferred and [it.id for it in selected.page] == self.ids


def default_filter(lines: Sequence[Listed]) -> Query:
    """A parameter of other lines, with the one value that makes a bare list leave out what it does."""
    bare = next((line for line in lines if not line.query and 0 < len(line.ids) < len(line.held)), None)
    for name in dict.fromkeys(name for line in lines for name, _ in line.query) if bare else ():
        assert bare is not None
        query = ((name, text_of(bare.held[bare.ids[0]].fields.get(name))),)
        if bare._replace(query=query).follows({name: Filter(name)}):
            return query
    return ()


def learn_roles(lines: Sequence[Listed], suggested: Mapping[str, Role]) -> dict[str, Role]:
    """Each line takes the first combination that explains it. A parameter on which two lines disagree is dropped."""
    lines = [line for line in lines if 0 < len(line.query) <= MAX_PARAMETERS][:MAX_LINES]
    uses: defaultdict[str, list[Use]] = defaultdict(list)
    for line in lines:
        listed = [line.held[key].fields for key in line.ids]
        for name, values in values_by_name(line.query).items():
            uses[name] += [Use(value, listed, len(values) > 1) for value in values]
    proposed = {
        name: [role for unit in QUERY_ROLES for role in unit.propose(name, used)] for name, used in uses.items()
    }
    for name in proposed.keys() & suggested:
        proposed[name] = sorted((*proposed[name], suggested[name]), key=lambda role: isinstance(role, Inert))
    collections = {next(iter(line.held.values())).collection: line.held for line in lines if line.held}
    fields = {name for held in collections.values() for entity in held.values() for name in entity.fields}
    for roles in proposed.values() if fields else ():
        roles[:] = [
            it
            for it in roles
            if not isinstance(it, Filter) or not fields.isdisjoint((it.field, it.field.partition(".")[0]))
        ]
    merged: dict[str, Role | None] = {}
    for line in lines:
        query = dict(line.query)
        choices = [[role for role in proposed[name] if role.apply(value, Selection())] for name, value in query.items()]
        combinations = (dict(zip(query, roles, strict=True)) for roles in islice(product(*choices), MAX_COMBINATIONS))
        for name, role in next(filter(line.follows, combinations), {}).items():
            earlier = merged.setdefault(name, role)
            merged[name] = earlier and earlier.merged(role)
    return {name: role for name, role in merged.items() if role}
