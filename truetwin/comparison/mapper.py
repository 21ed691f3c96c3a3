"""One probe's id mapper: it translates each call, and learns from each pair of answers."""

from truetwin.comparison.context import RunContext
from truetwin.comparison.idmap import IdMap
from truetwin.comparison.learning import PairFinder
from truetwin.comparison.requests import Sightings
from truetwin.comparison.subject import Subject, subject_of
from truetwin.comparison.translation import path_values, spelled_like, translate_request
from truetwin.messages.calls import Answer
from truetwin.messages.events import CallTranslated, IdsLearned
from truetwin.messages.hints import ToolHint
from truetwin.messages.http import Body, Response
from truetwin.messages.steps import Answered, Matched
from truetwin.messages.verdicts import Difference
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text
from truetwin.values.pointers import Place, value_at


class HeldIds:
    """The ids in the environment's state: those that it starts with, and those that this probe created."""

    def __init__(self, initial: frozenset[str]) -> None:
        self._initial = initial
        self.created: set[str] = set()

    def __contains__(self, text: object) -> bool:
        return text in self._initial or text in self.created


def teaches_ids(step: Answered, answer: Answer) -> bool:
    """A recording of another call holds other entities, so it teaches nothing. Nor does an error beside a success."""
    live = step.loaded.exchange.response
    if answer.source == "counterpart":
        return live is not None and live.ok == answer.response.ok
    replayed = answer.source == "recording" or answer.view in ("missing", "rejected")
    return not replayed or (answer.same_call and not step.answered.ignored_query)


def _is_bulk_id(place: Place, hint: ToolHint) -> bool:
    if hint.bulk_ids is None or place[: len(hint.bulk_ids)] != hint.bulk_ids:
        return False
    return place[len(hint.bulk_ids) + 1 :] in ((), (hint.id_field,))


def _created_id(hint: ToolHint, body: Body) -> str | None:
    place = (*hint.entities, hint.id_field or "") if hint.bare_id is None else hint.bare_id
    return (
        id_text(value_at(body.text if body.kind == "text" else body.value, place)) if hint.effect == "create" else None
    )


class ProbeMapper:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._ids = IdMap()
        self._held = HeldIds(context.held_ids)
        self._sightings = Sightings()

    def translate(self, step: Matched) -> CallTranslated:
        if self._context.is_diff:
            return CallTranslated(probe=step.probe, step=step.step)
        ids, request, route = self._ids, step.loaded.exchange.request, step.matched.route
        hint = self._context.hint_for(route.tool if route else None)
        collection = subject_of(request.path, route, hint).collection if hint.bulk_ids is not None else ""

        def in_body(place: Place, value: Json) -> Json:
            text = id_text(value)
            renamed = text and (ids.lookup(collection, text) if _is_bulk_id(place, hint) else ids.mapped(text))
            return spelled_like(value, renamed) if renamed else value

        return CallTranslated(
            probe=step.probe,
            step=step.step,
            request=translate_request(request, route, ids.lookup, lambda _, value: ids.mapped(value), in_body),
            unmapped=route is not None
            and any(
                not ids.knows(collection, value) and value not in self._held
                for _, collection, value in path_values(request.path, route)
            ),
        )

    def learn(self, step: Answered) -> IdsLearned:
        exchange, answer = step.loaded.exchange, step.answered.outcome
        mismatches: tuple[Difference, ...] = ()
        if isinstance(answer, Answer):
            subject = self._context.subject_of(step)
            if answer.request is not None:
                found = self._sightings.mismatches(exchange.request, answer.request, step.matched.route, subject)
                mismatches = tuple(found)
            if exchange.response and not mismatches and teaches_ids(step, answer):
                return self._learn_pairs(step, subject, exchange.response, answer.response)
        return IdsLearned(probe=step.probe, step=step.step, mapped=len(self._ids), mismatches=mismatches)

    def _learn_pairs(self, step: Answered, subject: Subject, live: Response, env: Response) -> IdsLearned:
        kept, conflicts = [], 0
        if self._context.has_state and (created := _created_id(subject.hint, env.body)):
            self._held.created.add(created)
        if not (live.body.is_large or env.body.is_large):
            for pair, place in PairFinder(subject, self._held).find(live.body, env.body):
                conflicts += self._ids.contradicts(pair.live, pair.env)
                if self._ids.add(pair):
                    kept.append(pair)
                if self._context.is_diff and live.ok:
                    self._sightings.note(pair, place, subject, live.body.value)
        return IdsLearned(
            probe=step.probe, step=step.step, pairs=tuple(kept), mapped=len(self._ids), conflicts=conflicts
        )
