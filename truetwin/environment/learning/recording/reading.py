"""From a recording to the calls of each endpoint, with what its answers alone say of how it is to be read."""

from collections import defaultdict
from http import HTTPStatus
from itertools import accumulate, product
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.dialects.forms import text_of
from truetwin.environment.dialects.http import arguments_of
from truetwin.environment.language.maps import BareKeys
from truetwin.environment.learning.recording.calls import RESULTS, Endpoint, Recorded, spoken
from truetwin.environment.learning.recording.maps import bare_lists_in, maps_in
from truetwin.environment.learning.recording.procedures import steps_of
from truetwin.environment.learning.recording.variants import (
    mark_variants,
)
from truetwin.messages.dialects import Graph
from truetwin.messages.http import REDIRECT_STATUSES, Body, Exchange, Recording, Response
from truetwin.messages.manifest import Manifest
from truetwin.surface import dialects
from truetwin.surface.dialects import says_failure
from truetwin.surface.dialects.documents import TYPE_NAME
from truetwin.surface.traffic import informative
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, same
from truetwin.values.names import words_of
from truetwin.values.pointers import value_at

_MAX_ENVELOPE = 8
_ERROR_WORDS = frozenset({"error", "errors", "problem", "failure", "failed", "invalid"})


def recorded_calls(
    recording: Recording, manifest: Manifest, ignored: frozenset[str]
) -> tuple[list[Endpoint], list[Recorded]]:
    routed = _routed(recording, manifest)
    endpoints = list(routed.endpoints.values())
    _find_reads_by_post(endpoints, routed.exchanges)
    calls: list[Recorded] = []
    keys: dict[tuple[Endpoint, str], Recorded] = {}
    for endpoint, exchange in routed.exchanges:
        response = exchange.response
        if response is None or not 200 <= response.status < 600 or not _is_readable(endpoint, response):
            continue
        arguments = arguments_of(exchange.request, endpoint.tool, ignored)
        call = Recorded(endpoint, exchange, response, arguments, recording.capture_of(exchange.ordinal), len(calls))
        call.is_partial = endpoint.graph is not None
        if not _repeats_a_key(call, keys):
            calls.append(call)
            endpoint.calls.append(call)
    sent = {
        (spoken(place), value)
        for call in calls
        for place, value in call.sent.items()
        if place[1:] and type(value) is str
    }
    _mark_downloads(calls)
    for endpoint in endpoints:
        _mark_empty_results(endpoint)
        if not endpoint.graph:
            _list_maps(endpoint, sent)
            mark_variants(endpoint)
    for call, epoch in zip(calls, accumulate(call.endpoint.is_write and call.ok for call in calls), strict=True):
        call.epoch = int(epoch)
    return endpoints, calls


class _Routed(NamedTuple):
    endpoints: dict[str, Endpoint]
    exchanges: list[tuple[Endpoint, Exchange]]


def _routed(recording: Recording, manifest: Manifest) -> _Routed:
    """In place of a URL that has a dialect, its operations and their plain calls."""
    paths = {tool.name: tool.path_template for tool in manifest.tools}
    spoken_at = {paths[dialect.endpoint]: dialect for dialect in manifest.dialects}
    wire = {ordinal: tool for tool in manifest.tools if not tool.operation for ordinal in tool.record_ordinals}
    timeline = [record for record in recording.timeline() if isinstance(record, Exchange) and record.ordinal in wire]
    exchanges = informative(timeline)
    is_spoken = {
        tool.name: tool.path_template in spoken_at and tool.method in ("GET", "POST") for tool in manifest.tools
    }
    called = (tool for tool in manifest.tools if tool.record_ordinals)
    endpoints = {tool.name: Endpoint(tool) for tool in called if tool.operation or not is_spoken[tool.name]}
    plain: defaultdict[int, list[tuple[Endpoint, Exchange]]] = defaultdict(list)
    for path, dialect in spoken_at.items():
        tools = {operation: name for operation, name in dialects.tools_of(dialect).items() if name in endpoints}
        for operation, steps in steps_of(tools).items():
            endpoints[tools[operation]].named_steps = steps
            endpoints[tools[operation]].graph = dialect if isinstance(dialect, Graph) else None
        own = [
            call
            for call in exchanges
            if is_spoken[wire[call.ordinal].name] and wire[call.ordinal].path_template == path
        ]
        for name, exchange in dialects.plain_exchanges(dialect, own):
            plain[exchange.ordinal] += [(endpoints[name], exchange)] if name in endpoints else []
    for exchange in exchanges:
        if endpoint := endpoints.get(wire[exchange.ordinal].name):
            plain[exchange.ordinal].append((endpoint, exchange))
    return _Routed(endpoints, [pair for exchange in exchanges for pair in plain[exchange.ordinal]])


def _mark_downloads(calls: list[Recorded]) -> None:
    """An answer that is a file which some call sent is spelled as that was, and has a type of its own."""
    sent = (call for call in calls if "files" in call.arguments or "text" in call.arguments)
    uploads = {value for call in sent for value in call.sent.values() if type(value) is str and value}
    for call in calls:
        if call.response.body.kind != "json" and (content := text_of(call.response.body)) in uploads:
            call.response = replace(call.response, body=Body("text", content))
            call.value["headers"]["content-type"] = call.response.content_type


def _mark_empty_results(endpoint: Endpoint) -> None:
    """An operation that answers with an entity says by a null that there is none, and a write by a false that it failed."""
    bodies = {call: call.value.get("body") for call in endpoint.calls if call.ok and endpoint.named_steps}
    results = {
        call: body[name] for call, body in bodies.items() if type(body) is dict for name in RESULTS if name in body
    }
    gives_objects = any(type(result) is dict for result in results.values()) or endpoint.declared_type(("body", "data"))
    for call, result in results.items():
        if (result is None or result is False) and gives_objects and not endpoint.is_write:
            call.status = 404
        elif _is_error_variant(endpoint, result) or (
            endpoint.is_write and (result is False or (result is None and gives_objects) or says_failure(result))
        ):
            call.status = 400


def _is_error_variant(endpoint: Endpoint, result: Json) -> bool:
    """A member of a GraphQL union that is named as an error, or that holds messages where another is an entity."""
    label = endpoint.graph.roots[endpoint.tool.operation].type if endpoint.graph else None
    if endpoint.graph is None or label is None or type(result) is not dict:
        return False
    variants = [endpoint.graph.types[variant] for variant in endpoint.graph.types[label].variants]
    own = next((variant for variant in variants if variant.name == result.get(TYPE_NAME)), None)
    if own is None or own.key:
        return False
    has_messages = any(result.get(name) for name in ("message", "messages"))
    is_named = not _ERROR_WORDS.isdisjoint(words_of(own.name))
    return is_named or (has_messages and any(variant.key for variant in variants))


def _find_reads_by_post(endpoints: list[Endpoint], exchanges: list[tuple[Endpoint, Exchange]]) -> None:
    """A POST that is sent no list of objects, and answers with one in an envelope, asks for a list."""
    asks: dict[Endpoint, bool] = {}
    for endpoint, exchange in exchanges:
        response = exchange.response
        if not endpoint.graph and endpoint.tool.method == "POST" and not endpoint.verbs and response and response.ok:
            is_listing = response.status == HTTPStatus.OK and _envelops_list(response.body.value)
            sends_list = type(exchange.request.body.value) is list or _envelops_list(exchange.request.body.value)
            asks[endpoint] = (
                asks.get(endpoint, True) and is_listing and not sends_list and bool(exchange.request.body.text)
            )
    for endpoint in endpoints:
        endpoint.is_write = endpoint.is_write and not asks.get(endpoint)


def _envelops_list(value: Json) -> bool:
    members = value if type(value) is dict else {}
    lists = [
        member for member in members.values() if type(member) is list and all(type(item) is dict for item in member)
    ]
    has_key = any((words_of(name) or ("",))[-1] in (*vocabulary.OWN_KEYS, "name", "key") for name in members)
    return len(lists) == 1 and not has_key and len(members) <= _MAX_ENVELOPE


def _is_readable(endpoint: Endpoint, response: Response) -> bool:
    return (
        response.body.is_known
        or response.status in REDIRECT_STATUSES
        or endpoint.is_write
        or endpoint.tool.method == "HEAD"
    )


def _repeats_a_key(call: Recorded, keys: dict[tuple[Endpoint, str], Recorded]) -> bool:
    """Whether it sent an idempotency key again, and got the first answer again."""
    for name, key in call.arguments["headers"].items():
        first = keys.setdefault((call.endpoint, key), call) if "idempotency" in name and call.ok else call
        if first is not call and same(first.value.get("body"), call.value.get("body")):
            call.endpoint.idempotency_header = name
            return True
    return False


def _lists_numbers(answers: list[Json], name: str) -> bool:
    results = [value_at(answer, ("body", name)) for answer in answers]
    return any(results) and all(type(found) is list and all(type(key) is int for key in found) for found in results)


def _list_maps(endpoint: Endpoint, sent: set[tuple[str, str]]) -> None:
    calls = [] if endpoint.is_write else endpoint.successes
    answers = [call.value for call in calls]
    endpoint.maps = (*maps_in(answers), *(bare_lists_in(answers, sent) if endpoint.named_steps else ()))
    if endpoint.named_steps[-1:] in (("search",), ("list",), ("find",)):
        endpoint.maps += tuple(BareKeys(("body", name), "id") for name in RESULTS if _lists_numbers(answers, name))
    for keyed, call in product(endpoint.maps, calls):
        call.value = keyed.as_list(call.value)
