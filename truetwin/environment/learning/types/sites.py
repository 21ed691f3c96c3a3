"""The places in answers that hold objects, and the types that those show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.recording.calls import Endpoint, Recorded, Variant, members_of
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, children, is_blank, is_scalar, same
from truetwin.values.names import id_text, words_of
from truetwin.values.pointers import Place
from truetwin.values.tokens import is_token

HIDDEN_MARKS = ("@", "^", "/")
"""What starts the name of a field that is no member: a parent in the path, a fact beside the entity, a part."""
MAX_DEPTH = 10
_SAMPLED = 60
"""Objects of one site that are compared with those of another."""
MIN_OVERLAP = 0.5
"""Of the members of the smaller of two views of one type, where the route or the values also speak for it."""

MIN_MEMBERS = 3
"""Of an object that shows an entity. A smaller one may be a key with a message."""
_MAX_BLANK_KEYS = 0.1
"""Of the objects at a site. An application may once have let an empty name through."""
_MIN_MINTED_LENGTH = 12
_MIN_WORD_LENGTH = 6
"""A run of so many letters is seldom part of a random token."""

_NUMBERS = ("number", "index", "iid")
"""Where one of these happens to equal the id, a path holds it and not the id: that is what it is for."""

# Why a field is taken for a key, best first.
OWN, ECHOED, NAMED, IN_PATHS, NATURAL, ID_LIKE, UNIQUE = range(7)


class Occurrence(NamedTuple):
    call: Recorded
    place: Place
    value: dict[str, Json]


@dataclass(eq=False)
class Site:
    """The objects at one place in one endpoint's answers. In the place, 0 stands for any index."""

    endpoint: Endpoint
    variant: Variant
    place: Place
    occurrences: list[Occurrence] = field(default_factory=list)
    key: tuple[str, ...] = ()
    rank: int = UNIQUE
    outer: "Site | None" = None
    """The nearest site around it that shows an entity."""
    kind: "Kind | None" = None
    renames: dict[str, str] = field(default_factory=dict)
    """The members that show a field of another name."""
    wrapper: Place | None = None
    """The object around it, where that has no key and its other members are more of the entity."""
    other_key: str | None = None
    """A member that the path may hold in place of the usual one."""
    is_part: bool = False
    """Whether it shows more of the entity that the path names, without a key."""

    @property
    def is_repeated(self) -> bool:
        return any(len(items) > 1 for items in self.lists)

    @property
    def extent(self) -> int:
        """The length of the place of all that belongs to the entity."""
        return len(self.wrapper or self.place)

    @cached_property
    def declared(self) -> tuple[str, str] | None:
        """The label and the key of its type, where the dialect tells them."""
        declared = self.endpoint.declared_type(self.place)
        return declared if declared and declared[1] in self.key_like else None

    @cached_property
    def members(self) -> set[str]:
        return {name for occurrence in self.occurrences for name in occurrence.value}

    @cached_property
    def name(self) -> str:
        """The member that holds it."""
        return next((token for token in reversed(self.place[1:]) if type(token) is str), "")

    @cached_property
    def labels(self) -> set[str]:
        """The spellings of what its objects say that they are, as `"type": "books"` does."""
        name = next((member for member in self.sample[0] if "".join(words_of(member)) in vocabulary.TYPE_NAMES), "")
        said = {item.get(name) if type(item.get(name)) is str else "" for item in self.sample}
        return {spelling_of(words_of(str(text).rpartition(".")[2])) for text in said}

    @cached_property
    def sample(self) -> list[dict[str, Json]]:
        step = len(self.occurrences) // _SAMPLED + 1
        return [occurrence.value for occurrence in self.occurrences[::step]]

    @cached_property
    def lists(self) -> list[list[dict[str, Json]]]:
        """The objects that stand in one array, for each array."""
        start = self.outer.extent if self.outer else 0
        cut = max((depth for depth, token in enumerate(self.place) if token == 0 and depth >= start), default=0)
        if not cut:
            return []
        arrays = defaultdict(list)
        for occurrence in self.occurrences:
            arrays[occurrence.call, occurrence.place[:cut]].append(occurrence.value)
        return list(arrays.values())

    @cached_property
    def is_list(self) -> bool:
        """An array that always holds the one entity which the call names or makes is only an envelope."""
        if 0 not in self.place[self.outer.extent if self.outer else 0 :]:
            return False
        names_one = self.endpoint.is_write or (self.endpoint.ends_in_key and bool(self.echoed))
        return self.outer is not None or not names_one or any(len(items) != 1 for items in self.lists)

    @cached_property
    def key_like(self) -> list[str]:
        """The members that every object has, with a value that could be a key. `"id": "Id"` is a column's heading."""
        first = self.occurrences[0].value
        return [
            name
            for name in first
            if all(type(item.get(name)) in (str, int) for item in self.sample)
            and sum(item[name] == "" for item in self.sample) <= _MAX_BLANK_KEYS * len(self.sample)
            and (any_clock(first[name]) is None or is_own_key(name))
            and words_of(str(first[name])) != words_of(name)
            and not name.startswith(HIDDEN_MARKS)
        ]

    @cached_property
    def tokens(self) -> list[str]:
        """The members that hold a token wherever they are shown."""
        return [
            name for name in sorted(self.members) if all(is_minted(item[name]) for item in self.sample if name in item)
        ]

    @cached_property
    def echoed(self) -> tuple[str, ...]:
        """The members that repeat the arguments which name one entity, the last one's first."""
        endpoint, occurrences = self.endpoint, self.occurrences
        if endpoint.ends_in_key:
            places: list[Place] = [("path", name) for name in reversed(endpoint.slots)]
        elif endpoint.is_write or 0 in self.place:
            return ()
        else:
            places = list(reversed(occurrences[0].call.sent))
        found = [self.echo_of(place) for place in places]
        if places and places[0][0] != "path":
            is_envelope = any(0 in place for place, _ in members_of(occurrences[0].call.value))
            is_varied = len({key_of(item, tuple(filter(None, found))) for item in self.sample}) > 1
            found = [name for name in found if name and (_is_key_name(name) or (is_varied and not is_envelope))]
        return tuple(dict.fromkeys(filter(None, found))) if found and found[0] else ()

    def forget(self, *derived: str) -> None:
        """Has these cached properties worked out again."""
        for name in derived:
            vars(self).pop(name, None)

    def echo_of(self, place: Place) -> str | None:
        def given(call: Recorded) -> str | None:
            return id_text(call.arguments["path"][place[1]] if place[0] == "path" else call.sent.get(place))

        sample = self.occurrences[:_SAMPLED]
        echoes = [
            {name for name in value if id_text(value[name]) == given(call)} for call, _, value in sample if given(call)
        ]
        names = [
            name for name in self.key_like if len(echoes) == len(sample) and all(name in found for found in echoes)
        ]
        if not names and place[0] == "path" and not self.is_repeated and all(echoes):
            # A path may take either of two keys, such as an id or a slug.
            names = [name for name in self.key_like if sum(name in found for found in echoes) > len(echoes) / 2]
            others = [found for found in echoes if found.isdisjoint(names)]
            self.other_key = min(set.intersection(*others), key=key_preference, default=None) if names else None
            names = names if self.other_key else []
        return min(
            names, key=lambda name: (name not in _NUMBERS, name != place[-1], key_preference(name)), default=None
        )

    def is_consistent(self, key: tuple[str, ...]) -> bool:
        """Whether one answer never shows two different things under one key."""
        shown: dict[Json, Json] = {}
        repeats = (
            (shown.setdefault((call, key_of(value, key)), value), value) for call, _, value in self.occurrences[:500]
        )
        is_own = is_own_key(key[0])
        return not self.outer or all(
            first == value or (is_own and are_one_entity(first, value, key)) for first, value in repeats
        )

    def overlap(self, other: "Site") -> float:
        return len(self.members & other.members) / min(len(self.members), len(other.members))

    def is_unique(self, names: tuple[str, ...]) -> bool:
        return all(len({key_of(item, names) for item in items}) == len(items) for items in self.lists[-_SAMPLED:])


@dataclass(eq=False)
class Kind:
    """A type, while it is being learned."""

    sites: list[Site]
    key: tuple[str, ...] = ()
    name: str = ""
    is_document: bool = False
    """Whether all of its key comes from the arguments."""

    @property
    def label(self) -> str:
        return next((site.declared[0] for site in self.sites if site.declared), "")

    @cached_property
    def nouns(self) -> set[str]:
        """Each spelling by which routes and members call it."""
        nouns = {noun for site in self.sites if not site.outer for noun in site.endpoint.nouns[:1] if is_home(site)}
        routes = list({site.endpoint.steps for site in self.sites if is_home(site)})
        # Routes that differ only in a last word, as `pets.list` and `pets.info` do, are named by the step before.
        is_family = (
            len(routes) > 1 and len({steps[:-1] for steps in routes}) == 1 and all(any(steps[-1:]) for steps in routes)
        )
        family = routes[0][-2:-1] if is_family else ()
        return nouns | {spelling_of(words_of(name)) for name in (self.name, *family) if name}

    @cached_property
    def collections(self) -> set[tuple[str | None, ...]]:
        return {site.endpoint.collection for site in self.sites if is_home(site)}


def is_home(site: Site) -> bool:
    """Whether its route is named for what it shows, as that of an action is not."""
    if site.declared and site.endpoint.is_write:
        # A mutation's payload may also hold what its entity names.
        return not site.outer and "".join(site.endpoint.nouns[:1]) in spelling_of(words_of(site.declared[0]))
    is_action = site.endpoint.steps[-2:-1] == (None,) and site.endpoint.is_write
    return (
        not site.outer and not site.is_part and not (is_action and not "".join(site.endpoint.last_words).endswith("s"))
    )


def key_of(value: dict[str, Json], names: tuple[str, ...]) -> tuple[str | None, ...]:
    return tuple(id_text(value.get(name)) for name in names)


def is_minted(value: Json) -> bool:
    """Whether it is so unlikely a value that two places which hold it mean one thing."""
    return type(value) is str and len(value) >= _MIN_MINTED_LENGTH and is_token(value[1:]) and any_clock(value) is None


def is_word_like(value: Json) -> bool:
    return not is_minted(value) or any(
        len(word) >= _MIN_WORD_LENGTH and word.isalpha() for word in str(value).replace("-", "_").split("_")
    )


def is_own_key(name: str) -> bool:
    return "".join(words_of(name)) in vocabulary.OWN_KEYS


def _is_key_name(name: str) -> bool:
    return "".join(words_of(name)[-1:]) in (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS, *vocabulary.VERSION_WORDS)


def key_preference(name: str) -> int:
    words = (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS)
    whole, last = "".join(words_of(name)), "".join(words_of(name)[-1:])
    if whole in words:
        return words.index(whole)
    return len(words) + (words.index(last) if last in words else len(words))


def _objects(value: Json, place: Place) -> Iterator[tuple[Place, dict[str, Json]]]:
    if type(value) is dict:
        yield place, value
    if len(place) < MAX_DEPTH:
        for token, member in children(value):
            if member and not is_scalar(member):
                yield from _objects(member, (*place, token))


def general(place: Place) -> Place:
    return tuple(token if type(token) is str else 0 for token in place)


def sites_of(endpoint: Endpoint) -> list[Site]:
    sites: dict[tuple[Variant, Place], Site] = {}
    has_whole_answers = any(not call.is_partial for call in endpoint.successes)
    for call in endpoint.successes:
        if is_scalar(call.value.get("body")) or (call.is_partial and not call.variant and has_whole_answers):
            continue
        for place, value in _objects(call.value["body"], ("body",)):
            key = call.variant, general(place)
            if key not in sites:
                sites[key] = Site(endpoint, *key)
            sites[key].occurrences.append(Occurrence(call, place, value))
    return sorted(sites.values(), key=lambda site: len(site.place))


def are_one_entity(first: dict[str, Json], second: dict[str, Json], key: tuple[str, ...]) -> bool:
    """Whether two objects with one key are one entity, though some of it may have changed."""
    shared = [name for name in first if name in second and name not in key and is_scalar(first[name])]
    telling = [
        same(first[name], second[name]) for name in shared if not is_blank(first[name]) and first[name] is not True
    ]
    if is_minted(first[key[0]]):
        return is_own_key(key[0]) or (len(shared) > 0 and sum(telling) >= len(telling) / 2)
    texts = [name for name in shared if type(first[name]) is str and first[name] and not any_clock(first[name])]
    equal_texts = sum(first[name] == second[name] for name in texts)
    return sum(telling) > len(telling) / 2 and equal_texts >= len(texts) / 2


def made_at(kind: Kind) -> set[tuple[str | None, ...]]:
    """The collections under which its entities are read or made one at a time."""
    return {site.endpoint.collection for site in kind.sites if not site.outer and not site.is_list}


def shows_only_known(site: Site) -> bool:
    """Whether each entity in a write's answers had been shown before."""
    assert site.kind is not None
    first: dict[Json, int] = {}
    for call, _, value in (occurrence for other in site.kind.sites for occurrence in other.occurrences):
        key = call.capture, key_of(value, site.key)
        first[key] = min(first.get(key, call.index), call.index)
    return all(first[call.capture, key_of(value, site.key)] < call.index for call, _, value in site.occurrences)


def is_new_each_time(site: Site) -> bool:
    keys = {id_text(occurrence.value.get(site.key[0])) for occurrence in site.occurrences}
    is_made = not site.endpoint.verbs.isdisjoint(vocabulary.CREATE_VERBS) or not site.endpoint.verbs
    return (
        len(keys) == len(site.occurrences)
        and site.endpoint.tool.method == "POST"
        and is_made
        and not shows_only_known(site)
    )
