"""When two JSON values agree under the standard rules."""

import re
from collections.abc import Hashable, Mapping

from truetwin.comparison.context import Sides, identity_fields_of
from truetwin.comparison.extended.rules.clocks import MAX_TRIMMED_DIGITS
from truetwin.comparison.extended.rules.strings import TokenPair
from truetwin.comparison.findings import Findings
from truetwin.comparison.pairing import (
    OneToOne,
    Pairing,
    by_natural_key,
    by_position,
    in_any_order,
    pair_equal,
    pair_keys,
    with_leftovers,
)
from truetwin.comparison.ruleset import Walk
from truetwin.comparison.standard.ids import IdMap
from truetwin.messages.base import Frozen
from truetwin.messages.hints import Generated, ToolHint, compose
from truetwin.values.clocks import ISO_PATTERN, MAIL_DATE_PATTERN, any_clock, clock_of
from truetwin.values.jsonvalue import Json, are_scalars, fingerprints, kind_of, same
from truetwin.values.names import id_text, is_identifier_field
from truetwin.values.pointers import Place, value_at
from truetwin.values.tokens import character_classes, is_long_integer, is_uuid
from truetwin.values.vocabulary import ID_LIST_FIELDS

MIN_TOKEN_LENGTH = 8
"""A shorter string with a digit in it is as often a name as a token."""
_TOKEN = re.compile(rf"[^\w-]|https?://[\w.-]+(?::\d+)?|[a-z][\w-]*|{ISO_PATTERN}|{MAIL_DATE_PATTERN}|[\w-]+")


class _IdRole(Frozen, frozen=True):
    field: str
    """Empty for an item of a list."""
    is_own_id: bool
    """Whether it holds the identity of one of the answer's own entities."""
    is_named_as_id: bool


def _role_at(place: Place, hint: ToolHint) -> _IdRole:
    field = place[-1] if place and isinstance(place[-1], str) else ""
    in_id_list = len(place) > 1 and type(place[-1]) is int and place[-2] in ID_LIST_FIELDS
    is_own_id = (
        place == hint.bare_id
        or (field in identity_fields_of(hint) and hint.is_entity(place[:-1]))
        or (in_id_list and hint.is_entity(place[:-2]))
    )
    return _IdRole(field, is_own_id, in_id_list or is_identifier_field(field))


def _look_alike(kind: str, live: Json, env: Json) -> bool:
    if kind == "uuid":
        return is_uuid(live) and is_uuid(env)
    if type(live) is not type(env) or len(str(live)) != len(str(env)):
        return False
    if kind == "long-integer":
        return is_long_integer(live) and is_long_integer(env)
    if kind != "token" or type(live) is not str or len(live) < MIN_TOKEN_LENGTH:
        return False
    return "0" in character_classes(live) and character_classes(live) == character_classes(env)


def _is_coherent(hint: Generated, entity: Json) -> bool:
    """Whether a composed string spells what its own entity's fields give."""
    return type(entity) is dict and compose(hint.parts, entity) == entity.get(hint.place[0])


class StandardWalk(Walk):
    def __init__(self, findings: Findings, sides: Sides, ids: IdMap) -> None:
        super().__init__(findings, sides)
        self._ids = ids
        self._hint = sides.subject.hint
        self._subject = sides.subject
        self._generated = OneToOne()
        """The made-up values of this answer. Each of the application's stands for exactly one of the environment's."""

    def learned_at(self, live: str, env: str) -> int | None:
        return self._ids.learned_at.get((live, env))

    def pair_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> Mapping[str, str]:
        keys = pair_keys(live, env)
        return keys and {ours: theirs for ours, theirs in keys.items() if self._ids.mapped(ours) == theirs}

    def pair_items(self, live: list[Json], env: list[Json], place: Place) -> Pairing:
        if len(live) == len(env) == 1:
            return by_position(live, env)
        if not are_scalars(live) or not are_scalars(env):
            pairs = by_natural_key(live, env, self.sides.skipped_members(place))
            return in_any_order(pairs) if pairs else by_position(live, env)
        if place and place[-1] in ID_LIST_FIELDS:
            role = _role_at((*place, 0), self._hint)
            expected = [self._expected_item(item, role) for item in live]
            return with_leftovers(pair_equal(expected, [id_text(item) or (item,) for item in env]), live, env)
        pairs = pair_equal(fingerprints(live), fingerprints(env))
        return in_any_order(pairs) if len(pairs) == len(live) == len(env) else by_position(live, env)

    def _expected_item(self, item: Json, role: _IdRole) -> Hashable:
        text = id_text(item)
        return (self._expected_id(text, role) or text) if text else (item,)

    def compare_scalars(self, live: Json, env: Json, place: Place) -> None:
        role = _role_at(place, self._hint)
        made, entity = self._subject.generated_at(place) or (None, ())
        if made and made.kind == "composed":
            self._compare_composed(made, entity, live, env, place)
        elif same(live, env):
            if role.is_own_id and self._is_renamed_in_collection(live):
                self.findings.differ("value", place, live, env)
        elif pair := self._as_mapped_ids(live, env, role):
            self.findings.accept("id", place, live, env, self.learned_at(*pair))
        elif made and self._are_generated(made, live, env):
            self._generated.add(str(live), str(env))
            self.findings.accept("generated", place, live, env)
        else:
            self._compare_clocks(live, env, place, role.field)

    def _compare_composed(self, made: Generated, entity: Place, live: Json, env: Json, place: Place) -> None:
        """Each side must spell its own fields, which are compared in their own places."""
        entities = (value_at(answer.body.value, entity) for answer in (self.sides.live, self.sides.env))
        if not all(_is_coherent(made, shown) for shown in entities):
            self.findings.differ("value", place, live, env)
        elif live != env:
            self.findings.accept("generated", place, live, env)

    def _as_mapped_ids(self, live: Json, env: Json, role: _IdRole) -> tuple[str, str] | None:
        holds_ids = role.is_own_id or role.is_named_as_id or (role.field in self._ids.held_fields and type(live) is str)
        ours, theirs = id_text(live), id_text(env)
        if holds_ids and ours and theirs and kind_of(live) == kind_of(env) and self._expected_id(ours, role) == theirs:
            return ours, theirs
        return None

    def _are_generated(self, made: Generated, live: Json, env: Json) -> bool:
        is_taken = self._ids.involves(str(live), str(env)) or self._generated.contradicts(str(live), str(env))
        return not is_taken and _look_alike(made.kind, live, env)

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
            self.findings.explainable |= only_width and 0 < abs(ours.digits - theirs.digits) <= MAX_TRIMMED_DIGITS

    def _looks_explainable(self, field: str, live: Json, env: Json) -> bool:
        """Whether the two differ only in ids that were seen paired, in clocks or in origins."""
        if type(live) is not type(env) or type(live) not in (int, str):
            return False
        if type(live) is int and is_identifier_field(field):
            return True
        ours, theirs = _TOKEN.findall(str(live)), _TOKEN.findall(str(env))
        return len(ours) == len(theirs) and all(map(self._is_explainable_token, ours, theirs))

    def _is_explainable_token(self, live: str, env: str) -> bool:
        if live == env or (live, env) in self._ids.learned_at:
            return True
        core = TokenPair(live, env).narrowed()
        return (core.live, core.env) in self._ids.learned_at or all(
            "://" in side or any_clock(side) for side in (live, env)
        )

    def _is_renamed_in_collection(self, live: Json) -> bool:
        text = id_text(live)
        return text is not None and self._ids.within(self._subject.collection, text) not in (None, text)

    def _expected_id(self, live: str, role: _IdRole) -> str | None:
        """The environment's id for a live one, if that is mapped."""
        return self._ids.lookup(self._subject.collection, live) if role.is_own_id else self._ids.mapped(live)
