"""Inference for writes: members that the capture never sent, and the errors that other tools showed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from truetwin.environment.learning.gate import Capture
from truetwin.environment.learning.timeline import Seen
from truetwin.environment.plans import Procedure, WritePlan
from truetwin.environment.rejections import Rejection, mentions
from truetwin.environment.requests import Instruction, instructions_of
from truetwin.environment.rules.base import chain_of
from truetwin.environment.rules.fixed import Constant
from truetwin.environment.rules.sent import Echo
from truetwin.environment.state import RefusedError, State
from truetwin.environment.views.base import EntityView, ReadView
from truetwin.values.jsonvalue import kind_of

_TAKEN_STATUSES = (409, 412)


class Widener:
    def __init__(self, capture: Capture, plans: Sequence[WritePlan], initial: State) -> None:
        self._capture = capture
        self._initial = initial
        self._kinds: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for reading in capture.readings.values():
            for entity in (
                reading.objects.values() if reading.is_item or reading.seen.position in capture.initial_reads else ()
            ):
                for name, value in entity.items():
                    self._kinds[reading.type][name].add(kind_of(value))
        self._computed: defaultdict[str, set[str]] = defaultdict(set)
        """For each type, the fields that the application and not the client decides."""
        self._schemaless: set[str] = set()
        for plan in plans:
            for procedure in plan.procedures:
                self._computed[plan.target.type].update(
                    name for name, rule in procedure.rules.items() if not isinstance(rule, (Echo, Constant))
                )
                if plan.target.effect == "create" and _stores_only_what_is_sent(procedure):
                    self._schemaless.add(plan.target.type)
        self._rejections = {plan.tool: tuple(self._recorded_rejections(plan)) for plan in plans}

    def widen(self, plan: WritePlan) -> WritePlan:
        procedures = tuple(self._opened(plan, procedure) for procedure in plan.procedures)
        return replace(plan, procedures=procedures, rejections=self._with_borrowed(plan))

    def widen_view(self, view: ReadView) -> ReadView:
        """Without a schema no field is required, and a view that hid nothing shows whatever is stored."""
        if not isinstance(view, EntityView) or view.type not in self._schemaless:
            return view
        return replace(view, required_fields=(), shows_all=self._kinds[view.type].keys() <= set(view.fields))

    def _opened(self, plan: WritePlan, procedure: Procedure) -> Procedure:
        """A tool that stored every member as it was sent is taken to do so with the entity's other fields."""
        target, body = plan.target, procedure.body
        if (
            target.kind not in ("create", "update")
            or not target.type
            or target.bulk_ids is not None
            or body.fixed
            or not body.accepted
        ):
            return procedure
        closed = {target.id_field, *self._computed[target.type]}
        kinds = {
            name: tuple(sorted(found | set(body.accepted.get(name, ()))))
            for name, found in self._kinds[target.type].items()
            if name not in closed
        }
        if target.type not in self._schemaless:
            return replace(procedure, body=replace(body, inferred=kinds))
        calls = [it for it in self._capture.observations.values() if it.seen.tool and it.seen.tool.name == plan.tool]
        kept = any(
            change.after.fields.keys() - change.members.keys() - closed for call in calls for change in call.changes
        )
        replaces = bool(calls) and calls[0].seen.request.method == "PUT" and not kept
        body = replace(body, any_member_but=tuple(sorted(closed)), replaces=replaces)
        return replace(procedure, body=body, reply=replace(procedure.reply, required_fields=()))

    def _recorded_rejections(self, plan: WritePlan) -> Iterator[Rejection]:
        calls = [(seen, it) for seen in self._capture.timeline.by_tool[plan.tool] if (it := _instruction(plan, seen))]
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
            for name, value in members.items():
                rejection = Rejection("duplicate", name, seen.ordinal, name, value, scope)
                blamed = type(value) is str and (response.status in _TAKEN_STATUSES or mentions(text, value.lower()))
                if (
                    blamed
                    and not named
                    and rejection.applies(members, address.collection, self._initial.collection(address.collection))
                ):
                    yield rejection
                    break

    def _with_borrowed(self, plan: WritePlan) -> tuple[Rejection, ...]:
        """A member that even the barest of several calls sent is taken to be refused as another tool refused its own."""
        own = self._rejections[plan.tool]
        model = next((it for found in self._rejections.values() for it in found if it.cause == "missing"), None)
        sent: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        for seen in self._capture.timeline.by_tool[plan.tool] if model and plan.target.effect == "create" else ():
            if seen.success and (instruction := _instruction(plan, seen)):
                sent[instruction.address.collection].add(frozenset(instruction.members))
        borrowed = [
            replace(model, member=name, collection=collection if "{" in plan.target.type else None)
            for collection, outlines in sent.items()
            if model and len(outlines) > 1
            for name in sorted(frozenset.intersection(*outlines))
        ]
        return (*own, *borrowed)


def _instruction(plan: WritePlan, seen: Seen) -> Instruction | None:
    try:
        return instructions_of(plan.target, seen.request)[0]
    except RefusedError:
        return None


def _stores_only_what_is_sent(procedure: Procedure) -> bool:
    """Whether members that a call left out are simply absent, where an application with a schema gives defaults."""
    optional = [
        rule
        for name, rule in procedure.rules.items()
        if name in procedure.body.accepted and name not in procedure.body.required
    ]
    defaults = any(isinstance(link, Constant) and link is not rule for rule in optional for link in chain_of(rule))
    absent = [rule for rule in optional if isinstance(rule, Echo) and rule.otherwise is None]
    return bool(absent) and (not defaults or 2 * len(absent) >= len(optional)) and not procedure.body.fixed
