"""A plan for each write tool, and the decision whether it is served."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from truetwin.environment.learning.fitting import Fitter
from truetwin.environment.learning.gate import Capture
from truetwin.environment.learning.initial import is_in_own_order
from truetwin.environment.learning.ledger import Evidence
from truetwin.environment.learning.observations import Observation
from truetwin.environment.learning.placement import learn_order, puts_newcomers_first
from truetwin.environment.learning.replies import TypeFields
from truetwin.environment.learning.sweeping import sweeps_for
from truetwin.environment.learning.timeline import Seen
from truetwin.environment.learning.types import Reading
from truetwin.environment.ordering import Order
from truetwin.environment.plans import Contract, Procedure, Reply, Target, WritePlan
from truetwin.environment.rules.base import chain_of
from truetwin.environment.rules.fixed import Cleared, Constant
from truetwin.environment.state import State
from truetwin.environment.views.listing import ListView
from truetwin.messages.manifest import Tool
from truetwin.messages.state import WithheldReason
from truetwin.values.pointers import leaves


class Planner:
    def __init__(self, capture: Capture, initial: State) -> None:
        self._capture = capture
        self._initial = initial
        self._write_clock = capture.timeline.write_clock
        self._order_of = cache(lambda type_name, id_field: learn_order(self._whole_listings(type_name), id_field))
        self._unproven: set[str] = set()
        self._observations: defaultdict[str, list[Observation]] = defaultdict(list)
        for observation in capture.observations.values():
            self._observations[observation.seen.tool.name if observation.seen.tool else ""].append(observation)
        self._readings: defaultdict[str, list[Reading]] = defaultdict(list)
        for reading in capture.readings.values():
            self._readings[reading.type].append(reading)

    def propose(self, tool: Tool, target: Target) -> WritePlan:
        calls, observations = self._capture.timeline.by_tool[tool.name], self._observations[tool.name]
        exemplar = next((seen.ordinal for seen in calls if seen.success), None)
        plan = WritePlan(tool.name, target, exemplar_ordinal=exemplar)
        examples = [observation for observation in observations if observation.state]
        if target.effect == "none":
            return self._sweeping(plan, [seen for seen in calls if seen.success])
        if not examples:
            return replace(plan, reason=observations[0].problem if observations else "no-call")
        fits = Fitter(tool, target, self._fields_of(target.type), calls).fit_all(examples)
        plan = replace(plan, exemplar_ordinal=examples[0].seen.ordinal)
        if fits[0].procedure is None:
            return replace(plan, reason="unexplained-change", unexplained_fields=fits[0].unexplained)
        if not fits[0].proven:
            self._unproven.add(tool.name)
        order, shown = self._order_of(target.type, target.id_field)
        in_parts = [it for it in self._readings[target.type] if not it.is_item and is_in_own_order(it.seen.query)]
        if order is None and puts_newcomers_first(in_parts):
            order = Order("", descending=True)

        def placed(procedure: Procedure) -> Procedure:
            moves = order and shown and target.effect == "update" and order.field in procedure.rules
            return replace(procedure, insert=order if moves or target.effect == "create" else None)

        return replace(plan, procedures=tuple(placed(fit.procedure) for fit in fits if fit.procedure))

    def _sweeping(self, plan: WritePlan, calls: Sequence[Seen]) -> WritePlan:
        """A sweep answers as recorded, so an answer that counts or lists what it changed rules it out."""
        capture = self._capture
        plain = all(
            type(it) not in (int, float) and len(place) < 2 for seen in calls for place, it in leaves(seen.value)
        )
        for target, sweep in (
            sweeps_for(calls[0], capture.views.values(), capture.readings.values()) if calls and plain else ()
        ):
            procedure = Procedure((), (), Contract({}, (), {}), {}, Reply(calls[0].ordinal, "nothing"))
            return replace(plan, target=target, procedures=(procedure,), sweep=sweep)
        return replace(plan, reason="no-state-target")

    def _fields_of(self, type_name: str) -> TypeFields:
        readings = self._readings[type_name] if type_name else []
        of_items, of_lists = (_names(it for it in readings if it.is_item == is_item) for is_item in (True, False))
        initial = _names(it for it in readings if it.seen.position in self._capture.initial_reads)
        return TypeFields(of_items, of_lists - of_items if of_items else frozenset(), (of_items | of_lists) - initial)

    def _whole_listings(self, type_name: str) -> list[Reading]:
        """Reads on the lines that listed a whole collection, or its first page, in its own order."""
        lines = {
            (view.tool, view.home_of(line.path), line.query)
            for view in self._capture.views.values()
            if isinstance(view, ListView) and view.type == type_name and view.parent is None
            for line in view.lines
            if is_in_own_order(line.query)
            and (line.membership == "all" or len(line.ids) == len(self._initial.collection(view.home_of(line.path))))
        }
        return [it for it in self._readings[type_name] if (it.tool, it.collection, it.seen.query) in lines]

    def decide(self, plan: WritePlan, evidence: Mapping[str, Evidence]) -> WritePlan:
        if not plan.procedures:
            return plan
        found = evidence.get(plan.tool, Evidence())
        reasons: Sequence[tuple[WithheldReason, bool]] = (
            ("unexplained-change", found.unexplained is not None),
            ("contradicted", found.contradicted_by is not None),
            ("side-effect", found.side_effect),
            ("unconfirmed", not found.confirmed_by or plan.tool in self._unproven),
            ("incomplete-entities", self._lacks_fields(plan.target, plan.procedures[0])),
            ("unknown-clock", self._write_clock is None and any(map(_uses_clock, plan.procedures))),
        )
        return replace(
            plan,
            reason=next((reason for reason, holds in reasons if holds), None),
            unexplained_fields=found.unexplained or (),
            contradicted_by=found.contradicted_by,
            doubtful=found.doubtful or self._clears_unasked(plan),
            checked_record_ordinals=tuple(found.confirmed_by),
        )

    def _clears_unasked(self, plan: WritePlan) -> bool:
        """Only a PUT is meant to. For another method, the recorded values may have been the cause."""
        method = self._capture.timeline.by_tool[plan.tool][0].request.method
        rules = (link for it in plan.procedures for rule in it.rules.values() for link in chain_of(rule))
        return method != "PUT" and any(isinstance(it, Cleared) for it in rules)

    def _lacks_fields(self, target: Target, procedure: Procedure) -> bool:
        """Whether the plan could answer only for entities that the environment itself created."""
        written = (
            name for name, rule in procedure.rules.items() if not isinstance(rule, Constant) or rule.value is True
        )
        needed = set(procedure.reply.required_fields).difference(written)
        if target.effect not in ("update", "delete") or not needed:
            return False
        return not any(needed <= entity.fields.keys() for entity in self._initial.entities(target.type))


def _names(readings: Iterable[Reading]) -> frozenset[str]:
    return frozenset().union(*(entity for reading in readings for entity in reading.objects.values()))


def _uses_clock(procedure: Procedure) -> bool:
    return any(link.uses_clock() for rule in procedure.rules.values() for link in chain_of(rule))
