"""Which objects of an answer are entities, and the label of the place that shows them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from truetwin.comparison.extended import words
from truetwin.comparison.extended.shapes import MIN_PREFIXED_LENGTH, is_random
from truetwin.messages.base import Frozen
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json, is_scalar, member, well_formed
from truetwin.values.names import OWN_ID_NAMES, QUERY_SEGMENTS, id_text, noun_of, noun_of_path, words_of
from truetwin.values.pointers import Place, last_name, objects_in
from truetwin.values.urls import decoded_segments

_KEY_NAMES = (*OWN_ID_NAMES, "pk", "uid", "objectId")
_PAYLOADS = ("data", "result", "results", "items")
_PAIR_KEYS = ("key", "name", "field", "attribute", "property", "Key", "Name")
_RESOURCE_MEMBERS = frozenset({"type", "id", "attributes", "relationships", "links", "meta"})
_READ_VERBS = QUERY_SEGMENTS | {"get", "describe", "info", "show", "read", "fetch"}
_LINKED_KEY = re.compile(r"/([^/]+)/(\d+)(?:\.\w+|/)?$")
_BY_A_FIELD = re.compile(r"(?<=[a-z])By[A-Z]\w*$")


class Holder(Frozen, frozen=True):
    """The entity that a value is part of, or else the call's answer as a whole."""

    label: str
    """The call's noun; `call/member` for a member of its answer; `entity.member` inside another entity."""
    live: Json = None
    env: Json = None
    key_field: str | None = None
    place: Place = ()
    outer: "Holder | None" = None

    @property
    def key(self) -> str | None:
        return id_text(self.live[self.key_field]) if self.key_field else None

    def chain(self) -> Iterator["Holder"]:
        """From this one outwards."""
        holder: Holder | None = self
        while holder:
            yield holder
            holder = holder.outer


class Spot(NamedTuple):
    """A scalar of the live answer, and the environment's in its place."""

    live: Json
    env: Json
    place: Place
    name: str
    holder: Holder
    parent: Json = None
    """The live object that it stands in."""

    @property
    def in_list(self) -> bool:
        return bool(self.place) and type(self.place[-1]) is int

    @property
    def is_key(self) -> bool:
        return self.holder.key_field is not None and self.place == (*self.holder.place, self.holder.key_field)


def operation_of(request: Request) -> str:
    """What a call does, where a header or the body says so and the path does not."""
    for name, value in request.headers:
        if name.endswith("-target") or name == "soapaction":
            return value
    body = request.body.value
    return method if member(body, "jsonrpc") and type(method := member(body, "method")) is str else ""


def is_read(request: Request) -> bool:
    if request.method != "POST":
        return request.method in ("GET", "HEAD", "OPTIONS")
    if type(query := member(request.body.value, "query")) is str and "{" in query:
        return not re.search(r"\bmutation\b", query)
    action = (operation_of(request) or request.path).rstrip("/").rpartition("/")[2].rpartition(".")[2]
    return not _READ_VERBS.isdisjoint(words_of(action)[:1])


def call_holder(request: Request, answer: Json) -> Holder:
    """Labelled with the last noun of the path. A segment that is the answer's own name or key is no noun."""
    entities = [entity for _, outer in objects_in(answer) for _, entity in objects_in(outer)]
    values = (entity.get(name) for entity in entities for name in (*words.NAMING_FIELDS, *_KEY_NAMES))
    names = {value for value in values if type(value) is str}
    segments = [part for part in decoded_segments(request.path) if part not in names and not _is_minted(part)]
    path = "/".join([*segments, operation_of(request).rpartition(".")[2]])
    return Holder(well_formed(noun_of_path(path) or "-".join(filter(None, segments))))


def _is_minted(segment: str) -> bool:
    """A short name in camel case, such as `userById`, spells as few syllables as a random one."""
    is_short_name = segment.isalpha() and len(segment) < MIN_PREFIXED_LENGTH
    return not segment.islower() and not is_short_name and is_random(segment)


@lru_cache(maxsize=4096)
def noun_of_member(name: str) -> str:
    """`allIssues`, `createIssue` and `issuesByProjectId` all give `issue`. A key that is an id gives nothing."""
    return "" if _is_minted(name) else noun_of_path(_BY_A_FIELD.sub("", name).replace("/", "_"))


def nouns_of(label: str) -> list[str]:
    return re.split("[./]", label)


def _label_at(entity: dict[str, Json], place: Place, outer: Holder) -> str:
    if declared := declared_type(entity, place):
        return declared
    nouns = [noun for name in place[len(outer.place) :] if type(name) is str and (noun := noun_of_member(name))]
    telling = [noun for noun in nouns if noun not in words.ENVELOPES]
    if outer.key_field:
        return f"{nouns_of(outer.label)[-1]}.{(telling or nouns or [''])[-1]}"
    return f"{outer.label}/{telling[-1]}" if telling and telling[-1] != outer.label else outer.label


def declared_type(entity: dict[str, Json], place: Place) -> str | None:
    """The type that an object says it has. Outside a JSON:API resource, `type` is only a kind within one collection."""
    if type(name := entity.get("__typename")) is str:
        return noun_of(name)
    is_resource = entity.keys() <= _RESOURCE_MEMBERS and ("data" in place[-2:] or "included" in place[-2:])
    return noun_of(name) if is_resource and type(name := entity.get("type")) is str else None


def _key_field(entity: dict[str, Json], label: str) -> str | None:
    """A plain name for an id, or else one that names the place, as `pet_id` does under `/pets`."""
    for name in _KEY_NAMES:
        if id_text(entity.get(name)):
            return name
    noun = nouns_of(label)[-1]
    named = (name for name in entity if words.names_an_id(name) and "".join(words.without_id(name)) == noun)
    return next((name for name in named if id_text(entity[name])), None)


def _is_an_envelope(root: dict[str, Json]) -> bool:
    """Whether the id beside a payload is the response's own, as in JSON-RPC."""
    payloads = [
        root[name][0] if type(root[name]) is list and root[name] else root[name] for name in _PAYLOADS if name in root
    ]
    has_entities = any(type(payload) is dict and _key_field(payload, "") for payload in payloads)
    return "jsonrpc" in root or (has_entities and sum(map(is_scalar, root.values())) < 3)


def holder_of(live: dict[str, Json], env: Json, place: Place, outer: Holder) -> Holder:
    """The object's own holder if it is an entity, and otherwise the one around it."""
    label = _label_at(live, place, outer)
    key_field = _key_field(live, label)
    if key_field is None or (not place and _is_an_envelope(live)):
        return outer
    return Holder(label, live, env, key_field, place, outer)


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


def self_link(entity: dict[str, Json]) -> Json:
    links = (entity.get("url"), entity.get("href"), entity.get("self"), member(entity, "_links", "self", "href"))
    return next((link for link in links if type(link) is str), None)


def spots_in(value: Json, holder: Holder, has_entities: bool, place: Place = (), parent: Json = None) -> Iterator[Spot]:
    """Each scalar of one answer. An error holds no entities, whatever its members are called."""
    if type(value) is dict:
        holder = holder_of(value, None, place, holder) if has_entities else holder
        for name, inner in value.items():
            yield from spots_in(inner, holder, has_entities, (*place, name), value)
    elif type(value) is list:
        for index, item in enumerate(value):
            yield from spots_in(item, holder, has_entities, (*place, index), parent)
    elif value is not None:
        yield Spot(value, None, place, name_at(place, parent), holder, parent)
