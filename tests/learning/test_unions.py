"""Mutations that answer with an entity or with an error, on a recording of Strawberry."""

import pytest

import truetwin
from tests.conftest import ROOT
from tests.learning.twin import rows

EITHER = "__typename ... on Pet { name } ... on OperationInfo { messages { message } }"
NO_OWNER = {"__typename": "OperationInfo", "messages": [{"message": "Owner matching query does not exist."}]}


@pytest.fixture(scope="module")
def twin():
    return truetwin.learn(ROOT / "benchmarks" / "dialects" / "strawberry" / "capture.har.gz")


def mutate(episode, field):
    [answer] = (
        episode.request("POST", "/graphql/", {"query": f"mutation {{ {field} {{ {EITHER} }} }}"}).body["data"].values()
    )
    return answer


@rows("owner, answer, made", known=("2", {"__typename": "Pet", "name": "Rex"}, 1), unknown=("99", NO_OWNER, 0))
def test_an_error_that_is_data_is_a_guard(twin, owner, answer, made):
    episode = twin.episode()
    assert mutate(episode, f'createPet(data: {{name: "Rex", species: "dog", owner: {{set: "{owner}"}}}})') == answer
    assert len(episode.changes().created) == made


def test_a_mutation_borrows_the_error_of_a_mutation(twin):
    answer = mutate(twin.episode(), 'deletePet(data: {id: "99"})')
    assert answer["messages"] == [{"message": "Pet matching query does not exist."}]


def test_the_name_of_a_type_is_no_field_of_its_entities(twin):
    episode = twin.episode()
    mutate(episode, 'createPet(data: {name: "Rex", species: "dog", owner: {set: "2"}})')
    assert not any("__typename" in pet for pet in episode.state["pets"])
