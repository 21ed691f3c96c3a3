"""The routes and the names that an OpenAPI schema gives to tools."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from truetwin.errors import InputError
from truetwin.messages.http import Exchange
from truetwin.messages.manifest import Parameter, Tool
from truetwin.messages.schemas import ApiSchema, DeclaredOperation
from truetwin.surface.corrections import DECLARED, shape_of
from truetwin.surface.groups import Group, Parts, Sample, Slot
from truetwin.surface.naming import MAX_TOOL_NAME, tool_name
from truetwin.surface.router import Router
from truetwin.surface.template_rules import merged
from truetwin.values.jsonvalue import dumps
from truetwin.values.names import words_of
from truetwin.values.urls import decode_segment, path_of, segments_of

_PARAMETER = re.compile(r"\{([^{}]+)\}(.*)")
_MAX_BASE_SEGMENTS = 4
"""Of what a proxy or a mount point may put before the declared paths."""


class DeclaredRoutes:
    """Finds the declared operation of a path, or of a tool's template."""

    def __init__(self, operations: Iterable[DeclaredOperation]) -> None:
        self._operations = list(operations)
        numbered = enumerate(self._operations)
        self._router = Router(replace(_tool(operation), name=str(number)) for number, operation in numbered)

    def find(self, method: str, path: str) -> DeclaredOperation | None:
        route = self._router.match(method, path)
        if route is None:
            return None
        operation = self._operations[int(route.tool)]
        pairs = zip(_parts(operation), segments_of(path), strict=True)
        fits = all(segment.endswith(part.suffix) for part, segment in pairs if isinstance(part, Slot))
        return operation if fits else None

    def regrouped(self, groups: list[Group]) -> list[Group]:
        """Each call of a declared operation moves under its template."""
        varying = {_shape(group.parts[: index + 1]) for group in groups for index in _slots(group.parts)}
        return merged(
            group._replace(parts=self._parts_of(group, sample, varying), samples=[sample])
            for group in groups
            for sample in group.samples
        )

    def _parts_of(self, group: Group, sample: Sample, varying: set[tuple[str | None, ...]]) -> Parts:
        """A word such as `me` or `~` stands where keys do, is answered, and is no key. It keeps a route of its own."""
        operation, response = self.find(group.method, sample.exchange.request.path), sample.exchange.response
        if operation is None:
            return group.parts
        parts = list(_parts(operation))
        for index in _slots(parts):
            learned = group.parts[index]
            if (
                isinstance(learned, str)
                and response
                and response.ok
                and (*_shape(group.parts[:index]), None) in varying
            ):
                parts[index] = parts[index] if dumps(decode_segment(learned)) in response.body.text else learned
        return tuple(parts)

    def named(self, tools: Sequence[Tool]) -> list[Tool]:
        """The tools under their declared names, and one for each operation that no call reached."""
        declared = {_route(tool): tool for tool in map(_tool, self._operations)}
        recorded = [replace(tool, name=declared.pop(_route(tool), tool).name) for tool in tools]
        return [*recorded, *declared.values()]


def placed(schema: ApiSchema, exchanges: Iterable[Exchange]) -> ApiSchema:
    """With whole templates: under the base path that most recorded calls have. Of routes that look alike, the first."""
    routes = DeclaredRoutes(schema.operations)
    calls = dict.fromkeys((exchange.request.method, exchange.request.path) for exchange in exchanges)
    votes = Counter(base for method, path in calls for base in _bases(routes, method, path))
    if not votes:
        raise InputError(f"{schema.label}: declares none of the capture's routes. Give this application's schema.")
    # A template such as `/{id}` fits the end of any path, so a base that the schema names comes first.
    base = max(votes, key=lambda base: (2 * votes[base] if base in schema.base_paths else votes[base], -len(base)))
    operations: dict[tuple[str, tuple[str | None, ...]], DeclaredOperation] = {}
    for operation in sorted(schema.operations, key=lambda operation: len(shape_of(operation.path_template))):
        operations.setdefault((operation.method, _shape(_parts(operation))), operation)
    whole = (replace(operation, path_template=base + operation.path_template) for operation in operations.values())
    return replace(schema, operations=tuple(whole), base_paths=("",))


def _bases(routes: DeclaredRoutes, method: str, path: str) -> Iterator[str]:
    segments = segments_of(path)
    for length in range(min(len(segments), _MAX_BASE_SEGMENTS + 1)):
        operation = routes.find(method, path_of(segments[length:]))
        if operation and (not length or any(_shape(_parts(operation)))):
            yield path_of(segments[:length]) if length else ""


def _parts(operation: DeclaredOperation) -> Parts:
    return tuple(
        Slot(found[1], DECLARED, suffix=found[2]) if (found := _PARAMETER.fullmatch(segment)) else segment
        for segment in segments_of(operation.path_template)
    )


def _slots(parts: Sequence[str | Slot]) -> list[int]:
    return [index for index, part in enumerate(parts) if isinstance(part, Slot)]


def _shape(parts: Parts) -> tuple[str | None, ...]:
    return tuple(None if isinstance(part, Slot) else part for part in parts)


def _route(tool: Tool) -> tuple[str, str]:
    return tool.method, shape_of(tool.path_template)


def _tool(operation: DeclaredOperation) -> Tool:
    method, path = operation.method, operation.path_template
    names = {index: part.name for index, part in enumerate(_parts(operation)) if isinstance(part, Slot)}
    name = "_".join(words_of(operation.name))[:MAX_TOOL_NAME]
    parameters = tuple(Parameter(index, text, DECLARED) for index, text in names.items())
    return Tool(name or tool_name(method, segments_of(path), names), method, path, path, parameters)
