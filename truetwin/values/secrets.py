"""Which headers and names hold credentials, and how a report hides them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote_plus

from truetwin.values.forms import multipart_fields, place_of
from truetwin.values.json_text import spliced, value_end
from truetwin.values.jsonvalue import Json

MASK = "***"
"""Stands for a credential-named value in a report. The value itself was compared."""

REDACTED_MARK = "[REDACTED:"
REDACTED = f"{REDACTED_MARK}declared]"
"""Stands for a value that was removed. Browser scenarios mark theirs in the same form."""
_ESCAPED_CAPITAL_OR_SIGN = re.compile(r"\\u00(?:[45]|3[aA])")

CREDENTIAL_NAMES = frozenset(
    {"password", "passwd", "passphrase", "newpassword", "oldpassword", "currentpassword", "secret", "clientsecret"}
    | {"secretkey", "privatekey", "apikey", "apisecret", "apitoken", "accesskey", "token", "accesstoken", "authtoken"}
    | {"refreshtoken", "idtoken", "sessiontoken", "privatetoken", "csrftoken", "jwt", "otp", "authorization", "cookie"}
)
"""Whole names, in lower case and without the `_` or `-` between their words."""

_CREDENTIAL_HEADERS = frozenset(
    {"authorization", "proxy-authorization", "cookie", "cookie2", "set-cookie", "set-cookie2"}
)
_CREDENTIAL_HEADER_ENDINGS = ("authorization", "api-key", "apikey", "secret", "password", "-token", "-auth", "-jwt")
_PARAMETER = re.compile(r"((?<![\w%\[\].-])([\w%\[\].-]{1,80})=)[^&#\s?\"]+")
_MEMBER = re.compile(r'"([\w\[\]-]{1,80})"\s*:\s*(?=[\[{\d-]|"[^"])')
_CURSOR_HEADER_WORDS = ("page", "next", "continuation")


@lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    """A leading `_` is kept, since it marks a framework's own parameter, such as a paging `_token`."""
    return (name[:1] + name[1:].replace("_", "").replace("-", "")).lower() in CREDENTIAL_NAMES


@lru_cache(maxsize=4096)
def is_credential_field(name: str) -> bool:
    """For a form's field, any part of whose name may be one: `user[password]`, `token[]`."""
    return any(type(part) is str and is_credential_name(part) for part in place_of(name))


def passes_a_credential(place: Iterable[str | int]) -> bool:
    """Whether a member on the way to a value has a credential's name."""
    return any(type(token) is str and is_credential_field(token) for token in place)


def may_name_a_credential(text: str) -> bool:
    """A quick test that most texts fail."""
    return any(map(text.lower().__contains__, ("pass", "secret", "token", "key", "jwt", "otp", "authoriz", "cookie")))


def may_hold_a_mark(json_text: str) -> bool:
    """A quick test for a redacted value, of which JSON may escape any character."""
    return REDACTED_MARK in json_text or ("\\" in json_text and _ESCAPED_CAPITAL_OR_SIGN.search(json_text) is not None)


def is_redacted(value: Json) -> bool:
    return type(value) is str and REDACTED_MARK in value


@lru_cache(maxsize=4096)
def is_credential_header(name: str) -> bool:
    """For a header name in lower case."""
    if name in _CREDENTIAL_HEADERS or is_credential_name(name):
        return True
    return name.endswith(_CREDENTIAL_HEADER_ENDINGS) and not any(word in name for word in _CURSOR_HEADER_WORDS)


def masked(value: Json) -> Json:
    """The value with every credential-named member hidden, in its strings too."""
    if type(value) is dict:
        return {name: MASK if is_credential_field(name) else masked(member) for name, member in value.items()}
    if type(value) is list:
        return [masked(item) for item in value]
    return masked_text(value) if type(value) is str else value


def masked_text(text: str) -> str:
    """Hides credential-named fields of a URL or form, and members of JSON that is held as text."""
    if "=" not in text and '"' not in text:
        return text

    def hidden(found: re.Match[str]) -> str:
        return found[1] + MASK if is_credential_field(unquote_plus(found[2])) else found[0]

    parts = ((it.start, it.end) for it in multipart_fields(text) if it.value and is_credential_field(it.name))
    text = spliced(text, parts, MASK)
    return _PARAMETER.sub(hidden, spliced(text, _credential_members(text), f'"{MASK}"'))


def masked_part(part: str, text: str) -> str:
    """A piece that was taken from a text, hidden unless the masked text still shows it wherever it stood."""
    hidden = masked_text(text)
    return part if hidden == text or 0 < text.count(part) <= hidden.count(part) else MASK


def _credential_members(text: str) -> Iterator[tuple[int, int]]:
    at = 0
    while found := _MEMBER.search(text, at):
        at = found.end()
        if is_credential_field(found[1]):
            at = value_end(text, at)
            yield found.end(), at
