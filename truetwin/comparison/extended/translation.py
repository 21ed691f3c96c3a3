"""Rewriting a live request under the extended rules: only what is known to be an id, or was taken from an answer."""

import re
from collections.abc import Container

from msgspec.structs import replace

from truetwin.comparison.extended.knowledge import ANY_TYPE, Knowledge
from truetwin.comparison.extended.sites import (
    ENVELOPE_WORDS,
    declared_type,
    id_field_of,
    is_plural,
    label_of,
    type_in_text,
)
from truetwin.comparison.subject import Subject, noun_of_collection
from truetwin.comparison.text import tokens_of
from truetwin.comparison.translation import spelled_like, translate_request
from truetwin.messages.calls import Route
from truetwin.messages.http import Body, Exchange, Request
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import (
    PAGING_PARAMETERS,
    id_text,
    is_cursor_name,
    is_number_text,
    noun_of,
    singular,
    words_of,
)
from truetwin.values.pointers import Place, objects_in
from truetwin.values.urls import trimmed_segments

_OPERATOR_WORDS = frozenset(
    {"eq", "ne", "neq", "in", "nin", "not", "any", "all", "filter", "filters", "where", "and", "or", "contains"}
    | {"exact", "equals", "connect", "disconnect", "set"}
)
_EXPRESSION_WORDS = frozenset({"filter", "filters", "where", "q", "query", "search", "or", "and"})
_COMPARISON = re.compile(
    r"\b([A-Za-z_][\w.]*)(\s*(?:[=:!]=?|[\s.](?:eq|neq?|in)[\s.]|=in=)\s*[(\['\"]?)(\d+(?:\s*,\s*\d+)*)(?![\w.-])"
)
_OPERAND = re.compile(r"((?:not\.)?(?:eq|neq?|in)[.:]\(?)(\d+(?:,\d+)*)(\)?)")
_MIN_CARRIED_LENGTH = 8


class Carried:
    """Values that differed between two answers and that a client may send back: cursors, versions and clocks."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, str], str] = {}

    def note(self, name: str, live: str, env: str) -> None:
        self._values[self._key(name, live)] = env

    def of(self, name: str, live: str) -> str | None:
        return self._values.get(self._key(name, live))

    @staticmethod
    def _key(name: str, live: str) -> tuple[str, str]:
        """A short value, such as a version, could be anything, so it is carried only under its own name."""
        return "" if len(live) >= _MIN_CARRIED_LENGTH else "".join(words_of(name)[-1:]), live


class Translator:
    def __init__(self, known: Knowledge, carried: Carried, numbered: Container[str], subject: Subject) -> None:
        self._known = known
        self._carried = carried
        self._numbered = numbered
        """The types whose paths name an entity by its number, and not its id."""
        self._subject = subject

    def translate(self, exchange: Exchange, route: Route | None) -> Request | None:
        request, answer = exchange.request, exchange.response

        def in_path(collection: str, value: str) -> str | None:
            noun, is_last = (
                noun_of_collection(collection),
                len(trimmed_segments(collection)) + 1 == len(trimmed_segments(request.path)),
            )
            own = self._own_id(answer.body.value) if answer and answer.ok and is_last else None
            by_id = own == value if own else self._known.canonical(noun) not in self._numbered
            return self._known.expected(noun, value) if by_id or not is_number_text(value) else None

        translated = translate_request(request, route, in_path, self._in_query, lambda _, value: value)
        if request.body.kind == "json" and (body := self._in_json(request.body.value, ())) != request.body.value:
            translated = replace(translated or request, body=Body.of_json(body))
        headers = tuple((name, self._in_header(name, value)) for name, value in request.headers)
        return replace(translated or request, headers=headers) if headers != request.headers else translated

    def _own_id(self, value: Json) -> str | None:
        ids = (
            id_text(entity[field]) for _, entity in objects_in(value) if (field := id_field_of(entity, self._subject))
        )
        return next(ids, None)

    def _in_header(self, name: str, value: str) -> str:
        if not is_cursor_name(name):
            return value
        return self._carried.of("etag", value) or value.replace(
            inner := value.strip('"'), self._carried.of("version", inner) or inner
        )

    def _type_of(self, names: tuple[str, ...]) -> str | None:
        """The type whose ids stand under this name, after any operator: `filter[author][_in]` gives `author`."""
        words = [
            word
            for name in names
            for word in words_of(name)
            if word not in _OPERATOR_WORDS and not word.isdigit() and singular(word) not in ENVELOPE_WORDS
        ]
        if not words or names[-1].isdigit() or names[-1].lower() in PAGING_PARAMETERS:
            return None
        own = self._subject.noun
        if words in (["id"], ["ids"], ["keys"], ["pk"]):
            return own
        named = self._known.type_named("_".join(words[-4:])) or next(
            iter(self._known.fact("reference", names[-1])), None
        )
        if self._known.fact("literal", f"{own}.{names[-1]}"):
            return None
        return named or (f"{own}.{noun_of(names[-1])}" if words[-1] in ("id", "ids") else None)

    def _in_query(self, name: str, value: str) -> str | None:
        if value[:1] in ("{", "[") and (body := Body.of_text(value, "application/json")).kind == "json":
            changed = self._in_json(body.value, (name,))
            return dumps(changed) if changed != body.value else None
        if operand := _OPERAND.fullmatch(value):
            return operand[1] + self._in_text((name,), operand[2]) + operand[3]
        if not _EXPRESSION_WORDS.isdisjoint(words_of(name)[-1:]):
            value = _COMPARISON.sub(lambda found: found[1] + found[2] + self._in_text((found[1],), found[3]), value)
        return self._in_text((name,), value)

    def _in_json(self, value: Json, place: Place) -> Json:
        """A key may be an id. An `id` is of its object's declared type, and a pair's `value` goes by its key."""
        if type(value) is list:
            return [self._in_json(item, (*place, index)) for index, item in enumerate(value)]
        if type(value) is not dict:
            return self._in_body(place, value)
        declared, label = declared_type(value, place, self._known), label_of(value)
        places = {"id": declared and (f"{declared}_id",), "value": label and (*place, label)}
        holder = self._known.type_named(str(place[-1])) if place else None
        keys = [self._known.expected(holder or ANY_TYPE, key) or key for key in value]
        return {
            key: self._in_json(member, places.get(name) or (*place, name))
            for key, (name, member) in zip(keys if len(set(keys)) == len(value) else value, value.items(), strict=True)
        }

    def _in_body(self, place: Place, value: Json) -> Json:
        text, names = id_text(value), tuple(token for token in place if isinstance(token, str))
        if text is None:
            return value
        if self._subject.hint.is_bulk_id(place) or not names:
            names = ("id",)
        if type(value) is not str and is_plural(names[-1]) and type(place[-1]) is not int:
            return value  # A lone number under `comments` is a count.
        changed = self._in_text(names, text)
        return value if changed == text else spelled_like(value, changed)

    def _in_text(self, names: tuple[str, ...], text: str) -> str:
        known = self._known
        if carried := self._carried.of(names[-1], text):
            return carried
        parts = [part.strip() for part in text.split(",")]
        if all(map(is_number_text, parts)):
            type_name = self._type_of(names)
            return (
                re.sub(r"\d+", lambda found: known.expected(type_name, found[0]) or found[0], text)
                if type_name
                else text
            )
        if whole := known.expected(ANY_TYPE, text):
            return whole
        tokens, is_link = tokens_of(text), text.startswith(("/", "http://", "https://"))
        for index, token in enumerate(tokens):
            if not is_number_text(token):
                tokens[index] = (
                    known.expected(ANY_TYPE, token) if len(token) >= _MIN_CARRIED_LENGTH or len(parts) > 1 else None
                ) or token
            elif (
                is_link
                and (named := type_in_text("".join(tokens[:index]), known))
                and known.canonical(named) not in self._numbered
            ):
                tokens[index] = known.expected(named, token) or token
        return "".join(tokens)
