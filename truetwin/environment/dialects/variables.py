"""The errors of a GraphQL request's variables, in the words of graphql-js 16, which most servers share."""

from collections.abc import Iterator
from itertools import islice

import graphql

from truetwin.surface.dialects.documents import GraphDocument, locations_of
from truetwin.values.jsonvalue import Json, dumps

_MAX_ERRORS = 10


def unfit_variables(
    document: GraphDocument, given: dict[str, Json], schema: graphql.GraphQLSchema | None
) -> list[Json]:
    """Of those that are required and missing, and with a schema, of those whose values it rules out."""
    errors: list[Json] = []
    variables = document.definition.variable_definitions or ()
    for node in variables:
        name, declared = node.variable.name.value, graphql.print_ast(node.type)
        faults: Iterator[str] = iter(())
        if given.get(name) is not None and schema:
            faults = _faults(given[name], graphql.type_from_ast(schema, node.type), name)
        elif declared.endswith("!") and name not in given and not node.default_value:
            faults = iter([f'of required type "{declared}" was not provided.'])
        elif declared.endswith("!") and given.get(name, "") is None:
            faults = iter([f'of non-null type "{declared}" must not be null.'])
        errors += [
            {"message": f'Variable "${name}" {fault}', "locations": locations_of(node)}
            for fault in islice(faults, _MAX_ERRORS)
        ]
    coerced = (
        graphql.get_variable_values(schema, variables, given, max_errors=_MAX_ERRORS) if schema and not errors else None
    )
    return [error.formatted for error in coerced] if type(coerced) is list else errors


def _faults(value: Json, declared: Json, path: str) -> Iterator[str]:
    """The common ones. Any other is left to graphql-core, whose words differ."""
    kind, reasons = graphql.get_nullable_type(declared), list[str]()
    if isinstance(kind, graphql.GraphQLEnumType) and type(value) is str and value not in kind.values:
        reasons.append(f'Value {dumps(value)} does not exist in "{kind.name}" enum.')
    elif isinstance(kind, graphql.GraphQLList) and type(value) is list:
        for index, item in enumerate(value):
            yield from _faults(item, kind.of_type, f"{path}[{index}]")
    elif isinstance(kind, graphql.GraphQLInputObjectType) and type(value) is dict:
        for name, field in kind.fields.items():
            if name in value:
                yield from _faults(value[name], field.type, f"{path}.{name}")
            elif graphql.is_required_input_field(field):
                reasons.append(f'Field "{name}" of required type "{field.type}" was not provided.')
        reasons += [
            f'Field "{name}" is not defined by type "{kind.name}".' for name in value if name not in kind.fields
        ]
    at = "" if path.isidentifier() else f' at "{path}"'
    yield from (f"got invalid value {_inspected(value)}{at}; {reason}" for reason in reasons)


def _inspected(value: Json) -> str:
    if type(value) is dict and value:
        return f"{{ {', '.join(f'{name}: {_inspected(member)}' for name, member in value.items())} }}"
    return f"[{', '.join(map(_inspected, value))}]" if type(value) is list else dumps(value)
