"""HTTP at the edge of the model: a request as one JSON value of arguments, and an answer as one JSON value."""

from collections.abc import Iterator

from msgspec.structs import replace

from truetwin.environment.dialects.forms import body_of, form_arguments, text_of
from truetwin.messages.http import NO_BODY, Body, Request, Response
from truetwin.messages.manifest import Tool
from truetwin.values.jsonvalue import Json, are_scalars, dumps
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT
from truetwin.values.urls import decode_segment, query_pairs, segments_of, values_by_name
from truetwin.values.vocabulary import ANSWER_HEADER_WORDS, ARGUMENT_HEADERS, SORT_NAMES


def arguments_of(request: Request, tool: Tool, ignored: frozenset[str]) -> dict[str, Json]:
    """`path`, `query` and `headers` by name, and `body` as JSON; or `text`, for a body that is neither JSON nor a form.

    `files` has the name, type and size of each file that a form holds.
    """
    arguments: dict[str, Json] = {"path": {}, "query": {}, "headers": {}}
    if tool.params:
        segments, template = segments_of(request.path), segments_of(tool.path_template)
        for parameter in tool.params:
            suffix = template[parameter.index].partition("}")[2]
            arguments["path"][parameter.name] = decode_segment(segments[parameter.index]).removesuffix(suffix)
    if request.query:
        query = values_by_name(query_pairs(request.query)).items()
        arguments["query"] = {
            name: values if values[1:] else values[0] for name, values in query if name not in ignored
        }
    if request.headers:
        arguments["headers"] = {name: value for name, value in request.headers if name in ARGUMENT_HEADERS}
    if request.body.kind == "json":
        arguments["body"] = request.body.value
    elif request.body.text:
        arguments |= form_arguments(request) or {"text": text_of(request.body)}
    return arguments


def parameters_of(arguments: dict[str, Json], with_body: bool) -> dict[str, Json]:
    """The arguments that may select entities, by one flat name each."""
    body = arguments.get("body") if with_body else None
    return arguments["query"] | dict(_flat(body, "")) if type(body) is dict else dict(arguments["query"])


def _flat(value: dict[str, Json], prefix: str) -> Iterator[tuple[str, Json]]:
    for name, member in value.items():
        holds_objects = type(member) is dict and any(
            type(inner) is list and not are_scalars(inner) for inner in member.values()
        )
        if type(member) is dict and not holds_objects and "".join(words_of(name)) not in SORT_NAMES:
            yield from _flat(member, f"{prefix}{name}.")
        else:
            yield prefix + name, member


def value_of(response: Response) -> dict[str, Json]:
    """The `body`, if there is one, and the `headers` that say something."""
    value: dict[str, Json] = {"body": response.body.content} if response.body.text else {}
    value["headers"] = {
        name: text
        for name, text in response.headers
        if not ANSWER_HEADER_WORDS.isdisjoint(words_of(name)) and not name.startswith(("access-control", "accept"))
    }
    return value


def form_of(response: Response) -> Response:
    """All but what `value_of` takes."""
    return replace(response, body=Body(response.body.kind), headers=())


def response_of(value: Json, form: Response) -> Response:
    body = value.get("body", ABSENT)
    if body is ABSENT:
        written = NO_BODY
    elif form.body.kind in ("text", "bytes") and type(body) is str:
        written = body_of(body) if form.body.kind == "text" else Body("bytes", body)
    else:
        written = Body.of_json(body)
    headers = value.get("headers") or {}
    texts = {name: text if type(text) is str else dumps(text) for name, text in headers.items() if text is not None}
    content_type = texts.pop("content-type", form.content_type)
    return replace(form, content_type=content_type, body=written, headers=tuple(texts.items()))
