"""What a name hints about its value. A hint alone accepts nothing: it chooses among what the values allow."""

import re
from collections.abc import Callable
from functools import lru_cache

from truetwin.values import vocabulary
from truetwin.values.names import is_paging_name, is_time_field, singular, words_of
from truetwin.values.vocabulary import OWN_ID_NAMES

_CACHED_NAMES = 4096


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ENVELOPES = _words(
    "data item result record row value content list entry object doc document hit node edge element embedded body "
    "response payload resource attribute source relationship included chunk argument"
)
"""Members that wrap entities, and do not say of which type."""
OPERATORS = _words(
    "eq ne neq in nin not any all filter filters where and or contains exact equals equal to is connect disconnect "
    "set condition input patch variables params arguments"
)
KEY_NAMES = (*OWN_ID_NAMES, "pk", "uid", "objectId")
NAMING_FIELDS = ("login", "username", "slug", "email", "name", "title", "full_name", "label", "subject", "text", "body")
NUMBER_FIELDS = ("number", "iid", "index", "num")
"""An entity's place in its parent, by which a path may name it in place of its id."""
PEOPLE = vocabulary.PEOPLE | {"customer", "contact", "author", "profile"}

_ID_WORDS = _words("id ids uid uids uuid uuids guid guids pk")
_PERSON_ROLES = vocabulary.PERSON_ROLES | _words(
    "assigned receiver editor lead approver actor watcher follower participant"
)
_RELATIONS = _words("parent child children root related duplicate reply depend blocked blocker successor predecessor")
_ENDS = _words("from to source target destination")
_CATEGORIES = _words("status state type kind currency priority level code country language locale severity mode")
_QUANTITIES = _words(
    "count total num sum amount price cost balance cents fee quantity qty size bytes length width height weight "
    "score rating points stock votes percent rate per max min limit phone isbn"
)
_ORDINALS = _words("number position rank index sequence version revision year month day hour minute age page")
_ISSUED = _ID_WORDS | vocabulary.VERSION_WORDS | _words("arn urn token key secret nonce ref reference handle sid")
_HASHES = _words("hash checksum digest md sha crc fingerprint")
_CURSORS = _words("cursor marker continuation bookmark")
_DIRECTIONS = _words("next prev previous page after before since start end scroll sync")
_BOOKKEEPING = _words("created updated modified inserted changed creation ctime mtime update create joined seen")
_TIMES = _BOOKKEEPING | _words("at time date timestamp ts expires expiry expiration exp iat start end since until on")
_DURATIONS = _words(
    "age ago elapsed duration delta time uptime runtime ttl remaining left expires since seconds secs ms millis"
)
_OWN_KEYS = _words("node global relay gid graphql database legacyresource row db")
_SELECTOR = re.compile(r"(?:(?<=[a-z])By(?=[A-Z])|_by_)(\w+)$")


def _has_any(words: frozenset[str]) -> Callable[[str], bool]:
    @lru_cache(_CACHED_NAMES)
    def test(name: str) -> bool:
        return any(word in words or singular(word) in words for word in words_of(name))

    return test


names_a_hash = _has_any(_HASHES)
"""A value that looks random, and follows from the content."""
names_a_quantity = _has_any(_QUANTITIES)
names_bookkeeping = _has_any(_BOOKKEEPING)
"""A clock that the server stamps, and that therefore never lies ahead."""
names_a_duration = _has_any(_DURATIONS)
_has_a_time_word = _has_any(_TIMES)


def last_word(name: str) -> str:
    return "".join(words_of(name)[-1:])


def names_an_id(name: str) -> bool:
    return last_word(name) in _ID_WORDS


def names_something_issued(name: str) -> bool:
    return last_word(name) in _ISSUED


def names_a_version(name: str) -> bool:
    return last_word(name) in vocabulary.VERSION_WORDS


def names_a_time(name: str) -> bool:
    return is_time_field(name) or _has_a_time_word(name)


def without_id(name: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(name) if word not in _ID_WORDS)


def restates_the_key(name: str) -> bool:
    """`nodeId` and `databaseId` give their own entity's key in another spelling."""
    return "".join(word for word in without_id(name) if word not in ("admin", "api")) in _OWN_KEYS


def names_a_serial(name: str) -> bool:
    """What an application may number its records by, for people to quote."""
    return words_of(name) in (("code",), ("ref",), ("reference",))


def selector_of(operation: str) -> str:
    """What `booksByAuthorId` selects by."""
    found = _SELECTOR.search(operation)
    return found[1] if found else ""


def without_selector(operation: str) -> str:
    return _SELECTOR.sub("", operation)


def _role_in(name: str) -> str:
    """`assigned_to_id` gives `assigned`, and `lead_time` no role at all."""
    return singular("".join([word for word in without_id(name) if word not in ("to", "on", "of")][-1:]))


def names_a_person(name: str) -> bool:
    return _role_in(name) in _PERSON_ROLES and not names_a_relative(name)


def names_a_role(name: str) -> bool:
    return names_a_person(name) or names_a_relative(name) or "".join(without_id(name)) in _ENDS


def names_a_relative(name: str) -> bool:
    """Another entity of the holder's own type."""
    return _role_in(name) in _RELATIONS or without_id(name)[:1] in (("parent",), ("blocked",))


def names_a_category(name: str) -> bool:
    """One of a fixed set, as in `status_id`, whose number is the same in every instance."""
    return singular("".join(without_id(name)[-1:])) in map(singular, _CATEGORIES)


@lru_cache(_CACHED_NAMES)
def names_a_cursor(name: str) -> bool:
    words = set(words_of(name))
    return bool(words & _CURSORS or (words & _DIRECTIONS and words & {"token", "batch"}))


def is_plural(name: str) -> bool:
    last = last_word(name)
    return singular(last) != last and not last.endswith("us")


@lru_cache(_CACHED_NAMES)
def holds_no_reference(name: str, in_list: bool) -> bool:
    """`author` and `authors[]` may name entities. `author_count`, and a lone number under `authors`, count them."""
    if names_an_id(name):
        return False
    is_ordinal = last_word(name) in _ORDINALS or words_of(name)[-2:] == ("sort", "order")
    return is_paging_name(name) or names_a_quantity(name) or is_ordinal or (is_plural(name) and not in_list)


@lru_cache(_CACHED_NAMES)
def nouns_ending(name: str) -> tuple[str, ...]:
    """The longest first. A collection such as `boxes` or `statuses` is known by its name less the last letter."""
    words = without_id(name)
    endings = ["".join(words[start:]) for start in range(len(words))]
    nouns = tuple(
        noun for ending in endings for noun in (singular(ending), f"{ending}e", ending, ending.removesuffix("es"))
    )
    # `hostid` and `hostids` are two words that are written as one.
    return nouns + tuple(noun[:-2] for noun in nouns if noun.endswith("id"))
