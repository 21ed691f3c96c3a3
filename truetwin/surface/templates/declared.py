"""The routes and the names that an OpenAPI schema gives to tools."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from truetwin.errors import InputError
from truetwin.messages.http import Exchange
from truetwin.messages.manifest import ApiSchema, DeclaredOperation, Tool
from truetwin.surface.corrections import route_of, shape_of
from truetwin.surface.groups import (
    Parts,
    Placeholder,
    RouteGroup,
    Sample,
    declared_tool,
    merged,
    parts_of,
    placeholder_names,
)
from truetwin.surface.naming import MAX_TOOL_NAME
from truetwin.surface.router import Router
from truetwin.values.jsonvalue import dumps
from truetwin.values.names import words_of
from truetwin.values.urls import decode_segment, path_of, segments_of

_MAX_BASE_SEGMENTS = 4
"""Of what a proxy or a mount point may put before the declared paths."""
_DECLARED_BASE_WEIGHT = 2
"""A template such as `/{id}` fits the end of any path, so a base that the schema names counts for more."""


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
        pairs = zip(parts_of(operation.path_template), segments_of(path), strict=True)
        fits = all(segment.endswith(part.suffix) for part, segment in pairs if isinstance(part, Placeholder))
        return operation if fits else None

    def regrouped(self, groups: list[RouteGroup]) -> list[RouteGroup]:
        """Each call of a declared operation moves under its template."""
        varying = {_shape(group.parts[: index + 1]) for group in groups for index in placeholder_names(group.parts)}
        return merged(
            group._replace(parts=self._parts_of(group, sample, varying), samples=[sample])
            for group in groups
            for sample in group.samples
        )

    def _parts_of(self, group: RouteGroup, sample: Sample, varying: set[tuple[str | None, ...]]) -> Parts:
        """A word such as `me` or `~` stands where keys do, is answered, and is no key. It keeps a route of its own."""
        operation, response = self.find(group.method, sample.exchange.request.path), sample.exchange.response
        if operation is None:
            return group.parts
        parts = list(parts_of(operation.path_template))
        for index in placeholder_names(tuple(parts)):
            word = group.parts[index]
            is_beside_keys = (*_shape(group.parts[:index]), None) in varying
            if isinstance(word, str) and is_beside_keys and response and response.ok:
                is_key = dumps(decode_segment(word)) in response.body.text
                parts[index] = parts[index] if is_key else word
        return tuple(parts)

    def named(self, tools: Sequence[Tool]) -> list[Tool]:
        """The tools under their declared names, and one for each operation that no call reached."""
        declared = {shape_of(route_of(tool)): tool for tool in map(_tool, self._operations)}
        recorded = [replace(tool, name=declared.pop(shape_of(route_of(tool)), tool).name) for tool in tools]
        return [*recorded, *declared.values()]


def placed(schema: ApiSchema, exchanges: Iterable[Exchange]) -> ApiSchema:
    """With whole templates: under the base path that most recorded calls have. Of routes that look alike, the first."""
    routes = DeclaredRoutes(schema.operations)
    calls = dict.fromkeys((exchange.request.method, exchange.request.path) for exchange in exchanges)
    votes = Counter(base for method, path in calls for base in _bases(routes, method, path))
    if not votes:
        raise InputError(f"{schema.label}: declares none of the capture's routes. Give this application's schema.")
    for base in votes.keys() & schema.base_paths:
        votes[base] *= _DECLARED_BASE_WEIGHT
    base = max(votes, key=lambda base: (votes[base], -len(base)))
    operations: dict[tuple[str, tuple[str | None, ...]], DeclaredOperation] = {}
    for operation in sorted(schema.operations, key=lambda operation: len(shape_of(operation.path_template))):
        operations.setdefault((operation.method, _shape(parts_of(operation.path_template))), operation)
    whole = (replace(operation, path_template=base + operation.path_template) for operation in operations.values())
    return replace(schema, operations=tuple(whole), base_paths=("",))


def _bases(routes: DeclaredRoutes, method: str, path: str) -> Iterator[str]:
    segments = segments_of(path)
    for length in range(min(len(segments), _MAX_BASE_SEGMENTS + 1)):
        operation = routes.find(method, path_of(segments[length:]))
        if operation and (not length or any(_shape(parts_of(operation.path_template)))):
            yield path_of(segments[:length]) if length else ""


def _shape(parts: Parts) -> tuple[str | None, ...]:
    return tuple(None if isinstance(part, Placeholder) else part for part in parts)


def _tool(operation: DeclaredOperation) -> Tool:
    return declared_tool(operation.method, operation.path_template, "_".join(words_of(operation.name))[:MAX_TOOL_NAME])
