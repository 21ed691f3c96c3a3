"""The checks, in order. The first failure stops the rest, except that held-out probes are scored beside the others."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from typing import get_args

from msgspec.structs import replace

from truetwin.files import StrPath
from truetwin.gate.candidates import Candidate, Mutant
from truetwin.gate.trial import Key, Mark, Trial, tools_that_always_fail
from truetwin.messages.gate import CheckName, GateCheck, GateSettings
from truetwin.messages.report import Report
from truetwin.messages.steps import ReadProbe
from truetwin.reports.checks import reaches
from truetwin.reports.words import cost_of, counted, percent
from truetwin.values.jsonvalue import well_formed

MAX_MUTANTS = 200
MAX_FINDINGS = 200


def _check(
    name: CheckName, passed: bool, summary: str, held: int = 0, checked: int = 0, findings: Iterable[str] = ()
) -> GateCheck:
    listed = tuple(map(well_formed, findings))[:MAX_FINDINGS]
    return GateCheck(name, "passed" if passed else "failed", checked > 0, well_formed(summary), checked, held, listed)


def _replay(report: Report, independent: Sequence[set[int]], minimum: float) -> GateCheck:
    """Only independent probes count, so that copies of the capture cannot lift the figure."""
    own = [probe for probe, counts in zip(report.probes, independent, strict=True) if counts and probe.steps]
    equal, steps = (sum(getattr(it, name) for it in own or report.probes) for name in ("equal", "steps"))
    findings = [
        f"{probe.label} is not independent evidence: it repeats the capture or another probe"
        for probe, counts in zip(report.probes, independent, strict=True)
        if probe.steps and not counts
    ]
    if not steps:
        return _check("replay", True, "no probe has a step to compare")
    passed = reaches(equal, steps, minimum)
    findings += [f"{it.title}: {cost_of(it)} ({it.example} {it.detail})" for it in report.causes if not passed]
    summary = f"{percent(equal, steps)} of {counted(steps, 'step')} agree; {minimum * 100:.10g}% must"
    pairs = zip(report.probes, independent, strict=True)
    verified = any(it.equal and it.ordinal in new for probe, new in pairs for it in probe.results)
    summary += "" if verified else "; none that the capture lacks does" if own else "; no probe is independent"
    return replace(_check("replay", passed, summary, equal, steps, findings), verified=verified)


def _hold_out(
    candidate: Candidate, trial: Trial, probes: Sequence[ReadProbe], seen: GateCheck, drop: float
) -> GateCheck:
    """Only totals leave this function, so that nobody can tune to these probes."""
    with candidate.start() as environment, trial.sitting(environment) as sitting:
        for probe in probes:
            sitting.run(probe)
        totals = sitting.report().summary
    if not totals.steps or not seen.checked:
        return _check("hold-out", False, f"no {'held-out' if seen.checked else 'seen'} probe has a step to compare")
    fall = Fraction(seen.held, seen.checked) - Fraction(totals.equal, totals.steps)
    passed = fall <= Fraction(str(drop))
    summary = f"{percent(totals.equal, totals.steps)} of {counted(totals.steps, 'step')} agree; "
    summary += f"they may fall {drop * 100:.10g} points below the seen {percent(seen.held, seen.checked)}"
    summary += "" if passed else ". The candidate fits the seen probes better than it fits the application"
    return _check("hold-out", passed, summary, totals.equal, totals.steps)


def _marked(name: CheckName, marks: Iterable[Mark], noun: str, verb: str, others: Sequence[str] = ()) -> GateCheck:
    own = [mark for mark in marks if mark.key[0] == name]
    problems = [mark.problem for mark in own if mark.problem]
    held = len(own) - len(problems)
    summary = f"{held:,} of {counted(len(own), noun)} {verb}" if own else f"the recordings give no {noun} to judge"
    summary += f"; {counted(len(others), 'tool fails', 'tools fail')} on every call" if others else ""
    return _check(name, not problems and not others, summary, held, len(own), [*others, *problems])


def _marks_of(mutant: Mutant, trial: Trial) -> Generator[Mark, None, None]:
    """The cheaper evidence first, since the caller may stop at any failure."""
    probes = [index for index, tools in enumerate(trial.tools_called) if mutant.tool in (None, *tools)]
    if probes:
        with mutant.start() as environment, trial.sitting(environment) as sitting:
            for index in probes:
                yield from trial.replayed(index, sitting.run(trial.probes[index]))
            for index in probes:
                yield from trial.questioned(index, sitting)


def _is_killed(mutant: Mutant, trial: Trial, passed: set[Key]) -> bool:
    with closing(_marks_of(mutant, trial)) as marks:
        return any(mark.problem and mark.key in passed for mark in marks)


def _mutation(candidate: Candidate, trial: Trial, marks: Iterable[Mark], minimum: float) -> GateCheck:
    try:
        mutants = candidate.mutants()
    except SyntaxError as error:
        return _check("mutation", False, f"the source cannot be parsed: {error}")
    if not mutants:
        return _check("mutation", True, "the candidate has no place to mutate")
    count = min(len(mutants), MAX_MUTANTS)
    sample = [mutants[index * len(mutants) // count] for index in range(count)]
    # What the candidate passes only now and then would kill mutants by chance.
    unsteady = {mark.key for mark in _marks_of(Mutant("", candidate.start), trial) if mark.problem}
    passed = {mark.key for mark in marks if not mark.problem} - unsteady
    survivors = [it.description for it in sample if not _is_killed(it, trial, passed)]
    killed = count - len(survivors)
    summary = f"{percent(killed, count)} of {counted(count, 'mutant')} killed; {minimum * 100:.10g}% must be"
    enough = reaches(killed, count, minimum)
    summary += "" if enough else ". The evidence is too weak to certify"
    return _check("mutation", enough, summary, killed, count, survivors)


def _in_order(
    candidate: Candidate, trial: Trial, independent: Sequence[set[int]], settings: GateSettings, log: StrPath | None
) -> Generator[GateCheck, None, None]:
    problem = candidate.problem()
    with candidate.start() as environment:
        with trial.sitting(environment, log) as sitting:
            runs = [sitting.run(probe) for probe in trial.probes]
            replay = _replay(sitting.report(), independent, settings.min_agreement)
        yield _check("replay", False, "the candidate does not start", findings=[problem]) if problem else replay
        marks = [mark for index, steps in enumerate(runs) for mark in trial.replayed(index, steps)]
        with trial.sitting(environment) as sitting:
            marks += [mark for index in range(len(runs)) for mark in trial.questioned(index, sitting)]
    failing = [f"{it} fails on every call" for it in tools_that_always_fail([step for run in runs for step in run])]
    yield (schema := _marked("schema", marks, "answer", "fit", failing))
    yield (relations := _marked("relations", marks, "question", "hold"))
    if replay.verified or schema.verified or relations.verified:
        yield _mutation(candidate, trial, marks, settings.min_kill)
    else:
        yield GateCheck("mutation", "skipped", False, "no other check verified anything")


def run_checks(
    candidate: Candidate,
    trial: Trial,
    independent: Sequence[set[int]],
    held_out: Sequence[ReadProbe],
    settings: GateSettings,
    log: StrPath | None,
) -> tuple[GateCheck, ...]:
    done: list[GateCheck] = []
    with closing(_in_order(candidate, trial, independent, settings, log)) as checks:
        for check in checks:
            done.append(check)
            if check.name == "replay" and settings.max_drop is not None:
                done.append(_hold_out(candidate, trial, held_out, check, settings.max_drop))
            if any(earlier.status == "failed" for earlier in done):
                break
    names = get_args(CheckName)
    rest = [name for name in names[names.index(done[-1].name) + 1 :] if name != "hold-out"]
    return (*done, *(GateCheck(name, "skipped", False, "an earlier check failed") for name in rest))
