"""What the standard rules are told about each tool's answers. It is read from the capture, and from no model of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.messages.hints import Generated, GeneratedKind, Hints, Part, ToolHint
from truetwin.messages.http import Exchange
from truetwin.messages.manifest import Manifest, Tool
from truetwin.values.clocks import is_padded, iso_clock
from truetwin.values.jsonvalue import Json, is_scalar, well_formed
from truetwin.values.names import id_text, is_identifier_field, noun_of, noun_of_path
from truetwin.values.pointers import Place, leaves, value_at
from truetwin.values.tokens import is_long_integer, is_token, is_uuid, slug
from truetwin.values.urls import decoded_segments, trimmed_segments
from truetwin.values.vocabulary import OWN_ID_NAMES

MAX_ENVELOPE_DEPTH = 3
"""`{"data": {"pets": {"nodes": [...]}}}` is the deepest wrapping in common use."""


class _Held(NamedTuple):
    """The entities that one answer is about."""

    place: Place
    id_field: str
    entities: list[dict[str, Json]]

    @property
    def ids(self) -> set[str]:
        return {text for entity in self.entities if (text := id_text(entity.get(self.id_field)))}


class _SuccessfulCall(NamedTuple):
    """A call that succeeded."""

    exchange: Exchange
    answer: Json
    held: _Held | None
    new_values: set[str]
    """The values that its answer is the first to show, and that no request had sent."""


def hints_of(exchanges: Sequence[Exchange], manifest: Manifest) -> Hints:
    examples = _examples(exchanges)
    by_tool = [(tool, [examples[at] for at in tool.record_ordinals if at in examples]) for tool in manifest.tools]
    collections = _ids_by_collection(by_tool)
    hints = (_hint(tool, found, collections) for tool, found in by_tool if found)
    return Hints(tuple(hint for hint in hints if hint != ToolHint(hint.tool)), tuple(sorted(_seeded_ids(by_tool))))


def _examples(exchanges: Sequence[Exchange]) -> dict[int, _SuccessfulCall]:
    examples: dict[int, _SuccessfulCall] = {}
    shown: set[str] = set()
    for exchange in exchanges:
        request, response = exchange.request, exchange.response
        if response is None or not response.ok:
            continue
        answer = response.body.peek() if response.body.kind == "json" else response.body.text
        shown |= _texts(request.body.value)
        new_values = _texts(answer) - shown
        shown |= new_values
        examples[exchange.ordinal] = _SuccessfulCall(exchange, answer, _held_in(answer, request.path), new_values)
    return examples


def _texts(value: Json) -> set[str]:
    return {text for _, leaf in leaves(value) if (text := id_text(leaf))}


def _held_in(answer: Json, path: str) -> _Held | None:
    """The outermost object, or list of objects, that has an id."""
    level: list[tuple[Place, Json]] = [((), answer)]
    for _ in range(MAX_ENVELOPE_DEPTH + 1):
        for place, value in level:
            objects = [item for item in (value if type(value) is list else [value]) if type(item) is dict]
            if objects and (field := _id_field(objects[0], path)):
                return _Held(place, field, objects)
        wrappers = [(place, value) for place, value in level if type(value) is dict]
        level = [((*place, well_formed(name)), member) for place, value in wrappers for name, member in value.items()]
    return None


def _id_field(entity: dict[str, Json], path: str) -> str | None:
    """A plain name for an id, or else one that names the route's noun, as `pet_id` does under `/pets`."""
    named = [name for name in entity if is_identifier_field(name) and noun_of(name) == noun_of_path(path)]
    return next((well_formed(name) for name in (*OWN_ID_NAMES, "uid", *named) if id_text(entity.get(name))), None)


def _ids_by_collection(by_tool: list[tuple[Tool, list[_SuccessfulCall]]]) -> dict[str, set[str]]:
    """For each path with no parameter, the ids that it and the paths of its items have shown."""
    collections: defaultdict[str, set[str]] = defaultdict(set)
    for tool, examples in by_tool:
        segments = trimmed_segments(tool.path_template)
        parameters = [parameter.index for parameter in tool.params]
        if parameters in ([], [len(segments) - 1]):
            path = "/" + "/".join(segments[: len(segments) - len(parameters)])
            collections[path].update(*(example.held.ids for example in examples if example.held))
    return collections


def _hint(tool: Tool, examples: list[_SuccessfulCall], collections: dict[str, set[str]]) -> ToolHint:
    hint = ToolHint(tool.name)
    if held := next((example.held for example in examples if example.held), None):
        collection = _same_collection(tool, held, collections)
        hint = replace(hint, entities=held.place, id_field=held.id_field, collection=collection)
    if tool.method in ("GET", "HEAD"):
        return hint
    hint = replace(hint, bulk_ids=_bulk_ids(tool, examples[0], collections), generated=_generated(examples))
    if tool.method == "POST" and _creates(examples, collections):
        return replace(hint, effect="create", bare_id=_bare_id(examples[0].answer))
    return replace(hint, effect="delete" if tool.method == "DELETE" else "update")


def _same_collection(tool: Tool, held: _Held, collections: dict[str, set[str]]) -> str | None:
    """`/authors/1/books` and `/books/search` list the entities of `/books`."""
    noun = noun_of_path(re.sub(r"/\{[^/]*", "", tool.path_template))
    homes = [path for path, ids in collections.items() if noun_of_path(path) == noun and held.ids <= ids]
    return min(homes, key=len, default=None)


def _creates(examples: list[_SuccessfulCall], collections: dict[str, set[str]]) -> bool:
    """Whether the answers give an id that their requests did not name."""
    first = examples[0]
    if first.held:
        return first.held.ids.isdisjoint(decoded_segments(first.exchange.request.path))
    place = _bare_id(first.answer)
    return place is not None and any(id_text(value_at(first.answer, place)) in ids for ids in collections.values())


def _bare_id(answer: Json) -> Place | None:
    """The place of an answer's only value."""
    found = [place for place, _ in leaves(answer)]
    return tuple(well_formed(name) if type(name) is str else name for name in found[0]) if len(found) == 1 else None


def _bulk_ids(tool: Tool, example: _SuccessfulCall, collections: dict[str, set[str]]) -> Place | None:
    """Where the body lists nothing but ids of the route's own collection."""
    body = example.exchange.request.body.value
    own = [ids for path, ids in collections.items() if noun_of_path(path) == noun_of_path(tool.path_template)]
    members = [((well_formed(name),), member) for name, member in body.items()] if type(body) is dict else [((), body)]
    for place, value in members:
        if type(value) is list and value and noun_of("".join(place)) in ("", "id", "key", "data", "item"):
            listed = {id_text(item.get("id") if type(item) is dict else item) for item in value}
            if any(listed <= ids for ids in own):
                return place
    return None


def _generated(examples: list[_SuccessfulCall]) -> tuple[Generated, ...]:
    """The fields that every recorded call of a write made up in the same way."""
    found = [list(_made_up(example)) for example in examples]
    return tuple(made for made in found[0] if all(made in others for others in found))


def _made_up(example: _SuccessfulCall) -> Iterator[Generated]:
    if example.held is None:
        return
    entity = example.held.entities[0]
    for name, value in entity.items():
        if not is_scalar(value) or id_text(value) not in example.new_values:
            continue
        place = (well_formed(name),)
        if name != example.held.id_field and (parts := _parts(name, entity, example.held.id_field)):
            yield Generated(place, "composed", parts)
        elif kind := _kind_of(value):
            yield Generated(place, kind)


def _kind_of(value: Json) -> GeneratedKind | None:
    if type(value) is str and (clock := iso_clock(value)):
        return "trimmed-clock" if clock.digits % 3 and not is_padded(clock) else None
    if is_uuid(value):
        return "uuid"
    if is_long_integer(value):
        return "long-integer"
    return "token" if is_token(value) else None


def _parts(name: str, entity: dict[str, Json], id_field: str) -> tuple[Part, ...]:
    """A string that holds its entity's id, as literal text and the fields that it spells."""
    text = entity[name]
    if type(text) is not str or iso_clock(text) or is_uuid(text):
        return ()
    strings = {field: value for field, value in entity.items() if field != name and type(value) is str}
    spellings = {slug(value): Part(field=well_formed(field), spelling="slug") for field, value in strings.items()}
    spellings |= {value: Part(field=well_formed(field)) for field, value in strings.items()}
    spellings[str(entity[id_field])] = Part(field=id_field)
    choices = "|".join(re.escape(spelled) for spelled in sorted(spellings, key=len, reverse=True) if spelled)
    pieces = re.split(rf"(?<![^\W_])({choices})(?![^\W_])", text)
    parts = tuple(spellings.get(piece) or Part(well_formed(piece)) for piece in pieces if piece)
    return parts if len(parts) > 1 and Part(field=id_field) in parts else ()


def _seeded_ids(by_tool: list[tuple[Tool, list[_SuccessfulCall]]]) -> set[str]:
    """The ids that a read showed or named, less those that a write was the first to show."""
    read: set[str] = set()
    written: set[str] = set()
    for tool, examples in by_tool:
        for example in examples:
            ids = example.held.ids if example.held else set()
            if tool.method == "GET":
                segments = decoded_segments(example.exchange.request.path)
                read |= ids | {well_formed(segments[parameter.index]) for parameter in tool.params}
            else:
                written |= {text for text in ids & example.new_values if not text.isdigit()}
    return read - written
