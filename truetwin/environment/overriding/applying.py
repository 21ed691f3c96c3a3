"""From a learned model and its tools to those that a file of overrides makes of them. Every name is checked here."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import asdict, replace

from truetwin.environment.data.entities import Entities
from truetwin.environment.data.shapes import shapes_of
from truetwin.environment.language.context import Type
from truetwin.environment.model import Argument, Model, Operation
from truetwin.environment.overriding.declarations import Function, NewArguments, NewTool, NewType, Overrides
from truetwin.environment.overriding.fields import with_fields
from truetwin.environment.overriding.parts import (
    REPLACING,
    OverriddenOperation,
    ToolHook,
    hooks_of,
    is_hidden,
    is_replaced,
    own_query_of,
)
from truetwin.environment.state import EpisodeStore
from truetwin.errors import InputError
from truetwin.messages.http import BODY_METHODS, WRITE_METHODS
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface.corrections import parameter_names, route_of, selected, shape_of, unrecorded_tool
from truetwin.values.jsonvalue import Json

_ORDER = ("guard", "wrap", *REPLACING)
_ANY_BODY = Argument(frozenset({"object", "array", "string", "number", "boolean", "null"}), is_whole=True)


@dataclass
class Draft:
    """Holds the state while a user's function changes it."""

    state: EpisodeStore


def overridden_manifest(manifest: Manifest, overrides: Overrides) -> Manifest:
    """With the added tools last."""
    tools = list(manifest.tools)
    for new in overrides.new_tools:
        tools.append(unrecorded_tool(new.template, new.name, new.query, tools))
    return replace(manifest, tools=tuple(tools))


def overridden_model(model: Model, manifest: Manifest, overrides: Overrides) -> Model:
    """`manifest` is the overridden one."""
    model = _with_tools(model, manifest.tools, overrides)
    model = replace(model, types=model.types | _new_types(model, overrides.new_types))
    return with_fields(_started(_with_hooks(model, overrides), overrides), overrides)


def _overridden(operation: Operation, **changes: Any) -> OverriddenOperation:
    return OverriddenOperation(**asdict(operation) | changes)


def _with_tools(model: Model, tools: tuple[Tool, ...], overrides: Overrides) -> Model:
    added, operations = tools[len(tools) - len(overrides.new_tools) :], dict(model.operations)
    for tool, new in zip(added, overrides.new_tools, strict=True):
        takes_body = new.body is not None or tool.method in BODY_METHODS
        operations[tool.name] = OverriddenOperation(
            tool,
            tool.method in WRITE_METHODS,
            arguments={("body",): _ANY_BODY} if takes_body else {},
            declared=_declared(new, None),
            description=new.description,
            added=new,
        )
    routes = {shape_of(route_of(tool)) for tool in added}
    analogies = {
        name: operation
        for name, operation in model.analogies.items()
        if name not in operations and shape_of(route_of(operation.tool)) not in routes
    }
    return replace(model, operations=operations, analogies=analogies)


def _declared(new: NewTool | NewArguments, known: Json) -> Json:
    """The schema of a tool's arguments. Query names join those that were known, and a body takes the known one's place."""
    known = known or {"type": "object", "properties": {}}
    parts, required = dict(known["properties"]), list(known.get("required", ()))
    query = parts.get("query", {"type": "object"})
    names = query.get("properties", {}) | {name: schema or {} for name, schema in new.query.items()}
    parts["query"] = query | {"properties": names}
    if new.body is not None:
        parts["body"] = new.body
        required = [part for part in required if part != "body"] + ["body"] * bool(new.body.get("required"))
    return known | {"properties": parts, "required": required}


def _with_hooks(model: Model, overrides: Overrides) -> Model:
    """A guessed route can be named too, so that none is a way around a guard."""
    operations = model.operations | model.analogies
    tools = [operation.tool for operation in operations.values()]
    for position, hook in enumerate(overrides.hooks):
        if hook.kind not in _ORDER:
            continue
        chosen = {tool.name: text for text in reversed(hook.targets) for tool in selected(hook.place, text, tools)}
        if not hook.is_written:
            continue
        for name, selector in chosen.items():
            operation = operations[name]
            if hook.kind in REPLACING and is_replaced(operation):
                raise InputError(f"{hook.place}: the tool {name!r} is replaced twice. Keep one function.")
            hooks = (
                *hooks_of(operation),
                ToolHook(Function(overrides, position), parameter_names(selector, operation.tool)),
            )
            operations[name] = _overridden(operation, hooks=tuple(sorted(hooks, key=_turn)))
    for new in overrides.new_arguments:
        for tool in selected(new.place, new.tool, tools):
            operation = operations[tool.name]
            operations[tool.name] = _overridden(
                operation, declared=_declared(new, operation.declared), own_query=(*own_query_of(operation), *new.query)
            )
    for correction in overrides.corrections.tools:
        for tool in selected(correction.place, correction.name or correction.tool, tools):
            operation = operations[tool.name]
            operations[tool.name] = _overridden(
                operation,
                is_hidden=correction.is_hidden or is_hidden(operation),
                description=correction.description or operation.description,
            )
    return replace(
        model,
        operations={name: operations[name] for name in model.operations},
        analogies={name: operations[name] for name in model.analogies if not is_hidden(operations[name])},
    )


def _turn(hook: ToolHook) -> int:
    return _ORDER.index(hook.function.hook.kind)


def _new_types(model: Model, declared: Iterable[NewType]) -> dict[str, Type]:
    types: dict[str, Type] = {}
    for new in declared:
        if new.name in model.types or new.name in types:
            raise InputError(f"{new.place}: there is a type {new.name!r} already. Choose another name.")
        fields = tuple(dict.fromkeys((*new.key, *new.fields)))
        types[new.name] = Type(new.name, new.key, f"/{new.name}", fields, whole=frozenset({()}), is_open=not new.fields)
    return types


def _started(model: Model, overrides: Overrides) -> Model:
    for position, hook in enumerate(overrides.hooks):
        if hook.kind == "start" and hook.is_written:
            draft = Draft(EpisodeStore(model.rows))
            try:
                hook.function(Entities(model, shapes_of(model), draft))
            except (Exception, SystemExit) as error:
                raise Function(overrides, position).failure(error) from error
            model = replace(model, rows=tuple(draft.state))
    return model
