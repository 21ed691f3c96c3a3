"""The name of an operation, read as the steps of a route: `updateIssueById` is about an `issue`, and does `update`."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

from truetwin.environment.model import Operation
from truetwin.messages.dialects import Dialect, Graph
from truetwin.messages.manifest import Manifest
from truetwin.surface.dialects.rpc import POSITION
from truetwin.values import vocabulary
from truetwin.values.names import singular, words_of

Words = tuple[str, ...]


def _split(name: str) -> tuple[tuple[Words, ...], Words]:
    """The words of each of its name spaces, and its own."""
    *spaces, last = (words_of(part) for part in name.replace("/", ".").replace(":", ".").split("."))
    return tuple(spaces), last


def _space_nouns(names: Iterable[str]) -> dict[tuple[Words, ...], Words]:
    """The innermost name space; with the one before it for `sale.order`, where there is a `purchase.order` too."""
    every = {_split(name)[0] for name in names}
    innermost = Counter(spaces[-1:] for spaces in every)
    return {spaces: tuple(chain(*spaces[-1 if innermost[spaces[-1:]] == 1 else -2 :])) for spaces in every}


def _parts(last: Words, space: Words) -> tuple[Words, str]:
    """The words of what it is about, and its verb if that is a known one."""
    if space and (len(last) == 1 or vocabulary.PROCEDURE_VERBS.keys() >= set(last)):
        # In `host.enable`, the last word is a verb, known or not. `host.search_count` counts.
        return space, "count" if "count" in last else "".join(last[:1])
    joint = next((at for at, word in enumerate(last) if at and word in vocabulary.PREPOSITIONS), len(last))
    words = [word for word in last[:joint] if word not in vocabulary.QUANTIFIERS]
    verb = next((word for word in (*words[:1], *words[-1:]) if word in vocabulary.PROCEDURE_VERBS), "")
    nouns = tuple(word for word in words if word != verb)
    holder = last[joint + 1 :] if last[joint : joint + 1] != ("by",) else ()
    return (*holder, *nouns) or space, verb


def _spelled(words: Words) -> Words:
    return tuple(map(singular, words))


def is_positional(parameter: str) -> bool:
    """Whether its name is only its place among a procedure's arguments, and says nothing of what it does."""
    return POSITION.fullmatch(parameter) is not None


def steps_of(names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The noun of a type, what more of it the operation is about, and its verb.

    A type is what some operation creates or deletes, so that `closeIssue` and `ListQueueTags` can be taken apart.
    """
    split = {name: _split(name) for name in names}
    space_nouns = _space_nouns(split)
    parts = {name: _parts(last, space_nouns[spaces]) for name, (spaces, last) in split.items()}
    making = vocabulary.CREATE_VERBS | vocabulary.DELETE_VERBS | {"put"}
    made = {_spelled(nouns) for nouns, verb in parts.values() if verb in making and nouns}
    types = {nouns for nouns in made if not any(nouns[:end] in made for end in range(1, len(nouns)) if len(nouns) > 2)}
    plurals = {_spelled(nouns): nouns for nouns, _ in parts.values() if nouns != _spelled(nouns)}
    steps = {}
    for name, (nouns, verb) in parts.items():
        spans = [(start, end) for start in range(len(nouns)) for end in range(len(nouns), start, -1)]
        start, end = next(
            ((start, end) for start, end in spans if _spelled(nouns[start:end]) in types), (0, len(nouns))
        )
        kind = _spelled(nouns[start:end])
        before, after = nouns[:start], nouns[end:]
        found = (plurals.get(kind, nouns[start:end]), after, before, (vocabulary.PROCEDURE_VERBS.get(verb, verb),))
        steps[name] = tuple(step for words in found if (step := "_".join(words)))
    return steps


def endpoint_of(dialect: Dialect, manifest: Manifest) -> Operation:
    """The tool that takes a whole request."""
    tool = next(tool for tool in manifest.tools if tool.name == dialect.endpoint)
    if isinstance(dialect, Graph):
        members = {
            "query": {"type": "string", "description": "A GraphQL document."},
            "variables": {"type": "object", "description": "The values of its variables."},
        }
        parts = {"body": {"type": "object", "properties": members, "required": ["query"]}}
        description = "Run any GraphQL query or mutation, and choose the fields of its answer."
    else:
        naming = {"type": "string", "description": "The name of the operation."}
        parts = {"body": {"type": "object", "description": "The whole request."}}
        for part, name, *_ in dialect.selectors:
            parts.setdefault(str(part), {"type": "object", "properties": {str(name): naming}})
        description = "Send a whole request to the application. Each operation also has a tool of its own."
    return Operation(tool, is_write=True, description=description, declared={"type": "object", "properties": parts})
