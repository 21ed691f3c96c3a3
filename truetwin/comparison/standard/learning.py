"""Finding id pairs in two answers to one call, under the standard rules."""

from collections.abc import Container, Iterator

from truetwin.comparison.pairing import by_natural_key, by_position, pair_keys
from truetwin.comparison.subject import Subject
from truetwin.comparison.walk import Scene
from truetwin.messages.http import Body
from truetwin.messages.verdicts import IdPair
from truetwin.values.jsonvalue import CONTAINERS, Json, well_formed
from truetwin.values.names import id_text, is_identifier_field
from truetwin.values.pointers import Place, value_at


def bare_ids(live: Body, env: Body, subject: Subject) -> tuple[str, str] | None:
    """The two new ids, where a create answers with no more than that."""
    place = subject.hint.bare_id
    if place is None or live.kind != env.kind or live.kind not in ("json", "text"):
        return None
    ours, theirs = (id_text(value_at(body.content, place)) for body in (live, env))
    return (ours, theirs) if ours and theirs else None


class PairFinder:
    """Walks two answers side by side, and yields each pair with the place of the object that holds it."""

    def __init__(self, scene: Scene, held: Container[str]) -> None:
        self._scene = scene
        self._subject = scene.subject
        self._held = held
        self._holds_ids = bool(held)

    def find(self) -> Iterator[tuple[IdPair, Place]]:
        live, env = self._scene.live.body, self._scene.env.body
        if bare := bare_ids(live, env, self._subject):
            yield IdPair(*bare, self._subject.collection), ("id",)
        elif live.kind == env.kind == "json":
            yield from self._in_values(live.value, env.value, ())

    def _in_values(self, live: Json, env: Json, place: Place) -> Iterator[tuple[IdPair, Place]]:
        if type(live) is dict and type(env) is dict:
            keys = pair_keys(live, env)
            for ours, theirs in keys.items():
                yield IdPair(well_formed(ours), well_formed(theirs)), (*place, ours)
                yield from self._in_values(live[ours], env[theirs], (*place, ours))
            if not keys:
                yield from self._in_members(live, env, place)
        elif type(live) is list and type(env) is list:
            pairs = by_natural_key(live, env, lambda name: self._scene.skips((*place, 0, name)))
            if pairs is None and len(live) == len(env):
                pairs = by_position(live, env).pairs
            for index, other in pairs or ():
                if type(live[index]) in (dict, list):
                    yield from self._in_values(live[index], env[other], (*place, index))

    def _in_members(self, live: Json, env: Json, place: Place) -> Iterator[tuple[IdPair, Place]]:
        own = self._subject.identity_fields if self._subject.is_entity(place) else ()
        holds_ids = self._holds_ids
        for name, value in live.items():
            if type(value) in CONTAINERS:
                if value:
                    yield from self._in_values(value, env.get(name), (*place, name))
            elif is_identifier_field(name):
                ours, theirs = id_text(value), id_text(env.get(name))
                if ours and theirs:
                    yield IdPair(ours, theirs, self._subject.collection if name in own else None), (*place, name)
            elif holds_ids and self._is_held_id(value, env.get(name)):
                yield IdPair(well_formed(value), env[name], field=well_formed(name)), (*place, name)

    def _is_held_id(self, live: Json, env: Json) -> bool:
        if type(env) is not str or env not in self._held or type(live) is not str or not live:
            return False
        # Equal digits under a plain name are more often a count than an id, and would reserve that id.
        return live != env or not live.isdigit()
