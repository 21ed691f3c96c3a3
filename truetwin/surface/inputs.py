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
from truetwin.messages.http import BODY_METHODS, Exchange, Request, declares_json
from truetwin.messages.manifest import Tool
from truetwin.values.forms import form_fields
from truetwin.values.jsonvalue import Json, kind_of, well_formed
from truetwin.values.pointers import pointer_of
from truetwin.values.urls import query_pairs, segments_of, values_by_name

_MAX_ARGUMENT_NAME = 64
"""What every model provider takes."""
_PORTABLE = re.compile(rf"[A-Za-z0-9_.-]{{1,{_MAX_ARGUMENT_NAME}}}")
_RESERVED = re.compile(r"_|model_(config|dump|validate|fields|computed|post_init)")
"""How the names start that a gateway built on pydantic drops, or fails on."""
_ANY_QUERY_NAME = r"[^\n]{1,200}$"
_PATH_SCHEMA = {"type": ["string", "integer"]}
_BODY_SCHEMA = {"type": "object"}
_QUERY_SCHEMA = {"type": ["string", "number", "boolean", "array"], "items": {"type": "string"}}


def inputs_of(
    tool: Tool,
    *,
    body_schema: Json = None,
    more_query: Iterable[str] = (),
    headers: Iterable[str] = (),
    is_open: bool = False,
) -> ToolInputs:
    """`body_schema` replaces the body's schema, and gives any method a body.

    An open tool takes any query name with any value, and leaves it to the environment to judge them.
    """
    properties: dict[str, Json] = {}
    query_names = list(dict.fromkeys((*tool.query_parameter_names, *more_query)))
    query_schema = {} if is_open else _QUERY_SCHEMA

    def declare(name: str, prefix: str, number: int, schema: Json) -> str:
        wanted = name if len(name) <= _MAX_ARGUMENT_NAME else f"{prefix}_{number}"
        argument = _free_name(wanted, prefix, properties)
        properties[argument] = schema
        return argument

    def alias(spelling: str, fallback: str) -> str:
        is_free = spelling not in properties and _PORTABLE.fullmatch(spelling)
        argument = spelling if is_free else _free_name(fallback, "query", properties)
        properties[argument] = query_schema
        return argument

    path = tuple(
        (parameter.index, declare(parameter.name, "path", number, _PATH_SCHEMA))
        for number, parameter in enumerate(tool.params, 1)
    )
    own = [declare(name, "query", number, query_schema) for number, name in enumerate(query_names, 1)]
    if body_schema is None and tool.method in BODY_METHODS:
        body_schema = _BODY_SCHEMA
    body = None if body_schema is None else declare("body", "request", 1, body_schema)
    query = []
    for number, (name, argument) in enumerate(zip(query_names, own, strict=True), 1):
        spellings = [argument]
        if not _PORTABLE.fullmatch(argument):
            spellings.append(alias("_".join(_PORTABLE.findall(argument)), f"query_{number}"))
        if _RESERVED.match(spellings[-1]):
            bare = spellings[-1].lstrip("_")
            prefixed = f"query_{bare}" if _PORTABLE.fullmatch(f"query_query_{bare}") else f"query_{number}"
            spellings.append(alias("" if _RESERVED.match(bare) else bare, prefixed))
        query += [(name, spelling) for spelling in spellings]
    sent = tuple((name, declare(name.replace("-", "_"), "header", 1, {})) for name in headers)
    required = [argument for _, argument in path]
    schema: Json = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    pattern = None
    if is_open:
        # A query name must not be taken for the argument that goes elsewhere in the request.
        taken = "|".join(map(re.escape, filter(None, (*required, body, *dict(sent).values()))))
        pattern = f"^(?!(?:{taken})$){_ANY_QUERY_NAME}" if taken else f"^{_ANY_QUERY_NAME}"
        schema["patternProperties"] = {pattern: query_schema}
    return ToolInputs(tool.name, tool.method, tool.path_template, path, tuple(query), body, schema, pattern, sent)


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
        arguments |= _single_or_listed(supplied)
        if ignored:
            request = replace(request, query=query_without(request.query, set(ignored)))
    if inputs.body is not None and request.body.kind == "json":
        arguments[inputs.body] = request.body.value
    elif inputs.body is not None and inputs.query_pattern and _is_plain_text(request):
        fields = form_fields(request.body.text, request.content_type)
        sent = values_by_name((field.name, field.value) for field in fields)
        arguments[inputs.body] = _single_or_listed(sent) or request.body.text
    for name, argument in inputs.headers:
        if name in (headers := dict(request.headers)):
            arguments[argument] = headers[name]
    return Call(request, inputs.name, arguments), tuple(ignored)


def _single_or_listed(given: Mapping[str, list[str]]) -> dict[str, Json]:
    return {name: values if len(values) > 1 else values[0] for name, values in given.items()}


def _is_plain_text(request: Request) -> bool:
    """JSON that does not parse is not, and no argument can stand for it."""
    return request.body.kind == "text" and not declares_json(request.content_type)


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
