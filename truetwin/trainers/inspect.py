"""Tasks as an evaluation of Inspect, with a fresh episode for each sample and epoch."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

import msgspec

from truetwin.episodes.episode import Episode
from truetwin.episodes.tasks import Task, tasks_by_name
from truetwin.episodes.tools import ToolDescription
from truetwin.errors import InputError
from truetwin.values.jsonvalue import dumps

try:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import CORRECT, INCORRECT, Score, Target, accuracy, scorer, stderr
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.tool import Tool, ToolDef, ToolParams
    from inspect_ai.util import store
except ModuleNotFoundError as error:
    error.add_note("This needs the inspect extra. In truetwin's checkout, run: pip install '.[inspect]'")
    raise

__all__ = ["EpisodeTools", "current_episode", "inspect_task"]

_STORE_KEY = "truetwin:episode"
_episodes: dict[str, Episode] = {}
"""Those of the running samples. Inspect logs a sample's store as JSON, so that holds only a key."""


def current_episode() -> Episode:
    """The running sample's, for a solver or a scorer."""
    episode = _episodes.get(store().get(_STORE_KEY, ""))
    if episode is None:
        raise InputError("no episode is open. It lasts only while a sample of `inspect_task` runs.")
    return episode


class EpisodeTools:
    """The running sample's tools, for an agent that takes its own, as in `react(tools=[EpisodeTools()])`."""

    async def tools(self) -> list[Tool]:
        episode = current_episode()
        return [_tool(episode, tool) for tool in episode.twin.tools]


def _tool(episode: Episode, tool: ToolDescription) -> Tool:
    # Inspect hands on every argument only to a parameter of this name and type.
    async def call(**kwargs: Any) -> str:
        return dumps(episode.call(tool.name, kwargs).observation)

    parameters = ToolParams.model_validate(tool.schema)
    for name, parameter in parameters.properties.items():
        parameter.description = parameter.description or name  # Inspect refuses one that has none.
    return ToolDef(call, tool.name, tool.description, parameters).as_tool()


def inspect_task(
    tasks: Mapping[str, Task] | Iterable[Task],
    *,
    drop_unsure: bool = False,
    cleanup: Callable[[TaskState], Awaitable[None]] | None = None,
    **options: Any,
) -> inspect_ai.Task:
    """With a sample for each task. `cleanup` and the `options` are Inspect's own, such as `solver` and `epochs`.

    With `drop_unsure`, a sample whose episode met a guess or a refusal is left unscored.
    """
    by_name = tasks_by_name(tasks)

    async def open_episode(state: TaskState, generate: Generate) -> TaskState:
        _episodes[state.uuid] = by_name[str(state.sample_id)].episode()
        state.store.set(_STORE_KEY, state.uuid)
        state.tools = [*state.tools, *await EpisodeTools().tools()]
        return state

    async def score(state: TaskState, target: Target) -> Score:
        grade = by_name[str(state.sample_id)].grade(current_episode())
        explanation = "\n".join([*map(str, grade.failures), *grade.guesses, *grade.refusals]) or None
        details = {"explanation": explanation, "metadata": msgspec.to_builtins(grade)}
        if drop_unsure and not grade.is_sure:
            return Score.unscored(**details)
        return Score(value=CORRECT if grade.passed else INCORRECT, **details)

    async def close_episode(state: TaskState) -> None:
        try:
            if cleanup:
                await cleanup(state)
        finally:
            if episode := _episodes.pop(state.uuid, None):
                episode.close()

    setup: Solver = solver("truetwin_episode")(lambda: open_episode)()
    return inspect_ai.Task(
        [Sample(task.prompt, id=name) for name, task in by_name.items()],
        setup=setup,
        scorer=scorer([accuracy(), stderr()], name="truetwin_grade")(lambda: score)(),
        cleanup=close_episode,
        **options,
    )
