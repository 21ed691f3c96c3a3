"""Saving a state, editing it as plain entities, and loading it."""

from copy import deepcopy
from pathlib import Path

import pytest

from tests.pets import ADA, BOB, LAST_CALL, PETS, REX, created, held
from tests.recordings import call, write_har
from truetwin.api.sources.capture import Capture
from truetwin.environment.data import snapshots
from truetwin.environment.data.snapshot_format import SnapshotError
from truetwin.environment.data.snapshots import Snapshots
from truetwin.environment.dispatch import Dispatcher
from truetwin.messages.calls import Answer
from truetwin.messages.http import Body, Request
from truetwin.surface.router import Router
from truetwin.values.jsonvalue import dumps, loads
from truetwin.values.pointers import ABSENT

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "benchmarks" / "corpus"
STORED = ROOT / "tests" / "stored" / "corpus-states-1"


class Episode:
    def __init__(self, capture):
        self.capture, self.environment = capture, capture.environment()
        self.session, self.snapshots = self.environment.open(), Snapshots(self.environment, "ev_ours")
        self._router, self._dispatcher = Router(capture.manifest.tools), Dispatcher(self.environment)

    def send(self, request):
        return self._dispatcher.dispatch(
            self.session, request, self._router.match(request.method, request.path)
        ).outcome

    def ask(self, line, sent=None):
        method, target = line.split()
        path, _, query = target.partition("?")
        return self.send(Request(method, path, query or None, body=Body() if sent is None else Body.of_json(sent)))

    def __call__(self, *call):
        return self.ask(*call).response.body.value

    def save(self):
        return loads(dumps(self.snapshots.save(self.session.state)))

    def load(self, document):
        self.session.state = self.snapshots.load(loads(dumps(document)))

    def replay(self, methods=("GET", "POST", "PUT", "PATCH", "DELETE")):
        return [self.send(it.request) for it in self.capture.recording.exchanges if it.request.method in methods]


@pytest.fixture(scope="module")
def pet_capture(tmp_path_factory):
    calls = [*held(REX, ADA), *created({"name": "Bob"}, BOB), LAST_CALL]
    return Capture(write_har(tmp_path_factory.mktemp("pets") / "capture.har", calls))


@pytest.fixture
def pets(pet_capture):
    return Episode(pet_capture)


@pytest.fixture(scope="module")
def blog_capture(tmp_path_factory):
    """A post embeds its author and counts its comments, which lie under it."""
    authors = [{"id": 31, "name": "Ann"}, {"id": 32, "name": "Ben"}]
    texts = {11: ["nice", "true", "bold"], 12: ["hmm"], 13: []}
    comments = {post: [{"id": post * 10 + n, "text": text} for n, text in enumerate(texts[post])] for post in texts}
    posts = [
        {"id": post, "title": title, "author": authors[post % 2], "comment_count": len(texts[post])}
        for post, title in zip(texts, ("Elms", "Oaks", "Figs"), strict=True)
    ]
    calls = [*held(*authors, path="/authors"), *held(*posts, path="/posts")]
    calls += [call(f"GET /posts/{post}/comments", found) for post, found in comments.items()]
    return Capture(write_har(tmp_path_factory.mktemp("blog") / "capture.har", calls))


@pytest.fixture(params=["whole", "without our notes", "with another model's notes"])
def blog(request, blog_capture):
    """With its document, as a user may hold it."""
    episode = Episode(blog_capture)
    document = episode.save()
    if request.param == "without our notes":
        del document["truetwin"]
    elif request.param != "whole":
        document["truetwin"]["model"] = "another"
    return episode, document


def entity(document, key):
    return next(it for it in document["rea_state"]["entities"] if it["id"] == key)


def edited(document, pointer, value):
    document = deepcopy(document)
    *way, last = (int(it) if it.isdigit() else it for it in pointer.split("/")[1:])
    parent = document["rea_state"]
    for token in way:
        parent = parent[token]
    if value is ABSENT:
        del parent[last]
    else:
        parent[last] = value
    return document


@pytest.mark.parametrize("name", ["json-server", "kinto", "mailpit"])
def test_a_loaded_state_gives_the_same_answers_with_the_same_guesses(name):
    capture = Capture(CORPUS / name / "capture.har")
    first, second, third = (Episode(capture) for _ in range(3))
    first.replay(("POST", "PUT", "PATCH"))
    second.load(first.save())
    # Any difference in the plain part has it read entity by entity.
    third.load(edited(first.save(), "/state_evidence_id", "ev_theirs"))
    assert first.save() == second.save() == third.save() != Episode(capture).save()
    assert first.replay() == second.replay() == third.replay()


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.json")), ids=lambda path: path.stem)
def test_a_state_of_the_first_release_gives_the_answers_that_it_gave_there(stored):
    """Each holds what that release's data/get gave after some writes, and what it then answered to some reads."""
    given = loads(stored.read_text())
    episode = Episode(Capture(ROOT / given["capture"]))
    episode.load(given["state"])
    assert {target: episode(f"GET {target}") for target in given["reads"]} == given["reads"]


def test_a_graphql_state_of_the_first_release_has_its_entities_under_their_own_types():
    state = loads((STORED.parent / "graphql-state-1.json").read_text())
    issues = {entity["fields"]["id"]: entity["fields"] for entity in state["rea_state"]["entities"]}
    issues[7]["title"] = "Edited"
    episode = Episode(Capture(CORPUS / "postgraphile" / "capture.har.gz"))
    episode.load(state)
    loaded = {row.fields["id"]: row.fields["title"] for row in episode.session.state.rows("issues")}
    assert loaded == {key: issue["title"] for key, issue in issues.items()}
    query = "{ issueById(id: 7) { title projectByProjectId { id } commentsByIssueId { totalCount } } }"
    issue = {"title": "Edited", "projectByProjectId": {"id": 3}, "commentsByIssueId": {"totalCount": 2}}
    assert episode("POST /graphql", {"query": query}) == {"data": {"issueById": issue}}


@pytest.mark.parametrize(("name", "is_kept"), [("+name", False), ("+1", True)])
def test_the_unseen_part_of_a_count_is_no_field_of_a_loaded_entity(pets, name, is_kept):
    """The first release wrote it beside the count."""
    state = pets.save()
    state["rea_state"]["entities"][0]["fields"][name] = 1
    pets.load(state)
    assert any(name in row.fields for row in pets.session.state) == is_kept


def test_the_document(pets):
    state = pets.save()["rea_state"]
    assert (state["version"], state["state_evidence_id"]) == (1, "ev_ours")
    assert [(it["collection_template"], it["id_field"]) for it in state["types"]] == [(PETS, "id")]
    assert state["entities"][0] == {
        "type": PETS,
        "collection": PETS,
        "id": "3",
        "fields": REX,
        "view_fields": [],
        "record_ordinals": [],
    }
    assert state["documents"] == [{"tool": "get_health", "path": "/health", "value": {"up": True}}]


def test_an_entity_and_a_document_are_edited(pets):
    pets.load(edited(edited(pets.save(), "/entities/0/fields/name", "Max"), "/documents/0/value/up", False))
    assert (pets(f"GET {PETS}"), pets("GET /health")) == ([REX | {"name": "Max"}, ADA], {"up": False})


def test_a_loaded_state_keeps_its_order_and_counts_on_from_its_own_ids(pets):
    given = [{"id": 40, "name": "Zed"}, ADA, {"id": 2, "name": "Abe"}]
    entities = [{"type": PETS, "collection": PETS, "id": str(it["id"]), "fields": it} for it in given]
    pets.load({"rea_state": {"version": 1, "entities": entities, "documents": []}})
    pets(f"POST {PETS}", {"name": "New"})
    assert pets(f"GET {PETS}") == [*given, {"id": 41, "name": "New"}]


@pytest.mark.parametrize(("added", "next_id"), [(4, 7), (40, 41)])
def test_a_counter_goes_on_from_a_deleted_id_or_a_higher_added_one(pets, added, next_id):
    pets(f"POST {PETS}", {"name": "Bob"})
    document = pets.save()
    entity(document, "6").update(id=str(added), fields={"id": added, "name": "Zed"})
    pets.load(document)
    assert pets(f"POST {PETS}", {"name": "New"})["id"] == next_id


def test_a_field_that_a_new_entity_lacks_is_a_guess(pets):
    pets.load(edited(pets.save(), "/entities/1", {"type": PETS, "collection": PETS, "id": "8", "fields": {"id": 8}}))
    assert (pets.ask(f"GET {PETS}/8").guessed, pets.ask(f"GET {PETS}/3").guessed) == (("/name",), ())


def test_copies_follow_an_edited_entity(blog):
    episode, document = blog
    entity(document, "32")["fields"]["name"] = "Bea"
    entity(document, "12")["fields"]["author"] = {"id": 32}
    episode.load(document)
    assert [post["author"] for post in episode("GET /posts")] == [{"id": 32, "name": "Bea"}] * 3


def test_counts_follow_entities_that_are_added_removed_or_moved(blog):
    episode, document = blog
    entities = document["rea_state"]["entities"]
    entities.remove(entity(document, "110"))
    entity(document, "111")["collection"] = "/posts/14/comments"
    entity(document, "111")["fields"]["text"] = "moved"
    entities.append(entity(document, "120") | {"id": "7", "fields": {"id": 7, "text": "new"}})
    entities.append(entity(document, "11") | {"id": "14", "fields": entity(document, "11")["fields"] | {"id": 14}})
    episode.load(document)
    assert [post["comment_count"] for post in episode("GET /posts")] == [1, 2, 0, 1]
    assert [comment["text"] for comment in episode("GET /posts/12/comments")] == ["hmm", "new"]


def test_a_count_that_is_edited_is_kept(blog):
    episode, document = blog
    entity(document, "11")["fields"]["comment_count"] = 99
    episode.load(document)
    assert episode("GET /posts/11")["comment_count"] == 99


def test_one_id_may_stand_under_two_parents(blog):
    episode, document = blog
    twin = {"collection": "/posts/13/comments", "fields": {"id": 120, "text": "other"}}
    document["rea_state"]["entities"].append(entity(document, "120") | twin)
    episode.load(document)
    assert [episode(f"GET /posts/{post}/comments")[0]["text"] for post in (12, 13)] == ["hmm", "other"]


def test_a_loaded_state_mints_no_id_that_it_holds():
    episode = Episode(Capture(CORPUS / "kinto" / "capture.har"))
    line = "POST /v1/buckets/studio/collections/tasks/records"
    first = episode(line, {"data": {"title": "One"}})["data"]["id"]
    episode.load({"rea_state": episode.save()["rea_state"]})
    assert first not in [episode(line, {"data": {"title": "Two"}})["data"]["id"] for _ in range(3)]


def test_another_implementation_may_give_its_own_account(pets):
    saved = pets.save()
    given = edited({"rea_state": saved["rea_state"]}, "/state_evidence_id", "ev_theirs")
    pets.load(edited(edited(given, "/types/0/volatile_fields", ["seen"]), "/entities/0/record_ordinals", [9]))
    assert pets.save() == saved


@pytest.mark.parametrize(
    ("pointer", "value", "blamed"),
    [
        ("/version", 2, ""),
        ("/version", True, ""),
        ("/version", ABSENT, ""),
        ("/entities", ABSENT, ""),
        ("/documents", {}, ""),
        ("/extra", 1, ""),
        ("/types/0/collection_template", "/api/cars", ""),
        ("/entities/0", [], ""),
        ("/entities/0/type", "/api/cars", ""),
        ("/entities/0/collection", "/api/pets/", ""),
        ("/entities/0/collection", "/api/cars", ""),
        ("/entities/0/id", 3, ""),
        ("/entities/0/id", "4", ""),
        ("/entities/1", {"type": PETS, "collection": PETS, "id": "3", "fields": REX}, "/id"),
        ("/entities/1", {"type": PETS, "collection": PETS, "id": "", "fields": {}}, "/id"),
        ("/entities/0/view_fields", [{"tool": "get_health", "fields": {}}], "/0/tool"),
        ("/entities/0/view_fields", [{"tool": "get_pets", "fields": {"id": 4}}], "/0/fields/id"),
        ("/entities/0/view_fields", [{"tool": "get_pets", "fields": {}}] * 2, "/1/tool"),
        ("/documents/0/tool", "get_pets", ""),
        ("/documents/0/path", "/elsewhere", ""),
        ("/documents/0/value", [1], ""),
        ("/documents", [{"tool": "get_health", "path": "/health", "value": {}}] * 2, "/1"),
    ],
)
def test_a_fault_is_named_by_its_pointer(pets, pointer, value, blamed):
    with pytest.raises(SnapshotError) as raised:
        pets.load(edited(pets.save(), pointer, value))
    assert raised.value.pointer == f"/rea_state{pointer}{blamed}"


@pytest.mark.parametrize(
    ("notes", "pointer"),
    [
        ({"version": 2}, "/truetwin/version"),
        ({"writes": -1}, "/truetwin"),
        ({"rows": [{"type": "cars", "serial": 9, "fields": {}}]}, "/truetwin/rows/0/type"),
    ],
)
def test_a_fault_in_the_notes(pets, notes, pointer):
    document = pets.save()
    document["truetwin"] |= notes
    with pytest.raises(SnapshotError) as raised:
        pets.load(document)
    assert raised.value.pointer == pointer


@pytest.mark.parametrize(("document", "pointer"), [([], ""), ({}, "/rea_state"), ({"rea_state": 1}, "/rea_state")])
def test_what_is_no_snapshot(pets, document, pointer):
    with pytest.raises(SnapshotError) as raised:
        pets.load(document)
    assert raised.value.pointer == pointer


def test_a_state_is_bounded(pets, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_STATE_BYTES", 10)
    with pytest.raises(SnapshotError, match="larger than"):
        pets.load(pets.save())


def test_another_version_is_blamed_before_its_members(pets):
    with pytest.raises(SnapshotError, match="/rea_state/version must be 1"):
        pets.load({"rea_state": {"version": 2, "tables": []}})


def test_loading_leaves_other_episodes_alone(pets):
    pets.load(edited(pets.save(), "/entities", []))
    assert pets(f"GET {PETS}") == []
    assert isinstance(answer := Episode(pets.capture).ask(f"GET {PETS}"), Answer)
    assert answer.response.body.value == [REX, ADA]


def test_odd_values_are_saved_as_they_are(pets):
    for name in ("\ud800", loads("0.10000000000000000000001"), 2**70):
        pets(f"POST {PETS}", {"name": name})
    before = pets(f"GET {PETS}")
    pets.load(edited(pets.save(), "/state_evidence_id", "ev_theirs"))
    assert pets(f"GET {PETS}") == before
