"""The places in answers that hold objects, the keys of those, and which of them show one type."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, permutations
from typing import NamedTuple

from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.calls import Endpoint, Recorded, Variant, members_of
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, is_blank, is_scalar, same
from truetwin.values.names import id_text, words_of
from truetwin.values.pointers import Place, value_at
from truetwin.values.tokens import is_token

MAX_DEPTH = 10
_SAMPLED = 60
"""Objects of one site that are compared with those of another."""
_MIN_OVERLAP = 0.5
"""Of the members of the smaller of two views of one type, where the route or the values also speak for it."""
_MIN_COPIED = 0.85
"""The same, where one is an embedded copy: that seldom has members of its own."""
_MIN_LIKENESS = 0.85
"""Of the members of two views that nothing else connects."""
_MIN_MEMBERS_FOR_LIKENESS = 5
_MAX_RECEIPT = 4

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
    def members(self) -> set[str]:
        return {name for occurrence in self.occurrences for name in occurrence.value}

    @cached_property
    def name(self) -> str:
        """The member that holds it."""
        return next((token for token in reversed(self.place[1:]) if type(token) is str), "")

    @cached_property
    def sample(self) -> list[dict[str, Json]]:
        step = len(self.occurrences) // _SAMPLED + 1
        return [occurrence.value for occurrence in self.occurrences[::step]]

    @cached_property
    def lists(self) -> list[list[dict[str, Json]]]:
        """The objects that stand in one array, for each array."""
        start = self.outer.extent if self.outer else 0
        cut = max((depth for depth, token in enumerate(self.place) if token == 0 and depth >= start), default=0)
        arrays = defaultdict(list)
        for occurrence in self.occurrences if cut else ():
            arrays[occurrence.call, occurrence.place[:cut]].append(occurrence.value)
        return list(arrays.values())

    @cached_property
    def is_list(self) -> bool:
        """An array that always holds the one entity which the call names or makes is only an envelope."""
        if 0 not in self.place[self.outer.extent if self.outer else 0 :]:
            return False
        names_one = self.endpoint.is_write or (self.endpoint.steps[-1:] == (None,) and bool(self.echoed))
        return self.outer is not None or not names_one or any(len(items) != 1 for items in self.lists)

    @cached_property
    def key_like(self) -> list[str]:
        """The members that every object has, with a value that could be a key."""
        first = self.occurrences[0].value
        return [
            name
            for name in first
            if all(type(item.get(name)) in (str, int) and item[name] != "" for item in self.sample)
            and (any_clock(first[name]) is None or _is_own_key(name))
        ]

    @cached_property
    def echoed(self) -> tuple[str, ...]:
        """The members that repeat the arguments which name one entity, the last one's first."""
        endpoint, occurrences = self.endpoint, self.occurrences
        if endpoint.steps[-1:] == (None,):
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
            names = [name for name in self.key_like if 2 * sum(name in found for found in echoes) > len(echoes)]
            others = [found for found in echoes if found.isdisjoint(names)]
            self.other_key = min(set.intersection(*others), key=_preference, default=None) if names else None
            names = names if self.other_key else []
        return min(names, key=lambda name: (name not in _NUMBERS, name != place[-1], _preference(name)), default=None)

    def is_consistent(self, key: tuple[str, ...]) -> bool:
        """Whether one answer never shows two different things under one key."""
        shown: dict[Json, Json] = {}
        repeats = (
            (shown.setdefault((call, key_of(value, key)), value), value) for call, _, value in self.occurrences[:500]
        )
        is_own = _is_own_key(key[0])
        return not self.outer or all(
            first == value or (is_own and _agrees(first, value, key)) for first, value in repeats
        )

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

    @cached_property
    def nouns(self) -> set[str]:
        """Each spelling by which routes and members call it."""
        nouns = {noun for site in self.sites if not site.outer for noun in site.endpoint.nouns[:1] if _is_home(site)}
        routes = list({site.endpoint.steps for site in self.sites if _is_home(site)})
        # Routes that differ only in a last word, as `pets.list` and `pets.info` do, are named by the step before.
        is_family = (
            len(routes) > 1 and len({steps[:-1] for steps in routes}) == 1 and all(steps[-1] for steps in routes)
        )
        family = routes[0][-2:-1] if is_family else ()
        return nouns | {spelling_of(words_of(name)) for name in (self.name, *family) if name}

    @cached_property
    def collections(self) -> set[tuple[str | None, ...]]:
        return {site.endpoint.collection for site in self.sites if _is_home(site)}


def _is_home(site: Site) -> bool:
    """Whether its route is named for what it shows, as that of an action is not."""
    is_action = site.endpoint.steps[-2:-1] == (None,) and site.endpoint.is_write
    return not site.outer and not site.is_part and not (is_action and not site.endpoint.last_words[-1].endswith("s"))


def key_of(value: dict[str, Json], names: tuple[str, ...]) -> tuple[str | None, ...]:
    return tuple(id_text(value.get(name)) for name in names)


def is_minted(value: Json) -> bool:
    """Whether it is so unlikely a value that two places which hold it mean one thing."""
    return type(value) is str and len(value) >= 12 and is_token(value[1:]) and any_clock(value) is None


def is_word_like(value: Json) -> bool:
    return not is_minted(value) or any(
        len(word) > 5 and word.isalpha() for word in str(value).replace("-", "_").split("_")
    )


def _is_own_key(name: str) -> bool:
    return "".join(words_of(name)) in vocabulary.OWN_KEYS


def _is_key_name(name: str) -> bool:
    return "".join(words_of(name)[-1:]) in (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS, *vocabulary.VERSION_WORDS)


def _preference(name: str) -> int:
    words = (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS)
    whole, last = "".join(words_of(name)), "".join(words_of(name)[-1:])
    if whole in words:
        return words.index(whole)
    return len(words) + (words.index(last) if last in words else len(words))


def _objects(value: Json, place: Place) -> Iterator[tuple[Place, dict[str, Json]]]:
    if type(value) is dict:
        yield place, value
    if len(place) < MAX_DEPTH:
        for token, member in value.items() if type(value) is dict else enumerate(value):
            if member and not is_scalar(member):
                yield from _objects(member, (*place, token))


def general(place: Place) -> Place:
    return tuple(token if type(token) is str else 0 for token in place)


def _gather(endpoint: Endpoint) -> list[Site]:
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


def _hand_keys_down(by_endpoint: list[list[Site]]) -> None:
    """In `{"id": 7, "result": {...}}` the entity is the inner object, if a list of the same route shows such objects."""
    listed = [site for sites in by_endpoint for site in sites if site.place[-1] == 0 and len(site.place) < 4]
    listed = [site for site in listed if site.endpoint.steps[-1:] != (None,) and not site.endpoint.is_write]
    for sites in by_endpoint:
        for outer in [site for site in sites if site.place == ("body",)]:
            key = next(filter(_is_own_key, outer.key_like), None)
            items = [it for it in listed if it.endpoint.collection == outer.endpoint.collection and key in it.members]
            inner = (it for it in sites if len(it.place) == 2 and it.variant == outer.variant and it.place[1] != 0)
            shown = (it for it in inner if any(_shows_more(it, outer, item) for item in items))
            if key and (site := next(shown, None)):
                site.occurrences = [
                    it._replace(value={key: it.call.value["body"].get(key)} | it.value) for it in site.occurrences
                ]
                site.__dict__.pop("members")
                sites.remove(outer)


def _shows_more(inner: Site, outer: Site, item: Site) -> bool:
    """Whether the inner object has more of a listed item's members than the one around it."""
    shared = len(inner.members & item.members)
    return (
        inner.name not in item.members
        and _overlap(inner, item) > _MIN_OVERLAP
        and shared >= len(outer.members & item.members)
    )


def _choose_key(site: Site, in_paths: set[str]) -> None:
    """Only a key that the site proves by itself. Other sites may yet join a type that these give."""
    nouns = {
        *site.endpoint.nouns[:1],
        *(spelling_of(words_of(token)) for token in site.place[1:] if type(token) is str),
    }
    is_listed = not site.outer and site.is_list and not site.endpoint.is_write
    is_long = site.is_repeated

    def rank(name: str) -> int | None:
        words = words_of(name) or ("",)
        if _is_own_key(name):
            return OWN
        stem = spelling_of(words[:-1])
        if words[-1] in vocabulary.OWN_KEYS and stem and not site.outer and any(noun.endswith(stem) for noun in nouns):
            return NAMED if is_listed or len(site.members) > 2 else None
        if not is_listed or any(site.echo_of(("path", parameter)) == name for parameter in site.endpoint.slots):
            return None
        if any(type(item[name]) is str and item[name] in in_paths and not item[name].isdigit() for item in site.sample):
            return IN_PATHS if is_long else NATURAL
        if "".join(words) in vocabulary.NATURAL_KEYS:
            return NATURAL
        return (ID_LIKE if words[-1] in vocabulary.OWN_KEYS else UNIQUE) if is_long else None

    ranked: list[tuple[int, tuple[str, ...]]] = [
        (found, (name,)) for name in site.key_like if (found := rank(name)) is not None
    ]
    if not site.outer and site.echoed and not site.is_list:
        ranked.append(
            (
                ECHOED,
                site.echoed[
                    : 1
                    if is_minted(site.sample[0][site.echoed[0]])
                    and site.echoed[1:]
                    and not any(map(is_word_like, (it[site.echoed[0]] for it in site.sample)))
                    else None
                ],
            )
        )
    ranked.sort(key=lambda pair: (pair[0], _preference(pair[1][0])))
    site.rank, site.key = next((pair for pair in ranked if site.is_unique(pair[1])), (UNIQUE, ()))
    if is_listed and site.rank == UNIQUE and not site.key:
        names = sorted(site.key_like, key=_preference)[:6]
        site.key = next((pair for pair in combinations(names, 2) if is_long and site.is_unique(pair)), ())


def _overlap(first: Site, second: Site) -> float:
    return len(first.members & second.members) / min(len(first.members), len(second.members))


def _agrees(first: dict[str, Json], second: dict[str, Json], key: tuple[str, ...]) -> bool:
    """Whether two objects with one key are one entity, though some of it may have changed."""
    shared = [name for name in first if name in second and name not in key and is_scalar(first[name])]
    telling = [
        same(first[name], second[name]) for name in shared if not is_blank(first[name]) and first[name] is not True
    ]
    if is_minted(first[key[0]]):
        return _is_own_key(key[0]) or (len(shared) > 0 and 2 * sum(telling) >= len(telling))
    texts = [name for name in shared if type(first[name]) is str and first[name] and not any_clock(first[name])]
    return 2 * sum(telling) > len(telling) and 2 * sum(first[name] == second[name] for name in texts) >= len(texts)


def _show_the_same(keyed: Site, other: Site, index: dict[tuple[str | None, ...], dict[str, Json]]) -> bool:
    if _overlap(keyed, other) < (_MIN_COPIED if keyed.outer or other.outer else _MIN_OVERLAP):
        return False
    pairs = [(index[key], item) for item in other.sample if (key := key_of(item, keyed.key)) in index]
    agreeing = sum(_agrees(first, second, keyed.key) for first, second in pairs)
    return 2 * agreeing >= len(pairs) > 0 and other.is_consistent(keyed.key)


def _are_alike(keyed: Site, other: Site) -> bool:
    """Two sites that show no entity in common, but one kind of thing."""
    likeness = len(keyed.members & other.members) / len(keyed.members | other.members)
    if keyed.outer or other.outer:
        noun = spelling_of(words_of(other.name))
        is_named = noun == (spelling_of(words_of(keyed.name)) if keyed.outer else "".join(keyed.endpoint.nouns[:1]))
        if is_named and other.outer and _overlap(keyed, other) >= _MIN_LIKENESS:
            return not keyed.outer or likeness >= _MIN_LIKENESS
    elif keyed.endpoint.collection == other.endpoint.collection or keyed.endpoint.nouns[:1] == other.endpoint.nouns[:1]:
        is_same_member = keyed.name == other.name or not (keyed.is_list and other.is_list)
        return is_same_member and _overlap(keyed, other) >= _MIN_OVERLAP
    elif other.endpoint.steps[: len(keyed.endpoint.steps)] == keyed.endpoint.steps and not _is_home(other):
        return likeness >= _MIN_LIKENESS
    return likeness >= _MIN_LIKENESS and len(other.members) >= _MIN_MEMBERS_FOR_LIKENESS and bool(other.outer)


class _Groups:
    """Sites that show one type. Two that are each read under a noun of their own need proof."""

    def __init__(self, sites: Iterable[Site]) -> None:
        self.of = {site: [site] for site in sites}

    def join(self, first: Site, second: Site, is_proven: bool) -> None:
        ours, theirs = self.of[first], self.of[second]
        if ours is theirs:
            return
        nouns = [self._nouns(group) for group in (ours, theirs)]
        if not is_proven and all(nouns) and nouns[0].isdisjoint(nouns[1]):
            return
        ours += theirs
        self.of.update(dict.fromkeys(theirs, ours))

    @staticmethod
    def _nouns(group: list[Site]) -> set[str]:
        items = (site for site in group if not site.outer and site.endpoint.steps[-1:] == (None,) and not site.is_list)
        return {noun for site in items for noun in site.endpoint.nouns[:1]}

    def all(self) -> list[list[Site]]:
        return list({id(group): group for group in self.of.values()}.values())


def _index(site: Site) -> dict[tuple[str | None, ...], dict[str, Json]]:
    return {key_of(occurrence.value, site.key): occurrence.value for occurrence in site.occurrences}


def _set_outer(sites: list[Site], in_paths: set[str] | None = None) -> None:
    """Of one endpoint, outermost first. With `in_paths`, each also gets its key."""
    keyed: dict[tuple[Variant, Place], Site] = {}
    wrapped: dict[tuple[Variant, Place], Site] = {}
    for site in sites:
        around = ((site.variant, site.place[:depth]) for depth in range(len(site.place) - 1, 0, -1))
        holders = keyed | wrapped if site.place[-1] == 0 else keyed
        site.outer = next((holders[key] for key in around if key in holders), None)
        site.wrapper = None
        for dependent in ("is_list", "lists"):
            site.__dict__.pop(dependent, None)
        if in_paths is not None:
            _choose_key(site, in_paths)
        if site.key:
            keyed[site.variant, site.place] = site
        if site.key and not site.outer and len(site.place) > 2 and site.place[-1] != 0:
            site.wrapper = site.place[:-1]
            wrapped.setdefault((site.variant, site.wrapper), site)


def find_kinds(endpoints: list[Endpoint]) -> list[Kind]:
    in_paths = {text for endpoint in endpoints for call in endpoint.calls for text in call.arguments["path"].values()}
    by_endpoint = [_gather(endpoint) for endpoint in endpoints]
    _hand_keys_down(by_endpoint)
    for sites in by_endpoint:
        _set_outer(sites, in_paths)
    every = [site for sites in by_endpoint for site in sites]
    receipts = [site for site in every if site.key and _is_receipt(site, [other for other in every if other.key])]
    for site in receipts:
        site.key = ()
    every = [site for site in every if site not in receipts]
    keyed = sorted((site for site in every if site.key), key=lambda site: (bool(site.outer), site.rank))
    indexes, groups = {site: _index(site) for site in keyed}, _Groups(every)
    pairs = [(first, second) for first, second in permutations(keyed, 2) if second.members.issuperset(first.key)]
    for first, second in permutations([site for site in keyed if not site.outer and site.rank == OWN], 2):
        if first.endpoint.collection == second.endpoint.collection and _share_names(indexes[first], indexes[second]):
            groups.join(first, second, is_proven=True)
    # Routes speak first, so that each group knows its nouns before small numbers are compared.
    for by_values, is_embedded in ((False, False), (True, False), (True, True), (False, True)):
        for first, second in pairs:
            if groups.of[first] is groups.of[second] or bool(first.outer or second.outer) != is_embedded:
                continue
            if by_values and _show_the_same(first, second, indexes[first]):
                groups.join(first, second, is_proven=type(first.sample[0][first.key[0]]) is not int)
            elif not by_values and (first.key == second.key or second.rank > OWN) and _are_alike(first, second):
                groups.join(first, second, is_proven=False)
    for site in (site for site in every if not site.key):
        if host := _host_of(site, keyed, indexes):
            site.key = host.key
            groups.join(host, site, is_proven=True)
            _set_outer(next(sites for sites in by_endpoint if site in sites))
    _key_by_later_paths([site for site in every if not site.key and not site.outer], in_paths)
    kinds = [kind for group in groups.all() if group[0].key and (kind := _kind_of(group))]
    for site in every:
        site.key = site.key if site.kind else ()
    for sites in by_endpoint:
        _set_outer(sites)
    return kinds


def _share_names(first: dict[tuple[str | None, ...], Json], second: dict[tuple[str | None, ...], Json]) -> bool:
    """Whether two sites show some key that is no mere number."""
    return any(not (key[0] or "0").isdigit() for key in first.keys() & second.keys())


def _is_receipt(site: Site, others: list[Site]) -> bool:
    """A write's short answer that names an entity, which reads show otherwise."""
    if not site.endpoint.is_write or site.outer or len(site.members) > _MAX_RECEIPT:
        return False
    around = value_at(site.occurrences[0].call.value, site.occurrences[0].place[:-1])
    if site.place[1:] and type(around) is dict and len(around) > 2:
        return False
    reads = [
        it
        for it in others
        if not it.endpoint.is_write and not it.outer and it.endpoint.collection == site.endpoint.collection
    ]
    return bool(reads) and not any(
        read.members.issuperset(site.key) and _overlap(read, site) > _MIN_OVERLAP
        for read in reads
        if read.echoed or len(read.members) > _MAX_RECEIPT
    )


def _host_of(site: Site, keyed: list[Site], indexes: dict[Site, dict[tuple[str | None, ...], Json]]) -> Site | None:
    """The keyed site whose entities this one shows too."""
    if len(site.members) < 2 or (
        not site.outer and site.endpoint.is_write and len(site.members) < 3 and not site.is_list
    ):
        hosts = [other for other in keyed if not site.outer and other.members == site.members]
    else:
        hosts = [other for other in keyed if set(site.key_like).issuperset(other.key) and site.is_unique(other.key)]
    if site.outer:
        hosts = [other for other in hosts if other.rank <= ID_LIKE and not site.members >= {"key", "value"}]
    same_entities = (other for other in hosts if _show_the_same(other, site, indexes[other]))
    alike = (other for other in hosts if _are_alike(other, site) and site.is_consistent(other.key))
    return next(same_entities, None) or next(alike, None)


def _key_by_later_paths(sites: list[Site], in_paths: set[str]) -> None:
    """What is only ever created, and then named in a path, has that name for a key."""
    for site in sites:
        if site.endpoint.tool.method == "POST" and len(site.members) > 2 and _is_home(site):
            used = (name for name in site.key_like if any(item[name] in in_paths for item in site.sample))
            own = [
                name for name in used if site.sample[0][name] not in site.occurrences[0].call.arguments["path"].values()
            ]
            site.key, site.rank = tuple(sorted(own, key=_preference)[:1]), IN_PATHS


def _kind_of(group: list[Site]) -> Kind | None:
    """An object that only ever lies within one entity is a value of that one."""
    if all(site.outer for site in group) and not _is_shared(group):
        return None
    ranked = sorted(group, key=lambda site: (bool(site.outer), site.rank, not site.is_list))
    votes = Counter(site.key for site in group)
    # A token that paths use outlasts a row's number.
    for site in (
        site for site in group if site.rank == OWN and type(site.sample[0][site.key[0]]) is int and site.echoed
    ):
        if (
            not site.outer
            and not is_word_like(site.sample[0][site.echoed[0]])
            and all(site.echoed[0] in it.members for it in group)
        ):
            votes = Counter([site.echoed[:1]])

    def demerit(key: tuple[str, ...]) -> tuple[bool, int, bool, int, bool, int]:
        keyed = [site for site in group if site.key == key]
        repeats = any(site.members.issuperset(key) and not site.is_unique(key) for site in group)
        is_token = not is_word_like(keyed[0].sample[0][key[0]])
        is_read = any(site.echoed for site in keyed)
        return repeats, min(site.rank for site in keyed), not is_token, -len(key), not is_read, -votes[key]

    key = min(votes, key=demerit) if len(votes) > 1 else next(iter(votes))
    kind = Kind([site for site in ranked if not site.outer or len(key) == 1], key)
    for site in kind.sites:
        site.kind = kind
        site.key = key if site.members.issuperset(key) else site.key
        if site.key != key and _is_own_key(site.key[0]) and words_of(site.key[0]) == words_of(key[0]):
            site.renames[site.key[0]] = key[0]
    return kind


def _is_shared(group: list[Site]) -> bool:
    holders: defaultdict[Json, set[Json]] = defaultdict(set)
    for site in group:
        assert site.outer is not None
        extent = site.outer.extent
        around = {
            (call, place[:extent]): key_of(value, site.outer.key) for call, place, value in site.outer.occurrences
        }
        for call, place, value in site.occurrences:
            holders[key_of(value, site.key)].add(around.get((call, place[:extent])))
    # Lines that are numbered within each order share their numbers, and nothing else.
    indexed = [(site, _index(site)) for site in group]
    pairs = ((site.key, index[key_of(item, site.key)], item) for site, index in indexed for item in site.sample)
    is_consistent = all(first == second or _agrees(first, second, key) for key, first, second in pairs)
    return is_consistent and any(len(found) > 1 for found in holders.values())


def name_kinds(kinds: list[Kind]) -> None:
    """By the noun of the route that lists or reads it, or else by the member that holds it."""
    taken: Counter[str] = Counter()
    for kind in sorted(kinds, key=lambda kind: kind.is_document):
        homes = sorted(filter(_is_home, kind.sites), key=lambda site: (site.endpoint.is_write, not site.echoed))
        steps = [step for site in homes for step in reversed(site.endpoint.collection) if step]
        if len(homes) > 1:
            shared = Counter(step for site in homes for step in site.endpoint.collection[-1:] if step)
            steps = [step for step, _ in shared.most_common(1)] + steps
        words = [word for word in words_of(next(iter(steps), kind.sites[0].name)) if word not in vocabulary.VERBS]
        name = "_".join(words) or "items"
        taken[name] += 1
        kind.name = name if taken[name] == 1 else f"{name}_{taken[name]}"
