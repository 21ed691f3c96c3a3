"""A tool in a few plain sentences: what it does, what it answers with, and its route."""

from collections.abc import Iterator
from urllib.parse import quote

from truetwin.environment.descriptions.fields import Fields, arguments_in, type_of
from truetwin.environment.descriptions.words import code, field_name, is_plain, listed, noun, one, several, shortened
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Apply, At, If, Name, Now, Object, Show, member_names, parts_of
from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.model import Case, Create, Delete, Effect, Model, Operation, Update
from truetwin.messages.calls import ToolInputs
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import member
from truetwin.values.names import words_of
from truetwin.values.urls import path_of, segments_of

_MAX_ROUTE = 200
_METHOD_VERBS = {"GET": "Gets", "HEAD": "Checks", "PUT": "Sets", "PATCH": "Changes", "DELETE": "Deletes"}
_ADDING = frozenset({"union", "append"})


def description_of(operation: Operation, inputs: ToolInputs, fields: Fields) -> str:
    if operation.description:
        return operation.description
    case = operation.cases[-1] if operation.cases else None
    sentences = [_deed(operation, case, fields.model) if case else "", _answer(case, fields) if case else ""]
    stated = shortened(member(operation.declared, "description") or "")
    return " ".join(filter(None, [stated or sentences[0] or _plain_deed(inputs), sentences[1], route_of(inputs)]))


def plain_description(inputs: ToolInputs) -> str:
    return f"{_plain_deed(inputs)} {route_of(inputs)}".lstrip()


def route_of(inputs: ToolInputs) -> str:
    """With the arguments' own names for its parameters."""
    segments = segments_of(inputs.path_template)
    for index, argument in inputs.path:
        segments[index] = f"{{{argument}}}{segments[index].partition('}')[2]}"
    method, path = (
        quote(text, safe="/{}%:@$,", errors="backslashreplace") for text in (inputs.method, path_of(segments))
    )
    return f"Calls `{f'{method} {path}'[:_MAX_ROUTE]}`."


def _plain_deed(inputs: ToolInputs) -> str:
    """By the method and the route alone."""
    last = _last_literal(inputs.path_template)
    return f"{_METHOD_VERBS.get(inputs.method, 'Runs')} {code(last)}." if is_plain(last) else ""


def _last_literal(template: str) -> str:
    return next((segment for segment in reversed(segments_of(template)) if segment and "{" not in segment), "")


def action_of(operation: Operation, type_name: str) -> str:
    """The last segment of the route, if it says more than the type and a usual verb: `close`, or `headers`."""
    last = next((segment for segment in reversed(segments_of(operation.tool.path_template)) if segment), "")
    words = [word for word in words_of(last.removesuffix(".json")) if word not in vocabulary.ROUTE_FILLERS]
    is_said = not words or spelling_of(words) in spelling_of(words_of(type_name))
    return last if is_plain(last) and not is_said else ""


def _deed(operation: Operation, case: Case, model: Model) -> str:
    own = operation.subjects.get("self")
    parent = next((rows.type for name, rows in reversed(operation.subjects.items()) if name != "self"), None)
    scope = f" of {one(parent)}" if parent else ""
    if operation.is_write:
        return _write(operation, case, model, scope)
    if case.listing:
        shows_rows = any(isinstance(part, Show) for part in parts_of(case.reply.value))
        verb = "Lists" if shows_rows or not action_of(operation, case.listing.type) else "Counts"
        verb = "Searches" if "search" in words_of(_last_literal(operation.tool.path_template)) else verb
        return f"{verb} {'the ' if parent else ''}{several(case.listing.type)}{scope}."
    if own is None or not _is_keyed(own.type, model):
        last = _last_literal(operation.tool.path_template)
        return f"Gets the {code(last)}{scope}." if is_plain(last) else ""
    if part := action_of(operation, own.type):
        return f"Gets the {code(part)} of {one(own.type)}."
    return f"Gets one {noun(own.type)}{scope}."


def _is_keyed(type_name: str, model: Model) -> bool:
    return any(not part.startswith("@") for part in model.types[type_name].key)


def _write(operation: Operation, case: Case, model: Model, scope: str) -> str:
    own = operation.subjects.get("self")
    effects = [effect for other in operation.cases for effect in other.effects]
    made = next((effect for effect in effects if isinstance(effect, Create)), None)
    deleted = next((effect for effect in case.effects if isinstance(effect, Delete) and effect.cascades), None)
    if deleted and (type_name := type_of(deleted.rows, operation)):
        is_one = deleted.rows == Name("self")
        which = one(type_name) if is_one else f"the {'matching ' * isinstance(deleted.rows, At)}{several(type_name)}"
        sure = (
            dependence for dependence in model.dependences if dependence.parent == type_name and not dependence.is_guess
        )
        going = [dependence.rows.type for dependence in sure if dependence.fate == "deleted"]
        along = " and ".join(dict.fromkeys(several(name) for name in going if _is_keyed(name, model)))
        return f"Deletes {which}{scope}{f', with its {along}' if along and is_one else ''}."
    if made and (own is None or made.name == "new" or own.type == made.type):
        which = several(made.type) if made.each else one(made.type)
        if own and own.type == made.type and "self" in operation.optional:
            return f"Creates {which}{scope}, or {'replaces' if operation.tool.method == 'PUT' else 'changes'} it."
        action, holder = (
            action_of(operation, made.type),
            f" for {one(own.type)}" if own else scope.replace(" of", " for", 1),
        )
        return f"Runs {code(action)}, which creates {which}{holder}." if action else f"Creates {which}{holder}."
    updates = [effect for effect in case.effects if isinstance(effect, Update)]
    type_name = own.type if own else next((type_of(effect.rows, operation) for effect in updates), None)
    if type_name is None or not _is_keyed(type_name, model):
        return ""
    is_many = own is None or any(effect.rows == Name("self_all") for effect in updates)
    which = several(type_name) if is_many else one(type_name)
    if action := action_of(operation, type_name):
        moved = listed(_moved_fields(operation, updates, type_name))
        change = f", which changes {'their' if is_many else 'its'} {moved}" if moved else ""
        if operation.tool.method in _METHOD_VERBS:
            return f"{_METHOD_VERBS[operation.tool.method]} the {code(action)} of {which}."
        return f"Runs {code(action)} on {which}{change}."
    setters = [value for effect in updates for name, value in effect.fields.items() if isinstance(value, If)]
    kept = [value for value in setters if isinstance(value.otherwise, Name) and value.otherwise.root == "self"]
    if not setters:
        return f"Changes {which}{scope}."
    if len(kept) < len(setters) / 2:
        return f"Replaces {which}{scope}. Members that are left out are not kept."
    return f"Changes {which}{scope}. Members that are left out stay as they are."


def _moved_fields(operation: Operation, updates: list[Update], type_name: str) -> Iterator[str]:
    for effect in (effect for effect in updates if type_of(effect.rows, operation) == type_name):
        for name, value in effect.fields.items():
            is_unsent = isinstance(value, If) and not any(
                place in operation.arguments for place in arguments_in(value.test)
            )
            if not is_unsent and not _is_upkeep(name, value):
                yield field_name((name,))


def _is_upkeep(name: str, value: Expression) -> bool:
    """A hidden field, or one that tells when an entity last changed."""
    is_stamp = not (vocabulary.CHANGE_WORDS | vocabulary.VERSION_WORDS).isdisjoint(words_of(name))
    return name.startswith(("@", "^")) or (is_stamp and any(isinstance(part, (Now, Name)) for part in parts_of(value)))


def _answer(case: Case, fields: Fields) -> str:
    value = case.reply.value
    body = value.members.get("body") if isinstance(value, Object) else None
    if body is None or case.reply.maps:
        return ""
    path, shown = _first_shown(body)
    if shown is None:
        names = listed(filter(fields.is_member, member_names(body)))
        return f"The answer has {names}." if names else ""
    view = fields.model.views[shown.view]
    is_keyed = _is_keyed(view.type, fields.model)
    names = listed(name for name in member_names(view.value) if is_keyed or fields.is_member(name))
    where = ".".join(path)
    if not names:
        return ""
    if case.listing:
        return f"Each {noun(view.type)}{f' under {code(where)}' if where else ''} has {names}."
    return f"The answer has{f', under {code(where)},' if where else ''} {names}."


def _first_shown(value: Expression, path: tuple[str, ...] = ()) -> tuple[tuple[str, ...], Show | None]:
    if isinstance(value, Object):
        found = (_first_shown(member, (*path, name)) for name, member in value.members.items())
        return next((pair for pair in found if pair[1]), ((), None))
    return path, next((part for part in parts_of(value) if isinstance(part, Show)), None)


def only_adds(operation: Operation) -> bool:
    """Whether a call makes entities or adds to their lists, and can overwrite or remove nothing."""
    return bool(operation.cases) and all(
        case.effects and all(_adds(effect, case) for effect in case.effects) for case in operation.cases
    )


def _adds(effect: Effect, case: Case) -> bool:
    if not isinstance(effect, Update):
        return isinstance(effect, Create)
    made = {Name(other.name) for other in case.effects if isinstance(other, Create)}
    return effect.rows in made or (
        effect.rest is None
        and all(
            (_is_upkeep(name, value) and made) or (isinstance(value, Apply) and value.function in _ADDING)
            for name, value in effect.fields.items()
        )
    )
