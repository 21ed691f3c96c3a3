"""A task: a prompt, the data that it starts from, what must come of it, and calls that prove that it can be done."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from msgspec.structs import replace

from truetwin.environment.data.shapes import context_of, plain_json
from truetwin.environment.language.context import Context
from truetwin.episodes.episode import Episode, Result
from truetwin.episodes.expectations import ANYTHING, Allowance, Expectation, expectation_of, refuse_unknown, shown
from truetwin.episodes.twin import GivenSeed, Twin, read_document
from truetwin.errors import InputError, error_place
from truetwin.files import StrPath
from truetwin.messages.episodes import TASKS_VERSION, Failure, Grade, TaskCheck
from truetwin.values.jsonvalue import Json
from truetwin.values.names import nearest_name
from truetwin.values.pointers import leaves, pointer_of

Judge: TypeAlias = Callable[[Episode], bool | str]
GivenExpectation: TypeAlias = Mapping[str, Any] | Judge
GivenCall: TypeAlias = Mapping[str, Any] | tuple[str, Mapping[str, Any]]

_MEMBERS = ("name", "prompt", "seed", "reference", "expect", "may_change")
_EARLIER_ANSWER = re.compile(r"\{\{([0-9]{1,6})(/.*)\}\}")
"""`{{1/data/id}}`: a value in the answer to the first reference call."""


def _listed(given: Any, member: str) -> list[Any]:
    if isinstance(given, (str, Mapping)) or callable(given):
        return [given]
    if not isinstance(given, Iterable):
        raise InputError(f"{member} must be a list.")
    return list(given)


class ReferenceCall(NamedTuple):
    tool: str
    arguments: dict[str, Json]


class Task:
    """It is checked against its twin when it is made, and never changes.

    `expect` has tables such as `{"changed": "books", "where": {"id": 3}, "to": {"year": 1999}}`, and functions of the
    episode. Nothing else may change but what `may_change` names, unless functions are all that `expect` has.
    """

    def __init__(
        self,
        twin: Twin,
        *,
        prompt: str,
        expect: GivenExpectation | Iterable[GivenExpectation],
        name: str = "task",
        seed: GivenSeed = None,
        reference: Iterable[GivenCall] | Callable[[Episode], object] = (),
        may_change: Iterable[str] | None = None,
    ) -> None:
        self.twin, self.name, self.prompt = twin, name, prompt
        with error_place(f"task {name!r}"):
            for member, text in (("name", name), ("prompt", prompt)):
                if not isinstance(text, str) or not text.strip():
                    raise InputError(f"needs a {member}, as text.")
            self.seed = twin.seed(seed)
            self.reference = reference if callable(reference) else tuple(self._calls(_listed(reference, "reference")))
            self._expectations: dict[int, Expectation] = {}
            self._judges: dict[int, Judge] = {}
            self._take(_listed(expect, "expect"))
            if may_change is None:
                may_change = () if self._expectations else (ANYTHING,)
            with error_place("may_change"):
                self._allowance = Allowance(list(map(str, _listed(may_change, "it"))), twin.shapes)

    def __repr__(self) -> str:
        return f"<task {self.name!r} of {self.twin.name}>"

    def _calls(self, given: list[Any]) -> Iterator[ReferenceCall]:
        tools = [tool.name for tool in self.twin.tools]
        for number, call in enumerate(given, 1):
            with error_place(f"reference call {number}"):
                call = plain_json(dict(zip(ReferenceCall._fields, call, strict=False)) if type(call) is tuple else call)
                if type(call) is not dict or type(call.get("arguments", {})) is not dict:
                    raise InputError('must be a table, such as {tool = "get_books", arguments = {q = "Salt"}}.')
                refuse_unknown(call, ReferenceCall._fields)
                if call.get("tool") not in tools:
                    raise InputError(
                        f"there is no tool {call.get('tool')!r}.{nearest_name(str(call.get('tool')), tools)}"
                    )
                yield ReferenceCall(call["tool"], call.get("arguments", {}))

    def _take(self, expectations: list[Any]) -> None:
        if not expectations:
            raise InputError("expects nothing, so it would pass an agent that does nothing. Give it `expect`.")
        with self.episode() as episode:
            start, _ = _contexts(episode)
        for number, given in enumerate(expectations, 1):
            if callable(given):
                self._judges[number] = given
                continue
            with error_place(f"expectation {number}"):
                self._expectations[number] = expectation_of(given, self.twin.shapes, start)

    def episode(self, *, random_seed: int | str | None = None) -> Episode:
        """A fresh one, from the task's seed."""
        return self.twin.episode(self.seed, random_seed=random_seed)

    def grade(self, episode: Episode) -> Grade:
        """The episode is left as it is, and may go on."""
        self._refuse_foreign(episode)
        start, end = _contexts(episode)
        expected = start.store.fork()
        for expectation in self._expectations.values():
            expectation.settle(start, end, expected)
        failures, guesses = [], list(_guesses(episode))
        for number, expectation in self._expectations.items():
            start.doubt = end.doubt = False
            failures += [Failure(number, message) for message in expectation.failures(start, end, expected)]
            if start.doubt or end.doubt:
                guesses.append(f"expectation {number} reads data that is a guess")
        for number, judge in self._judges.items():
            if message := _objection(judge, episode.fork()):
                failures.append(Failure(number, message))
        failures.sort(key=lambda failure: failure.expectation or 0)
        others = episode.twin.change_finder.between(expected, end.store, episode._with_state()[0].model.start)
        failures += [Failure(None, message) for message in self._allowance.breaches(others)]
        refusals = tuple(
            f"{name}: {result.refusal}" for name, result in _numbered(episode) if result.refusal is not None
        )
        passed, is_sure = not failures, not guesses and not refusals
        return Grade(self.name, passed, float(passed), is_sure, tuple(failures), tuple(guesses), refusals)

    def _refuse_foreign(self, episode: Episode) -> None:
        """Other data could meet an expectation before the agent has done anything."""
        ours, theirs = (replace(seed.document, start=None, random_seed=None) for seed in (self.seed, episode.seed))
        if ours != theirs or episode.twin.service.evidence_id != self.twin.service.evidence_id:
            raise InputError(f"task {self.name!r}: the episode has another twin or seed. Open it with task.episode().")

    def solve(self, episode: Episode) -> None:
        """Make the reference calls."""
        if callable(self.reference):
            self.reference(episode)
            return
        results: list[Result] = []
        for number, (tool, arguments) in enumerate(self.reference, 1):
            with error_place(f"reference call {number}"):
                results.append(episode.call(tool, _filled(arguments, results)))

    def check(self) -> TaskCheck:
        """Whether the reference calls pass, and doing nothing fails."""
        with self.episode() as episode:
            problems = ["doing nothing passes"] if self.grade(episode) else []
            try:
                self.solve(episode)
            except InputError as error:
                problems.append(str(error))
            grade = self.grade(episode)
        problems += [f"the twin refuses reference {refusal}" for refusal in grade.refusals]
        if not self.reference:
            problems.append("it has no reference calls, so nothing shows that it can be done")
        elif not grade.passed:
            for name, result in _numbered(episode):
                if result.status >= 400 and result.refusal is None:
                    problems.append(f"reference {name} answers {result.status}: {shown(result.response.body.content)}")
            problems += [f"after the reference calls, {failure}" for failure in grade.failures]
        return TaskCheck(self.name, not problems, tuple(problems), grade.guesses)


def _contexts(episode: Episode) -> tuple[Context, Context]:
    """For reading the data at its start, and now."""
    environment, session = episode._with_state()
    return context_of(environment.model, environment.initial), context_of(environment.model, session.state)


def _numbered(episode: Episode) -> Iterator[tuple[str, Result]]:
    for number, result in enumerate(episode.calls, 1):
        request = result.request
        yield f"call {number} ({result.tool or (request and f'{request.method} {request.path}')})", result


def _guesses(episode: Episode) -> Iterator[str]:
    for name, result in _numbered(episode):
        if result.is_guess:
            yield f"{name}: the answer is a guess"
        elif result.guessed:
            yield f"{name}: the answer has a guess at {result.guessed[0] or 'its root'}"


def _objection(judge: Judge, episode: Episode) -> str | None:
    """Only True passes, so that neither a message nor a forgotten `return` does."""
    name = getattr(judge, "__name__", "the function")
    try:
        verdict: object = judge(episode)
    except AssertionError as error:
        verdict = str(error)
    if verdict is True:
        return None
    if verdict is False or isinstance(verdict, str):
        return verdict or f"{name} fails"
    raise InputError(f"{name} returned {type(verdict).__name__}. Return True to pass, and False or a message to fail.")


def _filled(value: Json, results: list[Result]) -> Json:
    if type(value) is dict:
        return {name: _filled(member, results) for name, member in value.items()}
    if type(value) is list:
        return [_filled(item, results) for item in value]
    found = _EARLIER_ANSWER.fullmatch(value) if type(value) is str else None
    if not found:
        return value
    number, pointer = int(found[1]), found[2]
    if not 1 <= number <= len(results):
        raise InputError(f"{value} names no earlier call. They count from 1.")
    values = {pointer_of(place): leaf for place, leaf in leaves(results[number - 1].body)}
    if pointer not in values:
        raise InputError(f"the answer to call {number} has no value at {pointer}.{nearest_name(pointer, values)}")
    return values[pointer]


def task_of(twin: Twin, given: Json, folder: Path | None = None) -> Task:
    """From plain values. A seed may be a file's name only where there is a `folder` to look in."""
    if type(given) is not dict:
        raise InputError(f"a task must be a table, with any of {', '.join(_MEMBERS)}.")
    with error_place(f"task {given.get('name', 'task')!r}"):
        refuse_unknown(given, _MEMBERS)
        seed = given.get("seed")
        if type(seed) is str:
            if folder is None:
                raise InputError(
                    "its seed is a file's name, which only a file of tasks may give. Give the seed itself."
                )
            seed = folder / seed
    members: dict[str, Any] = {"prompt": None, "expect": (), **given, "seed": seed}
    return Task(twin, **members)


def load_tasks(twin: Twin, path: StrPath) -> dict[str, Task]:
    """The tasks of a TOML or JSON file, by name."""
    document = read_document(path)
    with error_place(path):
        if type(document) is not dict or type(document.get("version")) is not int:
            raise InputError(f"is no file of tasks, which starts with `version = {TASKS_VERSION}`.")
        if document["version"] > TASKS_VERSION:
            raise InputError(f"is for a newer truetwin (version {document['version']}). Upgrade truetwin.")
        refuse_unknown(document, ("version", "task"))
        if type(document.get("task")) is not list or not document["task"]:
            raise InputError("has no task. Start each with a line `[[task]]`; in JSON, list them under `task`.")
        return tasks_by_name(task_of(twin, given, Path(path).parent) for given in document["task"])


def tasks_by_name(tasks: Mapping[str, Task] | Iterable[Task]) -> dict[str, Task]:
    by_name: dict[str, Task] = {}
    for task in tasks.values() if isinstance(tasks, Mapping) else tasks:
        if by_name.setdefault(task.name, task) is not task:
            raise InputError(f"two tasks are named {task.name!r}. Give each a name of its own.")
    if not by_name:
        raise InputError("there is no task. Give at least one.")
    return by_name
