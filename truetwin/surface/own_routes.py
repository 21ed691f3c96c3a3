"""The route of a request when there is no capture to learn tools from, as in a diff."""

from truetwin.messages.calls import Route
from truetwin.messages.http import Request
from truetwin.surface.formats import FORMAT_PARAMETER_NAMES, format_rule_of, is_opaque_token
from truetwin.surface.naming import distinct_names, sibling_parameter_name, tool_name
from truetwin.values.urls import segments_of


def own_route(request: Request, id_segments: tuple[int, ...]) -> Route:
    """Named as a manifest would name it, with a parameter wherever the recording shows an id."""
    segments = segments_of(request.path)

    def parameter_name(index: int) -> str:
        if rule := format_rule_of(segments[index]):
            return FORMAT_PARAMETER_NAMES[rule]
        if is_opaque_token(segments[index]):
            return "uid"
        return sibling_parameter_name(segments[index - 1] if index and index - 1 not in id_segments else None)

    names = distinct_names(map(parameter_name, id_segments))
    return Route(tool_name(request.method, segments, dict(zip(id_segments, names, strict=True))), id_segments)
