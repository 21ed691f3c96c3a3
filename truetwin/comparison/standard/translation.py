"""Rewriting a live request under the standard rules, so that it names the environment's entities."""

from collections.abc import Callable, Iterator
from typing import TypeAlias
from urllib.parse import unquote_plus

from msgspec.structs import replace

from truetwin.messages.calls import Route
from truetwin.messages.http import Body, Request
from truetwin.values.jsonvalue import Json
from truetwin.values.names import is_paging_name
from truetwin.values.pointers import Place
from truetwin.values.urls import canonical_path, decode_segment, encode_query_part, encode_segment, path_of, segments_of

Rename: TypeAlias = Callable[[str, str], str | None]
"""From a collection or a query name, and a live value, to the environment's value."""


def path_values(path: str, route: Route | None) -> Iterator[tuple[int, str, str]]:
    """The index, collection and decoded value of each parameter. With no route, any segment may be one."""
    segments = segments_of(path)
    indexes = route.parameters if route else range(len(segments))
    for index in indexes:
        yield index, canonical_path(segments[:index]), decode_segment(segments[index])


def translate_path(path: str, route: Route | None, rename: Rename) -> str:
    segments = segments_of(path)
    for index, collection, value in path_values(path, route):
        renamed = rename(collection, value)
        if renamed is not None and renamed != value:
            segments[index] = encode_segment(renamed)
    return path_of(segments)


def translate_query(query: str | None, rename: Rename) -> str | None:
    """Only the renamed values are spelled anew."""
    if not query:
        return query
    pairs = query.split("&")
    for index, pair in enumerate(pairs):
        raw_name, _, raw_value = pair.partition("=")
        name, value = unquote_plus(raw_name), unquote_plus(raw_value)
        renamed = None if is_paging_name(name) else rename(name, value)
        if renamed is not None and renamed != value:
            pairs[index] = f"{raw_name}={encode_query_part(renamed)}"
    return "&".join(pairs)


def map_scalars(value: Json, change: Callable[[Place, Json], Json], place: Place = ()) -> Json:
    if type(value) is dict:
        return {name: map_scalars(member, change, (*place, name)) for name, member in value.items()}
    if type(value) is list:
        return [map_scalars(item, change, (*place, index)) for index, item in enumerate(value)]
    return change(place, value)


def translate_request(
    request: Request, route: Route | None, in_path: Rename, in_query: Rename, in_body: Callable[[Place, Json], Json]
) -> Request | None:
    """The translated request, or None if it is the live one."""
    path = translate_path(request.path, route, in_path)
    query = translate_query(request.query, in_query)
    body = request.body
    if body.kind == "json" and (value := map_scalars(body.value, in_body)) != body.value:
        body = Body.of_json(value)
    if path == request.path and query == request.query and body is request.body:
        return None
    return replace(request, path=path, query=query, body=body)
