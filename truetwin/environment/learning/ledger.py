"""The account of evidence: which writes await a read, and what each read said of them."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from truetwin.environment.learning.timeline import Seen
from truetwin.environment.state import Address
from truetwin.messages.state import Effect
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import id_text
from truetwin.values.pointers import leaves
from truetwin.values.urls import decode_segment, trimmed_segments

_QUOTED_ID_LENGTH = 16

SUSPECTS = 50
"""How many of the latest writes can be blamed for a change that no plan made."""


@dataclass
class Evidence:
    """What the capture says of one write tool."""

    confirmed_by: dict[int, None] = field(default_factory=dict)
    contradicted_by: int | None = None
    side_effect: bool = False
    doubtful: bool = False
    """Whether one call had a side effect that another did not."""
    unexplained: tuple[str, ...] | None = None
    """The fields that a recorded call stored or answered otherwise than the plan."""


class Pending(NamedTuple):
    """A write to one entity that no read has checked yet."""

    seen: Seen
    tool: str
    effect: Effect
    members: Mapping[str, Json]
    not_vouched_by: Seen | None = None
    key: str = ""


class Ledger:
    def __init__(self, evidence: Mapping[str, Evidence] | None = None) -> None:
        self.evidence: defaultdict[str, Evidence] = defaultdict(Evidence, evidence or {})
        self._pending: defaultdict[str, dict[str, list[Pending]]] = defaultdict(dict)
        self._unlisted: defaultdict[str, list[tuple[str, Pending]]] = defaultdict(list)
        """Writes whose effect on a list as a whole is unchecked, though an item read may have confirmed them."""
        self._recent: deque[Pending] = deque(maxlen=SUSPECTS)
        self._last_read: dict[tuple[str, str], int] = {}
        self._tainted: dict[tuple[str, str | None], int] = {}
        self._last_unmodelled = -1

    def expect(self, collection: str, key: str, write: Pending) -> None:
        """A delete leaves nothing by which to check the entity's earlier writes."""
        earlier = [] if write.effect == "delete" else self._pending[collection].get(key, [])
        earlier.append(write)
        self._pending[collection][key] = earlier
        self._unlisted[collection].append((key, write))
        self._recent.append(write)

    def awaiting(self, collection: str) -> dict[str, list[Pending]]:
        return self._pending[collection]

    def taint(self, seen: Seen, is_held: Callable[[Address], bool]) -> None:
        """An unmodelled write may have changed each entity on its path, and the collection at which the path ends."""
        self._last_unmodelled = seen.position
        inside_entity = False
        for beyond in range(len(trimmed_segments(seen.request.path)) + 1):
            address = Address.of(seen.request.path, beyond)
            if beyond and is_held(address):
                self._tainted[address.collection, address.id], inside_entity = seen.position, True
            elif not inside_entity:
                self._tainted[address.collection, None] = seen.position

    def _tainted_since(self, collection: str, key: str | None, position: int) -> bool:
        return max(self._tainted.get((collection, it), -1) for it in (key, None)) > position

    def agree(self, read: Seen, collection: str, key: str) -> None:
        writes = self._pending[collection].pop(key, [])
        for write in writes:
            if write.not_vouched_by is read:
                self._pending[collection][key] = [write]
            else:
                self.evidence[write.tool].confirmed_by[read.ordinal] = None
        self._last_read[collection, key] = read.position

    def disagree(
        self, read: Seen, collection: str, key: str, kept: Callable[[Pending], bool | None], shown: Json
    ) -> None:
        """`kept` says whether the read still shows what a write sent, or None if it cannot tell."""
        writes = self._pending[collection].pop(key, [])
        for write in writes:
            verdict = kept(write) if self._tainted_since(collection, key, write.seen.position) else False
            if verdict:
                self.evidence[write.tool].confirmed_by[read.ordinal] = None
            elif verdict is False:
                self._contradict(write, read)
        since = self._last_read.get((collection, key), -1)
        if not writes and not self._tainted_since(collection, key, since) and not self._blame_one_call(shown, since):
            for write in self._related(read, collection, key, since):
                self.evidence[write.tool].side_effect = True
        self._last_read[collection, key] = read.position

    def _blame_one_call(self, shown: Json, since: int) -> bool:
        """An entity that quotes the id which one create made is that call's doing, and not every such call's."""
        text, writes = dumps(shown), [it for it in self._recent if it.seen.position > since and it.effect == "create"]
        quoted = [it for it in writes if len(it.key) >= _QUOTED_ID_LENGTH and it.key in text]
        for write in quoted:
            evidence = self.evidence[write.tool]
            evidence.doubtful = True
            evidence.side_effect |= all(it in quoted for it in writes if it.tool == write.tool)
        return bool(quoted)

    def disagree_on_list(self, read: Seen, collection: str) -> None:
        """The list as a whole is wrong: its members, their order, or what surrounds them."""
        self._pending.pop(collection, None)
        for key, write in self._unlisted.pop(collection, ()):
            if not self._tainted_since(collection, key, write.seen.position):
                self._contradict(write, read)

    def listed(self, collection: str) -> None:
        self._unlisted.pop(collection, None)

    def _contradict(self, write: Pending, read: Seen) -> None:
        evidence = self.evidence[write.tool]
        evidence.contradicted_by = read.ordinal if evidence.contradicted_by is None else evidence.contradicted_by

    def _related(self, read: Seen, collection: str, key: str, since: int) -> Iterator[Pending]:
        """The writes that name the entity; failing that, those to its collection, or to its part of the application."""
        writes = [write for write in self._recent if write.seen.position > since]
        naming = [write for write in writes if key in _named_by(write, collection)]
        if naming or self._last_unmodelled > since:
            return iter(naming)
        nearby = [write for write in writes if write.seen.request.path.startswith(collection)]
        return iter(nearby or (write for write in writes if write.seen.root == read.root))


def _named_by(write: Pending, collection: str) -> set[str | None]:
    """The ids that a write sent, and the one that follows the collection in its path."""
    path = write.seen.request.path
    below = path[len(collection) + 1 :].split("/")[:1] if path.startswith(collection + "/") else []
    return {*map(decode_segment, below), *(id_text(value) for _, value in leaves(dict(write.members)))}
