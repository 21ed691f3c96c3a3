"""The checks, in order. The first failure stops the rest, except that held-out probes are scored beside the others."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from typing import get_args

from msgspec.structs import replace

from truetwin.files import StrPath
from truetwin.gate.candidates import GateCandidate, Mutant
from truetwin.gate.suite import Assertion, AssertionKey, Suite, tools_that_always_fail
from truetwin.messages.gate import CheckName, GateCheck, GateSettings
from truetwin.messages.report import Report
from truetwin.messages.steps import ReadProbe
from truetwin.reports.checks import reaches
from truetwin.reports.words import cost_of, counted, percent
from truetwin.values.jsonvalue import well_formed

MAX_MUTANTS = 200
"""Each costs a run of the probes, and a sample of this size gives the share to within a few points."""
MAX_FINDINGS = 200


def _check(
    name: CheckName, passed: bool, summary: str, held: int = 0, checked: int = 0, findings: Iterable[str] = ()
) -> GateCheck:
    listed = tuple(map(well_formed, findings))[:MAX_FINDINGS]
    return GateCheck(name, "passed" if passed else "failed", checked > 0, well_formed(summary), checked, held, listed)


def _replay(report: Report, independent: Sequence[set[int]], minimum: float) -> GateCheck:
    """Only independent probes count, so that copies of the capture cannot lift the figure."""
    own = [probe for probe, counts in zip(report.probes, independent, strict=True) if counts and probe.steps]
    counting = own or report.probes
    equal, steps = sum(probe.equal for probe in counting), sum(probe.steps for probe in counting)
    findings = [
        f"{probe.label} is not independent evidence: it repeats the capture or another probe"
        for probe, counts in zip(report.probes, independent, strict=True)
        if probe.steps and not counts
    ]
    if not steps:
        return _check("replay", True, "no probe has a step to compare")
    passed = reaches(equal, steps, minimum)
    if not passed:
        findings += [f"{cause.title}: {cost_of(cause)} ({cause.example} {cause.detail})" for cause in report.causes]
    summary = f"{percent(equal, steps)} of {counted(steps, 'step')} agree; {minimum * 100:.10g}% must"
    pairs = zip(report.probes, independent, strict=True)
    verified = any(step.equal and step.ordinal in new for probe, new in pairs for step in probe.results)
    if not verified:
        summary += "; none that the capture lacks does" if own else "; no probe is independent"
    return replace(_check("replay", passed, summary, equal, steps, findings), verified=verified)


def _hold_out(
    candidate: GateCandidate, suite: Suite, probes: Sequence[ReadProbe], seen: GateCheck, drop: float
) -> GateCheck:
    """Only totals leave this function, so that nobody can tune to these probes."""
    with candidate.start() as environment, suite.runner(environment) as runner:
        for probe in probes:
            runner.run(probe)
        totals = runner.report().summary
    if not totals.steps or not seen.checked:
        return _check("hold-out", False, f"no {'held-out' if seen.checked else 'seen'} probe has a step to compare")
    fall = Fraction(seen.held, seen.checked) - Fraction(totals.equal, totals.steps)
    passed = fall <= Fraction(str(drop))
    summary = f"{percent(totals.equal, totals.steps)} of {counted(totals.steps, 'step')} agree; "
    summary += f"they may fall {drop * 100:.10g} points below the seen {percent(seen.held, seen.checked)}"
    summary += "" if passed else ". The candidate fits the seen probes better than it fits the application"
    return _check("hold-out", passed, summary, totals.equal, totals.steps)


def _tallied(
    name: CheckName, assertions: Iterable[Assertion], noun: str, verb: str, others: Sequence[str] = ()
) -> GateCheck:
    own = [assertion for assertion in assertions if assertion.key.check == name]
    problems = [assertion.problem for assertion in own if assertion.problem]
    held = len(own) - len(problems)
    summary = f"{held:,} of {counted(len(own), noun)} {verb}" if own else f"the recordings give no {noun} to judge"
    summary += f"; {counted(len(others), 'tool fails', 'tools fail')} on every call" if others else ""
    return _check(name, not problems and not others, summary, held, len(own), [*others, *problems])


def _assertions_of(mutant: Mutant, suite: Suite) -> Generator[Assertion, None, None]:
    """The cheaper evidence first, since the caller may stop at any failure."""
    probes = [index for index, tools in enumerate(suite.tools_called) if mutant.tool in (None, *tools)]
    if probes:
        with mutant.start() as environment, suite.runner(environment) as runner:
            for index in probes:
                yield from suite.replayed(index, runner.run(suite.probes[index]))
            for index in probes:
                yield from suite.questioned(index, runner)


def _is_killed(mutant: Mutant, suite: Suite, passed: set[AssertionKey]) -> bool:
    with closing(_assertions_of(mutant, suite)) as assertions:
        return any(assertion.problem and assertion.key in passed for assertion in assertions)


def _mutation(candidate: GateCandidate, suite: Suite, assertions: Iterable[Assertion], minimum: float) -> GateCheck:
    try:
        mutants = candidate.mutants()
    except SyntaxError as error:
        return _check("mutation", False, f"the source cannot be parsed: {error}")
    if not mutants:
        return _check("mutation", True, "the candidate has no place to mutate")
    count = min(len(mutants), MAX_MUTANTS)
    sample = [mutants[index * len(mutants) // count] for index in range(count)]
    # What the candidate passes only now and then would kill mutants by chance.
    unsteady = {assertion.key for assertion in _assertions_of(Mutant("", candidate.start), suite) if assertion.problem}
    passed = {assertion.key for assertion in assertions if not assertion.problem} - unsteady
    survivors = [mutant.description for mutant in sample if not _is_killed(mutant, suite, passed)]
    killed = count - len(survivors)
    summary = f"{percent(killed, count)} of {counted(count, 'mutant')} killed; {minimum * 100:.10g}% must be"
    enough = reaches(killed, count, minimum)
    summary += "" if enough else ". The evidence is too weak to certify"
    return _check("mutation", enough, summary, killed, count, survivors)


def _in_order(
    candidate: GateCandidate, suite: Suite, independent: Sequence[set[int]], settings: GateSettings, log: StrPath | None
) -> Generator[GateCheck, None, None]:
    problem = candidate.problem()
    with candidate.start() as environment:
        with suite.runner(environment, log) as runner:
            runs = [runner.run(probe) for probe in suite.probes]
            replay = _replay(runner.report(), independent, settings.min_agreement)
        yield _check("replay", False, "the candidate does not start", findings=[problem]) if problem else replay
        assertions = [assertion for index, steps in enumerate(runs) for assertion in suite.replayed(index, steps)]
        with suite.runner(environment) as runner:
            assertions += [assertion for index in range(len(runs)) for assertion in suite.questioned(index, runner)]
    failing = [f"{tool} fails on every call" for tool in tools_that_always_fail([step for run in runs for step in run])]
    yield (schema := _tallied("schema", assertions, "answer", "fit", failing))
    yield (relations := _tallied("relations", assertions, "question", "hold"))
    if replay.verified or schema.verified or relations.verified:
        yield _mutation(candidate, suite, assertions, settings.min_kill)
    else:
        yield GateCheck("mutation", "skipped", False, "no other check verified anything")


def run_checks(
    candidate: GateCandidate,
    suite: Suite,
    independent: Sequence[set[int]],
    held_out: Sequence[ReadProbe],
    settings: GateSettings,
    log: StrPath | None,
) -> tuple[GateCheck, ...]:
    done: list[GateCheck] = []
    with closing(_in_order(candidate, suite, independent, settings, log)) as checks:
        for check in checks:
            done.append(check)
            if check.name == "replay" and settings.max_drop is not None:
                done.append(_hold_out(candidate, suite, held_out, check, settings.max_drop))
            if any(earlier.status == "failed" for earlier in done):
                break
    names = get_args(CheckName)
    rest = [name for name in names[names.index(done[-1].name) + 1 :] if name != "hold-out"]
    return (*done, *(GateCheck(name, "skipped", False, "an earlier check failed") for name in rest))
