"""Rewriting a live request under the extended rules: only what is known to be an id, or was taken from an answer."""

import re
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import NamedTuple

from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.entities import Leaf, call_holder
from truetwin.comparison.extended.reading.shapes import LINK_QUERY
from truetwin.comparison.extended.reading.slots import RequestSlot, rewritten, sent_values
from truetwin.comparison.extended.rules.evidence import Evidence
from truetwin.comparison.extended.rules.knowledge import Knowledge, is_small_number
from truetwin.comparison.extended.rules.references import References
from truetwin.comparison.extended.rules.strings import with_known_ids
from truetwin.messages.http import Exchange, Request
from truetwin.values.jsonvalue import well_formed
from truetwin.values.moments import DATE_ONLY, moment_of
from truetwin.values.names import id_text, is_cursor_name, is_paging_name, noun_of
from truetwin.values.urls import query_pairs

_MIN_CARRIED_LENGTH = 8
"""A shorter value, such as a version, could be anything, so it is carried only under its own name."""
_NUMBERS = re.compile(r"\d+(?:\s*,\s*\d+)*")


class _Carry(NamedTuple):
    name: str
    entity: str | None
    env: str


class Carried:
    """Values that a client may take from an answer and send back: cursors, versions and clocks."""

    def __init__(self) -> None:
        self._values: defaultdict[str, dict[_Carry, None]] = defaultdict(dict)

    def note(self, leaf: Leaf) -> None:
        live, env = id_text(leaf.live), id_text(leaf.env)
        if not live or not env or live == env:
            return
        for query, other in zip(LINK_QUERY.findall(live), LINK_QUERY.findall(env), strict=False):
            theirs = dict(query_pairs(other))
            for name, value in query_pairs(well_formed(query)):
                if name in theirs and not is_small_number(value):
                    self._add(value, _Carry(name, None, theirs[name]))
        clock = moment_of(live)
        is_stamp = clock and clock.separator != DATE_ONLY and moment_of(env)
        if is_stamp or is_cursor_name(leaf.name) or words.names_a_cursor(leaf.name):
            self._add(live, _Carry(leaf.name, leaf.holder.key, env))
            self._add(live.strip('"'), _Carry(leaf.name, leaf.holder.key, env.strip('"')))

    def _add(self, live: str, carry: _Carry) -> None:
        self._values[live].pop(carry, None)
        self._values[live][carry] = None

    def has(self, live: str) -> bool:
        return any(carry.env != live for carry in self._values.get(live, ()))

    def of(self, name: str, live: str, sent_beside: Set[str]) -> str | None:
        """One live clock may stand for several: that of the entity which the call names is meant, under the same name."""
        word = words.last_word(name)
        found = [
            carry
            for carry in reversed(self._values.get(live, {}))
            if len(live) >= _MIN_CARRIED_LENGTH or word in (words.last_word(carry.name), "match") or not live.isdigit()
        ]

        def fit(carry: _Carry) -> tuple[bool, bool]:
            return carry.entity in sent_beside, noun_of(carry.name) == noun_of(name)

        best = max(found, key=fit, default=None)
        return best.env if best else None


class Translator:
    def __init__(self, evidence: Evidence, known: Knowledge, carried: Carried, declared: Mapping[str, str]) -> None:
        """`declared` gives the type of each name that the configuration says holds ids; an empty one for a literal."""
        self._evidence = evidence
        self._known = known
        self._references = References(evidence, known)
        self._carried = carried
        self._declared = declared

    def translate(self, exchange: Exchange) -> Request | None:
        request = exchange.request
        call = call_holder(request, exchange.response.body.value if exchange.response else None)
        sent = {text for _, text in sent_values(request, call)}
        translated = rewritten(request, call, lambda slot, text: self._changed(slot, text, sent))
        return None if translated == request else translated

    def _changed(self, slot: RequestSlot, text: str, sent: Set[str]) -> str:
        if self._declared.get(noun_of(slot.name)) == "" and not slot.in_path:
            return text
        is_numbers = _NUMBERS.fullmatch(text) is not None
        if is_numbers and is_paging_name(slot.name) and not slot.in_path and not self._carried.has(text):
            return text
        if text not in self._known.strings.forward and (carried := self._carried.of(slot.name, text, sent)):
            return carried
        if not is_numbers:
            return with_known_ids(text, self._known, self._evidence)
        return re.sub(r"\d+", lambda found: self._paired(slot, found[0]), text)

    def _paired(self, slot: RequestSlot, live: str) -> str:
        declared = self._declared.get(noun_of(slot.name))
        types = (declared,) if declared else self._references.sent_under(slot).types
        paired = (self._known.expected(kind, live) for kind in types)
        return self._known.strings.forward.get(live) or next(filter(None, paired), live)
