"""JSON Schemas of the live answers, for each tool and status."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import jsonschema_rs

from truetwin.comparison.judge import effective_body
from truetwin.gate.live_calls import LiveCall
from truetwin.messages.http import BodyKind, Response
from truetwin.values.jsonvalue import Json, fingerprint, kind_of, well_formed
from truetwin.values.pointers import pointer_of
from truetwin.values.secrets import REDACTED_MARK, is_redacted

_DATA_KEY = re.compile(r"\d+|(?:\D*\d){3}.*", re.DOTALL)
"""A member that is named by an id or a date, and so says nothing of the next answer."""


def _plain(value: Json) -> Json:
    """With only the types left, which is all that a schema here asks about, and all that an error can then quote."""
    if type(value) is dict:
        return {well_formed(name): _plain(member) for name, member in value.items()}
    if type(value) is list:
        return [_plain(item) for item in value]
    return {"string": "", "number": 0}.get(kind_of(value), value)


class _Variation:
    """What the answers about one kind of thing show of each member, under any tool. One tool's few answers do not show all."""

    def __init__(self) -> None:
        self.kinds: defaultdict[str, set[str]] = defaultdict(set)
        self._outlines: defaultdict[str, set[frozenset[str]]] = defaultdict(set)

    def take(self, value: Json, holder: str = "") -> None:
        if type(value) is dict:
            self._outlines[holder].add(frozenset(value))
            for name, member in value.items():
                self.kinds[name].add(kind_of(member))
                self.take(member, name)
        elif type(value) is list:
            for item in value:
                self.take(item, holder)

    def always_has(self, holder: str, name: str) -> bool:
        """At the root, an object with members that never go with this one is another thing, such as an envelope."""
        outlines = self._outlines[holder]
        companions = frozenset().union(*(outline for outline in outlines if name in outline))
        return all(name in outline for outline in outlines if holder or outline <= companions)


def _inferred(values: Sequence[Json], variation: _Variation, holder: str = "") -> Json:
    kinds = set(map(kind_of, values))
    if kinds <= {"null"} or any(map(is_redacted, values)):
        return {}
    schema: Json = {"type": sorted(kinds | variation.kinds.get(holder, set()))}
    if items := [item for value in values if type(value) is list for item in value]:
        schema["items"] = _inferred(items, variation, holder) | {"type": sorted(set(map(kind_of, items)))}
    objects = [value for value in values if type(value) is dict]
    members = defaultdict(list)
    for name, member in chain.from_iterable(value.items() for value in objects):
        if not _DATA_KEY.fullmatch(name) and name == well_formed(name):
            members[name].append(member)
    if members:
        always = (name for name, found in members.items() if len(found) == len(objects))
        schema["properties"] = {name: _inferred(found, variation, name) for name, found in members.items()}
        schema["required"] = [name for name in always if variation.always_has(holder, name)]
    return schema


class AnswerShape(NamedTuple):
    """All that a schema takes from a live answer."""

    tool: str
    status: int
    noun: str
    kind: BodyKind
    outline: Json


def _outline(value: Json) -> Json:
    """With one value for each type, and each form of a list's items once."""
    if type(value) is dict:
        return {name: _outline(member) for name, member in value.items()}
    if type(value) is list:
        return list({fingerprint(item): item for item in map(_outline, value)}.values())
    return REDACTED_MARK if is_redacted(value) else {"string": "", "number": 0, "boolean": True}.get(kind_of(value))


def shapes_of(calls: Iterable[LiveCall]) -> tuple[AnswerShape, ...]:
    """Each once."""
    shapes: dict[Hashable, AnswerShape] = {}
    for call in calls:
        body = effective_body(call.exchange.request.method, call.response)
        if call.tool and body.is_known:
            shape = AnswerShape(call.tool, call.response.status, call.noun, body.kind, _outline(body.value))
            shapes.setdefault(shape._replace(outline=fingerprint(shape.outline)), shape)
    return tuple(shapes.values())


class Schemas:
    def __init__(self, shapes: Iterable[AnswerShape]) -> None:
        self._bodies: defaultdict[tuple[str, int], list[AnswerShape]] = defaultdict(list)
        by_noun: defaultdict[tuple[str, bool], _Variation] = defaultdict(_Variation)
        variations: dict[tuple[str, int], _Variation] = {}
        for shape in shapes:
            key = shape.tool, shape.status
            self._bodies[key].append(shape)
            variations.setdefault(key, by_noun[shape.noun, Response(shape.status).ok]).take(shape.outline)
        self._validators = {
            key: jsonschema_rs.Draft202012Validator(
                _inferred([body.outline for body in bodies if body.kind == "json"], variations[key])
            )
            for key, bodies in self._bodies.items()
        }

    def misfit(self, tool: str, method: str, response: Response) -> str | None:
        """Empty if the answer fits; None if the recordings show no such answer to hold it to."""
        key, body = (tool, response.status), effective_body(method, response)
        if key not in self._bodies:
            return None
        kinds = sorted({shape.kind for shape in self._bodies[key]})
        if body.kind not in kinds:
            return f"the body is {body.kind}, and live it is {' or '.join(kinds)}"
        if body.kind != "json":
            return ""
        for error in self._validators[key].iter_errors(_plain(body.value)):
            wrong_type = error.schema_path[-1] == "type"
            problem = f"is {kind_of(error.instance)}, which it never is live" if wrong_type else error.message
            return f"{pointer_of(error.instance_path) or 'the body'}: {problem}"
        return ""
