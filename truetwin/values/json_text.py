"""Finding values in text that is JSON only in part: one document a line, cut off, or malformed."""

import json
import re
from collections.abc import Callable, Iterable, Iterator

from truetwin.values.jsonvalue import MAX_DEPTH, Json, loads
from truetwin.values.pointers import Place

_NEXT_DOCUMENT = r"\n(?=\{|data:)"
_STRING = rf'"(?>(?:[^"\\\n]|\\.|(?!{_NEXT_DOCUMENT})\n)*)"?' + r"|'(?>(?:[^'\\\n]|\\.)*)'"
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}:,]|{_NEXT_DOCUMENT}|[^\s"\[\]{{}}:,]+', re.DOTALL)
_OPENING = re.compile(r"[\[{]")
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+')


def unescaped(text: str) -> str:
    """With JSON's escapes read, wherever they stand."""
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def _unquoted(token: str) -> str:
    return unescaped(token[1:].removesuffix(token[0])) if token[0] in "\"'" else token


def value_end(text: str, start: int) -> int:
    """Where the value that starts here ends. One that is never closed takes the rest of the text."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth <= 0:
            return token.end()
    return len(text)


def strings_in(text: str) -> list[str]:
    """The string values in a piece of JSON, without the members' names."""
    tokens = _TOKEN.findall(text)
    return [
        _unquoted(token)
        for token, after in zip(tokens, [*tokens[1:], ""], strict=False)
        if token[0] in "\"'" and after != ":"
    ]


def spans_at(text: str, wanted: Callable[[Place], bool]) -> Iterator[tuple[int, int]]:
    """The values at the wanted places of each document in the text, and any that lies too deep to tell."""
    place: list[str | int] = []
    at, awaits_name = 0, False
    while token := (_TOKEN if place else _OPENING).search(text, at):
        word, at = token[0], token.end()
        if word in ("]", "}"):
            place.pop()
            awaits_name = bool(place) and type(place[-1]) is str
        elif word == "\n":
            place, awaits_name = [] if awaits_name else place, False
        elif word == ",":
            place[-1] = place[-1] + 1 if isinstance(place[-1], int) else place[-1]
        elif word == ":":
            awaits_name = False
        elif awaits_name and word not in ("[", "{"):
            place[-1] = _unquoted(word)
        elif len(place) > MAX_DEPTH or wanted(tuple(place)):
            at, awaits_name = value_end(text, token.start()), bool(place) and type(place[-1]) is str
            yield token.start(), at
        else:
            if word in ("[", "{"):
                place.append(0 if word == "[" else "")
            awaits_name = type(place[-1]) is str


def spliced(text: str, spans: Iterable[tuple[int, int]], new: str) -> str:
    """With `new` in place of each span. They come in order, and do not overlap."""
    return edited(text, ((start, end, new) for start, end in spans))


def edited(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """With each span's own new text in its place."""
    pieces, at = [], 0
    for start, end, new in edits:
        pieces += [text[at:start], new]
        at = end
    return "".join(pieces) + text[at:]


def document_in(text: str) -> Json:
    """The object or array that a string holds as JSON, or else None."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return loads(text)
    except ValueError:
        return None
