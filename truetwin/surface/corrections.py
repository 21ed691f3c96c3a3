"""Tools as a user names them, and as a user corrects them."""

import difflib
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from truetwin.errors import InputError
from truetwin.messages.corrections import Template, ToolCorrection
from truetwin.messages.manifest import Parameter, Tool
from truetwin.surface.groups import Group, Parts, Sample, Slot, template_of
from truetwin.surface.naming import tool_name
from truetwin.values.urls import decode_segment, segments_of

DECLARED = "declared"
"""The rule of a parameter that a user wrote."""

_PARAMETER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*)\}([^{}]*)")
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
"""What every model provider takes."""


def unknown(place: str, what: str, name: str, known: Iterable[str]) -> InputError:
    nearest = "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(name, list(known), 1, 0))
    return InputError(f"{place}: there is no {what} {name!r}.{nearest}")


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
    written = {index: match[1] for index, text in enumerate(segments_of(path)) if (match := _PARAMETER.fullmatch(text))}
    return {parameter.name: written.get(parameter.index, parameter.name) for parameter in tool.params}


def parts_in(template: Template) -> Parts:
    parts: list[str | Slot] = []
    for segment in segments_of(template.path):
        if match := _PARAMETER.fullmatch(segment):
            parts.append(Slot(match[1], DECLARED, suffix=match[2]))
        elif re.search(r"[{}*?\s]", segment):
            raise InputError(
                f"{template.place}: {segment!r} is neither a plain segment nor a parameter such as {{id}}."
            )
        else:
            parts.append(segment)
    return tuple(parts)


def _fits(group: Group, sample: Sample, template: Template, parts: Parts) -> bool:
    if template.method not in (None, group.method) or len(sample.segments) != len(parts):
        return False
    return all(
        segment != part.suffix and segment.endswith(part.suffix)
        if isinstance(part, Slot)
        else decode_segment(segment) == decode_segment(part)
        for segment, part in zip(sample.segments, parts, strict=True)
    )


def regrouped(groups: list[Group], templates: Sequence[Template]) -> list[Group]:
    """Each call that fits a template moves under it; where it fits several, under the one with the fewest parameters."""
    if not templates:
        return groups
    declared = [(template, parts_in(template)) for template in templates]
    declared.sort(key=lambda pair: sum(isinstance(part, Slot) for part in pair[1]))
    merged: dict[tuple[str, Parts], Group] = {}
    used: set[Template] = set()
    for group in groups:
        for sample in group.samples:
            fitting = [(template, parts) for template, parts in declared if _fits(group, sample, template, parts)]
            used.update(template for template, _ in fitting)
            parts = fitting[0][1] if fitting else group.parts
            merged.setdefault((group.method, parts), group._replace(parts=parts, samples=[])).samples.append(sample)
    for template in templates:
        if template not in used:
            routes = (template_of(group.parts) for group in groups if template.method in (None, group.method))
            raise unknown(template.place, "recorded call on the route", template.path, routes)
    return [group._replace(samples=sorted(group.samples)) for group in merged.values()]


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
    parts, method = parts_in(template), template.method or ""
    path = template_of(parts)
    for other in others:
        if shape_of(route_of(other)) == shape_of(f"{method} {path}"):
            raise InputError(f"{template.place}: this route is the tool {other.name!r}. Use `replace` and not `add`.")
    names = {index: part.name for index, part in enumerate(parts) if isinstance(part, Slot)}
    if len(set(names.values())) < len(names):
        raise InputError(f"{template.place}: two parameters have one name. Give each its own.")
    name = name or tool_name(method, segments_of(path), names)
    _check_name(template.place, name, others)
    parameters = tuple(Parameter(index, text, DECLARED) for index, text in names.items())
    return Tool(name, method, path, path, parameters, tuple(query))
