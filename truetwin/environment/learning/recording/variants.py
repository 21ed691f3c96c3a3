"""The parameters that change the shape of an answer, and not which entities it shows."""

import re

from truetwin.environment.learning.recording.calls import MEMBER_DEPTH, Endpoint, Recorded
from truetwin.environment.learning.recording.procedures import is_positional
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT, Place, value_at

_SAMPLED_ITEMS = 5


def _member_names(value: Json, depth: int = MEMBER_DEPTH) -> set[Place]:
    if type(value) is list:
        return {place for item in value[:_SAMPLED_ITEMS] for place in _member_names(item, depth)}
    if type(value) is not dict or not depth:
        return set()
    return {(name, *place) for name, member in value.items() for place in ((), *_member_names(member, depth - 1))}


def mark_variants(endpoint: Endpoint) -> None:
    """A parameter shapes the answer if its name or value names a member that only its answers have."""
    calls = endpoint.successes
    names = dict.fromkeys(name for call in calls for name in call.parameters)
    members = {call: _member_names(call.value.get("body")) for call in calls} if names else {}
    for name in names:
        is_pick = "".join(words_of(name)[:1]) in vocabulary.PICK_NAMES | vocabulary.OMIT_NAMES
        plain = [call for call in calls if name not in call.parameters]
        usual = {place for call in plain for place in members[call]}
        shown = set[Place]().union(*members.values())
        for call in calls:
            if name not in call.parameters:
                continue
            text = dumps(call.parameters[name])
            words = {*map(singular, words_of(text)), *map(singular, words_of(name))}
            if _keeps_only(text, members[call], usual or shown) or _lists_members(name, call, members[call]):
                endpoint.picks.add(name)
                call.is_partial = True
            new = [words_of(str(place[-1])) for place in members[call] - usual if place[:-1] in usual or not place[1:]]
            is_named = any(found and words.issuperset(map(singular, found)) for found in new)
            opened = [words_of(str(place[-2])) for place in members[call] - usual if place[:-1] in usual and place[1:]]
            is_named |= any(found and found == words_of(text) for found in opened)
            is_named |= all(type(call.value.get("body")) is not type(other.value.get("body")) for other in plain)
            is_named |= _blanks(call, name, plain)
            is_named |= any(found == (f"{name}d",) for found in new)
            is_pick &= text.lower().strip('["]') != "all"
            call.is_partial |= is_pick or any(f'"{word}":' in text.replace("\\", "") for word in vocabulary.PICK_NAMES)
            if usual and (is_named or (is_pick and members[call] - usual)):
                call.variant = (*call.variant, (name, text))
    for call in calls:
        call.is_partial |= any(is_positional(name) and call.parameters.get(name) for name in endpoint.picks)


def _keeps_only(text: str, shown: set[Place], usual: set[Place]) -> bool:
    """Whether an object has lost members, and has none left but its key and those that the text names."""
    named = set(re.findall(r"\w+", text))
    for outer in {place[:-1] for place in usual - shown}:
        left = {str(place[-1]) for place in shown if place[:-1] == outer}
        if left & named and left <= named.union(vocabulary.OWN_KEYS):
            return True
    return False


def _lists_members(name: str, call: Recorded, shown: set[Place]) -> bool:
    """Whether a positional argument names just the members of an object in the answer, but for its key."""
    asked = call.parameters[name]
    if not is_positional(name) or type(asked) is not list or not asked or not all(type(item) is str for item in asked):
        return False
    objects = ({place[-1] for place in shown if place[:-1] == outer} for outer in {place[:-1] for place in shown})
    return any(members.difference(vocabulary.OWN_KEYS) == set(asked) - set(vocabulary.OWN_KEYS) for members in objects)


def _blanks(call: Recorded, name: str, plain: list[Recorded]) -> bool:
    """Whether a switch, as `content=0` is, empties the member of its name."""
    is_off = str(call.parameters[name]).lower() in ("0", "false") and value_at(call.value, ("body", name)) is None
    return is_off and any(value_at(other.value, ("body", name)) not in (None, ABSENT) for other in plain)
