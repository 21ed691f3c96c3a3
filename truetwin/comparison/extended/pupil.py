"""Turning what a learning walk sees into lessons."""

from truetwin.comparison.extended.knowledge import Knowledge
from truetwin.comparison.extended.sent import named_values
from truetwin.comparison.extended.sites import NUMBER_FIELDS, Frame, is_named_as_id
from truetwin.comparison.extended.translation import Carried
from truetwin.comparison.ruleset import Learned
from truetwin.comparison.walk import Scene
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.clocks import SECOND, Clock, any_clock, is_padded, iso_clock
from truetwin.values.jsonvalue import Json, well_formed
from truetwin.values.names import id_text, is_cursor_name, is_number_text
from truetwin.values.pointers import Place
from truetwin.values.urls import decode_segment, query_pairs, trimmed_segments

_NAMING_FIELDS = ("name", "title", "login", "username", "slug", "email", "full_name", "label")


def _sent_clock(value: Json) -> Clock | None:
    """A date alone is its midnight."""
    return (
        iso_clock(f"{value}T00:00:00")
        if type(value) is str and value[4:5] == "-" and len(value) == 10
        else any_clock(value)
    )


class ProbePupil:
    """What only the id mapper needs to remember stays here, and is not logged."""

    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self.carried = Carried()
        self.numbered: set[str] = set()
        self._by_id: set[str] = set()
        self._names: dict[tuple[str, str, str], str] = {}
        self._deleted: set[tuple[str, str]] = set()

    def begin(self, scene: Scene) -> None:
        self._scene = scene
        self._lessons: list[IdPair | Lesson] = []
        self._seen: list[tuple[IdPair, Place]] = []
        self._conflicts = 0
        for name, live, env in named_values(scene.live_request, scene.env_request):
            if name:
                self._sent(name, live, env)

    def end(self) -> Learned:
        scene = self._scene
        if scene.live_request.method == "DELETE" and scene.live.ok:
            self._deleted.add((scene.subject.noun, decode_segment(trimmed_segments(scene.live_request.path)[-1])))
        headers = dict(scene.env.headers)
        for name, value in scene.live.headers:
            if headers.get(name, value) != value and name != "date":
                self.differing(name, value, headers[name], any_clock(value))
        return Learned(self._lessons, self._conflicts, self._seen)

    def _sent(self, name: str, live: Json, env: Json) -> None:
        ours, theirs = id_text(live), id_text(env)
        if not ours or not theirs:
            return
        if (first := _sent_clock(live)) and (second := _sent_clock(env)) and self.carried.of(name, ours) is None:
            for about in (name, ""):
                self.note(Lesson("sent-clock", f"{about} {first.instant // SECOND}", str(second.instant // SECOND)))
            if first.instant != second.instant and first.instant // SECOND == second.instant // SECOND:
                self.note(Lesson("sent-clock", f"{name} {first.instant // SECOND}", str(second.instant)))
        elif is_named_as_id(name, in_list=True):
            self.note(Lesson("sent", f"{name} {ours}", theirs))
        elif ours != theirs and is_number_text(ours) and not self._known.type_named(name):
            # Two clients that mean the same entity send a known pair, which shows what the name holds.
            for type_name in self._known.types_with(ours, theirs)[:1]:
                self.note(Lesson("reference", name, type_name))

    def note(self, lesson: IdPair | Lesson) -> None:
        if self._known.take(lesson, self._scene.ordinal):
            self._lessons.append(lesson)

    def pair(self, pair: IdPair, place: Place) -> None:
        self._seen.append((pair, place or ("id",)))
        pairs = self._known.pairs(pair.scope or "", pair.live)
        if pairs.contradicts(pair.live, pair.env):
            self._conflicts += 1
        elif pair.live not in pairs.forward:
            self.note(pair)

    def entity(self, frame: Frame) -> None:
        if is_number_text(frame.key):
            self._recognise(frame.type, frame.key, frame.live)
        if frame.other_key:
            # An application may give a deleted entity's id to the next one.
            reused = (frame.type, frame.key) in self._deleted and self._scene.live_request.method == "POST"
            if reused:
                self._deleted.remove((frame.type, frame.key))
            self.note(IdPair(frame.key, frame.other_key, frame.type, None, reused))

    def clock(self, name: str, clock: Clock) -> None:
        width = "padded" if is_padded(clock) else str(clock.digits)
        if width not in self._known.fact("clock-width", name):
            self.note(Lesson("clock-width", well_formed(name), width))

    def _recognise(self, type_name: str, key: str, entity: Json) -> None:
        """One id with one name is one entity, so the places that show it hold one type. Only the live side is asked."""
        known = self._known
        members = entity["attributes"] if type(entity.get("attributes")) is dict else entity
        for field in _NAMING_FIELDS:
            if field in members and type(name := members[field]) is str and name:
                earlier = self._names.setdefault((key, field, name), type_name)
                if earlier != type_name and not {earlier, type_name} <= self._by_id:
                    self.note(Lesson("same-type", type_name, earlier))
        if type_name == self._scene.subject.noun:
            last = trimmed_segments(self._scene.live_request.path)[-1]
            numbers = [str(entity[name]) for name in NUMBER_FIELDS if type(entity.get(name)) is int]
            number = numbers[0] if numbers else None
            if last == key != number:
                self._by_id.add(type_name)
                self.numbered.discard(known.canonical(type_name))
            elif number and type_name not in self._by_id:
                self.numbered.add(known.canonical(type_name))

    def differing(self, name: str, live: Json, env: Json, clock: Clock | None) -> None:
        """`clock` is the live value's, if it is spelled like one."""
        if type(live) is str and "?" in live and "?" in (theirs := id_text(env) or ""):
            query = dict(query_pairs(theirs.partition("?")[2].partition(">")[0]))
            for parameter, value in query_pairs(well_formed(live).partition("?")[2].partition(">")[0]):
                if query.get(parameter, value) != value:
                    self.differing(parameter, value, query[parameter], any_clock(value))
        elif (
            ((clock and any_clock(env)) or is_cursor_name(name)) and (ours := id_text(live)) and (other := id_text(env))
        ):
            self.carried.note(name, ours, other)
            if '"' in ours or '"' in other:
                self.carried.note(name, ours.strip('"'), other.strip('"'))
