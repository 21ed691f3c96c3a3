"""The calls that a candidate is tested with, and the assertions about each of its answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.actors.base import Setup
from truetwin.actors.system import ActorSystem
from truetwin.environment.seam import Environment
from truetwin.files import StrPath
from truetwin.gate.evidence import GateFacts
from truetwin.gate.live_calls import live_calls
from truetwin.gate.questions import call_text, derived_probe, holds
from truetwin.gate.relations import LiveReads, shown_relations
from truetwin.gate.schemas import Schemas, shapes_of
from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.gate import CheckName
from truetwin.messages.http import Response
from truetwin.messages.report import Report
from truetwin.messages.steps import Compared, ReadProbe, finished_steps, segment_collector
from truetwin.reports.words import probe_names, step_id
from truetwin.values.secrets import masked_text


class AssertionKey(NamedTuple):
    """One thing that a candidate can pass or fail, the same for every candidate."""

    check: CheckName
    probe: int
    is_derived: bool
    number: int
    """Of the call or the question."""


class Assertion(NamedTuple):
    key: AssertionKey
    problem: str
    """Empty if it held."""


class Runner:
    """One candidate in one actor system."""

    def __init__(self, system: ActorSystem) -> None:
        self._system = system
        self._steps: list[Compared] = []
        system.subscribe(segment_collector(lambda segment: self._steps.extend(finished_steps(segment))))

    def run(self, probe: ReadProbe) -> list[Compared]:
        self._steps = []
        self._system.submit(probe).result()
        return self._steps

    def report(self) -> Report:
        return self._system.report()


def _response(step: Compared) -> Response | None:
    return step.answered.outcome.response if isinstance(step.answered.outcome, Answer) else None


class Suite:
    """All that is asked of a candidate. It comes from the recordings and the configuration, and from no candidate."""

    def __init__(self, setup: Setup, capture: GateFacts, probes: Sequence[ReadProbe], reading_tools: set[str]) -> None:
        assert setup.router is not None
        self._setup, self.probes = setup, probes
        self._names = list(probe_names(probe.recording.label for probe in probes))
        calls = [list(live_calls(probe.recording, setup.router)) for probe in probes]
        self.tools_called = [{call.tool for call in own} for own in calls]
        self._schemas = Schemas((*capture.shapes, *shapes_of(call for own in calls for call in own)))
        self._live = LiveReads(calls, reading_tools, capture.reads)
        relations = list(dict.fromkeys((*shown_relations(self._live), *setup.options.relations)))
        self._derived = [derived_probe(probe.recording, relations, self._live, setup.router) for probe in probes]
        for tools, derived in zip(self.tools_called, self._derived, strict=True):
            routes = (setup.router.route(exchange.request) for exchange in derived.recording.exchanges)
            tools.update(route.tool for route in routes if route)

    @contextmanager
    def runner(self, environment: Environment, log: StrPath | None = None) -> Iterator[Runner]:
        with ActorSystem(replace(self._setup, environment=environment), log) as system:
            yield Runner(system)

    def _fit(self, key: AssertionKey, step: Compared, where: str) -> Iterator[Assertion]:
        response, request = _response(step), step.loaded.exchange.request
        if response is None:
            return
        misfit = self._schemas.misfit(step.answered.tool or "", request.method, response)
        if misfit is None and key.is_derived and response.status == HTTPStatus.INTERNAL_SERVER_ERROR:
            misfit = "answers 500, which it never does live"
        if misfit is not None:
            yield Assertion(key, misfit and f"{where} {call_text(request)}: {misfit}")

    def replayed(self, index: int, steps: Sequence[Compared]) -> Iterator[Assertion]:
        for step in steps:
            if step.compared.uncompared:
                continue
            key = AssertionKey("replay", index, is_derived=False, number=step.loaded.exchange.ordinal)
            yield Assertion(key, ", ".join(step.compared.categories))
            yield from self._fit(key._replace(check="schema"), step, step_id(self._names[index], key.number))

    def questioned(self, index: int, runner: Runner) -> Iterator[Assertion]:
        """The derived calls run in a session of their own, so that a read with an effect costs the replay nothing."""
        derived = self._derived[index]
        if not derived.questions:
            return
        run = runner.run(replace(self.probes[index], recording=derived.recording))
        steps = {step.loaded.exchange.ordinal: step for step in run}
        for number, (question, anchor, ordinals) in enumerate(derived.questions):
            if not steps.keys() >= {anchor, *ordinals}:
                continue
            key = AssertionKey("relations", index, is_derived=True, number=number)
            where = f"after {step_id(self._names[index], question.after)}"
            for ordinal in (anchor, *ordinals):
                outcome = steps[ordinal].answered.outcome
                if isinstance(outcome, Refusal) and outcome.failed:
                    yield Assertion(key, f"{where}, {call_text(question.requests[0])}: {masked_text(outcome.message)}")
                    return
            for ordinal in ordinals:
                yield from self._fit(key._replace(check="schema", number=ordinal), steps[ordinal], where)
            answers = [_response(steps[ordinal]) for ordinal in ordinals]
            held = holds(question, answers, self._live, not steps[anchor].compared.categories)
            if held is not None:
                yield Assertion(key, "" if held else f"{where}, {question.failure()}")


def tools_that_always_fail(steps: Sequence[Compared]) -> list[str]:
    """Among the calls that succeeded live. A tool that is not offered costs its steps in the replay."""
    failed = defaultdict(list)
    for step in steps:
        live, outcome, tool = step.loaded.exchange.response, step.answered.outcome, step.answered.tool
        is_offered = isinstance(outcome, Answer) or outcome.category != "not-served"
        if tool and is_offered and live and live.status < HTTPStatus.BAD_REQUEST:
            failed[tool].append(not isinstance(outcome, Answer) or outcome.response.status >= HTTPStatus.BAD_REQUEST)
    return sorted(tool for tool, calls in failed.items() if all(calls))
