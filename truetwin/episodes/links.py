"""Links to the recorded application, which must lead to the stand-in when they are served."""

import ipaddress
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from urllib.parse import quote, urljoin

from msgspec.structs import replace

from truetwin.messages.base import Frozen
from truetwin.messages.http import Body, Exchange, Request, Response, essence_of
from truetwin.values.jsonvalue import Json, dumps, loads
from truetwin.values.names import words_of
from truetwin.values.urls import split_url
from truetwin.values.vocabulary import LINK_WORDS

NOWHERE = "http://app-7c41.internal"
"""The twin's origin in the results of tools, whose clients may have no HTTP address for it.

It reads as an ordinary private address. No public name ends in `.internal`, and no network is likely to have this one.
"""

MIN_SHARED_PATHS = 2
"""Another site may have one path in common with the application, such as `/users`."""

_COLON = r"(?::|%(?:25){0,3}3a|\\{1,8}u003a|&\#(?:58|x3a);|&colon;)"
_SLASH = r"(?:\\{0,8}/|%(?:25){0,3}2f|\\{1,8}(?:u002f|x2f)|&\#(?:47|x2f);|&sol;)"
_HOST_END = r"(?![\w@-]|\.\w)"
_PLAIN_LINK = re.compile(r"https?://[^\s\"'<>\\]+")
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]", "0.0.0.0")
_ESCAPED_ASCII = re.compile(r"\\u00[2-7]")
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*:|[/\\]{2}", re.IGNORECASE)
_LINK_TARGET = re.compile(r"(?<=<)[^<>]*(?=>)")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def base_path_of(address: str) -> str:
    """Empty for an address that is only an origin."""
    return "".join(address.partition("://")[2].partition("/")[1:])


def stays_at(url: str, address: str) -> bool:
    """Whether a link leads to no other origin, and to nothing beside the address's path."""
    url = "".join(url.split())
    if not _ABSOLUTE.match(url):
        return True
    scheme, _, rest = address.partition(":")
    url = url.removeprefix(f"{scheme}:")
    return url.startswith(rest) and url[len(rest) : len(rest) + 1] in "/?#"


@lru_cache(maxsize=64)
def _patterns(origins: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For the origins' hosts, which are quick to look for, and for whole links to them."""
    authorities = dict.fromkeys(pattern for origin in origins if origin for pattern in _authority_patterns(origin))
    hosts = re.compile("|".join(authorities) or "(?!)", re.IGNORECASE)
    initials = re.escape("".join(origin.partition("://")[2][:1] for origin in origins))
    return hosts, re.compile(
        rf"(?=[hw/\\%&l10\[{initials}])"  # Only for speed: most places fail at their first character.
        rf"(?:(?:(?P<scheme>http|ws)s?(?P<colon>{_COLON}))?(?P<slashes>{_SLASH}{{2}})(?:[\w.:%~-]{{1,256}}@)?"
        rf"|(?<![\w.@/-]))(?:{hosts.pattern}){_HOST_END}(?(slashes)|(?={_SLASH}))",
        re.IGNORECASE,
    )


def _sign_of(origin: str) -> str:
    """A piece of text, in lower case, that every link to the origin has, however it is escaped."""
    host, port = _host_and_port(origin)
    return (port or "") if _is_local(host) else max(re.split("[^a-z0-9]", host.lower()), key=len)


class Mover:
    """Moves the links to some origins to another address, and keeps their escapes: URL's, JSON's or HTML's.

    A host is the same under any scheme and port, except loopback, where each port is another program. `base` is a path
    that the links have after their origin, or start with, and lose.
    """

    def __init__(self, origins: Sequence[str], target: str, base: str = "") -> None:
        self.target = target
        self._scheme, _, self._authority = target.partition("://")
        self._hosts, self._link = _patterns(tuple(origins))
        self._base = base.split("/")[1:]
        self._signs = [*map(_sign_of, filter(None, origins)), *(segment.lower() for segment in self._base[-1:])]

    def _may_have_link(self, text: str) -> bool:
        """Most texts have none, and this tells so many times faster than the patterns can."""
        return any(map(text.lower().__contains__, self._signs))

    def text(self, text: str) -> str:
        if not self._may_have_link(text):
            return text
        if self._base and self._base[-1] in text:
            path = "".join(_SLASH + re.escape(segment) for segment in self._base)
            text = re.sub(rf"""(?i)(^|["=]|{self._hosts.pattern}){path}(?={_SLASH}|[?#&"]|$)""", r"\1", text)
        return self._link.sub(self._moved, text) if self._hosts.search(text) else text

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
        if not request.query and not request.body.text and "%" not in request.path:
            return request
        return replace(
            request,
            path=self.text(request.path) if "%" in request.path else request.path,
            query=request.query and self.text(request.query),
            body=self.body(request.body, request.content_type),
        )

    def response(self, response: Response) -> Response:
        headers = response.headers
        if self._may_have_link(" ".join([value for _, value in headers])):
            headers = tuple((name, self.text(value)) for name, value in headers)
        return replace(response, body=self.body(response.body, response.content_type), headers=headers)


def _host_and_port(origin: str) -> tuple[str, str | None]:
    host, port = re.fullmatch(r"(.*?)(?::([0-9]+))?", origin.partition("://")[2]).groups()  # type: ignore[union-attr]
    return host, port


def _is_local(host: str) -> bool:
    return is_loopback(host.strip("[]")) or host in _LOOPBACK_NAMES


def _authority_patterns(origin: str) -> list[str]:
    host, port = _host_and_port(origin)
    if not _is_local(host):
        return [rf"{_spellings(host)}(?:{_COLON}[0-9]{{1,5}})?"]
    usual = "443" if origin.startswith("https:") else "80"
    ending = f"{_COLON}{port}" if port else rf"(?:{_COLON}{usual})?(?!{_COLON}[0-9])"
    return [_spellings(name) + ending for name in dict.fromkeys((host, *_LOOPBACK_NAMES))]


def _spellings(host: str) -> str:
    return "".join(char if char.isalnum() else f"(?:{re.escape(char)}|%{ord(char):02x})" for char in host)


@lru_cache(maxsize=4096)
def _outward(origins: tuple[str, ...], address: str) -> Mover:
    return Mover(origins, address)


@lru_cache(maxsize=4096)
def _inward(address: str, origin: str) -> Mover:
    base = base_path_of(address)
    return Mover([address.removesuffix(base)], origin, base)


def with_paths_under(base: str, response: Response, path: str, is_route: Callable[[str], bool]) -> Response:
    """For an application that is served under `base`: its links without an origin would lead out from there.

    `path` is the request's. A text in a body is such a link if it stands under a link's name, and names a route.
    """

    def under(link: str) -> str:
        link = re.sub(r"[\t\r\n]", "", link).strip()
        return link if _ABSOLUTE.match(link) else base + "/" + urljoin("/" + path.lstrip("/"), link).lstrip("/")

    def in_header(name: str, value: str) -> str:
        if name in ("location", "content-location"):
            return under(value)
        if name == "link":
            return _LINK_TARGET.sub(lambda target: under(target[0]), value)
        return str(in_value(value, True))

    def in_value(value: Json, is_link: bool) -> Json:
        if type(value) is dict:
            return {name: in_value(member, is_link or _is_link_name(name)) for name, member in value.items()}
        if type(value) is list:
            return [in_value(item, is_link) for item in value]
        is_path = is_link and type(value) is str and value.startswith("/") and not _ABSOLUTE.match(value)
        return base + value if is_path and is_route(re.split("[?#]", value)[0]) else value

    body = response.body
    if body.kind == "json" and ('"/' in body.text or '"\\/' in body.text):
        value = body.peek()
        moved = in_value(value, False)
        body = body if moved == value else Body.of_json(moved)
    headers = [(name, in_header(name, text) if _is_link_name(name) else text) for name, text in response.headers]
    return replace(response, body=body, headers=tuple(headers))


@lru_cache(maxsize=4096)
def _is_link_name(name: str) -> bool:
    return name == "@id" or not LINK_WORDS.isdisjoint(words_of(name))


class OwnOrigins(Frozen, frozen=True):
    """Those by which an application names itself, the most linked first."""

    origins: tuple[str, ...]

    def outward(self, address: str) -> Mover:
        """For answers. The address may have a path."""
        return _outward(self.origins, address)

    def inward(self, address: str) -> Mover:
        """For requests, in which a client sends back a link that it was given."""
        return _inward(address, self.origins[0])


def own_origins(exchanges: Sequence[Exchange], origin: str) -> OwnOrigins:
    """An application behind a proxy has a second name, known by its links to recorded paths."""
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
    return OwnOrigins(tuple(name for name, _ in links.most_common() if name in own))
