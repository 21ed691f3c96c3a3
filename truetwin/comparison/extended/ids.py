"""When two values agree as ids, and what a learning walk takes from them."""

from collections.abc import Hashable, Sequence

from truetwin.comparison.extended import sites
from truetwin.comparison.extended.knowledge import ANY_TYPE, Knowledge
from truetwin.comparison.extended.pupil import ProbePupil
from truetwin.comparison.extended.sent import Asked
from truetwin.comparison.extended.sites import Frame
from truetwin.comparison.findings import Findings
from truetwin.comparison.walk import Scene
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.jsonvalue import Json, fingerprint, well_formed
from truetwin.values.names import id_text, is_number_text, noun_of
from truetwin.values.pointers import Place
from truetwin.values.tokens import is_token, is_uuid
from truetwin.values.urls import decode_segment, trimmed_segments

CONFIRMING_PAIRS = 2


class IdJudge:
    """For one walk, which keeps `frames` and `frame` in step with the objects that it is inside."""

    def __init__(
        self, findings: Findings, scene: Scene, known: Knowledge, asked: Asked, pupil: ProbePupil | None
    ) -> None:
        self._findings = findings
        self._scene = scene
        self._known = known
        self._asked = asked
        self._pupil = pupil
        self._succeeded = scene.live.status < 400
        self.frames: list[Frame] = []
        self.frame: Frame | None = None

    def expected_items(self, live: Sequence[Json], place: Place) -> list[Hashable]:
        """What the environment's list of scalars should hold for each item. An unknown id pairs with nothing."""
        name = sites.name_at(place + (0,), self.frame)[0]
        type_name = self._identified_type(place + (0,), name, True) or self._referenced_type(name, True)
        return [self._expected(type_name, item) for item in live]

    def _expected(self, type_name: str | None, item: Json) -> Hashable:
        text = id_text(item)
        if text is None:
            return fingerprint(item)
        known = self._known.expected(type_name or ANY_TYPE, text) if type_name or not is_number_text(text) else None
        return known or (object() if type_name and is_number_text(text) else text)

    def compare(self, live: Json, env: Json, place: Place, name: str, in_list: bool) -> bool:
        """Whether the two values were judged as ids."""
        ours = id_text(live)
        theirs = ours if live is env else id_text(env)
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
            self._findings.differ("value", place, live, env)
        elif ours != theirs and not self._pupil:
            at = self._known.learned_at.get((ours, theirs))
            rule = "minted-id" if at is None else "reference" if identified is None else "id"
            self._findings.accept(rule, place, live, env, at)
        return True

    def _learn_unlisted(self, pupil: ProbePupil, ours: str, theirs: str, place: Place, name: str) -> None:
        """Two strings are a reference if each is an id of its own recording alone.

        Two tokens that no answer gives as ids are one if their name says whose, or, for UUIDs, if two entities share them.
        So are the keys that were issued to an entity whose id was minted anew.
        """
        frame, known = self.frame, self._known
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
        asked = self._asked.instead_of(ours)
        if asked is not None:
            return theirs in asked
        named = type_name if type_name in known.nouns or not is_number_text(ours) else None
        return named is None or not known.pairs(named, ours).contradicts(ours, theirs)

    def _is_unasked(self, ours: str, theirs: str, place: Place, name: str) -> bool:
        """Whether the live client named this id, and the other named another than the one that came back."""
        sent, frame = self._known.fact("sent", f"{name} {ours}"), self.frame
        if sent and theirs not in sent:
            return True
        return bool(frame and place[-1] == frame.id_field and self.is_not_the_one_asked_for(frame, place[:-1]))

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
        site = well_formed(f"{self.frame.type if self.frame else ''}.{name}")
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

    def is_not_the_one_asked_for(self, frame: Frame, place: Place) -> bool:
        """Whether the live call named the entity at this place by its id, and the other call named another."""
        scene, ours = self._scene, frame.key
        asked = self._asked.instead_of(ours)
        if asked is None or frame.other_key in asked or not sites.has_only_as_id(frame, ours):
            return False
        # A number that the call sent may be anything, unless it ends the path of this one entity.
        alone = all(type(it) is str for it in place) and not any(it.id_field for it in self.frames[:-1])
        return not is_number_text(ours) or (
            alone
            and [ours] == [decode_segment(it) for it in trimmed_segments(scene.live_request.path)[-1:]]
            and frame.type == scene.subject.noun
        )

    def _identified_type(self, place: Place, name: str, in_list: bool) -> str | None:
        """The type whose ids the place holds, if its name says that it holds ids."""
        frame, subject = self.frame, self._scene.subject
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
        own = self.frame.type if self.frame else self._scene.subject.noun
        return None if named and self._known.fact("literal", f"{own}.{name}") else named


def _are_opaque_alike(ours: str, theirs: str) -> bool:
    """Two UUIDs, or two long tokens of one length that have little in common."""
    if is_uuid(ours) or len(ours) != len(theirs):
        return is_uuid(ours) and is_uuid(theirs)
    random = len(ours) >= 14 and 2 * sum(map(str.__ne__, ours, theirs)) > len(ours)
    return random and all(is_token(it) and it.replace("_", "").isalnum() and not it.isdigit() for it in (ours, theirs))
