"""Reading a schema's file."""

import json

import graphql
import pytest
import yaml

from tests.learning.tracker import SCHEMA, SDL
from tests.learning.twin import rows
from truetwin import InputError
from truetwin.captures.schemas import read_schema

PET = {"type": "object", "properties": {"name": {"type": "string", "maxLength": 9}}, "required": ["name"]}
LIMIT = {"type": "integer", "exclusiveMinimum": 0}
OLD_LIMIT = {"type": "integer", "minimum": 0, "exclusiveMinimum": True}


def version_2():
    parameters = [
        {"in": "query", "name": "limit", **OLD_LIMIT},
        {"in": "body", "name": "pet", "required": True, "schema": {"$ref": "#/definitions/Pet"}},
    ]
    answers = {"201": {"schema": {"$ref": "#/definitions/Pet"}}}
    operation = {"operationId": "addPet", "parameters": parameters, "responses": answers}
    return {"swagger": "2.0", "basePath": "/v1", "paths": {"/pets": {"post": operation}}, "definitions": {"Pet": PET}}


def version_3(body=None, version="3.1.0", limit=LIMIT, **named):
    content = {"content": {"application/json": {"schema": body or {"$ref": "#/components/schemas/Pet"}}}}
    operation = {"operationId": "addPet", "requestBody": content | {"required": True}, "responses": {"201": content}}
    return {
        "openapi": version,
        "servers": [{"url": "https://{host}/v1", "variables": {"host": {"default": "shop.test"}}}],
        "paths": {"/pets": {"parameters": [{"in": "query", "name": "limit", "schema": limit}], "post": operation}},
        "components": {"schemas": {"Pet": PET, **named}},
    }


def read(folder, content, name="api.json"):
    content = content if isinstance(content, (str, bytes)) else json.dumps(content)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_schema(folder / name)


def body_of(schema):
    return schema.operations[0].arguments["properties"]["body"]


@rows(
    "content",
    version_2=version_2(),
    version_3_0=version_3(version="3.0.3", limit=OLD_LIMIT),
    version_3_1=version_3(),
    as_yaml=yaml.safe_dump(version_3(), sort_keys=False).replace("'201'", "201"),
    with_a_byte_order_mark=json.dumps(version_3()).encode("utf-8-sig"),
    as_utf_16=yaml.safe_dump(version_2(), sort_keys=False).replace("\n", "\r\n").encode("utf-16"),
)
def test_every_version_and_spelling_declares_the_same(tmp_path, content):
    schema = read(tmp_path, content)
    [operation] = schema.operations
    assert (schema.base_paths, operation.name, operation.method, operation.path_template) == (
        ("/v1",),
        "addPet",
        "POST",
        "/pets",
    )
    assert operation.arguments["properties"] == {
        "query": {"type": "object", "properties": {"limit": LIMIT}},
        "body": PET,
    }
    assert (operation.arguments["required"], operation.answers) == (["body"], {201: PET})


@rows(
    ("declared", "expected"),
    nullable=({"type": "string", "nullable": True}, {"type": ["string", "null"]}),
    or_null=({"anyOf": [{"type": "string"}, {"type": "null"}]}, {"type": ["string", "null"]}),
    a_constant=({"const": "dog"}, {"enum": ["dog"]}),
    a_foreign_pattern=({"type": "string", "pattern": "(?<"}, {"type": "string"}),
    all_of=(
        {"allOf": [{"$ref": "#/components/schemas/Pet"}, {"required": ["age"]}]},
        PET | {"required": ["age", "name"]},
    ),
    a_circle=({"$ref": "#/components/schemas/Tree"}, {"type": "object", "properties": {"left": {"type": "object"}}}),
)
def test_a_value_s_schema_stands_alone(tmp_path, declared, expected):
    tree = {"type": "object", "properties": {"left": {"$ref": "#/components/schemas/Tree"}}}
    assert body_of(read(tmp_path, version_3(declared, Tree=tree))) == expected


def test_a_reference_may_name_a_file_in_the_folder(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "pet.yaml").write_text(
        yaml.safe_dump({"Pet": {"$ref": "../api.json#/components/schemas/Pet"}})
    )
    assert body_of(read(tmp_path, version_3({"$ref": "parts/pet.yaml#/Pet"}))) == PET


@rows(
    ("reference", "cause"),
    upwards=("../outside.json", "leaves the schema's folder"),
    escaped=("%2e%2e/outside.json", "leaves the schema's folder"),
    by_a_link=("link.json", "leaves the schema's folder"),
    a_url=("https://shop.test/pet.json", "none is fetched"),
    a_file_url=("file:outside.json", "none is fetched"),
    nothing=("#/components/schemas/Cat", "names nothing"),
)
def test_no_reference_leaves_the_folder(tmp_path, reference, cause):
    (tmp_path / "outside.json").write_text(json.dumps(PET))
    (folder := tmp_path / "api").mkdir()
    (folder / "link.json").symlink_to(tmp_path / "outside.json")
    with pytest.raises(InputError, match=cause):
        read(folder, version_3({"$ref": reference}))


@rows(
    ("content", "cause"),
    broken_json=('{"openapi": ', "not valid JSON at line 1"),
    broken_yaml=("openapi: 3.0.0\npaths: [", "not valid YAML"),
    a_capture=({"log": {}}, "is no schema"),
    prose=("Dear reader,", "is no GraphQL either"),
    version_4=({"openapi": "4.0"}, "Give version 2, 3.0 or 3.1"),
    no_paths=({"openapi": "3.0.0"}, "declares no operation"),
    a_missing_type=("type Query { pet: Pet }", "no whole GraphQL schema"),
    half_an_introspection=({"__schema": {"types": [{"name": "Pet"}]}}, "no whole GraphQL schema"),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"api\.json: .*{cause}"):
        read(tmp_path, content)


@rows("content", sdl=SDL, an_answer={"data": graphql.introspection_from_schema(SCHEMA)})
def test_graphql_declares_its_root_fields(tmp_path, content):
    update = next(found for found in read(tmp_path, content).operations if found.name == "updateIssue")
    body = update.arguments["properties"]["body"]
    assert (update.method, body["required"]) == ("MUTATION", ["id", "input"])
    assert body["properties"]["input"]["properties"]["points"] == {"type": "integer"}
