"""The values that a request sends, wherever they stand: path, query, form, JSON body, GraphQL text and headers."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from truetwin.comparison.extended import words
from truetwin.comparison.extended.entities import declared_type, name_at, noun_of_member
from truetwin.comparison.translation import spelled_like
from truetwin.messages.http import Body, Request
from truetwin.values.forms import Field, form_fields, is_urlencoded, query_fields
from truetwin.values.jsonvalue import Json, dumps, member, well_formed
from truetwin.values.names import id_text, is_cursor_name, is_paging_name, noun_of_path, words_of
from truetwin.values.pointers import Place
from truetwin.values.urls import decode_segment, encode_query_part, encode_segment, path_of, segments_of

_SILENT = words.OPERATORS | {"data", "attributes", "relationships", "payload"}
_EXPRESSION_NAMES = frozenset({"filter", "filters", "where", "q", "query", "search", "or", "and"})
_COMPARISON = re.compile(
    r"\b([A-Za-z_][\w.]*)(\s*(?:[=:!]=?|[\s.](?:eq|neq?|in)[\s.]|=in=)\s*[(\['\"]?)(\d+(?:\s*,\s*\d+)*)(?![\w.-])"
)
_OPERAND = re.compile(r"((?:not\.)?(?:eq|neq?|in)[.:]\(?)(\d+(?:,\d+)*)(\)?)")
_SUFFIXED = re.compile(r"(\d+|[\w-]{16,})(\.[a-z]{2,5}|:[a-zA-Z]+)")
_GRAPHQL_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\$?\w+(?:\s*:)?(?:\.\d+)?|[(){}]')


class Slot(NamedTuple):
    """A place in a request. Two requests that are built alike have the same slots."""

    place: Place
    name: str
    """Without operators and wrappers: `filter[author][_in]` gives `author`. For a path, the noun before it."""
    noun: str
    """What the call, or the GraphQL field, is about."""
    is_counted: bool = False
    """Whether it is a lone JSON number, which under a plural name is a count."""

    @property
    def in_path(self) -> bool:
        return self.place[0] == "path"


Change: TypeAlias = Callable[[Slot, str], str]


def split_suffix(segment: str) -> tuple[str, str]:
    """`5.json` and `5:cancel` name the entity 5."""
    found = _SUFFIXED.fullmatch(segment)
    return (found[1], found[2]) if found else (segment, "")


def sent_values(request: Request, noun: str) -> list[tuple[Slot, str]]:
    """Each value as text, and each item of a list of numbers by itself."""
    sent: list[tuple[Slot, str]] = []

    def collect(slot: Slot, text: str) -> str:
        parts = text.split(",") if text.replace(",", "").isdigit() else [text]
        sent.extend((slot, well_formed(part)) for part in parts if part)
        return text

    rewritten(request, noun, collect)
    return sent


def rewritten(request: Request, noun: str, change: Change) -> Request:
    """The request with each value changed. Only what changes is spelled anew."""
    rewriter = _Rewriter(noun, change)
    headers = tuple(
        (name, change(Slot(("header", name), name, noun), value) if is_cursor_name(name) else value)
        for name, value in request.headers
    )
    query = request.query and rewriter.in_fields(request.query, list(query_fields(request.query)), "query", True)
    return replace(
        request, path=rewriter.in_path(request.path), query=query, headers=headers, body=rewriter.in_body(request)
    )


def _name_of(names: Sequence[str]) -> str:
    """From the names on the way to a value, the last that says something. A bare `id` takes the one before it."""
    if names and is_paging_name(names[-1]):
        return names[-1]
    spelled = ([word for word in words_of(name) if word not in _SILENT and not word.isdigit()] for name in names)
    telling = [found for found in spelled if found]
    if not telling or telling == [["keys"]]:
        return "id"
    is_bare_id = not words.without_id("_".join(telling[-1]))
    return "_".join(word for found in telling[-2 if is_bare_id else -1 :] for word in found)


class _Rewriter:
    def __init__(self, noun: str, change: Change) -> None:
        self._noun = noun
        self._change = change

    def in_path(self, path: str) -> str:
        segments = segments_of(path)
        decoded = [decode_segment(segment) for segment in segments]
        for index, segment in enumerate(decoded):
            value, suffix = split_suffix(segment)
            noun = noun_of_path("/".join(decoded[:index]))
            changed = self._change(Slot(("path", index), noun, self._noun), value)
            if changed != value:
                segments[index] = encode_segment(changed + suffix)
        return path_of(segments)

    def in_body(self, request: Request) -> Body:
        body = request.body
        if body.kind == "text":
            fields, escaped = (
                form_fields(body.text, request.content_type),
                is_urlencoded(body.text, request.content_type),
            )
            return replace(body, text=self.in_fields(body.text, fields, "body", escaped))
        if body.kind != "json":
            return body
        if type(query := member(body.value, "query")) is str and "{" in query:
            changed = self._in_graphql(body.value)
        else:
            changed = self._in_json(body.value, ("body",), (), self._noun)
        return body if changed == body.value else Body.of_json(changed)

    def in_fields(self, text: str, fields: Sequence[Field], part: str, escaped: bool) -> str:
        pieces, done = [], 0
        for field in fields:
            changed = self._in_field((part, field.name), field.name, field.value)
            if changed != field.value:
                pieces += [text[done : field.start], encode_query_part(changed) if escaped else changed]
                done = field.end
        return "".join([*pieces, text[done:]])

    def _in_field(self, place: Place, name: str, value: str) -> str:
        if value[:1] in ("{", "[") and (body := Body.of_text(value, "application/json")).kind == "json":
            changed = self._in_json(body.value, place, (name,), self._noun)
            return value if changed == body.value else dumps(changed)
        if operand := _OPERAND.fullmatch(value):
            return operand[1] + self._in_text(place, (name,), self._noun, operand[2]) + operand[3]
        return self._in_text(place, (name,), self._noun, value)

    def _in_text(self, place: Place, names: Sequence[str], noun: str, text: str, is_counted: bool = False) -> str:
        def in_comparison(found: re.Match[str]) -> str:
            slot = Slot((*place, found[1]), _name_of([found[1]]), noun)
            return found[1] + found[2] + self._change(slot, found[3])

        if names and words.last_word(names[-1]) in _EXPRESSION_NAMES:
            text = _COMPARISON.sub(in_comparison, text)
        return self._change(Slot(place, _name_of(names), noun, is_counted), text)

    def _in_json(self, value: Json, place: Place, names: tuple[str, ...], noun: str) -> Json:
        if type(value) is list:
            return [self._in_json(item, (*place, index), names, noun) for index, item in enumerate(value)]
        if type(value) is dict:
            return self._in_object(value, place, names, noun)
        if (text := id_text(value)) is None:
            return value
        changed = self._in_text(place, names, noun, text, type(value) is not str and type(place[-1]) is not int)
        return value if changed == text else spelled_like(value, changed)

    def _in_object(self, value: dict[str, Json], place: Place, names: tuple[str, ...], noun: str) -> Json:
        """A key may be an id too, and an `id` is of its object's declared type."""
        declared = declared_type(value, place)
        changed = {}
        for position, (name, inner) in enumerate(value.items()):
            key = name
            if not name.isalpha():
                key = self._change(Slot((*place, position), _name_of(names), noun), name)
            inner_names = (declared, name) if declared and name == "id" else (*names, name_at((name,), value))
            if name == "id" and "jsonrpc" in value:
                inner_names = ("call_number",)
            changed[key] = self._in_json(inner, (*place, name), inner_names, noun)
        return changed if len(changed) == len(value) else value

    def _in_graphql(self, body: dict[str, Json]) -> Json:
        """A variable goes by the argument that it is given to, and an `id` by the field that takes it."""
        query, noun = body["query"], self._noun
        uses: dict[str, tuple[tuple[str, ...], str]] = {}
        open_names: list[str] = []
        argument, in_arguments = "", False
        pieces, done = [], 0
        for position, found in enumerate(_GRAPHQL_TOKEN.finditer(query)):
            token = found[0]
            if token in "()":
                in_arguments, open_names = token == "(", []
            elif not in_arguments:
                noun = noun_of_member(token) or noun
            elif token in "{}":
                open_names = [*open_names, argument] if token == "{" else open_names[:-1]
            elif token.endswith(":"):
                argument = token.rstrip(": ")
            elif token.startswith("$"):
                uses[token[1:]] = (*open_names, argument), noun
            elif token[0] == '"' or token.isdigit():
                value = token.strip('"')
                changed = self._in_text(("body", "query", position), (*open_names, argument), noun, value)
                pieces += [query[done : found.start()], token.replace(value, changed) if value else token]
                done = found.end()
        rewritten_body = body | {"query": "".join([*pieces, query[done:]])}
        if type(variables := body.get("variables")) is dict:
            rewritten_body["variables"] = {
                name: self._in_json(value, ("body", "variables", name), *uses.get(name, ((name,), self._noun)))
                for name, value in variables.items()
            }
        return rewritten_body
