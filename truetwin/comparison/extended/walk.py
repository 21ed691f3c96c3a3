"""When two JSON values agree under the extended rules. The same walk learns, when it is given somewhere to put it."""

from collections.abc import Hashable, Mapping

from truetwin.comparison.extended import sites
from truetwin.comparison.extended.clocks import Periods, judge_clocks, was_sent_otherwise
from truetwin.comparison.extended.ids import IdJudge
from truetwin.comparison.extended.items import pair_in_place, pair_objects
from truetwin.comparison.extended.knowledge import Knowledge
from truetwin.comparison.extended.pupil import ProbePupil
from truetwin.comparison.extended.sites import Frame
from truetwin.comparison.extended.strings import StringJudge
from truetwin.comparison.findings import Findings
from truetwin.comparison.pairing import Pairing, by_position, pair_keys, with_leftovers
from truetwin.comparison.walk import Scene, Walk
from truetwin.messages.verdicts import IdPair
from truetwin.values.clocks import Clock, any_clock
from truetwin.values.jsonvalue import CONTAINERS, Json, are_scalars, fingerprint, kind_of, same, well_formed
from truetwin.values.names import id_text, is_number_text
from truetwin.values.pointers import Place
from truetwin.values.secrets import masked_part


class ExtendedWalk(Walk):
    def __init__(
        self,
        findings: Findings,
        scene: Scene,
        known: Knowledge,
        periods: Periods,
        strings: StringJudge,
        pupil: ProbePupil | None = None,
    ) -> None:
        super().__init__(findings, scene)
        self._known = known
        self._periods = periods
        self._strings = strings
        self._pupil = pupil
        self._ids = IdJudge(findings, scene, known, strings.asked, pupil)
        self._frames = self._ids.frames
        self._doubtful: set[Place] = set()
        self._succeeded = scene.live.status < 400

    def learned_at(self, live: str, env: str) -> int | None:
        return self._known.learned_at.get((live, env))

    def _type_at(self, place: Place) -> str:
        return sites.entity_type(place, self._ids.frame, self.scene.subject, self._known)

    def compare_objects(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        pupil = self._pupil
        if pupil and place in self._doubtful:
            return
        outer, subject = self._ids.frame, self.scene.subject
        id_field = sites.id_field_of(live, subject) if self._succeeded else None
        if id_field and (place or not sites.is_an_envelope(live, subject)):
            type_name = sites.declared_type(live, place, self._known) or self._type_at(place)
            keys = id_text(live[id_field]) or "", id_text(env.get(id_field)) or ""
            frame = Frame(live, env, type_name, id_field, True, *keys)
        else:
            frame = Frame(live, env, outer.type if outer else subject.noun, None, outer is not None and outer.in_entity)
        self._frames.append(frame)
        self._ids.frame = frame
        if pupil and frame.id_field and not self._ids.is_not_the_one_asked_for(frame, place):
            pupil.entity(frame)
        elif pupil and self._succeeded and not frame.in_entity:
            ours = sites.linked_id(live, frame.type)
            if ours and (theirs := sites.linked_id(env, frame.type)):
                pupil.pair(IdPair(ours, theirs, frame.type), (*place, "id"))
        Walk.compare_objects(self, live, env, place)
        self._frames.pop()
        self._ids.frame = outer

    def compare_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        known, takes_all = self._known, self.scene.subject.hint.bare_id is not None
        id_names = sites.names_that_may_hold_ids(tuple(live), self._frames[-1].id_field)
        for name, value in live.items():
            other, kind = env[name], type(value)
            if kind is not type(other) or takes_all:
                self.compare(value, other, place + (name,))
            elif kind in CONTAINERS:
                if value or other:
                    self.compare(value, other, place + (name,))
            elif value != other:
                self.compare_scalars(value, other, place + (name,))
            elif kind is bool or value is None or value == "":
                continue
            # Two equal values may still be an id that should have been renamed, or teach something.
            elif name in id_names or name in known.noted_names:
                self.compare_scalars(value, other, place + (name,))
            elif kind is str:
                if value.isdigit() or (value[4:5] == "-" if self._pupil else not self._strings.is_inert(value)):
                    self.compare_scalars(value, other, place + (name,))
            elif kind is not int or known.type_named(name) or value < 0:
                self.compare_scalars(value, other, place + (name,))

    def pair_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> Mapping[str, str]:
        known, numbered = self._known, next(iter(live), "").isdigit() and all(map(is_number_text, live))
        if live.keys() == env.keys() and not numbered:
            return {}
        type_name = sites.entity_type(
            (*place, 0), self._frames[-2] if len(self._frames) > 1 else None, self.scene.subject, known
        )
        for ours, theirs in pair_keys(live, env).items() if self._pupil else ():
            assert self._pupil is not None
            self._pupil.pair(IdPair(well_formed(ours), well_formed(theirs), type_name), (*place, ours))
        named = known.type_named(sites.name_at(place, None)[0])
        candidates = [type_name, *([named] if named else [])]
        if numbered and live.keys() != env.keys():
            candidates += [it for key in env for it in known.types_with(next(iter(live)), key)]
        for candidate in candidates:
            keys = {key: it for key in live if (it := known.expected(candidate, key)) and it in env and it != key}
            if keys and (
                not numbered or {keys.get(key, key) for key in live} == env.keys() or candidate in (type_name, named)
            ):
                return keys if live.keys() != env.keys() or pair_keys(live, env) else {}
        return {}

    def pair_items(self, live: list[Json], env: list[Json], place: Place) -> Pairing:
        if are_scalars(live) and are_scalars(env):
            if (len(live) < 2 and len(env) < 2) or self._are_links_in_step(live, env, place):
                return by_position(live, env)
            expected = self._ids.expected_items(live, place)
            return with_leftovers(pair_in_place(expected, [id_text(it) or fingerprint(it) for it in env]), live, env)
        first, subject = place + (0,), self.scene.subject

        def own_id(item: Json) -> tuple[str, str | None]:
            field = sites.id_field_of(item, subject)
            type_name = sites.declared_type(item, first, self._known) or self._type_at(first)
            return type_name, id_text(item[field]) if field else None

        def expected_id(item: Json) -> Hashable:
            kind, key = own_id(item)
            key = key and (self._known.expected(kind, key) or (None if is_number_text(key) else key))
            return key and (kind, key)

        found = pair_objects(live, env, (expected_id, own_id), lambda inner: self.scene.skips(first + inner))
        if found.doubtful:
            self._doubtful.update((*place, index) for index in found.doubtful)
        return Pairing(found.pairs, found.reordered)

    def _are_links_in_step(self, live: list[Json], env: list[Json], place: Place) -> bool:
        """Where ids overlap, two equal links need not be one entity."""
        if len(live) != len(env) or type(live[0]) is not str or "/" not in live[0]:
            return False
        name = sites.name_at(place, self._ids.frame)[0]
        return all(
            type(ours) is type(theirs) is str
            and "/" in ours
            and self._strings.explain(name, ours, theirs, self._frames, None)
            for ours, theirs in zip(live, env, strict=True)
        )

    def compare_scalars(self, live: Json, env: Json, place: Place) -> None:
        if live is None or type(live) is bool or (type(live) is not type(env) and kind_of(live) != kind_of(env)):
            if not same(live, env):
                both_clocks = any_clock(live) and any_clock(env)
                self.findings.differ("clock-format" if both_clocks else "value", place, live, env)
            return
        name, in_list = sites.name_at(place, self._ids.frame)
        pupil, clock = self._pupil, any_clock(live)
        if pupil and live != env:
            pupil.differing(name, live, env, clock)
        if pupil and clock and type(live) is str and live[4] == "-":
            pupil.clock(name, clock)
        if self._ids.compare(live, env, place, name, in_list):
            return
        if live == env:
            if clock and name in self._known.noted_names and was_sent_otherwise(clock, name, self._known):
                self.findings.differ("value", place, live, env)
            elif type(live) is str and not pupil:
                self._compare_otherwise(name, live, env, place)
        elif not (
            clock and (other := any_clock(env)) and self._compare_as_clocks(clock, other, name, live, env, place)
        ):
            self._compare_otherwise(name, live, env, place)

    def _compare_as_clocks(self, ours: Clock, theirs: Clock, name: str, live: Json, env: Json, place: Place) -> bool:
        """Whether the two values were judged as clocks."""
        if self._pupil and not self._has_generated:
            return True  # Two clocks teach no more than they already have.
        verdict = judge_clocks(ours, theirs, name, self._periods, self._known)
        if verdict == "clock" or verdict == "trimmed-clock":
            self.findings.accept(verdict, place, live, env)
        elif verdict == "clock-format" or not self.scene.subject.generated_at(place):
            self.findings.differ(verdict, place, live, env)
        else:
            return False
        return True

    def _compare_otherwise(self, name: str, live: Json, env: Json, place: Place) -> None:
        note = self._pupil.note if self._pupil else None
        reasons = self._strings.explain(name, live, env, self._frames, note) if type(live) is str else None
        if reasons is not None:
            for rule, ours, theirs in () if self._pupil else reasons:
                shown = masked_part(ours, live), masked_part(theirs, env)
                self.findings.accept(rule, place, *shown, self.learned_at(ours, theirs))
        elif live != env and self.is_generated(live, env, place):
            self.findings.accept("generated", place, live, env)
        else:
            self.findings.differ("value", place, live, env)
