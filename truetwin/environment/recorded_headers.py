"""The headers that a model does not compute: those that never vary, and a client's validators."""

from collections.abc import Iterable

from msgspec.structs import replace

from truetwin.environment.dialect import value_of
from truetwin.messages.http import NO_BODY, Headers, Request, Response

_OF_THE_RECORDED_BYTES = ("content-length", "content-encoding", "content-type", "transfer-encoding", "date")


class RecordedHeaders:
    """What every recorded answer of one tool has, for each status."""

    def __init__(self, responses: Iterable[Response]) -> None:
        self._constant: dict[int, Headers] = {}
        for response in responses:
            if response.status not in self._constant:
                learned = {*value_of(replace(response, body=NO_BODY))["headers"], *_OF_THE_RECORDED_BYTES}
                self._constant[response.status] = tuple(pair for pair in response.headers if pair[0] not in learned)
            elif shared := self._constant[response.status]:
                self._constant[response.status] = tuple(pair for pair in shared if pair in response.headers)

    def added_to(self, response: Response) -> Response:
        constant = self._constant.get(response.status)
        return replace(response, headers=response.headers + constant) if constant else response


def matched_validator(request: Request, response: Response) -> tuple[str, str] | None:
    """The answer's header that the client says it already holds. Tags compare weakly, and a tag overrules a date."""
    asked, given = dict(request.headers), dict(response.headers)
    if "if-none-match" in asked:
        held = {tag.strip().removeprefix("W/") for tag in asked["if-none-match"].split(",")}
        return ("etag", given["etag"]) if "etag" in given and given["etag"].removeprefix("W/") in held else None
    since = asked.get("if-modified-since")
    return ("last-modified", since) if since and since == given.get("last-modified") else None
