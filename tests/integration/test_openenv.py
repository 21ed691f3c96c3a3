"""The real OpenEnv, its server on loopback and its client, with a scripted policy."""

import socket
import threading

import pytest

pytest.importorskip("openenv")

import uvicorn
from openenv.core.env_server.mcp_types import CallToolAction
from openenv.core.generic_client import GenericEnvClient

import truetwin
from examples import openenv_server
from truetwin.trainers.openenv import TaskEnvironment

AUTHOR = "post_authors", {"body": {"name": "Ines Marrow", "country": "PT"}}
BOOK = "post_books", {"body": {"title": "Low Tide", "year": 2025, "authorId": 8}}
FINISH = "finish_task", {}


@pytest.fixture
def url():
    server = uvicorn.Server(uvicorn.Config(openenv_server.app, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def act(client, tool, arguments):
    return client.step({"type": "call_tool", "tool_name": tool, "arguments": arguments})


def test_two_sessions_of_the_example_earn_their_own_rewards(url):
    with GenericEnvClient(base_url=url).sync() as good, GenericEnvClient(base_url=url).sync() as idle:
        first = good.reset(task="new-author").observation
        assert "Low Tide" in first["prompt"] and {"post_books", "finish_task"} <= {
            tool["name"] for tool in first["tools"]
        }
        assert idle.reset(seed=4).observation == first
        steps = [act(good, *call) for call in (AUTHOR, BOOK, FINISH)]
        assert [(step.reward, step.done) for step in steps] == [(0, False), (0, False), (1, True)]
        assert steps[1].observation["result"]["body"]["id"] == 11
        assert good.state().items() >= {"task": "new-author", "step_count": 3, "done": True}.items()
        last = act(idle, *FINISH)
        assert (last.reward, last.metadata["grade"]["failures"][0]["expectation"]) == (0, 1)
        with pytest.raises(RuntimeError, match="Reset first"):
            act(idle, *AUTHOR)
        good.reset(task="new-author")
        assert (good.state()["step_count"], act(good, *FINISH).reward) == (0, 0)


def test_the_last_step_allowed_is_graded():
    tasks = truetwin.load_tasks(openenv_server.twin, openenv_server.LIBRARY / "tasks.toml")
    environment = TaskEnvironment(tasks, max_steps=2)
    environment.reset(task="new-author")
    steps = [
        environment.step(CallToolAction(tool_name=tool, arguments=arguments)) for tool, arguments in (AUTHOR, BOOK)
    ]
    assert [(step.reward, step.done) for step in steps] == [(0, False), (1, True)]
    with pytest.raises(truetwin.InputError, match="Did you mean 'new-author'"):
        environment.reset(task="new-autor")
