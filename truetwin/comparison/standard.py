"""When two JSON values agree under the standard rules."""

from collections.abc import Mapping

from truetwin.comparison.findings import Findings
from truetwin.comparison.generated import Renaming, is_coherent
from truetwin.comparison.idmap import IdMap
from truetwin.comparison.pairing import (
    Pairing,
    by_natural_key,
    by_position,
    in_any_order,
    pair_equal,
    pair_keys,
    with_leftovers,
)
from truetwin.comparison.subject import Subject
from truetwin.comparison.walk import Walk
from truetwin.values.clocks import clock_of
from truetwin.values.jsonvalue import Json, fingerprint, is_scalar, kind_of, same
from truetwin.values.names import ID_LIST_FIELDS, id_text, is_identifier_field
from truetwin.values.pointers import Place, value_at


class StandardWalk(Walk):
    def __init__(self, findings: Findings, ids: IdMap, subject: Subject, bodies: tuple[Json, Json]) -> None:
        super().__init__(findings)
        self._ids = ids
        self._subject = subject
        self._bodies = bodies
        self._renaming = Renaming()

    def pair_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> Mapping[str, str]:
        return {ours: theirs for ours, theirs in pair_keys(live, env).items() if self._ids.mapped(ours) == theirs}

    def pair_items(self, live: list[Json], env: list[Json], place: Place) -> Pairing:
        if not all(map(is_scalar, live)) or not all(map(is_scalar, env)):
            pairs = by_natural_key(live, env)
            return in_any_order(pairs) if pairs else by_position(live, env)
        if place and place[-1] in ID_LIST_FIELDS:
            expected = (self._expected_id(item, (*place, 0)) or id_text(item) or (item,) for item in live)
            return with_leftovers(pair_equal(expected, (id_text(item) or (item,) for item in env)), live, env)
        pairs = pair_equal(map(fingerprint, live), map(fingerprint, env))
        return in_any_order(pairs) if len(pairs) == len(live) == len(env) else by_position(live, env)

    def compare_scalars(self, live: Json, env: Json, place: Place) -> None:
        made, entity = self._subject.generated_at(place) or (None, ())
        if made and made.kind == "composed":
            # Each side must spell its own fields, which are compared in their own places.
            if not all(is_coherent(made, value_at(body, entity)) for body in self._bodies):
                self.findings.differ("value", place, live, env)
            elif live != env:
                self.findings.accept("generated")
        elif same(live, env):
            if self._is_own_id(place) and self._is_renamed_in_collection(live):
                self.findings.differ("value", place, live, env)
        elif id_text(env) and self._expected_id(live, place) == id_text(env) and kind_of(live) == kind_of(env):
            self.findings.accept("ids")
        elif made and not self._ids.involves(str(live), str(env)) and self._renaming.accepts(made, live, env):
            self.findings.accept("generated")
        else:
            self._compare_clocks(live, env, place, any_width=made is not None and made.kind == "trimmed-clock")

    def _compare_clocks(self, live: Json, env: Json, place: Place, any_width: bool) -> None:
        field = place[-1] if place and isinstance(place[-1], str) else ""
        ours, theirs = clock_of(live, field), clock_of(env, field)
        if ours is None or theirs is None:
            self.findings.differ("value", place, live, env)
        elif ours.format == (theirs._replace(digits=ours.digits) if any_width else theirs).format:
            self.findings.accept("clocks")
        else:
            self.findings.differ("clock-format", place, live, env)

    def _is_own_id(self, place: Place) -> bool:
        """Whether the place holds the identity of one of the answer's own entities."""
        subject = self._subject
        if place == subject.hint.bare_id:
            return True
        if place and place[-1] in subject.identity_fields:
            return subject.is_entity(place[:-1])
        return _in_id_list(place) and subject.is_entity(place[:-2])

    def _is_renamed_in_collection(self, live: Json) -> bool:
        text = id_text(live)
        return text is not None and self._ids.within(self._subject.collection, text) not in (None, text)

    def _expected_id(self, live: Json, place: Place) -> str | None:
        """The environment's id for a live value, if the place holds ids and the value is mapped."""
        text = id_text(live)
        if text is None:
            return None
        if self._is_own_id(place):
            return self._ids.lookup(self._subject.collection, text)
        field = place[-1] if place and isinstance(place[-1], str) else ""
        if is_identifier_field(field) or _in_id_list(place) or (type(live) is str and field in self._ids.held_fields):
            return self._ids.mapped(text)
        return None


def _in_id_list(place: Place) -> bool:
    return len(place) > 1 and type(place[-1]) is int and place[-2] in ID_LIST_FIELDS
