"""A form as one JSON value, and a file's content as a text that the store can hold."""

import base64
from email import message_from_string

from truetwin.messages.http import Body, Request
from truetwin.values.forms import form_fields, place_of
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place

_MAX_DEPTH = 10
_BINARY = "data:application/x.bytes;base64,"
"""Before the content of a file that is not UTF-8."""


def text_of(body: Body) -> str:
    return _BINARY + body.text if body.kind == "bytes" else body.text


def body_of(text: str) -> Body:
    """The inverse of `text_of`."""
    if not text.startswith(_BINARY):
        return Body.of_text(text, None)
    try:
        return Body.of_bytes(base64.b64decode(text.removeprefix(_BINARY), validate=True), None)
    except ValueError:
        return Body.of_text(text, None)


def form_arguments(request: Request) -> dict[str, Json]:
    """`body`, and `files` if it has any. Empty for a request that is no form."""
    is_binary = request.body.kind == "bytes"
    # In Latin-1 each byte is one character, so the parts can be found as in any text.
    encoding = "latin-1" if is_binary else "utf-8"
    body: dict[str, Json] = {}
    files: dict[str, Json] = {}
    for field in form_fields(request.body.data.decode(encoding), request.content_type):
        if is_binary and not field.head:
            return {}
        data, place = field.value.encode(encoding), place_of(field.name)[:_MAX_DEPTH]
        _put(body, place, text_of(Body.of_bytes(data, None)))
        if "filename" in field.head:
            head = message_from_string(field.head.encode(encoding).decode(errors="replace").lstrip())
            facts = {"filename": head.get_filename(), "content_type": head.get_content_type(), "size": len(data)}
            _put(files, place, facts)
    parts = {"body": body, "files": files}
    return {name: {key: _with_lists(value) for key, value in part.items()} for name, part in parts.items() if part}


def _put(form: dict[str, Json], place: Place, value: Json) -> None:
    """`a[b]=1` nests, and `a[]=1` or a repeated name makes a list. `a[][b]=1` starts an item whenever `b` repeats."""
    name, inner = str(place[0]), place[1:]
    if inner and inner[0] != 0:
        if type(form.get(name)) is not dict:
            form[name] = {}
        _put(form[name], inner, value)
    elif inner or name in form:
        if type(form.setdefault(name, [])) is not list:
            form[name] = [form[name]]
        _append(form[name], inner[1:], value)
    else:
        form[name] = value


def _append(items: list[Json], place: Place, value: Json) -> None:
    if not place:
        items.append(value)
        return
    if not items or type(items[-1]) is not dict or (len(place) == 1 and place[0] in items[-1]):
        items.append({})
    _put(items[-1], place, value)


def _with_lists(value: Json) -> Json:
    """`a[0]` and `a[1]` are the items of a list. Numbers that do not count from 0 are names."""
    if type(value) is list:
        return list(map(_with_lists, value))
    if type(value) is not dict:
        return value
    indexes = [str(index) for index in range(len(value))]
    if value.keys() == set(indexes):
        return [_with_lists(value[index]) for index in indexes]
    return {name: _with_lists(member) for name, member in value.items()}
