"""One picture of a written entity, from the write's answer and the read after it."""

from collections.abc import Container, Mapping

from truetwin.values.clocks import clock_of, same_instant
from truetwin.values.jsonvalue import Json, is_empty, same

_ZERO_TIME = "0001-01-01T00:00:00Z"


def is_unloaded(value: Json) -> bool:
    """A placeholder for a value that the application had not loaded when it answered."""
    if type(value) is dict:
        return all(map(is_unloaded, value.values()))
    return not value or value == _ZERO_TIME


def is_respelled_clock(name: str, answered: Json, read: Json) -> bool:
    ours, theirs = clock_of(answered, name), clock_of(read, name)
    return bool(ours and theirs and not ours.is_spelled_like(theirs) and same_instant(ours, theirs))


def completes(name: str, answered: Json, read: Json) -> bool:
    """Whether a read shows the answer's value, or a fuller form of it."""
    if same(answered, read) or is_unloaded(answered) or is_respelled_clock(name, answered, read):
        return True
    both_objects = type(answered) is dict and type(read) is dict
    return both_objects and all(key in read and completes(key, value, read[key]) for key, value in answered.items())


def created(
    answered: Mapping[str, Json], read: Mapping[str, Json], item_fields: Container[str] | None
) -> dict[str, Json]:
    """An item read that agrees with the answer lends all that it has. A list only adds what the answer lacks."""
    if item_fields is None:
        return {**read, **answered}
    rendered = (name for name in answered if name in item_fields)
    agrees = all(name in read and completes(name, answered[name], read[name]) for name in rendered)
    return {**answered, **read} if agrees else dict(answered)


def updated(
    before: Mapping[str, Json], answered: Mapping[str, Json], read: Mapping[str, Json], sent: Container[str]
) -> dict[str, Json]:
    """The answer wins, but the state spells clocks as reads do, and another spelling of nothing is no change."""
    after = {**before, **read, **answered}
    for name, value in after.items():
        if name in read and is_respelled_clock(name, value, read[name]):
            after[name] = read[name]
        elif (
            name in before
            and name not in sent
            and ((is_empty(value) and is_empty(before[name])) or is_respelled_clock(name, value, before[name]))
        ):
            after[name] = before[name]
    return after
