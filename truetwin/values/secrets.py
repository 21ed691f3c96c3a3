"""Which headers and names hold credentials, and how a report hides them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import unquote_plus

from truetwin.values.forms import multipart_fields, place_of
from truetwin.values.json_text import spliced, value_end
from truetwin.values.jsonvalue import Json
from truetwin.values.names import words_of
from truetwin.values.pointers import Place

MASK = "***"
"""Stands for a credential-named value in a report. The value itself was compared."""

REDACTED_MARK = "[REDACTED:"
REDACTED = f"{REDACTED_MARK}declared]"
"""Stands for a value that was removed. Browser scenarios mark theirs in the same form."""
UNMATCHED_PATH = "matches nothing, so it removed nothing; check its spelling"
"""How the warning of such a `--redact` path ends."""

_CREDENTIAL_ENDING = re.compile(
    r"(?:pass(?:word|wd|phrase|code)|secret|jwt|authorization|cookie|(?:secret|private|api|access)key"
    r"|(?:api|access|auth|refresh|session|private|bearer|csrf|xsrf)token)$"
    r"|^(?:(?:db|smtp|user|admin|new|old|current)?(?:pass|pwd)|t?otp|(?:id)?token|jsessionid|phpsessid)$"
)
_KEY_KINDS = (
    *("api", "access", "auth", "signing", "encryption", "master", "license", "licence", "subscription", "session"),
    *("app", "application", "account", "shared", "admin", "client", "consumer", "service", "secret", "private"),
)
_POSSIBLE_ENDING = re.compile(
    r"(?:tokens?|passwords|secrets|credentials?|signature|clientassertion|codeverifier|(?:recovery|backup)codes"
    rf"|(?:{'|'.join(_KEY_KINDS)})keys?)$|^(?:sig|auth|bearer|csrf|xsrf)$"
)
"""Both are for a name's words, joined in lower case."""
_FORM_WORDS = frozenset(
    {"confirmation", "confirm", "repeat", "again", "hash", "digest", "value", "plain", "text", "string", "raw", "pem"}
)
"""After a credential's name, these say which copy or form of it this is."""
_CONTINUATION_WORDS = frozenset(
    {"page", "paging", "pagination", "next", "prev", "previous", "continuation", "continue", "cursor", "marker"}
    | {"sync", "delta", "skip", "scroll", "batch", "resume", "start", "starting", "forward", "backward"}
)
_BOOKKEEPING_WORDS = frozenset({"idempotency", "client", "change", "lock", "version", "concurrency"})
"""A token of these kinds tells calls or versions apart, and opens nothing."""
_PUBLIC_KEY_WORDS = frozenset(
    {"idempotency", "websocket", "cache", "surrogate", "partition", "row", "routing", "sort", "object", "public"}
)
_LABEL_MEMBERS = ("name", "key", "field", "Name", "Key")
_CREDENTIAL_HEADER_ENDINGS = ("token", "key", "auth", "session", "signature", "csrf", "xsrf", "assertion")
CREDENTIAL_HINTS = {
    **dict.fromkeys(("pass", "pwd", "secret", "token", "jwt", "cookie", "credential", "sessid", "sessionid"), ""),
    **dict.fromkeys(("srf", "bearer", "assertion", "verifier", "codes", "otp"), ""),
    "key": "(?:" + "|".join(f"(?<={kind}key)" for kind in (*_KEY_KINDS, "%5f", "%2d")) + ")",
    "auth": "(?:oriz|[^a-z])",
    "sig": "(?:nature|[^a-z])",
}
"""Every name of a credential holds one of these, and then matches its pattern, once its words are joined."""
_HINT_PATTERNS = [re.compile((hint + rest).encode()) for hint, rest in CREDENTIAL_HINTS.items() if rest]
_PLAIN_HINTS = [hint.encode() for hint, rest in CREDENTIAL_HINTS.items() if not rest]

_PARAMETER = re.compile(r"((?<![\w%\[\].-])([\w%\[\].-]{1,80})=)[^&#\s?\"]+")
_MEMBER = re.compile(r'"([\w\[\]-]{1,80})"\s*:\s*(?=[\[{\d-]|"[^"])')


@lru_cache(maxsize=4096)
def _stem(name: str) -> str:
    """`newPassword2` and `new_password_confirmation` both give `newpassword`."""
    words = list(words_of(name))
    while words and (words[-1] in _FORM_WORDS or words[-1].isdigit()):
        words.pop()
    return "".join(words)


@lru_cache(maxsize=4096)
def is_continuation_name(name: str) -> bool:
    """`_token` is one, since a leading `_` marks a framework's own parameter."""
    return name == "_token" or not _CONTINUATION_WORDS.isdisjoint(words_of(name))


@lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    """Whether the name alone says that its value is a credential."""
    return name != "_token" and _CREDENTIAL_ENDING.search(_stem(name)) is not None


@lru_cache(maxsize=4096)
def may_be_a_credential_name(name: str) -> bool:
    """For a name such as `invite_token`, whose value is a credential if it looks made up."""
    stem = _stem(name)
    if is_continuation_name(name) or (stem.endswith("token") and not _BOOKKEEPING_WORDS.isdisjoint(words_of(name))):
        return False
    return _POSSIBLE_ENDING.search(stem) is not None and not stem.endswith(("pagetoken", "nexttoken", "skiptoken"))


@lru_cache(maxsize=4096)
def is_credential_field(name: str) -> bool:
    """For a form's field, any part of whose name may be one: `user[password]`, `token[]`."""
    return any(type(part) is str and is_credential_name(part) for part in place_of(name))


def inner_place(name: str, members: Mapping[str, Json]) -> Place:
    """A pair such as `{"name": "password", "value": ...}` is read as the member that it describes."""
    if name in ("value", "Value"):
        return *(members[label] for label in _LABEL_MEMBERS if type(members.get(label)) is str), name
    return place_of(name) if "[" in name else (name,)


def passes_a_credential(place: Iterable[str | int]) -> bool:
    """Whether a member on the way to a value has a credential's name."""
    return any(type(token) is str and is_credential_field(token) for token in place)


def may_name_a_credential(text: str) -> bool:
    """A quick test that most texts fail."""
    joined = text.encode("ascii", "ignore").lower().translate(None, b"_-. ")
    return any(map(joined.__contains__, _PLAIN_HINTS)) or any(pattern.search(joined) for pattern in _HINT_PATTERNS)


def unmatched_in_all(warnings_by_file: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """The warnings of the `--redact` paths that match in none of the files."""
    unmatched = [[warning for warning in warnings if warning.endswith(UNMATCHED_PATH)] for warnings in warnings_by_file]
    return tuple(sorted(set(unmatched[0]).intersection(*unmatched))) if unmatched else ()


def without_unmatched(warnings: Iterable[str]) -> tuple[str, ...]:
    return tuple(warning for warning in warnings if not warning.endswith(UNMATCHED_PATH))


def is_redacted(value: Json) -> bool:
    return type(value) is str and REDACTED_MARK in value


@lru_cache(maxsize=4096)
def is_credential_header(name: str) -> bool:
    """For a header name in lower case."""
    if is_credential_name(name):
        return True
    is_public = is_continuation_name(name) or not _PUBLIC_KEY_WORDS.isdisjoint(words_of(name))
    return _stem(name).endswith(_CREDENTIAL_HEADER_ENDINGS) and not is_public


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

    parts = (
        (field.start, field.end) for field in multipart_fields(text) if field.value and is_credential_field(field.name)
    )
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
