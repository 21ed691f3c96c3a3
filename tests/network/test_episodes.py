"""The two planes: what the key opens, and what an agent's URL does not."""

import asyncio
from contextlib import ExitStack

import pytest

import truetwin
from tests.network.servers import CARD, EPISODES, client_at, episode, mcp_client, rpc
from truetwin.network.serving.hosting import MAX_CALL_BYTES, Episodes, HostingError

SEED = {"base": "empty", "add": {"books": [{"id": 40, "title": "Salt", "year": 2001}]}}
GET = {"jsonrpc": "2.0", "id": 1, "method": "data/get"}


@pytest.fixture(scope="module")
def twin(shop_capture):
    return truetwin.learn(shop_capture)


@pytest.mark.anyio
async def test_concurrent_episodes_lose_nothing_and_see_nothing_of_each_other(library):
    initial = library.http.get("/authors").json()
    everyone = asyncio.Barrier(12)

    async def rollout(own):
        async with mcp_client(own) as client:
            await everyone.wait()
            writes = [client.call_tool("post_authors", {"body": {"name": f"{own.control}/{n}"}}) for n in range(4)]
            made = [it.structured_content["body"] for it in await asyncio.gather(*writes)]
            await everyone.wait()
            assert [it["name"] for it in made] == [f"{own.control}/{n}" for n in range(4)]
            assert sorted(it["id"] for it in made) == [8, 9, 10, 11]
            assert own.http.get("/authors").json() == initial + sorted(made, key=lambda it: it["id"])

    with ExitStack() as stack:
        await asyncio.gather(*(rollout(stack.enter_context(episode(library))) for _ in range(everyone.parties)))
    assert library.http.get("/authors").json() == initial


def test_an_episode_is_seeded_read_and_reset(library):
    with episode(library, seed=SEED) as own:

        def read(part):
            return library.http.get(f"{own.control}/{part}").json()

        own.http.patch("/books/40", json={"year": 1999})
        own.http.get("/cars?colour=red")
        assert [(book["id"], book["year"]) for book in read("state")["books"]] == [(40, 1999)]
        assert read("changes")["changed"] == [
            {"type": "books", "key": 40, "field": "year", "before": 2001, "after": 1999}
        ]
        patched, refused = read("calls")
        assert patched["request"] == {"method": "PATCH", "target": "/books/40", "body": {"year": 1999}}
        assert (patched["status"], patched["body"]["year"], patched["refusal"]) == (200, 1999, None)
        assert (refused["status"], refused["refusal"]) == (501, "The capture has no such call.")
        library.http.post(f"{own.control}/reset")
        assert (read("calls"), own.http.delete("/books/40").status_code) == ([], 200)
        rpc(own, "data/reset")
        assert [book["year"] for book in own.http.get("/books").json()] == [2001]
        library.http.post(f"{own.control}/reset", json={"seed": {}})
        assert own.http.get("/books").json() == library.http.get("/books").json()


def test_a_task_is_graded(library):
    assert library.http.get("/.well-known/truetwin/tasks").json() == [
        {"name": "redate", "prompt": "Salt came out in 1999."}
    ]
    with episode(library, task="redate") as own:
        assert library.http.get(own.control).json()["prompt"] == "Salt came out in 1999."
        before = library.http.post(f"{own.control}/grade").json()
        own.http.patch("/books/40", json={"year": 1999})
        after = library.http.post(f"{own.control}/grade").json()
    assert (before["passed"], before["failures"][0]["expectation"], after["passed"], after["reward"]) == (
        False,
        1,
        True,
        1,
    )


def test_a_task_may_come_in_the_request(library, own):
    own.http.post("/authors", json={"name": "Tea"})
    task = {"prompt": "Add Tea.", "expect": [{"exists": "authors", "where": {"name": "Tea"}}]}
    assert library.http.post(f"{own.control}/grade", json={"task": task}).json()["passed"]
    assert "without a task" in library.http.post(f"{own.control}/grade").json()["message"]
    assert (
        "another twin or seed" in library.http.post(f"{own.control}/grade", json={"task": "redate"}).json()["message"]
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ([], "must be a JSON object"),
        ({"sed": {}}, "Did you mean 'seed'?"),
        ({"seed": {"add": {"books": [{"titel": "Salt"}]}}}, "Did you mean 'title'?"),
        ({"seed": "seed.json"}, "must be an object"),
        ({"task": "redat"}, "Did you mean 'redate'?"),
        ({"task": {"prompt": "Go.", "seed": "seed.json"}}, "only a file of tasks may"),
        ({"task": "redate", "seed": {}}, "not both"),
        ({"start": "soon"}, "is no time"),
        ({"random_seed": [1]}, "an integer or a text"),
    ],
)
def test_a_bad_start_opens_and_resets_nothing(library, own, body, words):
    own.http.delete("/books/1")
    for path in EPISODES, f"{own.control}/reset":
        response = library.http.post(path, json=body)
        assert (response.status_code, words in response.json()["message"]) == (400, True), response.text
    assert [it["url"] for it in library.http.get(EPISODES).json()] == [own.base]
    assert own.http.get("/books/1").status_code == 404


@pytest.mark.parametrize("authorization", [None, "Bearer not-the-servers-key", "Basic !", "Bearer"])
def test_without_the_key_an_agent_has_its_own_episode_and_no_more(library, own, authorization):
    own.http.delete("/books/1")
    with client_at(library.base, authorization and {"authorization": authorization}) as agent:
        refused = [
            *(agent.get(path) for path in (EPISODES, own.control, f"{own.control}/state", "/books", CARD)),
            *(agent.post(path) for path in (EPISODES, f"{own.control}/reset", f"{own.control}/grade", "/mcp")),
            *(agent.post(f"{base}/agentenv", json=GET) for base in (library.base, own.base)),
            agent.delete(own.control),
        ]
        assert {response.status_code for response in refused} == {401}
        assert agent.get(f"{own.base}{own.control}/state").status_code == 501
        assert agent.get(f"{own.base}{CARD}").json()["capabilities"]["operations"] == []
        assert agent.get(f"{own.base}/books/1").status_code == 404


def test_an_end_touches_one_episode(library, own):
    with episode(library) as other:
        assert library.http.delete(other.control).status_code == 204
        gone = [other.http.get("/books"), other.http.post("/mcp"), library.http.get(f"{other.control}/state")]
    assert [response.status_code for response in gone] == [410] * 3
    assert own.http.get("/books").status_code == 200
    assert library.http.delete(library.control).status_code == 400


def test_a_name_is_refused_and_never_shares_a_state_in_silence(library):
    response = library.http.get("/books", headers={"Truetwin-Episode": "a"})
    assert (response.status_code, EPISODES in response.json()["message"]) == (400, True)


def test_a_full_server_refuses_a_new_episode_and_keeps_the_old(shop):
    with episode(shop) as first:
        with episode(shop):
            full = shop.http.post(EPISODES)
        with episode(shop) as third:
            assert [it.http.get("/api/pets").status_code for it in (first, third)] == [200, 200]
    assert (full.status_code, full.json()["retryable"], "--max-episodes" in full.text) == (503, True, True)


def test_only_an_idle_episode_gives_up_its_room(twin):
    now = 0
    episodes = Episodes(twin.episode(), limit=2, idle=10, clock=lambda: now)
    busy, idle = episodes.open(twin.episode), episodes.open(twin.episode)
    now = 9
    episodes.find(busy.id)
    with pytest.raises(HostingError, match="in use"):
        episodes.open(twin.episode)
    now = 10
    episodes.open(twin.episode)
    assert episodes.find(busy.id) is busy
    with pytest.raises(HostingError, match="expired after 10 s"):
        episodes.find(idle.id)


def test_calls_past_their_bound_are_not_kept_and_not_graded_in_part(library, own):
    body = b" " * (MAX_CALL_BYTES // 8)
    for _ in range(8):
        own.http.post("/cars", content=body)
    assert library.http.get(f"{own.control}/calls").status_code == 409
    assert library.http.post(f"{own.control}/grade").status_code == 409
    assert library.http.get(f"{own.control}/changes").status_code == 200
    library.http.post(f"{own.control}/reset")
    assert library.http.get(f"{own.control}/calls").json() == []
