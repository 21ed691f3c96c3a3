from copy import deepcopy
from pathlib import Path

import pytest

from tests.environment.writing import ADA, BOB, LAST_CALL, PETS, REX, created, held
from tests.recordings import write_har
from truetwin.api.learning import Capture
from truetwin.environment import snapshots
from truetwin.environment.snapshots import SnapshotError, Snapshots
from truetwin.messages.calls import Call
from truetwin.messages.http import Body, Request
from truetwin.values.jsonvalue import dumps, loads
from truetwin.values.pointers import ABSENT

CORPUS = Path(__file__).parents[2] / "benchmarks" / "corpus"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    calls = [*held(REX, ADA), *created({"name": "Bob"}, BOB), LAST_CALL]
    return Capture(write_har(tmp_path_factory.mktemp("pets") / "capture.har", calls)).environment()


@pytest.fixture
def store(environment):
    return Snapshots(environment.model, "ev_ours")


@pytest.fixture
def saved(store, environment):
    return loads(dumps(store.save(environment.initial)))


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
def test_a_real_state_survives_saving_and_loading(name):
    environment = Capture(CORPUS / name / "capture.har").environment()
    store = Snapshots(environment.model, "ev_ours")
    state = store.load(loads(dumps(store.save(environment.initial))))
    assert list(state.entities()) == list(environment.initial.entities())
    assert list(state.documents()) == list(environment.initial.documents())


def test_the_document(saved):
    state = saved["rea_state"]
    assert (state["version"], state["state_evidence_id"]) == (1, "ev_ours")
    assert [it["collection_template"] for it in state["types"]] == [PETS]
    assert state["entities"][0] == {
        "type": PETS,
        "collection": PETS,
        "id": "3",
        "fields": REX,
        "view_fields": [],
        "record_ordinals": [0, 1],
    }
    assert state["documents"] == [{"tool": "get_health", "path": "/health", "value": {"up": True}, "record_ordinal": 5}]


def test_what_is_edited_cites_no_record(store, saved):
    given = edited(edited(saved, "/entities/0/fields/name", "Max"), "/documents/0/value", None)
    state = store.save(store.load(given))["rea_state"]
    assert [it["record_ordinals"] for it in state["entities"]] == [[], [0, 2]]
    assert state["documents"] == [{"tool": "get_health", "path": "/health", "value": None}]


def test_a_loaded_state_keeps_its_order_and_counts_on_from_its_own_ids(store, environment):
    pets = [{"id": 40, "name": "Zed"}, {"id": 2, "name": "Abe"}]
    entities = [{"type": PETS, "collection": PETS, "id": str(it["id"]), "fields": it} for it in pets]
    state = store.load({"rea_state": {"version": 1, "entities": entities, "documents": []}})
    environment.answer(Call(Request("POST", PETS, body=Body.of_json({"name": "New"})), "post_pets"), state)
    listed = environment.answer(Call(Request("GET", PETS), "get_pets"), state).response.body.value
    assert listed == [*pets, {"id": 41, "name": "New"}]


def test_another_implementation_may_give_its_own_account(store, saved):
    given = edited(saved, "/state_evidence_id", "ev_theirs")
    given = edited(edited(given, "/types/0/volatile_fields", ["seen"]), "/entities/0/record_ordinals", [9])
    assert store.save(store.load(given)) == saved
    with pytest.raises(SnapshotError, match="/types/0/id_field"):
        store.load(edited(given, "/types/0/id_field", "name"))


@pytest.mark.parametrize(
    ("pointer", "value", "blamed"),
    [
        ("/version", 2, ""),
        ("/version", True, ""),
        ("/version", ABSENT, ""),
        ("/entities", ABSENT, ""),
        ("/documents", {}, ""),
        ("/extra", 1, ""),
        ("/types", [], ""),
        ("/types/0/init_before_ordinal", 99, ""),
        ("/types/0/collection_template", "/api/cars", ""),
        ("/entities/0", [], ""),
        ("/entities/0/type", "/api/cars", ""),
        ("/entities/0/collection", "/api/pets/", ""),
        ("/entities/0/collection", "/api/cars", ""),
        ("/entities/0/id", 3, ""),
        ("/entities/0/id", "4", ""),
        ("/entities/0/record_ordinals", [4], ""),
        ("/entities/1", {"type": PETS, "collection": PETS, "id": "3", "fields": REX}, "/id"),
        ("/entities/0/view_fields", [{"tool": "get_health", "fields": {}}], "/0/tool"),
        ("/entities/0/view_fields", [{"tool": "get_pets", "fields": {"id": 4}}], "/0/fields/id"),
        ("/entities/0/view_fields", [{"tool": "get_pets", "fields": {}}] * 2, "/1/tool"),
        ("/documents/0/tool", "get_pets", ""),
        ("/documents/0/path", "/elsewhere", ""),
        ("/documents/0/record_ordinal", 1, ""),
        ("/documents", [{"tool": "get_health", "path": "/health", "value": 1}] * 2, "/1"),
    ],
)
def test_a_fault_is_named_by_its_pointer(store, saved, pointer, value, blamed):
    with pytest.raises(SnapshotError) as raised:
        store.load(edited(saved, pointer, value))
    assert raised.value.pointer == f"/rea_state{pointer}{blamed}"


@pytest.mark.parametrize(("document", "pointer"), [([], ""), ({}, "/rea_state"), ({"rea_state": 1}, "/rea_state")])
def test_what_is_no_snapshot(store, document, pointer):
    with pytest.raises(SnapshotError) as raised:
        store.load(document)
    assert raised.value.pointer == pointer


def test_a_state_is_bounded(store, saved, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_STATE_BYTES", 10)
    with pytest.raises(SnapshotError, match="larger than"):
        store.load(saved)


def test_another_version_is_blamed_before_its_members(store):
    with pytest.raises(SnapshotError, match="/rea_state/version must be 1"):
        store.load({"rea_state": {"version": 2, "tables": []}})
