"""The plane of whoever runs episodes: opening, seeding, reading, grading, resetting and ending them."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from types import NoneType
from typing import NamedTuple

from starlette.types import Scope

from truetwin.episodes.episode import Episode, Result
from truetwin.episodes.http import HttpReply, json_reply, origin_of
from truetwin.episodes.presentation import problem
from truetwin.episodes.tasks import Task, task_of
from truetwin.errors import InputError
from truetwin.network.serving.agentenv import MCP_PATH
from truetwin.network.serving.hosting import MAX_CALL_BYTES, Episodes, Hosted, HostingError
from truetwin.values.jsonvalue import Json, loads
from truetwin.values.names import nearest_name

CONTROL_PATH = "/.well-known/truetwin"

_EPISODE_ID = re.compile(r"(?<=^/episodes/)[^/]+")
_START_MEMBERS = ("task", "seed", "start", "random_seed")


class _Asked(NamedTuple):
    episode_id: str
    body: bytes
    origin: str

    def members(self, *names: str) -> dict[str, Json]:
        """Of the body, which may be empty, and may have no others."""
        try:
            given = loads(self.body.decode("utf-8-sig")) if self.body else {}
        except ValueError:
            given = None
        if type(given) is not dict:
            raise InputError(f"The body must be a JSON object, with any of {', '.join(names)}.")
        for name in given.keys() - names:
            advice = nearest_name(name, names) or f" Give any of {', '.join(names)}."
            raise InputError(f"The body has no member {name!r}.{advice}")
        if type(given.get("random_seed")) not in (int, str, NoneType):
            raise InputError("The random seed must be an integer or a text.")
        return {name: value for name, value in given.items() if value is not None}


class Control:
    """Its caller has checked the key. Nothing in a request can name a file or code."""

    def __init__(self, episodes: Episodes, tasks: Mapping[str, Task]) -> None:
        self._episodes, self._twin, self._tasks = episodes, episodes.twin, tasks
        self._routes: dict[str, dict[str, Callable[[_Asked], HttpReply]]] = {
            "/tasks": {"GET": self._list_tasks},
            "/episodes": {"GET": self._list, "POST": self._open},
            "/episodes/ID": {"GET": self._show, "DELETE": self._end},
            "/episodes/ID/state": {"GET": self._state},
            "/episodes/ID/changes": {"GET": self._changes},
            "/episodes/ID/calls": {"GET": self._calls},
            "/episodes/ID/grade": {"POST": self._grade},
            "/episodes/ID/reset": {"POST": self._reset},
        }

    def reply(self, scope: Scope, body: bytes) -> HttpReply:
        path = scope["path"].removeprefix(CONTROL_PATH)
        named, handlers = _EPISODE_ID.search(path), self._routes.get(_EPISODE_ID.sub("ID", path))
        if handlers is None:
            message = f"There is no such path. Under {CONTROL_PATH} are {', '.join(self._routes)}."
            return json_reply(404, problem("invalid_request", "path", message))
        if scope["method"] not in handlers:
            message = f"This path takes only {' and '.join(handlers)}."
            return json_reply(405, problem("invalid_request", "method", message), [("allow", ", ".join(handlers))])
        try:
            return handlers[scope["method"]](_Asked(named[0] if named else "", body, origin_of(scope)))
        except InputError as error:
            return json_reply(400, problem("invalid_request", "input", str(error)))
        except HostingError as error:
            is_full = error.status == 503
            code = "resource_constraint" if is_full else "invalid_request"
            return json_reply(error.status, problem(code, "episode", str(error), retryable=is_full))

    def _list_tasks(self, _asked: _Asked) -> HttpReply:
        return json_reply(200, [{"name": task.name, "prompt": task.prompt} for task in self._tasks.values()])

    def _list(self, asked: _Asked) -> HttpReply:
        return json_reply(200, [_summary(hosted, asked.origin) for hosted in self._episodes])

    def _open(self, asked: _Asked) -> HttpReply:
        hosted = self._episodes.open(*self._start(asked.members(*_START_MEMBERS)))
        return json_reply(201, _summary(hosted, asked.origin))

    def _start(self, given: dict[str, Json]) -> tuple[Callable[[], Episode], Task | None]:
        """What opens the episode that a request describes, and its task."""
        task = self._task(given["task"]) if "task" in given else None
        if task and "seed" in given:
            raise InputError("A task has its own seed. Give a task or a seed, and not both.")
        if type(given.get("seed", {})) is not dict:  # A text would be read as a file's name.
            raise InputError('The seed must be an object, such as {"add": {"books": [{"title": "Salt"}]}}.')
        seed = self._twin.seed(task.seed if task else given.get("seed"), start=given.get("start"))
        return partial(self._twin.episode, seed, random_seed=given.get("random_seed")), task

    def _task(self, given: Json) -> Task:
        if type(given) is not str:
            return task_of(self._twin, given)
        if given not in self._tasks:
            advice = (
                nearest_name(given, self._tasks) if self._tasks else " Serve with --tasks, or send the task itself."
            )
            raise InputError(f"There is no task {given!r}.{advice}")
        return self._tasks[given]

    def _show(self, asked: _Asked) -> HttpReply:
        return json_reply(200, _summary(self._episodes.find(asked.episode_id), asked.origin))

    def _end(self, asked: _Asked) -> HttpReply:
        self._episodes.end(self._episodes.find(asked.episode_id))
        return HttpReply(204, [])

    def _reset(self, asked: _Asked) -> HttpReply:
        hosted = self._episodes.find(asked.episode_id)
        given = asked.members(*_START_MEMBERS)
        if not given:
            hosted.restart()
        elif "task" in given or "seed" in given:
            start, task = self._start(given)
            hosted.restart(start())
            hosted.task = task
        else:
            seed = self._twin.seed(hosted.episode.seed, start=given.get("start"))
            hosted.restart(self._twin.episode(seed, random_seed=given.get("random_seed")))
        return json_reply(200, _summary(hosted, asked.origin))

    def _state(self, asked: _Asked) -> HttpReply:
        return json_reply(200, dict(self._episodes.find(asked.episode_id).episode.state))

    def _changes(self, asked: _Asked) -> HttpReply:
        return json_reply(200, self._episodes.find(asked.episode_id).episode.changes())

    def _calls(self, asked: _Asked) -> HttpReply:
        return json_reply(200, [_call_json(result) for result in self._with_calls(asked).episode.calls])

    def _grade(self, asked: _Asked) -> HttpReply:
        hosted, given = self._with_calls(asked), asked.members("task")
        if type(given.get("task")) is dict:
            given["task"].setdefault("seed", hosted.episode.seed)
        task = self._task(given["task"]) if given else hosted.task
        if task is None:
            raise InputError('This episode was opened without a task. Give one, as {"task": NAME}.')
        return json_reply(200, task.grade(hosted.episode))

    def _with_calls(self, asked: _Asked) -> Hosted:
        """A part of the calls could hide the guess on which a grade rests."""
        hosted = self._episodes.find(asked.episode_id)
        if not hosted.has_all_calls:
            limit = f"{MAX_CALL_BYTES >> 20} MiB"
            raise HostingError(409, f"This episode's calls passed {limit}, and were not kept. Reset it.")
        return hosted


def _summary(hosted: Hosted, origin: str) -> Json:
    url, task = origin + hosted.path, hosted.task
    about = {"task": task.name, "prompt": task.prompt} if task else {}
    return {"id": hosted.id, "url": url, "mcp_url": url + MCP_PATH, **about}


def _call_json(result: Result) -> Json:
    request, sent = result.request, None
    if request:
        body = request.body.content if request.body.text else None
        sent = {"method": request.method, "target": request.target, "body": body}
    return {
        "tool": result.tool,
        "request": sent,
        "status": result.status,
        "body": result.observation["body"] if result.refusal is None else result.body,
        "is_guess": result.is_guess,
        "guessed": result.guessed,
        "refusal": result.refusal,
    }
