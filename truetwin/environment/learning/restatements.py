"""Which verb routes to restate. The verb proposes, and the ids in the capture's answers decide."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.learning.nouns import Noun, Proof, prove_read, rank_of, sightings_in
from truetwin.environment.learning.timeline import Seen, Timeline
from truetwin.environment.learning.views import deleted_flag
from truetwin.environment.restatement import Key, Restatement, members_of
from truetwin.messages.http import WRITE_METHODS, Recording
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface.shapes import Shape, shape_of
from truetwin.surface.verbs import Spelling, spellings_of
from truetwin.values.names import id_text
from truetwin.values.pointers import ABSENT, Place, leaves, value_at


class _Route(NamedTuple):
    """A tool under one of its spellings, with its successful calls."""

    tool: Tool
    spelling: Spelling
    calls: Sequence[Seen]

    def restated(self, method: str, key: Key | None = None, *, via: str = "", action: str = "") -> Restatement:
        home, kept = self.spelling.home, self.spelling.kept
        collection = tuple(filter(None, (*home[kept:], via)))
        return Restatement(self.tool.name, method, min(kept, len(home)), collection, key, action)

    @property
    def verb(self) -> str:
        return "-".join(self.spelling.verb)

    @property
    def may_read(self) -> bool:
        return self.tool.method in ("GET", "POST") and self.spelling.meaning in ("get", "list")


def learn_restatements(recording: Recording, manifest: Manifest) -> tuple[Restatement, ...]:
    timeline = Timeline(recording, manifest)
    routes: list[_Route] = []
    plain: defaultdict[Shape, list[Seen]] = defaultdict(list)
    for tool in (it for it in manifest.tools if it.method in ("GET", *WRITE_METHODS)):
        if calls := [seen for seen in timeline.by_tool[tool.name] if seen.success]:
            routes += [_Route(tool, spelling, calls) for spelling in spellings_of(tool)]
            plain[shape_of(tool)] += calls if tool.method == "GET" else []
    by_home: defaultdict[Shape, list[_Route]] = defaultdict(list)
    for route in routes:
        by_home[route.spelling.home].append(route)
    found = {
        (route.tool.name, route.spelling): restatement
        for home, own in by_home.items()
        if any(it.spelling.meaning in ("get", "create", "update", "delete") for it in own)
        for route, restatement in _Family(own, plain[home], plain[(*home, None)]).restatements()
    }
    chosen: dict[str, Restatement] = {}
    for route in routes:
        if restatement := found.get((route.tool.name, route.spelling)):
            chosen.setdefault(route.tool.name, restatement)
    styled = {
        shape_of(it.tool)[:-1] for it in routes if it.tool.name in chosen and it.tool.method == "POST" and it.may_read
    }
    for tool, spelling, _ in routes:
        # Beside proven reads by POST, a route with the same kind of verb reads too.
        if tool.method == "POST" and spelling.meaning in ("get", "list", "read") and shape_of(tool)[:-1] in styled:
            chosen.setdefault(tool.name, Restatement(tool.name, "GET", len(shape_of(tool))))
    return tuple(chosen[tool.name] for tool in manifest.tools if tool.name in chosen)


class _Family:
    """The routes that may be about one collection, and the calls of its plain list and item routes."""

    def __init__(self, routes: Sequence[_Route], lists: Sequence[Seen], items: Sequence[Seen]) -> None:
        self._routes = routes
        self._has_list = bool(lists)
        self._proofs: dict[Spelling, dict[str, Proof]] = defaultdict(dict)
        name, by_id = routes[0].spelling.noun, []
        for tool, spelling, calls in (it for it in routes if it.may_read and it.spelling.meaning == "get"):
            if proof := prove_read(spelling, [it for it in calls if it.value is not None] or calls):
                self._proofs[spelling][tool.name] = proof
                rank = rank_of(proof.field, name)
                by_id += [proof] if rank == 0 or (rank == 1 and "by" not in spelling.verb and not items) else []
        reads = [
            seen
            for it in routes
            if it.may_read and (self._proof(it) or _list_place(it) is not None)
            for seen in it.calls
        ]
        self._noun = Noun(name, [*lists, *items, *reads], by_id)
        self._creations = [
            (seen, key)
            for it in routes
            if it.spelling.meaning == "create"
            for seen in it.calls
            for key in self._made(seen)
        ]

    def _proof(self, route: _Route) -> Proof | None:
        return self._proofs[route.spelling].get(route.tool.name)

    def _made(self, seen: Seen) -> Iterator[str]:
        """The ids that a call sent or got, and that no read had shown."""
        noun = self._noun
        for place, value in (*leaves(seen.value), *leaves(members_of(seen.request))):
            name, key = str(place[-1]) if place else "id", id_text(value)
            if key and len(place) <= 3 and (name == noun.id_field or rank_of(name, noun.name) == 0):
                known = (it.seen for it in noun.by_id.get(key, ()) if it.seen.capture == seen.capture)
                if all(it.position > seen.position for it in known):
                    yield key

    def restatements(self) -> Iterator[tuple[_Route, Restatement]]:
        """Nothing, unless the capture bears out a plain verb: a read, change or creation of a thing that has an id."""
        found = [(route, it) for route in self._routes if self._noun.by_id and (it := self._restatement(route))]
        confirmed = any(key in self._noun.by_id for _, key in self._creations)
        if confirmed or any(it.key and route.spelling.meaning in ("get", "update", "delete") for route, it in found):
            yield from ((route, self._with_head(route, it)) for route, it in found)

    def _restatement(self, route: _Route) -> Restatement | None:
        meaning, method = route.spelling.meaning, route.tool.method
        if proof := self._proof(route):
            is_id = proof.field == self._noun.id_field
            return route.restated(
                "GET", proof.key, via="" if is_id else f"by-{proof.field}" if proof.field.isidentifier() else "by"
            )
        if route.may_read:
            return self._list(route)
        key = self._noun.key_of(route.spelling, route.calls, {key for _, key in self._creations})
        sends = any(members_of(it.request) or it.request.query for it in route.calls)
        if meaning == "create":
            return route.restated("POST") if sends and route.spelling.key_index is None and method != "DELETE" else None
        if key is None:
            return None
        if meaning == "delete" and not self._outlives(route, key):
            return route.restated("DELETE", key)
        if meaning == "update":
            # A GET that sends nothing but the id asks for the form.
            asked = (route.restated("PATCH", key).request(it.request) for it in route.calls)
            return (
                route.restated("PATCH", key) if method != "GET" or any(it and it.body.value for it in asked) else None
            )
        if key.source == "path" and key.place == (len(route.spelling.home),):
            return None
        reads = meaning == "read" or (method == "GET" and not route.spelling.names_a_change)
        return route.restated("GET" if reads and method in ("GET", "POST") else "POST", key, action=route.verb)

    def _list(self, route: _Route) -> Restatement | None:
        """Beside a plain list, a search is already understood as another route to the same entities."""
        place = _list_place(route)
        if place is None or self._has_list or route.spelling.key_index is not None:
            return None
        found = (it for seen in route.calls for it in sightings_in(seen) if it.listed and it.place == place)
        if not all(map(self._noun.id_of, found)):
            return None
        shown = [value_at(seen.value, place) for seen in route.calls if seen.usable]
        omits = bool(place) and ABSENT in shown and [] not in shown
        return replace(route.restated("GET"), place=place if omits else None, omits_empty=omits)

    def _outlives(self, route: _Route, key: Key) -> bool:
        """Whether a read straight after a delete still shows the entity, so that the verb only marks it."""
        for seen in route.calls:
            value = key.value_in(seen.request) or ""
            changes = (
                it.position
                for other in self._routes
                if other.spelling.meaning in ("create", "action") and other.tool.method != "GET"
                for it in other.calls
                if it.position > seen.position
            )
            end = min(changes, default=None)
            for found in self._noun.by_id.get(value, ()):
                after = seen.position < found.seen.position and (end is None or found.seen.position < end)
                if after and found.seen.capture == seen.capture and not deleted_flag(found.entity):
                    return True
        return False

    def _with_head(self, route: _Route, restatement: Restatement) -> Restatement:
        head = self._noun.head
        found = (it for seen in route.calls for it in sightings_in(seen)) if head else ()
        places = (
            it.place for it in found if head and type(it.entity.get(head.member)) is dict and self._noun.id_of(it)
        )
        place = next(places, None)
        return restatement if place is None else replace(restatement, place=place, head=head)


def _list_place(route: _Route) -> Place | None:
    """The one place at which the answers list objects. A `get` lists only if its answer is no thing itself."""
    found = [it for seen in route.calls for it in sightings_in(seen)]
    places = {it.place for it in found if it.listed}
    own = (name for it in found if not it.place and not it.listed for name in it.entity)
    is_thing = route.spelling.meaning == "get" and any(rank_of(name, route.spelling.noun) < 2 for name in own)
    return places.pop() if len(places) == 1 and not is_thing else None
