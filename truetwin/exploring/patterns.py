"""A call that can be made again with other values, and the places of its arguments."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from truetwin.messages.exploring import CallEffect, CallSource
from truetwin.messages.http import JSON_TYPE, Headers
from truetwin.values import vocabulary
from truetwin.values.forms import place_of
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT, Place
from truetwin.values.urls import encode_segment, segments_of

PARAMETER = "{}"

CallArguments: TypeAlias = dict[str, Json]
"""`path` as a list, `query` by name, and any `body`. A form's fields keep their whole names."""

_NO_NOUNS = vocabulary.ROUTE_FILLERS | set(vocabulary.PROCEDURE_VERBS) | {"json"}


def noun(name: str) -> str:
    """One spelling for a type, whether a model, a route or an argument names it."""
    return singular("".join(word for word in words_of(name) if not word.isdecimal()))


@dataclass(frozen=True)
class Signature:
    """What the calls of one tool share. Unlike a tool's name, it stays the same when the twin is learned again."""

    method: str
    path: str
    """With `{}` for each parameter."""
    operation: str = ""

    def __str__(self) -> str:
        return self.operation or f"{self.method} {self.path}"

    @cached_property
    def steps(self) -> tuple[str, ...]:
        return (self.operation.rpartition(".")[2],) if self.operation else tuple(filter(None, segments_of(self.path)))

    @cached_property
    def words(self) -> frozenset[str]:
        """With the singular of each, and each pair of neighbours joined."""
        words = words_of(self.operation or self.path)
        return frozenset((*words, *map(singular, words), *map("".join, pairwise(words))))

    @cached_property
    def last_words(self) -> tuple[str, ...]:
        return words_of(next((step for step in reversed(self.steps) if not step.startswith(PARAMETER)), ""))

    @cached_property
    def verb(self) -> str | None:
        """The first or last word of its name, as a route would say it."""
        ends = (*self.last_words[:1], *self.last_words[-1:])
        verbs = (vocabulary.PROCEDURE_VERBS.get(word, word) for word in ends)
        return next((verb for verb in verbs if verb in vocabulary.VERBS | vocabulary.ACTION_VERBS), None)

    @property
    def ends_in_key(self) -> bool:
        return bool(self.steps) and self.steps[-1].startswith(PARAMETER)

    @cached_property
    def noun(self) -> str:
        """What its name says that it is about."""
        steps = (self.operation,) if self.operation and not self.last_words[1:] else self.steps
        for step in reversed(steps):
            words = words_of(step.removeprefix(PARAMETER))
            end = next((at for at, word in enumerate(words) if at and word in vocabulary.PREPOSITIONS), len(words))
            if nouns := [word for word in words[:end] if word not in _NO_NOUNS]:
                return noun("_".join(nouns))
        return ""

    def before(self, number: int) -> "Signature":
        """The route before its parameter of that number."""
        return Signature(self.method, PARAMETER.join(self.path.split(PARAMETER)[: number + 1]).rstrip("/"))

    def filled(self, values: Iterable[Json]) -> str:
        """Further values are left over."""
        first, *rest = self.path.split(PARAMETER)
        return first + "".join(
            encode_segment(as_text(value)) + after for value, after in zip(values, rest, strict=False)
        )


class KeyOf(NamedTuple):
    """An argument holds the first of these fields that an entity of the kind has."""

    kind: str
    fields: tuple[str, ...]


@dataclass(eq=False)
class CallPattern:
    signature: Signature
    source: CallSource
    examples: list[CallArguments] = field(default_factory=list)
    """Arguments that succeeded, or that should."""
    failures: list[CallArguments] = field(default_factory=list)
    effect: CallEffect = "update"
    kind: str = ""
    """The noun of the entities that it shows or makes."""
    view: Literal["item", "list"] = "item"
    headers: Headers = ()
    content_type: str = JSON_TYPE
    keys: dict[Place, KeyOf] = field(default_factory=dict)
    """The arguments that name entities which exist."""
    new_keys: dict[Place, KeyOf] = field(default_factory=dict)
    """Those that give an entity its key."""
    target: Place | None = None
    """The key of the entity that it reads, changes or deletes."""
    choices: dict[Place, list[Json]] = field(default_factory=dict)
    """The values that a schema allows."""
    optional: dict[Place, Json] = field(default_factory=dict)
    """Further arguments that a schema declares, each with an example."""
    changes_others: bool = False
    """Whether it was seen to change entities other than its own."""
    is_opaque: bool = False
    """Whether its request is of a kind in which nothing can be replaced."""

    @property
    def base(self) -> CallArguments:
        """The example with the fewest arguments."""
        return min(self.examples or self.failures, key=lambda example: len(members_of(example)))

    @property
    def members(self) -> dict[Place, Json]:
        """Every argument that is known, with one value."""
        calls = reversed((*self.examples, *self.failures))
        return self.optional | {place: value for call in calls for place, value in members_of(call).items()}

    def repeats_target(self, place: Place) -> bool:
        """Whether the body says again, at this place, which entity the path names."""
        if self.target is None or self.target[0] != "path" or place[0] != "body":
            return False
        if self.source == "recorded" and place not in self.optional:
            sent = [members for members in map(members_of, self.examples) if place in members]
            return bool(sent) and all(str(members[place]) == members[self.target] for members in sent)
        return name_at(place) in (*self.keys[self.target].fields[:3], self.kind) and place in members_of(self.base)

    def values_at(self, place: Place) -> list[Json]:
        sent = (members_of(example).get(place, ABSENT) for example in self.examples)
        return self.choices.get(place) or [value for value in sent if value is not ABSENT]


def as_text(value: Json) -> str:
    return value if type(value) is str else "" if value is None else dumps(value)


def names_of(place: Place) -> tuple[str, ...]:
    """The names below a part of the call, with a form's taken apart: `items[0][plan]` has `items` and `plan`."""
    tokens = (inner for token in place[1:] for inner in (place_of(token) if type(token) is str else ()))
    return tuple(token for token in tokens if type(token) is str and not token.isdecimal())


def name_at(place: Place) -> str:
    return "".join(names_of(place)[-1:])


def parts_of(value: Json) -> Iterator[tuple[str | int, Json]]:
    if type(value) is dict:
        return iter(value.items())
    return enumerate(value if type(value) is list else ())


def members_of(arguments: CallArguments) -> dict[Place, Json]:
    """Each scalar, and each empty list or object below the parts of a call."""

    def walk(value: Json, place: Place) -> Iterator[tuple[Place, Json]]:
        if type(value) in (dict, list) and (value or len(place) < 2):
            for token, member in parts_of(value):
                yield from walk(member, (*place, token))
        else:
            yield place, value

    return dict(walk(arguments, ()))


def edited(value: Json, place: Place, new: Json) -> Json:
    """A copy with `new` at the place, or without that member for ABSENT. Missing containers are made."""
    if not place:
        return new
    token, rest = place[0], place[1:]
    if type(token) is int:
        items = list(value) if type(value) is list else []
        member = edited(items[token] if token < len(items) else ABSENT, rest, new)
        items[token : token + 1] = [] if member is ABSENT else [member]
        return items
    members = dict(value) if type(value) is dict else {}
    members[token] = edited(members.get(token, ABSENT), rest, new)
    return {name: member for name, member in members.items() if member is not ABSENT}


def with_members(arguments: CallArguments, members: dict[Place, Json]) -> CallArguments:
    """The last items of a list are taken out first, so that the others keep their places."""
    given = [(place, value) for place, value in members.items() if value is not ABSENT]
    removed = [(place, value) for place, value in reversed(members.items()) if value is ABSENT]
    for place, value in (*given, *removed):
        if value is not ABSENT or _has(arguments, place):
            arguments = edited(arguments, place, value)
    return arguments


def _has(arguments: CallArguments, place: Place) -> bool:
    return any(held[: len(place)] == place for held in members_of(arguments))


def about(pattern: CallPattern) -> str:
    return pattern.keys[pattern.target].kind if pattern.target else pattern.kind


def most_final(delete: CallPattern) -> CallArguments:
    """A delete that is told to force leaves nothing in a bin."""
    forced = (
        call for call in delete.examples if any("force" in words_of(name_at(place)) for place in members_of(call))
    )
    return next(forced, delete.base)


def target_path(pattern: CallPattern, arguments: CallArguments) -> str:
    """The path up to the target's key."""
    if pattern.target is None or pattern.target[0] != "path":
        return ""
    number = int(pattern.target[1])
    return f"{pattern.signature.before(number).filled(arguments['path'])}/{arguments['path'][number]}"


def spelled_like(example: Json, key: Json, pattern: CallPattern) -> Json:
    """An application may show as a number what it takes as text."""
    return str(key) if type(example) is str and pattern.source == "recorded" else key
