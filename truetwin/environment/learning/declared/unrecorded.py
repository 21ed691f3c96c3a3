"""Operations that only a schema declares. Each acts as a route of its form usually does, and all it says is a guess."""

from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from truetwin.environment.language.context import Expression, Type, View
from truetwin.environment.language.expressions import (
    Array,
    At,
    Constant,
    Fresh,
    If,
    Name,
    Next,
    Now,
    Object,
    Rows,
    Show,
    apply,
    guess,
    member_names,
    parts_of,
)
from truetwin.environment.language.listing import Listing
from truetwin.environment.learning.recording.calls import Endpoint
from truetwin.environment.learning.types.layout import scope_name
from truetwin.environment.learning.writes.examples import is_stamp
from truetwin.environment.model import Argument, Case, Create, Delete, Effect, Model, Operation, Reply, Update
from truetwin.messages.http import NO_BODY, Body, Response
from truetwin.messages.manifest import DeclaredOperation, Tool
from truetwin.surface.naming import distinct_names
from truetwin.values import vocabulary
from truetwin.values.clocks import ClockFormat
from truetwin.values.json_schemas import blank_of, declared_places, types_of
from truetwin.values.jsonvalue import Json, member
from truetwin.values.names import noun_of, words_of
from truetwin.values.pointers import Place, last_name

Steps = tuple[str | None, ...]
ModelPart = TypeVar("ModelPart")

_MIN_SHARED_MEMBERS = 0.6
"""Of a declared object and a type's view, for the one to be the other. Either may have some of its own."""
_MAX_ENVELOPE = 8
"""Members. An envelope has a payload, a status and some facts about the page."""


class Unrecorded(NamedTuple):
    operation: Operation
    referred: Mapping[str, Rows]
    """For each reference that a write is sent: the entity that it names."""
    taken: Rows | None = None
    """For a create: the entities that already have the key which it is sent."""


def rewritten(part: ModelPart, change: Callable[[Name | Constant], Expression]) -> ModelPart:
    """A part of a model, with each name and constant changed."""
    changed: Any = part
    if isinstance(part, Name | Constant):
        changed = change(part)
    elif isinstance(part, msgspec.Struct):
        changed = type(part)(**rewritten(msgspec.structs.asdict(part), change))
    elif isinstance(part, dict):
        changed = {name: rewritten(inner, change) for name, inner in part.items()}
    elif isinstance(part, tuple) and not hasattr(part, "_fields"):
        changed = tuple(rewritten(inner, change) for inner in part)
    return changed  # type: ignore[no-any-return]


def moved(part: ModelPart, places: Mapping[Place, Place]) -> ModelPart:
    """A part of a model that reads other arguments: each of these places, and what lies under it, for another."""

    def move(leaf: Name | Constant) -> Expression:
        for old, new in places.items():
            if isinstance(leaf, Name) and leaf.root == "args" and leaf.place[: len(old)] == old:
                return replace(leaf, place=(*new, *leaf.place[len(old) :]))
        return leaf

    return rewritten(part, move)


def _in_place_of(part: ModelPart, theirs: Tool, ours: Tool) -> ModelPart:
    pairs = zip(theirs.params, ours.params, strict=False)
    return moved(part, {("path", old.name): ("path", new.name) for old, new in pairs})


def _success(declared: DeclaredOperation) -> tuple[int, Json]:
    """Its status, and the schema of its body."""
    status = min(
        (status for status in declared.answers if HTTPStatus.OK <= status < HTTPStatus.BAD_REQUEST), default=200
    )
    return status, declared.answers.get(status)


def _objects(schema: Json, place: Place = ()) -> Iterator[tuple[Place, dict[str, Json]]]:
    """Each that may be an entity, with its members: the value itself, and what it holds if it may be an envelope."""
    members = member(schema, "properties") or {}
    if members:
        yield place, members
    if len(members) <= _MAX_ENVELOPE and members.keys().isdisjoint(vocabulary.OWN_KEYS):
        for name, inner in members.items():
            yield from _objects(inner, (*place, name))
    if member(schema, "items"):
        yield from _objects(schema["items"], (*place, 0))


def _key_among(members: Mapping[str, Json], parameter: str) -> str | None:
    """`pool_name` is the member of that name, or else `name`."""
    words = words_of(parameter)
    named = (name for start in range(len(words)) for name in members if words_of(name) == words[start:])
    return next(named, None) or next((name for name in vocabulary.OWN_KEYS if name in members), None)


class Analogies:
    """`types` and `views` are the model's, and one for each collection that only the schema has."""

    def __init__(self, model: Model, declared: Mapping[Endpoint, DeclaredOperation]) -> None:
        self._model, self.types, self.views = model, dict(model.types), dict(model.views)
        self._declared = {(endpoint.tool.method, endpoint.steps): found for endpoint, found in declared.items()}
        self._guessed = {(like.tool.method, Endpoint(like.tool).steps): like for like in model.analogies.values()}
        self._named: dict[Steps, tuple[Tool, Rows]] = {}
        """For the steps up to a parameter: a tool that has them, and the entity which they name."""
        self._homes: dict[Steps, str] = {}
        """For the steps of a collection: its type."""
        for operation in (*model.operations.values(), *model.analogies.values()):
            self._note(operation)
        clocks = (part.format for part in parts_of(model.operations) if isinstance(part, Now))
        self._clock = next((clock for clock in clocks if clock.separator == "T"), ClockFormat("T", 0, "Z"))
        # A read by key shows a type best.
        for endpoint in sorted(declared, key=lambda found: (found.tool.method != "GET", not found.ends_in_key)):
            self._find_home(endpoint, declared[endpoint])

    def _note(self, operation: Operation) -> None:
        endpoint = Endpoint(operation.tool)
        for rows in operation.subjects.values():
            values = [value for _, value in rows.match]
            if values and all(isinstance(value, Name) and value.place[:1] == ("path",) for value in values):
                slot = endpoint.slots[str(values[0].place[1])]  # type: ignore[attr-defined]
                self._named.setdefault(slot, (operation.tool, rows))
                self._homes.setdefault(slot[:-1], rows.type)
        if endpoint.ends_in_key:
            return
        for case in operation.cases:
            made = [effect.type for effect in case.effects if isinstance(effect, Create) and effect.name == "new"]
            if case.listing or made:
                self._homes.setdefault(endpoint.steps, case.listing.type if case.listing else made[0])

    def _find_home(self, endpoint: Endpoint, declared: DeclaredOperation) -> None:
        """A collection has a read by key, or a create and a list."""
        steps, method = endpoint.steps, endpoint.tool.method
        is_read = method == "GET" and endpoint.ends_in_key and any(steps[-2:])
        listed = _objects(_success(self._declared["GET", steps])[1]) if ("GET", steps) in self._declared else ()
        is_create = method == "POST" and not endpoint.ends_in_key and any(0 in place for place, _ in listed)
        collection = steps[:-1] if is_read else steps
        if not (is_read or is_create) or collection in self._homes:
            return
        parameter = endpoint.tool.params[-1].name if is_read else "id"
        objects = [members for place, members in _objects(_success(declared)[1]) if 0 not in place]
        members = next((members for members in objects if _key_among(members, parameter)), next(iter(objects), None))
        if not members:
            return
        key = _key_among(members, parameter) or scope_name((*collection, None))
        known = self._type_like(members, self._model.types)
        self._homes[collection] = (
            known if known and key in self.types[known].fields else self._new_type(endpoint, collection, members, key)
        )

    def _new_type(self, endpoint: Endpoint, collection: Steps, members: dict[str, Json], key: str) -> str:
        name = distinct_names([*self.types, *self.views, "_".join(endpoint.last_words) or "items"])[-1]
        parents = {slot: given for given, slot in endpoint.slots.items() if len(slot) <= len(collection)}
        scope = [given if given in members and given != key else scope_name(slot) for slot, given in parents.items()]
        shown = [field for field, schema in members.items() if not schema.get("writeOnly")]
        fields, path = tuple(dict.fromkeys((*scope, key, *shown))), "/" + "/".join(step or "{}" for step in collection)
        names = {"".join(words_of(field)): ((field,),) for field in shown}
        self.types[name] = Type(name, (key, *scope), path, fields, view=name, names=dict(names))
        self.views[name] = View(name, Object({field: Name("self", (field,)) for field in shown}))
        return name

    def _shown(self, kind: Type) -> list[str]:
        return member_names(self.views[kind.view].value) if kind.view else []

    def _likeness(self, members: Mapping[str, Json], kind: Type) -> float:
        shown = set(self._shown(kind))
        return len(shown & members.keys()) / len(shown | members.keys())

    def _type_like(self, members: Mapping[str, Json], types: Mapping[str, Type]) -> str | None:
        best = max(types.values(), key=lambda kind: self._likeness(members, kind), default=None)
        return best.name if best and self._likeness(members, best) >= _MIN_SHARED_MEMBERS else None

    def _scope(self, endpoint: Endpoint, kind: Type, subjects: dict[str, Rows], length: int) -> dict[str, Name]:
        """The fields by which an entity lies under the parameters of the first steps."""
        scope: dict[str, Name] = {}
        for parameter, slot in endpoint.slots.items():
            if len(slot) > length:
                break
            parent = subjects.get(parameter)
            alike = [field for field in (scope_name(slot), parameter) if field in kind.fields and field != kind.key[0]]
            if alike:
                scope[alike[0]] = Name("args", ("path", parameter))
            elif parent and (links := [pair for pair in kind.references.items() if pair[1].type == parent.type]):
                scope[links[0][0]] = Name(f"parent_{parameter}", (links[0][1].field,))
        return scope

    def _subjects(self, endpoint: Endpoint) -> dict[str, Rows]:
        """By parameter."""
        subjects: dict[str, Rows] = {}
        for parameter, slot in endpoint.slots.items():
            if slot in self._named:
                tool, rows = self._named[slot]
                subjects[parameter] = _in_place_of(rows, tool, endpoint.tool)
            elif slot[:-1] in self._homes and (kind := self.types[self._homes[slot[:-1]]]).key:
                key = _key_among(dict.fromkeys(kind.fields), parameter) or kind.key[0]
                scope = self._scope(endpoint, kind, subjects, len(slot) - 1)
                subjects[parameter] = Rows(kind.name, ((key, Name("args", ("path", parameter))), *scope.items()))
        return subjects

    def operation(self, endpoint: Endpoint, declared: DeclaredOperation) -> Unrecorded:
        tool, (status, answer) = endpoint.tool, _success(declared)
        sibling = self._guessed.get((tool.method, endpoint.steps))
        if sibling and (sibling.cases[-1].reply.form.status == status or not declared.answers):
            return Unrecorded(replace(_in_place_of(sibling, sibling.tool, tool), tool=tool), {})
        named = self._subjects(endpoint)
        last = tool.params[-1].name if tool.params else ""
        listed = self._listed_type(endpoint, answer)
        scope = self._scope(endpoint, listed, named, len(endpoint.steps)) if listed else {}
        lies_under_last = any(last in value.place[1:] or value.root == f"parent_{last}" for value in scope.values())
        if last and not lies_under_last:
            listed = None
        is_about_last = last in named and listed is None
        subjects = {"self" if is_about_last and name == last else f"parent_{name}": named[name] for name in named}
        kind = listed or (self.types[named[last].type] if is_about_last else None)
        operation = Operation(tool, endpoint.is_write, subjects, arguments=_query_taken(endpoint, declared))
        listing, effects, source = None, list[Effect](), Name("self")
        if listed and not endpoint.is_write:
            listing, source = self.listing(listed, scope), Name("page", ("items",))
        elif listed:
            effects, source = [self.create(listed, scope, declared)], Name("new")
        elif kind and endpoint.ends_in_key and endpoint.deletes:
            effects = [Delete(Name("self"))]
        elif kind and endpoint.ends_in_key and endpoint.is_write:
            effects = [self.update(kind, declared)]
        reply = self._reply(status, answer, kind, source, has_sole_subject=endpoint.ends_in_key or listed is not None)
        if kind and is_about_last and not endpoint.is_write and not endpoint.ends_in_key:
            reply = self._of_member(kind, endpoint, answer, reply)
        cases = [Case(reply, None, tuple(effects), listing, is_guess=True)]
        if kind and effects and tool.method == "PUT" and ("POST", endpoint.steps[:-1]) not in self._declared:
            create = replace(self.create(kind, dict(named[last].match), declared), name="self")
            cases.insert(0, replace(cases[0], when=apply("not", Name("self")), effects=(create,)))
            operation = replace(operation, optional=frozenset({"self"}))
        sent = _sent(kind, declared) if kind and effects else {}
        key = sent.get(listed.key[0]) if listed else None
        taken = Rows(listed.name, ((listed.key[0], key), *scope.items())) if listed and key else None
        referred = dict(_referred(kind, sent, declared)) if kind else {}
        return Unrecorded(replace(operation, cases=tuple(cases)), referred, taken)

    def _listed_type(self, endpoint: Endpoint, answer: Json) -> Type | None:
        """That which a read lists, or to whose collection a write adds."""
        home = self._homes.get(endpoint.steps) if not endpoint.ends_in_key else None
        lists = [members for place, members in _objects(answer) if place[-1:] == (0,)]
        if endpoint.is_write:
            name = home if endpoint.tool.method == "POST" else None
        else:
            name = home or (self._type_like(lists[0], self.types) if lists else None)
            name = name or (self._homes.get(endpoint.collection) if "count" in endpoint.verbs else None)
        return self.types[name] if name and self.types[name].key and self.types[name].view else None

    def listing(self, kind: Type, scope: Mapping[str, Expression]) -> Listing:
        """With the parameters and the order of a recorded list of the type."""
        recorded = (case.listing for operation in self._model.operations.values() for case in operation.cases)
        alike = [listing for listing in recorded if listing and listing.type == kind.name]
        rows = Rows(kind.name, tuple(scope.items()))
        like = max(alike, key=lambda listing: len(listing.roles), default=Listing(kind.name, rows))
        return replace(like, source=rows, unless_asked=(), unproven=frozenset(like.roles), is_guess=True)

    def _of_member(self, kind: Type, endpoint: Endpoint, answer: Json, otherwise: Reply) -> Reply:
        """`/issues/7/labels` reads the `labels` that an issue shows."""
        name = next((name for name in self._shown(kind) if words_of(name) == endpoint.last_words), None)
        if name is None or kind.view is None or not otherwise.form.content_type:
            return otherwise
        value: Expression = At(Show(Name("self"), kind.view), (name,))
        return replace(
            otherwise, value=Object({"body": Object({name: value}) if member(answer, "properties", name) else value})
        )

    def create(self, kind: Type, scope: Mapping[str, Expression], declared: DeclaredOperation) -> Create:
        objects = (members for _, members in _objects(_success(declared)[1]))
        shown = max(objects, key=lambda members: self._likeness(members, kind), default={})
        sent, schemas = _sent(kind, declared), dict(declared_places(declared.arguments))
        fields = dict(scope)
        for field in kind.fields:
            if field in fields or field in kind.computed or field.startswith(("^", "+", "headers.")):
                continue
            schema = shown.get(field, {}) | (schemas[sent[field].place] if field in sent else {})
            if field == kind.key[0]:
                unsent: Expression = Fresh() if "string" in types_of(schema) else Next(Rows(kind.name), field)
            elif schema.get("format") == "date-time" and "null" not in types_of(schema):
                unsent = Now(self._clock)
            else:
                unsent = Constant(blank_of(schema))
            fields[field] = If(apply("given", sent[field]), sent[field], unsent) if field in sent else unsent
        return Create(kind.name, "new", {field: guess(value) for field, value in fields.items()})

    def update(self, kind: Type, declared: DeclaredOperation) -> Update:
        sent = {field: value for field, value in _sent(kind, declared).items() if field not in kind.key}
        schemas, fields = dict(declared_places(declared.arguments)), dict[str, Expression]()
        for field, value in sent.items():
            is_reset = declared.method == "PUT" and "default" in schemas[value.place]
            unsent = guess(Constant(schemas[value.place]["default"])) if is_reset else Name("self", (field,))
            fields[field] = If(apply("given", value), guess(value), unsent)
        for _, members in _objects(_success(declared)[1]):
            clocks = (name for name, schema in members.items() if schema.get("format") == "date-time")
            fields |= {name: guess(Now(self._clock)) for name in clocks if name in kind.fields and is_stamp(name)}
        return Update(Name("self"), fields)

    def _reply(self, status: int, answer: Json, kind: Type | None, source: Name, has_sole_subject: bool) -> Reply:
        """The declared answer, with the entities where it has their members, and blanks elsewhere."""
        is_list = source.root == "page"
        shown = Show(source, kind.view) if kind and kind.view else None
        if status == HTTPStatus.NO_CONTENT or (answer is None and not (shown and is_list)):
            return Reply(Response(status, None, NO_BODY), Object({}))
        fitting = [
            (self._likeness(members, kind), place[:-1] if is_list else place)
            for place, members in _objects(answer)
            if kind and shown and (place[-1:] == (0,) if is_list else 0 not in place)
        ]
        likeness, at = max(fitting, key=lambda pair: pair[0], default=(float(has_sole_subject), ()))
        is_shown = likeness >= _MIN_SHARED_MEMBERS or (has_sole_subject and likeness > 0)

        def value(schema: Json, place: Place) -> Expression:
            if shown and is_shown and place == at and "integer" not in types_of(schema):
                return shown
            if is_shown and place == at[: len(place)] and schema.get("properties"):
                return Object({name: value(inner, (*place, name)) for name, inner in schema["properties"].items()})
            is_count = (
                is_list
                and "integer" in types_of(schema)
                and {"count", "total"} & {*words_of(last_name(place) or "count")}
            )
            return Name("page", ("total",)) if is_count else Constant(blank_of(schema))

        body = value(answer or {}, ()) if answer or is_shown else Array(()) if is_list else Object({})
        return Reply(Response(status, "application/json", Body("json")), Object({"body": body}))


def _sent(kind: Type, declared: DeclaredOperation) -> dict[str, Name]:
    """For each field that the body may set: where. They lie in the body itself, or in one member that wraps them."""
    body = member(declared.arguments, "properties", "body")
    links = {noun_of(field): field for field in kind.references}
    objects = ((place, schema["properties"]) for place, schema in declared_places(body) if "properties" in schema)

    def setters(place: Place, members: dict[str, Json]) -> Iterator[tuple[str, Name]]:
        for name, schema in members.items():
            field = name if name in kind.fields else links.get(noun_of(name))
            if field and field not in kind.computed and not schema.get("readOnly"):
                yield field, Name("args", ("body", *place, name))

    options = (dict(setters(place, members)) for place, members in objects if 0 not in place)
    return max(options, key=len, default={})


def _referred(kind: Type, sent: Mapping[str, Name], declared: DeclaredOperation) -> Iterator[tuple[str, Rows]]:
    schemas = dict(declared_places(declared.arguments))
    for field, value in sent.items():
        reference = kind.references.get(field)
        if reference and {"array", "object"}.isdisjoint(types_of(schemas[value.place])):
            yield last_name(value.place), Rows(reference.type, ((reference.field, value),))


def _query_taken(endpoint: Endpoint, declared: DeclaredOperation) -> dict[Place, Argument]:
    """An optional parameter of a write may choose what it changes, so a call that has one is refused."""
    query = member(declared.arguments, "properties", "query") or {}
    names = query.get("required" if endpoint.is_write else "properties", ())
    return {("query", name): Argument(frozenset({"string"})) for name in names}
