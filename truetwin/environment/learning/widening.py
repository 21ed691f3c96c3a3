"""Inference for writes: members that the capture never sent."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from types import NoneType

from msgspec.structs import replace

from truetwin.environment.learning.gate import Capture
from truetwin.environment.plans import Procedure, WritePlan
from truetwin.environment.rules.base import MAX_PEERS, FieldRule, chain_of
from truetwin.environment.rules.fixed import Constant
from truetwin.environment.rules.generated import Since
from truetwin.environment.rules.sent import Copy, Echo, FromMember, Inner, Slug, StoredAs
from truetwin.environment.state import State
from truetwin.environment.views.base import EntityView, ReadView
from truetwin.values.jsonvalue import kind_of

_ANY_KIND = ("array", "null", "number", "object", "string")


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
        for type_name, name in initial.relations.maintained:
            self._computed[type_name].add(name)
        self._converted: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        """By type and field, the JSON types that were sent and stored as something else."""
        self._schemaless: set[str] = set()
        for plan in plans:
            for procedure in plan.procedures:
                self._computed[plan.target.type].update(
                    name for name, rule in procedure.rules.items() if not isinstance(rule, (Echo, Constant, StoredAs))
                )
                for name, rule in procedure.rules.items():
                    if isinstance(rule, StoredAs):
                        self._converted[plan.target.type, name].add(kind_of(rule.sent))
                if plan.target.effect == "create" and _stores_only_what_is_sent(procedure):
                    self._schemaless.add(plan.target.type)
        self._conversions: defaultdict[str, dict[str, FromMember]] = defaultdict(dict)
        """For each type, how its creates store the members that they do not store as sent."""
        for plan in (it for it in plans if it.target.effect == "create"):
            for name, rule in (pair for procedure in plan.procedures for pair in procedure.rules.items()):
                if isinstance(rule, FromMember) and not isinstance(rule, (Echo, Copy, Slug, Inner)) and rule.accepts():
                    self._conversions[plan.target.type][name] = replace(rule, otherwise=None)

    def widen(self, plan: WritePlan) -> WritePlan:
        return replace(plan, procedures=tuple(self._opened(plan, procedure) for procedure in plan.procedures))

    def widen_view(self, view: ReadView) -> ReadView:
        """Without a schema no field is required, and a view that hid nothing shows whatever is stored."""
        if not isinstance(view, EntityView) or view.type not in self._schemaless:
            return view
        return replace(view, required_fields=(), shows_all=self._kinds[view.type].keys() <= set(view.fields))

    def _opened(self, plan: WritePlan, procedure: Procedure) -> Procedure:
        """A tool that stored most members as they were sent is taken to do so with the entity's other fields."""
        target, body = plan.target, procedure.body
        if (
            target.kind not in ("create", "update")
            or not target.type
            or target.bulk_ids is not None
            or 2 * len(body.fixed) >= len(body.accepted)
        ):
            return procedure
        closed = {target.id_field, *self._computed[target.type]}
        kinds = {
            name: tuple(sorted((found | set(body.accepted.get(name, ()))) - self._converted[target.type, name]))
            for name, found in self._kinds[target.type].items()
            if name not in closed
        }
        if target.type not in self._schemaless:
            rules = self._inferred_rules(target.type, procedure)
            kinds |= {it.member: _ANY_KIND for it in rules.values() if isinstance(it, FromMember)}
            return replace(procedure, body=replace(body, inferred=kinds), inferred_rules=rules)
        calls = [it for it in self._capture.observations.values() if it.seen.tool and it.seen.tool.name == plan.tool]
        kept = any(
            change.after.fields.keys() - change.members.keys() - closed for call in calls for change in call.changes
        )
        replaces = bool(calls) and calls[0].seen.request.method == "PUT" and not kept
        body = replace(body, any_member_but=tuple(sorted(closed)), replaces=replaces)
        return replace(procedure, body=body, reply=replace(procedure.reply, required_fields=()))

    def _inferred_rules(self, type_name: str, procedure: Procedure) -> dict[str, FieldRule]:
        rules: dict[str, FieldRule] = {
            name: rule
            for name, rule in self._conversions[type_name].items()
            if rule.member not in procedure.body.accepted and name not in procedure.rules
        }
        held = [it.fields for it in islice(self._initial.entities(type_name), MAX_PEERS)]
        for name in (it for it in self._kinds[type_name] if isinstance(procedure.rules.get(it), (Constant, NoneType))):
            if since := next(Since.among(name, [it for it in held if name in it]), None):
                rules[name] = since
        return rules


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
