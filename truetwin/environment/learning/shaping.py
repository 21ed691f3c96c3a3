"""Learning the parameters that choose or expand fields, and extending them to the application's other reads."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from msgspec.structs import replace

from truetwin.environment.learning.envelopes import without
from truetwin.environment.learning.timeline import Seen
from truetwin.environment.state import RefusedError, State
from truetwin.environment.views.base import EntityView, ReadView, Responses, selects_fields
from truetwin.environment.views.listing import ListView
from truetwin.environment.views.shapers import SHAPERS, Shaper, tree_of
from truetwin.messages.calls import Answer
from truetwin.values.jsonvalue import same
from truetwin.values.pointers import value_at

MAX_CALLS = 50
"""A tool with more projected calls than this keeps its recordings for them."""
MAX_COMBINATIONS = 50


def with_shapers(
    views: Mapping[str, ReadView], reads: Mapping[str, Sequence[Seen]], state: State, responses: Responses
) -> dict[str, ReadView]:
    """A parameter that some tool's calls refute, or that two tools read differently, is extended to no other."""
    shown = [view for view in views.values() if isinstance(view, EntityView)]
    own: dict[str, dict[str, Shaper | None]] = {}
    shared: dict[str, Shaper | None] = {}
    for view in shown:
        calls = [it for it in reads.get(view.tool, ()) if it.ordinal in view.projected_record_ordinals]
        own[view.tool] = _Shaping(view, state, responses).learn(calls)
        for name, shaper in own[view.tool].items():
            shared[name] = shaper if shared.setdefault(name, shaper) == shaper else None
    extended = dict(views)
    for view in shown:
        pairs = dict.fromkeys(pair for seen in reads.get(view.tool, ()) for pair in seen.query)
        lent = {name: it for name, it in shared.items() if all(name != other for other, _ in pairs)}
        if shapers := {name: it for name, it in (lent | own[view.tool]).items() if it}:
            checked = tuple(pair for pair in pairs if pair[0] in shapers)
            extended[view.tool] = replace(view, shapers=shapers, checked_shapes=checked)
    return extended


class _Shaping:
    def __init__(self, view: EntityView, state: State, responses: Responses) -> None:
        self._view, self._state, self._responses = view, state, responses

    def _names(self, seen: Seen) -> list[str]:
        """A choice of fields that gave the view's own representation is part of that."""
        view = self._view
        keys = [key.name for key in view.projected_query_keys if not key.absent]
        names = (name for name in dict(seen.query) if selects_fields(name) or name in keys)
        return [name for name in names if name not in dict(view.checked_selectors)]

    def learn(self, calls: Sequence[Seen]) -> dict[str, Shaper | None]:
        found: dict[str, Shaper] = {}
        for seen in sorted(calls, key=lambda it: len(self._names(it))) if len(calls) <= MAX_CALLS else ():
            names = [name for name in self._names(seen) if name not in found]
            choices = islice(product(*(list(self._proposed(name, seen)) for name in names)), MAX_COMBINATIONS)
            tried = (found | dict(zip(names, choice, strict=True)) for choice in choices)
            found = next((it for it in tried if self._reproduces(it, seen)), found)
        refuted = {name for it in calls if found and self._reproduces(found, it) is False for name in self._names(it)}
        return {name: None if name in refuted else found.get(name) for seen in calls for name in self._names(seen)}

    def _proposed(self, name: str, seen: Seen) -> Iterator[Shaper]:
        shown = value_at(seen.value, (*self._view.place, 0) if isinstance(self._view, ListView) else self._view.place)
        try:
            asked = tree_of([value for it, value in seen.query if it == name])
        except LookupError:
            return
        yield from (it for unit in SHAPERS if type(shown) is dict for it in unit.propose(asked, shown))

    def _reproduces(self, shapers: dict[str, Shaper], seen: Seen) -> bool | None:
        """None if a recording would answer."""
        try:
            answer = replace(self._view, shapers=shapers).answer(seen.request, self._state.fork(), self._responses)
        except RefusedError:
            return False
        if not isinstance(answer, Answer):
            return None
        minted = self._view.per_response_members
        return same(without(answer.response.body.value, minted), without(seen.value, minted))
