"""A client's own credentials, where the capture has stand-ins for those that the application accepted."""

from collections.abc import Iterable

from msgspec.structs import replace

from truetwin.messages.http import Request
from truetwin.values.stand_ins import PREFIX, REFUSED, is_stand_in
from truetwin.values.urls import query_of, query_pairs


def accepted_keys(requests: Iterable[Request]) -> dict[str, str]:
    """For each query name that held a credential, the stand-in of one that was not refused."""
    pairs = (pair for request in requests if PREFIX in (request.query or "") for pair in query_pairs(request.query))
    return {name: value for name, value in pairs if is_stand_in(value) and not value.startswith(PREFIX + REFUSED)}


def with_keys(request: Request, keys: dict[str, str]) -> Request:
    """Nobody is authorised, so any key will do. A stand-in stays, and is answered as it was in the capture."""
    pairs = query_pairs(request.query)
    known = [
        (name, keys[name] if name in keys and value and not is_stand_in(value) else value) for name, value in pairs
    ]
    return request if known == pairs else replace(request, query=query_of(known))
