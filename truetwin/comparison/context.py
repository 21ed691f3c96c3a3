"""What the rules are told: of a run, by the log's first line and the user's rules, and of one call, by its two sides."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.comparison.stand_ins import unnumbered
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer, Route
from truetwin.messages.events import Rules, RunOpened
from truetwin.messages.hints import Generated, ToolHint
from truetwin.messages.http import Exchange, Request, Response
from truetwin.messages.steps import Answered
from truetwin.surface.traffic import unconditional
from truetwin.values.names import is_identifier_field, noun_of_path
from truetwin.values.patterns import PathPattern, typed_pattern
from truetwin.values.pointers import Place
from truetwin.values.urls import canonical_path, trimmed_segments
from truetwin.values.vocabulary import IDENTITY_FIELDS


class Patterns(tuple[PathPattern, ...]):
    @classmethod
    def parse(cls, texts: Iterable[str]) -> "Patterns":
        return cls(map(PathPattern.parse, texts))

    def applying(self, tool: str | None, request: Request) -> "Patterns":
        """Those that hold for one step."""
        return Patterns(pattern for pattern in self if pattern.applies(tool, request.method, request.path))

    def matching(self, place: Place) -> Sequence[str]:
        return [pattern.text for pattern in self if pattern.matches(place)]


class DeclaredId(NamedTuple):
    text: str
    pattern: PathPattern
    type_name: str

    @classmethod
    def parse(cls, text: str) -> "DeclaredId":
        return cls(text, *typed_pattern(text))


class Declared(NamedTuple):
    """What the user says that places hold, where the recordings cannot tell."""

    ids: tuple[DeclaredId, ...]
    clocks: Patterns
    literals: Patterns

    @classmethod
    def parse(cls, rules: Rules) -> "Declared":
        ids = tuple(map(DeclaredId.parse, rules.ids))
        return cls(ids, Patterns.parse(rules.clocks), Patterns.parse(rules.literals))

    def applying(self, tool: str | None, request: Request) -> "Declared":
        ids = tuple(typed for typed in self.ids if typed.pattern.applies(tool, request.method, request.path))
        return Declared(ids, self.clocks.applying(tool, request), self.literals.applying(tool, request))


NO_HINT = ToolHint("")


class CallSubject(Frozen, frozen=True):
    collection: str
    noun: str
    """The kind of thing that the collection holds."""
    hint: ToolHint
    identity_fields: tuple[str, ...]

    def generated_at(self, place: Place) -> tuple[Generated, Place] | None:
        """What the write made up at this place, and the place of its entity."""
        for hint in self.hint.generated:
            if place[-len(hint.place) :] == hint.place and self.hint.is_entity(entity := place[: -len(hint.place)]):
                return hint, entity
        return None


def subject_of(live_path: str, route: Route | None, hint: ToolHint) -> CallSubject:
    segments = trimmed_segments(live_path)
    beyond = hint.beyond_collection
    if beyond is None:
        beyond = int(route is not None and len(segments) - 1 in route.parameters)
    collection = hint.collection or canonical_path(segments[: len(segments) - beyond])
    return CallSubject(collection, noun_of_collection(collection), hint, identity_fields_of(hint))


def noun_of_collection(collection: str) -> str:
    """One whose path has no noun, such as `/search` or a name in another script, is a kind of its own."""
    return noun_of_path(collection) or collection


def identity_fields_of(hint: ToolHint) -> tuple[str, ...]:
    field = hint.id_field
    return (*IDENTITY_FIELDS, field) if field and is_identifier_field(field) else IDENTITY_FIELDS


class Sides(Frozen, frozen=True):
    """One call, as each side was asked it and answered it."""

    exchange: Exchange
    subject: CallSubject
    env_request: Request
    live: Response
    env: Response
    ignored: Patterns
    unordered: Patterns
    declared: Declared
    env_started: int | None
    """When the environment was asked, if it is a recording."""
    removed_names: tuple[str, ...] = ()

    @property
    def ordinal(self) -> int:
        return self.exchange.ordinal

    @property
    def live_request(self) -> Request:
        return self.exchange.request

    def skips(self, place: Place) -> bool:
        return bool(self.ignored and self.ignored.matching(place))

    def skipped_members(self, place: Place) -> Callable[[str], bool]:
        """Tells the ignored members of the items of the list at this place."""
        return lambda name: self.skips((*place, 0, name))


def _has_a_cached_body(exchange: Exchange) -> bool:
    """A browser records a 304 with the copy that it held, which is what an environment with no cache must answer."""
    response = exchange.response
    return response is not None and response.status == 304 and response.body.kind != "none" and response.body.is_known


class RunContext:
    def __init__(self, opened: RunOpened) -> None:
        self.rules, hints = opened.rules, opened.hints
        self.is_diff = opened.environment.kind == "recording"
        self.has_state = opened.environment.state == "served"
        self.held_ids = frozenset(hints.held_ids)
        self.capture_survey = hints.survey
        self._removed_names = hints.removed_names
        self.declared = Declared.parse(self.rules)
        self._hints = {hint.tool: hint for hint in hints.tools if self.rules.name == "standard"}
        self._ignored = Patterns.parse(self.rules.ignore)
        self._unordered = Patterns.parse(self.rules.unordered)

    def hint_for(self, tool: str | None) -> ToolHint:
        return self._hints.get(tool or "", NO_HINT)

    def sides_of(self, step: Answered) -> Sides | None:
        """None unless both sides answered."""
        exchange, answer, tool = step.loaded.exchange, step.answered.outcome, step.answered.tool
        if not self.is_diff and isinstance(answer, Answer) and answer.response.ok and _has_a_cached_body(exchange):
            exchange = unconditional(exchange)
        if exchange.response is None or not isinstance(answer, Answer):
            return None
        # Hints describe successful answers, so an error is read without one. A replayed write generates nothing.
        hint = self.hint_for(tool) if exchange.response.ok and answer.response.ok else NO_HINT
        if hint.generated and answer.source == "recording":
            hint = replace(hint, generated=())
        request, live = unnumbered(exchange.request), unnumbered(exchange.response)
        return Sides(
            replace(exchange, request=request, response=live),
            subject_of(request.path, step.matched.route, hint),
            unnumbered(answer.request or step.sent),
            live,
            unnumbered(answer.response),
            self._ignored.applying(tool, request),
            self._unordered.applying(tool, request),
            self.declared.applying(tool, request),
            step.loaded.other_started,
            self._removed_names,
        )
