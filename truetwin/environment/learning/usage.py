"""How clients called a tool: what a description needs beyond what the operation does, and none of their data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from truetwin.environment.language.context import Type
from truetwin.environment.language.roles import Direction, Sort, Stated
from truetwin.environment.language.syntax import filter_named, places_named, sort_keys, spelling_of
from truetwin.environment.learning.recording.calls import Endpoint
from truetwin.environment.model import Model, Operation, Usage
from truetwin.messages.calls import Encoding
from truetwin.messages.http import MULTIPART, URLENCODED, Request, declares_json, essence_of
from truetwin.values import vocabulary
from truetwin.values.forms import form_fields
from truetwin.values.jsonvalue import Json, are_scalars, dumps
from truetwin.values.names import is_number_text, words_of

PLACEHOLDER = "VALUE"

_SAMPLED_CALLS = 200
MAX_EXAMPLES = 3
_MAX_EXAMPLE_LENGTH = 80
_WORD = re.compile(r"""[^\s"'`()\[\]{}:,;=<>!~*+&|%$^\\-]+(?:-[^\s"'`()\[\]{}:,;=<>!~*+&|%$^\\-]+)*""")
_PLACEHOLDERS = re.compile(rf"{PLACEHOLDER}(?:[ :+]?{PLACEHOLDER})+")
_SYNTAX_WORDS = frozenset(
    {*vocabulary.OPERATORS, *vocabulary.DESCENDING, *vocabulary.ASCENDING, "and", "or", "operator", "op", "value"}
)


def with_usage(model: Model, endpoints: Iterable[Endpoint]) -> Model:
    used = {
        name: replace(model.operations[name], usage=_usage(model, model.operations[name], endpoint))
        for endpoint in endpoints
        if (name := endpoint.tool.name) in model.operations
    }
    return replace(model, operations=model.operations | used)


def _usage(model: Model, operation: Operation, endpoint: Endpoint) -> Usage:
    calls = endpoint.successes[:_SAMPLED_CALLS]
    syntaxes = dict(_syntaxes(model, operation))
    examples: dict[str, dict[str, None]] = {}
    for call in calls:
        for name in syntaxes.keys() & call.parameters.keys():
            given = call.parameters[name]
            values = given if type(given) is list and are_scalars(given) else [given]
            for value in values:
                example = without_data(value, syntaxes[name], model)
                if example != PLACEHOLDER and len(example) <= _MAX_EXAMPLE_LENGTH:
                    examples.setdefault(name, {})[example] = None
    sent = [(place, value) for call in calls for place, value in call.sent.items() if value is not None]
    sent += [((*place, 0), item) for place, value in sent if type(value) is list for item in value]
    return Usage(
        _encoding([call.exchange.request for call in calls or endpoint.calls[:_SAMPLED_CALLS]]),
        {name: tuple(examples[name])[:MAX_EXAMPLES] for name in sorted(examples)},
        frozenset(dict(sent)) - {place for place, value in sent if not _is_integer(value)},
        len(calls),
    )


def _is_integer(value: Json) -> bool:
    return type(value) is int or (type(value) is str and is_number_text(value))


def _encoding(requests: list[Request]) -> Encoding:
    """That of most of the bodies. JSON under another label is sent as JSON, which the model reads alike."""
    requests = [request for request in requests if request.body.text]
    labels = Counter(essence_of(request.content_type) for request in requests)
    label = next((label for label, _ in labels.most_common(1)), None)
    if label is None or (not declares_json(label) and any(request.body.kind == "json" for request in requests)):
        return Encoding()
    if label not in (URLENCODED, MULTIPART):
        return Encoding(label)
    forms = [[field.name for field in form_fields(request.body.text, request.content_type)] for request in requests]
    if any(name.endswith("[]") for names in forms for name in names):
        return Encoding(label, "brackets")
    is_nested = any("[" in name for names in forms for name in names)
    is_repeated = any(len(set(names)) < len(names) for names in forms)
    return Encoding(label, "indexed" if is_nested and not is_repeated else "repeated")


def _syntaxes(model: Model, operation: Operation) -> Iterator[tuple[str, Type]]:
    """The parameters whose values are in a language of the application's own, each with the type that it is about."""
    for case in operation.cases:
        yield from ((shaping.parameter, model.types[shaping.type]) for shaping in case.shapings)
        if case.listing:
            for name, role in case.listing.roles.items():
                if isinstance(role, (Sort, Direction, Stated)):
                    yield name, model.types[case.listing.type]


def without_data(value: Json, kind: Type, model: Model) -> str:
    """The value with a placeholder for each word that names no field, type, operator or direction."""
    type_names = {spelling_of(words_of(name)) for name in model.types}

    def is_syntax(word: str) -> bool:
        spelled = "".join(words_of(word))
        if not word.isascii() or any(map(str.isdigit, word)):
            return word == "1"
        if spelled in _SYNTAX_WORDS or spelling_of(words_of(word)) in type_names:
            return True
        return bool(places_named(word, kind) or filter_named(word, kind) or sort_keys(word, kind))

    text = value if type(value) is str else dumps(value)
    masked = _WORD.sub(lambda word: word[0] if is_syntax(word[0]) else PLACEHOLDER, text)
    return " ".join(_PLACEHOLDERS.sub(PLACEHOLDER, masked).split())
