"""Exploring GraphQL, from its schema."""

import graphql

import truetwin
from tests.exploring.shop import SEEDED
from tests.recordings import call, write_har

SDL = """
type Author { id: Int! name: String! }
input AuthorInput { name: String! }
type Query { allAuthors: [Author!]! authorById(id: Int!): Author }
type Mutation { createAuthor(input: AuthorInput!): Author deleteAuthorById(id: Int!): Author deleteAllAuthors: Int }
"""


def speak_graphql(shop):
    resolvers = {
        "allAuthors": lambda _: shop.data["authors"].values(),
        "authorById": lambda _, id: shop.data["authors"].get(id),
        "createAuthor": lambda _, input: shop.answer("POST", "/authors", input)[1],
        "deleteAuthorById": lambda _, id: shop.data["authors"].pop(id),
        "deleteAllAuthors": lambda _: shop.data["authors"].clear(),
    }
    schema = graphql.build_schema(SDL)

    def executed(seen):
        result = graphql.graphql_sync(schema, seen.body["query"], resolvers, variable_values=seen.body.get("variables"))
        return 200, result.formatted

    shop.fault = executed


def test_a_schema_alone_gives_each_root_field_but_the_dangerous(shop, explore, tmp_path):
    speak_graphql(shop)
    (tmp_path / "schema.graphql").write_text(SDL)
    result = explore(recording=None, schema=tmp_path / "schema.graphql", allow_writes=True, max_calls=40)
    assert (result.progress.tools_covered, result.progress.tools) == (4, 4)
    assert (shop.data, result.leftovers) == (SEEDED, ())


def test_it_selects_the_fields_that_the_recording_never_did_and_sends_no_mutation_unasked(shop, explore, tmp_path):
    def asked(document, data):
        return call("POST /graphql", {"data": data}, sent={"query": document})

    speak_graphql(shop)
    create = asked('mutation { createAuthor(input: {name: "Al Fox"}) { id } }', {"createAuthor": {"id": 8}})
    recording = write_har(tmp_path / "ids.har", [asked("{ allAuthors { id } }", {"allAuthors": [{"id": 7}]}), create])
    explore(recording=recording, max_calls=10)
    assert not any(seen.body["query"].startswith("mutation") for seen in shop.seen)
    probe = [asked("{ allAuthors { id name } }", {"allAuthors": list(SEEDED["authors"].values())})]
    assert truetwin.compare(tmp_path / "capture.har", write_har(tmp_path / "probe.har", probe)).summary.agreement == 1
