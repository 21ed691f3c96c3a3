"""What a call is about and whether it worked, also where one URL serves many operations and answers errors with a 200."""

from collections.abc import Iterator
from typing import NamedTuple

from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.documents import DocumentValues, document_of
from truetwin.messages.http import READ_METHODS, Request, Response
from truetwin.values import vocabulary
from truetwin.values.forms import form_fields
from truetwin.values.jsonvalue import Json, is_empty, is_scalar, member, same
from truetwin.values.names import id_text, noun_of_path, words_of
from truetwin.values.pointers import ABSENT
from truetwin.values.urls import query_pairs
from truetwin.values.vocabulary import QUERY_SEGMENTS

_READ_VERBS = QUERY_SEGMENTS | vocabulary.READ_VERBS
_COUNTING_VERBS = frozenset({"count", "aggregate", "stats"})
_FINDING_VERBS = QUERY_SEGMENTS - _COUNTING_VERBS
_CREATING_VERBS = frozenset({"create", "add", "new", "insert"})
_DELETING_VERBS = frozenset({"delete", "remove", "destroy", "unlink"})
RPC_ARGUMENTS = ("params", "arguments")
RPC_CALL_IDS = ("id", "tag")
_RPC_MEMBERS = frozenset({"method", *RPC_ARGUMENTS, *RPC_CALL_IDS, "auth", "version"})
_ABOUT_AN_ERROR = frozenset({"error", "errors", "extensions", "meta"})
_OPENING_LENGTH = 200
"""Characters. A body that names its own action does so at its start."""
_MAX_ERROR_MEMBERS = 6
"""The error, and its code, message, time, path and trace."""


class Envelope(NamedTuple):
    """One operation of a request: the whole of it, or an item of a batch."""

    operation: str = ""
    """Where a header, a parameter or the body names it, and the path does not."""
    document: DocumentValues | None = None
    rpc: Json = None
    """The object of a JSON-RPC call."""
    writes: bool = False
    """Whether the document's chosen operation is a mutation."""

    @property
    def call_id(self) -> Json:
        return _first_member(self.rpc, RPC_CALL_IDS)


def _first_member(value: Json, names: tuple[str, ...]) -> Json:
    return next((value[name] for name in names if type(value) is dict and name in value), ABSENT)


def is_rpc_call(value: Json) -> bool:
    """Version 1 of JSON-RPC and its kin have no `jsonrpc` member. A payment may have a `method` and `params` too."""
    if type(value) is not dict:
        return False
    has_the_members = value.keys() >= {"method", "params", "id"} or value.keys() >= {"method", "arguments"}
    return "jsonrpc" in value or (has_the_members and value.keys() <= _RPC_MEMBERS)


def _envelope_of(value: Json) -> Envelope | None:
    if is_rpc_call(value):
        return Envelope(id_text(value.get("method")) or "", rpc=value)
    if document := document_of(member(value, "query")):
        chosen = value.get("operationName")
        return Envelope(document=document, writes=chosen in document.mutations if chosen else bool(document.mutations))
    return None


def envelopes_of(request: Request) -> list[Envelope]:
    """Empty for a call whose method and path say what it does."""
    for name, value in request.headers:
        if name.endswith("-target") or name == "soapaction":
            return [Envelope(value)]
    body = request.body
    if body.kind == "json":
        items = body.value if type(body.value) is list else [body.value]
        return [_envelope_of(item) or Envelope() for item in items] if any(map(_envelope_of, items)) else []
    fields = dict(query_pairs(request.query))
    if body.kind == "text":
        sent = {field.name: field.value for field in form_fields(body.text, request.content_type)}
        fields |= sent or {"query": body.text}
    envelope = Envelope(fields["Action"]) if "Action" in fields else _envelope_of(fields)
    return [envelope] if envelope else []


def operation_of(request: Request) -> str:
    return ",".join(envelope.operation for envelope in envelopes_of(request) if envelope.operation)


def _verbs_of(action: str) -> tuple[str, ...]:
    """The words that may be its verb, as in `/books/search`, `Shop.GetBook` and `book.get`."""
    return words_of(action.rstrip("/").rpartition("/")[2].rpartition(".")[2])


def is_read(request: Request) -> bool:
    if request.method != "POST":
        return request.method in READ_METHODS
    return all(_only_reads(envelope, request.path) for envelope in envelopes_of(request) or [Envelope()])


def _only_reads(envelope: Envelope, path: str) -> bool:
    if envelope.document:
        return not envelope.writes
    verbs = _verbs_of(envelope.operation or path)
    if "-" in envelope.operation:  # Its verb may follow its noun, as in `book-get`.
        verbs = tuple(word for word in verbs if word in vocabulary.PROCEDURE_VERBS)
    return not _READ_VERBS.isdisjoint(verbs[:1])


def is_deletion(request: Request) -> bool:
    action = f"{request.path.rpartition('/')[2]} {operation_of(request)} {request.body.text[:_OPENING_LENGTH].partition('(')[0]}"
    return request.method == "DELETE" or not _DELETING_VERBS.isdisjoint(words_of(action))


def noun_of_operation(operation: str) -> str:
    """`Shop.GetBook`, `renameBook`, `book-set-title`, `book.rename` and `book.search_read` are all about a book."""
    namespace, _, name = operation.replace("/", ".").rpartition(".")
    parts = words_of(words.without_selector(name))
    is_all_verbs = all(part in vocabulary.PROCEDURE_VERBS for part in parts)
    if namespace and (len(parts) == 1 or is_all_verbs):
        return noun_of_path(namespace.replace(".", "/"))
    if "-" in name and len(parts) > 1:
        return _noun_of_dashed(parts)
    has_a_known_verb = not all(map(noun_of_path, parts))
    return noun_of_path("_".join(parts if has_a_known_verb else parts[1:] or parts))


def _noun_of_dashed(parts: tuple[str, ...]) -> str:
    """The noun may come first. `book-lend` and `lend-book` keep both words, and the types that are shown decide."""
    for position, part in enumerate(parts):
        if part in vocabulary.PROCEDURE_VERBS:
            return noun_of_path("_".join(parts[:position] or parts[1:]))
    return f"{parts[0]}/{noun_of_path('_'.join(parts[1:]))}"


def may_list_keys(action: str) -> bool:
    """Whether bare numbers in the answer may be the keys of what it made or found, and no counts or measures."""
    verbs = _verbs_of(action)
    return bool(verbs) and verbs[0] in _CREATING_VERBS | _FINDING_VERBS and _COUNTING_VERBS.isdisjoint(verbs)


def positional_names(envelope: Envelope, answer: Json) -> tuple[str, ...]:
    """A name for each positional parameter of a JSON-RPC call. One that nothing shows to be an id is a `count`."""
    parameters, result = member(envelope.rpc, "params"), member(answer, "result")
    if type(parameters) is not list:
        return ()
    verbs = _verbs_of(envelope.operation)
    creates = not _CREATING_VERBS.isdisjoint(verbs)
    lists = type(result) is list or not QUERY_SEGMENTS.isdisjoint(verbs) or words.is_plural(envelope.operation)
    names = []
    for position, parameter in enumerate(parameters):
        echoes = [name for name in _members_equal_to(parameter, result) if name != "id" or not (creates or position)]
        if type(parameter) is dict:
            names.append("params")
        elif position == 0 and (selector := words.selector_of(envelope.operation)):
            names.append(selector)
        elif len(echoes) == 1:
            names.append(echoes[0])
        elif position == 0 and not creates and not (lists and is_scalar(parameter)):
            names.append("id")
        else:
            names.append("count")
    return tuple(names)


def _members_equal_to(parameter: Json, result: Json) -> Iterator[str]:
    if type(result) is dict:
        for name, value in result.items():
            if same(value, parameter) or id_text(value) == (id_text(parameter) or ""):
                yield name


def _answers_in(request: Request, response: Response) -> list[Json]:
    value = response.body.value
    return value if type(value) is list and envelopes_of(request) else [value]


def _says_no(answer: dict[str, Json]) -> bool:
    return answer.get("ok") is False or answer.get("success") is False


def _is_an_error(answer: Json, request: Request) -> bool:
    """An entity may have a member called `error`, and a collection may be one of errors."""
    if type(answer) is not dict:
        return False
    is_an_entity = not answer.keys().isdisjoint(words.KEY_NAMES) or len(answer) > _MAX_ERROR_MEMBERS
    if is_an_entity and not _says_no(answer) and not envelopes_of(request):
        return False
    has_errors = bool(answer.get("errors")) and not request.path.rstrip("/").endswith("errors")
    return _says_no(answer) or has_errors or bool(answer.get("error"))


def _has_a_result(answer: dict[str, Json]) -> bool:
    """GraphQL gives the fields that worked beside the errors of the others."""
    results = (value for name, value in answer.items() if name not in _ABOUT_AN_ERROR and not is_scalar(value))
    contents = (result.values() if type(result) is dict else result for result in results)
    return not _says_no(answer) and not all(is_empty(value) for content in contents for value in content)


def count_errors(request: Request, response: Response) -> int:
    """How many of the call's operations report an error, by the status or inside a 200."""
    return sum(_is_an_error(answer, request) for answer in _answers_in(request, response)) if response.ok else 1


def succeeded(request: Request, response: Response) -> bool:
    """Whether any of the call's operations did."""
    answers = _answers_in(request, response)
    failed = [answer for answer in answers if _is_an_error(answer, request) and not _has_a_result(answer)]
    return response.ok and (not failed or len(failed) < len(answers))
