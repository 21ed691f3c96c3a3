"""Learning what each query parameter of a list does, by finding the roles under which its lines list what they did."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, product

from truetwin.environment.learning.types import Reading
from truetwin.environment.state import State
from truetwin.environment.views.roles import QUERY_ROLES, Role, Selection, Use, select

MAX_PARAMETERS = 12
MAX_COMBINATIONS = 500
MAX_LINES = 200
"""Roles are sought in this many lines of a tool, and then checked against all of them."""


def lists_as_recorded(roles: dict[str, Role], reading: Reading, state: State) -> bool:
    selected = select(roles, reading.seen.query, state.collection(reading.collection).values())
    return selected is not None and [entity.id for entity in selected.page] == list(reading.objects)


def learn_roles(readings: Sequence[Reading], state: State) -> dict[str, Role]:
    """Each line takes the first combination that explains it. A parameter on which two lines disagree is dropped."""
    lines = [reading for reading in readings if 0 < len(reading.seen.query) <= MAX_PARAMETERS][:MAX_LINES]
    uses = defaultdict(list)
    for reading in lines:
        listed = [state.collection(reading.collection)[key].fields for key in reading.objects]
        for name, value in reading.seen.query:
            uses[name].append(Use(value, listed))
    proposed = {
        name: [role for unit in QUERY_ROLES for role in unit.propose(name, used)] for name, used in uses.items()
    }
    merged: dict[str, Role | None] = {}
    for reading in lines:
        query = dict(reading.seen.query)
        choices = [[role for role in proposed[name] if role.apply(value, Selection())] for name, value in query.items()]
        combinations = (dict(zip(query, roles, strict=True)) for roles in islice(product(*choices), MAX_COMBINATIONS))
        found = next((roles for roles in combinations if lists_as_recorded(roles, reading, state)), {})
        for name, role in found.items():
            earlier = merged.setdefault(name, role)
            merged[name] = earlier and earlier.merged(role)
    return {name: role for name, role in merged.items() if role}


def only_arranges(roles: dict[str, Role], reading: Reading) -> bool:
    """Whether every parameter of the line sorts, pages or does nothing."""
    return all(name in roles and not roles[name].narrows for name, _ in reading.seen.query)
