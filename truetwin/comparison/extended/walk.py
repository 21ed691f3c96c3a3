"""When two JSON values agree under the extended rules. The same walk learns, when it is given somewhere to put it."""

from collections.abc import Hashable, Mapping

from truetwin.comparison.extended import sites
from truetwin.comparison.extended.clocks import Periods, judge_clocks, was_sent_otherwise
from truetwin.comparison.extended.items import pair_in_place, pair_objects
from truetwin.comparison.extended.knowledge import ANY_TYPE, Knowledge
from truetwin.comparison.extended.pupil import ProbePupil
from truetwin.comparison.extended.sites import Frame
from truetwin.comparison.extended.strings import StringJudge
from truetwin.comparison.findings import Findings
from truetwin.comparison.pairing import Pairing, by_position, pair_keys, with_leftovers
from truetwin.comparison.walk import Scene, Walk
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.clocks import Clock, any_clock
from truetwin.values.jsonvalue import Json, are_scalars, fingerprint, kind_of, same, well_formed
from truetwin.values.names import id_text, is_number_text, noun_of
from truetwin.values.pointers import Place
from truetwin.values.tokens import is_token, is_uuid
from truetwin.values.urls import decode_segment, trimmed_segments

CONFIRMING_PAIRS = 2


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
        self._frames: list[Frame] = []
        self._frame: Frame | None = None
        self._doubtful: set[Place] = set()
        self._succeeded = scene.live.status < 400

    def learned_at(self, live: str, env: str) -> int | None:
        return self._known.learned_at.get((live, env))

    def _type_at(self, place: Place) -> str:
        return sites.entity_type(place, self._frame, self.scene.subject, self._known)

    def compare_objects(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        pupil = self._pupil
        if pupil and place in self._doubtful:
            return
        outer, subject = self._frame, self.scene.subject
        id_field = sites.id_field_of(live, subject) if self._succeeded else None
        if id_field and (place or not sites.is_an_envelope(live, subject)):
            type_name = sites.declared_type(live, place, self._known) or self._type_at(place)
            keys = id_text(live[id_field]) or "", id_text(env.get(id_field)) or ""
            frame = Frame(live, env, type_name, id_field, True, *keys)
        else:
            frame = Frame(live, env, outer.type if outer else subject.noun, None, outer is not None and outer.in_entity)
        self._frames.append(frame)
        self._frame = frame
        if pupil and frame.id_field and not self._is_not_the_one_asked_for(frame, place):
            pupil.entity(frame)
        elif pupil and self._succeeded and not frame.in_entity:
            ours = sites.linked_id(live, frame.type)
            if ours and (theirs := sites.linked_id(env, frame.type)):
                pupil.pair(IdPair(ours, theirs, frame.type), (*place, "id"))
        Walk.compare_objects(self, live, env, place)
        self._frames.pop()
        self._frame = outer

    def compare_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        known, takes_all = self._known, self.scene.subject.hint.bare_id is not None
        id_names = sites.names_that_may_hold_ids(tuple(live), self._frames[-1].id_field)
        for name, value in live.items():
            other, kind = env[name], type(value)
            if value != other or kind is not type(other) or takes_all:
                pass
            elif kind is str:
                if not value:
                    continue
                if not (name in id_names or name in known.noted_names or value.isdigit()) and (
                    value[4:5] != "-" if self._pupil else self._strings.is_inert(value)
                ):
                    continue
            elif kind is int:
                if not (name in id_names or known.type_named(name) or name in known.noted_names or value < 0):
                    continue
            elif kind is bool or (not value and kind is not float):
                continue
            self.compare(value, other, place + (name,))

    def _is_not_the_one_asked_for(self, frame: Frame, place: Place) -> bool:
        """Whether the live call named the entity at this place by its id, and the other call named another."""
        scene, ours = self.scene, frame.key
        asked = self._strings.asked.instead_of(ours)
        if asked is None or frame.other_key in asked or not sites.has_only_as_id(frame, ours):
            return False
        # A number that the call sent may be anything, unless it ends the path of this one entity.
        alone = all(type(it) is str for it in place) and not any(it.id_field for it in self._frames[:-1])
        return not is_number_text(ours) or (
            alone
            and [ours] == [decode_segment(it) for it in trimmed_segments(scene.live_request.path)[-1:]]
            and frame.type == scene.subject.noun
        )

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
            name = sites.name_at((*place, 0), self._frame)[0]
            site = self._identified_type((*place, 0), name, True) or self._referenced_type(name, True)
            expected = [self._expected(site, item) for item in live]
            return with_leftovers(pair_in_place(expected, [id_text(it) or fingerprint(it) for it in env]), live, env)
        type_name, subject = self._type_at((*place, 0)), self.scene.subject

        def own_id(item: Json) -> tuple[str, str | None]:
            field = sites.id_field_of(item, subject)
            return sites.declared_type(item, (*place, 0), self._known) or type_name, id_text(
                item[field]
            ) if field else None

        def expected_id(item: Json) -> Hashable:
            kind, key = own_id(item)
            key = key and (self._known.expected(kind, key) or (None if is_number_text(key) else key))
            return key and (kind, key)

        found = pair_objects(live, env, (expected_id, own_id), lambda inner: self.scene.skips((*place, 0, *inner)))
        self._doubtful.update((*place, index) for index in found.doubtful)
        return Pairing(found.pairs, found.reordered)

    def _are_links_in_step(self, live: list[Json], env: list[Json], place: Place) -> bool:
        """Where ids overlap, two equal links need not be one entity."""
        if len(live) != len(env) or type(live[0]) is not str or "/" not in live[0]:
            return False
        name = sites.name_at(place, self._frame)[0]
        return all(
            type(ours) is type(theirs) is str
            and "/" in ours
            and self._strings.explain(name, ours, theirs, self._frames, None)
            for ours, theirs in zip(live, env, strict=True)
        )

    def _expected(self, type_name: str | None, item: Json) -> Hashable:
        """What the environment's list should hold for an item. An unknown id pairs with nothing."""
        text = id_text(item)
        if text is None:
            return fingerprint(item)
        known = self._known.expected(type_name or ANY_TYPE, text) if type_name or not is_number_text(text) else None
        return known or (object() if type_name and is_number_text(text) else text)

    def _identified_type(self, place: Place, name: str, in_list: bool) -> str | None:
        """The type whose ids the place holds, if its name says that it holds ids."""
        frame, subject = self._frame, self.scene.subject
        own = frame.type if frame else subject.noun
        if (frame and name == frame.id_field and not in_list) or place == subject.hint.bare_id:
            return own
        if not sites.is_named_as_id(name, in_list):
            return None
        if noun_of(name) in ("id", "uuid", "guid"):
            return own if in_list or (frame and frame.id_field) else f"{own}.response"
        return self._known.type_named(name) or f"{own}.{noun_of(name)}"

    def _referenced_type(self, name: str, in_list: bool) -> str | None:
        """The type whose ids a plain name may hold."""
        named = sites.plainly_named_type(name, in_list, self._known)
        own = self._frame.type if self._frame else self.scene.subject.noun
        return None if named and self._known.fact("literal", f"{own}.{name}") else named

    def compare_scalars(self, live: Json, env: Json, place: Place) -> None:
        if live is None or type(live) is bool or (type(live) is not type(env) and kind_of(live) != kind_of(env)):
            if not same(live, env):
                both_clocks = any_clock(live) and any_clock(env)
                self.findings.differ("clock-format" if both_clocks else "value", place, live, env)
            return
        name, in_list = sites.name_at(place, self._frame)
        pupil, clock = self._pupil, any_clock(live)
        if pupil and live != env:
            pupil.differing(name, live, env, clock)
        if pupil and clock and type(live) is str and live[4] == "-":
            pupil.clock(name, clock)
        if self._compare_as_ids(live, env, place, name, in_list):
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
            for rule, ours, theirs in reasons:
                self.findings.accept(rule, place, ours, theirs, self.learned_at(ours, theirs))
        elif live != env and self.is_generated(live, env, place):
            self.findings.accept("generated", place, live, env)
        else:
            self.findings.differ("value", place, live, env)

    def _compare_as_ids(self, live: Json, env: Json, place: Place, name: str, in_list: bool) -> bool:
        """Whether the two values were judged as ids."""
        ours, theirs = id_text(live), id_text(env)
        if not ours or not theirs:
            return False
        identified = self._identified_type(place, name, in_list)
        if identified is not None:
            agree = self._identifiers_agree(identified, ours, theirs, place, name)
        elif is_number_text(ours):
            if (referenced := self._referenced_type(name, in_list)) is None:
                return False
            agree = self._references_agree(referenced, ours, theirs, place, name)
        else:
            if self._pupil and ours != theirs:
                self._learn_unlisted(self._pupil, ours, theirs, place, name)
            expected = self._known.strings.get(ours)
            if expected != theirs and not (expected and ours == theirs and is_token(ours)):
                return False
            agree = expected == theirs
        if not agree:
            self.findings.differ("value", place, live, env)
        elif ours != theirs and not self._pupil:
            at = self._known.learned_at.get((ours, theirs))
            rule = "minted-id" if at is None else "reference" if identified is None else "id"
            self.findings.accept(rule, place, live, env, at)
        return True

    def _learn_unlisted(self, pupil: ProbePupil, ours: str, theirs: str, place: Place, name: str) -> None:
        """Two strings are a reference if each is an id of its own recording alone.

        Two tokens that no answer gives as ids are one if their name says whose, or, for UUIDs, if two entities share them.
        So are the keys that were issued to an entity whose id was minted anew.
        """
        frame, known = self._frame, self._known
        if ours in known.strings:
            return
        if ours in known.only_live and theirs in known.only_env:
            pupil.pair(IdPair(ours, theirs, ANY_TYPE), place)
            return
        if frame is None or not frame.id_field or not _are_opaque_alike(ours, theirs):
            return
        pupil.note(Lesson("holder", f"{ours} {theirs}", frame.key))
        renamed = frame.live[frame.id_field] != frame.env.get(frame.id_field)
        if (
            sites.names_a_party(name)
            or (renamed and sites.names_a_key(name))
            or (is_uuid(ours) and len(known.fact("holder", f"{ours} {theirs}")) > 1)
        ):
            pupil.pair(IdPair(ours, theirs, ANY_TYPE), place)

    def _identifiers_agree(self, type_name: str, ours: str, theirs: str, place: Place, name: str) -> bool:
        known = self._known
        if self._succeeded and not type_name.endswith(".response"):
            expected = known.expected(type_name, ours)
            if self._pupil is None or (expected is None and self._is_unasked(ours, theirs, place, name)):
                return expected == theirs
            self._pupil.pair(IdPair(ours, theirs, type_name), place)
            if "." in type_name:
                self._bind(self._pupil, type_name, ours, theirs)
            return True
        # The id of an error or of a response is its own, unless it repeats one that is known or that the call sent.
        asked = self._strings.asked.instead_of(ours)
        if asked is not None:
            return theirs in asked
        named = type_name if type_name in known.nouns or not is_number_text(ours) else None
        return named is None or not known.pairs(named, ours).contradicts(ours, theirs)

    def _is_unasked(self, ours: str, theirs: str, place: Place, name: str) -> bool:
        """Whether the live client named this id, and the other named another than the one that came back."""
        sent, frame = self._known.fact("sent", f"{name} {ours}"), self._frame
        if sent and theirs not in sent:
            return True
        return bool(frame and place[-1] == frame.id_field and self._is_not_the_one_asked_for(frame, place[:-1]))

    def _bind(self, pupil: ProbePupil, type_name: str, ours: str, theirs: str) -> None:
        """A field such as `parent_id` holds the type in which two of its renamed pairs are found, and in no other."""
        if ours != theirs and is_number_text(ours) and self._known.canonical(type_name) == type_name:
            others = [it for it in self._known.types_with(ours, theirs) if it != type_name]
            if len(others) == 1:
                pupil.note(Lesson("resembles", f"{type_name} {others[0]}", ours))
                if len(self._known.fact("resembles", f"{type_name} {others[0]}")) >= CONFIRMING_PAIRS:
                    pupil.note(Lesson("same-type", type_name, others[0]))

    def _references_agree(self, type_name: str, ours: str, theirs: str, place: Place, name: str) -> bool:
        """A plain name holds ids once it has shown a renamed one, and does not once it has kept one that was renamed."""
        known = self._known
        site = well_formed(f"{self._frame.type if self._frame else ''}.{name}")
        expected = known.expected(type_name, ours)
        if ours == theirs:
            if expected in (None, ours):
                return True
            if self._pupil and not known.fact("renames", site):
                self._pupil.note(Lesson("literal", site))
            return not known.fact("renames", site)
        if self._pupil and expected is None and known.fits_the_numbering(type_name, ours, theirs):
            self._pupil.pair(IdPair(ours, theirs, type_name), place)
        agree = known.expected(type_name, ours) == theirs
        if self._pupil and agree:
            self._pupil.note(Lesson("renames", site))
        return agree


def _are_opaque_alike(ours: str, theirs: str) -> bool:
    """Two UUIDs, or two long tokens of one length that have little in common."""
    if is_uuid(ours) or len(ours) != len(theirs):
        return is_uuid(ours) and is_uuid(theirs)
    random = len(ours) >= 14 and 2 * sum(map(str.__ne__, ours, theirs)) > len(ours)
    return random and all(is_token(it) and it.replace("_", "").isalnum() and not it.isdigit() for it in (ours, theirs))
