"""What the two sides of one step were asked, value by value."""

from collections import defaultdict
from typing import NamedTuple

from truetwin.comparison.extended.slots import Slot, sent_values
from truetwin.messages.http import Request


class Sent(NamedTuple):
    slot: Slot
    live: str
    env: str


class Asked:
    def __init__(self, live: Request, env: Request, noun: str) -> None:
        ours = sent_values(live, noun)
        theirs: defaultdict[object, list[str]] = defaultdict(list)
        for slot, text in reversed(ours if env is live else sent_values(env, noun)):
            theirs[slot.place].append(text)
        self.values = [Sent(slot, text, theirs[slot.place].pop()) for slot, text in ours if theirs[slot.place]]
        self._instead: defaultdict[str, set[str]] = defaultdict(set)
        for sent in self.values:
            self._instead[sent.live].add(sent.env)

    def instead_of(self, live: str) -> set[str]:
        """What the environment's request has wherever the live one has this value. Empty if it has it nowhere."""
        return self._instead.get(live, set())
