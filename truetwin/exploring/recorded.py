"""The patterns of a recording, with what its model says that they do."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from truetwin.environment.inspection.gaps import places_read, type_reached
from truetwin.environment.language.expressions import Name, Rows
from truetwin.environment.model import Create, Delete, Model, Operation, Update
from truetwin.exploring.conventions import effect_by_name
from truetwin.exploring.patterns import PARAMETER, CallPattern, KeyOf, Signature, names_of, noun
from truetwin.exploring.wire import fields_of, is_success
from truetwin.messages.dialects import Graph
from truetwin.messages.http import JSON_TYPE, URLENCODED, Exchange, Headers, Recording, Request
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface import dialects
from truetwin.surface.traffic import informative
from truetwin.values import vocabulary
from truetwin.values.forms import is_urlencoded
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text, is_identifier_field, words_of
from truetwin.values.pointers import Place, last_name, leaves
from truetwin.values.secrets import is_redacted
from truetwin.values.stand_ins import stand_ins_in
from truetwin.values.tokens import looks_like_an_id
from truetwin.values.urls import decode_segment, path_of, segments_of

_PER_CALL_HEADER_WORDS = frozenset({"if", "idempotency", "range", "length", "md", "digest", "sha", "date"})
"""Such a header is true of one call only."""
_KEPT_UP = vocabulary.COUNT_WORDS | vocabulary.CHANGE_WORDS | vocabulary.VERSION_WORDS
"""A count or a time of change that a parent keeps is no change of the parent."""


def shown_keys(recording: Recording) -> dict[str, str]:
    """Each key that a successful answer shows, with the name of its field."""
    found: dict[str, str] = {}
    for response in (
        exchange.response for exchange in recording.exchanges if exchange.response and exchange.response.ok
    ):
        for place, leaf in leaves(response.body.value):
            name, text = last_name(place), id_text(leaf)
            if text and (
                name.lower() in vocabulary.OWN_KEYS or (name.lower() in vocabulary.NATURAL_KEYS and text not in found)
            ):
                found[text] = name
            elif text and is_identifier_field(name):
                found.setdefault(text, "id")
    return found


def recorded_patterns(
    recording: Recording, manifest: Manifest, model: Model, shown: dict[str, str]
) -> list[CallPattern]:
    patterns: dict[Signature, tuple[CallPattern, Tool]] = {}
    for tool, exchange, headers in _plain_calls(recording, manifest):
        request, response = exchange.request, exchange.response
        assert response is not None
        signature, values = _route(tool, request, shown)
        pattern, _ = patterns.setdefault(signature, (CallPattern(signature, "recorded", headers=headers), tool))
        query = {name: value for name, value in fields_of(request.query).items() if name not in model.ignored}
        arguments: dict[str, Json] = {"path": values, "query": query}
        if request.body.kind == "json":
            arguments["body"], pattern.content_type = request.body.value, request.content_type or JSON_TYPE
        elif request.body.kind == "text" and is_urlencoded(request.body.text, request.content_type):
            arguments["body"], pattern.content_type = fields_of(request.body.text), URLENCODED
        is_disguised = "_method" in query or any("override" in name for name, _ in request.headers)
        pattern.is_opaque |= is_disguised or (request.body.kind != "none" and "body" not in arguments)
        (pattern.examples if is_success(response, bool(tool.operation)) else pattern.failures).append(arguments)
    return [read for pattern, tool in patterns.values() for read in _understood(pattern, tool, model)]


def _plain_calls(recording: Recording, manifest: Manifest) -> Iterator[tuple[Tool, Exchange, Headers]]:
    tools = {tool.name: tool for tool in manifest.tools}
    by_ordinal = {ordinal: tool for tool in manifest.tools if not tool.operation for ordinal in tool.record_ordinals}
    timeline = [record for record in recording.timeline() if isinstance(record, Exchange)]
    exchanges = [call for call in informative(timeline) if call.ordinal in by_ordinal and call.response]
    paths = {tools[dialect.endpoint].path_template: dialect for dialect in manifest.dialects}
    spoken = defaultdict(list)
    for path, dialect in paths.items():
        for name, plain in dialects.plain_exchanges(dialect, [call for call in exchanges if call.request.path == path]):
            spoken[plain.ordinal].append((tools[name], plain))
    for call in exchanges:
        found = spoken[call.ordinal] if call.request.path in paths else [(by_ordinal[call.ordinal], call)]
        yield from ((tool, plain, _lasting_headers(call.request)) for tool, plain in found)


def _lasting_headers(request: Request) -> Headers:
    return tuple(
        (name, value)
        for name, value in request.headers
        if name not in ("content-type", "origin", "referer") and _PER_CALL_HEADER_WORDS.isdisjoint(words_of(name))
        if not is_redacted(value) and not stand_ins_in(value)
    )


def _route(tool: Tool, request: Request, shown: dict[str, str]) -> tuple[Signature, list[Json]]:
    """A key that only one call sent may have been taken for a part of its route."""
    segments, shapes, values = segments_of(request.path), segments_of(tool.path_template), []
    parameters = {parameter.index for parameter in tool.params}
    for index, text in enumerate(map(decode_segment, segments)):
        is_key = text in shown and text not in vocabulary.ROUTE_WORDS and (looks_like_an_id(text) or not text.islower())
        if index in parameters or (is_key and index and not tool.operation):
            suffix = shapes[index].partition("}")[2]
            shapes[index] = PARAMETER + suffix
            values.append(text.removesuffix(suffix))
    return Signature(tool.method, path_of(shapes), tool.operation), values


def _understood(pattern: CallPattern, tool: Tool, model: Model) -> Iterator[CallPattern]:
    """An operation that creates or updates, as its key is new or not, gives a pattern for each."""
    operation, signature = model.operations.get(tool.name), pattern.signature
    pattern.effect, pattern.kind = effect_by_name(signature), signature.noun
    graphs = (dialect for dialect in model.dialects if isinstance(dialect, Graph) and tool.operation in dialect.roots)
    if graph := next(graphs, None):
        is_mutation = graph.roots[tool.operation].is_mutation
        pattern.effect = "read" if not is_mutation else "update" if pattern.effect == "read" else pattern.effect
    elif pattern.effect == "read" and signature.method == "POST":
        # It must have answered as a read does, too: `POST /filters` may well make a filter.
        is_write = operation is None or operation.is_write or not {201, 202, 204}.isdisjoint(tool.statuses)
        pattern.effect = "update" if is_write else "read"
    if operation is None or len(tool.params) != len(pattern.base["path"]):
        yield pattern
        return
    effects = [effect for case in operation.cases for effect in case.effects]
    made = [effect.type for effect in effects if isinstance(effect, Create) and effect.name == "new"]
    listed = [case.listing.type for case in operation.cases if case.listing]
    subject = [operation.subjects["self"].type] if "self" in operation.subjects else []
    pattern.kind = noun(next(iter((*listed, *made, *subject)), pattern.kind))
    pattern.view = "list" if listed and pattern.effect == "read" else "item"
    pattern.changes_others = _changes_others(model, operation)
    _note_keys(pattern, operation, model)
    if pattern.effect == "read":
        pass
    elif any(isinstance(effect, Delete) and _is_self(effect) for effect in effects):
        pattern.effect = "delete"
    elif made or (201 in tool.statuses and not subject):
        if any(isinstance(effect, Update) and _is_self(effect) for effect in effects) and subject == made[:1]:
            yield replace(pattern, effect="update", keys=dict(pattern.keys), new_keys={})
        if pattern.target and subject == made[:1]:
            pattern.new_keys[pattern.target] = pattern.keys.pop(pattern.target)
        pattern.effect, pattern.target = "create", None
    elif subject and (signature.method != "DELETE" or not signature.ends_in_key):
        pattern.effect = "update"
    yield pattern


def _is_self(effect: Update | Delete) -> bool:
    return isinstance(effect.rows, Name) and effect.rows.root in ("self", "new") and not effect.rows.place


def _note_keys(pattern: CallPattern, operation: Operation, model: Model) -> None:
    parameters = [parameter.name for parameter in operation.tool.params]

    def places(read: list[Place]) -> Iterator[Place]:
        """The pattern's own places, for those of the model."""
        for wanted in read:
            if wanted[0] == "path" and wanted[1] in parameters:
                yield "path", parameters.index(str(wanted[1]))
            elif names_of(wanted):
                yield from (
                    place for place in pattern.members if (place[0], names_of(place)) == (wanted[0], names_of(wanted))
                )

    for case in operation.cases:
        for effect in (effect for effect in case.effects if not isinstance(effect, Delete)):
            name = effect.type if isinstance(effect, Create) else type_reached(model, operation, case, effect.rows)
            if name is None:
                continue
            kind = model.types[name]
            for field, value in effect.fields.items():
                if reference := kind.references.get(field):
                    pattern.keys |= dict.fromkeys(
                        places(places_read(value)[-1:]), KeyOf(noun(reference.type), (reference.field,))
                    )
                elif isinstance(effect, Create) and effect.name == "new" and field in kind.key:
                    pattern.new_keys |= dict.fromkeys(places(places_read(value)[-1:]), KeyOf(noun(kind.name), (field,)))
    for name, rows in operation.subjects.items():
        for place, wanted in ((place, wanted) for read, wanted in _matched(rows, model) for place in places(read)):
            pattern.keys[place] = wanted
            pattern.new_keys.pop(place, None)
            if name == "self" and wanted.kind == noun(rows.type):
                pattern.target = pattern.target if place[0] != "path" and pattern.target else place


def _matched(rows: Rows, model: Model) -> Iterator[tuple[list[Place], KeyOf]]:
    for field, value in rows.match:
        if reference := model.types[rows.type].references.get(field):
            yield places_read(value), KeyOf(noun(reference.type), (reference.field,))
        elif not field.startswith("@"):
            yield places_read(value), KeyOf(noun(rows.type), (field,))


def _changes_others(model: Model, operation: Operation) -> bool:
    effects = (effect for case in operation.cases for effect in case.effects if not isinstance(effect, Create))
    others = [effect for effect in effects if not _is_self(effect)]
    return any(
        isinstance(effect, Delete) or any(_KEPT_UP.isdisjoint(words_of(name)) for name in effect.fields)
        for effect in others
    )
