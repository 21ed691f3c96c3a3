"""What every probe of a run shares: the rules and the hints, as the log's first line holds them."""

from msgspec.structs import replace

from truetwin.comparison.noise import Declared, Patterns
from truetwin.comparison.stand_ins import unnumbered
from truetwin.comparison.subject import NO_HINT, subject_of
from truetwin.comparison.walk import Scene
from truetwin.messages.calls import Answer
from truetwin.messages.events import RunOpened
from truetwin.messages.hints import ToolHint
from truetwin.messages.http import Exchange
from truetwin.messages.steps import Answered
from truetwin.surface.traffic import unconditional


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

    def scene_of(self, step: Answered) -> Scene | None:
        """None unless both sides answered."""
        exchange, answer, tool = step.loaded.exchange, step.answered.outcome, step.answered.tool
        if not self.is_diff and isinstance(answer, Answer) and answer.response.ok and _has_a_cached_body(exchange):
            exchange = unconditional(exchange)
        if exchange.response is None or not isinstance(answer, Answer):
            return None
        # Hints describe successful answers, so an error is read without one. A replayed write generates nothing.
        hint = self.hint_for(tool) if self._hints and exchange.response.ok and answer.response.ok else NO_HINT
        if hint.generated and answer.source == "recording":
            hint = replace(hint, generated=())
        request, live = unnumbered(exchange.request), unnumbered(exchange.response)
        return Scene(
            replace(exchange, request=request, response=live),
            subject_of(request.path, step.matched.route, hint),
            unnumbered(answer.request or step.sent),
            live,
            unnumbered(answer.response),
            self._ignored and self._ignored.applying(tool, request),
            self._unordered and self._unordered.applying(tool, request),
            self.declared.applying(tool, request),
            step.loaded.other_started,
            self._removed_names,
        )
