"""What a model knows about the values of each field, as a JSON Schema."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from truetwin.environment.descriptions.words import is_plain
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Apply, Constant, Guess, If, Name, Rows, parts_of
from truetwin.environment.language.roles import Role
from truetwin.environment.learning.recording.calls import spoken
from truetwin.environment.learning.types.layout import plain_name
from truetwin.environment.model import Create, Delete, Model, Operation
from truetwin.values import vocabulary
from truetwin.values.clocks import DATE, iso_clock
from truetwin.values.jsonvalue import Json, kind_of, loads
from truetwin.values.names import words_of
from truetwin.values.pointers import Place
from truetwin.values.secrets import passes_a_credential
from truetwin.values.tokens import is_token

_SAMPLED_ROWS = 200
_MAX_CHOICES = 12
"""More values than this are data, whatever the field is called."""
_CHOICE = re.compile(r"[A-Za-z][\w.-]{0,29}", re.ASCII)
_MAX_NAME_WORDS = 3
"""A token falls into more runs of letters and digits than a name has words."""


class TypeField(NamedTuple):
    type: str
    name: str


class Setter(NamedTuple):
    """A field that an argument sets."""

    field: TypeField
    value: Expression
    creates: bool


def type_of(rows: Expression, operation: Operation) -> str | None:
    """The type of the rows that an effect is on."""
    bound = {name: subject.type for name, subject in operation.subjects.items()}
    bound |= {
        effect.name: effect.type for case in operation.cases for effect in case.effects if isinstance(effect, Create)
    }
    for part in parts_of(rows):
        if isinstance(part, Name) and not part.place and part.root.removesuffix("_all") in bound:
            return bound[part.root.removesuffix("_all")]
        if isinstance(part, Rows):
            return part.type
    return None


def arguments_in(part: object) -> list[Place]:
    return [read.place for read in parts_of(part) if isinstance(read, Name) and read.root == "args" and read.place]


def setters_of(operation: Operation) -> dict[Place, Setter]:
    """For each argument, the field that takes its value. One of the same name comes before one that is derived."""
    found: dict[Place, list[Setter]] = defaultdict(list)
    for effect in (effect for case in operation.cases for effect in case.effects if not isinstance(effect, Delete)):
        type_name = effect.type if isinstance(effect, Create) else type_of(effect.rows, operation)
        for name, value in effect.fields.items():
            is_sent = isinstance(value, If) and isinstance(value.test, Apply) and value.test.function == "given"
            places = arguments_in(value.test if isinstance(value, If) and is_sent else value)
            if type_name and len(set(places)) == 1 and places[0][1:] and not name.startswith("^"):
                found[places[0]].append(Setter(TypeField(type_name, name), value, isinstance(effect, Create)))
    chosen = {}
    for place, setters in found.items():
        alike = (setter for setter in setters if plain_name(setter.field.name) == spoken(place[1:]))
        sure = (
            setter
            for setter in setters
            if not isinstance(setter.value.then if isinstance(setter.value, If) else setter.value, Guess)
        )
        if setter := next(chain(alike, sure), None):
            chosen[place] = setter
    return chosen


def json_types(values: list[Json]) -> list[str]:
    kinds = dict.fromkeys(kind_of(value) for value in values if value is not None)
    has_fraction = any(type(value) in (float, Decimal) for value in values)
    return ["integer" if kind == "number" and not has_fraction else kind for kind in kinds]


def offered_values(test: Expression) -> list[Json]:
    """Those that an `enum` guard lets pass."""
    lists = (part.value for part in parts_of(test) if isinstance(part, Constant) and type(part.value) is list)
    return [value for value in next(lists, []) if value is not None]


class Fields:
    """Pools what the rows hold with what every tool was sent."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._held: defaultdict[TypeField, list[Json]] = defaultdict(list)
        for row in model.rows:
            for name, value in row.fields.items():
                if len(values := self._held[TypeField(row.type, name)]) < _SAMPLED_ROWS:
                    values.append(value)
        self.setters = {name: setters_of(operation) for name, operation in model.operations.items()}
        self.senders: defaultdict[TypeField, list[tuple[Operation, Place]]] = defaultdict(list)
        """The tools, and the arguments, by which a client was seen to set each field."""
        for name, operation in model.operations.items():
            for place, setter in self.setters[name].items():
                if place in operation.arguments:
                    self.senders[setter.field].append((operation, place))

    def held(self, field: TypeField) -> list[Json]:
        return self._held.get(field, [])

    @cached_property
    def roles(self) -> list[tuple[str, Role]]:
        """Each parameter of a list, once for each tool that was seen to take it."""
        return [
            (name, role)
            for operation in self.model.operations.values()
            for listing in (case.listing for case in operation.cases[-1:] if case.listing)
            for name, role in listing.roles.items()
            if {("query", name), ("body", *name.split("."))} & operation.arguments.keys()
        ]

    @cached_property
    def _keys(self) -> frozenset[str]:
        naming = {*vocabulary.LABELS, *vocabulary.OWN_KEYS}
        return frozenset(
            value
            for row in self.model.rows
            for name, value in row.fields.items()
            if type(value) is str and (name in naming or name in self.model.types[row.type].key)
        )

    def is_member(self, name: str) -> bool:
        """Whether the name in a free-form object is part of its layout, and not the key of some entity."""
        return (
            is_plain(name) and name not in self._keys and not (is_token(name) and len(words_of(name)) > _MAX_NAME_WORDS)
        )

    def schema(self, field: TypeField) -> dict[str, Json]:
        """Its type, and its format or its choices. Empty if no row shows a value."""
        return schema_of(self.held(field)) | ({"enum": choices} if (choices := self.choices(field)) else {})

    def choices(self, field: TypeField) -> list[Json]:
        """The values of a state, such as a status. Where the application keeps whatever it is sent, they are data."""
        kind, words = self.model.types[field.type], words_of(field.name.rpartition(".")[2])
        beside = {word for name in kind.fields for word in words_of(name)}
        is_state = not vocabulary.STATE_WORDS.isdisjoint(words[-1:]) and not (words == ("state",) and "city" in beside)
        if not is_state or kind.is_open or field.name in kind.references or passes_a_credential([field.name]):
            return []
        values = [value for value in (*self.held(field), *self._sent_values(field)) if value is not None]
        if not all(type(value) is str and _CHOICE.fullmatch(value) and is_plain(value) for value in values):
            return []
        # A type or a kind is often any text, which shows in values that seldom repeat.
        limit = len(self.held(field)) // 2 if words[-1] in vocabulary.TYPE_NAMES else _MAX_CHOICES
        return sorted(set(values)) if 1 < len(set(values)) <= min(limit, _MAX_CHOICES) else []

    def _sent_values(self, field: TypeField) -> Iterator[Json]:
        for operation, place in self.senders.get(field, ()):
            yield from map(loads, operation.arguments[place].values or ())
        for operation in self.model.operations.values():
            for effect in (
                found for case in operation.cases for found in case.effects if not isinstance(found, Delete)
            ):
                value = effect.fields.get(field.name)
                value = value.otherwise if isinstance(value, If) else value
                type_name = effect.type if isinstance(effect, Create) else type_of(effect.rows, operation)
                if isinstance(value, Constant) and type_name == field.type:
                    yield value.value


def schema_of(values: list[Json]) -> dict[str, Json]:
    types = json_types(values)
    if not types:
        return {}
    schema: dict[str, Json] = {"type": types if types[1:] else types[0]}
    texts = [value for value in values if type(value) is str and value]
    if texts and all(map(iso_clock, texts)):
        schema["format"] = "date-time"
    elif texts and all(map(DATE.fullmatch, texts)):
        schema["format"] = "date"
    if "array" in types:
        schema["items"] = schema_of([item for value in values if type(value) is list for item in value])
    return schema
