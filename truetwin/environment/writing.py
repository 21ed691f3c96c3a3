"""Running a write plan. Serving and the check against the capture both come through here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.following import Change, Effect
from truetwin.environment.plans import Procedure, Target, WritePlan
from truetwin.environment.rejections import filled_in
from truetwin.environment.relations import OnDelete
from truetwin.environment.requests import Instruction, instructions_of
from truetwin.environment.rules import explains
from truetwin.environment.rules.base import Write
from truetwin.environment.state import Address, RefusedError, State
from truetwin.environment.sweeps import Sweep
from truetwin.environment.views.base import Missing, Responses, about_entity, query_of_request, state_answer
from truetwin.messages.calls import Answer, View
from truetwin.messages.http import Body, Request, Response
from truetwin.messages.state import Document, Entity
from truetwin.values.jsonvalue import Json, dumps, same
from truetwin.values.names import id_text
from truetwin.values.pointers import ABSENT, replaced
from truetwin.values.urls import decode_segment, segments_of

MAX_STATE_BYTES = 32 * 1024 * 1024


class Occasion(NamedTuple):
    """When a write happens. For a recorded call, `observed` has each entity as the application left it."""

    seed: str
    now: int | None
    observed: Sequence[Mapping[str, Json] | None] = ()
    infer: bool = False
    """Whether members that the capture never sent are let in."""


class Written(NamedTuple):
    answer: Answer
    entities: list[Entity]
    members: list[Mapping[str, Json]]
    procedure: Procedure
    effects: list[Effect]


def path_values(request: Request, parameters: Sequence[int]) -> dict[int, str]:
    segments = segments_of(request.path)
    return {index: decode_segment(segments[index]) for index in parameters}


def current(target: Target, address: Address, state: State) -> Entity | None:
    """The entity as it is before the write. A document is written as an entity with no id."""
    if target.effect == "create":
        return Entity(target.type, address.collection, "", {})
    if target.effect != "document":
        return state.find(address)
    document = state.document(address.collection)
    if document is None or type(document.value) is not dict:
        raise RefusedError("The state holds no such document.")
    return Entity("", address.collection, "", document.value)


def store(target: Target, entity: Entity, state: State, position: int | None = None) -> list[Effect]:
    """The result is what the write did to other entities."""
    if target.effect == "document":
        if document := state.document(entity.collection):
            state.put_document(Document(document.tool, document.path, entity.fields))
        return []
    before = state.collection(entity.collection).get(entity.id)
    change = Change(before, None if target.effect == "delete" else entity)
    if change.after is None:
        state.remove(entity)
    else:
        state.put(entity, position)
    return state.relations.follow(change, state) if any(change) else []


class _Writer:
    def __init__(self, target: Target, procedure: Procedure, parameters: Sequence[int], responses: Responses) -> None:
        self._target = target
        self._procedure = procedure
        self._parameters = parameters
        self._recorded = responses[procedure.reply.ordinal]

    def run(self, request: Request, state: State, occasion: Occasion) -> Written | Missing:
        """Everything is worked out before anything is stored, so a refused call changes nothing."""
        target, path = self._target, path_values(request, self._parameters)
        self._check_line(request, path)
        instructions = instructions_of(target, request)
        entities = []
        for index, instruction in enumerate(instructions):
            before = current(target, instruction.address, state)
            if before is None and target.bulk_ids is None:
                return Missing(about_entity(target.type, instruction.address.collection, instruction.address.id))
            if before is None:
                raise RefusedError("The body names an entity that the environment does not hold.")
            entities.append(self._written(before, instruction, path, state, occasion, index))
        members = [instruction.members for instruction in instructions]
        answer = self._answer(entities, members)
        if target.effect != "delete" and state.size + self._growth(entities, state) > MAX_STATE_BYTES:
            raise RefusedError("The state would be larger than 32 MiB.")
        effects = [it for entity in entities for it in store(target, entity, state, self._position(entity, state))]
        state.writes += 1
        if effects and target.effect != "delete":  # The answer may embed what the write has just changed.
            entities = [state.collection(it.collection).get(it.id, it) for it in entities]
            answer = self._answer(entities, members)
        guessed = {it.entity.collection for rule, it in effects if isinstance(rule, OnDelete) and not rule.shown}
        guessed |= {it.collection for it in entities if self._procedure.guesses}
        state.guessed |= guessed
        answer = replace(answer, inferred=occasion.infer or bool(guessed))
        return Written(answer, entities, members, self._procedure, effects)

    def sweep(self, sweep: Sweep, request: Request, state: State) -> Written:
        entities = list(sweep.entities(request, state))
        effects = [it for entity in entities for it in store(self._target, entity, state)]
        state.writes += 1
        response = Response(self._recorded.status, self._recorded.content_type, self._recorded.body)
        view: View = "delete" if self._target.effect == "delete" else "update"
        answer = Answer(response, "state", self._procedure.reply.ordinal, view=view)
        return Written(answer, entities, [{}] * len(entities), self._procedure, effects)

    def _check_line(self, request: Request, path: Mapping[int, str]) -> None:
        query = query_of_request(request)
        if len(set(query)) < len(query) or not set(query) <= set(self._procedure.query):
            raise RefusedError("This write is served only with the query that was recorded.")
        if any(path[index] != value for index, value in self._procedure.fixed_path):
            raise RefusedError("This write is served only on the path that was recorded.")

    def _written(
        self,
        before: Entity,
        instruction: Instruction,
        path: Mapping[int, str],
        state: State,
        occasion: Occasion,
        index: int,
    ) -> Entity:
        target = self._target
        contract = self._procedure.body
        contract.check(instruction.members, before.fields, occasion.infer)
        as_sent = contract.beyond_the_capture(instruction.members) if occasion.infer else {}
        kept = (
            {name: it for name, it in before.fields.items() if name in (contract.any_member_but or ())}
            if contract.replaces
            else before.fields
        )
        fields = kept | as_sent
        write = Write(
            kind=target.kind,
            members=instruction.members,
            path=path,
            before=kept,
            state=state,
            type=target.type,
            id_field=target.id_field,
            collection=before.collection,
            now=occasion.now,
            seed=f"{occasion.seed}/{index}" if index else occasion.seed,
            fields=fields,
            observed=occasion.observed[index] if occasion.observed else None,
        )
        borrowed = self._procedure.inferred_rules if occasion.infer else {}
        for name, rule in (self._procedure.rules | borrowed).items():
            if name in as_sent and name not in borrowed:
                continue
            # A recorded call keeps the ids and clocks that it was given, so that later records still name them.
            value = write.after(name) if write.observed and explains(rule, name, write) else rule.apply(name, write)
            if value is ABSENT:
                fields.pop(name, None)
            else:
                fields[name] = value
        entity_id = before.id
        if target.effect == "create":
            entity_id = id_text(fields.get(target.id_field)) or ""
            if not entity_id or entity_id in state.collection(before.collection):
                raise RefusedError("The new entity would have no id, or one that is taken.")
        return replace(before.with_fields(fields), id=entity_id)

    def _growth(self, entities: Sequence[Entity], state: State) -> int:
        held = (state.collection(entity.collection).get(entity.id) for entity in entities)
        return sum(len(dumps(it.fields)) for it in entities) - sum(len(dumps(it.fields)) for it in held if it)

    def _position(self, entity: Entity, state: State) -> int | None:
        order, held = self._procedure.insert, state.collection(entity.collection)
        if order is None or (
            entity.id in held and same(held[entity.id].fields.get(order.field), entity.fields.get(order.field))
        ):
            return None
        return order.position(entity.fields, (other.fields for other in held.values() if other.id != entity.id))

    def _answer(self, entities: Sequence[Entity], members: Sequence[Mapping[str, Json]]) -> Answer:
        target, reply, recorded, first = self._target, self._procedure.reply, self._recorded, entities[0]
        view: View = "document-write" if target.effect in ("document", "none") else target.effect
        about = (
            {"path": first.collection}
            if target.effect == "document"
            else about_entity(first.type, first.collection, first.id)
        )
        if target.bulk_ids is not None:
            about["ids"] = [entity.id for entity in entities]
        recorded = filled_in(recorded, {reply.recorded_id: first.id}) if reply.recorded_id else recorded
        for place in reply.echoes:
            recorded = replace(recorded, body=Body.of_json(replaced(recorded.body.value, place, dict(members[0]))))
        if reply.holds == "nothing" or recorded.body.kind != "json":
            body = recorded.body if reply.holds == "nothing" else Body("text", first.id)
            return Answer(
                Response(recorded.status, recorded.content_type, body), "state", reply.ordinal, view=view, about=about
            )
        if reply.holds == "id":
            content = first.fields[target.id_field]
        else:
            shown = [reply.show(entity.fields, sent) for entity, sent in zip(entities, members, strict=True)]
            content = shown if reply.holds == "entities" else shown[0]
        return state_answer(recorded, reply.ordinal, replaced(recorded.body.value, reply.place, content), view, about)


def run_plan(
    plan: WritePlan,
    parameters: Sequence[int],
    responses: Responses,
    request: Request,
    state: State,
    occasions: Sequence[Occasion],
) -> Written | Missing:
    """The first procedure that accepts the call serves it. Each occasion is tried with all of them in turn."""
    if plan.sweep:
        return _Writer(plan.target, plan.procedures[0], parameters, responses).sweep(plan.sweep, request, state)
    refusal = RefusedError("The capture shows no call of this tool.")
    for occasion in occasions:
        # What was fitted to all the calls knows more of their members than what was fitted to one.
        for procedure in sorted(plan.procedures, key=lambda it: not it.guesses):
            if procedure.guesses and not occasion.infer:
                continue
            try:
                return _Writer(plan.target, procedure, parameters, responses).run(request, state, occasion)
            except RefusedError as error:
                refusal = error
    raise refusal
