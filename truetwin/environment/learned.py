"""The learned environment: reads come from a state, and confirmed writes change it."""

from msgspec.structs import replace

from truetwin.environment.model import Model
from truetwin.environment.plans import Procedure, Target
from truetwin.environment.replay import ReplayEnvironment
from truetwin.environment.seam import Environment, Session
from truetwin.environment.state import RefusedError, State
from truetwin.environment.views.base import Missing, Replay, query_of_request, repeats_a_name
from truetwin.environment.writing import Occasion, Writer, Written
from truetwin.messages.calls import Answer, Call, Outcome, Refusal, ToolInputs
from truetwin.messages.http import Recording, Request
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface.inputs import inputs_of
from truetwin.values.clocks import SECOND
from truetwin.values.jsonvalue import Json, dumps, is_scalar

MAX_CONSTANT_LENGTH = 120


class LearnedEnvironment(Environment):
    """Offers the reads and the served writes. A withheld write is absent from its tools."""

    def __init__(self, capture: Recording, manifest: Manifest, model: Model) -> None:
        self.model = model
        self.initial = State(model.entities, model.documents)
        self._seed = capture.evidence_id or capture.sha256
        self._replay = ReplayEnvironment(capture, manifest)
        self._exchanges = {exchange.ordinal: exchange for exchange in capture.exchanges}
        self._responses = {ordinal: it.response for ordinal, it in self._exchanges.items() if it.response}
        self._views = {view.tool: view for view in model.views}
        self._writers: dict[str, Writer] = {}
        plans = {plan.tool: plan for plan in model.writes}
        tools = {}
        for tool in manifest.tools:
            plan = plans.get(tool.name)
            if plan is None:
                tools[tool.name] = inputs_of(tool)
            elif plan.procedure and plan.reason is None:
                parameters = [parameter.index for parameter in tool.params]
                self._writers[tool.name] = Writer(plan.target, plan.procedure, parameters, self._responses)
                tools[tool.name] = _write_inputs(tool, plan.target, plan.procedure)
        self.tools = tools

    def open(self) -> "StateSession":
        return StateSession(self, self.initial.fork())

    def answer(self, call: Call, state: State) -> Outcome:
        tool, request = call.tool or "", call.request
        try:
            result = self._write(tool, request, state) if tool in self._writers else self._read(tool, request, state)
        except RefusedError as refusal:
            return Refusal(str(refusal))
        if isinstance(result, Missing):
            return self._missing(tool, request, result)
        if isinstance(result, Replay):
            replayed = self._replay.answer(call)
            return replace(replayed, reason=result.reason) if isinstance(replayed, Answer) else replayed
        return result

    def _read(self, tool: str, request: Request, state: State) -> Answer | Replay | Missing:
        if tool not in self._views:
            return Replay("no-view")
        result = self._views[tool].answer(request, state, self._responses)
        if not isinstance(result, Replay) and repeats_a_name(query_of_request(request)):
            return Replay("query-multiplicity")
        return result

    def _write(self, tool: str, request: Request, state: State) -> Answer | Missing:
        now = (self.model.write_clock or 0) + (state.writes + 1) * SECOND
        result = self._writers[tool].run(request, state, Occasion(f"{self._seed}:{tool}", now))
        return result.answer if isinstance(result, Written) else result

    def _missing(self, tool: str, request: Request, missing: Missing) -> Outcome:
        ordinal = self.model.missing.get(tool)
        if ordinal is None:
            return Refusal("No such entity is held, and the capture does not show how the application says so.")
        recorded = self._exchanges[ordinal].request
        same_call = (recorded.method, recorded.target) == (request.method, request.target) and recorded.body.same_as(
            request.body
        )
        return Answer(self._responses[ordinal], "state", ordinal, same_call, view="missing", about=missing.about)


class StateSession(Session):
    def __init__(self, environment: LearnedEnvironment, state: State) -> None:
        self._environment = environment
        self.state = state

    def answer(self, call: Call) -> Outcome:
        return self._environment.answer(call, self.state)


def _write_inputs(tool: Tool, target: Target, procedure: Procedure) -> ToolInputs:
    """The tool's inputs, narrowed to what its plan can serve."""
    queries = {name: {"type": "string", "enum": [value]} for name, value in procedure.query}
    if target.effect == "delete" and target.bulk_ids is None:
        return inputs_of(tool, query_schemas=queries)
    members = {name: _fixed_schema(values) for name, values in procedure.body.fixed.items()}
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
