"""The application's own errors, and the other tools to which they extend."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from truetwin.environment.learning.timeline import Seen, Timeline
from truetwin.environment.learning.types import TypeDraft
from truetwin.environment.plans import WritePlan
from truetwin.environment.rejections import CONFLICT_STATUSES, Rejection, filled_in, mentions
from truetwin.environment.relations import OfParent
from truetwin.environment.requests import Instruction, instructions_of
from truetwin.environment.state import RefusedError, State
from truetwin.environment.views.base import Responses
from truetwin.values.jsonvalue import Json
from truetwin.values.names import OWN_ID_NAMES, id_text, noun_of_path, words_of
from truetwin.values.pointers import objects_in

_UNIQUE_NAMES = ("slug", "email", "username", "login", "handle", "sku")


def _names_its_type(text: str, type_name: str) -> bool:
    noun = noun_of_path(type_name)
    return bool(noun) and noun in "".join(words_of(text))


def missing_answers(
    types: Sequence[TypeDraft], plans: Sequence[WritePlan], own: Mapping[str, tuple[int, str]], responses: Responses
) -> tuple[dict[str, tuple[int, str]], tuple[str, ...]]:
    """Each tool's answer for a missing entity, and the tools that have it from another type.

    It is the tool's own; failing that, an item read's of its type; failing that, the one that several types share.
    """
    type_of = {reader.tool.name: draft.name for draft in types for reader in draft.readers if reader.is_item}
    by_type = {type_name: own[tool] for tool, type_name in type_of.items() if tool in own}
    type_of |= {plan.tool: plan.target.type for plan in plans if plan.target.beyond_collection}
    found = {tool: it for tool, name in type_of.items() if (it := own.get(tool) or by_type.get(name))}
    blanked = (filled_in(responses[ordinal], {key: "0"}) for ordinal, key in by_type.values())
    if len(by_type) < 2 or len({(it.status, it.body) for it in blanked}) > 1:
        return found, ()
    others = tuple(tool for tool in type_of if tool not in found)
    return found | dict.fromkeys(others, next(iter(by_type.values()))), others


class RejectionFinder:
    def __init__(self, timeline: Timeline, plans: Sequence[WritePlan], initial: State, responses: Responses) -> None:
        self._timeline = timeline
        self._initial = initial
        self._responses = responses
        self._rejections = {plan.tool: tuple(self._recorded_rejections(plan)) for plan in plans}
        self._of_values = [
            (plan.target.type, it) for plan in plans for it in self._rejections[plan.tool] if it.cause != "missing"
        ]

    def rejections(self, plan: WritePlan) -> tuple[Rejection, ...]:
        """The tool's own come first."""
        found: dict[object, Rejection] = {}
        for it in (*self._rejections[plan.tool], *self._borrowed_missing(plan), *self._borrowed_of_values(plan)):
            found.setdefault((it.cause, it.member, it.collection), it)
        return tuple(found.values())

    def _borrowed_of_values(self, plan: WritePlan) -> Iterator[Rejection]:
        """An update refuses what a create of its type refuses. Another type's key is refused in the same words."""
        target = plan.target
        if target.kind not in ("create", "update") or target.bulk_ids is not None or plan.sweep:
            return
        for type_name, model in self._of_values:
            if type_name == target.type:
                yield model
            if type_name == target.type or model.cause != "duplicate":
                continue
            theirs, ours = (it.rpartition("/")[2] for it in (type_name, target.type))
            text = filled_in(self._responses[model.ordinal], {theirs: "", model.recorded_value: ""}).body.text
            for name in () if _names_its_type(text, type_name) else (*_UNIQUE_NAMES, target.id_field):
                held = [
                    it.fields[name] for it in self._initial.entities(target.type) if type(it.fields.get(name)) is str
                ]
                if len(set(held)) == len(held) > 1:
                    yield replace(model, member=name, collection=None, words=((theirs, ours),))

    def _recorded_rejections(self, plan: WritePlan) -> Iterator[Rejection]:
        calls = [(seen, it) for seen in self._timeline.by_tool[plan.tool] if (it := _instruction(plan, seen))]
        for seen, (address, members) in calls if plan.target.effect == "create" else ():
            response = seen.exchange.response
            if response is None or not 400 <= response.status < 500:
                continue
            stored = [it.members for other, it in calls if other.success and it.address == address]
            text = response.body.text.lower()
            lacking = [
                name
                for name in (stored[0] if stored else ())
                if name not in members and all(name in it for it in stored)
            ]
            scope = address.collection if "{" in plan.target.type else None
            if named := next((name for name in lacking if mentions(text, name.lower())), None):
                yield Rejection("missing", named, seen.ordinal, named, collection=scope)
            else:
                taken = response.status in CONFLICT_STATUSES
                blamed = {
                    name: it
                    for name, it in members.items()
                    if taken or mentions(text, name.lower()) or mentions(text, str(it).lower())
                }
                found = (
                    *(
                        Rejection("duplicate", name, seen.ordinal, name, it, scope)
                        for name, it in blamed.items()
                        if type(it) is str
                    ),
                    *(
                        Rejection("dangling", name, seen.ordinal, name, members[name], scope, parent=parent)
                        for name, parent in self._references(plan).items()
                        if name in members and not self._was_created(members[name])
                    ),
                )
                yield from islice((it for it in found if it.applies(members, address, self._initial)), 1)

    def _was_created(self, key: Json) -> bool:
        answers = (it for seen in self._timeline.writes for _, it in objects_in(seen.value))
        return any(id_text(it.get(name)) == id_text(key) for it in answers for name in OWN_ID_NAMES)

    def _references(self, plan: WritePlan) -> dict[str, str]:
        links = (it.link for it in self._initial.relations.all if isinstance(it, OfParent))
        return {it.field: it.parent for it in links if it.field and it.child == plan.target.type}

    def _borrowed_missing(self, plan: WritePlan) -> tuple[Rejection, ...]:
        """A member that even the barest of several calls sent is taken to be refused as another tool refused its own."""
        model = next((it for found in self._rejections.values() for it in found if it.cause == "missing"), None)
        sent: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        for seen in self._timeline.by_tool[plan.tool] if model and plan.target.effect == "create" else ():
            if seen.success and (instruction := _instruction(plan, seen)):
                sent[instruction.address.collection].add(frozenset(instruction.members))
        borrowed = [
            replace(model, member=name, collection=collection if "{" in plan.target.type else None)
            for collection, outlines in sent.items()
            if model and len(outlines) > 1
            for name in sorted(frozenset.intersection(*outlines))
        ]
        return tuple(borrowed)


def _instruction(plan: WritePlan, seen: Seen) -> Instruction | None:
    try:
        return instructions_of(plan.target, seen.request)[0]
    except RefusedError:
        return None
