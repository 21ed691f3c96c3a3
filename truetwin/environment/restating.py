"""Applying restatements: to a capture before it is learned, and to each call before it is answered."""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from truetwin.environment.replay import Recordings
from truetwin.environment.restatement import Restatement
from truetwin.messages.calls import Answer, Call, Outcome, Refusal, ToolInputs
from truetwin.messages.http import Exchange, Recording
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface.inputs import inputs_of


class Restater:
    """`capture` and `manifest` are the restated ones. A record that names no entity is in none of their tools."""

    def __init__(self, restatements: Iterable[Restatement], capture: Recording, manifest: Manifest) -> None:
        self._by_tool = {it.tool: it for it in restatements}
        self._tools = {tool.name: tool for tool in manifest.tools if tool.name in self._by_tool}
        self._recorded = {exchange.ordinal: exchange for exchange in capture.exchanges}
        self._plain: dict[int, Exchange] = {}
        self._keyless: dict[str, Recordings] = {}
        self.manifest = replace(manifest, tools=tuple(map(self._restated, manifest.tools)))
        self.capture = replace(capture, records=tuple(self._plain.get(it.ordinal, it) for it in capture.records))

    def _restated(self, tool: Tool) -> Tool:
        restatement = self._by_tool.get(tool.name)
        if restatement is None:
            return tool
        exchanges = [self._recorded[ordinal] for ordinal in tool.record_ordinals]
        for exchange in exchanges:
            if request := restatement.request(exchange.request):
                response = exchange.response and restatement.plain_answer(exchange.response)
                self._plain[exchange.ordinal] = replace(exchange, request=request, response=response)
        if keyless := [it for it in exchanges if it.ordinal not in self._plain]:
            self._keyless[tool.name] = Recordings(tool, keyless)
        ordinals = tuple(ordinal for ordinal in tool.record_ordinals if ordinal in self._plain)
        return replace(restatement.route(tool), record_ordinals=ordinals)

    def offered(self, plain: Mapping[str, ToolInputs]) -> dict[str, ToolInputs]:
        """The same tools, with the inputs of their own routes."""
        return {name: self._own_inputs(it) if name in self._tools else it for name, it in plain.items()}

    def _own_inputs(self, plain: ToolInputs) -> ToolInputs:
        tool = self._tools[plain.name]
        has_body = any(self._recorded[ordinal].request.body.kind == "json" for ordinal in tool.record_ordinals)
        return inputs_of(
            tool,
            body_schema={"type": "object"} if has_body else None,
            query_pattern=plain.query_pattern if tool.method == "GET" else None,
        )

    def answer(self, call: Call, answer_plainly: Callable[[Call], Outcome]) -> Outcome:
        restatement = self._by_tool.get(call.tool or "")
        if restatement is None:
            return answer_plainly(call)
        request = restatement.request(call.request)
        if request is None:
            return self._without_key(restatement, call)
        outcome = answer_plainly(replace(call, request=request))
        if not isinstance(outcome, Answer):
            return outcome
        if outcome.source == "recording" and outcome.ordinal is not None:
            return replace(outcome, response=self._recorded[outcome.ordinal].response or outcome.response)
        return replace(outcome, response=restatement.own_answer(outcome.response))

    def _without_key(self, restatement: Restatement, call: Call) -> Outcome:
        if recordings := self._keyless.get(restatement.tool):
            outcome = recordings.choose(call.request)
            return replace(outcome, reason="unrecorded-request") if isinstance(outcome, Answer) else outcome
        return Refusal(f"The call must name one entity in {restatement.key and restatement.key.name!r}.")
