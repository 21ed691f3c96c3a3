"""Answers a GraphQL request: each root field is an operation of the model, and the selection takes the rest."""

import hashlib
import re
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus

import graphql
from msgspec.structs import replace

from truetwin.environment.dialects.rpc import BATCH_TOO_LARGE, MAX_BATCH, Ask, batched, combined
from truetwin.environment.dialects.selections import CURSOR_ARGUMENTS, Selector, StoredRow, Types
from truetwin.environment.dialects.variables import unfit_variables
from truetwin.environment.interpreter import NO_SUCH_ENTITY, WHOLE
from truetwin.environment.language.context import Context
from truetwin.environment.language.listing import UnknownEffectError
from truetwin.environment.model import Model
from truetwin.environment.state import EpisodeStore
from truetwin.errors import TruetwinError
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.dialects import Graph, GraphType
from truetwin.messages.http import JSON_TYPE, Body, Request, Response
from truetwin.surface.dialects.documents import (
    TYPE_NAME,
    DocumentError,
    GraphDocument,
    Selection,
    document_of,
    hash_of,
    locations_of,
    parse,
    payloads_of,
    variables_of,
)
from truetwin.surface.dialects.graph import UNKNOWN_FIELD
from truetwin.surface.dialects.graph_records import LOOKUP, plain_request
from truetwin.surface.dialects.graph_types import objects_of
from truetwin.values.jsonvalue import Json, member, well_formed
from truetwin.values.pointers import pointer_of

_MAX_PERSISTED = 200
"""Documents that one episode keeps. A client sends a forgotten one again."""
_NOT_PERSISTED = {"message": "PersistedQueryNotFound", "extensions": {"code": "PERSISTED_QUERY_NOT_FOUND"}}


class _RefusedError(TruetwinError):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class GraphEndpoint:
    def __init__(self, graph: Graph, model: Model) -> None:
        self.graph, self.model, self.types = graph, model, Types(graph, model)

    def __reduce__(self) -> tuple[type, tuple[Graph, Model]]:
        return GraphEndpoint, (self.graph, self.model)

    @cached_property
    def schema(self) -> graphql.GraphQLSchema | None:
        return graphql.build_schema(self.graph.sdl, assume_valid=True) if self.graph.sdl else None

    def answer(self, request: Request, state: EpisodeStore, ask: Ask) -> tuple[Outcome, EpisodeStore]:
        """If one root field is refused, the whole request is."""
        sent = payloads_of(request)
        if sent is None:
            return Refusal("This URL takes GraphQL: a JSON object with a `query`."), state
        if type(sent) is list and len(sent) > MAX_BATCH:
            return BATCH_TOO_LARGE, state
        run = _Resolver(self, state, ask, may_write=request.method != "GET")
        try:
            return batched(list(map(run.answer, sent))) if type(sent) is list else run.answer(sent), run.state
        except _RefusedError as error:
            return error.refusal, state
        except UnknownEffectError as error:
            return Refusal(str(error)), state


class _Resolver:
    def __init__(self, endpoint: GraphEndpoint, state: EpisodeStore, ask: Ask, may_write: bool) -> None:
        self._endpoint, self._graph, self._types = endpoint, endpoint.graph, endpoint.types
        self._ask, self._may_write = ask, may_write
        self.state = state

    def answer(self, payload: Json) -> Answer:
        persisted, digest = self._graph.persisted | self.state.documents, hash_of(payload)
        if digest and not payload.get("query") and digest not in persisted:
            return self._own({"errors": [_NOT_PERSISTED]}, is_guess=True)
        before = self.state
        try:
            document = document_of(payload, persisted)
            self._persist(digest, payload.get("query"))
            if answer := self._by_schema(payload.get("query") or persisted[digest or ""], payload, document):
                return answer
            if errors := unfit_variables(document, variables_of(payload), self._endpoint.schema):
                return self._unfit(document, errors)
            return self._executed(document)
        except DocumentError as error:
            self.state = before
            return self._rejected([error.formatted], is_guess=True)

    def _unfit(self, document: GraphDocument, errors: list[Json]) -> Answer:
        """The application's own error, where the capture shows it for such a call, comes before the schema's."""
        before = self.state
        with suppress(TruetwinError):
            learned = self._executed(document) if self._endpoint.schema else None
            if learned and not learned.inferred and "data" not in learned.response.body.value:
                return learned
        self.state = before
        answer = self._own({"errors": errors}, is_guess=True)
        return replace(answer, view="rejected", response=replace(answer.response, status=self._graph.variable_status))

    def _persist(self, digest: str | None, text: str | None) -> None:
        if text and digest == hashlib.sha256(well_formed(text).encode()).hexdigest():
            self.state = self.state.fork()
            self.state.documents = dict([*self.state.documents.items(), (digest, text)][-_MAX_PERSISTED:])

    def _own(self, body: Json, is_guess: bool = False) -> Answer:
        response = Response(HTTPStatus.OK.value, self._graph.content_type or JSON_TYPE, Body.of_json(body))
        return Answer(response, "state", view="document", inferred=is_guess)

    def _rejected(self, errors: list[Json], is_guess: bool) -> Answer:
        """As the application answers a document that it cannot run."""
        recorded = self._graph.rejection
        if recorded is None and is_guess:
            raise _RefusedError(Refusal(errors[0]["message"]))
        if recorded is None:
            return replace(self._own({"errors": errors}, is_guess=True), view="rejected")
        [like] = recorded.body.value["errors"]
        body = recorded.body.value | {
            "errors": [{name: like[name] for name in like if name != "locations"} | error for error in errors]
        }
        return Answer(replace(recorded, body=Body.of_json(body)), "state", view="rejected", inferred=is_guess)

    def _by_schema(self, text: str, payload: Json, document: GraphDocument) -> Answer | None:
        """With the application's schema: the errors of a document, or the answer to an introspection."""
        schema = self._endpoint.schema
        if schema is None:
            return None
        if errors := graphql.validate(schema, parse(text), max_errors=10):
            recorded = (
                UNKNOWN_FIELD.search(self._graph.rejection.body.value["errors"][0]["message"])
                if self._graph.rejection
                else None
            )
            worded = [
                dict(error.formatted) | {"message": error.message.replace("'", recorded[1] if recorded else "'")}
                for error in errors
            ]
            return replace(self._rejected(worded, is_guess=False), inferred=True)
        if any(root.name in ("__schema", "__type") for root in document.roots) and all(
            root.name.startswith("__") for root in document.roots
        ):
            name = document.definition.name.value if document.definition.name else None
            return self._own(
                graphql.execute_sync(schema, parse(text), None, None, variables_of(payload), name).formatted
            )
        return None

    def _executed(self, document: GraphDocument) -> Answer:
        if document.is_mutation and not self._may_write:
            raise _RefusedError(Refusal("A mutation must be sent with POST."))
        owner = GraphType("Mutation" if document.is_mutation else "Query", {})
        roots = self._types.applying(owner, [root._replace(condition=None) for root in document.roots])
        if unknown := [pair for root in roots for pair in self._unknown(owner, root, document)]:
            return self._unknown_fields(unknown)
        data: Json = {}
        before, answers, errors, guessed = self.state, list[Answer](), list[Json](), list[str]()
        for root in roots:
            if root.name == TYPE_NAME:
                data[root.key] = owner.name
                continue
            answer, data[root.key], places = self._resolved(root)
            body = answer.response.body.value
            answers.append(
                replace(answer, inferred=answer.inferred and (WHOLE in answer.guessed or not answer.guessed))
            )
            guessed += places
            errors += [_placed(error, root, document) for error in objects_of(member(body, "errors"))]
            if member(body, "errors") and "data" not in body:
                self.state = before
                return replace(
                    answer, response=replace(answer.response, body=Body.of_json({"errors": errors})), guessed=()
                )
            if member(body, "is_fatal"):
                data = None
                break
        whole = ({"errors": errors} if errors else {}) | {"data": data}
        answer = combined(answers) if answers else self._own(whole)
        response = replace(
            answer.response,
            body=Body.of_json(whole),
            status=min((found.response.status for found in answers), default=200),
        )
        return replace(
            answer, response=response, inferred=answer.inferred or bool(guessed), guessed=tuple(dict.fromkeys(guessed))
        )

    def _unknown(self, owner: GraphType, root: Selection, document: GraphDocument) -> list[tuple[GraphType, Selection]]:
        known = self._graph.roots.get(root.name)
        if root.name == TYPE_NAME:
            return []
        if known is None or known.is_mutation != document.is_mutation:
            return [(owner, root)]
        return list(self._types.unknown(self._kind_of(root), root))

    def _kind_of(self, root: Selection) -> GraphType | None:
        if root.name == LOOKUP:
            return GraphType("", {}, variants=tuple(self._types.stored))
        label = self._graph.roots[root.name].type
        return self._graph.types[label] if label else None

    def _unknown_fields(self, unknown: list[tuple[GraphType, Selection]]) -> Answer:
        """The application may have a field that the capture lacks, so the error is a guess, and a schema rules it out."""
        kind, first = unknown[0]
        message = self._graph.rejection.body.value["errors"][0]["message"] if self._graph.rejection else ""
        recorded = UNKNOWN_FIELD.search(message)
        if recorded is None or self._graph.sdl or first.name.startswith("__") or kind.name in ("Query", "Mutation"):
            raise _RefusedError(
                Refusal(f"The capture does not show the field {first.name!r} of {kind.name or 'this type'}.")
            )
        errors = []
        for kind, selection in unknown:
            is_recorded = (selection.name, kind.name) == (recorded[2], recorded[4])
            names = {recorded[2]: selection.name, recorded[4]: kind.name or recorded[4]}
            worded = re.sub(
                r"""(?<=["'])\w+(?=["'])""",
                lambda word, names=names: names.get(word[0], word[0]),
                message.partition(" Did you mean")[0],
            )
            errors.append({"message": message if is_recorded else worded, "locations": locations_of(selection.node)})
        return self._rejected(errors, is_guess=True)

    def _resolved(self, root: Selection) -> tuple[Answer, Json, list[str]]:
        """The operation's answer, what the root selects of it, and the pointers of the guesses in that."""
        model, kind, before = self._endpoint.model, self._kind_of(root), self.state
        value: Json
        if root.name == LOOKUP:
            answer, value = self._looked_up(root)
        else:
            is_paged = kind is not None and kind.items is not None
            arguments = {
                name: value for name, value in root.arguments.items() if not is_paged or name not in CURSOR_ARGUMENTS
            }
            tool = self._graph.roots[root.name].tool
            if tool not in model.operations:
                raise _RefusedError(Refusal(f"The capture does not show what {root.name!r} answers."))
            outcome, self.state = self._ask(Call(plain_request(self._graph, arguments), tool), before)
            if outcome == NO_SUCH_ENTITY and not self._graph.roots[root.name].is_mutation:
                outcome = replace(self._own({"data": None}, is_guess=True), view="missing")
            if isinstance(outcome, Refusal):
                raise _RefusedError(outcome)
            answer, value = outcome, member(outcome.response.body.value, "data")
        selector = Selector(self._types, model, (self.state, before), root, answer.guessed)
        if kind and kind.items and type(value) is list:
            listing = next((case.listing for case in model.operations[tool].cases if case.listing), None)
            selected = selector.connection(kind, root, value, ("data", root.key), ("data",), listing)
        else:
            selected = selector.value(kind, root, value, ("data", root.key), ("data",))
        return answer, selected, [well_formed(pointer_of(place)) for place in selector.guessed]

    def _looked_up(self, root: Selection) -> tuple[Answer, StoredRow | None]:
        """The entity, of any type, that has this global id in the field of the argument's name."""
        model = self._endpoint.model
        context = Context(model.types, model.views, self.state, {})
        for name, wanted in list(root.arguments.items())[:1]:
            types = (stored for stored in self._types.stored.values() if name in model.types[stored].fields)
            rows = [row for stored in types for row in context.find(stored, [(name, wanted)])]
            if rows:
                return self._own(None, is_guess=len(rows) > 1), StoredRow(rows[0], context)
        return self._own(None, is_guess=True), None


def _placed(error: dict[str, Json], root: Selection, document: GraphDocument) -> Json:
    """A recorded error, at this document's field, or at the variable that it names."""
    variables = document.definition.variable_definitions or ()
    named = (node for node in variables if re.search(rf"\${node.variable.name.value}\b", str(error.get("message"))))
    places = {"path": [root.key], "locations": locations_of(root.node if "path" in error else next(named, root.node))}
    return error | {name: value for name, value in places.items() if error.get(name)}
