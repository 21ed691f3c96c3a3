"""The learned environment: reads come from a state, and confirmed writes change it."""

from msgspec.structs import replace

from truetwin.environment.following import Relations
from truetwin.environment.model import Model
from truetwin.environment.plans import WritePlan
from truetwin.environment.rejections import filled_in
from truetwin.environment.replay import ReplayEnvironment
from truetwin.environment.requests import instructions_of
from truetwin.environment.restating import Restater
from truetwin.environment.seam import Environment, Session
from truetwin.environment.state import Address, RefusedError, State
from truetwin.environment.views.base import (
    Missing,
    Replay,
    about_entity,
    query_of_request,
    repeats_a_name,
)
from truetwin.environment.views.single import ItemView
from truetwin.environment.writing import Occasion, Written, run_plan
from truetwin.messages.calls import Answer, Call, Outcome, Refusal, ToolInputs, View
from truetwin.messages.http import Recording, Request
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface.inputs import inputs_of
from truetwin.surface.router import Router
from truetwin.values.clocks import SECOND
from truetwin.values.jsonvalue import Json, dumps, is_scalar
from truetwin.values.urls import path_of, segments_of

MAX_CONSTANT_LENGTH = 120


INFERENCE_REFUSED = Refusal("The capture does not show this answer, and inferred answers are turned off.")


class LearnedEnvironment(Environment):
    """Offers the reads and the served writes. A withheld write is absent from its tools."""

    def __init__(self, capture: Recording, manifest: Manifest, model: Model, conservative: bool = False) -> None:
        self.model = model
        self._restater = Restater(model.restatements, capture, manifest)
        capture, manifest = self._restater.capture, self._restater.manifest
        self.initial = State(model.entities, model.documents, Relations(model.relations))
        self._conservative = conservative
        self._seed = capture.evidence_id or capture.sha256
        self._replay = ReplayEnvironment(capture, manifest)
        self._exchanges = {exchange.ordinal: exchange for exchange in capture.exchanges}
        self._responses = {ordinal: it.response for ordinal, it in self._exchanges.items() if it.response}
        self._views = {view.tool: view for view in model.views}
        self._plans = {plan.tool: plan for plan in model.writes}
        self._parameters = {tool.name: [parameter.index for parameter in tool.params] for tool in manifest.tools}
        self._items = Router(tool for tool in manifest.tools if isinstance(self._views.get(tool.name), ItemView))
        self.tools = self._restater.offered({it.name: inputs for it in manifest.tools if (inputs := self._inputs(it))})

    def _inputs(self, tool: Tool) -> ToolInputs | None:
        if plan := self._plans.get(tool.name):
            return None if plan.reason else _write_inputs(tool, plan)
        view = self._views.get(tool.name)
        return inputs_of(tool, query_pattern=view.names_pattern() if view and tool.method == "GET" else None)

    def open(self) -> "StateSession":
        return StateSession(self, self.initial.fork())

    def answer(self, call: Call, state: State) -> Outcome:
        return self._restater.answer(call, lambda plain: self._answer(plain, state))

    def _answer(self, call: Call, state: State) -> Outcome:
        tool, request = call.tool or "", call.request
        if orphaned := self._missing_parent(tool, request, state):
            return INFERENCE_REFUSED if self._conservative else orphaned
        try:
            result = (
                self._write(self._plans[tool], request, state)
                if tool in self._plans
                else self._read(tool, request, state)
            )
        except RefusedError as refusal:
            return Refusal(str(refusal))
        if isinstance(result, Replay):
            replayed = self._replay.answer(call)
            return replace(replayed, reason=result.reason) if isinstance(replayed, Answer) else replayed
        outcome = self._missing(tool, request, result) if isinstance(result, Missing) else result
        if isinstance(outcome, Answer) and outcome.about and outcome.about.get("collection") in state.guessed:
            outcome = replace(outcome, inferred=True)
        return INFERENCE_REFUSED if self._conservative and isinstance(outcome, Answer) and outcome.inferred else outcome

    def _missing_parent(self, tool: str, request: Request, state: State) -> Answer | None:
        """A path that passes through an entity which is not there gets that entity's own error."""
        segments, plan = segments_of(request.path), self._plans.get(tool)
        own = len(segments) - (plan.target.beyond_collection if plan else 0) - (not segments[-1]) - (not plan)
        for index in (it for it in self._parameters.get(tool, ()) if it < own):
            for slash in ([], [""]):
                parent = Request("GET", path_of([*segments[: index + 1], *slash]))
                route = self._items.match("GET", parent.path)
                view = self._views.get(route.tool) if route else None
                if not isinstance(view, ItemView) or view.tool not in self.model.missing:
                    continue
                address = view.address_of(parent, state)
                deleted = (address.collection, address.id) in state.deleted
                if state.find(address) is None and (deleted or not self._replay.has_path(tool, request)):
                    error = self._missing(
                        view.tool,
                        parent,
                        Missing(about_entity(view.type, address.collection, Address.of(parent.path, 1).id)),
                    )
                    return replace(error, inferred=True) if isinstance(error, Answer) else None
        return None

    def _read(self, tool: str, request: Request, state: State) -> Answer | Replay | Missing:
        view = self._views.get(tool)
        if view is None:
            return Replay("no-view")
        if rejected := view.rejection(request, self._responses):
            return rejected
        if repeats_a_name([pair for pair in query_of_request(request) if not view.may_repeat(pair[0])]):
            return Replay("query-multiplicity")
        return view.answer(request, state, self._responses)

    def _write(self, plan: WritePlan, request: Request, state: State) -> Answer | Missing:
        if rejected := self._rejected(plan, request, state):
            return rejected
        occasion = Occasion(f"{self._seed}:{plan.tool}", (self.model.write_clock or 0) + (state.writes + 1) * SECOND)
        occasions = [occasion] if self._conservative else [occasion, occasion._replace(infer=True)]
        # A conservative environment refuses a write whose effects it infers, and so must not have made it.
        scratch = state.fork() if self._conservative else None
        for target in filter(None, (scratch, state)):
            result = run_plan(plan, self._parameters[plan.tool], self._responses, request, target, occasions)
            if not isinstance(result, Written):
                return result
            answer = replace(result.answer, inferred=True) if plan.doubtful else result.answer
            if answer.inferred:
                break
        return answer

    def _rejected(self, plan: WritePlan, request: Request, state: State) -> Answer | None:
        if not plan.rejections:
            return None
        address, members = instructions_of(plan.target, request)[0]
        for rejection in plan.rejections:
            if rejection.applies(members, address, state):
                old, new = rejection.recorded_member, rejection.member
                words = {old: new, old.title(): new.title(), **dict(rejection.words)}
                if rejection.cause != "missing":
                    words[str(rejection.recorded_value)] = str(members[new])
                return self._error(rejection.ordinal, request, words, "rejected", None)
        return None

    def _missing(self, tool: str, request: Request, missing: Missing) -> Outcome:
        if tool not in self.model.missing:
            return Refusal("No such entity is held, and the capture does not show how the application says so.")
        ordinal, recorded_id = self.model.missing[tool]
        error = self._error(ordinal, request, {recorded_id: missing.about["id"]}, "missing", missing.about)
        return replace(error, inferred=True) if tool in self.model.missing_inferred else error

    def _error(self, ordinal: int, request: Request, words: dict[str, str], view: View, about: Json) -> Answer:
        recorded = self._exchanges[ordinal].request
        same_line = (recorded.method, recorded.target) == (request.method, request.target)
        same_call = same_line and recorded.same_body(request)
        response = filled_in(self._responses[ordinal], words, (recorded.body.value, request.body.value))
        inferred = not same_call and (view == "rejected" or response != self._responses[ordinal])
        return Answer(response, "state", ordinal, same_call, view=view, inferred=inferred, about=about)


class StateSession(Session):
    def __init__(self, environment: LearnedEnvironment, state: State) -> None:
        self._environment = environment
        self.state = state

    def answer(self, call: Call) -> Outcome:
        return self._environment.answer(call, self.state)


def _write_inputs(tool: Tool, plan: WritePlan) -> ToolInputs:
    """The tool's inputs, narrowed to what its plan can serve."""
    target, procedure = plan.target, plan.procedures[0]
    if plan.sweep:
        return inputs_of(tool)
    queries = {name: {"type": "string", "enum": [value]} for name, value in procedure.query}
    if target.effect == "delete" and target.bulk_ids is None:
        return inputs_of(tool, query_schemas=queries)
    members = {
        name: _fixed_schema(values) for name, values in procedure.body.fixed.items() if len(plan.procedures) == 1
    }
    body: Json = {"type": "object", **({"properties": members} if members else {})}
    if target.bulk_ids is not None:
        body = {"type": "array"}
    for token in reversed(target.envelope if target.bulk_ids is None else target.bulk_ids):
        body = (
            {"type": "array", "items": body}
            if token == 0
            else {"type": "object", "properties": {token: body}, "required": [token]}
        )
    return inputs_of(tool, body_schema=body, query_schemas=queries)


def _fixed_schema(values: tuple[Json, ...]) -> Json:
    value = values[0]
    if (
        len(values) == 1
        and is_scalar(value)
        and value
        and value is not True
        and len(dumps(value)) <= MAX_CONSTANT_LENGTH
    ):
        return {"const": value}
    return {"description": "Accepted only with the value that was recorded."}
