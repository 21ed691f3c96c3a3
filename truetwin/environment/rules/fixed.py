"""Rules whose value is the recorded one, or follows from the entity as it was."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from truetwin.environment.rules.base import Explainer, FieldRule, Kind, Write
from truetwin.environment.state import RefusedError
from truetwin.values.jsonvalue import Json, is_blank, is_scalar, same
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT

_UNDOING = frozenset({"restore", "undelete", "recover", "reopen", "resume"})
_ACTOR_WORDS = frozenset({"by", "user", "editor", "modifier", "updater"})


class Recorded(FieldRule, frozen=True):
    """Stores the value that the recorded calls showed."""

    value: Json

    @classmethod
    def suits(cls, name: str, write: Write) -> bool:
        return True

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        if writes[0].after(name) is not ABSENT and cls.suits(name, writes[0]):
            yield cls(writes[0].after(name))

    def apply(self, name: str, write: Write) -> Json:
        return self.value


class Constant(Recorded, frozen=True, tag="constant"):
    """What every create stored."""

    kinds: ClassVar[tuple[Kind, ...]] = ("create", "delete")

    @classmethod
    def suits(cls, name: str, write: Write) -> bool:
        return name != write.id_field


class Stamp(Recorded, frozen=True, tag="stamp"):
    """The acting user, in a field such as `updated_by`."""

    kinds: ClassVar[tuple[Kind, ...]] = ("update", "action")

    @classmethod
    def suits(cls, name: str, write: Write) -> bool:
        return not _ACTOR_WORDS.isdisjoint(words_of(name)) and type(write.after(name)) in (str, int, dict)


class Set(Recorded, frozen=True, tag="set"):
    """A scalar that an action sets."""

    kinds: ClassVar[tuple[Kind, ...]] = ("action",)

    @classmethod
    def suits(cls, name: str, write: Write) -> bool:
        return is_scalar(write.after(name))

    def is_proven_by(self, name: str, writes: Sequence[Write]) -> bool:
        """Until a call finds it already set, it might as well be a toggle or a step in a cycle. Its name may say."""
        verb = "".join(words_of(writes[0].action)[:1]).removesuffix("e")
        said = "".join(words_of(self.value if type(self.value) is str else name)).removeprefix("is")
        named = (
            len(verb) > 2
            and (verb.startswith("un") == (self.value is False))
            and said.startswith(verb.removeprefix("un"))
        )
        return named or writes[0].action in _UNDOING or not all(write.changed(name) for write in writes)


class Toggle(FieldRule, frozen=True, tag="toggle"):
    """A boolean that an action flips. `Set` comes first, so this is chosen only once a call has flipped it back."""

    kinds: ClassVar[tuple[Kind, ...]] = ("action",)

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        yield cls()

    def apply(self, name: str, write: Write) -> Json:
        if type(write.before.get(name)) is not bool:
            raise RefusedError(f"The entity's {name!r} is not a boolean, so it cannot be toggled.")
        return not write.before[name]


class Increment(FieldRule, frozen=True, tag="increment"):
    """A count, such as a version, that every call raises by one."""

    kinds: ClassVar[tuple[Kind, ...]] = ("update", "action", "delete")

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        yield cls()

    def apply(self, name: str, write: Write) -> Json:
        if type(write.before.get(name)) is not int:
            raise RefusedError(f"The entity's {name!r} is not a whole number, so it cannot be raised.")
        return write.before[name] + 1


class Derived(FieldRule, frozen=True, tag="derived"):
    """A change that the one member which is stored nowhere must have caused. It is known from that start only."""

    kinds: ClassVar[tuple[Kind, ...]] = ("update", "action")

    member: str
    before: Json
    value: Json

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        first = writes[0]
        unstored = [member for member in first.members if first.after(member) is ABSENT]
        if len(unstored) == 1 and name in first.before and first.after(name) is not ABSENT:
            sent = first.members[unstored[0]]
            if all(same(write.members.get(unstored[0], ABSENT), sent) for write in writes):
                yield cls(unstored[0], first.before[name], first.after(name))

    def apply(self, name: str, write: Write) -> Json:
        if self.member not in write.members:
            return write.before.get(name, ABSENT)
        if not same(write.before.get(name, ABSENT), self.before):
            raise RefusedError(f"What {self.member!r} does to {name!r} is known only from its recorded value.")
        return self.value


class Shared(FieldRule, frozen=True, tag="shared"):
    """A value that differs between collections, and that all the entities of one collection have."""

    kinds: ClassVar[tuple[Kind, ...]] = ("create",)

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        siblings = [(write, write.state.collection(write.collection).values()) for write in writes]
        if all(same(it.fields.get(name, ABSENT), write.after(name)) for write, held in siblings for it in held):
            yield cls()

    def apply(self, name: str, write: Write) -> Json:
        for entity in write.state.collection(write.collection).values():
            return entity.fields.get(name, ABSENT)
        raise RefusedError(f"The collection holds no entity to show what {name!r} is in it.")


class Cleared(Recorded, frozen=True, tag="cleared"):
    """The blank that a call leaves in a field which it does not send, as a PUT does."""

    kinds: ClassVar[tuple[Kind, ...]] = ("update",)

    @classmethod
    def suits(cls, name: str, write: Write) -> bool:
        return (write.replaces or write.changed(name)) and name not in write.members and is_blank(write.after(name))


class Removed(FieldRule, frozen=True, tag="removed"):
    """A field that goes when a PUT does not send it."""

    kinds: ClassVar[tuple[Kind, ...]] = ("update",)

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        if writes[0].replaces:
            yield cls()

    def apply(self, name: str, write: Write) -> Json:
        return ABSENT
