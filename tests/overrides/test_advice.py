"""Which override a report asks for, and which it blames."""

import pytest

import truetwin
from tests.overrides.conftest import CAPTURE, POSTS, PROBE, post
from tests.recordings import call, write_har

ONLY_CREATES = [entry for entry in CAPTURE if entry["request"]["method"] != "PATCH"][:-2]
UNSENT_TEXT = [call("POST /posts", {"id": 4}, sent={"text": "a"}, status=201), call("GET /posts/4", post(4, "A"))]
QUIET = [
    call("GET /posts", POSTS),
    call("POST /posts", {"id": 4}, sent={"text": "b"}, status=201),
    call("GET /posts/4", post(4, "b")),
    call("PATCH /posts/4", {"id": 4}, sent={"text": "c"}),
    call("GET /posts/4", post(4, "c")),
]


@pytest.mark.parametrize(
    ("capture", "probe", "mend"),
    [
        pytest.param(CAPTURE, PROBE, "field('posts', 'words')", id="several writes change it"),
        pytest.param(ONLY_CREATES, PROBE, "wrap('post_posts')", id="one write sets it"),
        pytest.param(QUIET, UNSENT_TEXT, "wrap('post_posts')", id="clients send it"),
    ],
)
def test_a_field_is_advised_only_for_what_follows_from_other_data(compare, capture, probe, mend):
    assert [str(cause.mend) for cause in compare(capture, probe).causes] == [f"@overrides.{mend}"]


SPOILING = """
@overrides.wrap("post_posts")
def spoil(call):
    reply = call.learned()
    call.state.change("posts", 4, {"text": "spoilt"})
    return reply

@overrides.add("POST /posts/{id}/pin")
def pin(call):
    call.state.change("posts", 4, {"text": "spoilt"})
    return {}

@overrides.add("POST /ping")
def ping(call):
    return {}
"""
REWRITE = call("PUT /posts/4", {"id": 4}, sent={"text": "d"})


@pytest.mark.parametrize(
    ("between", "advice"),
    [
        pytest.param([], "Mend this override: wrap spoil (mine.py:2), which wrote at #0", id="a wrap"),
        pytest.param([call("POST /posts/4/pin", {})], "Mend this override: add pin (", id="an added tool"),
        pytest.param([call("POST /ping", {})], "Mend this override: wrap spoil (", id="one about other things"),
        pytest.param([REWRITE], "Override this: @overrides.wrap('put_posts_by_id')", id="a learned write since"),
    ],
)
def test_a_value_that_an_override_set_is_put_down_to_it(tmp_path, written, between, advice):
    rewritten = [REWRITE, call("GET /posts/4", post(4, "d"))]
    capture = write_har(tmp_path / "c.har", [*QUIET, *rewritten])
    probe = write_har(tmp_path / "p.har", [UNSENT_TEXT[0], *between, UNSENT_TEXT[1]])
    [cause] = truetwin.compare(capture, probe, overrides=written(SPOILING)).causes
    assert cause.advice.startswith(advice)
