"""Running a candidate through the actors, and judging each of its answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from truetwin.actors.base import Setup
from truetwin.actors.system import ActorSystem
from truetwin.environment.seam import Environment
from truetwin.files import StrPath
from truetwin.gate.capture_facts import GateFacts
from truetwin.gate.evidence import live_calls
from truetwin.gate.questions import holds, questioning
from truetwin.gate.relations import LiveReads, shown_relations
from truetwin.gate.schemas import Schemas, shapes_of
from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.gate import CheckName
from truetwin.messages.http import Response
from truetwin.messages.report import Report
from truetwin.messages.steps import Compared, ReadProbe, finished_steps, segment_collector
from truetwin.reports.words import probe_names, step_id
from truetwin.values.secrets import masked_text

Key: TypeAlias = tuple[CheckName, int, str, int]
"""A check, a probe, a kind of call and its number: one thing that a candidate can pass or fail."""


class Mark(NamedTuple):
    key: Key
    problem: str
    """Empty if it was passed."""


class Sitting:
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


class Trial:
    """All that is asked of a candidate. It comes from the recordings and the configuration, and from no candidate."""

    def __init__(self, setup: Setup, capture: GateFacts, probes: Sequence[ReadProbe], reading_tools: set[str]) -> None:
        assert setup.router is not None
        self._setup, self.probes = setup, probes
        self._names = list(probe_names(it.recording.label for it in probes))
        calls = [list(live_calls(probe.recording, setup.router)) for probe in probes]
        self.tools_called = [{it.tool for it in own} for own in calls]
        self._schemas = Schemas((*capture.shapes, *shapes_of(call for own in calls for call in own)))
        self._live = LiveReads(calls, reading_tools, capture.reads)
        self.relations = list(dict.fromkeys((*shown_relations(self._live), *setup.options.relations)))
        self._questionings = [questioning(it.recording, self.relations, self._live, setup.router) for it in probes]
        for tools, asked in zip(self.tools_called, self._questionings, strict=True):
            routes = (setup.router.route(exchange.request) for exchange in asked.recording.exchanges)
            tools.update(route.tool for route in routes if route)

    @contextmanager
    def sitting(self, environment: Environment, log: StrPath | None = None) -> Iterator[Sitting]:
        with ActorSystem(replace(self._setup, environment=environment), log) as system:
            yield Sitting(system)

    def _fit(self, key: Key, step: Compared, where: str) -> Iterator[Mark]:
        response, request = _response(step), step.loaded.exchange.request
        misfit = self._schemas.misfit(step.answered.tool or "", request.method, response) if response else None
        if misfit is None and key[2] == "derived" and response and response.status == 500:
            misfit = "answers 500, which it never does live"
        if misfit is not None:
            call = masked_text(f"{request.method} {request.target}")
            yield Mark(key, misfit and f"{where} {call}: {misfit}")

    def replayed(self, index: int, steps: Sequence[Compared]) -> Iterator[Mark]:
        for step in (it for it in steps if not it.compared.uncompared):
            ordinal = step.loaded.exchange.ordinal
            yield Mark(("replay", index, "live", ordinal), ", ".join(step.compared.categories))
            yield from self._fit(("schema", index, "live", ordinal), step, step_id(self._names[index], ordinal))

    def questioned(self, index: int, sitting: Sitting) -> Iterator[Mark]:
        """The derived calls run in a session of their own, so that a read with an effect costs the replay nothing."""
        asked = self._questionings[index]
        if not asked.questions:
            return
        steps = {
            it.loaded.exchange.ordinal: it for it in sitting.run(replace(self.probes[index], recording=asked.recording))
        }
        for number, (question, anchor, ordinals) in enumerate(asked.questions):
            if not all(it in steps for it in (anchor, *ordinals)):
                continue
            where = f"after {step_id(self._names[index], question.after)}"
            outcomes = (steps[it].answered.outcome for it in (anchor, *ordinals))
            if broken := next((it for it in outcomes if isinstance(it, Refusal) and it.failed), None):
                call = masked_text(f"{question.requests[0].method} {question.requests[0].target}")
                yield Mark(("relations", index, "derived", number), f"{where}, {call}: {masked_text(broken.message)}")
                return
            for ordinal in ordinals:
                yield from self._fit(("schema", index, "derived", ordinal), steps[ordinal], where)
            answers = [_response(steps[it]) for it in ordinals]
            held = holds(question, answers, self._live, not steps[anchor].compared.categories)
            if held is not None:
                yield Mark(("relations", index, "derived", number), "" if held else f"{where}, {question.failure()}")


def tools_that_always_fail(steps: Sequence[Compared]) -> list[str]:
    """Among the calls that succeeded live. A tool that is not offered costs its steps in the replay."""
    failed = defaultdict(list)
    for step in steps:
        live, outcome, tool = step.loaded.exchange.response, step.answered.outcome, step.answered.tool
        if tool and live and live.status < 400 and (isinstance(outcome, Answer) or outcome.category != "not-served"):
            failed[tool].append(not isinstance(outcome, Answer) or outcome.response.status >= 400)
    return sorted(tool for tool, calls in failed.items() if all(calls))
