"""Finding id pairs in two answers to one call, under the standard rules."""

from collections.abc import Container
from functools import lru_cache

from truetwin.comparison.pairing import by_natural_key, in_step, pair_keys
from truetwin.comparison.subject import Subject
from truetwin.comparison.walk import Scene
from truetwin.messages.http import Body
from truetwin.messages.verdicts import IdPair
from truetwin.values.jsonvalue import CONTAINERS, Json, are_scalars, well_formed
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
    """Walks two answers side by side, and finds each pair with its place."""

    def __init__(self, scene: Scene, held: Container[str] | None) -> None:
        self._scene = scene
        self._subject = scene.subject
        self._held = held
        self._found: list[tuple[IdPair, Place]] = []

    def find(self) -> list[tuple[IdPair, Place]]:
        live, env = self._scene.live.body, self._scene.env.body
        if bare := bare_ids(live, env, self._subject):
            return [(IdPair(*bare, self._subject.collection), ("id",))]
        if live.kind == env.kind == "json":
            self._in_values(live.value, env.value, ())
        return self._found

    def _in_values(self, live: Json, env: Json, place: Place) -> None:
        if type(live) is dict and type(env) is dict:
            if not (keys := pair_keys(live, env)):
                self._in_members(live, env, place)
                return
            for ours, theirs in keys.items():
                self._found.append((IdPair(well_formed(ours), well_formed(theirs)), (*place, ours)))
                self._in_values(live[ours], env[theirs], (*place, ours))
        elif type(live) is list and type(env) is list and not are_scalars(live):
            pairs = by_natural_key(live, env, self._scene.skipped_members(place))
            if pairs is None and len(live) == len(env):
                pairs = in_step(len(live))
            for index, other in pairs or ():
                self._in_values(live[index], env[other], place + (index,))

    def _in_members(self, live: Json, env: Json, place: Place) -> None:
        subject, held, id_fields = self._subject, self._held, _identifier_fields(tuple(live))
        for name, value in live.items():
            if type(value) in CONTAINERS:
                if value:
                    self._in_values(value, env.get(name), place + (name,))
            elif name in id_fields:
                ours, theirs = id_text(value), id_text(env.get(name))
                if ours and theirs:
                    is_own = name in subject.identity_fields and subject.is_entity(place)
                    self._found.append((IdPair(ours, theirs, subject.collection if is_own else None), place + (name,)))
            elif held is not None and _is_held_id(value, env.get(name), held):
                self._found.append((IdPair(well_formed(value), env[name], field=well_formed(name)), (*place, name)))


@lru_cache(maxsize=256)
def _identifier_fields(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(filter(is_identifier_field, names))


def _is_held_id(live: Json, env: Json, held: Container[str]) -> bool:
    if type(env) is not str or env not in held or type(live) is not str or not live:
        return False
    # Equal digits under a plain name are more often a count than an id, and would reserve that id.
    return live != env or not live.isdigit()
