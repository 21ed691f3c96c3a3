"""Seeds and snapshots on real applications: REST with parents and hidden counts, RPC and GraphQL."""

from functools import cache

import pytest

import truetwin
from tests.episodes.conftest import LIBRARY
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

    def stored(kind, found):
        """Gitea counts comments that its capture never shows."""
        return [entity | {"comments": None} if (name, kind) == ("gitea", "issues") else entity for entity in found]

    assert {kind: stored(kind, seeded[kind]) for kind in entities} == {
        kind: stored(kind, found) for kind, found in entities.items()
    }


def test_a_count_forgets_the_entities_that_were_never_shown_once_their_type_is_emptied():
    twin = twin_of("gitea")
    assert any(row.fields.get("+comments") for row in twin.learned.model.rows)
    assert {issue["comments"] for issue in twin.episode({"remove": {"comments": "all"}}).state["issues"]} == {0}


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
