"""From a tool's arguments to the request that they stand for: the inverse of `bind`."""

import hashlib
import re
from collections.abc import Iterator

from truetwin.messages.calls import Encoding, Refusal, ToolInputs
from truetwin.messages.http import MULTIPART, NO_BODY, URLENCODED, Body, Request, declares_json, essence_of
from truetwin.values.jsonvalue import MAX_DEPTH, Json, are_scalars, dumps, well_formed
from truetwin.values.urls import encode_segment, path_of, query_of, segments_of

_UNFIT_FOR_A_SEGMENT = re.compile(r"[/?#]|[^!-~]")
_UNFIT_FOR_A_HEADER = re.compile(r"[^ -~]")
_ESCAPES_IN_A_PART_NAME = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


def request_of(inputs: ToolInputs, arguments: dict[str, Json]) -> Request | Refusal:
    """For arguments that fit the tool's schema. The query keeps their order. Null stands for one that is left out."""
    segments = segments_of(inputs.path_template)
    for index, argument in inputs.path:
        if arguments[argument] == "":
            return Refusal(f"Invalid arguments: /{argument} is empty")
        suffix = segments[index].partition("}")[2]
        segments[index] = _segment(arguments[argument]).removesuffix(suffix) + suffix
    headers = []
    for name, argument in inputs.headers:
        if arguments.get(argument) is not None:
            headers.append((name, _text(arguments[argument])))
            if _UNFIT_FOR_A_HEADER.search(headers[-1][1]):
                return Refusal(f"Invalid arguments: /{argument} must be one line of ASCII")
    body, content_type = NO_BODY, None
    if inputs.body is not None and arguments.get(inputs.body) is not None:
        written = _written(arguments[inputs.body], inputs.encoding)
        if written is None:
            return Refusal(f"Invalid arguments: /{inputs.body} is nested too deeply")
        body, content_type = written
    query = query_of(_query_pairs(inputs, arguments))
    return Request(inputs.method, path_of(segments), query, "", tuple(headers), content_type, body)


def _text(value: Json) -> str:
    return value if type(value) is str else dumps(value)


def _segment(value: Json) -> str:
    """Escapes stay as written, so a value may be given plain or as it stands in a URL."""
    text = value if type(value) is str else str(int(value))
    return _UNFIT_FOR_A_SEGMENT.sub(lambda found: encode_segment(found[0]), text)


def _query_pairs(inputs: ToolInputs, arguments: dict[str, Json]) -> Iterator[tuple[str, str]]:
    elsewhere = {inputs.body, *(argument for _, argument in (*inputs.path, *inputs.headers))}
    name_of = {argument: name for name, argument in inputs.query}
    for argument, given in arguments.items():
        if argument not in elsewhere and given is not None:
            values = given if type(given) is list and are_scalars(given) else [given]
            for value in values:
                yield name_of.get(argument, argument), _text(value)


def _written(value: Json, encoding: Encoding) -> tuple[Body, str] | None:
    """The body and its content type, or None if the value is nested too deeply."""
    content_type = encoding.content_type
    if declares_json(content_type):
        body = Body.of_text(dumps(value), content_type)
        return (body, content_type) if body.kind == "json" else None
    if type(value) is not dict or essence_of(content_type) not in (URLENCODED, MULTIPART):
        return Body.of_text(_text(value), content_type), content_type
    fields = [field for name, member in value.items() for field in _fields(name, member, encoding)]
    if any(name.count("[") > MAX_DEPTH for name, _ in fields):
        return None
    if essence_of(content_type) == URLENCODED:
        return Body.of_text(query_of(fields) or "", content_type), content_type
    # No text holds its own digest, and equal calls give equal requests.
    boundary = hashlib.sha256(well_formed(dumps(value)).encode()).hexdigest()[:32]
    parts = (
        f'--{boundary}\r\nContent-Disposition: form-data; name="{name.translate(_ESCAPES_IN_A_PART_NAME)}"\r\n\r\n{text}\r\n'
        for name, text in fields
    )
    return Body.of_text(f"{''.join(parts)}--{boundary}--\r\n", MULTIPART), f"{MULTIPART}; boundary={boundary}"


def _fields(name: str, value: Json, encoding: Encoding) -> Iterator[tuple[str, str]]:
    """A form has no null and no empty list, so either is the empty text, which by custom clears a field."""
    if value is None or value in ([], {}):
        yield name, ""
    elif type(value) is dict:
        for inner, member in value.items():
            yield from _fields(f"{name}[{inner}]", member, encoding)
    elif type(value) is not list:
        yield name, _text(value)
    elif name.endswith("[]") or (encoding.lists != "indexed" and are_scalars(value)):
        repeated = f"{name}[]" if encoding.lists == "brackets" and not name.endswith("[]") else name
        yield from ((repeated, _text(item)) for item in value)
    else:
        for index, item in enumerate(value):
            yield from _fields(f"{name}[{index}]", item, encoding)
