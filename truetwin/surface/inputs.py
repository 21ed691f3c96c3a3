"""A tool's arguments: their names and schema, how a request supplies them, and whether they are valid."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from functools import cached_property
from urllib.parse import unquote_plus

import jsonschema_rs
from jsonschema_rs import ValidationErrorKind as Kind
from msgspec.structs import replace

from truetwin.messages.calls import Call, ToolInputs
from truetwin.messages.http import BODY_METHODS, Exchange, Request
from truetwin.messages.manifest import Tool
from truetwin.values.jsonvalue import Json, kind_of, well_formed
from truetwin.values.pointers import pointer_of
from truetwin.values.urls import query_pairs, segments_of

_MAX_ARGUMENT_NAME = 64
_PORTABLE = re.compile(rf"[A-Za-z0-9_.-]{{1,{_MAX_ARGUMENT_NAME}}}")
_PATH_SCHEMA = {"type": "string"}
_BODY_SCHEMA = {"type": "object"}
_QUERY_SCHEMA = {
    "oneOf": [
        {"type": "string"},
        {"type": "number"},
        {"type": "boolean"},
        {"type": "array", "items": {"type": "string"}},
    ]
}


def inputs_of(
    tool: Tool,
    *,
    body_schema: Json = None,
    query_schemas: Mapping[str, Json] | None = None,
    query_pattern: str | None = None,
    portable: bool = False,
) -> ToolInputs:
    """`body_schema` replaces the body's schema, and gives any method a body; `query_schemas` is by query name.

    `portable` spells each argument as model providers demand: `page[size]` is `page_size`.
    """
    properties: dict[str, Json] = {}

    def declare(name: str, prefix: str, number: int, schema: Json) -> str:
        wanted = name if len(name) <= _MAX_ARGUMENT_NAME else f"{prefix}_{number}"
        argument = _free_name(wanted, prefix, properties)
        if portable and not _PORTABLE.fullmatch(argument):
            alias = "_".join(_PORTABLE.findall(argument))
            is_free = alias not in ("", "body", *properties, *tool.query_parameter_names)
            argument = (
                alias
                if is_free and _PORTABLE.fullmatch(alias)
                else _free_name(f"{prefix}_{number}", prefix, properties)
            )
        properties[argument] = schema
        return argument

    path = tuple(
        (parameter.index, declare(parameter.name, "path", number, _PATH_SCHEMA))
        for number, parameter in enumerate(tool.params, 1)
    )
    query = tuple(
        (name, declare(name, "query", number, (query_schemas or {}).get(name, _QUERY_SCHEMA)))
        for number, name in enumerate(tool.query_parameter_names, 1)
    )
    if body_schema is None and tool.method in BODY_METHODS:
        body_schema = _BODY_SCHEMA
    body = None if body_schema is None else declare("body", "request", 1, body_schema)
    required = [argument for _, argument in path]
    schema: Json = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    if query_pattern:
        # A pattern applies to declared arguments too, so it must leave them out.
        taken = "|".join(name for name in properties if name.isidentifier() and name not in dict(query))
        query_pattern = f"^(?!(?:{taken})$){query_pattern[1:]}" if taken else query_pattern
        schema["patternProperties"] = {query_pattern: _QUERY_SCHEMA}
    return ToolInputs(tool.name, tool.method, tool.path_template, path, query, body, schema, query_pattern)


def body_schema_of(exchanges: Iterable[Exchange]) -> Json:
    """For `inputs_of`: the JSON types that these calls sent, or None if they sent nothing but objects."""
    bodies = [call.request.body for call in exchanges if call.request.body.kind == "json"]
    if all(body.text.lstrip().startswith("{") for body in bodies):
        return None
    kinds = sorted({kind_of(body.value) for body in bodies})
    # Some clients refuse an array's schema that has no `items`.
    return {"type": kinds if len(kinds) > 1 else kinds[0]} | ({"items": {}} if "array" in kinds else {})


def _free_name(wanted: str, prefix: str, taken: Mapping[str, Json]) -> str:
    if wanted not in taken:
        return wanted
    name, number = f"{prefix}_{wanted}", 1
    while name in taken:
        number += 1
        name = f"{prefix}_{wanted}_{number}"
    return name


def bind(inputs: ToolInputs, request: Request) -> tuple[Call, tuple[str, ...]]:
    """The call for a request that fits the tool, and each occurrence of a query name that the tool does not take."""
    segments = segments_of(request.path)
    arguments: dict[str, Json] = {argument: segments[index] for index, argument in inputs.path}
    ignored: list[str] = []
    if request.query:
        argument_of = dict(inputs.query)
        supplied: defaultdict[str, list[str]] = defaultdict(list)
        for name, value in query_pairs(request.query):
            if name in argument_of:
                supplied[argument_of[name]].append(value)
            elif inputs.query_pattern and re.fullmatch(inputs.query_pattern, name, re.ASCII):
                supplied[name].append(value)
            else:
                ignored.append(name)
        arguments |= {argument: values if len(values) > 1 else values[0] for argument, values in supplied.items()}
        if ignored:
            request = replace(request, query=query_without(request.query, set(ignored)))
    if inputs.body is not None and request.body.kind == "json":
        arguments[inputs.body] = request.body.value
    return Call(request, inputs.name, arguments), tuple(ignored)


def query_without(query: str, names: Container[str]) -> str | None:
    kept = [pair for pair in query.split("&") if unquote_plus(pair.partition("=")[0]) not in names]
    return "&".join(kept) if any(kept) else None


class InputChecker:
    """Checks arguments against a tool's schema."""

    def __init__(self, inputs: ToolInputs) -> None:
        self._schema = inputs.schema

    def __getstate__(self) -> dict[str, Json]:
        """A validator cannot be pickled, and is made again on first use."""
        return {"_schema": self._schema}

    @cached_property
    def _validator(self) -> jsonschema_rs.Draft202012Validator:
        return jsonschema_rs.Draft202012Validator(encodable(self._schema))

    def problem(self, arguments: Json) -> str | None:
        """What is wrong, or None. It never quotes a value, from the arguments or the schema: either may be secret."""
        validator = self._validator
        try:
            error = _first_error(validator, arguments)
        except ValueError:
            return "Invalid arguments: they cannot be read as JSON"
        if error is None:
            return None
        place = pointer_of(error.instance_path) or "the input"
        return f"Invalid arguments: {place} {_cause(error.kind)}"


def _first_error(validator: jsonschema_rs.Draft202012Validator, value: Json) -> jsonschema_rs.ValidationError | None:
    try:
        if validator.is_valid(value):
            return None
    except ValueError:
        pass  # Most likely a lone surrogate, which the slower check below can take.
    return next(validator.iter_errors(encodable(value)), None)


def encodable(value: Json) -> Json:
    """The value with its lone surrogates escaped, for a library that takes only UTF-8, as the validator does."""
    if type(value) is dict:
        return {encodable(name): encodable(member) for name, member in value.items()}
    if type(value) is list:
        return [encodable(item) for item in value]
    return well_formed(value) if type(value) is str else value


def _cause(kind: Kind) -> str:
    match kind:
        case Kind.Required(name):
            return f"lacks the required {name!r}"
        case Kind.AdditionalProperties(names):
            return f"does not take {', '.join(map(repr, names))}"
        case Kind.Type(types):
            return f"must be of type {' or '.join(sorted(types))}"
        case Kind.Constant() | Kind.Enum():
            return "is not a value that the tool accepts"
        case Kind.OneOfNotValid() | Kind.AnyOf():
            return "has none of the forms that the tool accepts"
        case _:
            return f"breaks the schema's {kind.name!r} rule"
