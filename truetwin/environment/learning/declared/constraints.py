"""What a schema demands of a call, as tests; and where the traffic shows that the application does not."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import jsonschema_rs

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import IsKind, Name, Where, apply, holds
from truetwin.environment.language.rules import Breaks
from truetwin.environment.language.store import Store
from truetwin.environment.learning.recording.calls import Endpoint, Recorded
from truetwin.environment.model import GuardKind
from truetwin.messages.http import declares_json
from truetwin.messages.manifest import DeclaredOperation
from truetwin.messages.state import Contradiction
from truetwin.surface.inputs import encodable
from truetwin.values.json_schemas import declared_places, types_of
from truetwin.values.jsonvalue import Json, dumps, well_formed
from truetwin.values.pointers import Place, last_name
from truetwin.values.secrets import passes_a_credential
from truetwin.values.stand_ins import is_stand_in

_RULES: dict[str, tuple[GuardKind, str]] = {
    "required": ("required", "is required"),
    "type": ("type", "must be of type {}"),
    "additionalProperties": ("type", "may have no members but {}"),
    "enum": ("enum", "must be one of {}"),
    "pattern": ("enum", "must match {}"),
    "format": ("enum", "must be a {}"),
    "multipleOf": ("range", "must be a multiple of {}"),
    "minimum": ("range", "must be at least {}"),
    "maximum": ("range", "must be at most {}"),
    "exclusiveMinimum": ("range", "must be above {}"),
    "exclusiveMaximum": ("range", "must be below {}"),
    "minLength": ("range", "must have at least {} characters"),
    "maxLength": ("range", "must have at most {} characters"),
    "minItems": ("range", "must have at least {} items"),
    "maxItems": ("range", "must have at most {} items"),
}
"""For each keyword that is enforced: the kind of its error, and its words."""
_FORMATS = {"date": r"^\d{4}", "date-time": r"^\d{4}", "uuid": r"[0-9a-fA-F-]{32}", "email": "@"}
"""What even a lenient application demands of a format. Any other only informs."""
_MAX_DEPTH = 5
"""Of a place in the arguments. Each rule becomes a guard, and deeper ones are many and seldom met."""
_MAX_STATED = 300
"""Characters of a bound in a message. An enum may list every time zone."""
_SAMPLED_ANSWERS = 50
"""For each tool. A contradiction that is worth telling shows early."""


class Constraint(NamedTuple):
    place: Place
    """In `args`. The item 0 stands for every item of a list."""
    keyword: str
    bound: Json
    test: Expression
    """Holds for a call that breaks it."""
    value: Expression
    """What an error may quote."""

    @property
    def kind(self) -> GuardKind:
        return _RULES[self.keyword][0]

    @property
    def demand(self) -> str:
        """Such as `must be at least 1`."""
        bounds = self.bound if type(self.bound) is list else [self.bound]
        texts = [bound if type(bound) is str else dumps(bound) for bound in bounds if bound not in (None, "null")]
        return _RULES[self.keyword][1].format((" or " if self.keyword == "type" else ", ").join(texts)[:_MAX_STATED])

    @property
    def statement(self) -> str:
        return f"{last_name(self.place)} {self.demand}"

    def is_broken_by(self, call: Recorded) -> bool:
        return holds(self.test.evaluate(context_of(call)))


def context_of(call: Recorded) -> Context:
    """For an expression that reads only the arguments."""
    return Context({}, {}, Store(), {"args": call.arguments})


def constraints_of(arguments: Json, content_type: str) -> Iterator[Constraint]:
    """Those of the path, the query and the body. Headers hold credentials."""
    parts = arguments["properties"]
    for name, schema in parts.get("path", {}).get("properties", {}).items():
        yield from _of_value(schema, Name("args", ("path", name)), ("path", name), is_text=True)
    if "query" in parts:
        found = _of_value(parts["query"], Name("args", ("query",)), ("query",), is_text=True)
        yield from (constraint for constraint in found if not passes_a_credential(constraint.place))
    if "body" in parts:
        body = Name("args", ("body",))
        if "body" in arguments.get("required", ()) and declares_json(content_type):
            is_empty = apply("not", apply("any", apply("given", body), Name("args", ("text",))))
            yield Constraint(("body",), "required", None, is_empty, body)
        yield from _of_value(parts["body"], body, ("body",), is_text=not declares_json(content_type))


def _of_value(schema: Json, value: Name, place: Place, is_text: bool) -> Iterator[Constraint]:
    """`is_text` in a query or a form, where a list or a flag has many spellings, and any value is a string."""
    types = types_of(schema)
    if not schema or schema.get("readOnly") or len(place) > _MAX_DEPTH or (is_text and {"array", "boolean"} & {*types}):
        return
    is_spelled = is_text and bool({"integer", "number"} & {*types}) and "string" not in types
    members = schema.get("properties", {})
    for keyword, bound, rule in _rules_of(schema):
        if keyword != "type" or is_spelled or not is_text:
            yield Constraint(place, keyword, bound, Breaks(value, rule, is_spelled), value)
    for name in schema.get("required", ()):
        if not members.get(name, {}).get("readOnly"):
            member = Name(value.root, (*value.place, name))
            lacks = apply("and", apply("not", apply("given", member)), IsKind(value, ("object",)))
            yield Constraint((*place, name), "required", None, lacks, member)
    for name, inner in members.items():
        yield from _of_value(inner, Name(value.root, (*value.place, name)), (*place, name), is_text)
    for constraint in _of_value(schema.get("items", {}), Name("item"), (*place, 0), is_text):
        breaking = Where(value, constraint.test)
        yield constraint._replace(test=apply("filled", breaking), value=apply("first", breaking))


def _rules_of(schema: Json) -> Iterator[tuple[str, Json, Json]]:
    """Each keyword that is about the value itself, with its bound, and a schema that tests it alone."""
    for keyword in filter(schema.__contains__, _RULES):
        bound = schema[keyword]
        if keyword == "additionalProperties" and not bound:
            members = dict.fromkeys(schema.get("properties", {}), True)
            yield keyword, list(members), {keyword: bound, "properties": members}
        elif keyword == "format" and bound in _FORMATS:
            yield keyword, bound, {"pattern": _FORMATS[bound]}
        elif keyword not in ("additionalProperties", "format", "required"):
            yield keyword, bound, {keyword: bound}


def reconciled(declared: DeclaredOperation, endpoint: Endpoint) -> tuple[Json, list[Contradiction]]:
    """The schema of the arguments without each rule that a successful call broke, and what the calls contradict."""
    arguments, found = copy.deepcopy(declared.arguments), []
    schemas = dict(declared_places(arguments))
    for constraint in constraints_of(declared.arguments, declared.content_type):
        call = next(filter(constraint.is_broken_by, endpoint.successes), None)
        if call is None:
            continue
        statement = f"{_dotted(constraint.place)} {constraint.demand}, but a call that breaks this succeeded"
        found.append(Contradiction(endpoint.tool.name, well_formed(statement), call.exchange.ordinal))
        if constraint.keyword == "required":
            schemas[constraint.place[:-1]]["required"].remove(constraint.place[-1])
        else:
            del schemas[constraint.place][constraint.keyword]
    for schema in schemas.values():
        schema.pop("example", None)
    arguments["properties"].pop("headers", None)  # The model reads only those that it has learned.
    first_records = dict(reversed(list(_odd_answers(declared, endpoint))))
    found += [Contradiction(endpoint.tool.name, *pair) for pair in sorted(first_records.items())]
    return arguments, found


def _odd_answers(declared: DeclaredOperation, endpoint: Endpoint) -> Iterator[tuple[str, int]]:
    """Of successful calls alone: schemas seldom list every error."""
    validators = {
        status: jsonschema_rs.Draft202012Validator(encodable(schema))
        for status, schema in declared.answers.items()
        if schema and status in endpoint.tool.statuses
    }
    for call in endpoint.successes[:_SAMPLED_ANSWERS]:
        status, body = call.response.status, call.response.body
        if call.response.ok and status not in declared.answers and declared.answers:
            yield f"the status {status} is not declared, but a call got it", call.exchange.ordinal
        if status not in validators or body.kind != "json":
            continue
        for error in validators[status].iter_errors(encodable(body.value)):
            keyword, place = str(error.schema_path[-1]), tuple(error.instance_path)
            may_be_selected = keyword == "required" and (call.is_partial or call.parameters)
            if error.instance is None or is_stand_in(error.instance) or may_be_selected:
                continue
            what = f"lacks {error.kind.property}" if keyword == "required" else f"breaks its `{keyword}`"  # type: ignore[attr-defined]
            yield well_formed(f"{_dotted(('answer', *place))} {what}"), call.exchange.ordinal


def _dotted(place: Place) -> str:
    return "".join("[]" if type(token) is int else f".{token}" for token in place)[1:]
