"""Recognising secrets in the ways that a recording spells them."""

import html
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from truetwin.captures.unpacking import Budget, inflate, is_compressed
from truetwin.errors import InputError
from truetwin.values.json_text import spliced, unescaped
from truetwin.values.jsonvalue import dumps
from truetwin.values.secrets import REDACTED

_ORIGIN = re.compile(r"(?:\b[A-Za-z]{2,5}:)?//[^/?#\s\"'<>]+")
_RUN = re.compile(r"[A-Za-z0-9]+")
_ESCAPE = re.compile(r"%(?:25)*[0-9A-Fa-f]{2}|\\(?:u[0-9A-Fa-f]{4}|.)|&#?\w{1,8};|\+")
_BACKSLASHES = r"(?:\\|%5c){1,7}"
_WORD_START = r"(?:(?<![A-Za-z0-9])(?<!REDACTED_)|(?<=%[0-9A-Fa-f]{2})|(?<=%25[0-9A-Fa-f]{2})|(?<=\\[nrt])|(?<=\\u[0-9A-Fa-f]{4}))"
_FEW_VALUES = 32
"""Up to here, a search for each value is quicker than splitting the text."""
_TELLING_RUN_LENGTH = 6
_UNMISTAKABLE_LENGTH = 16


def _spellings(text: str) -> Iterable[str]:
    yield from (text, dumps(text)[1:-1], html.escape(text), html.escape(text, quote=False))
    yield from (quote(text, safe="", errors="replace"), quote_plus(text, errors="replace"))


class SecretSpellings:
    def __init__(self, values: Sequence[str]) -> None:
        spelled = sorted({text for value in values for text in _spellings(value)}, key=len, reverse=True)
        self._any = bool(values)
        self._exact = re.compile("|".join(map(re.escape, spelled)) or r"(?!)")
        self._lowered = set(map(str.lower, values))

    def replaced(self, text: str) -> str:
        hidden = self._exact.sub(REDACTED, text)
        return _ORIGIN.sub(lambda found: REDACTED if self._in_origin(found[0]) else found[0], hidden)

    def _in_origin(self, origin: str) -> bool:
        return REDACTED not in origin and self.in_any_case(origin)

    def in_any_case(self, text: str) -> bool:
        """For an origin or a header's name, whose case is lost on the way."""
        lower = text.lower()
        return any(value in lower for value in self._lowered)

    def in_text(self, text: str) -> bool:
        """As it stands, percent-encoded, with JSON's or HTML's escapes, or in a URL's origin in any case."""
        if not self._any:
            return False
        readings = {text, unquote(text), unquote_plus(text)} if "%" in text or "+" in text else {text}
        readings |= {unescaped(reading) for reading in readings if "\\" in reading}
        readings |= {_without_entities(reading) for reading in readings if "&" in reading}
        return any(
            self._exact.search(reading) or any(map(self._in_origin, _ORIGIN.findall(reading))) for reading in readings
        )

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


def _any_spelling(char: str) -> str:
    """A pattern for one character as URLs, JSON and HTML write it, also when one is nested in another."""
    if char.isascii() and char.isalnum():
        return char
    data = char.encode("utf-8", "surrogatepass")
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25){{0,3}}{byte:02x}" for byte in data),
        "".join(rf"{_BACKSLASHES}u{unit}" for unit in units),
        f"&#0{{0,3}}{ord(char)};|&#x0{{0,3}}{ord(char):x};",
        *(re.escape(escape) for escape in (dumps(char)[1:-1], html.escape(char)) if escape != char),
        *([r"\+|%2b"] if char == " " else []),
        *([rf"{_BACKSLASHES}(?:{re.escape(char)}|%{ord(char):02x})"] if char in '/"' else []),
    ]
    return f"(?:(?i:{'|'.join(escapes)})|{re.escape(char)})"


class Occurrences:
    """Replaces any number of values wherever they show, in a time that does not grow with their number.

    Each value is filed under one of its runs of letters and digits, which no escaping changes.
    """

    def __init__(self) -> None:
        self._by_run: dict[str, list[str]] = {}
        self._patterns: dict[str, re.Pattern[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_run)

    def add(self, value: str) -> None:
        runs = _RUN.findall(value)
        telling = [run for run in runs if len(run) >= _TELLING_RUN_LENGTH] or runs
        run = min(telling, key=lambda run: (len(self._by_run.get(run, ())), -len(run)), default="")
        self._by_run.setdefault(run, []).append(value)

    def candidates(self, text: str) -> list[str]:
        """The values that the text may hold."""
        if len(self._by_run) <= _FEW_VALUES:
            runs = [run for run in self._by_run if run in text]
        else:
            shown = ("", *_RUN.findall(text), *(_RUN.findall(_ESCAPE.sub(" ", text)) if _ESCAPE.search(text) else ()))
            runs = [run for run in dict.fromkeys(shown) if run in self._by_run]
        return [value for run in runs for value in self._by_run[run]]

    def replaced(self, text: str, replacement: Callable[[str], str]) -> str:
        for value in sorted(self.candidates(text), key=len, reverse=True):
            if len(value) >= _UNMISTAKABLE_LENGTH and value in text:
                text = text.replace(value, replacement(value))
            if len(value) < _UNMISTAKABLE_LENGTH or (
                (not value.isalnum() or not value.isascii()) and _ESCAPE.search(text)
            ):
                spans = [found.span() for found in self._pattern(value).finditer(text)]
                text = spliced(text, spans, replacement(value)) if spans else text
        return text

    def _pattern(self, value: str) -> re.Pattern[str]:
        """A short value must not be part of a longer word."""
        if value not in self._patterns:
            pattern = "".join(map(_any_spelling, value))
            is_short = len(value) < _UNMISTAKABLE_LENGTH
            self._patterns[value] = re.compile(f"{_WORD_START}{pattern}(?![A-Za-z0-9])" if is_short else pattern)
        return self._patterns[value]
