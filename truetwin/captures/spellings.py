"""Recognising declared secrets in the ways that a recording spells them."""

import html
import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from truetwin.captures.unpacking import Budget, inflate, is_compressed
from truetwin.errors import InputError
from truetwin.values.json_text import unescaped
from truetwin.values.jsonvalue import dumps
from truetwin.values.secrets import REDACTED

_ORIGIN = re.compile(r"(?:\b[A-Za-z]{2,5}:)?//[^/?#\s\"'<>]+")


def _spellings(text: str) -> Iterable[str]:
    yield from (text, dumps(text)[1:-1], html.escape(text), html.escape(text, quote=False))
    yield from (quote(text, safe="", errors="replace"), quote_plus(text, errors="replace"))


class Spellings:
    def __init__(self, values: Sequence[str]) -> None:
        spelled = sorted({it for value in values for it in _spellings(value)}, key=len, reverse=True)
        self._any = bool(values)
        self._exact = re.compile("|".join(map(re.escape, spelled)) or r"(?!)")
        self._lowered = {it.lower() for it in values}

    def replaced(self, text: str) -> str:
        hidden = self._exact.sub(REDACTED, text)
        return _ORIGIN.sub(lambda found: REDACTED if self._in_origin(found[0]) else found[0], hidden)

    def _in_origin(self, origin: str) -> bool:
        return REDACTED not in origin and self.in_any_case(origin)

    def in_any_case(self, text: str) -> bool:
        """For an origin or a header's name, whose case is lost on the way."""
        lower = text.lower()
        return any(it in lower for it in self._lowered)

    def in_text(self, text: str) -> bool:
        """As it stands, percent-encoded, with JSON's or HTML's escapes, or in a URL's origin in any case."""
        if not self._any:
            return False
        readings = {text, unquote(text), unquote_plus(text)} if "%" in text or "+" in text else {text}
        readings |= {unescaped(it) for it in readings if "\\" in it}
        readings |= {_without_entities(it) for it in readings if "&" in it}
        return any(self._exact.search(it) or any(map(self._in_origin, _ORIGIN.findall(it))) for it in readings)

    def in_bytes(self, data: bytes) -> bool:
        """They may be compressed."""
        if self._any and is_compressed(data):
            with suppress(zlib.error, InputError):
                data = inflate(data, Budget())
        return self.in_text(data.decode("utf-8", "replace"))


def _without_entities(text: str) -> str:
    try:
        return html.unescape(text)
    except ValueError:  # A character number of thousands of digits.
        return text
