"""What a learned environment takes from each tool's records beside its model, so that it needs no recording."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from truetwin.environment.data.shapes import shapes_of
from truetwin.environment.dialects.http import value_of
from truetwin.environment.language.store import texts_of
from truetwin.environment.model import Model
from truetwin.messages.base import Frozen
from truetwin.messages.http import NO_BODY, Exchange, Headers, Recording, Request, Response
from truetwin.values.jsonvalue import Json
from truetwin.values.stand_ins import PREFIX, REFUSED, is_stand_in
from truetwin.values.urls import query_of, query_pairs

_OF_THE_RECORDED_BYTES = ("content-length", "content-encoding", "content-type", "transfer-encoding", "date")
_NUMBER = re.compile(r"[0-9]+")
_DIGEST_LENGTH = 12


class ToolFacts(Frozen, frozen=True):
    headers: dict[int, Headers] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """For each status, those that every answer has and that the model does not compute."""
    keys: dict[str, str] = {}  # noqa: RUF012
    """For each query name that held a credential, the stand-in of one that was not refused."""
    is_large: bool = False
    """Whether the application itself went past the limit on an answer's size."""
    lacks_body: bool = False
    """Whether some success was recorded without its body."""
    shown: frozenset[str] = frozenset()
    """The keys of the starting entities that its answers hold."""
    answers: frozenset[str] = frozenset()
    """Of a GET, the digests of its bodies."""

    def with_headers(self, response: Response) -> Response:
        constant = self.headers.get(response.status)
        if not constant:
            return response
        names = dict(constant)
        return replace(response, headers=(*[pair for pair in response.headers if pair[0] not in names], *constant))

    def with_keys(self, request: Request) -> Request:
        """Nobody is authorised, so any key will do. A stand-in stays, and is answered as it was in the capture."""
        pairs = query_pairs(request.query)
        known = [
            (name, self.keys.get(name, value) if value and not is_stand_in(value) else value) for name, value in pairs
        ]
        return request if known == pairs else replace(request, query=query_of(known))

    def has_answered(self, body: Json) -> bool:
        return _digest(body) in self.answers


NEVER_RECORDED = ToolFacts()


class RecordedFacts(Frozen, frozen=True):
    seed: str
    """From which fresh values are made: the capture's Evidence id, or else its SHA-256."""
    tools: dict[str, ToolFacts]

    def of(self, tool: str) -> ToolFacts:
        return self.tools.get(tool, NEVER_RECORDED)


def recorded_facts(capture: Recording, model: Model) -> RecordedFacts:
    exchanges, shapes = {exchange.ordinal: exchange for exchange in capture.exchanges}, shapes_of(model)
    keys = (row.fields.get(field) for row in model.rows for field in shapes[row.type].key[:1])
    key_texts = frozenset(text for key in keys for text in texts_of(key)[:1])
    tools = {}
    for name, operation in (model.operations | model.analogies).items():
        if own := [exchanges[ordinal] for ordinal in operation.tool.record_ordinals if ordinal in exchanges]:
            tools[name] = _tool_facts(operation.tool.method, own, key_texts)
    return RecordedFacts(capture.evidence_id or capture.sha256, tools)


def _tool_facts(method: str, exchanges: Sequence[Exchange], key_texts: frozenset[str]) -> ToolFacts:
    responses = [exchange.response for exchange in exchanges if exchange.response]
    bodies = {response.body.text: response.body for response in responses}
    text = '"'.join(bodies)
    return ToolFacts(
        _constant_headers(method, responses),
        _accepted_keys(exchange.request for exchange in exchanges),
        any(body.is_large for body in bodies.values()),
        any(response.ok and not response.body.is_known for response in responses),
        key_texts & {*text.split('"'), *_NUMBER.findall(text)},
        frozenset(_digest(body.content) for body in bodies.values() if method == "GET"),
    )


def _digest(body: Json) -> str:
    """The order of members and the spelling of numbers do not count."""
    plain = json.loads(json.dumps(body, default=float), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:_DIGEST_LENGTH]


def _accepted_keys(requests: Iterable[Request]) -> dict[str, str]:
    pairs = (pair for request in requests if PREFIX in (request.query or "") for pair in query_pairs(request.query))
    return {name: value for name, value in pairs if is_stand_in(value) and not value.startswith(PREFIX + REFUSED)}


def _constant_headers(method: str, responses: Iterable[Response]) -> dict[int, Headers]:
    constant: dict[int, Headers] = {}
    for response in responses:
        shared = constant[response.status] if response.status in constant else _unlearned(response, method)
        constant[response.status] = tuple(pair for pair in shared if pair in response.headers)
    return {status: headers for status, headers in constant.items() if headers}


def _unlearned(response: Response, method: str) -> Headers:
    """A model holds one value for a name. Only an answer to HEAD keeps the length of a body that is not served."""
    counts = Counter(name for name, _ in response.headers)
    learned = {name for name in value_of(replace(response, body=NO_BODY))["headers"] if counts[name] == 1}
    learned.update(("date",) if method == "HEAD" else _OF_THE_RECORDED_BYTES)
    return tuple(pair for pair in response.headers if pair[0] not in learned)
