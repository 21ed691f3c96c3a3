"""What a place in an answer is known to hold: which type's ids, and on what evidence."""

from collections.abc import Iterator
from functools import lru_cache

from truetwin.comparison.extended.knowledge import Knowledge
from truetwin.comparison.subject import Subject
from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json
from truetwin.values.names import (
    OWN_ID_NAMES,
    PAGING_PARAMETERS,
    id_text,
    is_identifier_field,
    is_number_text,
    noun_of,
    noun_of_path,
    singular,
    words_of,
)
from truetwin.values.pointers import Place, last_name
from truetwin.values.tokens import is_uuid

ENVELOPE_WORDS = frozenset(
    {
        "data",
        "item",
        "result",
        "record",
        "row",
        "value",
        "content",
        "list",
        "entry",
        "object",
        "doc",
        "hit",
        "node",
        "edge",
    }
    | {"embedded", "body", "response", "payload", "resource", "attribute", "source"}
)
NUMBER_FIELDS = ("number", "iid", "index", "num")
_PARTIES = frozenset(
    {
        "by",
        "user",
        "owner",
        "author",
        "creator",
        "customer",
        "assignee",
        "account",
        "tenant",
        "organization",
        "workspace",
        "parent",
    }
)
_LABELS = ("key", "name", "field", "attribute", "property")
_AMOUNTS = frozenset({"per", "count", "num", "total", "max", "min"})
_RESOURCE_MEMBERS = frozenset({"type", "id", "attributes", "relationships", "links", "meta"})
_SELF_LINKS = ("url", "href", "self")


class Frame(Frozen, frozen=True):
    """An object that the walk is inside."""

    live: dict[str, Json]
    env: dict[str, Json]
    type: str
    """Of the entity that it is, or is part of."""
    id_field: str | None
    """None if it is not itself an entity."""
    in_entity: bool
    key: str = ""
    other_key: str = ""
    """An entity's id on the live side, and on the other if it has one there."""


def id_field_of(entity: Json, subject: Subject) -> str | None:
    if type(entity) is not dict:
        return None
    for name in _id_names(subject.identity_fields):
        if name in entity and id_text(entity[name]):
            return name
    return None


@lru_cache(maxsize=256)
def _id_names(identity_fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*OWN_ID_NAMES, *identity_fields, "pk", "uid")))


def declared_type(entity: Json, place: Place, known: Knowledge) -> str | None:
    """The type that an object says it has. Outside a resource object, `type` is only a kind within one collection."""
    if type(entity) is not dict:
        return None
    if type(name := entity.get("__typename")) is str:
        return noun_of(name) or None
    if type(name := entity.get("type")) is str and entity.keys() <= _RESOURCE_MEMBERS:
        return known.type_named(name) if "data" in place[-2:] or "included" in place[-2:] else None
    return None


def linked_id(entity: dict[str, Json], type_name: str) -> str | None:
    """The id in the link by which an entity of this type names itself, unless that is its number."""
    for name in _SELF_LINKS:
        if type(link := entity.get(name)) is str:
            break
    else:
        return None
    collection, _, key = link.rstrip("/").rpartition("/")
    is_id = (is_number_text(key) or is_uuid(key)) and noun_of(collection.rpartition("/")[2]) == type_name
    return key if is_id and not any(id_text(entity.get(name)) == key for name in NUMBER_FIELDS) else None


def has_only_as_id(frame: Frame, text: str) -> bool:
    """Whether the text is the entity's id, and cannot be its number or its slug instead."""
    return [name for name, value in frame.live.items() if id_text(value) == text] == [frame.id_field]


@lru_cache(maxsize=4096)
def _noun_at(member: str) -> str | None:
    return None if any(map(str.isdigit, member)) else noun_of_path(member) or noun_of(member)


@lru_cache(maxsize=1024)
def _nearest_noun(place: Place, embedded: bool) -> str | None:
    names = [name for it in place if type(it) is str and (name := _noun_at(it)) is not None]
    return next((it for it in reversed(names) if it not in ENVELOPE_WORDS), names[-1] if embedded and names else None)


def entity_type(place: Place, outer: Frame | None, subject: Subject, known: Knowledge) -> str:
    """The collection that the call names, unless a member on the way names something else."""
    embedded = outer is not None and outer.in_entity
    member = _nearest_noun(place, embedded)
    if member is None or (not embedded and subject.hint.entities and subject.hint.is_entity(place)):
        return subject.noun
    return member if member in known.nouns else f"{outer.type if outer else ''}.{member}"


def is_an_envelope(root: dict[str, Json], subject: Subject) -> bool:
    """An object with an id beside its payload, whose id is the response's own."""
    payloads = [root[name] for name in ("data", "result", "results", "items") if name in root]
    return any(id_field_of(value[0] if type(value) is list and value else value, subject) for value in payloads)


def label_of(pair: Json) -> str | None:
    """The key of a key/value pair."""
    return next((pair[it] for it in _LABELS if type(pair.get(it)) is str), None) if type(pair) is dict else None


@lru_cache(maxsize=4096)
def is_plural(name: str) -> bool:
    last = "".join(words_of(name)[-1:])
    return singular(last) != last and not last.endswith("us")


def name_at(place: Place, frame: Frame | None) -> tuple[str, bool]:
    """The name that a value stands under, and whether it is in a list. A key/value pair's value takes its key."""
    name, in_list = place[-1] if place else "", False
    if type(name) is not str:
        name, in_list = last_name(place), True
    if name == "value" and frame:
        name = label_of(frame.live) or name
    return name, in_list


@lru_cache(maxsize=4096)
def is_named_as_id(name: str, in_list: bool) -> bool:
    return (
        is_identifier_field(name.removesuffix("s") if in_list else name)
        or name in ("pk", "uid")
        or name.endswith(("Uid", "_uid"))
    )


@lru_cache(maxsize=256)
def names_that_may_hold_ids(names: tuple[str, ...], id_field: str | None) -> frozenset[str]:
    """Among an object's. The value of a key/value pair goes by another name."""
    return frozenset(name for name in names if name in ("value", id_field) or is_named_as_id(name, False))


def names_a_key(name: str) -> bool:
    """A random string that an application issues, unlike a hash, which follows from the content."""
    return words_of(name)[-1:] in (("key",), ("token",), ("secret",), ("nonce",), ("apikey",))


def names_a_party(name: str) -> bool:
    return not _PARTIES.isdisjoint(words_of(name))


def plainly_named_type(name: str, in_list: bool, known: Knowledge) -> str | None:
    """`author` and `authors[]` may be references. A lone number under `comments` is a count."""
    if _is_an_amount(name, in_list):
        return None
    named = known.type_named(name)
    return named or (next(iter(known.fact("reference", name)), None) if name in known.noted_names else None)


@lru_cache(maxsize=4096)
def _is_an_amount(name: str, in_list: bool) -> bool:
    return (
        name.lower() in PAGING_PARAMETERS
        or (not in_list and is_plural(name))
        or not _AMOUNTS.isdisjoint(words_of(name))
    )


def type_in_text(before: str, known: Knowledge) -> str | None:
    """The type that the nearest words name, as in `/labels/7`, `#issuecomment-7` and `no such label [id: 7]`."""
    if before not in known.types_in_texts:
        known.types_in_texts[before] = _type_in_text(before, known)
    return known.types_in_texts[before]


def _type_in_text(before: str, known: Knowledge) -> str | None:
    for name, noun in _nearest_words(before) if known.nouns else ():
        found = known.type_named(name) or max(
            (it for it in known.nouns if len(it) > 3 and noun.endswith(it)), key=len, default=None
        )
        if found:
            return found
    return None


def _nearest_words(before: str) -> Iterator[tuple[str, str]]:
    """Up to three words as one name, and the last as a noun. Only an `id` reaches back through a sentence."""
    words = [word for word in words_of(before) if not is_number_text(word)]
    for end in range(len(words), 0, -1) if words[-1:] == ["id"] else range(len(words), 0, -1)[:1]:
        yield "_".join(words[max(0, end - 3) : end]), singular(words[end - 1])
