"""Rules for a string that is built around the entity's other fields."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import ClassVar, Self, get_args

from truetwin.environment.rules.base import Explainer, FieldRule, Kind, Write, chain_of
from truetwin.environment.state import RefusedError
from truetwin.messages.composed import Part, Spelling, compose
from truetwin.messages.hints import Generated
from truetwin.values.jsonvalue import Json

MAX_READINGS = 400
MAX_OCCURRENCES = 60
MAX_LENGTH = 2000

_SPELLINGS = get_args(Spelling)


def readings(text: Json, sources: Iterable[Part], fields: Mapping[str, Json]) -> list[tuple[Part, ...]]:
    """The ways to spell the text from these parts and literal text. A part starts and ends between two words."""
    if type(text) is not str or len(text) > MAX_LENGTH:
        return []
    found = [
        (match.start(), match.end(), part)
        for part in sources
        if (spelled := part.spell(fields))
        for match in re.finditer(rf"(?<![^\W_]){re.escape(spelled)}(?![^\W_])", text)
    ]
    found = sorted(found, key=lambda it: (it[0], -it[1]))[:MAX_OCCURRENCES]

    def from_here(index: int, at: int) -> Iterator[tuple[Part, ...]]:
        for position in range(index, len(found)):
            start, end, part = found[position]
            if start >= at:
                lead = (Part(text[at:start]),) if start > at else ()
                yield from ((*lead, part, *rest) for rest in from_here(position + 1, end))
        yield (Part(text[at:]),) if at < len(text) else ()

    return [parts for parts in islice(from_here(0, 0), MAX_READINGS) if any(part.field for part in parts)]


def is_generated(rule: FieldRule) -> bool:
    return any(link.generates and not link.uses_clock() for link in chain_of(rule))


def _field_order(parts: tuple[Part, ...]) -> list[str]:
    return [part.field for part in parts if part.field]


class Spelled(FieldRule, frozen=True):
    reads_fields: ClassVar[bool] = True

    parts: tuple[Part, ...]

    def sources(self, write: Write) -> Mapping[str, Json]:
        return write.fields

    def apply(self, name: str, write: Write) -> Json:
        text = compose(self.parts, self.sources(write))
        if text is None:
            raise RefusedError(f"The entity lacks a field that its {name!r} is built from.")
        return text


class Template(Spelled, frozen=True, tag="template"):
    """Text around a generated value, such as a link with the new id."""

    kinds: ClassVar[tuple[Kind, ...]] = ("create",)

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        first = writes[0]
        peers = first.peers()
        if any(peer.get(name) == first.after(name) for peer in peers):
            return
        sources = [Part(field=field) for field, rule in explain.ruled.items() if is_generated(rule)]
        found = readings(first.after(name), sources, first.fields)

        def plausibility(parts: tuple[Part, ...]) -> tuple[int, int]:
            """What the held entities spell; then the fewest parts, since a small id also occurs by chance."""
            return -sum(compose(parts, peer) == peer.get(name) for peer in peers), len(parts)

        yield from map(cls, sorted(found, key=plausibility))


class Composed(Spelled, frozen=True, tag="composed"):
    """Text around other fields' values, slugs or dates, as the type's other entities spell it too."""

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        first, text = writes[0], writes[0].after(name)
        if type(text) is not str:
            return
        peers = first.peers()
        witnesses = [peer for peer in peers if type(peer.get(name)) is str]
        if first.kind != "create":
            witnesses = [write.before for write in writes]
        if not witnesses:
            return
        # An update can also read the fields that it leaves as they were.
        fields = [*explain.ruled, *(field for field in first.before if field != name and not first.changed(field))]
        sources = [Part(field=field, spelling=spelling) for field in dict.fromkeys(fields) for spelling in _SPELLINGS]
        sources = [part for part in sources if (spelled := part.spell(first.fields)) and spelled in text]
        shown = [*witnesses, *(write.fields for write in writes)]
        found = [
            parts
            for parts in readings(text, _distinct(sources, [*peers, *shown]), first.fields)
            if all(compose(parts, entity) == entity.get(name) for entity in shown)
        ]
        if first.kind != "create":
            support = {parts: sum(compose(parts, it) == it.get(name) for it in peers) for parts in found}
            found = [parts for parts in found if support[parts] == max(support.values())]
        # A part that never varies cannot be told from literal text, so the fewest parts stand.
        fewest = min((len(_field_order(parts)) for parts in found), default=0)
        best = [parts for parts in found if len(_field_order(parts)) == fewest]
        origins = {tuple(_origin(field, explain) for field in _field_order(parts)) for parts in best}
        if len(origins) == 1 and not _is_template(best[0], first, explain):
            yield cls(best[0])

    def hints(self, name: str) -> Iterable[Generated]:
        return (Generated((name,), "composed", self.parts),)


def _distinct(sources: Iterable[Part], entities: Sequence[Mapping[str, Json]]) -> Iterable[Part]:
    """Of the spellings of one field that never differ, only the plainest."""
    kept: dict[object, Part] = {}
    for part in sources:
        if part.spell(entities[-1]):
            kept.setdefault((part.field, *(part.spell(entity) for entity in entities)), part)
    return kept.values()


def _origin(field: str, explain: Explainer) -> str:
    """Fields that come from one member, or from the clock, are one source: serving cannot tell them apart."""
    rule = explain.ruled.get(field)
    if rule and rule.uses_clock():
        return ""
    return next(iter(rule.accepts()), field) if rule else field


def _is_template(parts: tuple[Part, ...], write: Write, explain: Explainer) -> bool:
    rules = [explain.ruled.get(field) for field in _field_order(parts)]
    return write.kind == "create" and all(rule and is_generated(rule) for rule in rules)
