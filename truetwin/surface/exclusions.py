"""Which groups of requests are not the application's API, and why."""

from collections.abc import Iterable, Sequence

from truetwin.messages.http import REDIRECT_STATUSES, WRITE_METHODS, Exchange, is_json_like
from truetwin.messages.manifest import ExclusionReason
from truetwin.surface.groups import RouteGroup
from truetwin.values.forms import is_urlencoded

_API_PREFIXES = ("/api/", "/apis/")
_PAGE_TYPES = frozenset(
    {"text/html", "application/xhtml+xml", "text/css", "application/wasm"}
    | {"text/javascript", "application/javascript", "application/x-javascript"}
)
_MEDIA_TYPES = ("image/", "font/", "audio/", "video/")
_ASSET_ENDINGS = (
    *(".js", ".mjs", ".css", ".map", ".htm", ".html"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico"),
    *(".woff", ".woff2", ".ttf", ".otf"),
)
_MIN_UPLOAD = 4
"""Bytes. A shorter answer, such as `ok`, may stand in any request by chance."""


def uploads_of(exchanges: Iterable[Exchange]) -> list[bytes]:
    """The bodies of requests that may hold a file."""
    requests = (exchange.request for exchange in exchanges if exchange.request.body.kind in ("text", "bytes"))
    return [request.body.data for request in requests if not is_urlencoded(request.body.text, request.content_type)]


def exclusion_reason(group: RouteGroup, primary_origin: str, uploads: Sequence[bytes]) -> ExclusionReason | None:
    """None for a group that becomes a tool."""
    if group.origin != primary_origin:
        return "other-origin"
    path = group.samples[0].exchange.request.path
    if path.startswith(_API_PREFIXES):
        return None
    content_types = group.content_types()
    if any(map(is_json_like, content_types)) or _is_bodiless_write(group) or _is_redirect(group):
        return None
    if uploads and _gives_back(group, uploads):
        return None
    has_asset_type = any(kind in _PAGE_TYPES or kind.startswith(_MEDIA_TYPES) for kind in content_types)
    return "ui-page-or-asset" if has_asset_type or path.lower().endswith(_ASSET_ENDINGS) else "non-json"


def _gives_back(group: RouteGroup, uploads: Sequence[bytes]) -> bool:
    answers = (sample.exchange.response for sample in group.samples)
    contents = (answer.body.data for answer in answers if answer and answer.ok)
    return any(len(content) >= _MIN_UPLOAD and content in upload for content in contents for upload in uploads)


def _is_redirect(group: RouteGroup) -> bool:
    """Of a call. A browser that asks for a page or an asset says so in `Accept`, or by the file's name."""
    request = group.samples[0].exchange.request
    answers = [sample.exchange.response for sample in group.samples if sample.exchange.response]
    accepted = dict(request.headers).get("accept", "")
    wants_page = accepted.startswith((*_PAGE_TYPES, *_MEDIA_TYPES)) or request.path.lower().endswith(_ASSET_ENDINGS)
    redirects = all(answer.status in REDIRECT_STATUSES and "location" in dict(answer.headers) for answer in answers)
    return bool(answers) and redirects and not wants_page


def _is_bodiless_write(group: RouteGroup) -> bool:
    answers = [sample.exchange.response for sample in group.samples if sample.exchange.response]
    return (
        group.method in WRITE_METHODS
        and any(answer.ok for answer in answers)
        and all(answer.status in (204, 205) or answer.body.kind == "none" for answer in answers)
    )
