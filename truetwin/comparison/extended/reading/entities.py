"""Which objects of an answer are entities, and the label of the place that shows them."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.envelopes import (
    RPC_CALL_IDS,
    Envelope,
    envelopes_of,
    may_list_keys,
    noun_of_operation,
    positional_names,
)
from truetwin.comparison.extended.reading.shapes import (
    MIN_PREFIXED_LENGTH,
    GlobalId,
    global_id_of,
    is_random,
    noun_of_type,
)
from truetwin.messages.base import Frozen
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json, is_scalar, member, same, well_formed
from truetwin.values.names import id_text, noun_of, noun_of_path
from truetwin.values.pointers import Place, last_name, objects_in, value_at
from truetwin.values.urls import decoded_segments

_PAYLOADS = ("data", "result", "results", "items")
_PAIR_KEYS = ("key", "name", "field", "attribute", "property", "Key", "Name")
_RESOURCE_MEMBERS = frozenset({"type", "id", "attributes", "relationships", "links", "meta"})
_MAX_ENVELOPE_SCALARS = 2
"""An id and a status. An object with more is an entity that happens to hold others."""
_LINKED_KEY = re.compile(r"/([^/]+)/(\d+)(?:\.\w+|/)?$")

CALL_ID = "call number"
"""The name under which an answer gives back the id of a JSON-RPC call, which is no entity's."""
_RPC_NAMES = dict.fromkeys(RPC_CALL_IDS, CALL_ID) | {"result": ""}


class ValueHolder(Frozen, frozen=True):
    """The entity that a value is part of, or else the call's answer as a whole."""

    label: str
    """The call's noun; `call/member` for a member of its answer; `entity.member` inside another entity."""
    live: Json = None
    """The entity's members, under their fields' names where the answer has aliases."""
    env: Json = None
    key_field: str | None = None
    """As the answer spells it."""
    key: str | None = None
    """Of a global id, the key inside it."""
    place: Place = ()
    outer: "ValueHolder | None" = None
    aliases: Mapping[str, str] = {}
    positions: tuple[str, ...] | None = None
    """For the answer to a JSON-RPC call: the names of the call's positional parameters."""
    batch: tuple["ValueHolder", ...] = ()
    """For the answer to a batch: one for each call, in the request's order."""
    keys_at: Place | None = None
    """Where the answer to a create or a search is nothing but a list of integers."""

    def name_at(self, place: Place, parent: Json) -> str:
        if self.keys_at in (place, place[:-1]):
            return "ids"
        if self.positions is not None and len(place) == len(self.place) + 1 and place[-1] in _RPC_NAMES:
            return _RPC_NAMES[str(place[-1])]
        name = name_at(place, parent)
        return self.aliases.get(name, name)

    def chain(self) -> Iterator["ValueHolder"]:
        """From this one outwards."""
        holder: ValueHolder | None = self
        while holder:
            yield holder
            holder = holder.outer


class Leaf(NamedTuple):
    """A scalar of the live answer, and the environment's in its place."""

    live: Json
    env: Json
    place: Place
    name: str
    holder: ValueHolder
    parent: Json = None
    """The live object that it stands in."""

    @property
    def in_list(self) -> bool:
        return bool(self.place) and type(self.place[-1]) is int

    @property
    def is_whole_answer(self) -> bool:
        return not self.name and not self.in_list

    @property
    def is_key(self) -> bool:
        return self.holder.key_field is not None and self.place == (*self.holder.place, self.holder.key_field)


def call_holder(request: Request, answer: Json) -> ValueHolder:
    """Labelled with the last noun of the path. A segment that is the answer's own name or key is no noun."""
    entities = [entity for _, outer in objects_in(answer) for _, entity in objects_in(outer)]
    values = (entity.get(name) for entity in entities for name in (*words.NAMING_FIELDS, *words.KEY_NAMES))
    names = {value for value in values if type(value) is str}
    segments = [part for part in decoded_segments(request.path) if part not in names and not _is_minted(part)]
    label = well_formed(noun_of_path("/".join(segments)) or "-".join(filter(None, segments)))
    envelopes = envelopes_of(request)
    if not envelopes:
        return ValueHolder(label, keys_at=() if _are_keys(answer, request.path) else None)
    if type(request.body.value) is not list:
        return _operation_holder(envelopes[0], answer, (), label)
    answers = answer if type(answer) is list else []
    places = [answer_to(envelope, position, answers) for position, envelope in enumerate(envelopes)]
    batch = (
        _operation_holder(envelope, value_at(answers, place), place, label)
        for envelope, place in zip(envelopes, places, strict=True)
    )
    return ValueHolder(label, batch=tuple(batch))


def answer_to(envelope: Envelope, position: int, answers: list[Json]) -> tuple[int]:
    """Where a batch's answer has that of one call: JSON-RPC goes by id, in any order. Past the end if nowhere."""
    if not envelope.rpc:
        return (position,)
    found = (index for index, answer in enumerate(answers) if same(member(answer, "id"), envelope.call_id))
    return (next(found, len(answers)),)


def _operation_holder(envelope: Envelope, answer: Json, place: Place, url_label: str) -> ValueHolder:
    return ValueHolder(
        noun_of_operation(envelope.operation) or url_label,
        place=place,
        aliases=envelope.document.aliases if envelope.document else {},
        positions=positional_names(envelope, answer) if envelope.rpc else None,
        keys_at=(*place, "result") if _are_keys(member(answer, "result"), envelope.operation) else None,
    )


def _are_keys(result: Json, action: str) -> bool:
    is_integers = type(result) is list and all(type(item) is int for item in result)
    return is_integers and len(set(result)) == len(result) and may_list_keys(action)


def _is_minted(segment: str) -> bool:
    """A short name in camel case, such as `userById`, spells as few syllables as a random one."""
    is_short_name = segment.isalpha() and len(segment) < MIN_PREFIXED_LENGTH
    return not segment.islower() and not is_short_name and is_random(segment)


@lru_cache(maxsize=4096)
def noun_of_member(name: str) -> str:
    """`allIssues`, `createIssue` and `issuesByProjectId` all give `issue`. A key that is an id gives nothing."""
    return "" if _is_minted(name) else noun_of_path(words.without_selector(name).replace("/", "_"))


def nouns_of(label: str) -> list[str]:
    return re.split("[./]", label)


def _label_at(entity: dict[str, Json], place: Place, outer: ValueHolder) -> str:
    if declared := declared_type(entity, place):
        return declared
    names = [outer.aliases.get(name, name) for name in place[len(outer.place) :] if type(name) is str]
    nouns = list(filter(None, map(noun_of_member, names)))
    telling = [noun for noun in nouns if noun not in words.ENVELOPES]
    if outer.key_field:
        return f"{nouns_of(outer.label)[-1]}.{(telling or nouns or [''])[-1]}"
    return f"{outer.label}/{telling[-1]}" if telling and telling[-1] != outer.label else outer.label


def declared_type(entity: dict[str, Json], place: Place) -> str | None:
    """The type that an object says it has. Outside a JSON:API resource, `type` is only a kind within one collection."""
    if type(key := entity.get("id")) is str and (wrapped := global_id_of(key)):
        return wrapped.noun
    if type(name := entity.get("__typename")) is str:
        return noun_of_type(name)
    is_resource = entity.keys() <= _RESOURCE_MEMBERS and ("data" in place[-2:] or "included" in place[-2:])
    return noun_of(name) if is_resource and type(name := entity.get("type")) is str else None


def _key_field(entity: dict[str, Json], label: str) -> str | None:
    """A plain name for an id, or else one that names the place, as `pet_id` does under `/pets`."""
    for name in words.KEY_NAMES:
        if id_text(entity.get(name)):
            return name
    noun = nouns_of(label)[-1]
    named = (name for name in entity if _names_the_key_of(noun, name))
    return next((name for name in named if id_text(entity[name])), None)


def _names_the_key_of(noun: str, name: str) -> bool:
    return name == f"{noun}id" or (words.names_an_id(name) and "".join(words.without_id(name)) == noun)


def _is_an_envelope(root: dict[str, Json]) -> bool:
    """Whether the id beside a payload is the response's own, as in JSON-RPC."""
    payloads = [
        root[name][0] if type(root[name]) is list and root[name] else root[name] for name in _PAYLOADS if name in root
    ]
    has_entities = any(type(payload) is dict and _key_field(payload, "") for payload in payloads)
    return "jsonrpc" in root or (has_entities and sum(map(is_scalar, root.values())) <= _MAX_ENVELOPE_SCALARS)


def holder_of(live: dict[str, Json], env: Json, place: Place, outer: ValueHolder, has_entities: bool) -> ValueHolder:
    """The object's own holder if it is an entity, and otherwise the one around it. An error holds no entities."""
    if outer.batch:
        return next((call for call in outer.batch if call.place == place), outer)
    if not has_entities:
        return outer
    aliases = outer.aliases
    fields = {aliases.get(name, name): value for name, value in live.items()} if aliases else live
    label = _label_at(fields, place, outer)
    key_field = _key_field(fields, label)
    if key_field is None or (place == outer.place and (outer.positions is not None or _is_an_envelope(live))):
        return outer
    key = id_text(fields[key_field]) or ""
    if wrapped := global_id_of(key):
        key = wrapped.key
    if key_field not in live:
        key_field = next(name for name in live if aliases.get(name) == key_field)
    return ValueHolder(label, fields, env, key_field, key, place, outer, aliases)


def name_at(place: Place, parent: Json) -> str:
    """The name that a value stands under. The value of a key/value pair goes by its key."""
    name = last_name(place)
    if name in ("value", "Value") and type(parent) is dict:
        name = next((parent[key] for key in _PAIR_KEYS if type(parent.get(key)) is str), name)
    return well_formed(name)


def own_name(entity: dict[str, Json]) -> str:
    """What people call the entity, if it shows that."""
    members = entity["attributes"] if type(entity.get("attributes")) is dict else entity
    return next((name for field in words.NAMING_FIELDS if type(name := members.get(field)) is str and name), "")


def linked_key(link: Json) -> tuple[str, str] | None:
    """The noun and the number that a link ends in."""
    found = _LINKED_KEY.search(link) if type(link) is str else None
    return found and (noun_of(found[1]), found[2])


def global_id_at(leaf: Leaf) -> GlobalId | None:
    """A cursor may be spelled as one, and hold a position."""
    return global_id_of(leaf.live) if type(leaf.live) is str and not words.names_a_cursor(leaf.name) else None


def self_link(entity: dict[str, Json]) -> Json:
    links = (entity.get("url"), entity.get("href"), entity.get("self"), member(entity, "_links", "self", "href"))
    return next((link for link in links if type(link) is str), None)


def leaves_in(
    value: Json, holder: ValueHolder, has_entities: bool, place: Place = (), parent: Json = None
) -> Iterator[Leaf]:
    """Each scalar of one answer."""
    if type(value) is dict:
        holder = holder_of(value, None, place, holder, has_entities)
        for name, inner in value.items():
            yield from leaves_in(inner, holder, has_entities, (*place, name), value)
    elif type(value) is list:
        for index, item in enumerate(value):
            yield from leaves_in(item, holder, has_entities, (*place, index), parent)
    elif value is not None:
        yield Leaf(value, None, place, holder.name_at(place, parent), holder, parent)
