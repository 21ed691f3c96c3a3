"""Runs one call of a model on a store: its guards, its effects and its reply."""

from truetwin.environment.dialects.http import arguments_of, parameters_of, response_of
from truetwin.environment.language.context import Context
from truetwin.environment.language.expressions import holds, passes
from truetwin.environment.language.listing import UnknownEffectError, key_text
from truetwin.environment.language.shaping import Shaping
from truetwin.environment.language.store import Row, Store, texts_of
from truetwin.environment.model import Argument, Case, Create, Delete, Effect, Guard, Model, Operation, Reply, Update
from truetwin.environment.writer import Writer
from truetwin.messages.calls import Answer, AnswerView, Outcome, Refusal
from truetwin.messages.http import Request
from truetwin.values.clocks import SECOND
from truetwin.values.jsonvalue import Json, dumps, kind_of, well_formed
from truetwin.values.pointers import ABSENT, Place, pointer_of, value_at
from truetwin.values.tokens import format_of, is_token

_FRACTION = 123_456_789
"""Added to each instant, so that a clock has every digit that its format allows."""
_VIEWS: dict[type, AnswerView] = {Create: "create", Update: "update", Delete: "delete"}

_VALIDATORS = {"etag", "last-modified"}

WHOLE = ""
"""Among the pointers of a dialect's operation, it says that the outcome is a guess whatever is selected of it."""

NO_SUCH_ENTITY = Refusal("No such entity is held, and the capture does not show how the application says so.")
NO_SUCH_CASE = Refusal("The capture shows no call of this kind that succeeds.")


def run(model: Model, operation: Operation, request: Request, store: Store, seed: str) -> Outcome:
    """A call that is refused has changed nothing."""
    arguments = arguments_of(request, operation.tool, model.ignored)
    header = operation.idempotency_header
    repeat = (operation.tool.name, arguments["headers"][header]) if header in arguments["headers"] else None
    if repeat and (answered := store.answered.get(repeat)):
        return answered
    names = names_of(arguments, request, operation.is_write)
    context = Context(
        model.types, model.views, store, names, now_of(model, store), f"{seed}:{well_formed(request.target)}"
    )
    try:
        outcome = _Execution(model, operation, context).outcome()
    except UnknownEffectError as error:
        return Refusal(str(error))
    # The same read must not hand out the same token twice.
    store.writes += bool(context.minted) and not operation.is_write
    if repeat and isinstance(outcome, Answer) and outcome.response.ok:
        store.note_answered(repeat, outcome)
    return outcome


def now_of(model: Model, store: Store) -> int:
    """The clock moves a second with each write."""
    return (model.start // SECOND + store.writes + 1) * SECOND + _FRACTION


def names_of(arguments: Json, request: Request, is_write: bool) -> dict[str, Json]:
    """What every call binds."""
    return {"args": arguments, "request": {"path": request.path}, "parameters": parameters_of(arguments, not is_write)}


class _Execution:
    def __init__(self, model: Model, operation: Operation, context: Context) -> None:
        self._model, self._operation, self._context = model, operation, context
        self._about: Row | None = None

    def outcome(self) -> Outcome:
        context, operation = self._context, self._operation
        is_missing = self._bind_subjects()
        for guard in operation.guards:
            if passes(guard.test, context):
                context.doubt |= guard.is_guess or self._may_differ(guard)
                return self._answer(guard.reply, "missing" if guard.kind == "missing" else "rejected")
        if is_missing:
            return NO_SUCH_ENTITY
        for case in operation.cases:
            if not case.when or holds(case.when.evaluate(context)):
                return self._succeed(case)
        return NO_SUCH_CASE

    def _may_differ(self, guard: Guard) -> bool:
        """Whether the error that a guard gives may not be this call's, though the guard is sure."""
        context, operation = self._context, self._operation
        if guard.kind == "same-call":
            return bool(operation.subjects) and context.store.writes > 0
        if guard.kind in ("missing", "malformed"):
            return False
        known, body = operation.arguments.get(("body",)), context.names["args"].get("body", ABSENT)
        is_misshapen = known is not None and body is not ABSENT and kind_of(body) not in known.kinds
        rivals = (
            other
            for other in operation.guards
            if not other.is_guess and other.reply.form.status != guard.reply.form.status
        )
        return is_misshapen or any(holds(rival.test.evaluate(context)) for rival in rivals)

    def _bind_subjects(self) -> bool:
        """Whether one that must exist is missing."""
        context, is_missing = self._context, False
        for name, rows in self._operation.subjects.items():
            wanted = rows.wanted(context)
            found = rows.found(context, wanted)
            context.names[name] = self._about = found[0] if found else None
            context.names[f"{name}_all"] = found
            if not found and not is_missing:
                keys = texts_of(wanted[0][1] if wanted else None)
                was_deleted = any(context.store.deleted.get((rows.type, text)) for text in keys)
                context.doubt |= not was_deleted and (
                    not context.knows_all(rows.type, wanted) or self._is_misshapen(rows.type, wanted)
                )
                is_missing = name not in self._operation.optional
        return is_missing

    def _is_misshapen(self, type_name: str, wanted: list[tuple[str, Json]]) -> bool:
        """Where keys are tokens of one length, the application may tell another from a missing one."""
        field, value = wanted[0] if wanted else ("", "")
        held = self._context.store.first(type_name)
        known = held.fields.get(field) if held else None
        return is_token(known) and len(str(value)) != len(str(known))

    def _succeed(self, case: Case) -> Outcome:
        context, operation = self._context, self._operation
        shaped = self._take_shapings(case)
        if operation.is_write or not case.listing:
            context.doubt |= self._goes_beyond()
        elif case.effects:
            # A query that cannot be read is refused before anything changes.
            case.listing.query(context.names["parameters"], context.types[case.listing.type])
        context.doubt |= case.is_guess
        if operation.doubts and not context.doubt:
            context.doubt = any(passes(test, context) for test in operation.doubts)
        if case.effects:
            self._apply(case.effects)
        context.store.writes += operation.is_write
        if case.listing:
            context.names["page"] = case.listing.evaluate(context)
        return self._answer(case.reply, _view_of(case, operation.is_write), shaped)

    def _apply(self, effects: tuple[Effect, ...]) -> None:
        context = self._context
        writer = Writer(self._model, context, self._operation.subjects.values(), may_be_refused=context.doubt)
        for effect in effects:
            made = writer.apply(effect)
            if isinstance(effect, Create) and effect.name == "new" and not effect.each:
                self._about = made[0]

    def _take_shapings(self, case: Case) -> list[tuple[Shaping, Json]]:
        parameters = self._context.names["parameters"]
        if not parameters:
            return []
        asked = [
            (shaping, parameters.pop(shaping.parameter)) for shaping in case.shapings if shaping.parameter in parameters
        ]
        self._context.doubt |= any(shaping.is_guess for shaping, _ in asked)
        return asked

    def _goes_beyond(self) -> bool:
        """Whether the call is of a kind that no recorded one covers. A query that none covers is refused."""
        arguments, known = self._context.names["args"], self._operation.arguments
        for name, value in self._context.names["parameters"].items():
            argument = known.get(("query", name))
            if argument is None and name in arguments["query"]:
                raise UnknownEffectError(name)
            if argument is None and ("body", *name.split(".")) not in known:
                raise UnknownEffectError(name)
            if argument and argument.values is not None and dumps(value) not in argument.values:
                raise UnknownEffectError(name, value_alone=True)
        for place, argument in known.items():
            if argument.is_always_sent and _is_left_out(arguments, place):
                return True
        part = "body" if "body" in arguments else "text"
        return part in arguments and _is_beyond(arguments[part], (part,), known)

    def _answer(self, reply: Reply, view: AnswerView, shaped: list[tuple[Shaping, Json]] | None = None) -> Answer:
        context = self._context
        context.guessed.clear()
        value = reply.value.evaluate(context)
        for shaping, asked in shaped or ():
            value = shaping.shaped(value, asked, context)
        for keyed in reply.maps:
            value, context.guessed[:] = keyed.as_map(value), map(keyed.outside, context.guessed)
        context.doubt |= reply.form.body.kind == "json" and "body" not in value
        pointers = self._guessed_pointers(value) if context.guessed else ()
        if pointers and context.doubt and self._operation.tool.operation:
            pointers += (WHOLE,)
        about = self._about and {"type": self._about.type, "id": well_formed(key_text(self._about, _quiet(context)))}
        return Answer(
            response_of(value, reply.form),
            "state",
            reply.records[0] if reply.records else None,
            view=view,
            inferred=context.doubt or bool(pointers),
            about=about,
            guessed=pointers,
        )

    def _guessed_pointers(self, value: Json) -> tuple[str, ...]:
        """Into the body. A guessed header has no pointer, and makes a guess of the call."""
        pointers = []
        for part, *place in self._context.guessed:
            if part == "body":
                pointers.append(well_formed(pointer_of(place)))
            # A validator is opaque to a client, whatever it is. Any other header says something that may be wrong.
            elif part == "headers" and place and place[0] not in _VALIDATORS:
                self._context.doubt |= place[0] in value["headers"]
        return tuple(dict.fromkeys(pointers))


def _view_of(case: Case, is_write: bool) -> AnswerView:
    if Delete in map(type, case.effects):
        return "delete"
    if is_write and case.effects:
        return _VIEWS[type(case.effects[0])]
    return "list" if case.listing else "item"


def _quiet(context: Context) -> Context:
    """For reading what is no part of the answer."""
    return Context(context.types, context.views, context.store, {})


def _is_left_out(arguments: Json, place: Place) -> bool:
    return value_at(arguments, place) is ABSENT and value_at(arguments, place[:-1]) is not ABSENT


def _is_beyond(value: Json, place: Place, known: dict[Place, Argument]) -> bool:
    argument = known.get(place)
    if argument is None or kind_of(value) not in argument.kinds:
        return True
    if argument.is_whole:
        return False
    if type(value) is dict:
        return any(_is_beyond(member, (*place, name), known) for name, member in value.items())
    if type(value) is list:
        return any(_is_beyond(item, (*place, 0), known) for item in value)
    if argument.values is not None:
        return dumps(value) not in argument.values
    if argument.format and format_of(value) != argument.format:
        return True
    size = len(value) if type(value) is str else value
    return bool(argument.bounds and type(size) is not bool and size is not None and not _within(size, argument.bounds))


def _within(size: Json, bounds: tuple[float, float]) -> bool:
    return bool(bounds[0] <= size <= bounds[1])
