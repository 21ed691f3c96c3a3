"""A verb route as the plain REST route that means the same. It is data, and learning and serving both apply it."""

from typing import Literal

from msgspec.structs import replace

from truetwin.messages.base import Frozen
from truetwin.messages.http import NO_BODY, Body, Request, Response, essence_of
from truetwin.messages.manifest import Parameter, Tool
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text
from truetwin.values.pointers import ABSENT, Place, replaced, value_at
from truetwin.values.urls import (
    decode_segment,
    encode_segment,
    path_of,
    query_of,
    query_pairs,
    segments_of,
    values_by_name,
)

_FORM = "application/x-www-form-urlencoded"


def members_of(request: Request) -> Json:
    """The body's JSON value, or a form's fields as an object, in which a repeated field is a list."""
    if request.body.kind != "text" or essence_of(request.content_type) != _FORM:
        return request.body.value
    fields = values_by_name(query_pairs(request.body.text))
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def _with_members(request: Request, members: Json) -> Request:
    return replace(request, content_type="application/json", body=Body.of_json(members))


class Key(Frozen, frozen=True):
    """Where a call names its entity: at a segment's index, under a query name, or at a place in the body."""

    source: Literal["path", "query", "body"]
    place: Place

    @property
    def name(self) -> str:
        return "id" if self.source == "path" else str(self.place[-1])

    def value_in(self, request: Request) -> str | None:
        if self.source == "path":
            return decode_segment(segments_of(request.path)[int(self.place[0])]) or None
        if self.source == "body":
            return id_text(value_at(members_of(request), self.place))
        values = [value for name, value in query_pairs(request.query) if name == self.name]
        return id_text(values[0]) if len(values) == 1 else None

    def taken_from(self, request: Request) -> Request:
        if self.source == "query":
            return replace(request, query=query_of(it for it in query_pairs(request.query) if it[0] != self.name))
        if self.source == "path":
            return request
        members, holder = members_of(request), self.place[:-1]
        rest = {name: value for name, value in value_at(members, holder).items() if name != self.name}
        return _with_members(request, replaced(members, holder, rest))


class Head(Frozen, frozen=True):
    """The member in which an entity keeps its id and other fields, such as `metadata`. The state holds them flat."""

    member: str
    fields: tuple[str, ...]

    def flat(self, entity: Json) -> Json:
        if type(entity) is not dict or type(entity.get(self.member)) is not dict:
            return entity
        return entity[self.member] | {name: value for name, value in entity.items() if name != self.member}

    def nested(self, entity: Json) -> Json:
        if type(entity) is not dict:
            return entity
        inner = {name: value for name, value in entity.items() if name in self.fields}
        return {self.member: inner} | {name: value for name, value in entity.items() if name not in inner}


class Restatement(Frozen, frozen=True, omit_defaults=True):
    tool: str
    method: str
    kept: int
    """How many leading segments of the path stay."""
    collection: tuple[str, ...] = ()
    """The segments that follow those, before any key."""
    key: Key | None = None
    action: str = ""
    """The segment after the key."""
    place: Place | None = None
    """Where an answer holds its entity or list, if that is restated too."""
    omits_empty: bool = False
    """Whether the application leaves an empty list out of its envelope."""
    head: Head | None = None

    def _path(self, original: str, key: str) -> str:
        return path_of([*segments_of(original)[: self.kept], *self.collection, *filter(None, (key, self.action))])

    def route(self, tool: Tool) -> Tool:
        parameters, key = [it for it in tool.params if it.index < self.kept], self.key
        if key:
            parameters.append(Parameter(self.kept + len(self.collection), key.name, "entity-key"))
        taken = key.name if key and key.source == "query" else None
        return replace(
            tool,
            method=self.method,
            path_template=self._path(tool.path_template, "{id}" if key else ""),
            params=tuple(parameters),
            query_parameter_names=tuple(name for name in tool.query_parameter_names if name != taken),
        )

    def request(self, request: Request) -> Request | None:
        """None for a call that names no entity. A write with no body sends its members in the query."""
        value = self.key.value_in(request) if self.key else ""
        if value is None:
            return None
        path = self._path(request.path, encode_segment(value))
        request = replace(self.key.taken_from(request) if self.key else request, method=self.method, path=path)
        members = members_of(request)
        if self.method in ("GET", "DELETE") and members == {}:
            return replace(request, content_type=None, body=NO_BODY)
        if request.body.kind == "none" and self.method in ("POST", "PATCH"):
            pairs = query_pairs(request.query)
            return (
                _with_members(replace(request, query=None), dict(pairs)) if len(dict(pairs)) == len(pairs) else request
            )
        return _with_members(request, members) if request.body.kind == "text" and members is not None else request

    def plain_answer(self, response: Response) -> Response:
        value = response.body.value
        if self.place is None or not response.ok:
            return response
        found = value_at(value, self.place)
        if found is ABSENT and self.omits_empty and type(value) is dict:
            return replace(response, body=Body.of_json(value | {self.place[0]: []}))
        if found is ABSENT or self.head is None or response.body.kind != "json":
            return response
        flat = list(map(self.head.flat, found)) if type(found) is list else self.head.flat(found)
        return replace(response, body=Body.of_json(replaced(value, self.place, flat)))

    def own_answer(self, response: Response) -> Response:
        """The inverse of `plain_answer`."""
        value = response.body.value
        if self.place is None or not response.ok:
            return response
        found = value_at(value, self.place)
        if found == [] and self.omits_empty:
            return replace(response, body=Body.of_json({name: value[name] for name in value if name != self.place[0]}))
        if found is ABSENT or self.head is None or response.body.kind != "json":
            return response
        nested = list(map(self.head.nested, found)) if type(found) is list else self.head.nested(found)
        return replace(response, body=Body.of_json(replaced(value, self.place, nested)))
