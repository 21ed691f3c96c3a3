"""What every probe of a run shares: the rules and the hints, as the log's first line holds them."""

from truetwin.comparison.subject import NO_HINT, Subject, subject_of
from truetwin.messages.calls import Answer
from truetwin.messages.events import RunOpened
from truetwin.messages.steps import Answered


class RunContext:
    def __init__(self, opened: RunOpened) -> None:
        self.rules = opened.rules
        self.is_diff = opened.environment.kind == "recording"
        self.held_ids = frozenset(opened.hints.held_ids)
        self._hints = {hint.tool: hint for hint in opened.hints.tools}

    def subject_of(self, step: Answered) -> Subject:
        """Hints describe successful answers, so an error is read without one."""
        exchange, answer = step.loaded.exchange, step.answered.outcome
        succeeded = exchange.response and exchange.response.ok and isinstance(answer, Answer) and answer.response.ok
        hint = self._hints.get(step.answered.tool or "", NO_HINT) if succeeded else NO_HINT
        return subject_of(exchange.request.path, step.matched.route, hint)
