"""Tasks as an environment of OpenEnv, whose actions are its calls of tools."""

import json
import uuid
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import msgspec

from truetwin.episodes.episode import Episode
from truetwin.episodes.tasks import Task, tasks_by_name
from truetwin.errors import InputError
from truetwin.values.jsonvalue import dumps
from truetwin.values.names import nearest_name

try:
    from openenv.core.env_server import Environment, Observation, State, create_fastapi_app
    from openenv.core.env_server.mcp_types import (
        CallToolAction,
        CallToolObservation,
        ListToolsAction,
        ListToolsObservation,
        Tool,
    )
except ModuleNotFoundError as error:
    error.add_note("This needs the openenv extra. In truetwin's checkout, run: pip install '.[openenv]'")
    raise

__all__ = ["TaskEnvironment", "openenv_app"]

FINISH = "finish_task"
DEFAULT_MAX_STEPS = 50
_FINISH_TOOL = Tool(
    name=FINISH,
    description="Say that the task is done. No call can follow this one.",
    input_schema={"type": "object", "properties": {}},
)


class TaskObservation(Observation):
    """What a reset gives."""

    prompt: str
    tools: list[Tool]


class TaskState(State):
    task: str | None = None
    done: bool = False


class TaskEnvironment(Environment):
    """An episode ends when the agent calls `finish_task`, or after `max_steps` calls. Only that step has a reward."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, tasks: Mapping[str, Task] | Iterable[Task], *, max_steps: int = DEFAULT_MAX_STEPS) -> None:
        super().__init__()
        self._tasks, self._max_steps = tasks_by_name(tasks), max_steps
        self._task = next(iter(self._tasks.values()))
        self._state = TaskState()
        self.episode: Episode | None = None

    @property
    def state(self) -> TaskState:
        state: TaskState = self._state.model_copy()
        return state

    def reset(self, seed: int | None = None, episode_id: str | None = None, task: str | None = None) -> TaskObservation:
        """Unless `task` names one, `seed` chooses it. `seed` also decides the ids and tokens that calls make."""
        names = list(self._tasks)
        name = names[(seed or 0) % len(names)] if task is None else task
        if name not in self._tasks:
            raise InputError(f"there is no task {name!r}.{nearest_name(str(name), names)}")
        self.close()
        self._task = self._tasks[name]
        self.episode = self._task.episode(random_seed=seed)
        self._state = TaskState(episode_id=episode_id or str(uuid.uuid4()), task=name)
        return TaskObservation(prompt=self._task.prompt, tools=self._tools())

    def _tools(self) -> list[Tool]:
        own = self._task.twin.tools
        if any(tool.name == FINISH for tool in own):
            raise InputError(
                f"the twin has a tool named {FINISH}, which ends an episode here. Rename it by an override."
            )
        return [
            *(Tool(name=tool.name, description=tool.description, input_schema=tool.schema) for tool in own),
            _FINISH_TOOL,
        ]

    def step(self, action: CallToolAction | ListToolsAction, timeout_s: float | None = None) -> Observation:
        if isinstance(action, ListToolsAction):
            return ListToolsObservation(tools=self._tools(), done=self._state.done)
        if self.episode is None or self._state.done:
            raise InputError("no episode is running. Reset first, in the same session: plain HTTP calls share none.")
        self._state.step_count += 1
        result = None
        if action.tool_name != FINISH:
            # Through text, since pydantic would send an exact fraction as a string.
            result = json.loads(dumps(self.episode.call(action.tool_name, action.arguments).observation))
            if self._state.step_count < self._max_steps:
                return CallToolObservation(tool_name=action.tool_name, result=result, reward=0.0)
        self._state.done = True
        grade = self._task.grade(self.episode)
        metadata = {"grade": msgspec.to_builtins(grade)}
        return CallToolObservation(
            tool_name=action.tool_name, result=result, done=True, reward=grade.reward, metadata=metadata
        )

    def close(self) -> None:
        if self.episode:
            self.episode.close()


def openenv_app(
    tasks: Mapping[str, Task] | Iterable[Task], *, max_steps: int = DEFAULT_MAX_STEPS, max_sessions: int = 100
) -> Any:
    """OpenEnv's own ASGI application, with an environment for each session."""
    return create_fastapi_app(
        partial(TaskEnvironment, tasks_by_name(tasks), max_steps=max_steps),
        CallToolAction,
        CallToolObservation,
        max_concurrent_envs=max_sessions,
        state_cls=TaskState,
        reset_observation_cls=TaskObservation,
    )
