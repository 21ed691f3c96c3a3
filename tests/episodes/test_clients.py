"""Existing clients on an episode, with no socket."""

import asyncio

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

import truetwin
from tests.recordings import ORIGIN, call, write_har
from truetwin.episodes.http import MAX_REQUEST

BASE = "https://library.test"


def by_sync_transport(episode, *arguments, **keywords):
    with httpx.Client(transport=episode.transport(), base_url=BASE) as client:
        return client.request(*arguments, **keywords)


def by_async(transport, base=BASE):
    def send(episode, *arguments, **keywords):
        async def sending():
            async with httpx.AsyncClient(transport=transport(episode), base_url=base) as client:
                return await client.request(*arguments, **keywords)

        return asyncio.run(sending())

    return send


def mounted(episode):
    return httpx.ASGITransport(Starlette(routes=[Mount("/shop", episode.asgi())]))


WAYS = {
    "sync": (by_sync_transport, BASE),
    "async": (by_async(lambda episode: episode.transport()), BASE),
    "asgi": (by_async(lambda episode: httpx.ASGITransport(episode.asgi())), BASE),
    "mounted": (by_async(mounted, f"{BASE}/shop"), f"{BASE}/shop"),
}
each_way = pytest.mark.parametrize(("send", "base"), WAYS.values(), ids=WAYS)


@each_way
def test_a_client_writes_and_follows_the_link(library, send, base):
    episode = library.episode()
    made = send(episode, "POST", "/books", json={"title": "Étude"}, headers={"authorization": "Bearer hunter2"})
    assert (made.status_code, made.headers["location"]) == (201, f"{base}/books/11")
    assert send(episode, "GET", made.headers["location"]).json() == made.json() == episode.state["books"][-1]
    assert send(episode, "GET", "/books", params={"_limit": 2}).json() == episode.state["books"][:2]
    assert [result.tool for result in episode.calls] == ["post_books", "get_books_by_id", "get_books"]
    assert "hunter2" not in repr(episode.calls[0].request)


@each_way
def test_what_is_not_the_applications_answer(library, send, base):
    episode = library.episode()
    head, whole = (send(episode, method, "/books/1") for method in ("HEAD", "GET"))
    assert (head.content, int(head.headers["content-length"])) == (b"", len(whole.content))
    refused = send(episode, "POST", "/agentenv", json={"jsonrpc": "2.0", "id": 1, "method": "data/get"})
    assert (refused.status_code, refused.json()["message"]) == (501, "This request is not supported.")
    assert send(episode, "POST", "/books", content=b" " * (MAX_REQUEST + 1)).status_code == 413
    assert not episode.changes()


def test_the_asgi_application_has_a_lifespan(library):
    asked, said = [{"type": "lifespan.shutdown"}, {"type": "lifespan.startup"}], []

    async def receive():
        return asked.pop()

    async def send(message):
        said.append(message["type"])

    asyncio.run(library.episode().asgi()({"type": "lifespan"}, receive, send))
    assert said == ["lifespan.startup.complete", "lifespan.shutdown.complete"]


def test_a_model_sees_the_answer_and_whoever_runs_it_the_reason(tmp_path):
    headers = {"X-Total-Count": "1", "Server": "nginx"}
    calls = [call("GET /note", {"next": f"{ORIGIN}/note"}, headers=headers)]
    episode = truetwin.learn(write_har(tmp_path / "capture.har", calls)).episode()
    answered, refused = episode.call("get_note"), episode.call("get_note", {"colour": "red"})
    assert answered.observation == {
        "status": 200,
        "content_type": "application/json",
        "body": {"next": "http://app-7c41.internal/note"},
        "headers": {"x-total-count": "1"},
    }
    assert refused.observation["message"] == "The parameter 'colour' is not supported."
    assert "capture" in refused.refusal
