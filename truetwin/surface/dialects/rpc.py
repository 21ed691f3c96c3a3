"""Remote procedures on one URL, named in a header, a parameter or the body, as in JSON-RPC."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from truetwin.messages.dialects import Procedure, Rpc
from truetwin.messages.http import Body, Exchange, Request
from truetwin.messages.manifest import Tool
from truetwin.surface.inputs import query_without
from truetwin.values import vocabulary
from truetwin.values.forms import is_urlencoded
from truetwin.values.jsonvalue import Json, member
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place, replaced, value_at
from truetwin.values.urls import query_of, query_pairs

_HOLDERS = ("params", "arguments", "args", "parameters")
_ECHOED = ("id", "tag")
_NAME = re.compile(r"[A-Za-z_][\w./:#-]{0,119}", re.ASCII)
POSITION = re.compile(r"arg([1-9][0-9]?)")
_MIN_NAMED = 0.9
"""Of a route's calls. A few may be broken on purpose."""
_MIN_PROCEDURES = 3
"""Where nothing else says that it is RPC. A payment's `method` has a value or two."""


def requests_of(request: Request) -> list[Request]:
    """Each of a batch, or the request itself."""
    sent = request.body.value
    is_batch = type(sent) is list and sent and all(type(member(call, "method")) is str for call in sent)
    return [replace(request, body=Body.of_json(call)) for call in sent] if is_batch else [request]


def _parts(request: Request) -> dict[str, Json]:
    is_form = request.body.kind == "text" and is_urlencoded(request.body.text, request.content_type)
    body = dict(query_pairs(request.body.text)) if is_form else request.body.value
    return {"headers": dict(request.headers), "query": dict(query_pairs(request.query)), "body": body}


def name_of(request: Request, selectors: Sequence[Place]) -> str | None:
    parts = _parts(request)
    names = [value_at(parts, place) for place in selectors]
    known = [name for name in names if type(name) is str and _NAME.fullmatch(name)]
    return ".".join(known) if known else None


def declared_selector(request: Request) -> Place | None:
    """Where one request by itself shows that it names a procedure."""
    body = request.body.value
    if type(member(body, "method")) is str and any(name in body for name in ("jsonrpc", *_HOLDERS)):
        return "body", "method"
    names = (name for name, _ in request.headers if name.startswith("x-") and "http" not in name)
    return next((("headers", name) for name in names if name.endswith(("-target", "-action", "-operation"))), None)


def _selector_of(calls: list[Request], is_main_route: bool) -> Place | None:
    declared = Counter(map(declared_selector, calls)).most_common(1)[0]
    if declared[0] and declared[1] >= _MIN_NAMED * len(calls):
        return declared[0]
    parts = _parts(calls[0])
    named = ((part, name) for part in ("query", "body") if type(parts[part]) is dict for name in parts[part])
    for place in named:
        if is_main_route and "".join(words_of(place[1])) in vocabulary.PROCEDURE_NAMES:
            names = [name for call in calls if (name := name_of(call, [place]))]
            if len(names) >= _MIN_NAMED * len(calls) and len(set(names)) >= _MIN_PROCEDURES:
                return place
    return None


def _inner_selectors(calls: list[Request], selector: Place, holder: Place) -> tuple[Place, ...]:
    """Where one method, such as `execute`, takes the name of a type and that of the real one among its arguments."""
    method, count = Counter(name_of(call, [selector]) for call in calls).most_common(1)[0]
    if count < _MIN_NAMED * len(calls) or not holder:
        return ()
    sent = [value_at(call.body.value, holder) for call in calls if name_of(call, [selector]) == method]
    tokens = range(len(sent[0])) if type(sent[0]) is list else sent[0] if type(sent[0]) is dict else ()
    columns = {token: [value_at(arguments, (token,)) for arguments in sent] for token in tokens}
    named = {
        token: set(found)
        for token, found in columns.items()
        if all(type(name) is str and _NAME.fullmatch(name) for name in found)
    }
    if not any(len(names & vocabulary.VERBS) + 1 >= _MIN_PROCEDURES for names in named.values()):
        return ()
    return tuple(("body", *holder, token) for token, names in named.items() if 1 < len(names) <= count / 2)


def find_rpc(
    endpoint: Tool, exchanges: Sequence[Exchange], is_main_route: bool, name_tool: Callable[[str], str]
) -> tuple[Rpc, dict[str, list[Exchange]]] | None:
    """With the exchanges of each procedure. `is_main_route` says that most of the application's calls come here."""
    calls = [call for exchange in exchanges for call in requests_of(exchange.request)]
    selector = _selector_of(calls, is_main_route)
    if selector is None:
        return None
    bodies = [call.body.value for call in calls if selector[0] == "body" and type(call.body.value) is dict]
    holder: Place = next(((name,) for name in _HOLDERS if any(name in body for body in bodies)), ())
    if holder and all(type(value_at(body, (*holder, "args"))) is list for body in bodies):
        holder = (*holder, "args")
    echoed = next((name for name in _ECHOED if holder and any(name in body for body in bodies)), None)
    rpc = Rpc(endpoint.name, _inner_selectors(calls, selector, holder) or (selector,), holder, echoed)
    found: defaultdict[str, dict[int, Exchange]] = defaultdict(dict)
    first: dict[str, Request] = {}
    for exchange in exchanges:
        for call in requests_of(exchange.request):
            if name := name_of(call, rpc.selectors):
                found[name][exchange.ordinal] = exchange
                first.setdefault(name, call)
    procedures = {name: _procedure(rpc, name_tool(name), first[name]) for name in sorted(first)}
    return replace(rpc, procedures=procedures), {name: list(found[name].values()) for name in procedures}


def _procedure(rpc: Rpc, tool: str, call: Request) -> Procedure:
    parts = _parts(call)
    named = {
        part: [(str(place[1]), value_at(parts, place)) for place in rpc.selectors if place[0] == part] for part in parts
    }
    held = value_at(parts["body"], rpc.holder)
    if rpc.holder:
        envelope = parts["body"] | ({rpc.echoed: 1} if rpc.echoed else {})
        body = Body.of_json(envelope if held is ABSENT else replaced(envelope, rpc.holder, None))
    else:
        body = (
            Body.of_json(dict(named["body"]))
            if call.body.kind == "json"
            else Body.of_text(query_of(named["body"]) or "", None)
        )
    blank = Request(
        call.method, call.path, query_of(named["query"]), "", tuple(named["headers"]), call.content_type, body
    )
    return Procedure(tool, blank, bool(rpc.holder) and type(held) is list)


def plain_request(rpc: Rpc, request: Request) -> Request:
    """With the arguments alone as its body. Positional ones are named `arg1`, `arg2` and so on."""
    names = {part: {str(place[1]) for place in rpc.selectors if place[0] == part} for part in ("query", "body")}
    body, sent = request.body, request.body.value
    if rpc.holder:
        held = value_at(sent, rpc.holder)
        numbered = {f"arg{number}": value for number, value in enumerate(held, 1)} if type(held) is list else held
        body = Body.of_json({} if held is ABSENT or held is None else numbered)
    elif type(sent) is dict and names["body"]:
        body = Body.of_json({name: value for name, value in sent.items() if name not in names["body"]})
    elif names["body"]:
        body = Body.of_text(query_without(body.text, names["body"]) or "", None)
    return replace(request, query=query_without(request.query or "", names["query"]), body=body)


def plain_exchanges(rpc: Rpc, exchanges: Sequence[Exchange]) -> Iterator[tuple[str, Exchange]]:
    """Each with its tool. The answers to a batch may come in any order."""
    for exchange in exchanges:
        calls, response = requests_of(exchange.request), exchange.response
        for call in calls:
            procedure = rpc.procedures.get(name_of(call, rpc.selectors) or "")
            if procedure is None or response is None:
                continue
            answer = response.body.value
            if call is not exchange.request:
                number = member(call.body.value, rpc.echoed or "")
                answers = answer if type(answer) is list and number is not None else []
                answer = next((found for found in answers if member(found, rpc.echoed or "") == number), None)
            if type(answer) is dict and rpc.holder:
                body = Body.of_json({name: value for name, value in answer.items() if name != rpc.echoed})
            else:
                body = response.body if call is exchange.request else Body("unrecorded")
            yield (
                procedure.tool,
                replace(exchange, request=plain_request(rpc, call), response=replace(response, body=body)),
            )


def spelled(rpc: Rpc, name: str, plain: Request) -> Request:
    """The inverse of `plain_request`."""
    procedure = rpc.procedures[name]
    blank, arguments = procedure.blank, plain.body.value if type(plain.body.value) is dict else {}
    if procedure.is_positional:
        numbers = {int(found[1]): value for name, value in arguments.items() if (found := POSITION.fullmatch(name))}
        body = Body.of_json(
            replaced(blank.body.value, rpc.holder, [numbers.get(at + 1) for at in range(max(numbers, default=0))])
        )
    elif rpc.holder:
        body = Body.of_json(replaced(blank.body.value, rpc.holder, arguments))
    elif blank.body.kind == "json":
        body = Body.of_json(arguments | blank.body.value)
    else:
        body = Body.of_text("&".join(filter(None, (blank.body.text, plain.body.text))), None)
    query = "&".join(filter(None, (blank.query, plain.query))) or None
    return replace(blank, query=query, headers=blank.headers + plain.headers, body=body)
