"""Putting stand-ins in the place of one recording's credentials, wherever they show."""

import base64
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar
from urllib.parse import unquote

from msgspec.structs import replace

from truetwin.captures.secrets.credentials import GRAPH_QUERY, Finder, is_opaque, may_hold_a_credential
from truetwin.captures.secrets.graph import persisted_hashes
from truetwin.captures.secrets.spellings import Occurrences
from truetwin.messages.http import (
    UNRECORDED,
    URLENCODED,
    AnyMessage,
    Body,
    Exchange,
    Headers,
    Request,
    Response,
    UnusableRecord,
    essence_of,
)
from truetwin.values.forms import is_urlencoded
from truetwin.values.jsonvalue import Json
from truetwin.values.names import words_of
from truetwin.values.secrets import REDACTED_MARK, is_credential_header, is_credential_name
from truetwin.values.stand_ins import (
    NUMBER_BASE,
    NUMBER_LABEL,
    REFUSED,
    STAND_IN,
    label_and_number,
    label_of,
    stand_in,
    stand_ins_in_text,
)

Record = Exchange | UnusableRecord
AnyRecord = TypeVar("AnyRecord", Exchange, Record)

MIN_FOLLOWED_LENGTH = 6
"""A shorter text cannot be told from data, so it is not looked for in other places."""
MIN_UNCOMMON_WORD_LENGTH = 14
"""Letters alone, or digits alone, may be an ordinary word or number up to this length."""
MIN_COOKIE_TOKEN_LENGTH = 20
"""A shorter cookie whose name says nothing is mostly a preference."""

_SESSION_COOKIE = re.compile(r"sess|sid|token|auth|[cx]srf|jwt|secret|remember|key", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=://)[^/?#\s>]*@")
_PATH_SESSION = re.compile(r";jsessionid=[^/?#;\s>]*", re.IGNORECASE)
"""A session cookie, as servlet containers put it into a path."""


def is_distinctive(value: str) -> bool:
    """Whether another text that holds this value can only have it from the credential."""
    is_plain = value.isdigit() or (value.isalpha() and value.isascii() and (value[1:].islower() or value.isupper()))
    return len(value) >= (MIN_UNCOMMON_WORD_LENGTH if is_plain else MIN_FOLLOWED_LENGTH)


def credentials_in_header(name: str, value: str) -> Iterator[tuple[str, str]]:
    """Each part of a credential header that may show elsewhere, after a name for it."""
    if "cookie" in name:
        for pair in value.split(";")[: 1 if name.startswith("set-") else None]:
            cookie, _, content = (part.strip(' "') for part in pair.partition("="))
            is_token = len(content) >= MIN_COOKIE_TOKEN_LENGTH and is_opaque(content) and "@" not in content
            if _SESSION_COOKIE.search(cookie) or (is_token and words_of(cookie)[-1:] not in (("id",), ("uid",))):
                yield "cookie", unquote(content)
        return
    scheme, _, credential = value.strip().partition(" ")
    yield name, credential.strip() or scheme
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(credential).decode().partition(":")
            yield "password", password
            if is_opaque(user) and len(password) <= 1:
                yield "api_key", user
    elif parameter := re.fullmatch(r'\w+="?([^",\s=]+)"?', credential):
        yield name, parameter[1]


def map_strings(value: Json, change: Callable[[str], str]) -> Json:
    """Members' names too."""
    if type(value) is dict:
        return {change(name): map_strings(member, change) for name, member in value.items()}
    if type(value) is list:
        return [map_strings(item, change) for item in value]
    return change(value) if type(value) is str else value


def body_text(body: Body) -> str:
    return body.data.decode("utf-8", "surrogateescape") if body.kind == "bytes" else body.text


def searchable(message: Request | Response) -> str:
    """All its text, for a quick test."""
    line = message.target if isinstance(message, Request) else ""
    return "\n".join([line, *(value for _, value in message.headers), body_text(message.body)])


def messages_of(exchange: Exchange) -> list[Request | Response]:
    return [exchange.request, exchange.response] if exchange.response else [exchange.request]


def with_body(message: AnyMessage, body: Body) -> AnyMessage:
    """A stated length would no longer hold, and would tell how long the credential was."""
    if body is message.body:
        return message
    return replace(message, body=body, headers=tuple(pair for pair in message.headers if pair[0] != "content-length"))


def _with_text(message: AnyMessage, change: Callable[[str], str]) -> AnyMessage:
    """For a body that is not JSON. Bytes of an unknown format would not survive a change, and are withheld."""
    text = body_text(message.body)
    changed = change(text)
    if changed == text:
        return message
    is_editable = message.body.kind == "text" or _is_form(message)
    return with_body(
        message, Body.of_bytes(changed.encode("utf-8", "surrogateescape"), None) if is_editable else UNRECORDED
    )


def _is_form(message: Request | Response) -> bool:
    return "form" in (message.content_type or "").lower()


def rewritten(message: AnyMessage, change: Callable[[str], str]) -> AnyMessage:
    """With `change` made to each text in its path, query, headers and body."""
    message = replace(message, headers=tuple((name, change(value)) for name, value in message.headers))
    if isinstance(message, Request):
        message = replace(message, path=change(message.path), query=message.query and change(message.query))
    if message.body.kind != "json":
        return _with_text(message, change)
    value = message.body.peek()
    changed = map_strings(value, change)
    return message if changed == value else with_body(message, Body.of_json(changed))


class Scrubber:
    """For one recording. Stand-ins are numbered for each name, in order of appearance, after any that it has already.

    A credential that so far was only sent in refused calls is labelled so. That keeps what the real values showed:
    which of two logins had the wrong password.
    """

    def __init__(self, keep: Iterable[str] = ()) -> None:
        self._kept_names = {"".join(words_of(name)) for name in keep}
        self._left_alone: set[str] = set()
        """Paging tokens, and the values of the kept names."""
        self._stand_ins: dict[str | int, str | int] = {}
        self._refused: dict[str | int, str | int] = {}
        self._counts: Counter[str] = Counter()
        self._occurrences = Occurrences()
        self.followed: dict[str, str] = {}
        """The values that are looked for everywhere, each with its name."""
        self.originals: dict[str, str] = {}
        """By the text of each stand-in that was given out."""
        self._persisted: dict[str, Finder] = {}
        """By the hash of the GraphQL document that each has read."""
        self._status = 0
        self._in_answer = False
        self._sent_words: list[str] = []

    def knows(self, value: str) -> bool:
        return value in self._stand_ins or value in self._refused or value in self.followed

    def note_cursor(self, value: str) -> None:
        if not self.knows(value):
            self._left_alone.add(value)

    def follow(self, value: str, name: str) -> None:
        """Look for this credential everywhere, if it is distinctive enough."""
        if value in self.followed or value in self._left_alone or self._is_kept(name) or not is_distinctive(value):
            return
        if not STAND_IN.search(value) and REDACTED_MARK not in value:
            self.followed[value] = name
            self._occurrences.add(value)

    def _is_kept(self, name: str) -> bool:
        return bool(self._kept_names) and "".join(words_of(name)) in self._kept_names

    def replacement(self, value: str | int, name: str) -> str | int:
        if self._is_kept(name):
            self._left_alone.add(str(value))
            return value
        if value in self._left_alone and name.lower() in ("token", "jwt"):
            return value
        if isinstance(value, str):
            self.follow(value, name)
            if len(value) >= MIN_FOLLOWED_LENGTH and value not in self.followed and not is_credential_name(value):
                self._sent_words.append(value)
        if value in self._stand_ins:
            return self._stand_ins[value]
        is_refused = self._status in (401, 403) or (self._status in (400, 422) and "pass" in name.lower())
        table = self._refused if is_refused and (value in self._refused or not self._in_answer) else self._stand_ins
        if value not in table:
            label = f"{REFUSED}_{label_of(name)}" if table is self._refused else label_of(name)
            label = label if isinstance(value, str) else NUMBER_LABEL
            self._counts[label] += 1
            number = self._counts[label]
            table[value] = stand_in(label, number) if isinstance(value, str) else NUMBER_BASE + number
            self.originals[str(table[value])] = str(value)
        return table[value]

    def _stand_in_of(self, value: str) -> str:
        if value in self._left_alone:
            return value
        known = self._stand_ins.get(value) or self._refused.get(value)
        return str(known or self.replacement(value, self.followed[value]))

    def _count_stand_ins(self, record: Exchange) -> None:
        for message in messages_of(record):
            for name in stand_ins_in_text(searchable(message)):
                label, number = label_and_number(name)
                self._counts[label] = max(self._counts[label], number)

    def records(self, records: Sequence[Record]) -> list[Record]:
        """A whole recording, in which a value may show before the call that reveals it as a credential."""
        for record in records:
            if isinstance(record, Exchange):
                self._count_stand_ins(record)
        scrubbed, last_news = [], 0
        for index, record in enumerate(records):
            known = len(self.followed)
            scrubbed.append(self._scrubbed(record) if isinstance(record, Exchange) else record)
            last_news = index if len(self.followed) > known else last_news
        return [*map(self.without_followed, scrubbed[:last_news]), *scrubbed[last_news:]]

    def exchange(self, exchange: Exchange) -> Exchange:
        """The next exchange of a recording that is still being made."""
        self._count_stand_ins(exchange)
        return self._scrubbed(exchange)

    def _scrubbed(self, exchange: Exchange) -> Exchange:
        request, response = exchange.request, exchange.response
        self._status, self._in_answer, self._sent_words = response.status if response else 0, False, []
        request, finder = self._sent(request)
        self._in_answer, sent_words = True, self._sent_words[:]
        if response:
            wary = response.status >= 400 or "script" in (response.content_type or "")
            response = self._by_names(response, finder.for_answer(wary))
            response = self._without_echoes(response, request, sent_words) if sent_words else response
        for name, value in (pair for message in messages_of(exchange) for pair in message.headers):
            if is_credential_header(name) and not self._is_kept(name):
                for part_name, part in credentials_in_header(name, value):
                    self.follow(part, part_name)
        return self.without_followed(replace(exchange, request=request, response=response))

    def _sent(self, request: Request) -> tuple[Request, Finder]:
        """The request without its credentials, and the finder that has read its GraphQL documents."""
        finder, hashes = Finder(self, is_answer=False), persisted_hashes(request)
        for earlier in filter(None, map(self._persisted.get, hashes)):
            finder.variables |= earlier.variables
            finder.aliases |= earlier.aliases
        request = self._by_names(request, finder)
        if finder.variables:  # They may stand before the document that says what they are.
            request = self._by_names(request, finder)
        self._persisted |= dict.fromkeys(hashes, finder)
        return request, finder

    def _by_names(self, message: AnyMessage, finder: Finder) -> AnyMessage:
        if isinstance(message, Request) and (";" in message.path or finder.may_find_in(message.query or "")):
            query = message.query and finder.form(message.query)
            message = replace(message, path=_PATH_SESSION.sub("", message.path), query=query)
        message = replace(message, headers=_headers_by_names(message.headers, finder))
        body = message.body
        if body.kind == "json":
            if not finder.may_find_in(body.text):
                return message
            value = body.peek()
            changed = finder.value(value)
            return message if changed is value else with_body(message, Body.of_json(changed))
        if essence_of(message.content_type) == URLENCODED and is_urlencoded(body_text(body), URLENCODED):
            return _with_text(message, finder.form)
        if essence_of(message.content_type) == "application/graphql":
            return _with_text(message, lambda text: finder.text(text, (GRAPH_QUERY,)))
        return _with_text(message, finder.text) if body.kind == "text" or _is_form(message) else message

    def _without_echoes(self, response: Response, request: Request, words: Iterable[str]) -> Response:
        """A plain word is looked for only in the answer to its call, and not if that call also sent it as data."""
        echoes, rest = Occurrences(), searchable(request) + request.origin
        for word in words:
            if word not in rest:
                echoes.add(word)
        return rewritten(response, lambda text: echoes.replaced(text, self._stand_in_of))

    def without_followed(self, exchange: AnyRecord) -> AnyRecord:
        if not self._occurrences or not isinstance(exchange, Exchange):
            return exchange
        request, response = exchange.request, exchange.response
        if self.may_show_in(searchable(request)):
            request = rewritten(request, self.text)
        if response and self.may_show_in(searchable(response)):
            response = rewritten(response, self.text)
        return replace(exchange, request=request, response=response)

    def may_show_in(self, text: str) -> bool:
        return bool(self._occurrences.candidates(text))

    def text(self, text: str) -> str:
        """Without the credentials that are known."""
        return self._occurrences.replaced(text, self._stand_in_of) if len(text) >= MIN_FOLLOWED_LENGTH else text

    def value(self, value: Json) -> Json:
        """For what is no message, such as the details of a record."""
        value = Finder(self, is_answer=False).value(value) if may_hold_a_credential(repr(value)) else value
        return map_strings(value, self.text) if self._occurrences else value


def _headers_by_names(headers: Headers, finder: Finder) -> Headers:
    kept = []
    for pair in headers:
        name, value = pair
        if is_credential_header(name):
            continue
        if may_hold_a_credential(value):
            bare = _PATH_SESSION.sub("", _USERINFO.sub("", value))
            # The links of a `Link` header page, so a `token` in them is a cursor.
            pair = name, finder.text(bare, ("next" if name == "link" else name,))
        kept.append(pair)
    return tuple(kept)
