"""Learning how a write's answer shows the entity that it stored."""

from collections.abc import Sequence
from typing import NamedTuple

from truetwin.environment.learning.merging import is_respelled_clock, is_unloaded
from truetwin.environment.learning.observations import Change
from truetwin.environment.learning.timeline import Seen
from truetwin.environment.plans import Reply
from truetwin.environment.rejections import mentions
from truetwin.values.clocks import ClockFormat, clock_of
from truetwin.values.jsonvalue import Json, is_empty, same
from truetwin.values.pointers import leaves, objects_in


class TypeFields(NamedTuple):
    """What the reads of a type show."""

    of_items: frozenset[str] = frozenset()
    of_lists_only: frozenset[str] = frozenset()
    late: frozenset[str] = frozenset()
    """Shown only by reads after the first write."""


def learn_reply(seen: Seen, changes: Sequence[Change], known: TypeFields, creates: bool) -> Reply:
    first, ordinal = changes[0].shown, seen.ordinal
    if not first.fields:
        sent, key = changes[0].members, changes[0].after.id
        echoes = tuple(place for place, it in objects_in(seen.value) if place and sent and it.keys() == sent.keys())
        texts = (it for _, it in leaves(seen.value or (seen.success and seen.success.body.text)) if type(it) is str)
        quoted = first.holds == "nothing" and any(mentions(it, key) for it in texts)
        return Reply(ordinal, first.holds, first.place, echoes=echoes, recorded_id=key if quoted else "")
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
