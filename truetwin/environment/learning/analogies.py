"""Routes that the capture lacks for one type and shows for another: its read by key, its list, its update and delete.

They are no tools, since nothing shows that the application has them, and all that they answer is a guess.
"""

from collections.abc import Iterator
from http import HTTPStatus
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Absent, Array, If, Name, Object, Rows, Show, parts_of
from truetwin.environment.language.listing import Listing
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.recording.calls import Endpoint
from truetwin.environment.learning.refusals.guards import respelled
from truetwin.environment.learning.types.layout import scope_name
from truetwin.environment.learning.types.sites import Kind
from truetwin.environment.model import Case, Operation, Reply
from truetwin.messages.manifest import Parameter, Tool
from truetwin.surface.naming import tool_name
from truetwin.values.urls import path_of, segments_of

_ROUTES = (("GET", True), ("GET", False), ("PATCH", True), ("PUT", True), ("DELETE", True))
"""Each method, with whether its path ends in a key."""
_UPDATES = ("PATCH", "PUT")


class Analogy(NamedTuple):
    endpoint: Endpoint
    kind: Kind
    model: Case
    """Of the same route for another type."""
    model_kind: Kind


def analogies(
    world: World, operations: dict[Endpoint, Operation], kinds: dict[Endpoint, Kind | None]
) -> Iterator[Analogy]:
    plain = {
        endpoint: kind
        for endpoint, kind in kinds.items()
        if kind and not kind.is_document and endpoint.steps in (endpoint.collection, (*endpoint.collection, None))
        if len(endpoint.steps) == len(endpoint.tool.path_template.strip("/").split("/"))
        if operations[endpoint].cases and not operations[endpoint].cases[-1].when
    }
    recorded = {(endpoint.tool.method, endpoint.steps) for endpoint in operations}
    homes = {endpoint.collection: endpoint for endpoint in plain if endpoint.collection in plain[endpoint].collections}
    for collection, home in homes.items():
        for method, is_keyed in _ROUTES:
            steps = (*collection, None) if is_keyed else collection
            models = [other for other in plain if other.tool.method == method and (other.ends_in_key) == is_keyed]
            models = [other for other in models if is_keyed or operations[other].cases[-1].listing]
            if method == "GET" and is_keyed and not models:
                models = [
                    other
                    for other in plain
                    if other.steps == steps and _shows_itself(operations[other].cases[-1].reply)
                ]
            is_main = len(collection) == min(map(len, plain[home].collections)) or home.tool.method == "POST"
            if method in _UPDATES:
                models = [other for other in plain if other.steps == steps and other.tool.method in _UPDATES] or models
            if models and is_main and (method, steps) not in recorded and world.types[plain[home].name].view:
                model = min(models, key=lambda other: abs(len(other.steps) - len(steps)))
                endpoint = Endpoint(_tool(method, home, model, len(collection), is_keyed))
                yield Analogy(endpoint, plain[home], operations[model].cases[-1], plain[model])


def _shows_itself(reply: Reply) -> bool:
    """An update that answers with its entity shows what a read would."""
    shown = (part.source for part in parts_of(reply.value) if isinstance(part, Show))
    return reply.form.status == HTTPStatus.OK and Name("self") in shown


def _tool(method: str, home: Endpoint, model: Endpoint, length: int, is_keyed: bool) -> Tool:
    segments = [segment for segment in segments_of(home.tool.path_template) if segment][:length]
    parameters = [parameter for parameter in home.tool.params if parameter.index < length]
    if is_keyed:
        parameters.append(Parameter(length, "own_key", "entity-key"))
        segments.append("{own_key}")
    template = path_of(segments + [""] * model.tool.path_template.endswith("/"))
    name = tool_name(method, segments, {parameter.index: parameter.name for parameter in parameters})
    return Tool(f"{name}_by_analogy", method, template, template, tuple(parameters))


def listing_like(world: World, analogy: Analogy) -> Listing | None:
    model, fields = analogy.model.listing, world.types[analogy.kind.name].fields
    if model is None:
        return None
    scope = ((scope_name(slot), Name("args", ("path", name))) for name, slot in analogy.endpoint.slots.items())
    rows = Rows(analogy.kind.name, tuple((field, value) for field, value in scope if field in fields))
    order = tuple(key for key in model.order if key.place[0] in fields)
    return Listing(
        analogy.kind.name, rows, order=order, newest_first=model.newest_first, limit=model.limit, is_guess=True
    )


def reply_like(world: World, analogy: Analogy) -> Reply:
    """The model's envelope around this type's view."""
    view, names = world.types[analogy.kind.name].view, dict(respelled(analogy.model_kind.name, analogy.kind.name))

    def moved(expression: Expression) -> Expression:
        match expression:
            case Show(source) if isinstance(source, Name) and source.root in ("self", "page") and view:
                return Show(source, view)
            case Object(members):
                return Object({names.get(name, name): moved(member) for name, member in members.items()})
            case Array(items):
                return Array(tuple(map(moved, items)))
            case If(test, then, otherwise) if isinstance(then, Show):
                return If(test, moved(then), otherwise)
        roots = {part.root for part in parts_of(expression) if isinstance(part, Name)}
        return expression if roots <= {"page", "args"} else Absent()

    return replace(analogy.model.reply, value=moved(analogy.model.reply.value))
