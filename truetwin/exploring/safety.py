"""What may be called on someone's server, and which entities a write may name."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from truetwin.exploring.patterns import PARAMETER, CallPattern, Signature, as_text, members_of, name_at, names_of
from truetwin.values import vocabulary
from truetwin.values.names import words_of
from truetwin.values.pointers import Place
from truetwin.values.secrets import is_credential_name

_NAMED_PARAMETER = re.compile(r"\{[^/{}]*\}")


class Permissions(NamedTuple):
    allow_writes: bool = False
    can_reset: bool = False
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


def _spellings(signature: Signature, path: str | None = None) -> tuple[str, ...]:
    """What a user may call a tool, or one call of it."""
    path = signature.path if path is None else path
    own = (signature.operation, signature.operation.rpartition(".")[2]) if signature.operation else ()
    return *own, *(start + end for start in ("", f"{signature.method} ") for end in (path, path.rstrip("/")))


def _plain(route: str) -> str:
    method, space, path = route.strip().partition(" ")
    return _NAMED_PARAMETER.sub(PARAMETER, f"{method.upper()} {path.strip()}" if space else method)


def covers(route: str, signature: Signature, path: str | None = None) -> bool:
    """A route may have `*`, and covers those below it."""
    globs = (_plain(route), _plain(route).rstrip("/") + "/*")
    return any(fnmatchcase(name, glob) for name in _spellings(signature, path) for glob in globs)


def names(route: str, signature: Signature) -> bool:
    """Only by its whole name: a `*` could let in what nobody meant."""
    return _plain(route) in _spellings(signature)[: 2 if signature.operation else None]


def is_password(name: str) -> bool:
    return is_credential_name(name) and "pass" in name.lower()


class Safety:
    def __init__(self, permissions: Permissions, patterns: Sequence[CallPattern]) -> None:
        self.permissions = permissions
        allowed = [pattern for pattern in patterns if pattern.examples and not self._objection_by_name(pattern)]
        deletes = (pattern for pattern in allowed if pattern.effect == "delete" and pattern.source != "guessed")
        self.deletable = {
            pattern.keys[pattern.target].kind for pattern in deletes if pattern.target and not _selects(pattern)
        }
        self.makeable: set[str] = set()
        creates = [pattern for pattern in allowed if pattern.effect == "create"]
        for _ in creates:  # A kind may need another that is found later.
            self.makeable |= {pattern.kind for pattern in creates if not self.objection(pattern)}

    def is_included(self, pattern: CallPattern) -> bool:
        return any(names(route, pattern.signature) for route in self.permissions.include)

    def excludes(self, signature: Signature, path: str | None = None) -> bool:
        return any(covers(route, signature, path) for route in self.permissions.exclude)

    def objection(self, pattern: CallPattern) -> str | None:
        """Why it is never called, whatever the application answers."""
        if objection := self._objection_by_name(pattern):
            return objection
        if pattern.effect == "read" or self.permissions.can_reset:
            return None
        if pattern.effect != "create" and pattern.target is None:
            is_wanted = self.is_included(pattern) and pattern.effect != "delete" and not pattern.keys
            return None if is_wanted else "names no entity, so it could change any"
        if pattern.effect != "create" and _selects(pattern):
            return "selects by a condition, so it could change any entity"
        needed = (place for place in members_of(pattern.base) if place in pattern.keys)
        if any(
            pattern.keys[place].kind not in self.makeable and not self.may_refer(pattern, place) for place in needed
        ):
            return "could change an entity of a type that the run cannot make"
        return None

    def _objection_by_name(self, pattern: CallPattern) -> str | None:
        if self.excludes(pattern.signature):
            return "excluded"
        if pattern.effect != "read" and not self.permissions.allow_writes:
            return "writes, and needs --allow-writes"
        if pattern.is_opaque:
            return "has a request in which ids and names cannot be replaced"
        danger = None if self.is_included(pattern) else danger_of(pattern)
        return danger and f"looks like {danger}, and needs --include"

    def may_refer(self, pattern: CallPattern, place: Place) -> bool:
        """Whether a write may name, at this place, an entity that the run did not make.

        Only a parent or a plain reference may: one that the run's own entity holds, and that goes when that does.
        """
        if self.permissions.can_reset:
            return True
        if place == pattern.target or pattern.keys[place].kind in self.makeable:
            return False
        if place[0] == "path" and pattern.effect != "create":
            return True
        is_link = not vocabulary.RELATION_WORDS.isdisjoint(pattern.signature.last_words)
        is_listed = place[0] != "path" and (int in map(type, place) or name_at(place).endswith("s"))
        is_plain = pattern.effect == "create" or (pattern.effect == "update" and is_plain_update(pattern))
        return is_plain and pattern.kind in self.deletable and not (pattern.changes_others or is_link or is_listed)


def is_plain_update(pattern: CallPattern) -> bool:
    """One that sets members of its entity, and is no action."""
    signature = pattern.signature
    return pattern.effect == "update" and (signature.ends_in_key or signature.verb in ("update", "edit", "patch"))


def danger_of(pattern: CallPattern) -> str | None:
    members = {
        place: value for call in pattern.examples + pattern.failures for place, value in members_of(call).items()
    }
    asked = {
        as_text(value).lower()
        for place, value in members.items()
        if name_at(place).lower() in vocabulary.PROCEDURE_NAMES
    }
    asked |= {name_at(place).lower() for place in members if place[0] == "query"}
    for danger, signs in vocabulary.DANGERS_TO_CALL.items():
        if not signs.isdisjoint(pattern.signature.words | asked):
            return danger
    if pattern.effect == "read":
        return None
    for danger, signs in vocabulary.DANGERS_TO_WRITE.items():
        if not signs.isdisjoint(pattern.signature.words):
            return danger
    if pattern.effect == "delete" and ("all" in pattern.signature.words or not pattern.keys):
        return "a delete-all"
    sets_password = any(is_password(name_at(place)) for place in members_of(pattern.base))
    return "a password or key change" if sets_password and pattern.effect != "create" else None


def is_selector(place: Place) -> bool:
    return any(not vocabulary.SELECTING_WORDS.isdisjoint(words_of(name)) for name in names_of(place))


def _selects(pattern: CallPattern) -> bool:
    """Whether anything beside its target could choose the entities of a write."""
    if pattern.target and pattern.target[0] == "path":
        return False
    return any(is_selector(place) for call in pattern.examples for place in members_of(call) if place != pattern.target)
