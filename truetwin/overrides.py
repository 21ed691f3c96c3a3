"""What a file of overrides imports: keep what was learned, and write the rest.

```python
from truetwin import overrides

@overrides.field("books", "slug")
def slug(book: overrides.Entity, state: overrides.State) -> str:
    return book["title"].lower().replace(" ", "-")
```

A tool is given by its name, or by its route, such as `"GET /books/{id}"`; in either, `*` stands for any text.
A function whose body is only `...` does nothing yet.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from truetwin.environment.data.entities import Entities
from truetwin.environment.data.shapes import plain_json
from truetwin.environment.overriding.calls import RejectedError, ToolCall, ToolReply, UnansweredError
from truetwin.environment.overriding.declarations import Declaration, Hook, NewArguments, NewTool, NewType, loading
from truetwin.errors import InputError
from truetwin.messages.calls import OverrideKind
from truetwin.messages.options import KeyCorrection, ReferenceCorrection, Template, ToolCorrection, TypeName
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import ABSENT

__all__ = [
    "ABSENT",
    "Entity",
    "RejectedError",
    "State",
    "ToolCall",
    "ToolReply",
    "UnansweredError",
    "add",
    "field",
    "guard",
    "key",
    "new_type",
    "reference",
    "rename_type",
    "replace",
    "route",
    "start",
    "tool",
    "wrap",
]

Entity: TypeAlias = Mapping[str, Any]
State: TypeAlias = Entities

_FieldFunction = TypeVar("_FieldFunction", bound=Callable[[Entity, State], Any])
_GuardFunction = TypeVar("_GuardFunction", bound=Callable[[ToolCall], ToolReply | tuple[int, Any] | None])
_ToolFunction = TypeVar("_ToolFunction", bound=Callable[[ToolCall], Any])
_StartFunction = TypeVar("_StartFunction", bound=Callable[[State], None])

_ROUTE = re.compile(r"(?:([A-Z]+) )?(/.*)")
_PARAMETERS: dict[OverrideKind, tuple[str, ...]] = {"field": ("entity", "state"), "start": ("state",)}


def field(type: str, name: str) -> Callable[[_FieldFunction], _FieldFunction]:
    """Compute a field from its entity and the state, wherever it is shown, filtered or sorted by. ABSENT leaves it out."""
    return _decorator("field", (type, name))


def guard(tool: str, *others: str) -> Callable[[_GuardFunction], _GuardFunction]:
    """Run before the tool. Return `status, body` to answer with that error, or None to let the call pass."""
    return _decorator("guard", (tool, *others))


def wrap(tool: str, *others: str) -> Callable[[_ToolFunction], _ToolFunction]:
    """Run around the tool: `call.learned()` runs it, and gives a reply to change and return."""
    return _decorator("wrap", (tool, *others))


def replace(tool: str, *others: str) -> Callable[[_ToolFunction], _ToolFunction]:
    """Answer in the tool's place. Return a body, `status, body`, or a `ToolReply`."""
    return _decorator("replace", (tool, *others))


def add(
    route: str,
    *,
    name: str | None = None,
    description: str | None = None,
    query: Iterable[str] | Mapping[str, Mapping[str, Any]] = (),
    body: Mapping[str, Any] | None = None,
) -> Callable[[_ToolFunction], _ToolFunction]:
    """Offer a tool that was never recorded, and answer it as under `replace`.

    Its description is the function's docstring unless one is given. `query` has the names that it takes, each with a
    JSON Schema if it is a mapping, and `body` is a JSON Schema.
    """
    template = _template(route)
    if template.method is None:
        raise InputError(f"a new tool needs a method, as in 'GET {route}'.")
    schemas = _query_schemas(query)
    answering = _decorator("add", (route,))

    def declare(function: _ToolFunction) -> _ToolFunction:
        overrides = loading.get()
        if overrides and overrides.is_written(function):
            sentence = description or inspect.getdoc(function) or ""
            overrides.declare(NewTool(template, name, sentence, schemas, plain_json(body)))
            answering(function)
        return function

    return declare


def start(function: _StartFunction) -> _StartFunction:
    """Change the data with which episodes start, once. It sees the fields as they were learned."""
    _decorator("start", ())(function)
    return function


def new_type(name: str, key: str | Iterable[str] = "id", fields: Iterable[str] = ()) -> None:
    """Make room in the state for what no answer shows as entities. Without `fields`, an entity may have any."""
    _declare(NewType(_place(), name, _key(key), _names(fields)))


def key(type: str, *fields: str) -> None:
    """Say which members tell a type's entities apart."""
    _declare(KeyCorrection(_place(), type, _key(fields)))


def reference(type: str, field: str, to: str | None, *, by: str | None = None) -> None:
    """Say which type a field names, by its key or by another field; or, with None, that it names nothing."""
    _declare(ReferenceCorrection(_place(), type, field, to, by))


def route(template: str) -> None:
    """Make one tool of the recorded calls that fit `/tags/{name}`, for each method, or of `GET /tags/{name}` alone."""
    _declare(_template(template))


def rename_type(learned: str, name: str) -> None:
    """The rest of the file uses the new name. Types that get one name become one type."""
    _declare(TypeName(_place(), learned, name))


def tool(
    tool: str,
    *,
    name: str | None = None,
    description: str | None = None,
    query: Iterable[str] | Mapping[str, Mapping[str, Any]] = (),
    body: Mapping[str, Any] | None = None,
    hidden: bool = False,
) -> None:
    """Rename a tool, describe it, or hide it, so that it is neither offered nor answered.

    `query` and `body` are as in `add`. They offer agents the arguments that your function reads, and no recorded call sent.
    """
    schemas = _query_schemas(query)
    has_arguments = bool(schemas) or body is not None
    if name is None and description is None and not hidden and not has_arguments:
        raise InputError("`tool` needs a name, a description, a query, a body or hidden=True.")
    _declare(ToolCorrection(_place(), tool, name, description, hidden))
    if has_arguments:
        _declare(NewArguments(_place(), name or tool, schemas, plain_json(body)))


def _query_schemas(query: Iterable[str] | Mapping[str, Mapping[str, Any]]) -> Json:
    return plain_json(dict(query) if isinstance(query, Mapping) else dict.fromkeys(_names(query)))


def _place() -> str:
    overrides = loading.get()
    return overrides.current_place() if overrides else ""


def _declare(declaration: Declaration) -> None:
    if overrides := loading.get():
        overrides.declare(declaration)


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given)
    for name in names:
        if not isinstance(name, str) or not name:
            raise InputError(f"a name is text, and not {'empty' if name == '' else f'a {name.__class__.__name__}'}.")
    return names


def _key(given: str | Iterable[str]) -> tuple[str, ...]:
    if fields := _names(given):
        return fields
    raise InputError("a key needs at least one field.")


def _template(text: str) -> Template:
    match = _ROUTE.fullmatch(text)
    if match is None:
        raise InputError(f"a route is written as 'GET /books/{{id}}', and not as {text!r}.")
    return Template(_place(), match[1], match[2])


def _decorator(kind: OverrideKind, targets: tuple[str, ...]) -> Callable[[Any], Any]:
    place, parameters = _place(), _PARAMETERS.get(kind, ("call",))
    if any(map(callable, targets)):
        raise InputError(f"`{kind}` needs a tool, as in @overrides.{kind}('GET /books').")
    names = _names(targets)

    def declare(function: Any) -> Any:
        name = getattr(function, "__name__", kind)
        try:
            inspect.signature(function).bind(*parameters)
        except TypeError:
            raise InputError(f"under `{kind}`, write the function as {name}({', '.join(parameters)}).") from None
        if inspect.iscoroutinefunction(function):
            raise InputError(f"{name} is never awaited. Write it with a plain `def`.")
        if overrides := loading.get():
            overrides.declare(Hook(kind, place, names, function, name, overrides.is_written(function)))
        return function

    return declare
