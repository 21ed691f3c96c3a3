"""From a report's causes to a starting file of overrides, with the examples that each function must satisfy."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.api.sources.base import TwinSource
from truetwin.environment.dialects.http import arguments_of
from truetwin.environment.inspection.gaps import member_name
from truetwin.environment.language.context import Context
from truetwin.environment.language.store import texts_of
from truetwin.episodes.episode import Episode
from truetwin.episodes.twin import Twin
from truetwin.errors import InputError
from truetwin.files import CREATE_NEW, StrPath, writing_to
from truetwin.messages.calls import Answer
from truetwin.messages.events import Event, ProbeEvent
from truetwin.messages.http import Exchange, Response
from truetwin.messages.manifest import Tool
from truetwin.messages.report import Cause, Mend, Report, StepResult
from truetwin.messages.steps import Compared, finished_steps, segment_collector
from truetwin.reports.scaffold import Stub, StubExample, scaffold_text
from truetwin.reports.words import described, named, step_id
from truetwin.surface.dialects import plain_exchanges
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import singular
from truetwin.values.pointers import ABSENT, leaves, objects_in, tokens_of, value_at
from truetwin.values.secrets import masked
from truetwin.values.urls import decode_segment, decoded_segments

MAX_STUBS = 12
MAX_EXAMPLES = 3
MAX_KEPT_PROBES = 500
"""Of those that differ. The costliest causes of a larger run show in so many too."""
_MAX_ENTITIES = 4
_MAX_DIFFERENCES = 5
_MAX_TWINS_BODY = 300
"""In characters. Of a longer one, the status or the differences say what is wrong."""
_MIN_SHARED_MEMBERS = 0.5
"""An object that has less in common with an entity is of another type, which happens to share a key."""


class _Step(NamedTuple):
    id: str
    result: StepResult
    so_far: list[Compared]
    """Its probe, up to and with it."""


class Scaffold:
    """Made before the run, so that a taken name costs no run."""

    def __init__(self, path: StrPath, subscriber: Callable[[Event], None] | None) -> None:
        if os.path.lexists(path):
            raise InputError(f"{path}: exists, and a scaffold never replaces a file. Choose another name.")
        if not Path(path).parent.is_dir():
            raise InputError(f"{path}: cannot be written, since its folder does not exist. Choose another path.")
        self._path, self._probes = path, dict[int, list[Compared]]()
        self._subscribers = [segment_collector(self._take), *filter(None, [subscriber])]

    def on_event(self, event: Event) -> None:
        for subscriber in self._subscribers:
            subscriber(event)

    def _take(self, segment: list[ProbeEvent]) -> None:
        steps = list(finished_steps(segment))
        if any(step.compared.categories for step in steps):
            self._probes[segment[0].probe] = steps
        if len(self._probes) > MAX_KEPT_PROBES:
            del self._probes[max(self._probes)]

    def write(self, report: Report, source: TwinSource) -> None:
        twin = source.twin()
        groups: dict[Mend | str, list[Cause]] = {}
        for cause in report.causes:
            groups.setdefault(_possible(cause, twin) or cause.title, []).append(cause)
        ranked = sorted(groups.items(), key=lambda group: -sum(cause.steps + cause.following for cause in group[1]))
        stubs = [
            self._stub(mend if isinstance(mend, Mend) else None, causes, report, twin)
            for mend, causes in ranked[:MAX_STUBS]
        ]
        types = {name: [shape.name_of(field) for field in shape.places] for name, shape in twin.shapes.items()}
        data = scaffold_text(stubs, types, source.overrides.name if source.overrides else None).encode()
        with writing_to(self._path):
            handle = os.open(self._path, CREATE_NEW, 0o666)
            try:
                with os.fdopen(handle, "wb") as file:
                    file.write(data)
            except OSError:
                Path(self._path).unlink()
                raise

    def _stub(self, mend: Mend | None, causes: list[Cause], report: Report, twin: Twin) -> Stub:
        by_cause = [list(self._steps_of(cause, report)) for cause in causes]
        # One of each cause first.
        steps = [found[rank] for rank in range(MAX_EXAMPLES) for found in by_cause if rank < len(found)]
        steps = steps[: max(MAX_EXAMPLES, len(causes))]
        if mend and mend.kind == "field":
            examples = [*(_field_example(mend, step, twin) for step in steps), *_captured_examples(mend, twin)]
        else:
            examples = [_call_example(step, twin) for step in steps]
        return Stub(mend, causes, examples)

    def _steps_of(self, cause: Cause, report: Report) -> Iterator[_Step]:
        for index, (name, probe) in enumerate(named(report.probes)):
            steps = self._probes.get(index, [])
            positions = {step.loaded.exchange.ordinal: position for position, step in enumerate(steps)}
            for result in probe.results:
                if result.cause == cause.title and result.follows is None and result.ordinal in positions:
                    so_far = steps[: positions[result.ordinal] + 1]
                    yield _Step(step_id(name, result.ordinal), result, so_far)


def _title(step: _Step) -> str:
    request = step.so_far[-1].sent
    return f"{step.id}: {request.method} {decode_segment(request.path)}"


def _possible(cause: Cause, twin: Twin) -> Mend | None:
    """The log does not say which members are fields, and a scaffold must load as it is."""
    mend = cause.mend
    if mend is None or mend.kind != "field":
        return mend
    kind = twin.learned.model.types.get(mend.targets[0])
    is_field = kind and any(member_name(field.lstrip("^")) == mend.targets[1] for field in kind.fields)
    return mend if is_field else Mend("wrap", cause.tools[:1])


def _episode_after(steps: list[Compared], twin: Twin) -> Episode:
    episode = twin.episode()
    for step in steps:
        request = step.sent
        twin.service.dispatch(episode.session, request, twin.service.router.route(request))
    return episode


def _call_example(step: _Step, twin: Twin) -> StubExample:
    last = step.so_far[-1]
    request, outcome, name = last.sent, last.answered.outcome, last.answered.tool
    tool = twin.service.router.tool(name) if name else Tool("", request.method, request.path, request.path)
    wanted = replace(last.loaded.exchange, request=request)
    given = replace(wanted, response=outcome.response if isinstance(outcome, Answer) else None)
    plain_wanted, plain_given = (_as_overridden(exchange, tool, twin) for exchange in (wanted, given))
    plain = plain_wanted or plain_given
    arguments = arguments_of((plain or wanted).request, tool, frozenset())
    holder = "call." if plain else "the whole request's "
    values = {f"{holder}{part}": arguments[part] for part in ("path", "query", "body") if arguments.get(part)}
    sent = {*decoded_segments(request.path), *(text for _, leaf in leaves(arguments) for text in texts_of(leaf))}
    if name:
        values |= _named_entities(sent, _episode_after(step.so_far[:-1], twin))
    for label, whole, own in (("twin", given, plain_given), ("wanted", wanted, plain_wanted)):
        if whole.response is None:
            values[label] = "no answer"
        else:
            response = (own or whole).response or whole.response
            is_long = label == "twin" and len(response.body.text) > _MAX_TWINS_BODY
            shown = (response.status, ...) if is_long else _reply(response)
            values[label if own else f"{label}, as the client gets it"] = shown
    if step.result.env_status == step.result.live_status:
        values["differences"] = tuple(map(described, step.result.differences[:_MAX_DIFFERENCES]))
    return StubExample(_title(step), values)


def _as_overridden(exchange: Exchange, tool: Tool, twin: Twin) -> Exchange | None:
    """An override of a dialect's operation gets its arguments and gives its result, without the dialect's envelope."""
    if not tool.operation:
        return exchange
    dialect = next(dialect for dialect in twin.learned.model.dialects if dialect.endpoint == tool.endpoint)
    return next((plain for name, plain in plain_exchanges(dialect, [exchange]) if name == tool.name), None)


def _reply(response: Response) -> Json:
    """As a function would return it."""
    body = response.body
    if body.kind not in ("json", "text"):
        return response.status, None if body.kind == "none" else ...
    if type(body.value) is str:
        return response.status, masked(body.value), {"content-type": "application/json"}
    return response.status, masked(body.content)


def _named_entities(texts: set[str], episode: Episode) -> dict[str, Json]:
    """Those whose keys the call holds. A number is a key of many types, so it counts where the call names the type too."""
    found = {}
    for name, shape in episode.twin.shapes.items():
        for text in sorted(texts):
            is_meant = not text.isdigit() or any(singular(name) in other.lower() for other in texts)
            if is_meant and (entity := _found(episode, name, text) if shape.key else None):
                found[f"call.state.find({name!r}, {text!r})"] = entity
    return dict(list(found.items())[:_MAX_ENTITIES])


def _found(episode: Episode, type_name: str, key: Json) -> Json:
    """None also where one of the user's own fields fails."""
    try:
        return episode.state.find(type_name, key)
    except InputError:
        return None


def _field_example(mend: Mend, step: _Step, twin: Twin) -> StubExample:
    (type_name, field), last = mend.targets, step.so_far[-1]
    outcome, live, difference = last.answered.outcome, last.loaded.exchange.response, step.result.differences[0]
    if not isinstance(outcome, Answer) or live is None:
        return _call_example(step, twin)
    names = field.split(".")
    shown = _holder(outcome.response.body.value, difference.env_pointer or difference.pointer, names[0])
    wanted = value_at(_holder(live.body.value, difference.pointer, names[0]), tuple(names))
    if shown is None or wanted is ABSENT:
        return _call_example(step, twin)
    shape = twin.shapes[type_name]
    key = value_at(shown, shape.places.get(shape.key[0], ())) if shape.key else None
    episode, twins = _episode_after(step.so_far, twin), value_at(shown, tuple(names))
    entity = None if key is ABSENT else _found(episode, type_name, key)
    # A cause joins the fields of one name, whatever their types.
    if entity is None or value_at(entity, tuple(names)) != twins:
        return _call_example(step, twin)
    if len(entity.keys() & shown.keys()) < _MIN_SHARED_MEMBERS * len(shown):
        return _call_example(step, twin)
    values = _around(entity, mend, episode) | _masked_as(field, {"twin": twins, "wanted": wanted})
    return StubExample(_title(step), values)


def _holder(body: Json, pointer: str, member: str) -> Json:
    """The innermost object on the way to a pointer that goes on through this member."""
    tokens = tokens_of(pointer)
    holders = [
        value
        for place, value in objects_in(body)
        if (*map(str, place), member) == tokens[: len(place) + 1] and member in value
    ]
    return holders[-1] if holders else None


def _captured_examples(mend: Mend, twin: Twin) -> Iterator[StubExample]:
    (type_name, field), episode = mend.targets, twin.episode()
    shape, model = twin.shapes[type_name], twin.learned.model
    context = Context(model.types, model.views, twin.learned.initial, {})
    sure = [row for row in model.rows if row.type == type_name and field in row.fields and field not in row.guessed]
    # Those with different values say most.
    for row in list({dumps(row.fields[field]): row for row in sure}.values())[:MAX_EXAMPLES]:
        if entity := _found(episode, type_name, shape.key_of(row, context)):
            values = _around(entity, mend, episode) | _masked_as(field, {"wanted": row.fields[field]})
            yield StubExample("From the capture:", values)


def _around(entity: dict[str, Json], mend: Mend, episode: Episode) -> dict[str, Json]:
    """The entity as its function gets it; and for a number or a flag, what it names and what names it."""
    type_name, field = mend.targets
    own = {"entity": {name: value for name, value in entity.items() if name != field}}
    if type(value_at(entity, tuple(field.split(".")))) is str:
        return own
    related: dict[str, Json] = {}
    with suppress(InputError):  # One of the user's own fields may fail.
        for name, shape in episode.twin.shapes.items():
            for member, (target, by) in shape.kind.references.items():
                if name == type_name and texts_of(entity.get(member)):
                    related[f"in state[{target!r}], by {member!r}"] = _holding(episode, target, by, entity[member])
                elif target == type_name:
                    related[f"in state[{name!r}], by their {member!r}"] = _holding(
                        episode, name, member, entity.get(by)
                    )
    return own | dict([(label, found) for label, found in related.items() if found][:_MAX_ENTITIES])


def _holding(episode: Episode, type_name: str, member: str, keys: Json) -> list[Json]:
    wanted = set(texts_of(keys))
    return [other for other in episode.state[type_name] if wanted.intersection(texts_of(other.get(member)))]


def _masked_as(field: str, values: dict[str, Json]) -> dict[str, Json]:
    """A credential is known by its name, which a value no longer has once it stands alone."""
    return {label: masked({field: value})[field] for label, value in values.items()}
