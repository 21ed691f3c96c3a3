import asyncio
import time

import pytest

from tests.network.servers import EPISODE, episode, mcp_client, rpc, serving
from truetwin.api.learning import Capture
from truetwin.network.episodes import EpisodeError, Episodes


@pytest.mark.anyio
async def test_fifty_concurrent_episodes_lose_nothing_and_see_nothing_of_each_other(library, own):
    initial = library.http.get("/authors").json()
    names = [f"{own}-{index}" for index in range(50)]
    everyone = asyncio.Barrier(len(names))

    async def rollout(name):
        async with mcp_client(library, name) as client:
            await everyone.wait()
            writes = [client.call_tool("post_authors", {"body": {"name": f"{name}/{index}"}}) for index in range(4)]
            made = [it.structured_content["body"] for it in await asyncio.gather(*writes)]
            await everyone.wait()
            return made, (await client.call_tool("get_authors", {})).structured_content["body"]

    for name, (made, listed) in zip(names, await asyncio.gather(*map(rollout, names)), strict=True):
        assert [it["name"] for it in made] == [f"{name}/{index}" for index in range(4)]
        assert sorted(it["id"] for it in made) == [8, 9, 10, 11]
        assert listed == initial + sorted(made, key=lambda it: it["id"])
    assert library.http.get("/authors").json() == initial


def test_a_reset_or_an_end_touches_one_episode(library, own):
    names = reset, ended, _ = [f"{own}-{index}" for index in range(3)]
    for name in names:
        library.http.delete("/books/1", headers=episode(name))
    rpc(library, "data/reset", reset)
    assert library.http.delete(EPISODE, headers=episode(ended)).status_code == 204
    assert [library.http.get("/books/1", headers=episode(it)).status_code for it in names] == [200, 200, 404]


@pytest.mark.parametrize("name", ["", "two words", "x" * 129])
def test_an_unfit_name_is_refused(library, name):
    response = library.http.get("/books", headers=episode(name))
    assert (response.status_code, response.json()["category"]) == (400, "episode")


def test_the_shared_state_cannot_be_ended(library):
    assert library.http.delete(EPISODE).status_code == 400


@pytest.mark.anyio
async def test_a_full_server_refuses_a_new_episode_and_keeps_the_old(shop):
    def status(name):
        return shop.http.get("/api/pets", headers=episode(name)).status_code

    assert [status(it) for it in ("a", "b", "c", "a", "b", None)] == [200, 200, 503, 200, 200, 200]
    assert "--max-episodes" in rpc(shop, "data/get", "c")["error"]["message"]
    async with mcp_client(shop, "c") as client:
        result = await client.call_tool("get_pets", {})
    assert result.is_error
    assert "resource_constraint" in result.content[0].text
    shop.http.delete(EPISODE, headers=episode("a"))
    assert status("c") == 200
    for name in "bc":
        shop.http.delete(EPISODE, headers=episode(name))


def test_only_an_idle_episode_gives_up_its_room(shop_capture):
    now = 0
    episodes = Episodes(Capture(shop_capture).environment(), limit=2, idle=10, clock=lambda: now)
    shared, busy, idle = map(episodes.session, (None, "busy", "idle"))
    now = 9
    episodes.session("busy")
    with pytest.raises(EpisodeError):
        episodes.session("new")
    now = 10
    assert episodes.session("new") is not idle
    assert episodes.session("busy") is busy
    now = 1000
    for _ in range(2):
        with pytest.raises(EpisodeError, match="expired after 10 s") as caught:
            episodes.session("idle")
    assert caught.value.status == 410
    episodes.end("idle")
    assert episodes.session("idle") is not idle
    assert episodes.session(None) is shared


@pytest.mark.anyio
async def test_an_expired_episode_is_an_error_until_it_is_reset(shop_capture):
    with serving(shop_capture, "--episode-idle", 0.5) as server:
        server.http.get("/api/pets", headers=episode("a"))
        time.sleep(0.6)
        response = server.http.get("/api/pets", headers=episode("a"))
        assert (response.status_code, response.headers["truetwin-source"]) == (410, "none")
        assert "expired" in rpc(server, "data/get", "a")["error"]["message"]
        async with mcp_client(server, "a") as client:
            assert "expired" in (await client.call_tool("get_pets", {})).content[0].text
        assert rpc(server, "data/reset", "a")["result"] == {}
