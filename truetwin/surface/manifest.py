"""From a capture to the tools of its application."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec.structs import replace

from truetwin.errors import InputError
from truetwin.messages.http import BODY_METHODS, Exchange, Recording, Request, declares_json
from truetwin.messages.manifest import (
    DEFAULT_TEMPLATE_RULES,
    TEMPLATE_RULES,
    ApiSchema,
    BodyShape,
    CitedRecord,
    ExcludedGroup,
    Manifest,
    TemplateRule,
    Tool,
    Unknown,
)
from truetwin.messages.options import NO_CORRECTIONS, Corrections
from truetwin.surface.corrections import regrouped, renamed
from truetwin.surface.dialects import with_operations, with_tools
from truetwin.surface.exclusions import exclusion_reason, uploads_of
from truetwin.surface.groups import (
    Placeholder,
    RouteGroup,
    answer_type,
    format_groups,
    format_parts,
    primary_origin,
    template_of,
)
from truetwin.surface.naming import MAX_TOOL_NAME, distinct_names, environment_name, tool_name
from truetwin.surface.templates.declared import DeclaredRoutes
from truetwin.surface.templates.keys import apply_entity_keys
from truetwin.surface.templates.spelling import COMPARING_RULES, MAX_COMPARED_SEGMENTS, apply_rules
from truetwin.values.jsonvalue import kind_of, well_formed

_UNKNOWNS = (
    Unknown("authorization-model", "Credentials are never read, so who may call a tool is not known."),
    Unknown("response-semantics", "The manifest points at recorded answers and does not say what they mean."),
    Unknown("state-transition", "The manifest does not say how one call changes the answer to another."),
)


def build_manifest(
    recording: Recording,
    rules: Sequence[str] | None = None,
    corrections: Corrections = NO_CORRECTIONS,
    schema: ApiSchema | None = None,
) -> Manifest:
    """The rules apply in a fixed order, however they are listed. An unknown or repeated one is an InputError.

    With none listed, the default rules apply, and then the keys that the answers show, and then the dialects.
    A schema's routes replace those that were found, and a user's corrections come last.
    """
    chosen = _checked(DEFAULT_TEMPLATE_RULES if rules is None else rules)
    exchanges = recording.exchanges
    origin = primary_origin(exchanges)
    uploads = uploads_of(exchanges) if rules is None else []
    declared = DeclaredRoutes(schema.operations if schema and schema.language == "openapi" else ())
    kept: list[RouteGroup] = []
    excluded: dict[ExcludedGroup, bool] = {}
    for group in format_groups(exchanges):
        reason = exclusion_reason(group, origin, uploads)
        is_declared = reason == "non-json" and declared.find(group.method, group.samples[0].exchange.request.path)
        if reason and not is_declared:
            entry = ExcludedGroup(group.method, group.origin, template_of(group.parts), reason)
            excluded[entry] = any(isinstance(part, Placeholder) for part in group.parts)
        else:
            kept.append(group)
    groups = apply_rules(kept, chosen)
    groups = apply_entity_keys(groups) if rules is None else groups
    groups = regrouped(declared.regrouped(groups) if schema else groups, corrections.templates)
    found = _in_order(declared.named([_tool(group) for group in groups]))
    found, dialects = with_operations(found, exchanges) if rules is None else (found, ())
    if schema and schema.language == "graphql":
        from truetwin.surface.dialects.graph_schema import with_declared_roots

        found, dialects = with_declared_roots(found, dialects, schema, exchanges)
    tools = renamed(found, corrections.tools)
    names = {old.name: new.name for old, new in zip(found, tools, strict=True)}
    tools = tuple(replace(tool, endpoint=names.get(tool.endpoint, "")) for tool in tools)
    cited = sorted(sample for group in kept for sample in group.samples)
    return Manifest(
        origin=origin,
        name=environment_name(origin),
        template_rules=chosen,
        tools=tools,
        records=tuple(_citation(sample.exchange) for sample in cited),
        excluded=tuple(sorted(excluded, key=attrgetter("origin", "path_template", "method", "reason"))),
        unknowns=_UNKNOWNS,
        templated_groups=sum(bool(tool.params) for tool in tools) + sum(excluded.values()),
        limitations=tuple(sorted(_limitations(kept, chosen, unusable=len(recording.records) - len(exchanges)))),
        dialects=tuple(with_tools(dialect, names) for dialect in dialects),
    )


def _checked(rules: Sequence[str]) -> tuple[TemplateRule, ...]:
    for rule in rules:
        if rule not in TEMPLATE_RULES:
            raise InputError(f"There is no template rule {rule!r}. Choose from: {', '.join(TEMPLATE_RULES)}.")
        if rules.count(rule) > 1:
            raise InputError(f"The template rule {rule!r} is listed more than once. List it once.")
    return tuple(rule for rule in TEMPLATE_RULES if rule in rules)


def _in_order(tools: list[Tool]) -> tuple[Tool, ...]:
    """With distinct names."""
    tools = sorted(tools, key=lambda tool: (tool.path_template, tool.method))
    names = distinct_names((tool.name for tool in tools), MAX_TOOL_NAME)
    return tuple(replace(tool, name=name) for tool, name in zip(tools, names, strict=True))


def _tool(group: RouteGroup) -> Tool:
    earliest = group.samples[0]
    parameters = group.parameters()
    return Tool(
        name=tool_name(group.method, earliest.segments, {found.index: found.name for found in parameters}),
        method=group.method,
        path_template=template_of(group.parts),
        api_surface_template=template_of(format_parts(earliest.segments)),
        params=parameters,
        query_parameter_names=tuple(query.name for query in group.query_names()),
        body_shape=_body_shape(earliest.exchange.request),
        statuses=group.statuses(),
        content_types=group.content_types(),
        record_ordinals=group.ordinals(),
    )


def _body_shape(request: Request) -> BodyShape | None:
    if request.method in BODY_METHODS and declares_json(request.content_type) and type(request.body.value) is dict:
        return BodyShape("object", {well_formed(name): kind_of(value) for name, value in request.body.value.items()})
    return None


def _citation(exchange: Exchange) -> CitedRecord:
    status = exchange.response.status if exchange.response else None
    return CitedRecord(exchange.ordinal, exchange.request.method, exchange.request.path, status, answer_type(exchange))


def _limitations(groups: list[RouteGroup], rules: Sequence[TemplateRule], *, unusable: int) -> Iterator[str]:
    yield "Tools and their parameters are guessed from recorded paths; the application may route differently."
    yield "A tool lists the query names that were seen, not all that it takes or needs."
    if rules:
        yield f"The template rules ({', '.join(rules)}) go by spelling, and may join routes that are distinct."
    if unusable:
        yield f"Records left out for want of a usable request line: {unusable}."
    too_long = sum(len(group.parts) > MAX_COMPARED_SEGMENTS for group in groups)
    if too_long and not COMPARING_RULES.isdisjoint(rules):
        yield f"Routes not compared with others, having more than {MAX_COMPARED_SEGMENTS} segments: {too_long}."
