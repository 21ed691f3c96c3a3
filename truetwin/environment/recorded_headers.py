"""The headers that a model does not compute: those that never vary, and a client's validators."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from truetwin.environment.dialects.http import value_of
from truetwin.messages.http import NO_BODY, Headers, Request, Response

_OF_THE_RECORDED_BYTES = ("content-length", "content-encoding", "content-type", "transfer-encoding", "date")


class RecordedHeaders:
    """What every recorded answer of one tool has, for each status."""

    def __init__(self, method: str, responses: Iterable[Response]) -> None:
        self._constant: dict[int, Headers] = {}
        for response in responses:
            if response.status not in self._constant:
                self._constant[response.status] = _unlearned(response, method)
            elif shared := self._constant[response.status]:
                self._constant[response.status] = tuple(pair for pair in shared if pair in response.headers)
        self._names = {status: frozenset(dict(headers)) for status, headers in self._constant.items()}

    def added_to(self, response: Response) -> Response:
        constant = self._constant.get(response.status)
        if not constant:
            return response
        names = self._names[response.status]
        return replace(response, headers=(*[pair for pair in response.headers if pair[0] not in names], *constant))


def _unlearned(response: Response, method: str) -> Headers:
    """A model holds one value for a name. Only an answer to HEAD keeps the length of a body that is not served."""
    counts = Counter(name for name, _ in response.headers)
    learned = {name for name in value_of(replace(response, body=NO_BODY))["headers"] if counts[name] == 1}
    learned.update(("date",) if method == "HEAD" else _OF_THE_RECORDED_BYTES)
    return tuple(pair for pair in response.headers if pair[0] not in learned)


def matched_validator(request: Request, response: Response) -> tuple[str, str] | None:
    """The answer's header that the client says it already holds. Tags compare weakly, and a tag overrules a date."""
    asked, given = dict(request.headers), dict(response.headers)
    if "if-none-match" in asked:
        held = {tag.strip().removeprefix("W/") for tag in asked["if-none-match"].split(",")}
        return ("etag", given["etag"]) if "etag" in given and given["etag"].removeprefix("W/") in held else None
    since = asked.get("if-modified-since")
    return ("last-modified", since) if since and since == given.get("last-modified") else None
