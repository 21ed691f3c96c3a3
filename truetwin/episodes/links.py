"""Links to the recorded application, which must lead to the stand-in when they are served."""

import ipaddress
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote

from msgspec.structs import replace

from truetwin.messages.http import Body, Exchange, Request, Response, essence_of
from truetwin.values.jsonvalue import Json, dumps, loads
from truetwin.values.urls import split_url

NOWHERE = "http://truetwin.invalid"
"""The stand-in's origin over MCP, whose clients may have no HTTP address for it. The name can never resolve."""

MIN_SHARED_PATHS = 2
"""Another site may have one path in common with the application, such as `/users`."""

_COLON = r"(?::|%(?:25){0,3}3a|\\{1,8}u003a|&\#(?:58|x3a);|&colon;)"
_SLASH = r"(?:\\{0,8}/|%(?:25){0,3}2f|\\{1,8}(?:u002f|x2f)|&\#(?:47|x2f);|&sol;)"
_HOST_END = r"(?![\w@-]|\.\w)"
_PLAIN_LINK = re.compile(r"https?://[^\s\"'<>\\]+")
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]", "0.0.0.0")
_ESCAPED_ASCII = re.compile(r"\\u00[2-7]")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Mover:
    """Moves the links to some origins to another origin, and keeps their escapes: URL's, JSON's or HTML's.

    A host is the same under any scheme and port, except loopback, where each port is another program.
    """

    def __init__(self, origins: Sequence[str], target: str) -> None:
        self._scheme, _, self._authority = target.partition("://")
        authorities = dict.fromkeys(pattern for origin in origins if origin for pattern in _authority_patterns(origin))
        self._hint = re.compile("|".join(authorities) or "(?!)", re.IGNORECASE)
        initials = re.escape("".join(origin.partition("://")[2][:1] for origin in origins))
        self._link = re.compile(
            rf"(?=[hw/\\%&l10\[{initials}])"  # Only for speed: most places fail at their first character.
            rf"(?:(?:(?P<scheme>http|ws)s?(?P<colon>{_COLON}))?(?P<slashes>{_SLASH}{{2}})(?:[\w.:%~-]{{1,256}}@)?"
            rf"|(?<![\w.@/-]))(?:{self._hint.pattern}){_HOST_END}(?(slashes)|(?={_SLASH}))",
            re.IGNORECASE,
        )

    def text(self, text: str) -> str:
        return self._link.sub(self._moved, text) if self._hint.search(text) else text

    def _moved(self, link: re.Match[str]) -> str:
        slashes, authority = link["slashes"], self._authority
        if slashes is None:
            # With no scheme, a name such as `shop` in `shop/cart` is as likely a word.
            return authority if re.search("[.:]", link[0]) else link[0]
        for _ in range(slashes.count("25") // 2 + 1 if slashes.startswith("%") else 0):
            authority = quote(authority, safe="")
        if link["scheme"] is None:
            return slashes + authority
        return link["scheme"].lower() + "s" * (self._scheme == "https") + link["colon"] + slashes + authority

    def value(self, value: Json) -> Json:
        text = dumps(value)
        moved = self.text(text)
        return value if moved == text else loads(moved)

    def body(self, body: Body, content_type: str | None) -> Body:
        """Binary data stays as it is, since a link of another length would damage it."""
        if body.kind == "bytes":
            is_text = (essence_of(content_type) or "").startswith("text/")
            return Body.of_bytes(self.text(body.data.decode("latin-1")).encode("latin-1"), None) if is_text else body
        text = dumps(body.value) if body.kind == "json" and _ESCAPED_ASCII.search(body.text) else body.text
        moved = self.text(text)
        return body if moved == text else Body(body.kind, moved)

    def request(self, request: Request) -> Request:
        return replace(
            request,
            path=self.text(request.path) if "%" in request.path else request.path,
            query=request.query and self.text(request.query),
            body=self.body(request.body, request.content_type),
        )

    def response(self, response: Response) -> Response:
        headers = tuple((name, self.text(value)) for name, value in response.headers)
        return replace(response, body=self.body(response.body, response.content_type), headers=headers)


def _authority_patterns(origin: str) -> list[str]:
    scheme, _, authority = origin.partition("://")
    host, port = re.fullmatch(r"(.*?)(?::([0-9]+))?", authority).groups()  # type: ignore[union-attr]
    if not is_loopback(host.strip("[]")) and host not in _LOOPBACK_NAMES:
        return [rf"{_spellings(host)}(?:{_COLON}[0-9]{{1,5}})?"]
    usual = "443" if scheme == "https" else "80"
    ending = f"{_COLON}{port}" if port else rf"(?:{_COLON}{usual})?(?!{_COLON}[0-9])"
    return [_spellings(name) + ending for name in dict.fromkeys((host, *_LOOPBACK_NAMES))]


def _spellings(host: str) -> str:
    return "".join(char if char.isalnum() else f"(?:{re.escape(char)}|%{ord(char):02x})" for char in host)


@lru_cache(maxsize=64)
def _mover(origins: tuple[str, ...], target: str) -> Mover:
    return Mover(origins, target)


class Links:
    """The origins by which a capture's application names itself."""

    def __init__(self, exchanges: Sequence[Exchange], origin: str) -> None:
        self._origins = _own_origins([call for call in exchanges if call.request.origin == origin], origin)

    def outward(self, stand_in: str) -> Mover:
        """For answers."""
        return _mover(self._origins, stand_in)

    def inward(self, stand_in: str) -> Mover:
        """For requests, in which a client sends back a link that it was given."""
        return _mover((stand_in,), self._origins[0])


def _own_origins(exchanges: Sequence[Exchange], origin: str) -> tuple[str, ...]:
    """The most linked first. An application behind a proxy has a second name, known by its links to recorded paths."""
    recorded = {call.request.path for call in exchanges} - {"/"}
    links: Counter[str] = Counter({origin: 0})
    shared: defaultdict[str, set[str]] = defaultdict(set)
    own = {origin}
    for call in exchanges:
        if call.response is None:
            continue
        texts = [call.response.body.text.replace("\\/", "/"), *(value for _, value in call.response.headers)]
        for url in filter(None, map(split_url, _PLAIN_LINK.findall(" ".join(texts)))):
            links[url.origin] += 1
            if url.path in recorded:
                shared[url.origin].add(url.path)
                if url.path == call.request.path or len(shared[url.origin]) >= MIN_SHARED_PATHS:
                    own.add(url.origin)
    return tuple(name for name, _ in links.most_common() if name in own)
