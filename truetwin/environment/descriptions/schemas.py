"""A tool's arguments as an agent is shown them: members, types, what is required, choices, and a line on each."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from truetwin.environment.descriptions.fields import Fields, TypeField, arguments_in, offered_values
from truetwin.environment.descriptions.parameters import can_apply, parameter_schemas, parameters_taken
from truetwin.environment.descriptions.sentences import action_of
from truetwin.environment.descriptions.words import code, field_name, is_plain, noun, one, shortened
from truetwin.environment.language.context import Expression, Reference
from truetwin.environment.language.expressions import Apply, Constant, If, IsKind, Name, Rows, parts_of
from truetwin.environment.language.primitives import is_number
from truetwin.environment.model import Guard, Operation
from truetwin.messages.calls import ToolInputs
from truetwin.messages.http import BODY_METHODS, declares_json
from truetwin.surface.inputs import inputs_of
from truetwin.values import vocabulary
from truetwin.values.json_schemas import SCHEMA_TYPES, declared_places, types_of
from truetwin.values.jsonvalue import Json, member
from truetwin.values.pointers import Place
from truetwin.values.secrets import passes_a_credential
from truetwin.values.stand_ins import may_hold_a_stand_in

_MIN_CALLS_TO_REQUIRE = 3
"""With fewer, a member that every call sent may well be optional."""
_UNSHOWN = ("properties", "required", "additionalProperties", "items", "anyOf", "example", "readOnly", "writeOnly")
_HEADERS = {
    "if-match": "Makes the call only if this is still the `ETag` of what it names.",
    "if-none-match": "Makes the call only if this is not the `ETag` of what it names; `*` if that must not exist.",
}
_IDEMPOTENCY = "Any text of your choice. A repeated call with the same text gets the first answer, and does nothing."


def open_inputs(operation: Operation) -> ToolInputs:
    """What is checked before a call: only that it can be written as a request. The operation judges the rest."""
    declared = operation.declared["properties"] if operation.declared else {}
    has_body = {("body",), ("text",)} & operation.arguments.keys() or "body" in declared
    read = (
        place[1] for place in arguments_in((operation.guards, operation.cases)) if place[0] == "headers" and place[1:]
    )
    inputs = inputs_of(
        operation.tool,
        body_schema={} if has_body or operation.tool.method in BODY_METHODS else None,
        more_query=(*parameters_taken(operation, "query"), *(member(declared, "query", "properties") or ())),
        headers=sorted(
            {
                *map(str, read),
                *(member(declared, "headers", "properties") or ()),
                *filter(None, [operation.idempotency_header]),
            }
        ),
        is_open=True,
    )
    return replace(inputs, encoding=operation.usage.encoding, endpoint=operation.tool.endpoint)


def schema_for(operation: Operation, inputs: ToolInputs, fields: Fields) -> Json:
    signature = _Signature(operation, fields)
    names = {parameter.index: parameter.name for parameter in operation.tool.params}
    places: dict[str, Place] = {argument: ("path", names[index]) for index, argument in inputs.path}
    places |= {argument: ("query", name) for name, argument in dict(inputs.query).items()}
    places |= {argument: ("headers", name) for name, argument in inputs.headers}
    places |= {inputs.body: ("body",)} if inputs.body else {}
    shown = {argument: place for argument, place in places.items() if signature.shows(place)}
    return object_schema(
        {argument: signature.schema(place) for argument, place in shown.items()},
        [argument for argument, place in shown.items() if signature.requires(place)],
    )


def strict_schema(inputs: ToolInputs) -> Json:
    """For a tool with no model, which takes only the arguments that it lists: what is checked, with a line on each."""
    lines = {argument: f"The {code(argument)} in the path." for _, argument in inputs.path}
    lines |= {argument: f"The {code(name)} in the query." for name, argument in dict(inputs.query).items()}
    lines |= {inputs.body: "The request's body."} if inputs.body else {}
    properties = {name: inputs.schema["properties"][name] | {"description": line} for name, line in lines.items()}
    for schema in properties.values():
        schema |= {"properties": {}} if schema["type"] == "object" else {}
    return object_schema(properties, inputs.schema["required"]) | {"additionalProperties": False}


def object_schema(properties: dict[str, Json], required: list[str]) -> dict[str, Json]:
    """AgentEnv's validation refuses an object without `properties`, and an empty `required`."""
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


class _Signature:
    """One operation's arguments, by their places in `args`."""

    def __init__(self, operation: Operation, fields: Fields) -> None:
        self._operation, self._fields, self._types = operation, fields, fields.model.types
        self._setters = fields.setters[operation.tool.name]
        self._parameters = parameter_schemas(operation, fields)
        self._named: dict[Place, TypeField] = {}
        for rows in operation.subjects.values():
            for name, value in rows.match:
                for place in arguments_in(value):
                    self._named.setdefault(place, TypeField(rows.type, name))
        self._guards: defaultdict[Place, list[Guard]] = defaultdict(list)
        for guard in operation.guards:
            if about := [place for place in arguments_in(guard.test) if place[0] in ("body", "query") and place[1:]]:
                deepest = [place for place in about if len(place) == max(map(len, about))]
                concerned = deepest if guard.kind == "required" else about[:1]
                for place in concerned:
                    self._guards[place].append(guard)
        self._members: defaultdict[Place, dict[str | int, None]] = defaultdict(dict)
        self._declared = dict(declared_places(operation.declared)) if operation.declared else {}
        for place in self._places():
            for depth in range(1, len(place)):
                self._members[place[:depth]][place[depth]] = None

    def _places(self) -> Iterator[Place]:
        """What calls sent, what a guard demands, and the fields that other calls were seen to set."""
        yield from self._operation.arguments
        yield from (place for place, schema in self._declared.items() if not schema.get("readOnly"))
        yield from (place for place in self._parameters if not self._declared or place in self._declared)
        if "properties" in self._declared.get(("body",), ()):
            return
        yield from (place for place, guards in self._guards.items() if any(map(_demands, guards)))
        is_bulk = Name("self_all") in parts_of(self._operation.cases)
        for place, setter in self._setters.items():
            if is_bulk or action_of(self._operation, setter.field.type):
                continue
            for sender, theirs in self._fields.senders.get(setter.field, ()):
                inner = (other for other in sender.arguments if other[: len(theirs)] == theirs)
                yield from ((*place, *other[len(theirs) :]) for other in inner)

    def shows(self, place: Place) -> bool:
        if place[0] == "query":
            is_idle = place[1] in self._fields.model.ignored or passes_a_credential(place[1:])
            is_known = place[1] in self._members["query",] or not (self._operation.usage.calls or self._declared)
            is_known &= place not in self._declared or can_apply(self._operation, str(place[1]), self._fields)
            return is_known and not is_idle and not may_hold_a_stand_in(str(place[1]))
        if place[0] == "body":
            is_sent = {("body",), ("text",)} & self._operation.arguments.keys() or self._members["body",]
            return bool(is_sent) or place in self._declared or not (self._operation.usage.calls or self._declared)
        return True

    def requires(self, place: Place) -> bool:
        operation = self._operation
        if place[0] == "path" or any(map(_demands, self._guards[place])):
            return True
        if place in self._declared:
            return place[-1] in self._declared[place[:-1]].get("required", ())
        argument = operation.arguments.get(place)
        if place in self._named:
            return argument is None or argument.is_always_sent or operation.tool.method == "PATCH"
        members = [(*place, name) for name in self._members[place] if type(name) is str]
        if members and (place == ("body",) or list(self._members[place[:-1]]) == [place[-1]]):
            # The body, or the one member that wraps the rest.
            return operation.is_write or any(map(self.requires, members))
        if argument is None or not argument.is_always_sent:
            return False
        if place == ("body",) or place in self._parameters:
            return operation.is_write
        setter = self._setters.get(place)
        is_label = str(place[-1]).lower() in vocabulary.LABELS
        is_needed = setter is not None and setter.creates and not isinstance(_fallback(setter.value), Constant)
        return is_needed and (is_label or operation.usage.calls >= _MIN_CALLS_TO_REQUIRE)

    def schema(self, place: Place) -> dict[str, Json]:
        if place == ("body",) and ("text",) in self._operation.arguments and place not in self._operation.arguments:
            return {
                "type": "string",
                "description": f"The text to send, as {self._operation.usage.encoding.content_type}.",
            }
        field = self._named.get(place) or (self._setters[place].field if place in self._setters else None)
        schema = self._parameters.get(place) or self._values(place, field)
        if place in self._declared:
            schema = _as_declared(schema, self._declared[place], place)
        types = types_of(schema)
        if "object" in types:
            schema |= self._object(place) | {"type": schema["type"]}
        if "array" in types:
            is_sent = 0 in self._members[place]
            schema["items"] = self.schema((*place, 0)) if is_sent else schema.get("items", {})
        if place[-1] != 0 and "description" not in schema:
            schema["description"] = self._line(place, field, types)
        return schema

    def _object(self, place: Place) -> dict[str, Json]:
        arguments = self._operation.arguments
        is_free = any(
            place[:depth] in arguments and arguments[place[:depth]].is_whole for depth in range(len(place) + 1)
        )
        is_free &= "properties" not in self._declared.get(place, ())
        if is_free and str(place[-1]).lower() in vocabulary.FREE_MAPS:
            return object_schema({}, [])
        is_shown = self._fields.is_member if is_free else is_plain
        names = [
            member
            for member in self._members[place]
            if type(member) is str and (is_shown(member) or (*place, member) in self._declared)
        ]
        required = [name for name in names if self.requires((*place, name))]
        return object_schema({name: self.schema((*place, name)) for name in names}, required)

    def _values(self, place: Place, field: TypeField | None) -> dict[str, Json]:
        held = self._fields.schema(field) if field else {}
        if place[-1] == 0 and place[:-1] in self._setters:
            held = self._fields.schema(self._setters[place[:-1]].field).get("items", {})
        types = self._sent_types(place, types_of(held))
        schema = {name: value for name, value in held.items() if name != "type" and held["type"] in types}
        schema = {"type": types if types[1:] else types[0]} | schema
        if passes_a_credential(place[1:]):
            return {"type": schema["type"]}
        for guard in self._guards[place]:
            offered = offered_values(guard.test) if guard.kind == "enum" else []
            if offered and all(type(value) is str and is_plain(value) for value in offered):
                schema |= {"enum": offered} if not guard.is_guess or "enum" in schema or self._is_choice(place) else {}
            schema |= _bound(guard.test) if guard.kind == "range" else {}
        if "enum" in schema and "null" in types:
            schema["enum"] = [*schema["enum"], None]
        setter = self._setters.get(place)
        fallback = _fallback(setter.value) if setter and setter.creates else None
        if isinstance(fallback, Constant):
            is_flag = type(fallback.value) is bool and "boolean" in types
            is_choice = type(fallback.value) is str and fallback.value in schema.get("enum", ())
            schema |= {"default": fallback.value} if is_flag or is_choice else {}
        return schema

    def _is_choice(self, place: Place) -> bool:
        return str(place[-1]).lower() in vocabulary.STATE_WORDS | vocabulary.CHOICE_WORDS

    def _sent_types(self, place: Place, held: list[str]) -> list[str]:
        """`held` are the types of the field that takes the value."""
        operation = self._operation
        if place[0] == "path":
            is_numeric = any(param.name == place[1] and param.rule == "numeric" for param in operation.tool.params)
            return ["integer", "string"] if is_numeric or "integer" in held else ["string"]
        senders = [(operation, place)] if place in operation.arguments else list(self._senders(place))
        kinds = {kind for sender, theirs in senders for kind in sender.arguments[theirs].kinds}
        is_text = place[0] != "body" or not declares_json(operation.usage.encoding.content_type)
        if kinds <= {"null"} or (is_text and kinds == {"string"} and {*held} <= {"integer", "number", "boolean"}):
            kinds = {*held, *kinds} - {"string"} | {*held} if held else kinds
        is_whole = all(theirs in sender.usage.integers for sender, theirs in senders)
        if "number" in kinds and "number" not in held and is_whole:
            kinds = kinds - {"number"} | {"integer"}
        if kinds <= {"null"}:
            members = self._members[place]
            kinds |= {"array" if 0 in members else "object" if members or place == ("body",) else "string"}
        return [name for name in SCHEMA_TYPES if name in kinds]

    def _senders(self, place: Place) -> Iterator[tuple[Operation, Place]]:
        """The other tools' arguments that stand for the same field, or for the same part of one."""
        for depth in range(len(place), 1, -1):
            setter = self._setters.get(place[:depth])
            if setter is None:
                continue
            for sender, theirs in self._fields.senders.get(setter.field, ()):
                if (*theirs, *place[depth:]) in sender.arguments:
                    yield sender, (*theirs, *place[depth:])

    def _line(self, place: Place, field: TypeField | None, types: list[str]) -> str:
        if place[0] == "headers":
            is_key = place[1] == self._operation.idempotency_header
            return _IDEMPOTENCY if is_key else _HEADERS.get(str(place[1]), f"The {code(str(place[1]))} header.")
        if place == ("body",):
            owner = next((setter.field.type for setter in self._setters.values()), None)
            is_own = owner and self._operation.is_write and not action_of(self._operation, owner)
            return f"The {noun(owner)}'s members." if owner and is_own else "The request's body."
        if field is None:
            outer = next((f" of {code(name)}" for name in reversed(place[1:-1]) if type(name) is str), "")
            if list(self._members[place[:-1]]) == [place[-1]] and not place[2:] and "object" in types and self._setters:
                return "Holds the members."
            return f"The {code(str(place[-1]))}{' in the path' if place[0] == 'path' else outer}."
        kind, name = self._types[field.type], field_name((field.name,))
        target = kind.references.get(field.name)
        is_hidden = field.name.startswith("@")
        if place in self._named and not (is_hidden and target and target.type != field.type):
            owner = f"each {noun(field.type)} to act on" if "array" in types else f"the {noun(field.type)}"
            return f"Which {noun(field.type)}." if is_hidden else f"The {code(name)} of {owner}."
        line = f"The {noun(field.type)}'s {code(name)}"
        if target and place in self._setters and (key := self._key_sent(place, target, types)):
            line += f": the {code(key)} of {f'each {noun(target.type)}' if 'array' in types else one(target.type)}"
        kinds = {guard.kind for guard in self._guards[place]}
        notes = {
            "duplicate": f"No other {noun(field.type)} may have the same.",
            "stale": "It must be the current one.",
        }
        return " ".join([f"{line}.", *(note for kind, note in notes.items() if kind in kinds)])

    def _key_sent(self, place: Place, target: Reference, types: list[str]) -> str | None:
        """The field by which an argument names another entity."""
        lookups = (part for part in parts_of(self._setters[place].value) if isinstance(part, Rows) and part.match)
        name = next((rows.match[0][0] for rows in lookups if rows.type == target.type), target.field)
        held = types_of(self._fields.schema(TypeField(target.type, name)))
        sent = self._sent_types((*place, 0), held) if "array" in types else types
        return field_name((name,)) if not held or {*held} & {*sent} else None


def _as_declared(learned: dict[str, Json], declared: dict[str, Json], place: Place) -> dict[str, Json]:
    """What is declared of one value, without its members, and what was learned where that says nothing."""
    hidden = {*_UNSHOWN, *(("default", "enum") if passes_a_credential(place[1:]) else ())}
    own = {name: value for name, value in declared.items() if name not in hidden}
    own |= {"description": shortened(own["description"])} if "description" in own else {}
    types = [name for name in types_of(declared) if name != "null" or place[0] == "body"]
    if not types:
        return learned | {name: value for name, value in own.items() if name != "type"}
    types += ["string"] * (place[0] == "path" and "string" not in types)
    if "anyOf" in declared:
        own["anyOf"] = [_alternative(choice, place) for choice in declared["anyOf"]]
    kept = {name: learned[name] for name in ("description", "default") if name in learned}
    return kept | own | {"type": types if types[1:] else types[0]}


def _alternative(declared: dict[str, Json], place: Place) -> dict[str, Json]:
    """One branch of an `anyOf`, of which nothing is learned."""
    schema = _as_declared({}, declared, place)
    if "array" in types_of(schema):
        schema["items"] = _alternative(declared.get("items", {}), place)
    if "properties" in declared:
        members = {name: _alternative(schema, (*place, name)) for name, schema in declared["properties"].items()}
        schema |= object_schema(members, declared.get("required", [])) | schema
    return schema


def _demands(guard: Guard) -> bool:
    """Whether it refuses a call that leaves an argument out, and not just one that gives it blank."""
    return guard.kind == "required" and any(
        isinstance(part, Apply) and part.function == "given" for part in parts_of(guard.test)
    )


def _fallback(value: Expression) -> Expression | None:
    """What a field gets if its argument is left out."""
    return value.otherwise if isinstance(value, If) else None


def _bound(test: Expression) -> dict[str, Json]:
    """The limit that a `range` guard sets."""
    is_text = any(isinstance(part, IsKind) and "string" in part.kinds for part in parts_of(test))
    for part in parts_of(test):
        if isinstance(part, Apply) and part.function == "below":
            for side, names in zip(part.arguments, (("maximum", "maxLength"), ("minimum", "minLength")), strict=True):
                if isinstance(side, Constant) and is_number(side.value):
                    return {names[is_text]: side.value}
    return {}
