"""Rules that take a field's value from the call."""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Self

from msgspec.structs import replace

from truetwin.environment.rules.base import Explainer, FieldRule, Kind, Write
from truetwin.environment.rules.fixed import Constant
from truetwin.environment.state import RefusedError
from truetwin.values.jsonvalue import Json, is_blank, is_empty, same
from truetwin.values.names import id_text, is_identifier_field
from truetwin.values.pointers import ABSENT
from truetwin.values.tokens import slug

MIN_COPY_LENGTH = 8


class FromMember(FieldRule, frozen=True):
    """A rule that reads one body member. A call that leaves it out follows `otherwise`, or keeps the field."""

    member: str
    otherwise: FieldRule | None = None

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        raise NotImplementedError

    def convert(self, name: str, value: Json, write: Write) -> Json:
        return value

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        tried: list[Self] = []
        for write in writes:
            for rule in cls.candidates(name, write):
                if rule not in tried:
                    tried.append(rule)
                    yield replace(rule, otherwise=rule._for_omission(name, writes, explain))

    def _for_omission(self, name: str, writes: Sequence[Write], explain: Explainer) -> FieldRule | None:
        without = [write for write in writes if self.member not in write.members]
        if not without:
            blank = [write for write in writes if write.kind == "create" and is_blank(write.members[self.member])]
            return Constant(blank[0].after(name)) if blank and blank[0].after(name) is not ABSENT else None
        if not any(write.changed(name) for write in without):
            return None
        return explain(name, without)

    def apply(self, name: str, write: Write) -> Json:
        if self.member in write.members:
            return self.convert(name, write.members[self.member], write)
        return self.otherwise.apply(name, write) if self.otherwise else write.before.get(name, ABSENT)

    def explains(self, name: str, write: Write) -> bool:
        if self.otherwise and self.member not in write.members:
            return self.otherwise.explains(name, write)
        return super().explains(name, write)

    def accepts(self) -> Iterable[str]:
        return (self.member,)

    def fallback(self) -> FieldRule | None:
        return self.otherwise


def _strings(value: Json) -> bool:
    return type(value) is list and all(type(item) is str for item in value)


class Echo(FromMember, frozen=True, tag="echo"):
    """The member of the same name, as sent or with its strings sorted."""

    sorted: bool = False

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        if name in write.members:
            yield cls(name)
            yield cls(name, sorted=True)

    def convert(self, name: str, value: Json, write: Write) -> Json:
        return sorted(value) if self.sorted and _strings(value) else value


class Copy(FromMember, frozen=True, tag="copy"):
    """A string member of another name. A short one could be equal by chance."""

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        value = write.after(name)
        if type(value) is str and len(value) >= MIN_COPY_LENGTH and write.changed(name):
            yield from (cls(member) for member, sent in write.members.items() if sent == value and member != name)


class Slug(FromMember, frozen=True, tag="slug"):
    """The slug of a string member. `&` is dropped or spelled `and`, as the type's other entities show."""

    ampersand: str | None = None
    overrides: str | None = None
    """A member of the field's own name that the application disregards."""

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        for member, sent in write.members.items():
            if member == name or type(sent) is not str or not slug(sent):
                continue
            if write.after(name) in (slug(sent), slug(sent, True)):
                for spelled in _ampersand_spellings(member, name, write):
                    yield cls(member, None, "and" if spelled else None, name if name in write.members else None)

    def convert(self, name: str, value: Json, write: Write) -> Json:
        if type(value) is not str:
            raise RefusedError(f"The member {self.member!r} must be a string.")
        return slug(value, self.ampersand == "and")

    def accepts(self) -> Iterable[str]:
        return (self.member, self.overrides) if self.overrides else (self.member,)


def _ampersand_spellings(member: str, name: str, write: Write) -> list[bool]:
    """The ways of spelling `&` that no held entity contradicts."""
    shown = [peer for peer in write.peers() if type(peer.get(member)) is str and "&" in peer[member] and name in peer]
    return [spelled for spelled in (False, True) if all(slug(peer[member], spelled) == peer[name] for peer in shown)]


def _ids_of(value: Json, field: str) -> list[str | None]:
    return [id_text(it.get(field) if type(it) is dict else it) for it in (value if type(value) is list else [value])]


class Reference(FromMember, frozen=True, kw_only=True, tag="reference"):
    """Fields of the entity that a member names by id, or a list of them for a list of ids."""

    type: str
    fields: tuple[str, ...]
    many: bool = False

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        value = write.after(name)
        many = type(value) is list
        copy = value[0] if many and value else value
        if type(copy) is not dict or not copy:
            return
        for member, sent in write.members.items():
            named = id_text(sent[0] if many and type(sent) is list and sent else sent)
            for entity in write.state.with_id(named) if named and many == (type(sent) is list) else ():
                yield cls(member, type=entity.type, fields=tuple(copy), many=many)

    def convert(self, name: str, value: Json, write: Write) -> Json:
        if is_empty(value):
            return value
        if self.many != (type(value) is list):
            raise RefusedError(f"The member {self.member!r} must be {'a list of ids' if self.many else 'an id'}.")
        held = write.before.get(name)
        if held and _ids_of(held, "id") == _ids_of(value, "id"):
            return held
        return [self._copy(item, write) for item in value] if self.many else self._copy(value, write)

    def _copy(self, sent: Json, write: Write) -> Json:
        found = write.state.with_id(id_text(sent) or "", self.type)
        if len(found) != 1:
            held = "holds in several collections" if found else "does not hold"
            raise RefusedError(f"The member {self.member!r} names an entity that the environment {held}.")
        return {field: found[0].fields[field] for field in self.fields if field in found[0].fields}


class StoredAs(FromMember, frozen=True, kw_only=True, tag="stored-as"):
    """A member that the application stored as something else, which is known for the recorded value only."""

    sent: Json
    value: Json

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        if name in write.members and write.after(name) is not ABSENT:
            yield cls(name, sent=write.members[name], value=write.after(name))

    def convert(self, name: str, value: Json, write: Write) -> Json:
        if not same(value, self.sent):
            raise RefusedError(f"The member {self.member!r} is served only with its recorded value.")
        return self.value

    def accepts(self) -> Iterable[str]:
        return ()


class PathValue(FieldRule, frozen=True, tag="path"):
    """A parameter of the path, such as the parent's id."""

    kinds: ClassVar[tuple[Kind, ...]] = ("create",)

    index: int
    number: bool = False

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        first = writes[0]
        for index, value in first.path.items():
            siblings = first.state.collection(first.collection).values()
            # An id of 1 equals many a flag and count, so what the collection already holds must agree.
            agreeing = all(id_text(entity.fields.get(name, value)) == value for entity in siblings)
            if agreeing or (not first.own_collection and is_identifier_field(name)):
                yield cls(index, type(first.after(name)) is int)

    def apply(self, name: str, write: Write) -> Json:
        value = write.path[self.index]
        return int(value) if self.number and value.isascii() and value.isdigit() and len(value) < 100 else value
