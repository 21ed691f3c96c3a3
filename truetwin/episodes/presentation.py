"""What a client is shown of a call: the application's part, and nothing of how the twin came by it."""

import re
from functools import lru_cache
from urllib.parse import quote

from truetwin.environment.learned import ANSWER_TOO_LARGE, STATE_TOO_LARGE
from truetwin.episodes.links import stays_at
from truetwin.messages.calls import Refusal
from truetwin.messages.http import HEADER_NAME, REPLAY_LIMIT, Body, Headers, Request, Response
from truetwin.values.jsonvalue import Json
from truetwin.values.secrets import is_credential_header
from truetwin.values.urls import values_by_name

MAX_HEADER_VALUE = 8192
"""Common proxies refuse an answer with a longer line."""
MAX_LINE = 1024
"""Of a content type or a request line in a result."""

_WORDINGS = (
    (re.compile(r"what the (?:query name|argument) (.*) does here"), r"The parameter \1 is not supported."),
    (re.compile(r"what this value of (.*) does here"), r"This value of \1 is not supported."),
    (re.compile(r"/body is (a JSON [a-z ]+)"), r"The body must be \1."),
    (re.compile(r"^Invalid arguments: .*"), r"\g<0>"),
    (re.compile(r"^No such entity"), "There is no such item."),
)
"""For the reasons from which an agent can learn what to send instead."""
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
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_LINK = re.compile(r'<([^<>]*)>(?:[^,"<]|"[^"]*")*')
_URL = re.compile(r"[a-z]{2,16}://[^\s\"'<>,;]*", re.IGNORECASE)
_SAFE_IN_A_URL = "%/:?#[]@!$&'()*+,;=\\"


def observation_of(response: Response, address: str) -> Json:
    """An answer as a tool gives it to a model."""
    body, content_type = response.body, response.content_type and response.content_type[:MAX_LINE]
    shown = {"status": response.status, "content_type": content_type, "body": _content(body)}
    if body.kind == "bytes":
        shown["body_encoding"] = "base64"
    if body.is_large:
        shown["truncated"] = True
    if headers := headers_of(response, address):
        shown["headers"] = headers
    return shown


def headers_of(response: Response, address: str) -> dict[str, str]:
    return {name: ", ".join(values) for name, values in values_by_name(served_headers(response, address)).items()}


def _content(body: Body) -> Json:
    if not body.is_known:
        return None
    if not body.is_large:
        return body.peek() if body.kind == "json" else body.text
    if body.kind == "bytes":
        return body.text[: REPLAY_LIMIT // 3 * 4]
    return body.data[:REPLAY_LIMIT].decode(errors="ignore")


def problem(code: str, category: str, message: str, *, retryable: bool = False) -> Json:
    """Why a call has no answer, in the one shape that MCP and HTTP share."""
    cause = {"code": code, "category": category, "message": message}
    return cause | {"retryable": retryable, "remediation": None, "details": {}}


def problem_of(refusal: Refusal, request: Request | None) -> Json:
    """In the words of an application that does not support the call. Without a request, the arguments were at fault."""
    if refusal in (STATE_TOO_LARGE, ANSWER_TOO_LARGE):
        return problem("resource_constraint", refusal.category, refusal.message)
    if request is None:
        return problem("invalid_request", refusal.category, refusal.message)
    reworded = (found.expand(wording) for reason, wording in _WORDINGS if (found := reason.search(refusal.message)))
    return problem("invalid_request", refusal.category, next(reworded, "This request is not supported."))


def served_headers(response: Response, address: str) -> Headers:
    """All that describe the answer, and none that would lead a client away from `address`, to which its links have
    been moved. A repeated header stays repeated."""
    return tuple(
        [pair for name, value in response.headers if _is_served(name) for pair in _staying(name, value, address)]
    )


@lru_cache(maxsize=1024)
def _is_served(name: str) -> bool:
    return bool(HEADER_NAME.fullmatch(name)) and not _WITHHELD.fullmatch(name) and not is_credential_header(name)


def _staying(name: str, recorded: str, address: str) -> Headers:
    """The header with what of its value leads to no other host, or nothing."""
    if len(recorded) > MAX_HEADER_VALUE or _CONTROL.search(recorded):
        return ()
    value = recorded.strip()
    if name in ("location", "content-location"):
        value = quote(value, _SAFE_IN_A_URL)
        stays = stays_at(value, address)
    elif name == "link":
        value = ", ".join(link[0].strip() for link in _LINK.finditer(value) if stays_at(link[1], address))
        stays = bool(value)
    else:
        stays = "://" not in value or all(stays_at(url, address) for url in _URL.findall(value))
    return ((name, value),) if stays else ()
