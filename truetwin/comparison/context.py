"""What every probe of a run shares: the rules and the hints, as the log's first line holds them."""

from msgspec.structs import replace

from truetwin.comparison.subject import NO_HINT, Subject, subject_of
from truetwin.messages.calls import Answer
from truetwin.messages.events import RunOpened
from truetwin.messages.hints import ToolHint
from truetwin.messages.steps import Answered


class RunContext:
    def __init__(self, opened: RunOpened) -> None:
        self.rules = opened.rules
        self.is_diff = opened.environment.kind == "recording"
        self.has_state = opened.environment.state == "served"
        self.held_ids = frozenset(opened.hints.held_ids)
        self._hints = {hint.tool: hint for hint in opened.hints.tools}

    def hint_for(self, tool: str | None) -> ToolHint:
        return self._hints.get(tool or "", NO_HINT)

    def subject_of(self, step: Answered) -> Subject:
        """Hints describe successful answers, so an error is read without one. A replayed write generates nothing."""
        exchange, answer, hint = step.loaded.exchange, step.answered.outcome, NO_HINT
        if exchange.response and exchange.response.ok and isinstance(answer, Answer) and answer.response.ok:
            hint = self.hint_for(step.answered.tool)
            hint = replace(hint, generated=()) if answer.source == "recording" else hint
        return subject_of(exchange.request.path, step.matched.route, hint)
