"""The application behind the recording proxy, and how headers change on the way to it and back."""

import base64
import re
import socket
from collections.abc import Iterable
from typing import TypeAlias

import httpx

from truetwin.errors import InputError
from truetwin.network.exchanges import READ_CODINGS
from truetwin.network.live import remedy_for, tls_context
from truetwin.values.urls import split_url

HeaderBytes: TypeAlias = list[tuple[bytes, bytes]]

CONNECT_SECONDS = 10

_HOP_BY_HOP = frozenset(
    {b"connection", b"keep-alive", b"proxy-connection", b"proxy-authenticate", b"proxy-authorization"}
    | {b"te", b"trailer", b"transfer-encoding", b"upgrade"}
)
_ORIGIN = re.compile(rb"(?:(?<![^<])(https?:)|^)//[^/?#\s>,]+", re.IGNORECASE)
_COOKIE_DOMAIN = re.compile(rb";\s*domain\s*=[^;]*", re.IGNORECASE)
_COOKIE_SECURE = re.compile(rb";\s*secure\s*(?=;|$)", re.IGNORECASE)
_NEEDS_SECURE = re.compile(rb"^__(?:secure|host)-|;\s*samesite\s*=\s*none", re.IGNORECASE)


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> HeaderBytes:
    pairs = [(name.lower(), value) for name, value in headers]
    dropped = {listed.strip() for name, value in pairs if name == b"connection" for listed in value.lower().split(b",")}
    if any(name == b"transfer-encoding" for name, _ in pairs):
        dropped.add(b"content-length")
    return [(name, value) for name, value in pairs if name not in _HOP_BY_HOP and name not in dropped]


def _moved(value: bytes, source: str, target: str) -> bytes:
    """A header that is a URL, or lists some in `<>`, with those on one origin put on another."""

    def moved(found: re.Match[bytes]) -> bytes:
        url = split_url(("" if found[1] else source.partition("//")[0]) + found[0].decode("latin-1"))
        return target.encode() if url and url.origin == source else found[0]

    return _ORIGIN.sub(moved, value)


def _readable_codings(accepted: bytes) -> bytes:
    kept = (
        coding
        for coding in accepted.split(b",")
        if coding.partition(b";")[0].strip().lower().decode("latin-1") in READ_CODINGS
    )
    return b",".join(kept).strip() or b"identity"


class Upstream:
    def __init__(self, text: str) -> None:
        """No message repeats the text, which may hold a password."""
        try:
            url = httpx.URL(text)
            parts = split_url(f"{url.scheme}://{url.netloc.decode()}")
        except (httpx.InvalidURL, ValueError):
            parts = None
        if parts is None or url.scheme not in ("http", "https") or url.query or url.fragment:
            raise InputError("the URL cannot be used. Give one such as http://localhost:8000/api, with no query.")
        self.origin = parts.origin
        self.base_path = url.raw_path.decode().rstrip("/?")
        self.url = httpx.URL(self.origin)
        self.tls = tls_context(self.origin)
        self._login = base64.b64encode(f"{url.username}:{url.password}".encode()) if url.userinfo else None

    def unreachable(self, cause: object) -> str:
        remedy = remedy_for(cause) or "Start the application, or check the URL."
        return f"{self.origin} cannot be reached ({cause}). {remedy}"

    def check(self) -> None:
        """Opens a connection, and makes no call."""
        host, secure = self.url.raw_host.decode(), self.url.scheme == "https"
        try:
            with socket.create_connection((host, self.url.port or (443 if secure else 80)), CONNECT_SECONDS) as opened:
                if secure:
                    self.tls.wrap_socket(opened, server_hostname=host).close()
        except (OSError, UnicodeError) as error:
            raise InputError(self.unreachable(getattr(error, "strerror", None) or error)) from None

    def request_headers(self, headers: HeaderBytes, proxy: str) -> HeaderBytes:
        sent = [(b"host", self.url.netloc)]
        for name, value in _end_to_end(headers):
            if name in (b"origin", b"referer"):
                sent.append((name, _moved(value, proxy, self.origin)))
            elif name not in (b"host", b"expect"):
                sent.append((name, _readable_codings(value) if name == b"accept-encoding" else value))
        if b"transfer-encoding" in dict(headers):
            sent.append((b"transfer-encoding", b"chunked"))
        if self._login and b"authorization" not in dict(headers):
            sent.append((b"authorization", b"Basic " + self._login))
        return sent

    def response_headers(self, headers: HeaderBytes, proxy: str) -> HeaderBytes:
        return [
            (name, self._cookie(value) if name == b"set-cookie" else _moved(value, self.origin, proxy))
            for name, value in _end_to_end(headers)
        ]

    def _cookie(self, value: bytes) -> bytes:
        """Without what would keep a client from sending it back to the proxy."""
        value = _COOKIE_DOMAIN.sub(b"", value)
        plain = self.url.scheme == "https" and not _NEEDS_SECURE.search(value)
        return _COOKIE_SECURE.sub(b"", value) if plain else value
