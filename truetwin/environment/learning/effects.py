"""Reads that have an effect, as opening a message marks it read."""

from collections import defaultdict

from truetwin.environment.learning.types import TypeDraft
from truetwin.values.jsonvalue import Json


def learn_read_effects(draft: TypeDraft) -> dict[tuple[str, str], dict[str, Json]]:
    """A flag that flips, always one way, in just the entities that were read between two lists, and in all of those.

    The effects are noted on the draft. The result is each entity's flags as they were before it was read.
    """
    flags = list(draft.volatile)
    last: dict[tuple[str, str], dict[str, Json]] = {}
    opened: set[tuple[str, str]] = set()
    original: defaultdict[tuple[str, str], dict[str, Json]] = defaultdict(dict)
    after_reading: defaultdict[str, set[bool | None]] = defaultdict(set)
    for reading in draft.initial_readings() if flags else ():
        for key, entity in reading.objects.items():
            subject = (reading.collection, key)
            if reading.is_item:
                opened.add(subject)
                continue
            for name in (name for name in flags if name in entity):
                original[subject].setdefault(name, entity[name])
                if subject in opened:
                    after_reading[name].add(entity[name] if type(entity[name]) is bool else None)
                elif subject in last and last[subject].get(name) != entity[name]:
                    after_reading[name].add(None)
            last[subject] = entity
    draft.read_effects = {
        name: value
        for name, values in after_reading.items()
        if len(values) == 1
        for value in values
        if value is not None
    }
    return {
        subject: {name: value for name, value in held.items() if name in draft.read_effects}
        for subject, held in original.items()
    }
