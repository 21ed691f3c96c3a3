"""What a user's function gets for a call, and what it gives back."""

import base64
import copy
import string
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from truetwin.environment.data.entities import Entities
from truetwin.environment.data.shapes import plain_json
from truetwin.environment.dialects.http import arguments_of
from truetwin.environment.language.context import Context
from truetwin.environment.language.expressions import Fresh
from truetwin.errors import InputError
from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.http import JSON_TYPE, NO_BODY, Body, Request, Response, declares_json
from truetwin.messages.manifest import Tool
from truetwin.values.clocks import EPOCH
from truetwin.values.jsonvalue import Json, loads, same
from truetwin.values.pointers import ABSENT
from truetwin.values.urls import query_of

_TEXT = "text/plain; charset=utf-8"
_ALPHABET = string.ascii_letters + string.digits


@dataclass
class ToolReply:
    """`body` is a JSON value, bytes, or None for no body. A string is text, unless `headers` give a JSON content type."""

    status: int
    body: Json = None
    headers: dict[str, str] = field(default_factory=dict)
    is_guess: bool | None = None
    """True marks it as a guess, and False vouches for it. With None, a learned guess under it stays one."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class RejectedError(Exception):
    """Raise it to answer with the application's error. Whatever the call had changed is undone.

    A wrap that catches it finds the answer in `reply`.
    """

    def __init__(self, status: int, body: Json = None, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status)
        self.reply = ToolReply(status, body, dict(headers or {}))


class UnansweredError(Exception):
    """The learned behaviour refuses the call. Unless it is caught, so does the tool."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.message)
        self.refusal = refusal


class ToolCall:
    """One call of a tool, in one episode."""

    def __init__(
        self,
        tool: Tool,
        request: Request,
        parameters: Mapping[str, str],
        state: Entities,
        context: Context,
        proceed: Callable[[Request], ToolReply] | None,
    ) -> None:
        arguments = arguments_of(request, tool, frozenset())
        self.tool: str = tool.name
        self.method: str = request.method
        self.path: dict[str, str] = {parameters[name]: text for name, text in arguments["path"].items()}
        """The parameters of the route, decoded."""
        self.query: dict[str, Any] = arguments["query"]
        """Text, or a list of texts for a name that is repeated."""
        self.headers: dict[str, str] = dict(request.headers)
        self.body: Json = copy.deepcopy(arguments.get("body", arguments.get("text")))
        """JSON, a form's fields, text, or None."""
        self.state = state
        self._request, self._context, self._proceed = request, context, proceed

    @property
    def now(self) -> datetime:
        """The episode's clock, which moves a second with each write."""
        return EPOCH + timedelta(microseconds=self._context.now // 1000)

    def new_id(self, length: int | None = None, alphabet: str = _ALPHABET) -> str:
        """A UUID, or so many characters. Equal episodes get equal ones."""
        return str((Fresh() if length is None else Fresh(alphabet, length)).evaluate(self._context))

    def learned(self, *, query: Mapping[str, Any] | None = None, body: Json = ABSENT) -> ToolReply:
        """In a wrap: run the tool as it would run without this function, with another query or body if one is given."""
        if self._proceed is None:
            raise InputError("only a function under `wrap` can call `learned`.")
        request = self._request
        if query is not None:
            listed = {name: given if type(given) is list else [given] for name, given in query.items()}
            pairs = ((name, _query_text(value)) for name, values in listed.items() for value in values)
            request = replace(request, query=query_of(pairs))
        if body is not ABSENT:
            request = replace(request, content_type=JSON_TYPE, body=Body.of_json(plain_json(body)))
        return self._proceed(request)


def _query_text(value: Json) -> str:
    return value if type(value) is str else Body.of_json(value).text


def reply_of(result: object) -> ToolReply:
    """What a function returned: a reply, a status with a body, or the body of a 200."""
    if result is None:
        raise InputError("the function returned nothing. Return a body, `status, body`, or a ToolReply.")
    reply = (
        result
        if isinstance(result, ToolReply)
        else ToolReply(*result)
        if type(result) is tuple
        else ToolReply(200, result)
    )
    if not isinstance(reply.status, int) or not 200 <= reply.status < 600:
        raise InputError(f"a status is a number from 200 to 599, and not {reply.status!r}.")
    return reply


def editable(answer: Answer) -> ToolReply:
    response = answer.response
    headers = dict(response.headers) | ({"content-type": response.content_type} if response.content_type else {})
    return ToolReply(response.status, _content(response.body), headers)


def _content(body: Body) -> Json:
    return loads(body.text) if body.kind == "json" else body.data if body.kind == "bytes" else body.text or None


def response_of(reply: ToolReply, learned: Response | None) -> Response:
    """Whatever is as it was in the learned response stays so, to the byte."""
    headers = {name.lower(): str(value) for name, value in reply.headers.items()}
    for name, value in headers.items():
        if not name.isascii() or not f"{name}{value}".isprintable():
            raise InputError(f"the header {name!r} holds a character that HTTP does not allow.")
    content_type = headers.pop("content-type", None)
    if learned and same(reply.body, _content(learned.body)):
        body, content_type = learned.body, content_type or learned.content_type
    elif reply.body is None:
        body = NO_BODY
    elif isinstance(reply.body, bytes):
        body, content_type = (
            Body("bytes", base64.b64encode(reply.body).decode()),
            content_type or "application/octet-stream",
        )
    elif type(reply.body) is str and not declares_json(content_type or _TEXT):
        content_type = content_type or _TEXT
        body = Body.of_text(reply.body, content_type)
    else:
        body, content_type = Body.of_json(plain_json(reply.body)), content_type or JSON_TYPE
    pairs = learned.headers if learned and dict(learned.headers) == headers else tuple(headers.items())
    return Response(int(reply.status), content_type, body, pairs, learned.prefix if learned else "")
