"""What a schema adds to a learned model. It is applied last, and wherever the two disagree the traffic wins."""

from collections.abc import Iterator

from msgspec.structs import replace

from truetwin.environment.inspection.gaps import has_guess, place_tested
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Constant, If, guess
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.roles import Paging, roles_by_name
from truetwin.environment.learning.declared.constraints import constraints_of, reconciled
from truetwin.environment.learning.declared.errors import RecordedErrors
from truetwin.environment.learning.declared.unrecorded import Analogies
from truetwin.environment.learning.recording.calls import Endpoint
from truetwin.environment.model import Create, Delete, Effect, Model, Operation
from truetwin.messages.calls import Encoding
from truetwin.messages.http import Recording
from truetwin.messages.manifest import ApiSchema, DeclaredOperation, Manifest
from truetwin.messages.state import Contradiction, SchemaCoverage
from truetwin.surface.corrections import shape_of
from truetwin.surface.templates.declared import DeclaredRoutes
from truetwin.values.json_schemas import declared_places
from truetwin.values.jsonvalue import Json, same, well_formed
from truetwin.values.pointers import Place, leaves


def with_schema(
    model: Model, recording: Recording, recorded: list[Endpoint], manifest: Manifest, schema: ApiSchema
) -> Model:
    """The manifest has a tool for each declared operation that is served, and `recorded` are those that were called."""
    if schema.language == "openapi":
        return _with_openapi(model, recorded, manifest, schema)
    from truetwin.environment.learning.declared.roots import with_graph_schema

    return with_graph_schema(model, manifest, schema, recording.exchanges)


def _with_openapi(model: Model, recorded: list[Endpoint], manifest: Manifest, schema: ApiSchema) -> Model:
    routes = DeclaredRoutes(schema.operations)
    endpoints = [*recorded, *(Endpoint(tool) for tool in manifest.tools if not tool.record_ordinals)]
    declared = {
        endpoint: found
        for endpoint in endpoints
        if not endpoint.tool.operation and (found := routes.find(endpoint.tool.method, endpoint.tool.path_template))
    }
    operations, contradictions, errors = dict(model.operations), list[Contradiction](), RecordedErrors()
    for endpoint, found in declared.items():
        arguments, contradicted = reconciled(found, endpoint)
        declared[endpoint] = replace(found, arguments=arguments)
        contradictions += contradicted
        contradictions += _other_defaults(operations[endpoint.tool.name], arguments) if endpoint.calls else ()
    constraints = {
        endpoint: list(constraints_of(found.arguments, found.content_type)) for endpoint, found in declared.items()
    }
    for endpoint in recorded:
        errors.note(endpoint, operations[endpoint.tool.name], constraints.get(endpoint, []))
    analogies = Analogies(model, declared)
    for endpoint, found in declared.items():
        operation = operations.get(endpoint.tool.name)
        if operation is None or not operation.cases:
            operation = _guessed(operation, analogies, errors, endpoint, found)
        guards, doubts = errors.enforcing(operation, constraints[endpoint], found)
        operations[endpoint.tool.name] = replace(
            _with_defaults(operation, found.arguments, endpoint, analogies),
            guards=tuple(guards),
            doubts=(*operation.doubts, *doubts),
            declared=found.arguments | ({"description": found.description} if found.description else {}),
        )
    coverage = _coverage(schema.label, manifest, declared, contradictions)
    # A route that is guessed for a collection which the schema has is now a tool, or is known not to exist.
    collections = {endpoint.collection for endpoint in declared}
    guessed = {
        name: like for name, like in model.analogies.items() if Endpoint(like.tool).collection not in collections
    }
    in_order = {tool.name: operations[tool.name] for tool in manifest.tools if tool.name in operations}
    return replace(
        model, types=analogies.types, views=analogies.views, operations=in_order, analogies=guessed, schema=coverage
    )


def _coverage(
    label: str, manifest: Manifest, declared: dict[Endpoint, DeclaredOperation], contradictions: list[Contradiction]
) -> SchemaCoverage:
    """A word that keeps a route of its own, such as `me`, is declared, and does not count as reaching the template."""
    templates = {endpoint.tool.name: shape_of(found.path_template) for endpoint, found in declared.items()}
    dialects = {dialect.endpoint for dialect in manifest.dialects}
    called = [tool for tool in manifest.tools if tool.record_ordinals and not tool.operation]
    return SchemaCoverage(
        label,
        reached=tuple(tool.name for tool in called if templates.get(tool.name) == shape_of(tool.path_template)),
        guessed=tuple(tool.name for tool in manifest.tools if not tool.record_ordinals),
        undeclared=tuple(tool.name for tool in called if tool.name not in templates.keys() | dialects),
        contradictions=tuple(contradictions),
    )


def _guessed(
    failing: Operation | None,
    analogies: Analogies,
    errors: RecordedErrors,
    endpoint: Endpoint,
    declared: DeclaredOperation,
) -> Operation:
    """For a tool that no call reached, or whose calls all failed. The errors that they got still hold."""
    unrecorded = analogies.operation(endpoint, declared)
    operation = unrecorded.operation
    guards = operation.guards or tuple(errors.of_entities(unrecorded, declared))
    operation = replace(
        operation, guards=guards, usage=replace(operation.usage, encoding=Encoding(declared.content_type))
    )
    if failing is None:
        return operation
    subjects = failing.subjects | operation.subjects
    return replace(operation, subjects=subjects, guards=(*failing.guards, *guards), doubts=failing.doubts)


def _other_defaults(operation: Operation, arguments: Json) -> Iterator[Contradiction]:
    """Takes out of the schema each default in whose place a create is known to give another value."""
    schemas = dict(declared_places(arguments))
    creates = (effect for case in operation.cases for effect in case.effects if isinstance(effect, Create))
    choices = (value for create in creates for value in create.fields.values() if isinstance(value, If))
    for value in choices:
        place, learned = place_tested(value) or (), value.otherwise
        schema = schemas.get(place, {})
        if isinstance(learned, Constant) and not same(learned.value, schema.get("default", learned.value)):
            del schema["default"]
            statement = f"{'.'.join(map(str, place))} gets another value than its default when it is left out"
            yield Contradiction(operation.tool.name, well_formed(statement), operation.cases[-1].reply.records[0])


def _with_defaults(operation: Operation, arguments: Json, endpoint: Endpoint, analogies: Analogies) -> Operation:
    """A declared default replaces a guessed one, and what the schema does not offer, and no call sent, is not taken."""
    schemas = dict(declared_places(arguments))

    def setter(value: Expression, creates: bool) -> Expression:
        place = place_tested(value)
        if not isinstance(value, If) or place is None:
            return value
        if place not in operation.arguments and not _is_writable(schemas, place):
            return value.otherwise
        if place not in schemas:
            return value
        if creates and "default" in schemas[place] and has_guess(value.otherwise):
            return replace(value, otherwise=guess(Constant(schemas[place]["default"])))
        return value

    def informed(effect: Effect) -> Effect:
        if isinstance(effect, Delete):
            return effect
        fields = {name: setter(value, isinstance(effect, Create)) for name, value in effect.fields.items()}
        return replace(effect, fields=fields)

    def limited(listing: Listing) -> Listing:
        for name, schema in schemas.get(("query",), {}).get("properties", {}).items():
            role = listing.roles.get(name) or next(roles_by_name(name, None, analogies.types[listing.type]), None)
            size = schema.get("default")
            if role == Paging("limit") and type(size) is int and size >= max(_longest_list(endpoint, name), 1):
                return replace(listing, limit=listing.limit or size)
        return listing

    cases = (
        replace(
            case,
            effects=tuple(map(informed, case.effects)),
            listing=case.listing and limited(case.listing),
            shapings=tuple(
                shaping
                for shaping in case.shapings
                if ("query", shaping.parameter) in schemas
                or ("query", shaping.parameter) in operation.arguments
                or not shaping.is_guess
            ),
        )
        for case in operation.cases
    )
    return replace(operation, cases=tuple(cases))


def _is_writable(schemas: dict[Place, Json], place: Place) -> bool:
    """An object that declares no members, or allows others, may take any."""
    if place in schemas:
        return not schemas[place].get("readOnly")
    holder = schemas.get(place[:-1], {})
    return not holder.get("properties") or bool(holder.get("additionalProperties"))


def _longest_list(endpoint: Endpoint, limit_name: str) -> int:
    """In the answers to calls that set no limit."""
    bodies = (call.value.get("body") for call in endpoint.successes if limit_name not in call.parameters)
    indexes = (token for body in bodies for place, _ in leaves(body) for token in place if type(token) is int)
    return max(indexes, default=-1) + 1
