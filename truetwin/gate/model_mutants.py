"""A learned model, changed in one place at a time. What it only guesses is left alone: it claims nothing there."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import Constant, Name, Rows, Show, parts_of
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.roles import Direction, Filter, Paging, Query, Role, Sort, Stated
from truetwin.environment.model import Case, Create, Model, Operation, Update
from truetwin.environment.overriding.parts import PythonField, hooks_of, is_hidden, is_replaced
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import ABSENT, Place, replaced, value_at

_ENVELOPE_DEPTH = 3
"""How deep an answer is searched for the entity that is to lose a field."""


class ModelMutant(NamedTuple):
    tool: str | None
    """None if the change may show in several."""
    change: str
    advice: str
    model: Model
    skips_the_write: bool = False


class _MutatedRole(Role, frozen=True, tag="sabotaged"):
    original: Role

    def apply(self, value: Json, query: Query) -> bool:
        """A filter is dropped, an order reversed, and a page shifted by one."""
        role = self.original
        if isinstance(role, Filter | Stated):
            kept = len(query.conditions)
            is_read = role.apply(value, query)
            del query.conditions[kept:]
            return is_read
        if not role.apply(value, query):
            return False
        if isinstance(role, Sort):
            query.order = [key._replace(descending=not key.descending) for key in query.order]
        elif not isinstance(role, Paging):
            query.descending = not query.descending
        elif role.part == "limit":
            query.limit = (query.limit or 0) + 1
        elif role.part == "end":
            query.end = (query.end or 0) + 1
        else:
            query.offset += 1
        return True


class _Without(Expression, frozen=True, tag="without"):
    """An answer in which the outermost objects that have a member lose it."""

    answer: Expression
    member: str

    def evaluate(self, context: Context) -> Json:
        value = self.answer.evaluate(context)
        body = value_at(value, ("body",))
        return value if body is ABSENT else replaced(value, ("body",), self._cut(body, _ENVELOPE_DEPTH))

    def _cut(self, value: Json, depth: int) -> Json:
        if type(value) is list:
            return [self._cut(item, depth) for item in value]
        if type(value) is not dict or not depth:
            return value
        if self.member in value:
            return {name: member for name, member in value.items() if name != self.member}
        return {name: self._cut(member, depth - 1) for name, member in value.items()}


def _listing_mutants(listing: Listing) -> Iterator[tuple[str, str, Listing]]:
    for name, role in listing.roles.items():
        if name in listing.unproven:
            continue
        roles = listing.roles | {name: _MutatedRole(role)}
        if isinstance(role, Filter | Stated):
            change, data = f"drop the filter {name}", "that leaves something out"
        elif isinstance(role, Sort):
            change, data = f"reverse the sort {name}", "that lists two or more"
            roles |= {other: _MutatedRole(turn) for other, turn in listing.roles.items() if isinstance(turn, Direction)}
        elif isinstance(role, Paging):
            change, data = f"shift {name} by one", "on a list longer than the page"
        else:
            continue
        yield change, f"Record a call with {name} {data}.", replace(listing, roles=roles)
    if isinstance(listing.source, Rows) and listing.source.match:
        advice = "Record this list for one of several parents."
        yield "drop the filter by parent", advice, replace(listing, source=Rows(listing.source.type))
    if listing.unless_asked:
        advice = "Record this list while it leaves something out unasked."
        yield "drop the default filter", advice, replace(listing, unless_asked=())


def _last_field(model: Model, case: Case) -> str | None:
    """Of the fields that the read's first view shows and that every entity has, the last that is no key."""
    view = next((model.views[part.view] for part in parts_of(case.reply.value) if isinstance(part, Show)), None)
    if view is None:
        return None
    kind, rows = model.types[view.type], [row for row in model.rows if row.type == view.type]
    shown: list[Place] = [part.place for part in parts_of(view.value) if isinstance(part, Name) and part.root == "self"]
    fields = (str(place[0]) for place in reversed(shown) if len(place) == 1 and str(place[0]).isidentifier())
    return next((name for name in fields if name not in kind.key and all(name in row.fields for row in rows)), None)


def _case_mutants(model: Model, operation: Operation, case: Case) -> Iterator[tuple[str, str, Case]]:
    if case.listing:
        for change, advice, listing in _listing_mutants(case.listing):
            yield change, advice, replace(case, listing=listing)
    if not operation.is_write and (lost := _last_field(model, case)):
        reply = replace(case.reply, value=_Without(case.reply.value, lost))
        yield f"lose the field {lost}", "Record this read.", replace(case, reply=reply)
    effect = case.effects[0] if operation.is_write and case.effects else None
    if isinstance(effect, Create | Update):
        keys = {name for kind in model.types.values() for name in kind.key}
        if lost := next((name for name, value in effect.fields.items() if _is_sent(value) and name not in keys), None):
            fields = {name: value for name, value in effect.fields.items() if name != lost}
            advice = f"Record this call with a new {lost}, and a read after it."
            yield (
                f"lose the field {lost}",
                advice,
                replace(case, effects=(replace(effect, fields=fields), *case.effects[1:])),
            )


def _is_sent(value: Expression) -> bool:
    return any(
        isinstance(part, Name) and (part.root, part.place[:1]) == ("args", ("body",)) for part in parts_of(value)
    )


def _operation_mutants(model: Model, operation: Operation) -> Iterator[tuple[str, str, Operation]]:
    """A change is made in every case of the operation that has a place for it."""
    changed: dict[tuple[str, str], list[Case]] = {}
    for index, case in enumerate(operation.cases):
        for change, advice, mutated in _case_mutants(model, operation, case):
            changed.setdefault((change, advice), list(operation.cases))[index] = mutated
    for (change, advice), cases in changed.items():
        yield change, advice, replace(operation, cases=tuple(cases))
    for guard in operation.guards:
        if not guard.is_guess and guard.kind not in ("missing", "same-call"):
            advice = f"Record a call that gets its {guard.reply.form.status}."
            others = tuple(other for other in operation.guards if other is not guard)
            yield f"drop the guard {guard.test}", advice, replace(operation, guards=others)


def _override_mutants(model: Model) -> Iterator[ModelMutant]:
    """Each of the user's functions is left out in turn, so that one which no probe needs is found."""
    advice = "Record a call whose answer needs it."
    for label in dict.fromkeys(str(hook) for operation in model.operations.values() for hook in hooks_of(operation)):
        changed = {
            tool: replace(operation, hooks=tuple(hook for hook in hooks_of(operation) if str(hook) != label))
            for tool, operation in model.operations.items()
            if label in map(str, hooks_of(operation))
        }
        yield ModelMutant(None, f"drop the {label}", advice, replace(model, operations=model.operations | changed))
    for name, kind in model.types.items():
        for text in dict.fromkeys(str(rule) for rule in kind.computed.values() if isinstance(rule, PythonField)):
            computed = {field: Constant(None) if str(rule) == text else rule for field, rule in kind.computed.items()}
            types = model.types | {name: replace(kind, computed=computed)}
            yield ModelMutant(None, f"blank the {text}", advice, replace(model, types=types))


def model_mutants(model: Model) -> Iterator[ModelMutant]:
    yield from _override_mutants(model)
    for tool, operation in model.operations.items():
        if is_replaced(operation) or is_hidden(operation):
            continue
        if operation.is_write and any(case.effects for case in operation.cases):
            yield ModelMutant(tool, "skip the write", "Record this call, and a read of what it changed.", model, True)
        for change, advice, mutated in _operation_mutants(model, operation):
            yield ModelMutant(tool, change, advice, replace(model, operations=model.operations | {tool: mutated}))
