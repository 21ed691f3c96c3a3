"""What the two sides of one step were asked, value by value."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from truetwin.comparison.extended.entities import Holder
from truetwin.comparison.extended.slots import Slot, sent_values
from truetwin.messages.http import Request
from truetwin.values.pointers import Place


class Sent(NamedTuple):
    slot: Slot
    live: str
    env: str


class Asked:
    def __init__(self, live: Request, env: Request, call: Holder) -> None:
        ours = sent_values(live, call)
        others = ours if env is live else sent_values(env, call)
        self._sides = ours, others
        theirs: defaultdict[object, list[str]] = defaultdict(list)
        for slot, text in reversed(others):
            theirs[slot.place].append(text)
        self.values = [Sent(slot, text, theirs[slot.place].pop()) for slot, text in ours if theirs[slot.place]]
        self._instead: defaultdict[str, set[str]] = defaultdict(set)
        for sent in self.values:
            self._instead[sent.live].add(sent.env)

    def by_place(self) -> Iterator[tuple[Slot, list[str], list[str]]]:
        """What both requests have at each place. The items of a list stand together, since their order is free."""
        places: dict[Place, tuple[Slot, list[str], list[str]]] = {}
        for side, sent in enumerate(self._sides):
            for slot, text in sent:
                is_item = type(slot.place[-1]) is int and not slot.in_path
                place = slot.place[:-1] if is_item and slot.place[-2] != "params" else slot.place
                _, *values = places.setdefault((*place, slot.name), (slot._replace(place=place), [], []))
                values[side].append(text)
        return (found for found in places.values() if found[1] and found[2])

    def instead_of(self, live: str) -> set[str]:
        """What the environment's request has wherever the live one has this value. Empty if it has it nowhere."""
        return self._instead.get(live, set())
