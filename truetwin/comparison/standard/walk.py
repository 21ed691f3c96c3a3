"""When two JSON values agree under the standard rules."""

from collections.abc import Mapping

from truetwin.comparison.findings import Findings
from truetwin.comparison.pairing import (
    Pairing,
    by_natural_key,
    by_position,
    in_any_order,
    pair_equal,
    pair_keys,
    with_leftovers,
)
from truetwin.comparison.standard.idmap import IdMap
from truetwin.comparison.standard.sites import Site, site_at
from truetwin.comparison.text import Mismatch, aligned_tokens, narrowed
from truetwin.comparison.walk import Scene, Walk
from truetwin.values.clocks import any_clock, clock_of
from truetwin.values.jsonvalue import CONTAINERS, Json, are_scalars, fingerprints, kind_of
from truetwin.values.names import ID_LIST_FIELDS, id_text, is_identifier_field
from truetwin.values.pointers import Place


class StandardWalk(Walk):
    def __init__(self, findings: Findings, scene: Scene, ids: IdMap) -> None:
        super().__init__(findings, scene)
        self._ids = ids
        self._hint = scene.subject.hint
        self._subject = scene.subject
        self._own_names = scene.subject.identity_fields + (scene.subject.hint.bare_id or ())

    def learned_at(self, live: str, env: str) -> int | None:
        return self._ids.learned_at.get((live, env))

    def pair_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> Mapping[str, str]:
        keys = pair_keys(live, env)
        return keys and {ours: theirs for ours, theirs in keys.items() if self._ids.mapped(ours) == theirs}

    def compare_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        own = self._own_names
        for name, value in live.items():
            other = env[name]
            if value is other and name not in own and type(value) not in CONTAINERS:
                continue
            kind = type(value)
            if kind is not type(other):
                self.compare(value, other, place + (name,))
            elif kind in CONTAINERS:
                if value or other:
                    self.compare(value, other, place + (name,))
            elif value != other or name in own:
                self.compare_scalars(value, other, place + (name,))

    def pair_items(self, live: list[Json], env: list[Json], place: Place) -> Pairing:
        if len(live) == len(env) == 1:
            return by_position(live, env)
        if not are_scalars(live) or not are_scalars(env):
            pairs = by_natural_key(live, env, self.scene.skipped_members(place))
            return in_any_order(pairs) if pairs else by_position(live, env)
        if place and place[-1] in ID_LIST_FIELDS:
            site = site_at((*place, 0), self._hint)
            expected = [(self._expected_id(it, site) or it) if (it := id_text(item)) else (item,) for item in live]
            return with_leftovers(pair_equal(expected, [id_text(item) or (item,) for item in env]), live, env)
        pairs = pair_equal(fingerprints(live), fingerprints(env))
        return in_any_order(pairs) if len(pairs) == len(live) == len(env) else by_position(live, env)

    def compare_scalars(self, live: Json, env: Json, place: Place) -> None:
        site = site_at(place, self._hint)
        if live == env and (type(live) is bool) == (type(env) is bool):
            if site.is_own_id and self._is_renamed_in_collection(live):
                self.findings.differ("value", place, live, env)
        elif (
            (site.is_own_id or site.is_named_as_id or (site.field in self._ids.held_fields and type(live) is str))
            and (ours := id_text(live))
            and (expected := self._expected_id(ours, site))
            and expected == id_text(env)
            and (type(live) is type(env) or kind_of(live) == kind_of(env))
        ):
            self.findings.accept("id", place, live, env, self._ids.learned_at.get((ours, expected)))
        elif (
            self._has_generated and not self._ids.involves(str(live), str(env)) and self.is_generated(live, env, place)
        ):
            self.findings.accept("generated", place, live, env)
        else:
            self._compare_clocks(live, env, place, site.field)

    def _compare_clocks(self, live: Json, env: Json, place: Place, field: str) -> None:
        ours = clock_of(live, field)
        theirs = ours and clock_of(env, field)
        if ours is None or theirs is None:
            self.findings.differ("value", place, live, env)
            self.findings.explainable = self.findings.explainable or self._looks_explainable(field, live, env)
            return
        if ours.is_spelled_like(theirs):
            self.findings.accept("clock", place, live, env)
            return
        made = self._subject.generated_at(place)
        only_width = ours.is_spelled_like(theirs, any_width=True)
        if only_width and made and made[0].kind == "trimmed-clock":
            self.findings.accept("clock", place, live, env)
        else:
            self.findings.differ("clock-format", place, live, env)
            self.findings.explainable |= only_width and 0 < abs(ours.digits - theirs.digits) < 3

    def _looks_explainable(self, field: str, live: Json, env: Json) -> bool:
        """Whether the two differ only in ids that were seen paired, in clocks or in origins."""
        if type(live) is not type(env) or type(live) not in (int, str):
            return False
        if type(live) is int and is_identifier_field(field):
            return True
        tokens = aligned_tokens(str(live), str(env))
        return tokens is not None and all(map(self._is_explainable_token, tokens))

    def _is_explainable_token(self, found: Mismatch) -> bool:
        if (found.live, found.env) in self._ids.learned_at:
            return True
        if all("://" in side or any_clock(side) for side in (found.live, found.env)):
            return True
        narrow = narrowed(found)
        return (narrow.live, narrow.env) in self._ids.learned_at

    def _is_renamed_in_collection(self, live: Json) -> bool:
        text = id_text(live)
        return text is not None and self._ids.within(self._subject.collection, text) not in (None, text)

    def _expected_id(self, live: str, site: Site) -> str | None:
        """The environment's id for a live one, if that is mapped."""
        return self._ids.lookup(self._subject.collection, live) if site.is_own_id else self._ids.mapped(live)
