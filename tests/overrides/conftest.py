"""A small blog, whose `words` no learner will work out."""

import textwrap

import pytest

import truetwin
from tests.recordings import call, write_har

ANN, BOB = {"id": 1, "name": "Ann"}, {"id": 2, "name": "Bob"}


def post(id, text, author=ANN):
    return {"id": id, "text": text, "words": len(text.split()), "author": author}


def comment(id, on):
    return {"id": id, "note": f"note {id}", "post": on}


POSTS = [post(1, "one two three"), post(2, "four", BOB), post(3, "five six")]
CAPTURE = [
    call("GET /authors", [ANN, BOB]),
    call("GET /posts", POSTS),
    call("GET /posts?sort=words", [POSTS[1], POSTS[2], POSTS[0]]),
    call("GET /posts?words=2", [POSTS[2]]),
    call("GET /posts/1", POSTS[0]),
    call("GET /posts/9", {"error": "no post"}, status=404),
    call("GET /comments", [comment(1, POSTS[0]), comment(2, POSTS[0]), comment(3, POSTS[2])]),
    call("POST /posts", post(4, "a b c d"), sent={"text": "a b c d"}, status=201),
    call("POST /posts", post(5, "e f g h i j"), sent={"text": "e f g h i j"}, status=201),
    call("PATCH /posts/1", post(1, "k l m n o"), sent={"text": "k l m n o"}),
    call("GET /posts/1", post(1, "k l m n o")),
    call("DELETE /comments/3", {}),
]
PROBE = [
    call("POST /posts", post(4, "p q r s t u v"), sent={"text": "p q r s t u v"}, status=201),
    call("GET /authors", [ANN, BOB]),
    call("GET /posts/4", post(4, "p q r s t u v")),
]
WORDS = """
@overrides.field("posts", "words")
def words(post, state):
    return len(post["text"].split())
"""


@pytest.fixture
def blog(tmp_path):
    return write_har(tmp_path / "blog.har", CAPTURE)


@pytest.fixture
def probe(tmp_path):
    return write_har(tmp_path / "probe.har", PROBE)


@pytest.fixture
def written(tmp_path):
    """The source starts on the file's second line."""

    def write(source):
        path = tmp_path / "mine.py"
        path.write_text("from truetwin import overrides\n" + textwrap.dedent(source).lstrip("\n"))
        return path

    return write


@pytest.fixture
def episode(blog, written):
    return lambda source, **options: truetwin.learn(blog, overrides=written(source), **options).episode()
