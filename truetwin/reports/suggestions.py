"""From the differences between two recordings of one application, to the narrowest rules that call them noise."""

import json
import re
from collections.abc import Iterator

from truetwin.messages.report import Suggestion
from truetwin.messages.steps import Compared
from truetwin.messages.verdicts import Difference
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import pointer_of, tokens_of
from truetwin.values.tokens import looks_like_an_id
from truetwin.values.urls import path_of, segments_of


def _kind(shown: str | None) -> str:
    """The JSON type of a value that may have been cut short."""
    first = (shown or "(")[0]
    return "number" if first in "-0123456789" else "boolean" if first in "tf" else first


def _is_noise(found: Difference) -> bool:
    """A value that keeps its type. A lost field, a status or a length is never noise."""
    changed = found.category in ("value", "clock-format") and _kind(found.live) == _kind(found.env) != "("
    return found.header is None and (changed or found.category == "order")


def _wildcards(pointer: str, body: Json) -> Iterator[str]:
    """Positions in lists, and keys that are ids, differ from run to run."""
    for token in tokens_of(pointer):
        in_list = type(body) is list
        yield "*" if in_list or looks_like_an_id(token) else token
        body = body[int(token)] if in_list else body.get(token) if type(body) is dict else None


def noise_in(step: Compared) -> Iterator[tuple[str, str]]:
    """`ignore` or `unordered`, and a path that holds for the step's route alone."""
    exchange, route = step.loaded.exchange, step.matched.route
    if exchange.response is None or {"status", "request"} & set(step.compared.categories):
        return
    parameters = route.parameters if route else ()
    segments = ("*" if index in parameters else it for index, it in enumerate(segments_of(exchange.request.path)))
    scope = f"{exchange.request.method} {path_of(segments).replace(':', '*').replace('~', '~0')}"
    for found in filter(_is_noise, step.compared.differences):
        path = pointer_of(_wildcards(found.pointer, exchange.response.body.value))
        yield "unordered" if found.category == "order" else "ignore", f"{scope}:{path}"


def _quoted(text: str) -> str:
    return re.sub(
        r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]",
        lambda it: f"\\u{ord(it[0]):04x}",
        json.dumps(text, ensure_ascii=False),
    )


def as_toml(suggestion: Suggestion) -> str:
    lines = [
        f"# With these rules, {suggestion.equal:,} of {suggestion.steps:,} steps agree. Read them first: a rule can hide a fault."
    ]
    if suggestion.equal < suggestion.steps:
        lines.append("# The rest differ in ways that are not noise; run the diff with these rules to see them.")
    lines += ["version = 1", f"rules = {_quoted(suggestion.rules)}"]
    for key, paths in (("ignore", suggestion.ignore), ("unordered", suggestion.unordered)):
        lines += [f"{key} = [", *(f"    {_quoted(path)}," for path in paths), "]"] if paths else []
    return "\n".join(lines) + "\n"
