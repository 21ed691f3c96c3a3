"""The arguments that choose what a read answers with: filters, sorts, pages, and the members to show."""

from collections import Counter
from collections.abc import Iterator

from truetwin.environment.descriptions.fields import Fields, TypeField
from truetwin.environment.descriptions.words import field_name, is_plain, listed, noun, series, several
from truetwin.environment.language.expressions import Apply, Constant, Name, parts_of
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.roles import (
    After,
    Direction,
    Filter,
    PageToken,
    Paging,
    Role,
    Sort,
    Stated,
    roles_by_name,
)
from truetwin.environment.language.shaping import Shaping
from truetwin.environment.learning.usage import MAX_EXAMPLES, PLACEHOLDER, without_data
from truetwin.environment.model import Operation
from truetwin.environment.overriding.parts import own_query_of
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.pointers import Place

_TESTS = {
    "eq": "is this",
    "ieq": "is this, in any case",
    "ne": "is not this",
    "gt": "is above this",
    "gte": "is at least this",
    "lt": "is below this",
    "lte": "is at most this",
    "in": "is one of these, separated by commas",
    "nin": "is none of these, separated by commas",
    "all": "has all of these, separated by commas",
    "contains": "contains this text",
    "words": "contains each of these words",
    "starts": "starts with this text",
    "ends": "ends with this text",
    "like": "matches this pattern",
    "null": "is empty (true) or not (false)",
    "set": "is set (true) or not (false)",
    "truthy": "is set (true) or not (false)",
    "prefixed": f"passes this test: an operator, a dot and a value, as in `eq.{PLACEHOLDER}` or `gte.{PLACEHOLDER}`",
}
_ON_THE_FIELD = ("eq", "ne", "gt", "gte", "lt", "lte")
"""The operators whose value is of the field's own type."""
_SHAPINGS = {
    "keep": "The members to show, separated by commas.",
    "leave out": "The members to leave out, separated by commas.",
    "expand": "The related items to show in full.",
}


def _listings(operation: Operation) -> list[Listing]:
    """Those of the cases, and those that a write acts on."""
    return [part for part in parts_of(operation.cases) if isinstance(part, Listing)]


def _place(operation: Operation, name: str) -> Place:
    """A parameter that was only seen on other tools goes where this tool's own do."""
    in_body: Place = ("body", *name.split("."))
    takes_body = (
        not operation.is_write and ("body",) in operation.arguments and ("query", name) not in operation.arguments
    )
    return in_body if takes_body else ("query", name)


def _roles(operation: Operation) -> Iterator[tuple[str, Role, Listing]]:
    """What this tool was seen to take, and the filters, sorts and pages that its siblings suggest."""
    for listing in _listings(operation):
        for name, role in listing.roles.items():
            is_own = _place(operation, name) in operation.arguments
            if is_own or (
                not operation.is_write and isinstance(role, (Filter, Sort, Direction, Paging, After, PageToken))
            ):
                yield name, role, listing


def _shapings(operation: Operation) -> Iterator[Shaping]:
    for case in operation.cases:
        yield from (shaping for shaping in case.shapings if _place(operation, shaping.parameter) in operation.arguments)


def parameters_taken(operation: Operation, part: str) -> list[str]:
    return [name for name, _, _ in _roles(operation) if _place(operation, name)[0] == part]


def can_apply(operation: Operation, name: str, fields: Fields) -> bool:
    """Whether a call with this query name is answered. One that would only be refused is better not shown."""
    if ("query", name) in operation.arguments or name in own_query_of(operation) or not operation.cases:
        return True
    is_shaping = any(shaping.parameter == name for case in operation.cases for shaping in case.shapings)
    return is_shaping or any(
        name in listing.roles or any(roles_by_name(name, None, fields.model.types[listing.type]))
        for listing in _listings(operation)
    )


def parameter_schemas(operation: Operation, fields: Fields) -> dict[Place, dict[str, Json]]:
    schemas: dict[str, Json] = {name: {"type": "string", "description": line} for name, line in _variants(operation)}
    for shaping in _shapings(operation):
        examples = _examples(operation, shaping.parameter, shaping.type, fields)
        schemas[shaping.parameter] = {"type": "string", "description": _SHAPINGS[shaping.mode] + examples}
    for name, role, listing in _roles(operation):
        is_own = _place(operation, name) in operation.arguments
        if (is_own or _is_usual(operation, name, role, fields)) and (
            schema := _role_schema(name, role, listing, fields)
        ):
            schemas[name] = schema | {
                "description": schema["description"] + _examples(operation, name, listing.type, fields)
            }
    placed = {_place(operation, name): schema for name, schema in schemas.items()}
    for place, schema in placed.items():
        kinds = sorted(operation.arguments[place].kinds - {"null"}) if place in operation.arguments else []
        if "array" in kinds:
            item = {name: schema.pop(name) for name in ("type", "enum", "format") if name in schema}
            schema |= {"type": ["array", item["type"]] if kinds[1:] else "array", "items": item}
            schema["description"] = schema["description"].replace(", separated by commas", "")
        elif kinds == ["object"] or (kinds == ["boolean"] and place[0] == "body"):
            placed[place] = {"type": kinds[0], "description": schema["description"]}
    return placed


def _is_usual(operation: Operation, name: str, role: Role, fields: Fields) -> bool:
    """Whether a sibling's parameter is the one that the application most often takes for its purpose."""
    own = [other for known, other, _ in _roles(operation) if _place(operation, known) in operation.arguments]
    if isinstance(role, Filter):
        return True
    if isinstance(role, Direction) and not any(isinstance(other, Sort) for _, other, _ in _roles(operation)):
        return False
    rivals = Counter(known for known, other in fields.roles if _purpose(other) == _purpose(role))
    return _purpose(role) not in map(_purpose, own) and rivals[name] == max(rivals.values(), default=0)


def _purpose(role: Role) -> str:
    is_position = isinstance(role, (After, PageToken)) or (isinstance(role, Paging) and role.part != "limit")
    return "position" if is_position else type(role).__name__


def _variants(operation: Operation) -> Iterator[tuple[str, str]]:
    """The parameters for which the answer has another shape."""
    for part in parts_of(tuple(case.when for case in operation.cases)):
        match part:
            case Apply("eq", (Name("parameters", (str(name),)), Constant(value))):
                is_flag = str(value).lower() in ("true", "false", "1", "0")
                example = f" Example: `{value if type(value) is str else dumps(value)}`." if is_flag else ""
                yield name, f"Changes what the answer shows.{example}"


def _examples(operation: Operation, name: str, type_name: str, fields: Fields) -> str:
    """The tool's own, or else those of the same parameter elsewhere that name only what this type has."""
    model = fields.model
    others = (text for other in model.operations.values() for text in other.usage.examples.get(name, ()))
    fitting = (text for text in others if without_data(text, model.types[type_name], model) == text)
    examples = operation.usage.examples.get(name) or tuple(dict.fromkeys(fitting))[:MAX_EXAMPLES]
    quoted = [f"`{text}`" for text in examples if "`" not in text]
    return f" For example: {', '.join(quoted)}." if quoted else ""


def _role_schema(parameter: str, role: Role, listing: Listing, fields: Fields) -> dict[str, Json]:
    items, item = several(listing.type), noun(listing.type)
    match role:
        case Filter(places, operator):
            return _filter_schema(parameter, places, operator, listing, fields)
        case Paging("limit"):
            default = {"default": listing.limit} if listing.limit else {}
            return {"type": "integer", "description": f"How many {items} to give at most."} | default
        case Paging(part, first):
            lines = {
                "offset": f"The position of the first {item} to give, counted from {first}.",
                "end": f"The position at which to stop, counted from {first}.",
                "page": f"The number of the page to give, counted from {first}.",
            }
            return {"type": "integer", "description": lines[part]}
        case Sort(aliases):
            names = series([f"`{name}`" for name in aliases if is_plain(name)])
            line = f"The field by which to sort the {items}.{f' It also takes {names}.' if names else ''}"
        case Direction():
            line = "The direction of the sort."
        case Stated():
            line = f"A condition that the {items} must meet."
        case After():
            key = listed(field_name((name,)) for name in fields.model.types[listing.type].key[:1]) or "key"
            line = f"For the next page: the {key} of the last {item} on the page before."
        case PageToken():
            line = "For the next page: the token that came with the page before."
        case _:
            return {}
    return {"type": "string", "description": line}


def _filter_schema(
    parameter: str, places: tuple[Place, ...], operator: str, listing: Listing, fields: Fields
) -> dict[str, Json]:
    kind = fields.model.types[listing.type]
    # A reference may be asked for by its key, or by a label of what it names. The way to show is the recorded one.
    labels = tuple(place for place in places if place[1:] and place[:1] in places)
    is_numbered = "integer" in dumps(fields.schema(TypeField(kind.name, str(places[0][0]))))
    was_number = any(_place(other, parameter) in other.usage.integers for other in fields.model.operations.values())
    places = (
        labels if labels and is_numbered and not was_number else tuple(place for place in places if place not in labels)
    )
    held = fields.schema(TypeField(kind.name, ".".join(map(str, places[0])))) if not places[1:] else {}
    is_list = held.get("type") == "array"
    held = held.get("items", {}) if is_list else held
    schema = (
        held if operator in _ON_THE_FIELD and held.get("type") in ("string", "integer", "number", "boolean") else {}
    )
    schema = {"type": "boolean"} if operator in ("null", "set", "truthy") else schema or {"type": "string"}
    test = "include this" if is_list and operator == "eq" else _TESTS.get(operator, "matches this")
    line = f"Only the {several(kind.name)} whose {listed(map(field_name, places), 'or') or 'field'} {test}."
    unasked = next((implied for implied in listing.unless_asked if implied.places[0][:1] == places[0][:1]), None)
    if unasked:
        line += " If it is left out, only some are given."
    return schema | {"description": line}
