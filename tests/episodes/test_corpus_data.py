"""Seeds and snapshots on real applications: REST with parents and hidden counts, RPC and GraphQL."""

from functools import cache

import pytest

import truetwin
from tests.episodes.conftest import LIBRARY
from tests.recordings import call, write_har
from truetwin.environment.data.shapes import is_document
from truetwin.environment.data.snapshots import Snapshots
from truetwin.values.jsonvalue import dumps, loads

CORPUS = LIBRARY.parents[1] / "benchmarks" / "corpus"


@cache
def twin_of(name):
    return truetwin.learn(*(CORPUS / name).glob("capture.*"))


@pytest.mark.parametrize("name", ["gitea", "kinto", "postgraphile"])
def test_the_entities_of_a_state_are_a_seed_that_gives_them_back(name):
    twin = twin_of(name)
    state = twin.episode().state
    entities = {kind: state[kind] for kind, shape in twin.shapes.items() if not is_document(shape.kind)}
    seeded = twin.episode({"base": "empty", "add": entities}).state
    assert {kind: seeded[kind] for kind in entities} == entities


def test_an_entity_that_was_read_and_edited_is_taken_whole():
    """It names its assignee twice: by `assigneeId`, and by the field that repeats that."""
    state = twin_of("postgraphile").episode().state
    issue = state.find("issues", 1)
    assert state.change("issues", 1, issue | {"assigneeId": 2})["userByAssigneeId"] == 2
    assert state.change("issues", 1, state.find("issues", 1) | {"userByAssigneeId": 3})["assigneeId"] == 3
    copy = state.add("issues", issue | {"id": 90, "assigneeId": 2})
    assert (copy["userByAssigneeId"], copy["commentsByIssueId"]) == (2, [])


@pytest.mark.parametrize(
    ("name", "kind", "field"), [("moto", "queues", "QueueName"), ("postgraphile", "issues", "title")]
)
def test_a_snapshot_of_a_dialect_is_edited(name, kind, field):
    twin = twin_of(name)
    episode, snapshots = twin.episode(), Snapshots(twin.learned, "ev_ours")
    document = loads(dumps(snapshots.save(episode.session.state)))
    next(entity for entity in document["rea_state"]["entities"] if field in entity["fields"])["fields"][field] = "Ours"
    episode.session.state = snapshots.load(document)
    changes = episode.changes()
    assert [(change.type, change.field, change.after) for change in changes.changed] == [(kind, field, "Ours")]
    assert not changes.created and not changes.deleted


def test_a_count_follows_where_the_parent_of_what_it_counts_is_computed():
    episode, issue = twin_of("gitea").episode(), "/api/v1/repos/acme/storefront/issues/3"
    episode.request("POST", f"{issue}/comments", {"body": "Me too."})
    assert episode.request("GET", issue).body["comments"] == 2


@pytest.mark.parametrize(
    "seed",
    [
        {"base": "empty", "add": {"parameters": [{"Name": "/ours", "Value": "1"}]}},
        {"remove": {"parameters": ["/billing/retry-limit"]}},
    ],
)
def test_nothing_of_a_removed_entity_shows_in_the_others(seed):
    twin = twin_of("moto")
    assert "retry-limit" in dumps(twin.episode().state["parameters"])
    assert "retry-limit" not in dumps(twin.episode(seed).state["parameters"])


def test_a_copy_that_was_not_learned_as_one_is_a_guess_once_its_original_is_changed():
    twin = twin_of("localstripe")
    subscription = twin.episode().state["subscriptions"][0]
    seeds = [None, {"change": {"plans": [{"id": subscription["plan"], "nickname": "Ours"}]}}]
    plain, seeded = (twin.episode(seed).request("GET", f"/v1/subscriptions/{subscription['id']}") for seed in seeds)
    assert seeded.body["plan"]["nickname"] == "Ours"
    assert set(seeded.guessed) - set(plain.guessed) == {"/items/data"}


def test_a_soft_delete_is_a_change_and_what_only_a_hard_one_shows_is_no_field():
    episode = twin_of("moto").episode()
    episode.call("secretsmanager_delete_secret", {"body": {"SecretId": "shop/prod/database"}})
    assert "DeletionDate" in [change.field for change in episode.changes().changed]
    assert "deleted" not in twin_of("localstripe").episode().state["customers"][0]


@pytest.mark.parametrize(("issue", "passed"), [(1, True), ("1", True), (2, False)])
def test_a_task_names_a_parent_in_a_path_by_its_number(issue, passed):
    expect = {"exists": "comments", "where": {"body": "Me too.", "@issues": issue}}
    task = truetwin.Task(twin_of("gitea"), prompt="Agree with the first issue.", expect=expect)
    episode = task.episode()
    episode.request("POST", "/api/v1/repos/acme/storefront/issues/1/comments", {"body": "Me too."})
    assert task.grade(episode).passed == passed


def test_a_guess_that_was_taken_from_an_entity_goes_with_it(tmp_path):
    trees = [{"id": 1, "name": "ash"}, {"id": 2, "name": "elm"}]
    calls = [call("GET /trees", trees), call("GET /trees/1", trees[0] | {"note": "Struck by lightning"})]
    twin = truetwin.learn(write_har(tmp_path / "capture.har", calls))
    assert "lightning" in dumps(twin.episode().request("GET", "/trees/2").body)
    assert "lightning" not in dumps(twin.episode({"remove": {"trees": [1]}}).request("GET", "/trees/2").body)
