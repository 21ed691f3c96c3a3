"""The key of the objects at each site, and the entity around them."""

from itertools import combinations

from truetwin.environment.language.maps import BareKeys
from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.recording.calls import Variant
from truetwin.environment.learning.types.sites import (
    ECHOED,
    ID_LIKE,
    IN_PATHS,
    MIN_MEMBERS,
    MIN_OVERLAP,
    NAMED,
    NATURAL,
    OWN,
    UNIQUE,
    Site,
    is_home,
    is_minted,
    is_own_key,
    is_word_like,
    key_preference,
)
from truetwin.values import vocabulary
from truetwin.values.names import words_of
from truetwin.values.pointers import Place


def hand_keys_down(by_endpoint: list[list[Site]]) -> None:
    """In `{"id": 7, "result": {...}}` the entity is the inner object, if a list of the same route shows such objects."""
    listed = [site for sites in by_endpoint for site in sites if site.place[-1] == 0 and len(site.place) < 4]
    listed = [site for site in listed if not site.endpoint.ends_in_key and not site.endpoint.is_write]
    for sites in by_endpoint:
        for outer in [site for site in sites if site.place == ("body",)]:
            key = next(filter(is_own_key, outer.key_like), None)
            items = [
                other
                for other in listed
                if other.endpoint.collection == outer.endpoint.collection and key in other.members
            ]
            inner = (
                other
                for other in sites
                if len(other.place) == 2 and other.variant == outer.variant and other.place[1] != 0
            )
            inner = (other for other in inner if key not in other.members or key in other.key_like)
            shown = (other for other in inner if any(_shows_more(other, outer, item) for item in items))
            if key and (site := next(shown, None)):
                site.occurrences = [
                    occurrence._replace(value={key: occurrence.call.value["body"].get(key)} | occurrence.value)
                    for occurrence in site.occurrences
                ]
                site.forget("members")
                sites.remove(outer)


def _shows_more(inner: Site, outer: Site, item: Site) -> bool:
    """Whether the inner object has more of a listed item's members than the one around it."""
    shared = len(inner.members & item.members)
    return (
        inner.name not in item.members
        and inner.overlap(item) > MIN_OVERLAP
        and shared >= len(outer.members & item.members)
    )


def _choose_key(site: Site, in_paths: set[str]) -> None:
    """Only a key that the site proves by itself. Other sites may yet join a type that these give."""
    if site.declared:
        site.rank, site.key = OWN, site.declared[1:]
        return
    if site.endpoint.named_steps and {name.lower() for name in site.members} == {"key", "value"}:
        return
    nouns = {
        *site.endpoint.nouns[:1],
        *(spelling_of(words_of(token)) for token in site.place[1:] if type(token) is str),
    }
    is_listed = not site.outer and site.is_list and not site.endpoint.is_write
    is_long = site.is_repeated

    def rank(name: str) -> int | None:
        words = words_of(name) or ("",)
        if is_own_key(name):
            return OWN
        stem = spelling_of(words[:-1])
        if words[-1] in vocabulary.OWN_KEYS and stem and not site.outer and any(noun.endswith(stem) for noun in nouns):
            return NAMED if is_listed or len(site.members) >= MIN_MEMBERS else None
        if any(isinstance(keyed, BareKeys) and keyed.key == name for keyed in site.endpoint.maps):
            return NAMED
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
        first = [value[site.echoed[0]] for value in site.sample]
        # A token needs no other part to name its entity.
        is_token = is_minted(first[0]) and not any(map(is_word_like, first))
        ranked.append((ECHOED, site.echoed[:1] if is_token else site.echoed))
    ranked.sort(key=lambda pair: (pair[0], key_preference(pair[1][0])))
    site.rank, site.key = next((pair for pair in ranked if site.is_unique(pair[1])), (UNIQUE, ()))
    if is_listed and site.rank == UNIQUE and not site.key:
        names = sorted(site.key_like, key=key_preference)[:6]
        site.key = next((pair for pair in combinations(names, 2) if is_long and site.is_unique(pair)), ())


def set_outer(sites: list[Site], in_paths: set[str] | None = None) -> None:
    """Of one endpoint, outermost first. With `in_paths`, each also gets its key."""
    keyed: dict[tuple[Variant, Place], Site] = {}
    wrapped: dict[tuple[Variant, Place], Site] = {}
    for site in sites:
        around = ((site.variant, site.place[:depth]) for depth in range(len(site.place) - 1, 0, -1))
        holders = keyed | wrapped if site.place[-1] == 0 else keyed
        site.outer = next((holders[key] for key in around if key in holders), None)
        site.wrapper = None
        site.forget("is_list", "lists")
        if in_paths is not None:
            _choose_key(site, in_paths)
        if site.key:
            keyed[site.variant, site.place] = site
        if site.key and not site.outer and len(site.place) > 2 and site.place[-1] != 0:
            site.wrapper = site.place[:-1]
            wrapped.setdefault((site.variant, site.wrapper), site)


def key_by_later_paths(sites: list[Site], in_paths: set[str]) -> None:
    """What is only ever created, and then named in a path, has that name for a key."""
    for site in sites:
        if site.endpoint.tool.method == "POST" and len(site.members) >= MIN_MEMBERS and is_home(site):
            used = (name for name in site.key_like if any(item[name] in in_paths for item in site.sample))
            own = [
                name for name in used if site.sample[0][name] not in site.occurrences[0].call.arguments["path"].values()
            ]
            site.key, site.rank = tuple(sorted(own, key=key_preference)[:1]), IN_PATHS
