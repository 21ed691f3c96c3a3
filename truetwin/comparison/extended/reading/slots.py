"""The values that a request sends, wherever they stand: path, query, form, JSON body, GraphQL text and headers."""

import base64
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.documents import ArgumentUse, DocumentValues, document_of
from truetwin.comparison.extended.reading.entities import ValueHolder, declared_type, name_at
from truetwin.comparison.extended.reading.envelopes import RPC_ARGUMENTS, is_rpc_call
from truetwin.comparison.extended.reading.shapes import global_id_of
from truetwin.comparison.pairing import spelled_like
from truetwin.messages.http import Body, Request
from truetwin.values import vocabulary
from truetwin.values.forms import Field, form_fields, is_urlencoded, multipart_fields, query_fields
from truetwin.values.jsonvalue import Json, dumps, well_formed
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
_INFIX_OPERATORS = (*vocabulary.OPERATORS, "not in", "child_of", "parent_of")


class RequestSlot(NamedTuple):
    """A place in a request. Two requests that are built alike have the same slots."""

    place: Place
    name: str
    """Without operators and wrappers: `filter[author][_in]` gives `author`. For a path, the noun before it."""
    noun: str
    """What the call, or the GraphQL field, is about."""
    is_counted: bool = False
    """Whether it is a lone JSON number, which under a plural name is a count."""
    is_wrapped: bool = False
    """Whether it is the key inside a global id, whose type is then its name."""

    @property
    def in_path(self) -> bool:
        return self.place[0] == "path"


Rewrite: TypeAlias = Callable[[RequestSlot, str], str]


def split_suffix(segment: str) -> tuple[str, str]:
    """`5.json` and `5:cancel` name the entity 5."""
    found = _SUFFIXED.fullmatch(segment)
    return (found[1], found[2]) if found else (segment, "")


def sent_values(request: Request, call: ValueHolder) -> list[tuple[RequestSlot, str]]:
    """Each value as text, and each item of a list of numbers by itself."""
    sent: list[tuple[RequestSlot, str]] = []

    def collect(slot: RequestSlot, text: str) -> str:
        parts = text.split(",") if text.replace(",", "").isdigit() else [text]
        sent.extend((slot, well_formed(part)) for part in parts if part)
        return text

    rewritten(request, call, collect)
    return sent


def rewritten(request: Request, call: ValueHolder, change: Rewrite) -> Request:
    """The request with each value changed. Only what changes is spelled anew."""
    rewriter = _Rewriter(call, change)
    headers = tuple(
        (name, change(RequestSlot(("header", name), name, call.label), value) if is_cursor_name(name) else value)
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


def _noun_of_field(use: ArgumentUse) -> str:
    """What an `id` is of that is given to `closeIssue`, `issueById` or `issuesByProject`. Its words stay apart."""
    subject = words.without_id(words.selector_of(use.field)) or words_of(words.without_selector(use.field))
    return "_".join(filter(noun_of_path, subject))


def _spliced(text: str, changes: Sequence[tuple[int, int, str]]) -> str:
    pieces, done = [], 0
    for start, end, new in changes:
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


class _Rewriter:
    def __init__(self, call: ValueHolder, change: Rewrite) -> None:
        self._call = call
        self._noun = call.label
        self._change = change

    def in_path(self, path: str) -> str:
        segments = segments_of(path)
        decoded = [decode_segment(segment) for segment in segments]
        for index, segment in enumerate(decoded):
            value, suffix = split_suffix(segment)
            noun = noun_of_path("/".join(decoded[:index]))
            changed = self._change(RequestSlot(("path", index), noun, self._noun), value)
            if changed != value:
                segments[index] = encode_segment(changed + suffix)
        return path_of(segments)

    def in_body(self, request: Request) -> Body:
        body, content_type = request.body, request.content_type
        if body.kind == "json":
            changed = self._in_json(body.value, ("body",), (), self._noun)
            return body if changed == body.value else Body.of_json(changed)
        if body.kind == "bytes":
            return self._in_upload(body)
        if body.kind != "text":
            return body
        if document := document_of(body.text):
            return replace(body, text=self._in_document(body.text, document, ("body",)))
        fields = form_fields(body.text, content_type)
        return replace(body, text=self.in_fields(body.text, fields, "body", is_urlencoded(body.text, content_type)))

    def _in_upload(self, body: Body) -> Body:
        """The fields of a multipart form that stand beside a binary file."""
        text = body.data.decode(errors="surrogateescape")
        fields = [field for field in multipart_fields(text) if well_formed(field.value) == field.value]
        changed = self.in_fields(text, fields, "body", escaped=False).encode(errors="surrogateescape")
        return replace(body, text=base64.b64encode(changed).decode()) if fields else body

    def in_fields(self, text: str, fields: Sequence[Field], part: str, escaped: bool) -> str:
        document = next((document_of(field.value) for field in fields if field.name == "query"), None)
        changes = []
        for field in fields:
            changed = self._in_field((part, field.name), field.name, field.value, document)
            if changed != field.value:
                changes.append((field.start, field.end, encode_query_part(changed) if escaped else changed))
        return _spliced(text, changes)

    def _in_field(self, place: Place, name: str, value: str, document: DocumentValues | None) -> str:
        if document and name == "query":
            return self._in_document(value, document, place)
        if value[:1] in ("{", "[") and (body := Body.of_text(value, "application/json")).kind == "json":
            if document and name == "variables":
                changed = self._in_variables(body.value, document, place)
            else:
                changed = self._in_json(body.value, place, (name,), self._noun)
            return value if changed == body.value else dumps(changed)
        if operand := _OPERAND.fullmatch(value):
            return operand[1] + self._in_text(place, (name,), self._noun, operand[2]) + operand[3]
        return self._in_text(place, (name,), self._noun, value)

    def _in_text(self, place: Place, names: Sequence[str], noun: str, text: str, is_counted: bool = False) -> str:
        def in_comparison(found: re.Match[str]) -> str:
            slot = RequestSlot((*place, found[1]), _name_of([found[1]]), noun)
            return found[1] + found[2] + self._change(slot, found[3])

        if names and words.last_word(names[-1]) in _EXPRESSION_NAMES:
            text = _COMPARISON.sub(in_comparison, text)
        slot = RequestSlot(place, _name_of(names), noun, is_counted)
        changed = self._change(slot, text)
        wrapped = global_id_of(text)
        if wrapped is None or changed != text or is_cursor_name(slot.name):
            return changed
        key = self._change(RequestSlot((*place, "key"), wrapped.noun, noun, is_wrapped=True), wrapped.key)
        return text if key == wrapped.key else wrapped.with_key(key)

    def _in_json(self, value: Json, place: Place, names: tuple[str, ...], noun: str) -> Json:
        if type(value) is list:
            if len(value) == 3 and type(value[0]) is str and value[1] in _INFIX_OPERATORS:
                return [*value[:2], self._in_json(value[2], (*place, 2), (value[0],), noun)]
            return [self._in_json(item, (*place, index), names, noun) for index, item in enumerate(value)]
        if type(value) is dict:
            if is_rpc_call(value):
                return self._in_rpc(value, place)
            if document := document_of(value.get("query")):
                return self._in_graphql(value, document, place)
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
                key = self._change(RequestSlot((*place, position), _name_of(names), noun), name)
            inner_names = (declared, name) if declared and name == "id" else (*names, name_at((name,), value))
            changed[key] = self._in_json(inner, (*place, name), inner_names, noun)
        return changed if len(changed) == len(value) else value

    def _in_rpc(self, rpc: dict[str, Json], place: Place) -> Json:
        """The call's `id` is its own, and stays."""
        in_batch = self._call.batch[place[1] :] if len(place) == 2 and type(place[1]) is int else ()
        call = in_batch[0] if in_batch else self._call
        changed = dict(rpc)
        for name in filter(rpc.__contains__, RPC_ARGUMENTS):
            changed[name] = self._in_parameters(rpc[name], (*place, name), call)
        if "auth" in rpc:
            changed["auth"] = self._in_json(rpc["auth"], (*place, "auth"), ("auth",), call.label)
        return changed

    def _in_parameters(self, parameters: Json, place: Place, call: ValueHolder) -> Json:
        if type(parameters) is not list:
            return self._in_json(parameters, place, (), call.label)
        names = chain(call.positions or (), repeat("count"))
        return [
            self._in_json(parameter, (*place, position), (name,), call.label)
            for position, (parameter, name) in enumerate(zip(parameters, names, strict=False))
        ]

    def _in_graphql(self, body: dict[str, Json], document: DocumentValues, place: Place) -> Json:
        changed = body | {"query": self._in_document(body["query"], document, (*place, "query"))}
        if "variables" in body:
            changed["variables"] = self._in_variables(body["variables"], document, (*place, "variables"))
        return changed

    def _in_document(self, text: str, document: DocumentValues, place: Place) -> str:
        changes = []
        for position, inline in enumerate(document.inline):
            use, is_counted = inline.use, inline.is_number and not inline.in_list
            at = (*place, *use.names, position)
            changed = self._in_text(at, use.names, _noun_of_field(use), inline.text, is_counted)
            if changed != inline.text:
                spelled = changed if inline.is_number and changed.isdigit() else dumps(changed)
                changes.append((inline.start, inline.end, spelled))
        return _spliced(text, changes)

    def _in_variables(self, variables: Json, document: DocumentValues, place: Place) -> Json:
        """A variable goes by the argument that it is given to, and an `id` by the field that takes it."""
        if type(variables) is not dict:
            return variables
        changed = {}
        for name, value in variables.items():
            use = document.variables.get(name, ArgumentUse("", (name,)))
            changed[name] = self._in_json(value, (*place, name), use.names, _noun_of_field(use))
        return changed


class SentPair(NamedTuple):
    slot: RequestSlot
    live: str
    env: str


class SentValues:
    """What the two sides of one step were asked, value by value."""

    def __init__(self, live: Request, env: Request, call: ValueHolder) -> None:
        ours = sent_values(live, call)
        others = sent_values(env, call)
        self._sides = ours, others
        theirs: defaultdict[object, list[str]] = defaultdict(list)
        for slot, text in reversed(others):
            theirs[slot.place].append(text)
        self.values = [SentPair(slot, text, theirs[slot.place].pop()) for slot, text in ours if theirs[slot.place]]
        self._instead: defaultdict[str, set[str]] = defaultdict(set)
        for sent in self.values:
            self._instead[sent.live].add(sent.env)

    def by_place(self) -> Iterator[tuple[RequestSlot, list[str], list[str]]]:
        """What both requests have at each place. The items of a list stand together, since their order is free."""
        places: dict[Place, tuple[RequestSlot, list[str], list[str]]] = {}
        for side, sent in enumerate(self._sides):
            for slot, text in sent:
                is_item = type(slot.place[-1]) is int and not slot.in_path
                place = slot.place[:-1] if is_item and slot.place[-2] not in RPC_ARGUMENTS else slot.place
                _, *values = places.setdefault((*place, slot.name), (slot._replace(place=place), [], []))
                values[side].append(text)
        return (found for found in places.values() if found[1] and found[2])

    def instead_of(self, live: str) -> set[str]:
        """What the environment's request has wherever the live one has this value. Empty if it has it nowhere."""
        return self._instead.get(live, set())
