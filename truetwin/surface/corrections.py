"""Tools as a user names them, and as a user corrects them."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from truetwin.errors import InputError
from truetwin.messages.manifest import Tool
from truetwin.messages.options import Template, ToolCorrection
from truetwin.surface.groups import (
    Parts,
    Placeholder,
    RouteGroup,
    Sample,
    declared_tool,
    merged,
    parts_of,
    placeholder_names,
    template_of,
)
from truetwin.values.names import nearest_name
from truetwin.values.urls import decode_segment, segments_of

_SEGMENT = re.compile(r"\{[A-Za-z_][A-Za-z0-9_-]*\}[^{}]*|[^{}*?\s]*")
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
"""What every model provider takes."""


def unknown(place: str, what: str, name: str, known: Iterable[str]) -> InputError:
    return InputError(f"{place}: there is no {what} {name!r}.{nearest_name(name, known)}")


def route_of(tool: Tool) -> str:
    return f"{tool.method} {tool.path_template}"


def shape_of(route: str) -> str:
    """Without the names of its parameters, which are the writer's choice."""
    return re.sub(r"\{[^{}/]*\}", "{}", route)


def selected(place: str, selector: str, tools: Sequence[Tool]) -> list[Tool]:
    """By name or by route, in either of which `*` stands for any text."""
    is_route = " " in selector
    spellings = [route_of(tool) if is_route else tool.name for tool in tools]
    pattern = re.sub(r"[?\[]", r"[\g<0>]", shape_of(selector))
    found = [tool for tool, text in zip(tools, spellings, strict=True) if fnmatchcase(shape_of(text), pattern)]
    # The route of a dialect is that of the whole request. Its operations go by name.
    found = [tool for tool in found if not (is_route and tool.operation)]
    if not found:
        raise unknown(place, "tool", selector, spellings)
    return found


def parameter_names(selector: str, tool: Tool) -> dict[str, str]:
    """For each of the tool's path parameters, what the selector calls it."""
    path = selector.partition(" ")[2].partition("*")[0]
    written = placeholder_names(parts_of(path))
    return {parameter.name: written.get(parameter.index, parameter.name) for parameter in tool.params}


def parts_in(template: Template) -> Parts:
    for segment in segments_of(template.path):
        if not _SEGMENT.fullmatch(segment):
            raise InputError(
                f"{template.place}: {segment!r} is neither a plain segment nor a parameter such as {{id}}."
            )
    return parts_of(template.path)


def _fits(group: RouteGroup, sample: Sample, template: Template, parts: Parts) -> bool:
    if template.method not in (None, group.method) or len(sample.segments) != len(parts):
        return False
    return all(
        segment != part.suffix and segment.endswith(part.suffix)
        if isinstance(part, Placeholder)
        else decode_segment(segment) == decode_segment(part)
        for segment, part in zip(sample.segments, parts, strict=True)
    )


def regrouped(groups: list[RouteGroup], templates: Sequence[Template]) -> list[RouteGroup]:
    """Each call that fits a template moves under it; where it fits several, under the one with the fewest parameters."""
    if not templates:
        return groups
    declared = [(template, parts_in(template)) for template in templates]
    declared.sort(key=lambda pair: len(placeholder_names(pair[1])))
    moved: list[RouteGroup] = []
    used: set[Template] = set()
    for group in groups:
        for sample in group.samples:
            fitting = [(template, parts) for template, parts in declared if _fits(group, sample, template, parts)]
            used.update(template for template, _ in fitting)
            parts = fitting[0][1] if fitting else group.parts
            moved.append(group._replace(parts=parts, samples=[sample]))
    for template in templates:
        if template not in used:
            routes = (template_of(group.parts) for group in groups if template.method in (None, group.method))
            raise unknown(template.place, "recorded call on the route", template.path, routes)
    return merged(moved)


def renamed(tools: tuple[Tool, ...], corrections: Iterable[ToolCorrection]) -> tuple[Tool, ...]:
    for correction in corrections:
        if correction.name is not None:
            chosen, *others = selected(correction.place, correction.tool, tools)
            if others:
                raise InputError(f"{correction.place}: {correction.tool!r} is several tools. Name one at a time.")
            _check_name(correction.place, correction.name, [tool for tool in tools if tool is not chosen])
            tools = tuple(replace(tool, name=correction.name) if tool is chosen else tool for tool in tools)
    return tools


def _check_name(place: str, name: str, others: Sequence[Tool]) -> None:
    if not _TOOL_NAME.fullmatch(name):
        raise InputError(f"{place}: a tool's name is up to 64 letters, digits, `_` and `-`, and not {name!r}.")
    if any(tool.name == name for tool in others):
        raise InputError(f"{place}: another tool is called {name!r}. Choose another name.")


def unrecorded_tool(template: Template, name: str | None, query: Iterable[str], others: Sequence[Tool]) -> Tool:
    """The template must have a method."""
    names = placeholder_names(parts_in(template))
    tool = declared_tool(template.method or "", template.path, name)
    for other in others:
        if shape_of(route_of(other)) == shape_of(route_of(tool)):
            raise InputError(f"{template.place}: this route is the tool {other.name!r}. Use `replace` and not `add`.")
    if len(set(names.values())) < len(names):
        raise InputError(f"{template.place}: two parameters have one name. Give each its own.")
    _check_name(template.place, tool.name, others)
    return replace(tool, query_parameter_names=tuple(query))
