"""The run: read the data, then experiment, learn and predict in rounds, and clean up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from random import Random

from truetwin.exploring.caller import Caller, Steps
from truetwin.exploring.experiments import Experiment, Writes
from truetwin.exploring.patterns import CallArguments, CallPattern, about
from truetwin.exploring.reads import Reads
from truetwin.exploring.safety import Safety, danger_of
from truetwin.exploring.wire import Heard, Wire
from truetwin.messages.exploring import (
    CallSent,
    CloseProbe,
    Ending,
    Exploration,
    LearnTwin,
    Leftover,
    OpenProbe,
    Predict,
    Progress,
    ResetApplication,
    SendCall,
    TwinLearned,
)
from truetwin.messages.report import ProbeReport

MAX_IN_A_ROW: dict[Ending, int] = {"unauthorised": 3, "failing": 5, "throttled": 4}
"""One or two may be a route's own."""
PROBE_CALLS = 20
PROBE_SHARE = 0.2
SURVEY_SHARE, READ_SHARE = 0.25, 0.4
"""Of the calls: up to where the data is read, and up to where lists are tried, while no write has touched them."""
MAX_ROUNDS, ROUND_CALLS = 3, 100
"""Each learns the twin again, which takes seconds, and is worth that only after so many calls."""
ESTIMATE_CALLS = 60
"""So many ordinary calls give the estimate, to within about ten points."""
_MAX_RUNS = 3
_KEPT_OF_A_KIND = 3
"""Between experiments, so that the run's own entities do not crowd the lists."""
_ORDINARY_FAULTS = 0.1
"""The share of a client's calls that ask for what is not there, or are refused."""


class _StopError(Exception):
    """No further call may be made in this part of the run."""


def _survey_order(pattern: CallPattern) -> tuple[int, ...]:
    """Lists come before what they name, and the recorded before the others."""
    is_item = pattern.view == "item"
    depth = len(pattern.base["path"])
    return is_item and pattern.source == "declared", depth, is_item, bool(pattern.keys), pattern.source != "recorded"


class Explorer:
    def __init__(
        self, patterns: Sequence[CallPattern], safety: Safety, wire: Wire, seed: int, max_calls: int, with_probes: bool
    ) -> None:
        allowed = [pattern for pattern in patterns if not safety.objection(pattern)]
        self._last = [
            pattern for pattern in allowed if danger_of(pattern) and not pattern.keys and pattern.effect != "create"
        ]
        self._first = [pattern for pattern in allowed if wire.asks_for_schema(pattern)]
        self._patterns = [pattern for pattern in allowed if pattern not in (*self._first, *self._last)]
        self._safety, self._wire, self._random = safety, wire, Random(seed)
        self._max_calls, self._probe_calls = max_calls, int(PROBE_SHARE * max_calls) if with_probes else 0
        self._caller = self._new_caller(self._patterns)
        self._calls, self._end = 0, max_calls
        self._ending: Ending | None = None
        """Why the run was cut short."""
        self._is_cleaning = self._must_rest = False
        self._streaks: Counter[Ending] = Counter()
        self._covered: set[CallPattern] = set()
        self._sent: dict[int, CallPattern] = {}
        """By ordinal, in the open recording."""
        self._verdicts: list[bool] = []
        self._surprises: Counter[CallPattern] = Counter()
        self._gaps: defaultdict[CallPattern, set[str]] = defaultdict(set)
        self._leftovers: list[Leftover] = []
        self._warnings: list[str] = []

    def _new_caller(self, patterns: Sequence[CallPattern]) -> Caller:
        return Caller(patterns, self._safety, self._send, self._random)

    @property
    def progress(self) -> Progress:
        tools = [pattern for pattern in self._patterns if pattern.source != "guessed" or pattern in self._covered]
        latest = self._verdicts[-ESTIMATE_CALLS:]
        covered = {pattern.signature for pattern in self._covered if pattern in self._patterns}
        counts = len(covered), len({pattern.signature for pattern in tools})
        return Progress(self._calls, self._max_calls, *counts, sum(latest), len(latest))

    def _send(self, pattern: CallPattern, arguments: CallArguments) -> Steps[Heard]:
        """Every call goes through here. Calls are kept back for cleaning, which alone may go past the end."""
        request = self._wire.request(pattern, arguments)
        if request is None or self._safety.excludes(pattern.signature, pattern.signature.filled(arguments["path"])):
            return Heard(is_sent=False)
        while True:
            kept_back = self._cleaning_calls() + 2 * (pattern.effect == "create")
            is_over = self._ending or self._calls + kept_back >= self._end
            if self._must_rest or (is_over and not self._is_cleaning):
                raise _StopError
            is_guess = pattern.source == "guessed" and pattern not in self._covered
            sent: CallSent = yield SendCall(request, self.progress, is_guess)
            if sent.ending == "throttled":
                self._ending = sent.ending
                raise _StopError
            self._calls, self._ending = self._calls + 1, self._ending or sent.ending
            heard = self._wire.heard(pattern, sent.exchange)
            self._sent |= {sent.exchange.ordinal: pattern} if sent.exchange else {}
            self._covered |= {pattern} if heard.ok else set()
            if (is_guess and sent.exchange is None) or self._trouble_in(heard) != "throttled":
                return heard

    def _trouble_in(self, heard: Heard) -> Ending | None:
        status = heard.response.status if heard.response else HTTPStatus.BAD_GATEWAY
        kinds: dict[int, Ending] = {HTTPStatus.UNAUTHORIZED: "unauthorised", HTTPStatus.TOO_MANY_REQUESTS: "throttled"}
        trouble = kinds.get(status, "failing" if status >= HTTPStatus.INTERNAL_SERVER_ERROR else None)
        self._streaks = Counter({trouble: self._streaks[trouble] + 1} if trouble else {})
        if trouble and self._streaks[trouble] >= MAX_IN_A_ROW[trouble]:
            self._ending = trouble
            self._must_rest = self._is_cleaning or trouble == "throttled"
        return trouble

    def _cleaning_calls(self) -> int:
        """A delete for each entity, and the reads before and after."""
        caller = self._caller
        if self._safety.permissions.can_reset:
            return 0
        removable = [entity for entity in caller.ledger.own() if caller.usable("delete", entity.kind)]
        first_deletes = {entity.kind for entity in removable} - caller.ledger.keeps_deleted.keys()
        doubtful = [entity for entity in removable if not entity.confirmed or not entity.is_there]
        unchecked = {failed.pattern.kind for failed in caller.ledger.unchecked}
        return sum(map(len, (removable, doubtful, first_deletes, unchecked, self._closing_lists())))

    def run(self) -> Steps[Exploration]:
        """Probes need the data that the capture starts from: after a reset, or else before the capture's first write."""
        can_reset, ending = self._safety.permissions.can_reset, None
        yield ResetApplication()
        self._end = self._max_calls - len(self._last) - self._probe_calls
        with suppress(_StopError):
            budget = self._end
            experiments = yield from self._read(budget)
            if not can_reset:
                before = self._calls
                yield from self._probes()
                self._end = min(self._end + self._calls - before, self._max_calls)
            ending = yield from self._rounds(experiments + self._write_experiments(), budget)
        yield from self._clean_up()
        if can_reset:
            yield from self._probes()
        self._end = self._max_calls + self._cleaning_calls()  # The cleaning is done, so none is kept back for it.
        with suppress(_StopError):
            for pattern in self._last:
                yield from self._caller.call(pattern)
        progress = self.progress
        return Exploration(
            ending=self._ending or ending or "max-calls",
            progress=progress,
            estimate=progress.agreed / progress.predicted if progress.predicted else None,
            leftovers=tuple(self._leftovers),
            warnings=tuple(dict.fromkeys(self._warnings)),
        )

    def _read(self, budget: int) -> Steps[list[Experiment]]:
        """The data, and the first experiments on it. The rest are returned."""
        caller = self._caller
        for pattern in self._first:
            self._wire.note_schema(pattern, (yield from self._send(pattern, pattern.base)))
        reads = [pattern for pattern in self._patterns if pattern.effect == "read"]
        yield from self._survey(reads, int(SURVEY_SHARE * budget))
        experiments = [found for read in reads if caller.works(read) for found in Reads(caller).experiments(read)]
        yield from self._experiment(experiments, int(READ_SHARE * budget), 1)
        return experiments

    def _rounds(self, experiments: list[Experiment], budget: int) -> Steps[Ending]:
        last_walk = min(ESTIMATE_CALLS, budget // 5)
        walks = [last_walk // 6] * (min(MAX_ROUNDS, budget // ROUND_CALLS) - 1) + [last_walk]
        for number, walk in enumerate(walks):
            left, first = self._end - self._calls - sum(walks[number:]) - self._cleaning_calls(), self._next_ordinal
            yield from self._experiment(experiments, self._calls + left // (len(walks) - number))
            if not self._covered:
                return "no-experiments"
            was_surprised = number == 0 or (yield from self._predict(first, False))
            yield from self._learn()
            is_spent = all(self._cost(experiment) is None for experiment in experiments)
            first = self._next_ordinal
            with suppress(_StopError):
                yield from self._walk(
                    experiments, self._calls + (walk if was_surprised and not is_spent else last_walk)
                )
            was_surprised |= yield from self._predict(first, True)
            if self._ending or is_spent or not was_surprised:
                return "no-experiments" if was_surprised else "no-surprises"
        return "max-calls"

    @property
    def _next_ordinal(self) -> int:
        return max(self._sent, default=-1) + 1

    def _learn(self) -> Steps[None]:
        learned: TwinLearned | None = yield LearnTwin()
        if learned is None:
            raise _StopError
        self._gaps = defaultdict(set)
        for ordinal, names in learned.gaps.items():
            self._gaps[self._sent[ordinal]].update(names)

    def _write_experiments(self) -> list[Experiment]:
        writes = Writes(self._caller)
        return [
            found for pattern in self._patterns if pattern.effect != "read" for found in writes.experiments(pattern)
        ]

    def _survey(self, patterns: list[CallPattern], end: int) -> Steps[None]:
        reads = Reads(self._caller)
        for pattern in sorted(patterns, key=_survey_order):
            if self._calls < end and pattern.examples:
                yield from reads.survey(pattern)
        for entity in self._caller.ledger.all():
            self._caller.inventor.avoid(str(entity.fields))

    def _cost(self, experiment: Experiment) -> float | None:
        """Lower for one that would teach more. None for one that has nothing more to teach."""
        pattern = experiment.pattern
        is_guessed = experiment.member in self._gaps[pattern]
        doubt = min(self._surprises[pattern], 2) / 2 + is_guessed
        if (
            experiment.runs >= _MAX_RUNS
            or (experiment.runs and not doubt)
            or (pattern.examples and not self._caller.works(pattern))
        ):
            return None
        is_unheard = pattern.source == "declared" and any(other.source == "recorded" for other in self._patterns[:1])
        return experiment.rank + 2 * experiment.runs + is_unheard / 2 - doubt

    def _experiment(self, experiments: list[Experiment], end: int, max_cost: float = 100) -> Steps[None]:
        """The cheapest first, and among those the tools take turns."""
        self._random.shuffle(experiments)
        turns: Counter[CallPattern] = Counter()
        for _ in range(len(experiments) * _MAX_RUNS):
            costs = {
                found: cost for found in experiments if (cost := self._cost(found)) is not None and cost <= max_cost
            }
            if self._calls >= end or not costs:
                return
            chosen = min(
                costs, key=lambda found: (costs[found], turns[found.pattern], found.pattern.effect != "create")
            )
            chosen.runs, turns[chosen.pattern] = chosen.runs + 1, turns[chosen.pattern] + 1
            yield from chosen.run()
            yield from self._tidy(about(chosen.pattern))

    def _tidy(self, kind: str) -> Steps[None]:
        caller = self._caller
        spare = [
            entity
            for entity in caller.ledger.own(kind)[:-_KEPT_OF_A_KIND]
            if entity.is_there and not caller.ledger.dependants(entity)
        ]
        for entity in spare[-1:]:
            yield from caller.remove(entity)

    def _walk(self, experiments: list[Experiment], end: int) -> Steps[None]:
        """Ordinary calls, drawn at random: first a tool, and then what is asked of it."""
        by_tool = defaultdict(list)
        for experiment in experiments:
            if self._caller.works(experiment.pattern) and (
                experiment.pattern.source != "guessed" or experiment.pattern in self._covered
            ):
                by_tool[experiment.pattern].append(experiment)
        tools = list(by_tool)
        for _ in range(10 * max(end - self._calls, 0) * bool(tools)):
            if self._calls >= end:
                return
            drawn = by_tool[self._random.choice(tools)]
            is_ordinary = self._random.random() >= _ORDINARY_FAULTS
            yield from self._random.choice(
                [found for found in drawn if found.is_ordinary == is_ordinary] or drawn
            ).run()

    def _predict(self, first: int, is_ordinary: bool) -> Steps[bool]:
        """Whether the twin was surprised by any call from that ordinal on. It has seen none of their answers."""
        report: ProbeReport | None = yield Predict()
        if report is None:
            raise _StopError
        results = [result for result in report.results if result.ordinal >= first and result.ordinal in self._sent]
        results = [result for result in results if result.live_status != HTTPStatus.TOO_MANY_REQUESTS]
        self._verdicts += [result.equal for result in results if is_ordinary]
        self._surprises.update(
            self._sent[result.ordinal] for result in results if not result.equal and result.follows is None
        )
        return not all(result.equal for result in results)

    def _clean_up(self) -> Steps[None]:
        """The latest first, so that children go before their parents. The lists are then read once more."""
        caller, self._is_cleaning = self._caller, True
        self._streaks.clear()
        if self._safety.permissions.can_reset:
            yield ResetApplication()
            self._is_cleaning = False
            return
        with suppress(_StopError):
            for is_last_pass in (False, True):  # An entity may be held by an older one that was made to name it.
                for entity in reversed(caller.ledger.own()):
                    if is_last_pass or not caller.ledger.dependants(entity):
                        yield from caller.remove(entity)
            for pattern in self._closing_lists():
                made = yield from caller.call(pattern)
                if made and made.heard.response and not made.heard.ok:
                    self._warnings.append(f"{pattern.signature} worked at first, and now fails. Check it.")
        self._leftovers += caller.unremoved()
        self._is_cleaning = False

    def _closing_lists(self) -> list[CallPattern]:
        """One of each kind that has entities, since a write may make others than its own."""
        caller = self._caller
        lists = (pattern for pattern in reversed(caller.patterns) if pattern.view == "list" and not pattern.target)
        by_kind = {
            pattern.kind: pattern for pattern in lists if caller.successes[pattern] and caller.ledger.of(pattern.kind)
        }
        return list(by_kind.values()) if caller.ledger.made and not self._ending else []

    def _probes(self) -> Steps[None]:
        """Each finds its own keys. Without a reset it makes only what it can remove."""
        safety = self._safety
        removable = [
            pattern
            for pattern in self._patterns
            if pattern.effect != "create" or pattern.kind in safety.deletable or safety.permissions.can_reset
        ]
        patterns = [pattern for pattern in removable if pattern.source != "guessed"]
        size, end = min(PROBE_CALLS, self._probe_calls), self._calls + self._probe_calls
        capture = self._caller, self._end, self._sent
        while size and not self._ending and end - self._calls > size // 2:
            before = self._calls
            self._caller, self._end, self._sent = self._new_caller(patterns), min(before + size, end), {}
            reads = Reads(self._caller)
            yield OpenProbe()
            with suppress(_StopError):
                lists = [pattern for pattern in patterns if pattern.view == "list" and not pattern.keys]
                for pattern in self._random.sample(lists, min(len(lists), 2)):
                    yield from self._caller.call(pattern)
                experiments = [
                    found for pattern in patterns if pattern.effect == "read" for found in reads.experiments(pattern)
                ]
                yield from self._walk(experiments + self._write_experiments(), self._end)
            yield from self._clean_up()
            yield CloseProbe()
            if self._calls == before:
                break
        self._caller, self._end, self._sent = capture
