"""A help desk with small numbers, where much agrees by chance."""

from tests.learning.orchard import get, post
from tests.learning.twin import Twin, is_sure, rows
from tests.recordings import call

STATES = [
    (1, "Printer jam", "open", 1),
    (2, "Invoice wrong", "pending", 2),
    (3, "No sound", "open", 1),
    (4, "Old", "closed", 2),
]
TICKETS = [dict(zip(("id", "subject", "status", "assignee_id"), row, strict=True)) for row in STATES]
AGENTS = [{"id": 1, "name": "Ada", "open_tickets": 2}, {"id": 2, "name": "Bo", "open_tickets": 1}]


def comment(key, ticket, body):
    return {"id": key, "ticket_id": ticket, "body": body}


DESK = [
    get("/agents", AGENTS),
    get("/tickets", TICKETS),
    get("/tickets/1", TICKETS[0]),
    get("/tickets?q=printer", TICKETS[:1]),
    get("/tickets/1/comments", [comment(1, 1, "Seen")]),
    get("/tickets/2/comments", [comment(2, 2, "Asked")]),
    post("/tickets/1/comments", {"body": "Again"}, comment(6, 1, "Again")),
    post("/tickets/2/comments", {"body": "Still"}, comment(7, 2, "Still")),
    post("/tickets/4/comments", {"body": "Hello"}, {"error": "ticket is closed"}, status=409),
    post("/tickets", {"subject": "Mouse", "assignee_id": 9}, {"error": "unknown assignee"}, status=422),
    call("PATCH /tickets/3", TICKETS[2] | {"status": "closed"}, sent={"status": "closed"}),
    post(
        "/tickets",
        {"subject": "Cable", "assignee_id": 2},
        {"id": 5, "subject": "Cable", "status": "open", "assignee_id": 2},
    ),
]


def test_a_child_keeps_its_parent_when_another_number_of_the_parent_changes():
    twin = Twin(DESK)
    twin("PATCH /tickets/1", {"assignee_id": 2})
    assert twin("GET /tickets/1/comments") == [comment(1, 1, "Seen")]


def test_a_new_key_passes_those_that_the_capture_did_not_show():
    assert Twin(DESK)("POST /tickets/3/comments", {"body": "Hi"}) == comment(6, 3, "Hi")


def test_a_key_is_not_copied_from_a_number_that_happened_to_equal_it():
    parts = [{"id": key, "name": name, "stock": 40 - key} for key, name in enumerate(["tube", "chain"], 1)]
    twin = Twin(
        [get("/parts", parts), post("/parts", {"name": "lamp", "stock": 3}, {"id": 3, "name": "lamp", "stock": 3})]
    )
    assert twin("POST /parts", {"name": "bell", "stock": 8}) == {"id": 3, "name": "bell", "stock": 8}


@rows("status, answered", closed=("closed", 409), reopened=("open", 201))
def test_a_parents_state_guards_its_children(status, answered):
    twin = Twin(DESK)
    for key in (1, 4):
        twin(f"PATCH /tickets/{key}", {"status": status})
        assert twin.status(f"POST /tickets/{key}/comments", {"body": "Hello"}) == answered


@rows("assignee, answered", unknown=(77, 422), known=(1, 201))
def test_a_role_names_a_person(assignee, answered):
    assert Twin(DESK).status("POST /tickets", {"subject": "Fan", "assignee_id": assignee}) == answered


def test_what_is_not_closed_is_counted_as_open():
    twin = Twin(DESK)
    twin("PATCH /tickets/2", {"status": "closed"})
    assert twin.column("/agents", "open_tickets") == [2, 0]


def test_a_search_does_not_look_in_states():
    assert Twin(DESK)("GET /tickets?q=open") == []


def test_an_error_is_a_guess_for_a_body_of_another_kind():
    twin = Twin([*DESK, post("/tickets", {"assignee_id": 1}, {"error": "subject is required"}, status=422)])
    assert is_sure(twin.ask("POST /tickets", {"assignee_id": 2}))
    assert not is_sure(twin.ask("POST /tickets", [1]))
