"""The route of a request when there is no capture to learn tools from, as in a diff."""

from functools import lru_cache

from truetwin.messages.calls import Route
from truetwin.messages.http import Request
from truetwin.surface.formats import FORMAT_PARAMETER_NAMES, format_rule_of, is_opaque_token
from truetwin.surface.naming import distinct_names, sibling_parameter_name, tool_name
from truetwin.values.urls import segments_of


def own_route(request: Request, id_segments: tuple[int, ...]) -> Route:
    """Named as a manifest would name it, with a parameter wherever the recording shows an id."""
    parts = segments_of(request.path)
    for index in id_segments:
        parts[index] = _parameter_name(
            parts[index], parts[index - 1] if index and index - 1 not in id_segments else None
        )
    return _route(request.method, tuple(parts), id_segments)


def _parameter_name(segment: str, previous_literal: str | None) -> str:
    if rule := format_rule_of(segment):
        return FORMAT_PARAMETER_NAMES[rule]
    return "uid" if is_opaque_token(segment) else sibling_parameter_name(previous_literal)


@lru_cache(maxsize=1024)
def _route(method: str, parts: tuple[str, ...], parameters: tuple[int, ...]) -> Route:
    """`parts` are the segments, with each parameter's name in its place."""
    names = distinct_names(parts[index] for index in parameters)
    return Route(tool_name(method, parts, dict(zip(parameters, names, strict=True))), parameters)
