"""A route without the names of its parameters."""

from typing import TypeAlias

from truetwin.messages.manifest import Tool
from truetwin.values.urls import trimmed_segments

Shape: TypeAlias = tuple[str | None, ...]
"""A path template's segments, with None for each parameter."""


def shape_of(tool: Tool) -> Shape:
    parameters = {parameter.index for parameter in tool.params}
    return tuple(
        None if index in parameters else part for index, part in enumerate(trimmed_segments(tool.path_template))
    )
