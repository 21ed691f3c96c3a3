"""A running server as an environment. It is sent each call once, at its own origin only, with the user's own headers."""

import base64
import os
import re
import ssl
import string
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.message import Message as Envelope
from typing import Protocol, TypeVar
from urllib.parse import quote, unquote

import httpx
from msgspec.structs import replace

from truetwin.captures.parsed import clean_headers, header
from truetwin.captures.secrets.scrubbing import MIN_FOLLOWED_LENGTH
from truetwin.captures.unpacking import is_compressed
from truetwin.environment.seam import Environment, Session
from truetwin.errors import InputError
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.http import HEADER_NAME, Exchange, Headers, Request, Response
from truetwin.network.exchanges import BODY_LIMIT, Collected, exchange_of
from truetwin.values.secrets import is_redacted
from truetwin.values.urls import Url, split_url

Message = TypeVar("Message", Request, Response)

_VALUE = re.compile(r"[\t -~]+")
_FRAMING = ("content-length", "transfer-encoding")
_STALE = frozenset(
    {"host", "content-length", "content-encoding", "transfer-encoding", "accept-encoding", "connection", "keep-alive"}
    | {"proxy-connection", "te", "trailer", "upgrade", "http2-settings", "expect", "forwarded", "x-forwarded-host"}
)
"""They describe the recording's connection, and not the call."""


def server_url(text: str) -> Url:
    """An origin, and a base path without its last slash."""
    url = split_url(text)
    if url is None or not url.origin.startswith("http") or url.query is not None:
        raise InputError("the URL must be an origin with an optional base path, such as http://127.0.0.1:8000/api.")
    if "@" in text.split("/")[2]:
        raise InputError("the URL holds credentials. Give them with --header instead.")
    try:
        httpx.URL(url.origin).host.encode("idna")
    except (httpx.InvalidURL, UnicodeError):
        raise InputError("the URL's host is not valid. Check it.") from None
    return url._replace(path=url.path.rstrip("/"))


def bytes_of(request: Request) -> bytes:
    """A recording holds text, which goes back into its declared charset, unless its length shows that it was UTF-8."""
    data, label = request.body.data, Envelope()
    label["content-type"] = request.content_type or ""
    charset = label.get_content_charset()
    if charset and request.body.kind != "bytes" and header(request.headers, "content-length") != str(len(data)):
        with suppress(UnicodeError, LookupError):
            return request.body.text.encode(charset)
    return data


class Supervisor(Protocol):
    def objection(self, request: Request) -> str | None:
        """Why the call must not be sent, if so."""

    def record(self, exchange: Exchange) -> None:
        """It is without the given headers, and has its path from the base, as the probe has it."""


class LiveEnvironment(Environment):
    shared_state = True

    def __init__(self, url: Url, tls: ssl.SSLContext, headers: Headers, timeout: float, supervisor: Supervisor) -> None:
        self._arguments = url, tls, headers, timeout, supervisor

    def open(self) -> Session:
        return _LiveSession(*self._arguments)


class _LiveSession(Session):
    def __init__(self, url: Url, tls: ssl.SSLContext, headers: Headers, timeout: float, supervisor: Supervisor) -> None:
        self._url, self._given, self._timeout, self._supervisor = url, headers, timeout, supervisor
        self._given_names = {name for name, _ in headers}
        self._cookies = httpx.Cookies()
        self._ended = False
        # A connection for each call: one that the server had closed meanwhile would need a retry.
        limits = httpx.Limits(max_keepalive_connections=0)
        self._transport = httpx.HTTPTransport(verify=tls, trust_env=False, retries=0, limits=limits)

    def answer(self, call: Call) -> Outcome:
        request = call.request
        if self._ended:
            return Refusal("after-the-end")
        headers = self._own_headers(request)
        texts = unquote(request.target), request.body.text, unquote(request.body.text), *(value for _, value in headers)
        if any(map(is_redacted, texts)):
            return Refusal("holds-a-redacted-value")
        if objection := self._supervisor.objection(request):
            return Refusal(objection)
        sent, problem = self._built(request, headers), ""
        started, clock = time.time_ns(), time.monotonic_ns()
        response, body = None, None
        try:
            response, body = self._send(sent)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            remedy = remedy_for(error) or "Start the server, or check the URL."
            raise InputError(f"{self._url.origin}: cannot be reached ({error}). {remedy}") from None
        except httpx.LocalProtocolError:
            return Refusal("not-valid-http")
        except httpx.TimeoutException:
            problem = f"timed out after {self._timeout:g} s"
        except httpx.TransportError as error:  # Its text may quote what was sent.
            problem = f"lost its connection ({type(error).__name__})"
        exchange = exchange_of(sent, sent.content, response, body, started=started, elapsed=time.monotonic_ns() - clock)
        path = "/" + exchange.request.path.split("/", self._url.path.count("/") + 1)[-1]
        answer = exchange.response and self._without_given(exchange.response)
        self._supervisor.record(
            replace(exchange, request=replace(self._without_given(exchange.request), path=path), response=answer)
        )
        if answer is None:
            self._ended = True
            return Refusal(problem, failed=True)
        return Answer(replace(answer, headers=clean_headers(answer.headers)))

    def _without_given(self, message: Message) -> Message:
        return replace(message, headers=tuple(pair for pair in message.headers if pair[0] not in self._given_names))

    def _own_headers(self, request: Request) -> Headers:
        stale = (
            _STALE - {"content-encoding"}
            if is_compressed(request.body.data) and request.body.kind == "bytes"
            else _STALE
        )
        headers = [(name, value) for name, value in request.headers if name not in stale and not name.startswith(":")]
        if request.content_type and request.body.kind != "none" and "content-type" not in dict(headers):
            headers.append(("content-type", request.content_type))
        return tuple(
            (name, self._moved(value, request.origin) if name in ("origin", "referer") else value)
            for name, value in headers
            if name not in self._given_names
        )

    def _moved(self, link: str, origin: str) -> str:
        return self._url.origin + link[len(origin) :] if f"{link}/".startswith(f"{origin}/") else link

    def _built(self, request: Request, headers: Headers) -> httpx.Request:
        """The target goes as recorded, since httpx would normalise it. The URL only chooses the host and cookies."""
        target = quote(self._url.path + request.target, safe=string.punctuation)
        built = httpx.Request(
            request.method,
            self._url.origin + quote(target.partition("?")[0], safe="/%:@!$&'()*+,;="),
            headers=[
                (name.encode(), value.strip().encode()) for name, value in (*headers, *self._given) if name != "cookie"
            ],
            content=bytes_of(request),
            extensions={"target": target.encode(), "timeout": httpx.Timeout(self._timeout).as_dict()},
        )
        self._cookies.set_cookie_header(built)
        issued = [cookie for cookie in built.headers.get("cookie", "").split("; ") if cookie]
        given = [cookie.strip() for name, value in self._given if name == "cookie" for cookie in value.split(";")]
        renewed = {cookie.partition("=")[0] for cookie in issued}
        if given:
            standing = [cookie for cookie in given if cookie.partition("=")[0] not in renewed]
            built.headers["cookie"] = "; ".join(standing + issued)
        return built

    def _send(self, request: httpx.Request) -> tuple[httpx.Response, bytes | None]:
        deadline, body = time.monotonic() + self._timeout, Collected()
        response = self._transport.handle_request(request)
        try:
            response.request = request
            self._cookies.extract_cookies(response)
            for chunk in response.iter_raw():
                body.add(chunk)
                if body.size > BODY_LIMIT:
                    break
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the body did not end in time")
            body.ended = True
        finally:
            response.close()
        return response, body.data

    def close(self) -> None:
        self._transport.close()


def tls_context(origin: str) -> ssl.SSLContext:
    """Honours SSL_CERT_FILE and SSL_CERT_DIR, and nothing that the environment says of proxies."""
    if not origin.startswith("https:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, so no certificate is read.
    try:
        return httpx.create_ssl_context()
    except OSError:
        raise InputError("SSL_CERT_FILE names no readable file of PEM certificates. Check it, or unset it.") from None


def remedy_for(cause: object) -> str | None:
    """What to do about a failed connection, if the certificate was the cause."""
    untrusted = "CERTIFICATE_VERIFY_FAILED" in str(cause)
    return "Check the URL's host, or name its CA's certificate in SSL_CERT_FILE." if untrusted else None


def given_headers(texts: Iterable[str]) -> Headers:
    """Each text is `Name: value` or `Name: env:VARIABLE`. No error repeats what was given."""
    return tuple(_header(text, f"--header number {number}") for number, text in enumerate(texts, 1))


def _header(text: str, which: str) -> tuple[str, str]:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if not colon or not HEADER_NAME.fullmatch(name):
        raise InputError(f"{which} is no header. Write it as 'Name: value' or 'Name: env:VARIABLE'.")
    if name.lower() in _FRAMING:
        raise InputError(f"{which} gives the length of a body, which differs for each call. Leave it out.")
    if value.startswith("env:") and not (value := os.environ.get(value.removeprefix("env:").strip(), "").strip()):
        raise InputError(f"{which} names an environment variable that is not set, or is empty. Export it.")
    if not _VALUE.fullmatch(value):
        raise InputError(f"{which} has no value, or one that is not a line of ASCII. Check it.")
    return name.lower(), value


def secrets_in(headers: Headers) -> list[str]:
    """What a server may echo. A very short text cannot be told from data, so it is not searched for."""
    return [part for name, value in headers for part in _parts(name, value) if len(part) >= MIN_FOLLOWED_LENGTH]


def _parts(name: str, value: str) -> Iterator[str]:
    yield value
    scheme, _, credential = (part.strip() for part in value.partition(" "))
    if name == "cookie":
        yield from (pair.partition("=")[2].strip('" ') for pair in value.split(";"))
    elif " " not in credential:
        yield credential
    if scheme.lower() == "basic":
        with suppress(ValueError):
            pair = base64.b64decode(credential).decode()
            yield from (pair, pair.partition(":")[2])
