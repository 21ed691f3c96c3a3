import hashlib
import json
import pickle
from urllib.parse import urlencode

import pytest

import truetwin
from tests.learning.tracker import CREATE, DELETE, PAGE, READ, TEAMS, UPDATE, Tracker, capture, encoded
from tests.learning.twin import rows
from tests.recordings import call, write_har


@pytest.fixture(scope="module")
def capture_file(tmp_path_factory):
    return write_har(tmp_path_factory.mktemp("tracker") / "capture.har", capture())


@pytest.fixture(scope="module")
def twin(capture_file):
    return truetwin.learn(capture_file)


def post(episode, query, **variables):
    return episode.request("POST", "/graphql", {"query": query, "variables": variables})


@rows(
    "query",
    another_selection="{ issue(id: 12) { points team { name } } }",
    aliases="{ a: issue(id: 11) { name: title } b: issue(id: 13) { title } }",
    fragments="{ issue(id: 11) { ...Few ... on Issue { done } } } fragment Few on Issue { id title }",
    a_default_of_a_variable="query($id: Int = 14) { issue(id: $id) { title } }",
    directives="{ issue(id: 11) { id title @skip(if: true) points @include(if: true) } }",
    type_names="{ __typename issue(id: 11) { __typename team { __typename } } }",
    a_way_back="{ issue(id: 11) { team { issues { nodes { points } } } } }",
    a_page_within="{ teams { issues(first: 1) { totalCount nodes { title } } } }",
    nodes_for_edges="{ issues(done: false) { nodes { title points } } }",
    a_later_page=f'{{ issues(first: 1, after: "{encoded("offset:2")}") {{ edges {{ cursor node {{ id }} }} pageInfo {{ hasNextPage }} }} }}',
    a_missing_entity="{ issue(id: 500) { title } }",
    an_error_beside_data="mutation { a: updateIssue(id: 500, input: {points: 2}) { issue { id } } b: deleteIssue(id: 11) { issue { title } } }",
    an_unknown_field="{ issue(id: 11) { id colour } }",
)
def test_a_document_that_was_never_recorded_gets_the_application_s_answer(twin, query):
    assert post(twin.episode(), query).body == Tracker()(query)


def test_mutations_write_what_later_queries_read(twin):
    episode, live = twin.episode(), Tracker()
    dialogue = [
        (CREATE, {"input": {"title": "Ring the bell", "teamId": 2}}),
        (UPDATE, {"id": 15, "input": {"points": 4, "teamId": 1}}),
        (DELETE, {"id": 13}),
        (READ, {"id": 13}),
        (PAGE, {"first": 3}),
        (TEAMS, {}),
    ]
    for query, variables in dialogue:
        assert post(episode, query, **variables).body == live(query, **variables)


def test_each_root_field_is_a_tool(twin):
    episode = twin.episode()
    made = episode.call("create_issue", {"body": {"input": {"title": "Ring the bell", "teamId": 2}}})
    assert made.body["data"]["createIssue"]["issue"]["id"] == 15
    assert episode.call("issue", {"body": {"id": 15}}).body["data"]["issue"]["title"] == "Ring the bell"
    assert episode.state["issues"][-1]["title"] == "Ring the bell"
    reads = {tool.name for tool in twin.tools if tool.is_read_only}
    assert reads == {"issue", "issues", "teams"}
    assert {tool.name for tool in twin.tools} - reads == {
        "create_issue",
        "update_issue",
        "delete_issue",
        "post_graphql",
    }


def test_a_batch_gets_a_list_of_answers(twin):
    batch = [{"query": READ, "variables": {"id": key}} for key in (12, 11)]
    assert twin.episode().request("POST", "/graphql", batch).body == [Tracker()(READ, id=key) for key in (12, 11)]


def test_a_query_may_come_by_get_and_a_mutation_may_not(twin):
    episode = twin.episode()

    def get(query):
        return episode.request("GET", "/graphql?" + urlencode({"query": query, "variables": json.dumps({"id": 12})}))

    assert get(READ).body == Tracker()(READ, id=12)
    assert get(DELETE).refusal
    assert not episode.changes()


def test_a_persisted_query_is_known_once_the_episode_has_sent_it(twin):
    episode, query = twin.episode(), "{ issue(id: 12) { title } }"
    by_hash = {
        "extensions": {"persistedQuery": {"version": 1, "sha256Hash": hashlib.sha256(query.encode()).hexdigest()}}
    }
    episode.request("POST", "/graphql", by_hash | {"query": query})
    assert episode.request("POST", "/graphql", by_hash).body == Tracker()(query)
    [error] = twin.episode().request("POST", "/graphql", by_hash).body["errors"]
    assert error["message"] == "PersistedQueryNotFound"


def test_a_field_that_the_capture_lacks_is_never_a_sure_error(twin):
    assert post(twin.episode(), "{ issue(id: 11) { secret } }").is_guess
    assert not post(twin.episode(), "{ issue(id: 11) { title } }").is_guess


@rows(
    "query",
    unreadable="{ issue(id: 11) { title ",
    circular_fragments="{ ...A } fragment A on Query { ...A }",
    deep="{ issue(id: 11) { " + "team { issues { nodes { " * 200 + "id" + " } } }" * 200 + " } }",
    a_subscription="subscription { issues { totalCount } }",
)
def test_a_document_that_cannot_run_gives_no_data(twin, query):
    result = post(twin.episode(), query)
    assert result.refusal or list(result.body) == ["errors"]


def test_ids_are_translated_in_variables_and_in_the_document(capture_file, tmp_path):
    live = Tracker()
    for _ in range(3):
        live(
            DELETE,
            id=live(CREATE, input={"title": "Use up a number", "teamId": 1})["data"]["createIssue"]["issue"]["id"],
        )
    live.entries.clear()
    live(CREATE, input={"title": "Ring the bell", "teamId": 2})
    live(READ, id=18)
    live("{ issue(id: 18) { title } }")
    report = truetwin.compare(capture_file, write_har(tmp_path / "probe.har", live.entries))
    assert [step.equal for step in report.probes[0].results] == [True] * 3


def test_a_twin_is_pickled(twin):
    assert post(pickle.loads(pickle.dumps(twin)).episode(), READ, id=12).body == Tracker()(READ, id=12)


def test_a_search_with_braces_is_no_graphql(tmp_path):
    calls = [call("POST /search", {"hits": []}, sent={"query": text}) for text in ("{ a }", "{ b }", "c")]
    assert [tool.name for tool in truetwin.learn(write_har(tmp_path / "capture.har", calls)).tools] == ["post_search"]
