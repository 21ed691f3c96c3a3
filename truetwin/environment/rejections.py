"""The application's own errors, with this call's id, member or value in place of the recorded one."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from truetwin.environment.state import Address, State
from truetwin.messages.base import Frozen
from truetwin.messages.http import Body, Response
from truetwin.values.jsonvalue import Json, is_scalar, same
from truetwin.values.names import id_text, is_identifier_field

CONFLICT_STATUSES = (409, 412)


class Rejection(Frozen, frozen=True):
    """A write that the application turns down, because a member is missing, its value is taken, or it names no entity."""

    cause: Literal["missing", "duplicate", "dangling"]
    member: str
    ordinal: int
    recorded_member: str
    recorded_value: Json = None
    collection: str | None = None
    """The one collection in which it is known to hold."""
    words: tuple[tuple[str, str], ...] = ()
    """For another type's error: its collection's name, and this one's."""
    parent: str = ""
    """For `dangling`: the type whose id the member must be."""

    def applies(self, members: Mapping[str, Json], address: Address, state: State) -> bool:
        if self.collection not in (None, address.collection):
            return False
        if self.cause == "missing":
            return members.get(self.member, "") in ("", None)
        sent, held = members.get(self.member), state.collection(address.collection)
        if self.cause == "dangling":
            return (key := id_text(sent)) is not None and not state.with_id(key, self.parent)
        return sent is not None and any(
            same(it.fields.get(self.member), sent) for it in held.values() if it.id != address.id
        )


def mentions(text: str, word: str) -> bool:
    return bool(word) and _whole(word).search(text) is not None


def _whole(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?<!\d\.){re.escape(word)}(?![^\W_])(?!\.\d)")


def filled_in(response: Response, words: Mapping[str, str], echoed: tuple[Json, Json] = (None, None)) -> Response:
    """Each recorded word gives way to the new one. An error that quotes the whole request quotes the new one."""
    patterns = [(_whole(old), new) for old, new in words.items() if old and old != new]

    def changed(value: Json, name: str) -> Json:
        if not is_scalar(value):
            if value and same(value, echoed[0]):
                return echoed[1]
            if type(value) is list:
                return [changed(item, name) for item in value]
            return {words.get(key, key): changed(member, key) for key, member in value.items()}
        if type(value) is int and is_identifier_field(name):
            new = words.get(id_text(value) or "", "")
            return int(new) if new.isascii() and new.isdigit() and len(new) < 100 else value
        for pattern, new in patterns if type(value) is str else ():
            value = pattern.sub(new.replace("\\", "\\\\"), value)
        return value

    body = response.body
    if body.kind == "json" and not same(value := changed(body.value, ""), body.value):
        return replace(response, body=Body.of_json(value))
    if body.kind == "text":
        return replace(response, body=Body.of_text(changed(body.text, ""), None))
    return response
