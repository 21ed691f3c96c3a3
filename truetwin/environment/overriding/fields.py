"""A field that the user's function computes, as an expression of the model."""

import copy
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from truetwin.environment.data.entities import Entities
from truetwin.environment.data.shapes import EntityShape, Shapes, plain_json, shapes_of
from truetwin.environment.inspection.gaps import member_name, type_reached
from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.store import Row
from truetwin.environment.model import Create, Effect, Model, Operation, Update
from truetwin.environment.overriding.declarations import Function, Hook, Overrides, tracing
from truetwin.environment.overriding.parts import PythonField
from truetwin.environment.state import EpisodeStore
from truetwin.errors import InputError
from truetwin.surface.corrections import unknown
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import ABSENT

_computing: ContextVar[frozenset[tuple[int, int]]] = ContextVar("computing", default=frozenset())
"""The hook and the row of each field that is being computed, and so is absent from its own entity."""


class _LazyEntity(Mapping[str, Json]):
    """A member is computed only when it is read, since fields and entities may need each other in a circle."""

    def __init__(self, shape: "_LazyShape", row: Row, context: Context) -> None:
        self._shape, self._row, self._context = shape, row, context

    def __getitem__(self, member: str) -> Json:
        return self._shape.member(self._row, self._context, member)

    def __iter__(self) -> Iterator[str]:
        extra = filter(self._shape.is_extra, self._row.fields)
        return (member for member in (*self._shape.members, *extra) if member in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class _LazyShape(EntityShape):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.members: dict[str, list[str]] = {}
        """The fields that lie under each of an entity's own members."""
        for field, place in self.places.items():
            self.members.setdefault(str(place[0]), []).append(field)

    def plain(self, row: Row, context: Context, without: frozenset[str] = frozenset()) -> dict[str, Json]:
        return cast("dict[str, Json]", _LazyEntity(self, row, context))

    def member(self, row: Row, context: Context, member: str) -> Json:
        tree: dict[str, Json] = {}
        for field in self.members.get(member, (member,)):
            value, branch = context.read(row, field), tree
            *outer, last = self.places.get(field, (field,))
            if value is not ABSENT:
                for token in outer:
                    branch = branch.setdefault(str(token), {})
                if type(branch) is dict:
                    branch[str(last)] = copy.deepcopy(value)
        return tree[member]


class _Reading(Entities):
    """The state as the call that is running sees it. What rests on a guess stays a guess."""

    def __init__(self, model: Model, shapes: Shapes, context: Context) -> None:
        super().__init__(model, shapes, self)
        self._running, self.state = context, cast("EpisodeStore", context.store)

    def _context(self, state: EpisodeStore) -> Context:
        if state is not self.state:
            raise InputError("a field is computed whenever it is read, so it cannot change the state. Use `wrap`.")
        return self._running


class _Computation:
    def __init__(self, function: Function, model: Model, shapes: Shapes) -> None:
        self.function, self._model, self._shapes = function, model, shapes

    def __repr__(self) -> str:
        return repr(self.function)

    def value(self, row: Row, context: Context) -> Json:
        hook, trace, computing = self.function.hook, tracing.get(), _computing.get()
        if (self.function.position, row.serial) in computing:
            return ABSENT
        if trace:
            trace.labels[hook.label] = None
        token = _computing.set(computing | {(self.function.position, row.serial)})
        try:
            entity = self._shapes[row.type].plain(row, context)
            value = hook.function(entity, _Reading(self._model, self._shapes, context))
            return (
                value if value is ABSENT else plain_json(msgspec.to_builtins(value, str_keys=True, enc_hook=_as_dict))
            )
        except (Exception, SystemExit) as error:
            failure = self.function.failure(error)
            if trace:
                trace.failure = failure
            raise failure from error
        finally:
            _computing.reset(token)


def _as_dict(value: object) -> Json:
    if isinstance(value, Mapping):
        return dict(value)
    raise InputError(f"a {type(value).__name__} is no JSON value.")


def with_fields(model: Model, overrides: Overrides) -> Model:
    hooks = [(index, hook) for index, hook in enumerate(overrides.hooks) if hook.kind == "field"]
    if not hooks:
        return model
    shapes = shapes_of(model, _LazyShape)
    computed: dict[str, dict[str, Expression]] = {name: {} for name in model.types}
    for index, hook in hooks:
        fields = _fields_named(model, hook)
        if not hook.is_written:
            continue
        for field in fields:
            if field in computed[hook.targets[0]]:
                raise InputError(f"{hook.place}: {'.'.join(hook.targets)} is computed twice. Keep one function.")
            computed[hook.targets[0]][field] = PythonField(_Computation(Function(overrides, index), model, shapes))
    return _with_computed(model, computed)


def _fields_named(model: Model, hook: Hook) -> list[str]:
    """Where answers differ in what they show of a member, each version of it is a field."""
    type_name, member = hook.targets
    if type_name not in model.types:
        raise unknown(hook.place, "type", type_name, model.types)
    members = {field: member_name(field.lstrip("^")) for field in model.types[type_name].fields}
    if member not in members.values():
        raise unknown(hook.place, f"field of {type_name} called", member, members.values())
    return [field for field, name in members.items() if name == member]


def _with_computed(model: Model, computed: Mapping[str, Mapping[str, Expression]]) -> Model:
    """A stored value would count as an exception to the rule, so no row keeps one and no write sets one."""
    types = {
        name: replace(
            kind,
            computed={**kind.computed, **computed[name]},
            drifting=kind.drifting.difference(computed[name]),
            volatile=kind.volatile.difference(computed[name]),
        )
        for name, kind in model.types.items()
    }
    rows = tuple(
        replace(
            row, fields=_without(row.fields, computed[row.type]), guessed=row.guessed.difference(computed[row.type])
        )
        for row in model.rows
    )

    def stripped(operations: Mapping[str, Operation]) -> dict[str, Operation]:
        return {name: _without_setters(model, operation, computed) for name, operation in operations.items()}

    return replace(
        model, types=types, rows=rows, operations=stripped(model.operations), analogies=stripped(model.analogies)
    )


def _without_setters(model: Model, operation: Operation, computed: Mapping[str, Mapping[str, Expression]]) -> Operation:
    cases = []
    for case in operation.cases:
        effects: list[Effect] = []
        for effect in case.effects:
            if isinstance(effect, Create | Update):
                reached = (
                    effect.type if isinstance(effect, Create) else type_reached(model, operation, case, effect.rows)
                )
                effects.append(replace(effect, fields=_without(effect.fields, computed.get(reached or "", {}))))
            else:
                effects.append(effect)
        cases.append(replace(case, effects=tuple(effects)))
    return replace(operation, cases=tuple(cases))


def _without(fields: Mapping[str, Any], names: Mapping[str, Expression]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}
