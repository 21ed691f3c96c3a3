"""What is taken out of an exchange before it is recorded: credentials, and what the user declared secret."""

import re
from collections.abc import Iterable
from typing import TypeVar
from urllib.parse import unquote_plus

from msgspec.structs import replace

from truetwin.captures.parsed import clean_headers, header
from truetwin.captures.redaction import Redactor
from truetwin.messages.http import UNRECORDED, Exchange, Request, Response, UnusableRecord
from truetwin.values.secrets import is_credential_field
from truetwin.values.urls import without_userinfo

Message = TypeVar("Message", Request, Response)

_PARAMETERS = re.compile(r"([?#])([^#\s>]+)")
_SESSION = re.compile(r";jsessionid=[^/?#;\s>]*", re.IGNORECASE)
"""A session cookie, as servlet containers put it into a path."""
_USERINFO = re.compile(r"(?<=://)[^/?#\s>]*@")


def _query(query: str | None) -> str | None:
    """The parameter goes whole: with a placeholder, a tool would ask for it and a rerun would send it."""
    if not query:
        return query
    pairs = query.split("&")
    return "&".join(it for it in pairs if not is_credential_field(unquote_plus(it.partition("=")[0]))) or None


def _urls(text: str) -> str:
    def stripped(found: re.Match[str]) -> str:
        if "=" not in found[2]:
            return found[0]
        route, mark, query = found[2].partition("?") if found[1] == "#" else ("", "", "")
        kept = route + _urls(mark + query) if mark else _query(found[2])
        return found[1] + kept if kept else ""

    return _PARAMETERS.sub(stripped, _SESSION.sub("", _USERINFO.sub("", text)))


class Stripper:
    """For one recording. A string that a path removes from one exchange is removed from the later ones too."""

    def __init__(self, values: Iterable[str] = (), paths: Iterable[str] = ()) -> None:
        self._paths = tuple(paths)
        self._finder = Redactor((), self._paths)
        self._redactor = Redactor(values, self._paths)

    def stripped(self, exchange: Exchange) -> Exchange | UnusableRecord:
        found = self._finder.following([exchange], {}).values if self._paths else ()
        if found and not set(found) <= set(self._redactor.values):
            self._redactor = Redactor((*self._redactor.values, *found), self._paths)
        request, response = self._message(exchange.request), exchange.response and self._message(exchange.response)
        request = replace(
            request,
            origin=without_userinfo(request.origin),
            path=_SESSION.sub("", request.path),
            query=_query(request.query),
        )
        exchange = replace(exchange, request=request, response=response, notes=())
        return self._redactor.records([exchange])[0] if self._redactor else exchange

    def _message(self, message: Message) -> Message:
        headers = tuple((name, _urls(value)) for name, value in clean_headers(message.headers))
        # A body that is still compressed cannot be searched for a secret.
        is_opaque = self._redactor and message.body.kind == "bytes" and header(headers, "content-encoding")
        return replace(message, headers=headers, body=UNRECORDED if is_opaque else message.body)
