"""The patterns of a schema, joined to those of a recording."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from truetwin.exploring.conventions import effect_by_name, key_fields
from truetwin.exploring.patterns import PARAMETER, CallPattern, KeyOf, Signature
from truetwin.messages.manifest import ApiSchema, DeclaredOperation
from truetwin.values.json_schemas import types_of
from truetwin.values.jsonvalue import Json, is_scalar
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT, Place
from truetwin.values.urls import path_of, segments_of

_DAY = date(2024, 1, 15).isoformat()
_BY_FORMAT = {
    "date": _DAY,
    "date-time": f"{_DAY}T09:00:00Z",
    "email": "someone@example.com",
    "uri": "https://example.invalid/",
    "url": "https://example.invalid/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_MAX_DEPTH = 5
"""Of an optional member. Deeper ones are mostly conditions that nest."""


def with_declared(recorded: Sequence[CallPattern], schema: ApiSchema, base: str) -> list[CallPattern]:
    """A recorded pattern gains the arguments that it never sent. `base` stands before each declared path."""
    declared = [(_signature(operation, base), operation) for operation in schema.operations]
    paths = {(signature.method, signature.path.rstrip("/")) for signature, _ in declared}
    patterns = list(recorded)
    for signature, operation in declared:
        pattern = _pattern(signature, operation, paths)
        same = [known for known in recorded if str(known.signature) == str(signature)]
        for known in same:
            known.optional = {place: value for place, value in pattern.members.items() if place not in known.members}
            known.choices = pattern.choices
        patterns += [] if same else [pattern]
    made = {pattern.kind for pattern in patterns if pattern.effect == "create"}
    for pattern in list(patterns):
        if (
            pattern.source == "declared"
            and pattern.signature.method == "PUT"
            and pattern.signature.ends_in_key
            and pattern.kind not in made
        ):
            last = len(pattern.base["path"]) - 1
            new_keys: dict[Place, KeyOf] = {
                ("path", last): KeyOf(pattern.kind, key_fields(pattern.base["path"][last], pattern.kind))
            }
            patterns.append(replace(pattern, effect="create", keys={}, new_keys=new_keys))
    return patterns


def _signature(operation: DeclaredOperation, base: str) -> Signature:
    if not operation.path_template:
        return Signature("POST", base, operation.name)
    segments = segments_of(operation.path_template)
    plain = (PARAMETER + segment.partition("}")[2] if segment.startswith("{") else segment for segment in segments)
    return Signature(operation.method, base + path_of(plain))


def _pattern(signature: Signature, operation: DeclaredOperation, paths: set[tuple[str, str]]) -> CallPattern:
    """A path has its parameters' names for values, until keys take their places."""
    parts = operation.arguments.get("properties", {})
    names = [
        segment[1:].partition("}")[0] for segment in segments_of(operation.path_template) if segment.startswith("{")
    ]
    example = {"path": names, "query": _example(parts.get("query", {"type": "object"}), "")}
    if "body" in parts:
        example["body"] = _example(parts["body"], "")
    pattern = CallPattern(signature, "declared", [example], effect=effect_by_name(signature), kind=signature.noun)
    pattern.content_type = operation.content_type
    pattern.is_opaque = "body" in parts and not any(kind in operation.content_type for kind in ("json", "urlencoded"))
    path, last = signature.path.rstrip("/"), "".join(signature.last_words[-1:])
    has_items = any(other.startswith(f"{path}/{PARAMETER}") for _, other in paths)
    is_collection = not signature.ends_in_key and (has_items or (last != singular(last) and ("GET", path) in paths))
    if signature.method == "POST" and pattern.effect == "update" and is_collection and not signature.verb:
        pattern.effect = "create"
    if pattern.effect == "read" and (is_collection or signature.method == "POST"):
        pattern.view = "list"
    if signature.operation:
        answer = operation.answers[200]
        is_list = "items" in answer or not {"nodes", "edges"}.isdisjoint(answer.get("properties", ()))
        is_query = operation.method == "QUERY"
        pattern.effect = "read" if is_query else "update" if pattern.effect == "read" else pattern.effect
        pattern.view = "list" if is_query and is_list else "item"
    sent = pattern.members
    for part in ("query", "body"):
        for place, schema in _scalars(parts.get(part), (part,)):
            if place not in sent and (value := _example(schema, str(place[-1]))) is not ABSENT:
                pattern.optional[place] = value
            if choices := [choice for choice in schema.get("enum", ()) if choice is not None]:
                pattern.choices[place] = choices
    return pattern


def _first_form(schema: Json) -> dict[str, Json]:
    """With the first of its alternatives."""
    if type(schema) is not dict:
        return {}
    forms = [
        form
        for form in (*schema.get("anyOf", ()), *schema.get("oneOf", ()))
        if type(form) is dict and types_of(form) != ["null"]
    ]
    return (
        {name: value for name, value in schema.items() if name not in ("anyOf", "oneOf")} | _first_form(forms[0])
        if forms
        else schema
    )


def _scalars(declared: Json, place: Place) -> Iterator[tuple[Place, dict[str, Json]]]:
    schema = _first_form(declared)
    if schema.get("readOnly") or len(place) > _MAX_DEPTH or declared is None:
        return
    if "items" in schema:
        yield from _scalars(schema["items"], (*place, 0))
    elif "properties" in schema:
        for name, member in schema["properties"].items():
            yield from _scalars(member, (*place, name))
    elif len(place) > 1:
        yield place, schema


def _example(declared: Json, name: str) -> Json:
    """The least that it requires."""
    schema = _first_form(declared)
    kind = next((kind for kind in types_of(schema) if kind != "null"), "object" if "properties" in schema else "string")
    if kind == "object":
        members = schema.get("properties", {})
        required = (
            member for member in schema.get("required", ()) if not _first_form(members.get(member)).get("readOnly")
        )
        return {member: _example(members.get(member), member) for member in required}
    if kind == "array":
        return [_example(schema.get("items"), name)]
    given = (*schema.get("enum", ()), *(schema.get(key) for key in ("const", "example", "default")))
    if (value := next((value for value in given if value is not None and is_scalar(value)), None)) is not None:
        return value
    if kind in ("integer", "number"):
        return min(max(2, schema.get("minimum", 0) + 1), schema.get("maximum", 2**31))
    if kind == "boolean":
        return False
    return _BY_FORMAT.get(schema.get("format") or "".join(words_of(name)[-1:]), "some text")
