"""Recorded HTTP, as every capture format is read."""

import base64
import re
from bisect import bisect_right
from collections.abc import Hashable
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Literal, Self, TypeAlias, TypeVar

from truetwin.messages.base import Frozen
from truetwin.values import jsonvalue
from truetwin.values.jsonvalue import Json
from truetwin.values.urls import canonical_query

Headers: TypeAlias = tuple[tuple[str, str], ...]
"""Names in lower case, in recorded order. A repeated header appears once for each value."""

BodyKind: TypeAlias = Literal["none", "json", "text", "bytes", "unrecorded", "cut"]
Unusable: TypeAlias = Literal[
    "url-redacted", "url-unparseable", "request-unavailable", "method-unavailable", "not-http", "other-origin"
]

READ_METHODS = ("GET", "HEAD", "OPTIONS")
BODY_METHODS = ("POST", "PUT", "PATCH")
WRITE_METHODS = ("POST", "PUT", "PATCH", "DELETE")
STATUSES = range(100, 1000)
BODILESS_STATUSES = (204, 205, 304)
REDIRECT_STATUSES = (301, 302, 303, 307, 308)
REPLAY_LIMIT = 256 * 1024
"""The largest body, in bytes, that an environment holds in its state or serves whole."""
JSON_TYPE = "application/json"
URLENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

_JSON_TYPE = re.compile(r"application/(?:.*\+json|json(?:-rpc)?|x-[a-z]+-json(?:-[0-9.]+)?)")


@lru_cache(maxsize=256)
def essence_of(content_type: str | None) -> str | None:
    """The lower-case `type/subtype` of a content type, or None if it has none."""
    essence = (content_type or "").partition(";")[0].strip().lower()
    kind, _, subtype = essence.partition("/")
    return essence if kind and subtype and "/" not in subtype and " " not in essence else None


@lru_cache(maxsize=256)
def declares_json(content_type: str | None) -> bool:
    return _JSON_TYPE.fullmatch(essence_of(content_type) or "") is not None


@lru_cache(maxsize=256)
def is_json_like(content_type: str | None) -> bool:
    return declares_json(content_type) or essence_of(content_type) in ("text/plain", "text/markdown")


class Body(Frozen, frozen=True, dict=True, omit_defaults=True):
    """A body's text: JSON or plain as recorded, or base64 for `bytes`. `unrecorded` is never the same as `none`."""

    kind: BodyKind = "none"
    text: str = ""

    @classmethod
    def of_json(cls, value: Json) -> Self:
        return cls("json", jsonvalue.dumps(value))

    @classmethod
    def of_text(cls, text: str, content_type: str | None) -> Self:
        """JSON if the type allows it and the text parses; else plain text."""
        if not text:
            return cls()
        encodable = jsonvalue.well_formed(text)
        if is_json_like(content_type):
            try:
                value = jsonvalue.loads(encodable)
            except ValueError:
                pass
            else:
                # Plain text such as a version, `1.10`, also parses, and must not be read as a number.
                if declares_json(content_type) or not jsonvalue.is_scalar(value):
                    body = cls("json", encodable)
                    body.__dict__["value"] = value
                    return body
        if encodable != text:
            return cls.of_bytes(text.encode("utf-8", "surrogatepass"), content_type)
        return cls("text", text)

    @classmethod
    def of_bytes(cls, data: bytes, content_type: str | None) -> Self:
        try:
            return cls.of_text(data.decode(), content_type)
        except UnicodeDecodeError:
            return cls("bytes", base64.b64encode(data).decode())

    @cached_property
    def value(self) -> Json:
        """The parsed value of a JSON body; None for any other."""
        return jsonvalue.loads(self.text) if self.kind == "json" else None

    def peek(self) -> Json:
        """The parsed value, which is not kept unless it already was."""
        return self.__dict__["value"] if "value" in self.__dict__ else Body(self.kind, self.text).value

    def forget_value(self) -> None:
        """Give back the memory of the parsed value until it is next needed."""
        self.__dict__.pop("value", None)

    @property
    def content(self) -> Json:
        """The parsed value, or else the text."""
        return self.value if self.kind == "json" else self.text

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.text) if self.kind == "bytes" else self.text.encode()

    @property
    def is_known(self) -> bool:
        return self.kind not in ("unrecorded", "cut")

    @property
    def is_large(self) -> bool:
        return len(self.data) > REPLAY_LIMIT

    def same_as(self, other: "Body") -> bool:
        """Whether both are known and hold the same content, JSON spelling aside."""
        if self.kind == other.kind == "json":
            return jsonvalue.same(self.value, other.value)
        return self.is_known and self == other


NO_BODY = Body()
UNRECORDED = Body("unrecorded")


def canonical(body: Body, content_type: str | None) -> Body:
    """A form with its fields in one order, and a multipart body with one boundary."""
    if body.kind != "text" or not content_type:
        return body
    if essence_of(content_type) == URLENCODED:
        return Body("text", canonical_query(body.text))
    boundary = content_type.partition("boundary=")[2].partition(";")[0].strip('" ')
    return Body("text", body.text.replace(f"--{boundary}", "--")) if boundary else body


class Request(Frozen, frozen=True, omit_defaults=True):
    """A request whose path and query are as recorded, still percent-encoded."""

    method: str
    path: str
    query: str | None = None
    """Without the `?`; None if the URL had none."""
    origin: str = ""
    headers: Headers = ()
    content_type: str | None = None
    body: Body = NO_BODY

    @property
    def target(self) -> str:
        return self.path if self.query is None else f"{self.path}?{self.query}"

    @property
    def body_key(self) -> Hashable:
        """Equal for two requests whose known bodies hold the same content."""
        body = canonical(self.body, self.content_type)
        return body.kind, jsonvalue.fingerprint(body.value) if body.kind == "json" else body.text

    def same_body(self, other: "Request") -> bool:
        return canonical(self.body, self.content_type).same_as(canonical(other.body, other.content_type))


class Response(Frozen, frozen=True, omit_defaults=True):
    status: int
    content_type: str | None = None
    body: Body = NO_BODY
    """Of a 304, the cached body if the recorder kept it. The server sent none."""
    headers: Headers = ()
    prefix: str = ""
    """What stands before a JSON body to keep other sites from running it, such as `)]}'` and a line break."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


AnyMessage = TypeVar("AnyMessage", Request, Response)


class Exchange(Frozen, frozen=True, omit_defaults=True):
    """A record with a usable request line, and its answer if it got one."""

    ordinal: int
    request: Request
    response: Response | None = None
    started: int | None = None
    """Nanoseconds since the epoch."""
    elapsed: int | None = None
    """Nanoseconds."""
    notes: tuple[str, ...] = ()
    """What was odd about the record."""


class UnusableRecord(Frozen, frozen=True):
    """A record that cannot be made as a call."""

    ordinal: int
    reason: Unusable
    started: int | None = None
    method: str | None = None
    notes: tuple[str, ...] = ()


class Recording(Frozen, frozen=True):
    """One capture or probe file, with its records in file order."""

    label: str
    """The file's base name."""
    sha256: str
    format: str
    records: tuple[Exchange | UnusableRecord, ...]
    warnings: tuple[str, ...] = ()
    evidence_id: str | None = None
    restarts: tuple[int, ...] = ()
    """Where several captures are joined: the first ordinal of each but the first."""

    def capture_of(self, ordinal: int) -> int:
        return bisect_right(self.restarts, ordinal)

    @property
    def exchanges(self) -> list[Exchange]:
        return [record for record in self.records if isinstance(record, Exchange)]

    def timeline(self) -> list[Exchange | UnusableRecord]:
        """The records by start time, then ordinal; by ordinal alone when any lacks a start."""
        if None in map(attrgetter("started"), self.records):
            return sorted(self.records, key=attrgetter("ordinal"))
        by_start = sorted(self.records, key=attrgetter("started", "ordinal"))
        return sorted(by_start, key=lambda record: self.capture_of(record.ordinal)) if self.restarts else by_start
