"""Learning how a write's answer shows the entity that it stored."""

from collections.abc import Sequence
from typing import NamedTuple

from truetwin.environment.learning.merging import is_respelled_clock, is_unloaded
from truetwin.environment.learning.observations import Change
from truetwin.environment.plans import Reply
from truetwin.values.clocks import ClockFormat, clock_of
from truetwin.values.jsonvalue import Json, is_empty, same


class TypeFields(NamedTuple):
    """What the reads of a type show."""

    of_items: frozenset[str] = frozenset()
    of_lists_only: frozenset[str] = frozenset()
    late: frozenset[str] = frozenset()
    """Shown only by reads after the first write."""


def learn_reply(ordinal: int, changes: Sequence[Change], known: TypeFields, creates: bool) -> Reply:
    first = changes[0].shown
    if not first.fields:
        return Reply(ordinal, first.holds, first.place)
    changes = [change for change in changes if change.shown.fields]
    answered = dict.fromkeys(name for change in changes for name in change.shown.fields)
    hidden = {name for change in changes for name in change.after.fields if name not in change.shown.fields}
    fields = None
    if hidden or known.of_lists_only:
        fields = tuple(answered) + (() if hidden & known.of_items else tuple(sorted(known.of_items - answered.keys())))
    always = [name for name in answered if all(name in change.shown.fields for change in changes)]
    unloaded: dict[str, Json] = {}
    empties: dict[str, Json] = {}
    clocks: dict[str, ClockFormat] = {}
    members: dict[str, tuple[str, ...]] = {}
    for change in changes:
        for name, value in change.shown.fields.items():
            stored = change.after.fields.get(name)
            if is_empty(value) and is_empty(stored):
                if name not in change.members:
                    empties.setdefault(name, value)
            elif same(value, stored):
                continue
            elif (clock := clock_of(value, name)) and is_respelled_clock(name, value, stored):
                clocks.setdefault(name, ClockFormat.of(clock))
            elif is_unloaded(value):
                unloaded.setdefault(name, value)
            elif type(value) is dict:
                members.setdefault(name, tuple(value))
    required = tuple(name for name in always if creates or name not in known.late)
    pairs = (tuple(unloaded.items()), tuple(empties.items()), tuple(clocks.items()), tuple(members.items()))
    return Reply(ordinal, first.holds, first.place, fields, required, *pairs)
