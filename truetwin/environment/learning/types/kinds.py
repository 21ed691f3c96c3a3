"""Which sites show one type, and what that is called."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import permutations

from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.recording.calls import Endpoint
from truetwin.environment.learning.types.keys import hand_keys_down, key_by_later_paths, set_outer
from truetwin.environment.learning.types.sites import (
    ID_LIKE,
    MIN_MEMBERS,
    MIN_OVERLAP,
    OWN,
    Kind,
    Site,
    are_one_entity,
    is_home,
    is_minted,
    is_own_key,
    is_word_like,
    key_of,
    sites_of,
)
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json
from truetwin.values.names import words_of
from truetwin.values.pointers import value_at

_MIN_COPIED = 0.85
"""The same, where one is an embedded copy: that seldom has members of its own."""
_MIN_LIKENESS = 0.85
"""Of the members of two views that nothing else connects."""
_MIN_MEMBERS_FOR_LIKENESS = 5
_MAX_RECEIPT = 4
ObjectsByKey = dict[tuple[str | None, ...], dict[str, Json]]
"""A site's objects, by key."""


def _show_the_same(keyed: Site, other: Site, index: ObjectsByKey) -> bool:
    # An id that the other never shows is most likely that of something which only names the entity.
    has_own_id = other.rank == OWN and not keyed.members.issuperset(other.key) and bool(other.name)
    if keyed.overlap(other) < (_MIN_COPIED if keyed.outer or other.outer or has_own_id else MIN_OVERLAP):
        return False
    pairs = [(index[key], item) for item in other.sample if (key := key_of(item, keyed.key)) in index]
    agreeing = sum(are_one_entity(first, second, keyed.key) for first, second in pairs)
    return agreeing >= len(pairs) / 2 > 0 and other.is_consistent(keyed.key)


def _are_alike(keyed: Site, other: Site) -> bool:
    """Two sites that show no entity in common, but one kind of thing."""
    likeness = len(keyed.members & other.members) / len(keyed.members | other.members)
    if keyed.outer or other.outer:
        noun = spelling_of(words_of(other.name))
        is_named = noun == (spelling_of(words_of(keyed.name)) if keyed.outer else "".join(keyed.endpoint.nouns[:1]))
        if is_named and other.outer and keyed.overlap(other) >= _MIN_LIKENESS:
            return not keyed.outer or likeness >= _MIN_LIKENESS
    elif keyed.endpoint.collection == other.endpoint.collection or _share_a_noun(keyed.endpoint, other.endpoint):
        is_same_member = keyed.name == other.name or not (keyed.is_list and other.is_list)
        return is_same_member and keyed.overlap(other) >= MIN_OVERLAP
    elif other.endpoint.steps[: len(keyed.endpoint.steps)] == keyed.endpoint.steps and not is_home(other):
        return likeness >= _MIN_LIKENESS
    return likeness >= _MIN_LIKENESS and len(other.members) >= _MIN_MEMBERS_FOR_LIKENESS and bool(other.outer)


def _share_a_noun(first: Endpoint, second: Endpoint) -> bool:
    """The last word of `pets.browse` and `owners.browse` is a verb, though it is no known one."""
    before = {first.steps[-2:-1], second.steps[-2:-1]}
    is_verb = len(first.steps) == len(second.steps) and len(before) == 2 and (None,) not in before
    return first.nouns[:1] == second.nouns[:1] and not is_verb


class _Groups:
    """Sites that show one type. Two that are each read under a noun of their own need proof."""

    def __init__(self, sites: Iterable[Site], nouns: set[str]) -> None:
        self.of = {site: [site] for site in sites}
        self._known = nouns

    def labels(self, site: Site) -> set[str]:
        """Only what a route is named for counts as a type's name, and not as a category."""
        declared = {other.declared[0] for other in self.of[site] if other.declared}
        return declared or {label for other in self.of[site] if other.labels <= self._known for label in other.labels}

    def join(self, first: Site, second: Site, is_proven: bool) -> None:
        ours, theirs = self.of[first], self.of[second]
        labels = [self.labels(site) for site in (first, second)]
        if ours is theirs or (all(labels) and labels[0] != labels[1]):
            return
        nouns = [self._nouns(group) for group in (ours, theirs)]
        if not is_proven and all(nouns) and nouns[0].isdisjoint(nouns[1]):
            return
        ours += theirs
        self.of.update(dict.fromkeys(theirs, ours))

    @staticmethod
    def _nouns(group: list[Site]) -> set[str]:
        items = (site for site in group if not site.outer and site.endpoint.ends_in_key and not site.is_list)
        spaced = (site for site in group if not site.outer and "." in site.endpoint.tool.operation)
        return {noun for site in (*items, *spaced) for noun in site.endpoint.nouns[:1]}

    def all(self) -> list[list[Site]]:
        return list({id(group): group for group in self.of.values()}.values())


def _index(site: Site) -> ObjectsByKey:
    return {key_of(occurrence.value, site.key): occurrence.value for occurrence in site.occurrences}


def find_kinds(endpoints: list[Endpoint]) -> list[Kind]:
    in_paths = {text for endpoint in endpoints for call in endpoint.calls for text in call.arguments["path"].values()}
    by_endpoint = [sites_of(endpoint) for endpoint in endpoints]
    hand_keys_down(by_endpoint)
    for sites in by_endpoint:
        set_outer(sites, in_paths)
    every = [site for sites in by_endpoint for site in sites]
    receipts = [site for site in every if site.key and _is_receipt(site, [other for other in every if other.key])]
    for site in receipts:
        site.key = ()
    every = [site for site in every if site not in receipts]
    nouns = {noun for endpoint in endpoints for noun in endpoint.nouns[:1]}
    keyed = sorted((site for site in every if site.key), key=lambda site: (bool(site.outer), site.rank))
    indexes, groups = {site: _index(site) for site in keyed}, _Groups(every, nouns)
    _join_keyed(keyed, groups, indexes, nouns)
    for site in (site for site in every if not site.key):
        if host := _host_of(site, keyed, indexes):
            groups.join(host, site, is_proven=True)
            site.key = host.key if site in groups.of[host] else ()
            set_outer(next(sites for sites in by_endpoint if site in sites))
    key_by_later_paths([site for site in every if not site.key and not site.outer], in_paths)
    kinds = [kind for group in groups.all() if group[0].key and (kind := _kind_of(group))]
    for site in every:
        site.key = site.key if site.kind else ()
    for sites in by_endpoint:
        set_outer(sites)
    return kinds


def _join_keyed(keyed: list[Site], groups: _Groups, indexes: dict[Site, ObjectsByKey], nouns: set[str]) -> None:
    firsts: dict[tuple[str, str], Site] = {}
    for site in keyed:
        if site.declared:
            groups.join(firsts.setdefault(site.declared, site), site, is_proven=True)
    pairs = [(first, second) for first, second in permutations(keyed, 2) if second.members.issuperset(first.key)]
    pairs = [(first, second) for first, second in pairs if not second.declared]
    for first, second in pairs:
        is_labelled = first.labels == second.labels and len(first.labels & nouns) == len(first.labels) == 1
        if is_labelled and first.key == second.key:
            groups.join(first, second, is_proven=True)
    for first, second in permutations([site for site in keyed if not site.outer and site.rank == OWN], 2):
        if first.endpoint.collection == second.endpoint.collection and _share_names(indexes[first], indexes[second]):
            groups.join(first, second, is_proven=True)
    # Routes speak first, so that each group knows its nouns before small numbers are compared.
    for by_values, is_embedded in ((False, False), (True, False), (True, True), (False, True)):
        for first, second in pairs:
            if groups.of[first] is groups.of[second] or bool(first.outer or second.outer) != is_embedded:
                continue
            if by_values and _show_the_same(first, second, indexes[first]):
                key = first.sample[0][first.key[0]]
                groups.join(first, second, is_minted(key) or (type(key) is not int and first.key == second.key))
            elif not by_values and (first.key == second.key or second.rank > OWN) and _are_alike(first, second):
                groups.join(first, second, is_proven=False)


def _share_names(first: ObjectsByKey, second: ObjectsByKey) -> bool:
    """Whether two sites show some key that is no mere number."""
    return any(not (key[0] or "0").isdigit() for key in first.keys() & second.keys())


def _is_receipt(site: Site, others: list[Site]) -> bool:
    """A write's short answer that names an entity, which reads show otherwise."""
    if not site.endpoint.is_write or site.outer or site.declared or len(site.members) > _MAX_RECEIPT:
        return False
    around = value_at(site.occurrences[0].call.value, site.occurrences[0].place[:-1])
    if site.place[1:] and type(around) is dict and len(around) >= MIN_MEMBERS:
        return False
    reads = [
        other
        for other in others
        if not other.endpoint.is_write and not other.outer and other.endpoint.collection == site.endpoint.collection
    ]
    if any(read.members == site.members for read in reads) and len(site.members) >= MIN_MEMBERS:
        return False
    return bool(reads) and not any(
        read.members.issuperset(site.key) and read.overlap(site) > MIN_OVERLAP
        for read in reads
        if read.echoed or len(read.members) > _MAX_RECEIPT
    )


def _host_of(site: Site, keyed: list[Site], indexes: dict[Site, ObjectsByKey]) -> Site | None:
    """The keyed site whose entities this one shows too."""
    if len(site.members) < 2 or (
        not site.outer and site.endpoint.is_write and len(site.members) < MIN_MEMBERS and not site.is_list
    ):
        hosts = [other for other in keyed if not site.outer and other.members == site.members]
    else:
        hosts = [other for other in keyed if set(site.key_like).issuperset(other.key) and site.is_unique(other.key)]
    if site.outer:
        hosts = [other for other in hosts if other.rank <= ID_LIKE and not _holds_pairs(site)]
    same_entities = (other for other in hosts if _show_the_same(other, site, indexes[other]))
    alike = (other for other in hosts if _are_alike(other, site) and site.is_consistent(other.key))
    return next(same_entities, None) or next(alike, None)


def _holds_pairs(site: Site) -> bool:
    return {name.lower() for name in site.members} >= {"key", "value"}


def _kind_of(group: list[Site]) -> Kind | None:
    """An object that only ever lies within one entity is a value of that one."""
    if all(site.outer and not site.declared for site in group) and not _is_shared(group):
        return None
    group = _without_histories(group)
    ranked = sorted(group, key=lambda site: (bool(site.outer), site.rank, not site.is_list))
    votes = Counter(site.key for site in group)
    # A token that paths use outlasts a row's number.
    for site in (
        site for site in group if site.rank == OWN and type(site.sample[0][site.key[0]]) is int and site.echoed
    ):
        if (
            not site.outer
            and not is_word_like(site.sample[0][site.echoed[0]])
            and all(site.echoed[0] in other.members for other in group)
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
        if site.key != key and is_own_key(site.key[0]) and words_of(site.key[0]) == words_of(key[0]):
            site.renames[site.key[0]] = key[0]
    return kind


def _without_histories(group: list[Site]) -> list[Site]:
    """A list that is asked for by the one key which names an entity, and repeats it, holds that entity's past."""
    keys = {site.echoed for site in group if site.echoed and not site.is_list and site.endpoint.named_steps}
    if len(keys) != 1 or len(key := keys.pop()) != 1:
        return group
    return [site for site in group if not site.members.issuperset(key) or site.is_unique(key)]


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
    is_consistent = all(first == second or are_one_entity(first, second, key) for key, first, second in pairs)
    return is_consistent and any(len(found) > 1 for found in holders.values())


def name_kinds(kinds: list[Kind]) -> None:
    """By the noun of the route that lists or reads it, or else by the member that holds it."""
    taken: Counter[str] = Counter()
    for kind in sorted(kinds, key=lambda kind: kind.is_document):
        homes = sorted(filter(is_home, kind.sites), key=lambda site: (site.endpoint.is_write, not site.echoed))
        steps = [step for site in homes for step in reversed(site.endpoint.collection) if step]
        if named := [site.endpoint.named_steps[0] for site in homes if site.endpoint.named_steps]:
            steps = [Counter(named).most_common(1)[0][0]]
        elif len(homes) > 1:
            shared = Counter(step for site in homes for step in site.endpoint.collection[-1:] if step)
            steps = [step for step, _ in shared.most_common(1)] + steps
        words = [word for word in words_of(next(iter(steps), kind.sites[0].name)) if word not in vocabulary.VERBS]
        name = kind.label or "_".join(words) or "items"
        taken[name] += 1
        kind.name = name if taken[name] == 1 else f"{name}_{taken[name]}"
