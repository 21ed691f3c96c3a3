"""Rules for a field that is an object, of which a write makes some members anew."""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Self

from truetwin.environment.minting import mint_like
from truetwin.environment.rules.base import Explainer, FieldRule, Kind, Write
from truetwin.environment.rules.generated import clock_format, is_stamped
from truetwin.environment.state import RefusedError
from truetwin.messages.hints import Generated
from truetwin.values.clocks import ClockFormat, clock_of
from truetwin.values.jsonvalue import Json, same
from truetwin.values.pointers import ABSENT, Place, leaves, replaced, value_at
from truetwin.values.tokens import is_uuid


def _held_at(name: str, place: Place, write: Write) -> list[Json]:
    return [value for peer in write.peers() if (value := value_at(peer, (name, *place))) is not ABSENT]


def _stamped_clocks(name: str, writes: Sequence[Write]) -> tuple[tuple[Place, ClockFormat], ...]:
    """The clocks in the object that the first call stamped. One that a later call repeats was only copied."""
    first, found = writes[0], []
    for place, value in leaves(first.after(name)):
        label = str(place[-1])
        if not clock_of(value, label):
            continue
        values, held = [value_at(write.after(name), place) for write in writes], _held_at(name, place, first)
        copied = value in held and (first.kind != "create" or all(other == value for other in values))
        if (
            not copied
            and is_stamped(value, label, first, value in held)
            and (form := clock_format(label, values + held))
        ):
            found.append((place, form))
    return tuple(found)


class NestedClock(FieldRule, frozen=True, tag="nested-clock"):
    """An object whose clocks the call stamps. A create starts from the recorded object, an update from the held one."""

    clocks: tuple[tuple[Place, ClockFormat], ...]
    value: Json = None

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        value = writes[0].after(name)
        if type(value) is dict and (clocks := _stamped_clocks(name, writes)):
            yield cls(clocks, value if writes[0].kind == "create" else None)

    def apply(self, name: str, write: Write) -> Json:
        value = write.before.get(name) if self.value is None else self.value
        for place, form in self.clocks:
            if value_at(value, place) is ABSENT:
                raise RefusedError(f"The entity's {name!r} lacks a clock that this call stamps.")
            value = replaced(value, place, form.spell(write.now or 0))
        return value

    def explains(self, name: str, write: Write) -> bool:
        expected = self.apply(name, write)
        for place, form in self.clocks:
            value, label = value_at(write.after(name), place), str(place[-1])
            clock = clock_of(value, label)
            if not clock or not form.fits(clock) or not is_stamped(value, label, write, False):
                return False
            expected = replaced(expected, place, value)
        return self._explains_rest(expected, write.after(name))

    def _explains_rest(self, expected: Json, observed: Json) -> bool:
        return same(expected, observed)

    def uses_clock(self) -> bool:
        return bool(self.clocks)


class MadeObject(NestedClock, frozen=True, tag="made-object"):
    """An object made for each new entity: it holds the entity's id, the next count, or a new UUID."""

    kinds: ClassVar[tuple[Kind, ...]] = ("create",)
    reads_fields: ClassVar[bool] = True

    own: tuple[Place, ...] = ()
    counts: tuple[tuple[Place, int], ...] = ()
    """Each with its start."""
    renewed: tuple[Place, ...] = ()

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        first, value = writes[0], writes[0].after(name)
        if first.kind != "create" or type(value) is not dict:
            return
        own, counts, renewed = [], [], []
        for place, leaf in leaves(value):
            held = _held_at(name, place, first)
            later = [value_at(write.after(name), place) for write in writes[1:]]
            if leaf in held or leaf in later:
                continue
            holders = [peer for peer in (*first.peers(), *(it.fields for it in writes)) if name in peer]
            if all(same(value_at(peer, (name, *place)), peer.get(first.id_field)) for peer in holders):
                own.append(place)
            elif type(leaf) is int and (
                later or (held and all(type(it) is int for it in held) and leaf == max(held) + 1)
            ):
                counts.append((place, leaf))
            elif is_uuid(leaf) and not first.state.with_id(leaf):
                renewed.append(place)
        clocks = _stamped_clocks(name, writes)
        counts = [count for count in counts if count[0] not in dict(clocks)]
        if own or counts or renewed:
            yield cls(clocks, value, tuple(own), tuple(counts), tuple(renewed))

    def apply(self, name: str, write: Write) -> Json:
        value = super().apply(name, write)
        for place in self.own:
            value = replaced(value, place, write.fields.get(write.id_field))
        for place, start in self.counts:
            held = (value_at(entity.fields, (name, *place)) for entity in write.state.entities(write.type))
            value = replaced(value, place, max([start, *(it + 1 for it in held if type(it) is int)]))
        for place in self.renewed:
            seed = f"{write.seed}:{name}{place}:{write.state.writes + 1}:0"
            value = replaced(value, place, mint_like(value_at(value, place), seed))
        return value

    def _explains_rest(self, expected: Json, observed: Json) -> bool:
        for place in self.renewed:
            if is_uuid(value := value_at(observed, place)):
                expected = replaced(expected, place, value)
        return same(expected, observed)

    def hints(self, name: str) -> Iterable[Generated]:
        return (Generated((name, *place), "uuid") for place in self.renewed)
