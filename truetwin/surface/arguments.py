"""From a tool's arguments to the request that they stand for: the inverse of `bind`."""

import re
from collections.abc import Iterator

from truetwin.messages.calls import Refusal, ToolInputs
from truetwin.messages.http import NO_BODY, Body, Request
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.urls import encode_segment, path_of, query_of, segments_of

_JSON = "application/json"
_UNFIT_FOR_A_SEGMENT = re.compile(r"[/?#]|[^!-~]")


def request_of(inputs: ToolInputs, arguments: dict[str, Json]) -> Request | Refusal:
    """For arguments that fit the tool's schema. The query keeps their order."""
    segments = segments_of(inputs.path_template)
    for index, argument in inputs.path:
        if not arguments[argument]:
            return Refusal(f"Invalid arguments: /{argument} is empty")
        segments[index] = _segment(arguments[argument])
    body, content_type = NO_BODY, None
    if inputs.body is not None and inputs.body in arguments:
        body, content_type = Body.of_text(dumps(arguments[inputs.body]), _JSON), _JSON
        if body.kind != "json":
            return Refusal(f"Invalid arguments: /{inputs.body} is nested too deeply")
    query = query_of(_query_pairs(inputs, arguments))
    return Request(inputs.method, path_of(segments), query, content_type=content_type, body=body)


def _segment(text: str) -> str:
    """Escapes stay as written, so a value may be given plain or as it stands in a URL."""
    return _UNFIT_FOR_A_SEGMENT.sub(lambda found: encode_segment(found[0]), text)


def _query_pairs(inputs: ToolInputs, arguments: dict[str, Json]) -> Iterator[tuple[str, str]]:
    elsewhere = {inputs.body, *(argument for _, argument in inputs.path)}
    name_of = {argument: name for name, argument in inputs.query}
    for argument, given in arguments.items():
        if argument not in elsewhere:
            for value in given if type(given) is list else [given]:
                yield name_of.get(argument, argument), value if type(value) is str else dumps(value)
