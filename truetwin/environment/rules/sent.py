"""Rules that take a field's value from the call."""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Self

from msgspec.structs import replace

from truetwin.environment.relations import key_of
from truetwin.environment.rules.base import Explainer, FieldRule, Kind, Write
from truetwin.environment.rules.fixed import Constant
from truetwin.environment.state import RefusedError
from truetwin.values.jsonvalue import Json, dumps, is_blank, same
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


class Trimmed(FromMember, frozen=True, kw_only=True, tag="trimmed"):
    """A string without the sign that may lead it, as `#ff0000` is stored as `ff0000`."""

    sign: str

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        sent = write.members.get(name)
        if type(sent) is str and sent and sent[1:] == write.after(name) and not sent[0].isalnum():
            yield cls(name, sign=sent[0])

    def convert(self, name: str, value: Json, write: Write) -> Json:
        return value.removeprefix(self.sign) if type(value) is str else value


class Inner(FromMember, frozen=True, kw_only=True, tag="inner"):
    """A string from within a member that is an object."""

    key: str

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        value = write.after(name)
        for member, sent in write.members.items() if type(value) is str and len(value) >= MIN_COPY_LENGTH else ():
            yield from (cls(member, key=key) for key in sent if sent[key] == value) if type(sent) is dict else ()

    def convert(self, name: str, value: Json, write: Write) -> Json:
        if type(value) is not dict or self.key not in value:
            raise RefusedError(f"The member {self.member!r} must be an object with {self.key!r}.")
        return value[self.key]


class Reshaped(FromMember, frozen=True, kw_only=True, tag="reshaped"):
    """An object, or a list of them, stored with its members renamed and blanks for those that were left out."""

    names: tuple[tuple[str, str | None], ...]
    """Each stored member, with the sent one. An empty name is for a string that was sent in place of an object."""
    blanks: dict[str, Json]

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        sent, stored = (it[0] if type(it) is list and it else it for it in (write.members.get(name), write.after(name)))
        given = sent if type(sent) is dict else {"": sent} if type(sent) is str else {}
        if given and type(stored) is dict and all(it in stored.values() for it in given.values()):
            names = {
                key: next((k for k in (key, *given) if k in given and given[k] == it), None)
                for key, it in stored.items()
            }
            if all(source is not None or is_blank(stored[key]) for key, source in names.items()):
                blanks = {
                    key: it if is_blank(it) else "" for key, it in stored.items() if type(it) is str or is_blank(it)
                }
                yield cls(name, names=tuple(names.items()), blanks=blanks)

    def convert(self, name: str, value: Json, write: Write) -> Json:
        if value is None or type(value) is list:
            return value and [self.convert(name, item, write) for item in value]
        given = value if type(value) is dict else {"": value}
        sources = {key: key if source is None else source for key, source in self.names}
        if given.keys() - sources.values() or any(
            it not in given and key not in self.blanks for key, it in sources.items()
        ):
            raise RefusedError(f"The member {self.member!r} must have the form that was recorded.")
        return {key: given.get(source, self.blanks.get(key)) for key, source in sources.items()}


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


class Entry(FieldRule, frozen=True, tag="entry"):
    """A list of `{key, value}` pairs, in which an action sets the one that it sends."""

    kinds: ClassVar[tuple[Kind, ...]] = ("action",)

    members: tuple[str, ...]
    """The first is the key."""
    sorted: bool = False

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        sent, stored = dict(writes[0].members), writes[0].after(name)
        if len(sent) > 1 and type(stored) is list and sent in stored:
            members = tuple(sorted(sent, key=lambda it: it not in ("key", "name")))
            yield from (cls(members), cls(members, sorted=True))

    def apply(self, name: str, write: Write) -> Json:
        key, held = self.members[0], write.before.get(name) or []
        if write.members.keys() != set(self.members) or type(held) is not list:
            raise RefusedError(f"The call must send {', '.join(self.members)}.")
        entries = {dumps(key_of(it, key)): it for it in (*held, dict(write.members))}
        return [entries[it] for it in (sorted(entries) if self.sorted else entries)]

    def accepts(self) -> Iterable[str]:
        return self.members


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
