import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import truetwin
from tests.overrides.conftest import WORDS


def ids(result):
    return [entity["id"] for entity in result.body]


def test_a_field_is_computed_wherever_its_type_is_shown(episode):
    played = episode(WORDS)
    made = played.request("POST", "/posts", {"text": "just two"})
    assert (made.body["words"], "/words" in made.guessed) == (2, False)
    assert played.request("PATCH", "/posts/1", {"text": "1 2 3 4 5 6 7"}).body["words"] == 7
    assert played.request("GET", "/comments").body[0]["post"]["words"] == 7
    assert ids(played.request("GET", "/posts?words=2")) == [3, 4]
    assert ids(played.request("GET", "/posts?sort=words")) == [2, 3, 4, 1]
    assert [post["words"] for post in played.state["posts"]] == [7, 1, 2, 2]


def test_a_field_follows_a_seed(episode):
    twin = episode(WORDS).twin
    seeded = twin.episode({"add": {"posts": [{"id": 8, "text": "a b c"}]}})
    assert seeded.request("GET", "/posts/8").body["words"] == 3


def test_fields_may_read_the_state_and_each_other(episode):
    played = episode("""
        @overrides.field("authors", "name")
        def name(author, state):
            return f"{sum(post['words'] for post in state['posts'] if post['author'] == author['id'])} words"

        @overrides.field("posts", "words")
        def words(post, state):
            return len(dict(post)) + state.find("authors", post["author"])["id"]
    """)
    assert played.request("GET", "/posts/1").body["author"] == {"id": 1, "name": "8 words"}


def test_a_guard_refuses_before_anything_changes_and_otherwise_lets_pass(episode):
    played = episode("""
        @overrides.guard("* /posts/{post}")
        def own(call):
            post = call.state.find("posts", call.path["post"])
            if call.method != "GET" and post and post["author"] != 1:
                return 403, {"error": "not yours"}
    """)
    refused = played.request("PATCH", "/posts/2", {"text": "mine"})
    assert (refused.status, refused.body, refused.is_guess) == (403, {"error": "not yours"}, False)
    assert played.request("DELETE", "/posts/2").status == 403  # A route that is only guessed.
    assert not played.changes().changed and not played.changes().deleted
    assert played.request("PATCH", "/posts/1", {"text": "mine"}).body["text"] == "mine"


def test_a_wrap_changes_the_call_the_answer_and_the_state(episode):
    played = episode("""
        @overrides.wrap("post_posts")
        def welcomed(call):
            reply = call.learned(body={"text": call.body["text"].strip()})
            call.state.add("comments", {"note": "welcome", "post": reply.body["id"]})
            reply.body["words"], reply.headers["X-Seen"] = 1, "yes"
            return reply
    """)
    made = played.request("POST", "/posts", {"text": " hi "})
    assert (made.status, made.body["text"], made.body["words"], made.headers["x-seen"]) == (201, "hi", 1, "yes")
    assert "/words" not in made.guessed
    assert played.request("GET", "/comments").body[-1]["post"]["text"] == "hi"


def test_what_a_wrap_keeps_of_a_guess_or_a_refusal_stays_one(episode):
    played = episode("""
        @overrides.wrap("post_posts", "get_posts")
        def idle(call):
            return call.learned()
    """)
    assert "/words" in played.request("POST", "/posts", {"text": "a"}).guessed
    assert "'colour'" in played.request("GET", "/posts?colour=red").refusal


def test_a_function_says_itself_whether_it_guesses(episode):
    played = episode(
        """
        @overrides.wrap("post_posts")
        def vouches(call):
            reply = call.learned()
            reply.is_guess = False
            return reply

        @overrides.replace("get_authors")
        def guesses(call):
            return overrides.ToolReply(200, [], is_guess=True)
        """,
        conservative=True,
    )
    assert played.request("POST", "/posts", {"text": "a"}).status == 201
    assert "guesses are turned off" in played.request("GET", "/authors").refusal


def test_a_field_may_be_absent(episode):
    played = episode(WORDS.replace("len(", "overrides.ABSENT if post['id'] == 2 else len("))
    assert ["words" in post for post in played.request("GET", "/posts").body] == [True, False, True]


DRAFTS = '''
    overrides.new_type("drafts", fields=["text", "at"])

    @overrides.start
    def first(state):
        state.add("drafts", {"id": "first", "text": "old"})

    @overrides.add("POST /authors/{author}/drafts", name="draft", body={"type": "object", "required": ["text"]})
    def draft(call):
        """Save a draft."""
        return 201, call.state.add("drafts", {"id": call.new_id(), "text": call.body["text"], "at": call.now})

    @overrides.replace("GET /posts")
    def drafts(call):
        return [draft["text"] for draft in call.state["drafts"] if call.query.get("has", "") in draft["text"]]
'''


def test_a_tool_is_added_and_another_replaced_on_a_type_of_their_own(episode):
    played = episode(DRAFTS)
    [tool] = [tool for tool in played.twin.tools if tool.name == "draft"]
    assert (tool.description, set(tool.schema["required"])) == ("Save a draft.", {"author", "body"})
    assert played.call("draft", {"author": "1", "body": {"text": "new"}}).status == 201
    assert played.request("POST", "/authors/2/drafts", {"text": "newer"}).status == 201
    assert played.request("GET", "/posts").body == ["old", "new", "newer"]
    assert played.request("GET", "/posts?has=er").body == ["newer"]
    assert len(played.changes().created) == 2


def test_ids_and_clocks_are_the_episodes_in_any_thread_or_process(episode):
    twin = episode(DRAFTS).twin

    def play(twin, **start):
        played = twin.episode(**start)
        return [played.request("POST", "/authors/1/drafts", {"text": "a"}).body for _ in range(2)]

    first, second = expected = play(twin)
    assert first["id"] != second["id"] and first["at"] < second["at"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, [twin] * 8)) == [expected] * 8
    assert play(pickle.loads(pickle.dumps(twin))) == expected
    other = play(twin, random_seed=7, start="2031-01-01T00:00:00Z")[0]
    assert other["id"] != first["id"] and other["at"].startswith("2031-01-01T00:00:01")


def test_a_pickled_twin_computes_its_fields_without_the_file(episode, tmp_path):
    data = pickle.dumps(episode(WORDS).twin)
    (tmp_path / "mine.py").unlink()
    assert pickle.loads(data).episode().request("POST", "/posts", {"text": "a b"}).body["words"] == 2


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        pytest.param("return {}['gone']", "mine.py:6: KeyError: 'gone'", id="raises"),
        pytest.param("raise SystemExit(3)", "mine.py:6: SystemExit: 3", id="exits"),
        pytest.param("call.state.add('posts', {'txt': 1})", "mine.py:6: posts has no field 'txt'", id="a bad edit"),
        pytest.param("pass", "mine.py:2: the function returned nothing", id="returns nothing"),
        pytest.param("return {'a': object()}", "mine.py:2: A value cannot be held as JSON", id="returns no JSON"),
        pytest.param("return 'ok', {}", "mine.py:2: a status is a number", id="returns no status"),
        pytest.param("return 200, {}, {'a': 'b\\r\\nc: d'}", "mine.py:2: the header 'a'", id="splits a header"),
    ],
)
def test_a_failure_names_its_line_and_changes_nothing(episode, ending, message):
    played = episode(f"""
        @overrides.wrap("post_posts")
        def broken(call):
            call.learned()
            call.state.change("posts", 1, {{"text": "spoilt"}})
            {ending}
    """)
    before = played.state["posts"]
    assert message in played.request("POST", "/posts", {"text": "a"}).refusal
    assert played.request("GET", "/posts").status == 200
    assert played.state["posts"] == before


def test_a_rejection_undoes_the_call(episode):
    played = episode("""
        @overrides.wrap("post_posts")
        def too_many(call):
            call.learned()
            raise overrides.RejectedError(409, {"error": len(call.state["posts"])})
    """)
    refused = played.request("POST", "/posts", {"text": "a"})
    assert (refused.status, refused.body, len(played.state["posts"])) == (409, {"error": 4}, 3)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        pytest.param("1 / 0", "mine.py:4: ZeroDivisionError", id="raises"),
        pytest.param("state.remove('posts', 2)", "mine.py:4: a field is computed whenever it is read", id="writes"),
    ],
)
def test_a_field_that_fails_fails_the_write_that_shows_it(episode, body, message):
    played = episode(f"""
        @overrides.field("posts", "words")
        def words(post, state):
            return {body} if post["text"] == "bad" else 0
    """)
    assert message in played.request("POST", "/posts", {"text": "bad"}).refusal
    assert len(played.state["posts"]) == 3


def test_a_tool_is_renamed_described_or_hidden(episode):
    played = episode("""
        overrides.tool("POST /posts", name="publish", description="Publish a post.")
        overrides.tool("* /posts/{id}", hidden=True)
    """)
    tools = {tool.name: tool.description for tool in played.twin.tools}
    assert tools["publish"] == "Publish a post." and not {"post_posts", "get_posts_by_id"} & tools.keys()
    assert played.call("publish", {"body": {"text": "a"}}).status == 201
    assert [played.request(method, "/posts/1").status for method in ("GET", "DELETE")] == [501, 501]
    assert "does not offer" in played.calls[-2].refusal


@pytest.mark.parametrize(
    ("source", "message"),
    [
        pytest.param("@overrides.guard('post_post')\ndef f(call): ...", r"mine.py:2: .*Did you mean 'post_posts'", id="tool"),
        pytest.param("@overrides.wrap('GET /post/{n}')\ndef f(call): ...", r"Did you mean 'GET /posts/\{", id="route"),
        pytest.param("@overrides.field('post', 'words')\ndef f(a, b): ...", "Did you mean 'posts'", id="type"),
        pytest.param("@overrides.field('posts', 'word')\ndef f(a, b): ...", "Did you mean 'words'", id="field"),
        pytest.param("@overrides.field('posts', 'words')\ndef f(a): ...", r"as f\(entity, state\)", id="signature"),
        pytest.param("@overrides.guard\ndef f(call): ...", "mine.py:2: `guard` needs a tool", id="no parentheses"),
        pytest.param("@overrides.add('GET /posts/{n}')\ndef f(call): return 1", "Use `replace`", id="recorded already"),
        pytest.param(WORDS + WORDS, "mine.py:6: posts.words is computed twice", id="twice"),
        pytest.param("overrides.tool('get_posts', name='get_authors')", "another tool is called", id="taken name"),
        pytest.param("def f(:", "mine.py:2: is not valid Python", id="syntax"),
        pytest.param("import nowhere_at_all", "mine.py:2: ModuleNotFoundError", id="import"),
        pytest.param("@overrides.start\ndef f(state): state.remove('posts', 77)", "mine.py:3: posts has no", id="start"),
    ],
)  # fmt: skip
def test_a_mistake_is_an_error_at_start(blog, written, source, message):
    with pytest.raises(truetwin.InputError, match=message):
        truetwin.learn(blog, overrides=written(source))
