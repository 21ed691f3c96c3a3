"""Episodes in process, and what they changed."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.episodes.desk import desk_twin
from tests.learning.twin import rows
from truetwin import Entity, FieldChange, InputError


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return desk_twin(tmp_path_factory.mktemp("desk"))


def test_a_tool_and_its_route_are_the_same_call(library):
    by_tool, by_route = library.episode(), library.episode()
    made = by_tool.call("post_books", {"body": {"title": "Salt"}})
    same = by_route.request("POST", "/books", {"title": "Salt"})
    assert (made.status, made.body) == (same.status, same.body) == (201, {"title": "Salt", "id": 11})
    assert by_tool.state["books"][-1] == made.body
    assert [(call.tool, call.status) for call in by_route.calls] == [("post_books", 201)]


def test_a_link_from_an_answer_can_be_followed(library):
    episode = library.episode()
    made = episode.request("POST", "/books", {"title": "Salt"})
    assert episode.request("GET", made.headers["location"]).body == made.body


@rows("tool, arguments", unknown_tool=("get_ghosts", {}), no_key=("get_books_by_id", {}))
def test_a_call_that_cannot_be_answered_says_why_and_changes_nothing(library, tool, arguments):
    episode = library.episode()
    result = episode.call(tool, arguments)
    assert result.status == 501
    assert result.refusal
    assert not episode.changes()


def test_a_fork_goes_on_by_itself(library):
    episode = library.episode()
    episode.request("POST", "/books", {"title": "Both"})
    other = episode.fork()
    episode.request("POST", "/books", {"title": "First"})
    other.request("DELETE", "/books/11")
    assert [made.fields["title"] for made in episode.changes().created] == ["Both", "First"]
    assert not other.changes()
    assert [call.request.method for call in other.calls] == ["POST", "DELETE"]


def test_what_a_caller_does_to_a_value_reaches_no_episode(library):
    episode, sent = library.episode(), {"title": "Salt", "tags": ["sea"]}
    episode.call("post_books", {"body": sent}).body["tags"].append("answer")
    sent["tags"].append("argument")
    episode.state["books"][-1]["tags"].append("state")
    episode.state["books"][0]["tags"].clear()
    assert episode.request("GET", "/books/11").body["tags"] == ["sea"]
    assert library.episode().request("GET", "/books/1").body["tags"] == ["sea", "crime"]


def test_threads_share_a_twin_and_a_pickle_answers_alike(library):
    def run(twin, number):
        episode = twin.episode()
        episode.request("POST", "/books", {"title": f"Book {number}", "genreId": 2})
        return [book["title"] for book in episode.request("GET", "/books?genreId=2").body]

    with ThreadPoolExecutor(8) as pool:
        titles = list(pool.map(run, [library] * 32, range(32)))
    assert titles == [[*titles[0][:-1], f"Book {number}"] for number in range(32)]
    assert run(pickle.loads(pickle.dumps(library)), 5) == titles[5]


def test_changes_name_what_was_made_changed_and_deleted_and_no_stamp_or_count(desk):
    episode = desk.episode()
    note = episode.request("POST", "/notes", {"ticket_id": 1, "text": "On it"}).body
    episode.request("PATCH", "/tickets/2", {"title": "Louder"})
    gone = episode.state.find("notes", 1)
    episode.request("DELETE", "/notes/1")
    changes = episode.changes()
    assert changes.created == (Entity("notes", note["id"], {"id": note["id"], "ticket_id": 1, "text": "On it"}),)
    assert changes.changed == (FieldChange("tickets", 2, "title", "Fan is loud", "Louder"),)
    assert changes.deleted == (Entity("notes", 1, gone),)


@rows(
    "sent, fields",
    a_value_written_again=({"title": "Fan is loud"}, []),
    a_time_that_the_call_gave=({"due_at": "2031-05-01T00:00:00Z"}, ["due_at"]),
    a_first_stamp=({"status": "closed"}, ["closed_at", "status"]),
)
def test_only_the_application_s_own_restamping_is_left_aside(desk, sent, fields):
    episode = desk.episode()
    episode.request("PATCH", "/tickets/2", sent)
    assert sorted(change.field for change in episode.changes().changed) == fields


def test_the_state_is_edited_whole_or_not_at_all(desk):
    episode = desk.episode()
    state = episode.state
    state.change("tickets", 2, {"status": "closed"})
    with pytest.raises(InputError, match="already has"):
        state.add("tickets", {"id": 2, "title": "Again"})
    assert episode.request("GET", "/tickets/2").body["status"] == "closed"
    assert len(state["tickets"]) == len(desk.episode().state["tickets"])
    with pytest.raises(KeyError, match="Did you mean 'tickets'"):
        state["ticket"]
