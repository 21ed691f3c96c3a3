"""One probe's id mapper: it translates each call, and learns from each pair of answers."""

from collections.abc import Container

from truetwin.comparison.context import RunContext, Sides
from truetwin.comparison.extended import ExtendedMemory
from truetwin.comparison.ruleset import Memory, StepLessons
from truetwin.comparison.standard import StandardMemory
from truetwin.comparison.standard.translation import path_values
from truetwin.messages.calls import Answer
from truetwin.messages.events import CallTranslated, IdsLearned, ProbeOpened
from truetwin.messages.hints import ToolHint
from truetwin.messages.http import Body
from truetwin.messages.steps import Answered, Matched
from truetwin.values.names import id_text
from truetwin.values.pointers import value_at


def new_memory(context: RunContext, opened: ProbeOpened, held: Container[str] = ()) -> Memory:
    return ExtendedMemory(context, opened) if context.rules.name == "extended" else StandardMemory(context, held)


class HeldIds:
    """The ids in the environment's state: those that it starts with, and those that this probe created."""

    def __init__(self, initial: frozenset[str]) -> None:
        self._initial = initial
        self.created: set[str] = set()

    def __contains__(self, text: object) -> bool:
        return text in self._initial or text in self.created


def _teaches_ids(step: Answered, sides: Sides, answer: Answer) -> bool:
    """A recording of another call holds other entities, so it teaches nothing. Nor does an error beside a success."""
    if answer.source == "counterpart":
        return sides.live.ok == sides.env.ok
    replayed = answer.source == "recording" or answer.view in ("missing", "rejected")
    return not replayed or (answer.same_call and not step.answered.ignored_query)


def _created_id(hint: ToolHint, body: Body) -> str | None:
    place = (*hint.entities, hint.id_field or "") if hint.bare_id is None else hint.bare_id
    return id_text(value_at(body.content, place)) if hint.effect == "create" else None


class ProbeMapper:
    def __init__(self, context: RunContext, opened: ProbeOpened) -> None:
        self._context = context
        self._held = HeldIds(context.held_ids)
        self._memory = new_memory(context, opened, self._held)

    def translate(self, step: Matched) -> CallTranslated:
        if self._context.is_diff:
            return CallTranslated(probe=step.loaded.probe, step=step.loaded.step)
        route = step.matched.route
        values = path_values(step.loaded.exchange.request.path, route) if route else ()
        unmapped = any(
            not self._memory.knows(collection, value) and value not in self._held for _, collection, value in values
        )
        return CallTranslated(probe=step.probe, step=step.step, request=self._memory.translate(step), unmapped=unmapped)

    def learn(self, step: Answered) -> IdsLearned:
        sides, answer = self._context.sides_of(step), step.answered.outcome
        learned = StepLessons()
        if sides and isinstance(answer, Answer):
            too_large = not self._memory.compares_large_bodies and (sides.live.body.is_large or sides.env.body.is_large)
            teaches = not too_large and _teaches_ids(step, sides, answer)
            if teaches and self._context.has_state and (created := _created_id(sides.subject.hint, sides.env.body)):
                self._held.created.add(created)
            learned = self._memory.learn(step, sides, teaches)
        return IdsLearned(
            probe=step.probe,
            step=step.step,
            lessons=learned.lessons,
            mapped=len(self._memory),
            conflicts=learned.conflicts,
            mismatches=learned.mismatches,
        )
