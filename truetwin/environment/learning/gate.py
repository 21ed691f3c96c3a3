"""The evidence gate: run the capture through the code that serves, and hold each later read against the result."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from truetwin.environment.learning.envelopes import envelope_of, without
from truetwin.environment.learning.ledger import Evidence, Ledger, Pending
from truetwin.environment.learning.observations import Change, Observation, adopt
from truetwin.environment.learning.relation_check import RelationCheck, same_but_touched
from truetwin.environment.learning.timeline import Seen, Timeline
from truetwin.environment.learning.types import Reading
from truetwin.environment.learning.views import deleted_flag
from truetwin.environment.plans import Procedure, WritePlan
from truetwin.environment.rules.base import chain_of
from truetwin.environment.state import Address, RefusedError, State
from truetwin.environment.views.base import EntityView, ReadView, Responses
from truetwin.environment.views.listing import Listing, ListView
from truetwin.environment.views.single import DocumentView, ItemView
from truetwin.environment.writing import Occasion, Written, run_plan, store
from truetwin.messages.calls import Answer
from truetwin.messages.state import Entity
from truetwin.values.jsonvalue import Json, is_empty, same
from truetwin.values.pointers import ABSENT

MISSING_STATUSES = (400, 404, 410)
HIDING_STATUS = 403
"""Some applications answer for a missing entity as for a forbidden one."""


@dataclass
class Capture:
    """What has been learned so far."""

    timeline: Timeline
    responses: Responses
    views: Mapping[str, ReadView]
    readings: Mapping[int, Reading]
    """By position, as are the observations."""
    observations: Mapping[int, Observation]
    initial_reads: Container[int]
    volatile: Mapping[str, Container[str]]


class Gate:
    def __init__(self, capture: Capture, plans: Sequence[WritePlan], initial: State) -> None:
        self._capture = capture
        self._plans = {plan.tool: plan for plan in plans}
        self._initial, self._state = initial, initial.fork()
        self._ledger = Ledger()
        self._made_up: dict[tuple[str, str], list[str]] = {}
        """Generated fields whose recorded value no answer has shown yet."""
        self.missing: dict[str, tuple[int, str]] = {}
        self.relations = RelationCheck(initial.relations.all)

    def run(self) -> Mapping[str, Evidence]:
        capture = self._capture
        for seen in capture.timeline.calls:
            if seen.restarts:
                self._state, self._made_up, self._ledger = self._initial.fork(), {}, Ledger(self._ledger.evidence)
                self.relations.restart()
            self._note_missing(seen)
            if seen.writes:
                self._write(seen, capture.observations.get(seen.position))
            elif seen.tool and seen.position not in capture.initial_reads and capture.timeline.is_settled(seen):
                self._read(seen, capture.views.get(seen.tool.name))
            elif reading := capture.readings.get(
                seen.position
            ):  # An initial read of one type may follow a write to another.
                for key, shown in reading.objects.items():
                    self.relations.judge(reading.collection, key, shown, agrees=False)
        return self._ledger.evidence

    def _says_missing(self, seen: Seen, address: Address) -> bool:
        response = seen.exchange.response
        if response and response.status == HIDING_STATUS:
            return (address.collection, address.id) in self._state.deleted
        null = seen.request.method == "GET" and seen.usable and seen.value is None
        return null or (response is not None and response.status in MISSING_STATUSES)

    def _note_missing(self, seen: Seen) -> None:
        """A 400 for an entity that is there is about something else."""
        tool = seen.tool
        if tool and tool.params and not (seen.success and seen.request.method != "GET"):
            plan = self._plans.get(tool.name)
            address = Address.of(seen.request.path, plan.target.beyond_collection if plan else 1)
            asked = address.id
            if isinstance(view := self._capture.views.get(tool.name), ItemView):
                address = view.address_of(seen.request, self._state)
            if self._says_missing(seen, address) and not self._state.find(address):
                self.missing[tool.name] = seen.ordinal, asked

    def _write(self, seen: Seen, observation: Observation | None) -> None:
        plan = self._plans.get(seen.tool.name) if seen.tool else None
        changes = observation.changes if observation else []
        written = self._run(seen, plan, changes) if plan and seen.success else None
        if plan is None or written is None:
            self._ledger.taint(seen, lambda address: self._state.find(address) is not None)
            for observed in changes:
                assert plan is not None
                self.relations.expect(store(plan.target, observed.after, self._state))
            return
        self.relations.expect(written.effects)
        for index, entity in enumerate(written.entities):
            change = changes[index] if changes else None
            wrong = self._wrong_fields(seen, written.procedure, written, entity, change)
            if wrong is not None and change:
                self._ledger.evidence[plan.tool].unexplained = wrong
                store(plan.target, change.after, self._state)
            self._expect(seen, plan, written.procedure, entity, written.members[index], change)

    def _run(self, seen: Seen, plan: WritePlan, changes: Sequence[Change]) -> Written | None:
        """None for a call that the plan does not serve, or a create whose id the capture never shows."""
        if not plan.procedures or seen.tool is None or (plan.target.effect == "create" and not changes):
            return None
        parameters = [parameter.index for parameter in seen.tool.params]
        occasion = Occasion("", seen.exchange.started, [change.after.fields for change in changes])
        try:
            written = run_plan(plan, parameters, self._capture.responses, seen.request, self._state, [occasion])
        except RefusedError:
            return None
        return written if isinstance(written, Written) else None

    def _wrong_fields(
        self, seen: Seen, procedure: Procedure, written: Written, entity: Entity, change: Change | None
    ) -> tuple[str, ...] | None:
        """None if the plan answered as the application did. What only a read shows is for that read to judge."""
        if change is None or seen.success is None:
            return None
        answered, volatile = change.shown.fields, self._capture.volatile.get(entity.type, ())
        ruled = (name for name in (*change.changed, *procedure.rules) if name in answered and name not in volatile)
        wrong = [
            name for name in ruled if not same(entity.fields.get(name, ABSENT), change.after.fields.get(name, ABSENT))
        ]
        if answered and not change.before:
            wrong += procedure.reply.show(entity.fields, change.members).keys() - answered.keys()
        same_form = (seen.success.status, change.shown.holds) == (written.answer.response.status, procedure.reply.holds)
        return None if same_form and not wrong else tuple(sorted(set(wrong)))

    def _expect(
        self,
        seen: Seen,
        plan: WritePlan,
        procedure: Procedure,
        entity: Entity,
        members: Mapping[str, Json],
        change: Change | None,
    ) -> None:
        shown = {*change.shown.fields, *(change.read.objects[entity.id] if change.read else ())} if change else set()
        generated = (
            name
            for name, rule in procedure.rules.items()
            if any(it.generates or it.reads_fields or it.uses_clock() for it in chain_of(rule))
        )
        self._made_up.setdefault((entity.collection, entity.id), []).extend(
            name for name in generated if name not in shown
        )
        if change is None or change.changed or plan.target.effect == "delete":
            lender = change.read.seen if change and change.borrowed and change.read else None
            self._ledger.expect(
                entity.collection, entity.id, Pending(seen, plan.tool, plan.target.effect, members, lender, entity.id)
            )

    def _read(self, seen: Seen, view: ReadView | None) -> None:
        reading = self._capture.readings.get(seen.position)
        if reading:
            self._learn_made_up(reading)
        if isinstance(view, ItemView) and not view.other_representation(seen.query):
            self._item(seen, view, reading)
        elif isinstance(view, ListView) and reading:
            self._list(view, reading)
        elif isinstance(view, DocumentView) and reading:
            ignored = (*view.per_response_members, *view.volatile_members)
            held = self._state.document(view.path)
            self._judge(
                reading, "", held is not None and same(without(held.value, ignored), without(seen.value, ignored))
            )

    def _learn_made_up(self, reading: Reading) -> None:
        for key, shown in reading.objects.items():
            names, held = (
                self._made_up.pop((reading.collection, key), ()),
                self._state.collection(reading.collection).get(key),
            )
            if names and held:
                self._state.put(
                    replace(held, fields=held.fields | {name: shown[name] for name in names if name in shown})
                )

    def _shows(self, view: EntityView, held: Entity | None, shown: Json) -> bool:
        volatile = self._capture.volatile[view.type]
        try:
            served = view.show(held) if held else None
        except RefusedError:
            return False
        if served is None or served.keys() != shown.keys():
            return False
        bystander = held is not None and held.id not in self._ledger.awaiting(held.collection)
        return all(
            name in volatile
            or (is_empty(it) and is_empty(shown[name]))
            or same_but_touched(it, shown[name], name if bystander else "")
            for name, it in served.items()
        )

    def _judge(self, reading: Reading, key: str, agrees: bool) -> None:
        self.relations.judge(reading.collection, key, reading.objects.get(key), agrees)
        if agrees:
            self._ledger.agree(reading.seen, reading.collection, key)
            return
        shown = reading.objects.get(key)

        def kept(write: Pending) -> bool | None:
            sent = [name for name in write.members if shown and name in shown]
            return all(same(write.members[name], shown[name]) for name in sent) if shown and sent else None

        self._ledger.disagree(reading.seen, reading.collection, key, kept, shown)
        if shown is not None:
            adopt(reading._replace(objects={key: shown}), self._state)

    def _item(self, seen: Seen, view: ItemView, reading: Reading | None) -> None:
        address = view.address_of(seen.request, self._state)
        held = self._state.find(address)
        key, shown = next(iter(reading.objects.items())) if reading else (address.id, {})
        if self._says_missing(seen, address) or (deleted_flag(shown) and not (held and deleted_flag(held.fields))):
            self._judge(Reading(seen, view.tool, view.type, address.collection, True, {}), key, held is None)
            if held:
                self._state.remove(held)
        elif reading and not held and (address.collection, key) not in self._state.deleted:
            adopt(reading, self._state)  # The initial reads need not have shown every entity.
        elif reading:
            self._judge(reading, key, self._shows(view, held, shown))
            if reading.effects:
                adopt(reading, self._state)

    def _list(self, view: ListView, reading: Reading) -> None:
        listing = view.listing(reading.seen.request, self._state)
        if not isinstance(listing, Listing):
            return
        collection, held = reading.collection, self._state.collection(reading.collection)
        served = [entity.id for entity in listing.extent.listed]
        narrowed = listing.membership == "recorded" or listing.extent.selection.tests or view.parent or view.hidden
        whole = not narrowed and len(served) == len(held)
        computed = listing.membership != "recorded"
        strays = (
            [key for key in (*served, *reading.objects) if (key in reading.objects) != (key in held)] if whole else []
        )
        differing = [
            key for key, shown in reading.objects.items() if key in held and not self._shows(view, held[key], shown)
        ]
        if computed and not strays and not differing and not self._lists_alike(view, reading, served):
            self._ledger.disagree_on_list(reading.seen, collection)
        if whole:
            self._ledger.listed(collection)
        awaited = (*self._ledger.awaiting(collection), *self.relations.awaiting(collection))
        gone = [key for key in (awaited if whole else listing.line.ids) if key not in held]
        wrong = {*strays, *differing, *(key for key in gone if key in reading.objects)}
        for key in dict.fromkeys((*(key for key in reading.objects if key in held), *strays, *gone)):
            self._judge(reading, key, key not in wrong)
        for key in strays:
            if key not in reading.objects:
                self._state.remove(self._state.collection(collection)[key])
        if listing.membership == "all" and served != list(reading.objects):
            self._state.reorder(collection, reading.objects)

    def _lists_alike(self, view: ListView, reading: Reading, served: list[str]) -> bool:
        try:
            answer = view.answer(reading.seen.request, self._state, self._capture.responses)
        except RefusedError:
            return True  # Too large to serve, which says nothing about the writes.
        assert isinstance(answer, Answer)
        ignored = (*view.per_response_members, *view.volatile_members)
        ours, theirs = (envelope_of(it, view.place, ignored) for it in (answer.response.body.value, reading.seen.value))
        return served == list(reading.objects) and same(ours, theirs)
