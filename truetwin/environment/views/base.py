"""What the views share."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from truetwin.environment.state import RefusedError, State
from truetwin.environment.views.operators import text_of
from truetwin.environment.views.references import Held, References
from truetwin.environment.views.shapers import Shaper, tree_of
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer, View
from truetwin.messages.http import Body, Request, Response
from truetwin.messages.state import Entity, RecordedReason
from truetwin.values.jsonvalue import Json, are_scalars, is_empty
from truetwin.values.names import words_of
from truetwin.values.pointers import Place
from truetwin.values.urls import query_pairs

Query: TypeAlias = tuple[tuple[str, str], ...]
"""Decoded pairs, sorted by name. Only the order of one name's values can change an answer."""

Responses: TypeAlias = Mapping[int, Response]
"""The capture's answers by ordinal. Views and plans cite them as envelopes."""

SIMPLE_NAME = re.compile(r"[\w\[\].$:]+", re.ASCII)
_SELECTOR_WORDS = frozenset(
    {"fields", "select", "include", "exclude", "omit", "expand", "embed", "populate", "projection"}
)


class Replay(NamedTuple):
    """The state cannot answer this call, so a recording does."""

    reason: str


class Missing(NamedTuple):
    """The call names an entity that the state does not hold."""

    about: Json


def query_of_request(request: Request) -> Query:
    return tuple(sorted(query_pairs(request.query), key=itemgetter(0)))


def read_query(request: Request) -> Query:
    """What a read asks for. Each member of a body counts as a parameter, named by its place: `name.like`."""
    if request.body.kind == "none":
        return query_of_request(request)
    return tuple(sorted((*query_pairs(request.query), *_members(request.body.content, "")), key=itemgetter(0)))


def _members(value: Json, name: str) -> Iterator[tuple[str, str]]:
    if type(value) is dict:
        for key, member in value.items():
            yield from _members(member, f"{name}.{key}" if name else key)
    elif type(value) is list and are_scalars(value):
        yield name, ",".join(map(text_of, value))
    elif value is not None:
        yield name, text_of(value)


def selects_fields(name: str) -> bool:
    words = words_of(name)
    return bool(words) and words[0] in _SELECTOR_WORDS and (len(words) == 1 or "[" in name)


def state_answer(recorded: Response, ordinal: int, value: Json, view: View, about: Json) -> Answer:
    """An answer with a recorded one's status and type."""
    body = Body.of_json(value)
    if body.is_large:
        raise RefusedError("The answer would be larger than 256 KiB.")
    return Answer(Response(recorded.status, recorded.content_type, body), "state", ordinal, view=view, about=about)


def about_entity(type_name: str, collection: str, entity_id: str) -> Json:
    return {"type": type_name, "collection": collection, "id": entity_id}


def home_among(homes: Mapping[str, str], collection: str, nested: bool) -> str:
    """A nested list draws on one collection, whichever parent its path names."""
    return homes.get(collection) or (next(iter(homes.values())) if nested else collection)


def respell(value: Json, way: Json) -> Json:
    if way == 0:
        return len(value) if type(value) is list else value
    return way if is_empty(value) else value


class QueryKey(Frozen, frozen=True, omit_defaults=True):
    """What tells a request for another representation from the others: a name, its value, or its absence."""

    name: str
    value: str | None = None
    absent: bool = False

    def marks(self, query: Query) -> bool:
        return self.absent != any(name == self.name and self.value in (None, value) for name, value in query)


class ReadError(Frozen, frozen=True):
    """A recorded read that the application turned down."""

    ordinal: int
    query: Query

    def answer(self, query: Query, responses: Responses) -> Answer:
        return Answer(responses[self.ordinal], "state", self.ordinal, view="rejected", inferred=query != self.query)


class ReadView(Frozen, frozen=True, tag_field="shape", kw_only=True):
    tool: str
    checked_record_ordinals: tuple[int, ...] = ()
    required_parameters: dict[str, ReadError] = {}  # noqa: RUF012 - msgspec copies an empty default

    def rejection(self, request: Request, responses: Responses) -> Answer | None:
        """The application's error for a call that leaves a required parameter out or empty."""
        query = read_query(request) if self.required_parameters else ()
        errors = (error for name, error in self.required_parameters.items() if not dict(query).get(name))
        return next((error.answer(query, responses) for error in errors), None)

    def may_repeat(self, name: str) -> bool:
        return False

    def names_pattern(self) -> str | None:
        """A regular expression, as JSON Schema reads one, for the parameters that it takes by inference."""
        return None

    def answer(self, request: Request, state: State, responses: Responses) -> Answer | Replay | Missing:
        raise NotImplementedError


class RecordedView(ReadView, frozen=True, kw_only=True, tag="recorded"):
    reason: RecordedReason

    def may_repeat(self, name: str) -> bool:
        return True

    def answer(self, request: Request, state: State, responses: Responses) -> Replay:
        return Replay(self.reason)


class EntityView(ReadView, frozen=True, kw_only=True):
    """A view that shows entities inside a recorded envelope."""

    type: str
    id_field: str
    place: Place
    fields: tuple[str, ...]
    required_fields: tuple[str, ...]
    per_response_members: tuple[str, ...] = ()
    projected_record_ordinals: tuple[int, ...] = ()
    projected_query_keys: tuple[QueryKey, ...] = ()
    checked_selectors: Query = ()
    """Choices of fields that gave the view's own representation."""

    homes: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    """For a route that shows another's entities: the collection behind each of its own."""
    parent: tuple[int, str] | None = None
    """For a nested list: the path segment that names the parent, and the field in which the children do."""
    shows_all: bool = False
    """Whether it also shows fields that no recording had, as an application without a schema does."""

    respelled: dict[str, Json] = {}  # noqa: RUF012 - msgspec copies an empty default
    """Fields that it spells otherwise than the type's other reads: its way to say empty, or 0 for a list's length."""

    shapers: dict[str, Shaper] = {}  # noqa: RUF012 - msgspec copies an empty default
    checked_shapes: Query = ()
    """The values of the shapers that this tool was recorded with. Any other is an inference."""

    def may_repeat(self, name: str) -> bool:
        return name in self.shapers

    def names_pattern(self) -> str | None:
        return pattern_of(self.shapers)

    def unshaped(self, query: Query) -> Query:
        return tuple(pair for pair in query if pair[0] not in self.shapers)

    def infers_shape(self, query: Query) -> bool:
        return any(pair[0] in self.shapers and pair not in self.checked_shapes for pair in query)

    def shaped(self, entities: Sequence[Entity], query: Query, state: State) -> list[dict[str, Json]] | None:
        """The entities as the query asks to see them, or None if it names what cannot be found."""
        shown, references = [self.show(entity) for entity in entities], References(state)
        for name in sorted(sorted(self.shapers.keys() & dict(query)), key=lambda it: not self.shapers[it].adds):
            shaper = self.shapers[name]
            try:
                asked = tree_of([value for it, value in query if it == name])
                known = {"*", *self.fields, *(field for it in shown for field in it)}
                if not shaper.adds and any(not inner and field not in known for field, inner in asked.items()):
                    return None
                shown = [
                    shaper.apply(asked, Held(entity.collection, entity.fields, entity.id), it, references)
                    for entity, it in zip(entities, shown, strict=True)
                ]
            except LookupError:
                return None
        return shown

    def home_of(self, collection: str) -> str:
        return home_among(self.homes, collection, self.parent is not None)

    def show(self, entity: Entity) -> dict[str, Json]:
        held = entity.fields
        if self.respelled:
            held = held | {name: respell(held[name], way) for name, way in self.respelled.items() if name in held}
        for other in entity.view_fields:
            if other.tool == self.tool:
                held = held | other.fields
        for name in self.required_fields:
            if name not in held:
                raise RefusedError(f"An entity lacks {name!r}, which this tool always showed.")
        return held if self.shows_all else {name: held[name] for name in self.fields if name in held}

    def other_representation(self, query: Query) -> Replay | None:
        for key in self.projected_query_keys:
            if key.marks(query):
                return Replay("projection" if key.value is None and not key.absent else "variant")
        if any(selects_fields(pair[0]) and pair not in self.checked_selectors for pair in query):
            return Replay("projection")
        return None


def escaped(text: str) -> str:
    return re.sub(r"[\[\].$^*+?()|\\]", r"\\\g<0>", text)


def pattern_of(names: Iterable[str], patterns: Iterable[str] = ()) -> str | None:
    choices = [*patterns, *(escaped(name) for name in names if SIMPLE_NAME.fullmatch(name))]
    return f"^(?:{'|'.join(choices)})$" if choices else None


def repeats_a_name(query: Sequence[tuple[str, str]]) -> bool:
    return len(dict(query)) < len(query)
