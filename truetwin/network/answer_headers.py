"""Which of an answer's headers are served: all that describe it, and none that would lead a client elsewhere."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from truetwin.messages.http import Headers, Response
from truetwin.values.secrets import is_credential_header

_WITHHELD = re.compile(
    # They describe the recorded connection and bytes.
    r"connection|keep-alive|te|trailer|transfer-encoding|upgrade|via|date|server|status|accept-ranges|proxy-.*"
    r"|content-(type|length|encoding|md5|digest)|(repr-)?digest|:.*"
    # They give orders to a cache, a browser or a proxy.
    r"|age|expires|pragma|vary|(.*-)?cache-control|surrogate-.*|alt-svc|refresh|clear-site-data|nel|report-to"
    r"|reporting-endpoints|strict-transport-security|public-key-pins.*|expect-ct|(access-control|cross-origin)-.*"
    r"|content-security-policy.*|(permissions|feature|referrer)-policy|x-(content-type|frame)-options|x-xss-protection"
    r"|x-accel-.*|x-.*send-?file.*|x-reproxy-.*"
    # They are ours.
    r"|truetwin-.*|mcp-.*"
)
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*:|[/\\]{2}", re.IGNORECASE)
_LINK = re.compile(r'<([^<>]*)>(?:[^,"<]|"[^"]*")*')
_URL = re.compile(r"[a-z]{2,16}://[^\s\"'<>,;]*", re.IGNORECASE)
_SAFE_IN_A_URL = "%/:?#[]@!$&'()*+,;=\\"

MAX_HEADER_VALUE = 8192
"""Common proxies refuse an answer with a longer line."""


def served_headers(response: Response, stand_in: str) -> Headers:
    """For an answer whose links have been moved to `stand_in`. A repeated header stays repeated."""
    return tuple(
        (name, value)
        for name, recorded in response.headers
        if _NAME.fullmatch(name) and not _WITHHELD.fullmatch(name) and not is_credential_header(name)
        if len(recorded) <= MAX_HEADER_VALUE and not _CONTROL.search(recorded)
        for value in _staying(name, recorded.strip(), stand_in)
    )


def _staying(name: str, value: str, stand_in: str) -> Iterator[str]:
    """What of the value leads to no other host."""
    if name in ("location", "content-location"):
        if _stays(url := quote(value, _SAFE_IN_A_URL), stand_in):
            yield url
    elif name == "link":
        if links := [link[0].strip() for link in _LINK.finditer(value) if _stays(link[1], stand_in)]:
            yield ", ".join(links)
    elif all(_stays(url, stand_in) for url in _URL.findall(value)):
        yield value


def _stays(url: str, stand_in: str) -> bool:
    url = "".join(url.split())
    own = rf"(?:{stand_in.partition(':')[0]}:)?//{re.escape(stand_in.partition('://')[2])}(?:[/?#]|$)"
    return not _ABSOLUTE.match(url) or re.match(own, url) is not None
