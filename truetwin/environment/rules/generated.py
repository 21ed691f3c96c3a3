"""Rules that make a value up: identities, clocks, counts and tokens."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, Literal, Self

from truetwin.environment.minting import count_like, mint_like
from truetwin.environment.rules.base import Explainer, FieldRule, Kind, Write
from truetwin.environment.state import RefusedError, number_in
from truetwin.messages.hints import Generated
from truetwin.values.clocks import SECOND, ClockFormat, clock_of, is_padded
from truetwin.values.jsonvalue import Json, kind_of, same
from truetwin.values.names import id_text, words_of
from truetwin.values.pointers import ABSENT, Place
from truetwin.values.tokens import is_long_integer, is_token, is_uuid, slug

NEAR = 600 * SECOND
"""How far the application's clock may be from the recorder's."""
SAME_MOMENT = 2 * SECOND
ATTEMPTS = 64


def is_stamped(value: Json, name: str, write: Write, held_before: bool) -> bool:
    """Whether the call stamped this clock. One that was already held counts only within the call's own second."""
    clock = clock_of(value, name)
    if clock is None or write.now is None:
        return False
    return abs(clock.instant - write.now) <= (SAME_MOMENT if held_before else NEAR)


def clock_format(name: str, values: Iterable[Json]) -> ClockFormat | None:
    """The first value's format. It is trimmed if only the widths vary, and no fraction ends in a zero."""
    clocks = [clock for value in values if (clock := clock_of(value, name))]
    if not clocks:
        return None
    first = ClockFormat.of(clocks[0])
    widths = {clock.digits for clock in clocks}
    padded = any(map(is_padded, clocks))
    trimmed = first._replace(digits=max(widths), trimmed=True)
    return trimmed if first.separator and len(widths) > 1 and not padded and all(map(trimmed.fits, clocks)) else first


def fresh_like(sample: Json, name: str, write: Write) -> Json:
    taken = write.state.column(write.type, name).values
    for attempt in range(ATTEMPTS):
        value = mint_like(sample, f"{write.seed}:{name}:{write.state.writes + 1}:{attempt}")
        if id_text(value) not in taken:
            return value
    raise RefusedError(f"No unused value is left for {name!r}.")


def shape_hint(place: Place, sample: Json) -> Generated:
    return Generated(place, "uuid" if is_uuid(sample) else "long-integer" if is_long_integer(sample) else "token")


def _is_unused(name: str, write: Write) -> bool:
    """The id of an entity that was already there is a reference, and was not made up."""
    text = id_text(write.after(name))
    return (
        text is not None and text not in write.state.column(write.type, name).values and not write.state.with_id(text)
    )


class Clock(FieldRule, frozen=True, tag="clock"):
    """The time of the call. A client may send the field back as it read it."""

    generates: ClassVar[bool] = True

    format: ClockFormat
    sent_back: str | None = None

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        values = [write.after(name) for write in writes]
        if clock_of(values[0], name) and (
            form := clock_format(name, [*values, *(it.get(name) for it in writes[0].peers())])
        ):
            yield cls(form, name if any(name in write.members for write in writes) else None)

    def apply(self, name: str, write: Write) -> Json:
        return self.format.spell(write.now or 0)

    def explains(self, name: str, write: Write) -> bool:
        value = write.after(name)
        clock = clock_of(value, name)
        return bool(clock and self.format.fits(clock)) and is_stamped(value, name, write, not write.changed(name))

    def accepts(self) -> Iterable[str]:
        return (self.sent_back,) if self.sent_back else ()

    def uses_clock(self) -> bool:
        return True

    def hints(self, name: str) -> Iterable[Generated]:
        return (Generated((name,), "trimmed-clock"),) if self.format.trimmed else ()


class Since(FieldRule, frozen=True, tag="since"):
    """The time since which a field has had one value, and null while it has another: `closed_at` for `closed`."""

    generates: ClassVar[bool] = True

    field: str
    value: Json
    format: ClockFormat

    @classmethod
    def among(cls, name: str, entities: Sequence[Mapping[str, Json]]) -> Iterator[Self]:
        """The clock's name must speak of the field or the value."""
        stamped, stem = [it for it in entities if it.get(name) is not None], "".join(words_of(name)[:1])[:4]
        form = clock_format(name, (it[name] for it in stamped)) if len(stamped) < len(entities) else None
        for field, value in stamped[0].items() if form else ():
            words = words_of(value) if type(value) is str else words_of(field) if value is True else ()
            if (
                form
                and field != name
                and any(it.startswith(stem) for it in words[-1:])
                and all((it.get(name) is not None) == same(it.get(field), value) for it in entities)
            ):
                yield cls(field, value, form)

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        shown = (*writes[0].peers(), *(it.fields for it in writes))
        return cls.among(name, [it for it in shown if name in it])

    def apply(self, name: str, write: Write) -> Json:
        if not same(write.fields.get(self.field), self.value):
            return None
        return write.before.get(name) or self.format.spell(write.now or 0)

    def explains(self, name: str, write: Write) -> bool:
        expected = self.apply(name, write)
        stamps = expected is not None and not write.before.get(name)
        return is_stamped(write.after(name), name, write, False) if stamps else same(expected, write.after(name))

    def uses_clock(self) -> bool:
        return True


class Count(FieldRule, frozen=True, tag="sequence"):
    """One past the largest value that the collection, or the whole type, has held."""

    kinds: ClassVar[tuple[Kind, ...]] = ("create",)
    generates: ClassVar[bool] = True

    like: Json
    scope: Literal["collection", "type"]
    start: int = 1

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        first, like = writes[0], writes[0].after(name)
        held = [
            number_in(it.fields[name]) for it in first.state.collection(first.collection).values() if name in it.fields
        ]
        number = number_in(like)
        # One value proves little: it must follow values that are themselves distinct, or be followed by another.
        if number is None or len(set(held)) < len(held) or (not held and len(writes) < 2):
            return
        for start in (1, number) if len(writes) > 1 else (1,):
            yield cls(like, "collection", start)
            yield cls(like, "type", start)

    def apply(self, name: str, write: Write) -> Json:
        highest = write.state.column(write.type, name).highest
        last = highest.get(write.collection if self.scope == "collection" else None, self.start - 1)
        return count_like(self.like, max(last + 1, self.start))

    def hints(self, name: str) -> Iterable[Generated]:
        return (Generated((name,), "token"),) if type(self.like) is str else ()


class Identity(FieldRule, frozen=True, tag="identity"):
    """A new entity's id: the next count, or a UUID, long integer or token like the recorded one."""

    kinds: ClassVar[tuple[Kind, ...]] = ("create",)
    generates: ClassVar[bool] = True

    like: Json
    counts_within: Literal["collection", "type"] | None = None

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        first, like = writes[0], writes[0].after(name)
        if name != first.id_field:
            return
        highest, number = first.state.column(first.type, name).highest, number_in(like)
        if number is not None and (not is_long_integer(like) or number == highest.get(None, 0) + 1):
            yield cls(like, "type" if number > highest.get(None, -1) else "collection")
        elif is_long_integer(like) or (type(like) is str and " " not in like and any(map(str.isalnum, like))):
            yield cls(like)

    def apply(self, name: str, write: Write) -> Json:
        if self.counts_within:
            return Count(self.like, self.counts_within).apply(name, write)
        return fresh_like(self.like, name, write)

    def explains(self, name: str, write: Write) -> bool:
        """An application may skip ids, so any new one of the same JSON type will do."""
        value = write.after(name)
        return value is not ABSENT and kind_of(value) == kind_of(self.like)

    def hints(self, name: str) -> Iterable[Generated]:
        return (shape_hint((name,), self.like),) if type(self.like) is str else ()


class Unique(FieldRule, frozen=True, tag="unique"):
    """A UUID, token or long integer that no entity of the type has held."""

    generates: ClassVar[bool] = True

    like: Json

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        like = writes[0].after(name)
        if is_uuid(like):
            yield cls(like)
        elif is_long_integer(like):
            held = [peer.get(name) for peer in writes[0].peers()]
            if all(is_long_integer(it) and len(str(it)) == len(str(like)) for it in held) and len(set(held)) == len(
                held
            ):
                yield cls(like)
        elif is_token(like) and _is_opaque(like, writes[0]):
            yield cls(like)

    def apply(self, name: str, write: Write) -> Json:
        return fresh_like(self.like, name, write)

    def explains(self, name: str, write: Write) -> bool:
        value = write.after(name)
        return type(value) is type(self.like) and len(str(value)) == len(str(self.like)) and _is_unused(name, write)

    def hints(self, name: str) -> Iterable[Generated]:
        return (shape_hint((name,), self.like),)


def _is_opaque(text: str, write: Write) -> bool:
    """Letters and digits that no clock, path or other field of the entity accounts for."""
    if not any(map(str.isalpha, text)) or clock_of(text, "") or text.startswith("/") or "://" in text:
        return False
    others = {str(value).lower() for value in write.fields.values() if type(value) in (str, int) and value != text}
    return others.isdisjoint(re.split(r"[^a-z0-9]+", text.lower())) and not any(
        len(other) > 3 and (other in text.lower() or slug(other) in text.lower()) for other in others if slug(other)
    )
