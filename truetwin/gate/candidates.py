"""The two kinds of candidate: how each is started, mutated and hashed."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from truetwin.adapters.child import ChildEnvironment
from truetwin.adapters.guarded import Guarded
from truetwin.adapters.source_files import environment_files, loaded_files
from truetwin.environment.learned import LearnedEnvironment
from truetwin.environment.model import Model, model_digest
from truetwin.environment.overriding.environment import OverriddenEnvironment
from truetwin.environment.recorded import RecordedFacts
from truetwin.environment.replay import ReplayEnvironment
from truetwin.environment.seam import Environment
from truetwin.environment.state import EpisodeStore
from truetwin.errors import InputError
from truetwin.files import reading
from truetwin.gate.evidence import digest
from truetwin.gate.model_mutants import ModelMutant, model_mutants
from truetwin.gate.source_mutants import SourceMutant, source_mutants
from truetwin.messages.calls import Call, Outcome
from truetwin.messages.options import Options


class Mutant(NamedTuple):
    description: str
    """What was changed, and what to record if it survives."""
    start: Callable[[], AbstractContextManager[Environment]]
    tool: str | None = None
    """The one tool that it changes, if that is known."""


class GateCandidate(ABC):
    name: str

    @abstractmethod
    def start(self) -> AbstractContextManager[Environment]: ...

    @abstractmethod
    def mutants(self) -> list[Mutant]:
        """Raises SyntaxError for source that cannot be parsed."""

    @abstractmethod
    def digest(self) -> str: ...

    def sources(self) -> list[Path]:
        return []

    def problem(self) -> str | None:
        """Why it cannot start."""
        return None


class _SkippedWrite(OverriddenEnvironment):
    tool: str | None = None

    def answer(self, call: Call, state: EpisodeStore) -> tuple[Outcome, EpisodeStore]:
        outcome, after = super().answer(call, state)
        return outcome, state if call.tool == self.tool else after


class LearnedCandidate(GateCandidate):
    name = "learned"

    def __init__(self, environment: LearnedEnvironment | ReplayEnvironment, model: Model, options: Options) -> None:
        self._environment, self._model, self._options = environment, model, options

    def start(self) -> AbstractContextManager[Environment]:
        return nullcontext(self._environment)

    def _start_mutant(self, mutant: ModelMutant, recorded: RecordedFacts) -> AbstractContextManager[Environment]:
        environment = _SkippedWrite(mutant.model, recorded, self._options.conservative)
        environment.tool = mutant.tool if mutant.skips_the_write else None
        return nullcontext(environment)

    def mutants(self) -> list[Mutant]:
        if isinstance(self._environment, ReplayEnvironment):
            return []
        return [
            Mutant(
                f"{mutant.tool or 'overrides'}: {mutant.change}. {mutant.advice}",
                partial(self._start_mutant, mutant, self._environment.recorded),
                mutant.tool,
            )
            for mutant in model_mutants(self._model)
        ]

    def digest(self) -> str:
        return digest([self.name, model_digest(self._model), self._options.replay_only, self._options.conservative])


class PythonCandidate(GateCandidate):
    """Its code never runs in the judge's process."""

    def __init__(self, name: str, deadline: float, memory: int) -> None:
        self.name, self._files = name, environment_files(name)
        self._child = partial(ChildEnvironment, name, deadline=deadline, memory=memory)
        # Taken before any of its code has run, so that the verdict is for the source that was handed in.
        self._digest = digest([name, {relative: _file_digest(path) for relative, path in self._files.items()}])

    @contextmanager
    def start(self, mutant: SourceMutant | None = None) -> Iterator[Environment]:
        sources: Mapping[Path, str] = {mutant.path: mutant.source()} if mutant else {}
        with closing(self._child(sources=sources)) as child:
            yield Guarded(child)

    def sources(self) -> list[Path]:
        return [path for path in self._files.values() if path.suffix == ".py"]

    def problem(self) -> str | None:
        with closing(self._child()) as child:
            try:
                child.start()
            except InputError as error:
                return str(error)
        return None

    def mutants(self) -> list[Mutant]:
        return [
            Mutant(
                f"{mutant.place}: {mutant.change}. Record a call whose answer depends on this part of {mutant.function}.",
                partial(self.start, mutant),
            )
            for mutant in source_mutants(self._files, loaded_files(self.name, self._files))
        ]

    def digest(self) -> str:
        return self._digest


def _file_digest(path: Path) -> str:
    with reading(path) as file:
        return hashlib.sha256(file.read()).hexdigest()
