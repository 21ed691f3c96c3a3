"""Finding credentials by their names and shapes, in JSON, forms, URLs and text, however they are nested."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Protocol
from urllib.parse import quote, unquote, unquote_plus

from truetwin.captures.secrets.graph import GraphText, graph_text
from truetwin.values.forms import multipart_fields, place_of, query_fields
from truetwin.values.json_text import document_in, edited, unescaped
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import words_of
from truetwin.values.pointers import Place, last_name
from truetwin.values.secrets import (
    CREDENTIAL_HINTS,
    REDACTED_MARK,
    inner_place,
    is_continuation_name,
    is_credential_name,
    may_be_a_credential_name,
    may_name_a_credential,
)
from truetwin.values.stand_ins import STAND_IN, is_stand_in

MIN_OPAQUE_LENGTH = 12
"""Codes, slugs and words are mostly shorter, and issued tokens longer."""
MIN_NAMED_TOKEN_LENGTH = 8
"""A name such as `reset_token` makes a shorter value likely enough."""
MIN_SECRET_NUMBER = 1000
"""A PIN has four digits or more. A smaller number under a credential's name is a flag or a count."""
MAX_NESTED_TEXTS = 8
"""How many texts within texts are decoded. Real ones stop at three or four."""
GRAPH_QUERY = "query"
"""The member that holds a GraphQL document."""

_PART_WORDS = frozenset(
    {"value", "plain", "raw", "text", "data", "key", "hash", "first", "second", "new", "old", "current", "confirm"}
    | {"confirmation", "eq", "equals", "in", "set"}
)
"""Inside a member with a credential's name, these hold the credential, and others describe it."""
_REPEAT_WORDS = frozenset({"confirm", "confirmation", "repeat", "retype", "verify", "again"})
_ERROR_WORDS = frozenset({"error", "errors", "violations", "validation"})
_NO_VALUE = re.compile(
    r"\s*|true|false|null|none|undefined|yes|no|\w{0,8}[*•●]{3,}\w{0,4}|[\[<]?(?:filtered|redacted|hidden)[\]>]?", re.I
)
_OPAQUE = re.compile(r"(?=.*[0-9]|.*[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]|[a-z]{16}|[A-Z]{16})[!-~]+")
_LINK = re.compile(r"https?://\S+|/[a-z][a-z0-9_./-]*(?:\?\S*)?")
_ESCAPED_LETTER = re.compile(r"\\u00[4-7]")
_USERINFO_HINT = re.compile(r"/[^/@\s\"]*+@")
_FORM = re.compile(r"[\w.%\[\]$-]+=[^&\s;]*+(?>(?:&[^&\s;]*+)*)")
_JSON_LINE = re.compile(r"^(?:data: ?|[0-9]{0,9}|[\w$.]{1,80}\()([\[{].*[\]}])[);\r]*$", re.M)

_SIGN_IN = re.compile(r"(?:log_?[io]n|sign_?in|authenticate)(?=\"|\Z)", re.I)
_POSITIONAL_NAMES = ("params", "args")

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?>(?:[^-]|-(?!----))*)(?:-----END [A-Z ]{1,40}-----)?"
)
_JWT = re.compile(r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]*+")
_BEARER = re.compile(r"(?<=Bearer )[\w.~+/=-]++")
_USERINFO = re.compile(r"(?<=://)([^/?#\s\"'<>:]*+)(?::([^/?#\s\"'<>]*))?(?=@)|(?<=://)([^/?#\s\"'<>:@]++)(?=@)")
_QUERY = re.compile(r"(?<=[?#])[\w.%\[\]$-]{1,80}+[=&][^#\s\"<>\\]*(?<![)',.;])")
_TAG = re.compile(r"<(?:input|meta)\s[^<>]*+>", re.I)
_ATTRIBUTE = re.compile(r"""\s(name|value|content)=(["'])(.*?)\2""", re.I)
_ASSIGNMENT = re.compile(
    rf"(?:{'|'.join(sorted(CREDENTIAL_HINTS))})[\w\]-]{{0,30}}+(?P<named>)"
    r"""(?:["']?\s{0,3}[:=]\s{0,3}(?P<mark>["'])(?P<quoted>(?>(?:(?!(?P=mark))[^\\\n]|\\.)*))"""
    r"""|=(?P<bare>[^&#\s"'<>;\\]++)"""
    r"|(?: [^<>]{0,200}+)?>(?P<element>[^<>\n]++)(?=</)"
    r"|: (?P<line>[^\s\"'{\[]++)(?=\r?$))",
    re.I | re.M | re.A,
)
_NAME_END = re.compile(r"[\w\[\]-]*\Z")
_MAX_NAME_LENGTH = 80
_MAX_REMEMBERED_LENGTH = 200


class StandInTable(Protocol):
    """Where a finder's credentials go."""

    def replacement(self, value: str | int, name: str) -> str | int: ...

    def knows(self, value: str) -> bool: ...

    def note_cursor(self, value: str) -> None: ...


def is_opaque(text: str, min_length: int = MIN_OPAQUE_LENGTH) -> bool:
    """Whether a text looks made up by a machine."""
    return len(text) >= min_length and _OPAQUE.fullmatch(text) is not None and not _LINK.fullmatch(text)


def may_hold_a_credential(text: str) -> bool:
    """A quick test that most texts fail. Short ones, such as headers' values, recur often."""
    return _remembered_hint(text) if len(text) <= _MAX_REMEMBERED_LENGTH else _has_hint(text)


def _has_hint(text: str) -> bool:
    if may_name_a_credential(text) or "eyJ" in text or "%40" in text:
        return True
    if ("@" in text and _USERINFO_HINT.search(text)) or ('"method"' in text and _SIGN_IN.search(text)):
        return True
    return "\\u00" in text and _ESCAPED_LETTER.search(text) is not None


_remembered_hint = lru_cache(maxsize=8192)(_has_hint)


@lru_cache(maxsize=4096)
def _is_of_note(name: str) -> bool:
    """Whether any rule for a member's value goes by this name."""
    words = words_of(name)
    if is_credential_name(name) or may_be_a_credential_name(name) or is_continuation_name(name) or "[" in name:
        return True
    return _PART_WORDS.issuperset(words) or not _REPEAT_WORDS.isdisjoint(words)


def _may_have_parts(value: Json) -> bool:
    """Under a plain name, only a container or a text with parts can hold a credential."""
    if type(value) is str:
        return not value.isalnum() and may_hold_a_credential(value)
    return type(value) is dict or type(value) is list


def _naming(place: Place) -> str:
    """The name that says what a value is: `password` for /user/password/first, and `id` for /token/id."""
    for token in reversed(place):
        if type(token) is str and not _PART_WORDS.issuperset(words_of(token)):
            return token
    return ""


def _of_credentials(meanings: Iterable[tuple[str, Place]]) -> dict[str, Place]:
    """The names that stand for a credential, but for those that say so themselves."""
    return {
        name: place
        for name, place in meanings
        if not is_credential_name(name)
        and (is_credential_name(_naming(place)) or may_be_a_credential_name(_naming(place)))
    }


def _is_sign_in(members: dict[str, Json]) -> bool:
    """Whether this is the call of a remote procedure such as `auth.login`, and not of `get_last_login`."""
    method = members.get("method")
    return type(method) is str and _SIGN_IN.fullmatch(re.split(r"[./:]", method)[-1]) is not None


def _is_about_paging(place: Place) -> bool:
    return any(type(token) is str and is_continuation_name(token) for token in place)


def _is_about_errors(place: Place) -> bool:
    return any(type(token) is str and not _ERROR_WORDS.isdisjoint(words_of(token)) for token in place)


def _is_wording(text: str, name: str) -> bool:
    """A label, a sentence or a link, which an answer may hold under a credential's name."""
    words = words_of(text)
    is_phrase = " " in text and (text.endswith((".", "?", "!")) or not set(words).isdisjoint(words_of(name)))
    is_label = text[0].isupper() and words == words_of(name)
    return is_phrase or is_label or _LINK.fullmatch(text) is not None


class Finder:
    """Rewrites the parts of one message, with the table's replacement for each credential.

    In an answer, a credential's name may also stand over words about it. Where it mostly does, in an error or a
    script, the finder is `wary`: it takes only a value that is known or looks made up.

    A GraphQL document may give a credential another name, and so does a sign-in by a remote procedure. The finder
    notes these as it meets the request.
    """

    def __init__(self, table: StandInTable, is_answer: bool, wary: bool = False) -> None:
        self._table, self._is_answer, self._wary = table, is_answer, wary
        self._depth = 0
        self.variables: dict[str, Place] = {}
        self.aliases: dict[str, Place] = {}

    def for_answer(self, wary: bool) -> "Finder":
        finder = Finder(self._table, is_answer=True, wary=wary)
        finder.aliases = self.aliases
        return finder

    def may_find_in(self, text: str) -> bool:
        return bool(self.variables or self.aliases) or may_hold_a_credential(text)

    def value(self, value: Json, place: Place = ()) -> Json:
        """The same object, if it holds no credential."""
        if type(value) is dict:
            return self._object(value, place)
        if type(value) is list:
            items = [self.value(item, (*place, index)) for index, item in enumerate(value)]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else items
        if type(value) is str:
            changed = self._string(value, place)
            return value if changed == value else changed
        if type(value) is int and value >= MIN_SECRET_NUMBER and not is_stand_in(value):
            name = _naming(place)
            if is_credential_name(name) and not name.lower().endswith(("token", "pass")):
                return self._table.replacement(value, name)
        return value

    def _object(self, members: dict[str, Json], place: Place) -> Json:
        if not self._is_answer and _is_sign_in(members):
            members = self._sign_in(members)
        changes = {}
        meanings = self.aliases if self._is_answer else self.variables if place[-1:] == ("variables",) else {}
        for name, member in members.items():
            if name in meanings or _may_have_parts(member) or _is_of_note(name) or name == "variables":
                changed = self.value(member, place + (meanings.get(name) or inner_place(name, members)))
                if changed is not member:
                    changes[name] = changed
        return members | changes if changes else members

    def _sign_in(self, call: dict[str, Json]) -> dict[str, Json]:
        self.aliases["result"] = ("login_token",)
        for name in _POSITIONAL_NAMES:
            given = call.get(name)
            if type(given) is list and (hidden := self._positional(given)) != given:
                call = call | {name: hidden}
        return call

    def _positional(self, given: list[Json]) -> list[Json]:
        """Unless an object among them names the password, any text but the first may be it, as may a lone one."""
        if any(type(item) is dict and any(map(is_credential_name, item)) for item in given):
            return given
        texts = [index for index, item in enumerate(given) if type(item) is str]
        hidden = {index: self._string(given[index], ("password",)) for index in texts[1:] or texts}
        return [hidden.get(index, item) for index, item in enumerate(given)]

    def _string(self, text: str, place: Place) -> str:
        name, own_name = _naming(place), last_name(place)
        if self._is_credential(text, name, place):
            return str(self._table.replacement(text, name))
        if self._table.knows(text) and not _REPEAT_WORDS.isdisjoint(words_of(own_name)):
            return str(self._table.replacement(text, own_name))
        if is_continuation_name(own_name) and not _LINK.fullmatch(text):
            self._table.note_cursor(text)
        return self.text(text, place)

    def _is_credential(self, text: str, name: str, place: Place) -> bool:
        is_named = is_credential_name(name)
        if not is_named and not may_be_a_credential_name(name):
            return False
        if _NO_VALUE.fullmatch(text) or STAND_IN.fullmatch(text.rpartition(" ")[2]) or REDACTED_MARK in text:
            return False
        if self._table.knows(text):
            return True
        if name.lower() == "token" and _is_about_paging(place):
            self._table.note_cursor(text)
            return False
        is_list_data = name.lower() in ("token", "pass") and int in map(type, place[:-1]) and text.isalpha()
        if is_list_data or self._wary or (self._is_answer and _is_about_errors(place)):
            return is_opaque(text)
        if not is_named:
            return is_opaque(text, MIN_NAMED_TOKEN_LENGTH)
        return not (self._is_answer and _is_wording(text, name))

    def text(self, text: str, place: Place = ()) -> str:
        """For a text of any kind, which may be a document, a form, or prose with URLs in it."""
        if self._depth >= MAX_NESTED_TEXTS or not self.may_find_in(text):
            return text
        self._depth += 1
        try:
            return self._decoded(text, place)
        finally:
            self._depth -= 1

    def _decoded(self, text: str, place: Place) -> str:
        if (document := document_in(text)) is not None:
            changed = self.value(document, place)
            return text if changed is document else dumps(changed)
        if place[-1:] == (GRAPH_QUERY,) and (graph := graph_text(text)):
            return edited(text, sorted(self._graph_edits(text, graph)))
        if parts := list(multipart_fields(text)):
            edits = ((part.start, part.end, self._string(part.value, place + place_of(part.name))) for part in parts)
            return edited(text, edits)
        if _FORM.fullmatch(text):
            return self.form(text, place)
        pieces, at = [], 0
        for line in _JSON_LINE.finditer(text):
            if document_in(line[1]) is not None:
                pieces += [self._prose(text[at : line.start(1)], place), self.text(line[1], place)]
                at = line.end(1)
        return "".join(pieces) + self._prose(text[at:], place)

    def _graph_edits(self, text: str, graph: GraphText) -> Iterator[tuple[int, int, str]]:
        variables = _of_credentials(graph.variables)
        self.variables |= variables
        self.aliases |= _of_credentials(graph.aliases)
        for literal in graph.literals(variables):
            if (changed := self.value(literal.value, literal.place)) != literal.value:
                yield literal.start, literal.end, dumps(changed)
        for start, end in graph.comments():
            yield start, end, self._prose(text[start:end], ())

    def form(self, text: str, place: Place = ()) -> str:
        """For a query too. Only a value that changes is spelled anew."""
        edits = []
        for field in query_fields(text):
            value = unquote_plus(text[field.start : field.end], errors="surrogateescape")
            changed = self._string(value, place + place_of(field.name.removeprefix("amp;")))
            if changed != value:
                edits.append((field.start, field.end, quote(changed, safe="", errors="surrogateescape")))
        return edited(text, edits)

    def _prose(self, text: str, place: Place) -> str:
        if "PRIVATE KEY" in text:
            text = _PRIVATE_KEY.sub(self._replacing("private_key"), text)
        if "@" in text:
            text = _USERINFO.sub(self._userinfo, text)
        if "=" in text:
            text = _QUERY.sub(lambda found: self.form(found[0], (*place, "url")), text)
        if "<" in text:
            text = _TAG.sub(lambda found: self._tag(found[0], place), text)
        if "=" in text or ":" in text or "<" in text:
            text = edited(text, self._assignments(text, place))
        if "Bearer " in text:
            text = _BEARER.sub(self._replacing("bearer_token"), text)
        return _JWT.sub(self._replacing("jwt"), text)

    def _replacing(self, name: str) -> Callable[[re.Match[str]], str]:
        def replacement(found: re.Match[str]) -> str:
            is_secret = found[0].startswith("-----") or (is_opaque(found[0]) and not STAND_IN.search(found[0]))
            return str(self._table.replacement(found[0], name)) if is_secret else found[0]

        return replacement

    def _userinfo(self, found: re.Match[str]) -> str:
        """A user's name stays, unless it is itself a token."""
        user, password = found[1] or found[3] or "", found[2]
        if is_opaque(user) and not is_stand_in(user) and "%40" not in user and "@" not in user:
            user = str(self._table.replacement(unquote(user), "url_user"))
        if password and not is_stand_in(password) and not _NO_VALUE.fullmatch(password):
            password = str(self._table.replacement(unquote(password), "url_password"))
        return user if password is None else f"{user}:{password}"

    def _tag(self, tag: str, place: Place) -> str:
        attributes = {found[1].lower(): found for found in _ATTRIBUTE.finditer(tag)}
        name, value = attributes.get("name"), attributes.get("value") or attributes.get("content")
        if not name or not value:
            return tag
        return edited(tag, [(*value.span(3), self._string(value[3], place + place_of(name[3])))])

    def _assignments(self, text: str, place: Place) -> Iterator[tuple[int, int, str]]:
        """`name=value`, `name: "value"` and `<name>value</name>`, in text that cannot be parsed."""
        at = 0
        while found := _ASSIGNMENT.search(text, at):
            group, name_end = found.lastgroup or "", found.end("named")
            before = _NAME_END.search(text[max(0, name_end - _MAX_NAME_LENGTH) : name_end])
            spelled = before[0] if before else ""
            inner = place + place_of(spelled)
            value, name = unescaped(found[group]) if group == "quoted" else found[group], _naming(inner)
            is_markup = group == "element" and not text.endswith(("<", ":"), 0, name_end - len(spelled))
            is_word = group == "line" and value.isalpha() and not self._table.knows(value)
            is_syntax = group == "line" and place[-1:] == (GRAPH_QUERY,) and "{" in text
            if not (is_markup or is_word or is_syntax) and self._is_credential(value, name, inner):
                yield *found.span(group), str(self._table.replacement(value, name))
                at = found.end()
            else:
                at = found.start(group)
