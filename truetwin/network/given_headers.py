"""The headers that a user adds to every call. No error here repeats what was given."""

import base64
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from truetwin.captures.scrubbing import MIN_FOLLOWED_LENGTH
from truetwin.errors import InputError
from truetwin.messages.http import Headers

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VALUE = re.compile(r"[\t -~]+")
_FRAMING = ("content-length", "transfer-encoding")


def given_headers(texts: Iterable[str]) -> Headers:
    """Each text is `Name: value` or `Name: env:VARIABLE`."""
    return tuple(_header(text, f"--header number {number}") for number, text in enumerate(texts, 1))


def _header(text: str, which: str) -> tuple[str, str]:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if not colon or not _NAME.fullmatch(name):
        raise InputError(f"{which} is no header. Write it as 'Name: value' or 'Name: env:VARIABLE'.")
    if name.lower() in _FRAMING:
        raise InputError(f"{which} gives the length of a body, which differs for each call. Leave it out.")
    if value.startswith("env:") and not (value := os.environ.get(value[4:].strip(), "").strip()):
        raise InputError(f"{which} names an environment variable that is not set, or is empty. Export it.")
    if not _VALUE.fullmatch(value):
        raise InputError(f"{which} has no value, or one that is not a line of ASCII. Check it.")
    return name.lower(), value


def secrets_in(headers: Headers) -> list[str]:
    """What a server may echo. A very short text cannot be told from data, so it is not searched for."""
    return [it for name, value in headers for it in _parts(name, value) if len(it) >= MIN_FOLLOWED_LENGTH]


def _parts(name: str, value: str) -> Iterator[str]:
    yield value
    scheme, _, credential = (part.strip() for part in value.partition(" "))
    if name == "cookie":
        yield from (pair.partition("=")[2].strip('" ') for pair in value.split(";"))
    elif " " not in credential:
        yield credential
    if scheme.lower() == "basic":
        with suppress(ValueError):
            pair = base64.b64decode(credential).decode()
            yield from (pair, pair.partition(":")[2])
