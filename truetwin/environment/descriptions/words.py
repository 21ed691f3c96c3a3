"""Recorded names inside our sentences. Each is a short noun or stands in backticks, so none can pass for a sentence."""

import re
from collections.abc import Iterable

from truetwin.values.names import singular, words_of
from truetwin.values.pointers import Place
from truetwin.values.stand_ins import may_hold_a_stand_in
from truetwin.values.tokens import is_uuid

_PLAIN_NAME = re.compile(r"[$@]?[^\W\d][\w.:\[\]$-]{0,63}")
_MAX_STATED = 450
"""Characters. With our own sentences, a description stays within the 1,024 that some providers allow."""
_MAX_NOUN_WORDS = 2
_MAX_LISTED = 20
"""Names in one sentence. A call's answer shows the rest."""


def shortened(text: str) -> str:
    """A schema's own words on one line, up to the last sentence that fits."""
    text = " ".join(text.split())
    if len(text) > _MAX_STATED:
        text = text[:_MAX_STATED].rpartition(". ")[0] or text[:_MAX_STATED]
    return text if text.endswith((".", "!", "?")) or not text else f"{text}."


def is_plain(name: str) -> bool:
    return _PLAIN_NAME.fullmatch(name) is not None and not may_hold_a_stand_in(name) and not is_uuid(name)


def field_name(place: Place) -> str:
    """As an answer shows it: without the mark of a hidden field, or what tells a field's versions apart."""
    return ".".join(str(token).partition("#")[0].lstrip("@^") for token in place)


def code(name: str) -> str:
    return f"`{name}`" if is_plain(name) else "a field"


def listed(names: Iterable[str], joint: str = "and") -> str:
    """The plain ones, or the empty text if none is."""
    plain = [f"`{name}`" for name in dict.fromkeys(names) if is_plain(name)]
    return series(plain if len(plain) <= _MAX_LISTED else [*plain[:_MAX_LISTED], "more"], joint)


def series(parts: list[str], joint: str = "and") -> str:
    return f"{', '.join(parts[:-1])} {joint} {parts[-1]}" if parts[1:] else "".join(parts)


def noun(type_name: str) -> str:
    words = [word for word in words_of(type_name) if not word.isdigit()]
    if not words or len(words) > _MAX_NOUN_WORDS:
        return f"`{type_name}` item" if words and is_plain(type_name) else "item"
    last = re.sub(r"(?<=ss|us|sh|ch|ox)es$", "", words[-1])
    return " ".join([*words[:-1], last if last.endswith(("us", "is")) else singular(last)])


def one(type_name: str) -> str:
    spoken = noun(type_name)
    return f"{'an' if re.match(r'`?([aeio]|u[^sn])', spoken) else 'a'} {spoken}"


def several(type_name: str) -> str:
    spoken = noun(type_name)
    if re.search(r"[^aeiou]y$", spoken):
        return f"{spoken[:-1]}ies"
    return spoken + ("es" if spoken.endswith(("s", "sh", "ch", "x")) else "s")
