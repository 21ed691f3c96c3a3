"""Any value of annotated types as JSON, and back exactly.

msgspec cannot do this alone: it reads no subclass for a base, no tuple as a key, and no exact fraction where any value
may stand, and it writes a set in no fixed order. Reading builds only what the annotations name.
"""

import json
import math
import pkgutil
import types
import typing
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple

import msgspec

from truetwin.errors import InputError, RunError
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import ABSENT, Place, pointer_of

_ESCAPE = "$"
"""The member that marks a value which JSON has no exact spelling for."""
_NUMBERS = (int, float, Decimal)
_SEQUENCES = (tuple, list, frozenset, set)


class _Member(NamedTuple):
    annotation: Any
    default: Any
    """`msgspec.NODEFAULT` if it is required."""


@cache
def _members(kind: Any) -> dict[str, _Member]:
    """Of a Struct or a NamedTuple."""
    hints = typing.get_type_hints(kind)
    if not issubclass(kind, msgspec.Struct):
        return {name: _Member(hints[name], kind._field_defaults.get(name, msgspec.NODEFAULT)) for name in kind._fields}
    return {
        field.name: _Member(
            hints[field.name], field.default_factory() if callable(field.default_factory) else field.default
        )
        for field in msgspec.structs.fields(kind)
    }


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (issubclass(kind, msgspec.Struct) or hasattr(kind, "_fields"))


@cache
def _tag(kind: Any) -> dict[str, Json]:
    config = getattr(kind, "__struct_config__", None)
    return {config.tag_field: config.tag} if config and config.tag is not None else {}


def _descendants(kind: Any, package: str) -> Iterator[Any]:
    for subclass in kind.__subclasses__():
        if subclass.__module__.startswith(f"{package}."):
            yield subclass
            yield from _descendants(subclass, package)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union. A tagged class stands for its subclasses too, as far as its own package defines them."""
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        return tuple(kind for member in typing.get_args(annotation) for kind in _alternatives(member))
    if not _tag(annotation):
        return (annotation,)
    package = annotation.__module__.rpartition(".")[0]
    for module in pkgutil.iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")
    return annotation, *_descendants(annotation, package)


class _Choices(NamedTuple):
    records: frozenset[Any]
    by_tag: dict[tuple[str, Json] | None, Any]
    """The same, by the member that tells each from the others."""
    others: tuple[tuple[Any, Any], ...]
    """Each with its origin, as `dict` is that of `dict[str, int]`."""


@cache
def _choices(annotation: Any) -> _Choices:
    kinds = _alternatives(annotation)
    records = frozenset(filter(_is_record, kinds))
    by_tag = {next(iter(_tag(kind).items()), None): kind for kind in records}
    if len(by_tag) < len(records):
        raise RunError(f"the records of {annotation} need tags of their own")
    return _Choices(records, by_tag, tuple((kind, typing.get_origin(kind)) for kind in kinds if kind not in records))


def _item_types(kind: Any, count: int) -> tuple[Any, ...]:
    arguments = typing.get_args(kind)
    return arguments if typing.get_origin(kind) is tuple and ... not in arguments else arguments[:1] * count


def _is_scalar_of(value: object, kind: Any) -> bool:
    if typing.get_origin(kind) is Literal:
        return value in typing.get_args(kind)
    return type(value) is kind or (kind is float and type(value) in _NUMBERS)


def to_json(value: Any, annotation: Any, place: Place = ()) -> Json:
    """A member that has its default is left out, a set is sorted, and a mapping keeps its order."""
    choices = _choices(annotation)
    if type(value) in choices.records:
        return _members_to_json(value, place)
    for kind, origin in choices.others:
        if origin is dict and isinstance(value, dict):
            keys, values = typing.get_args(kind)
            pairs = [
                [to_json(key, keys, place), to_json(held, values, (*place, str(key)))] for key, held in value.items()
            ]
            return dict(pairs) if keys is str else pairs
        if origin in _SEQUENCES and isinstance(value, _SEQUENCES):
            typed = enumerate(zip(value, _item_types(kind, len(value)), strict=True))
            items = [to_json(item, item_type, (*place, index)) for index, (item, item_type) in typed]
            return sorted(items, key=json.dumps) if isinstance(value, (set, frozenset)) else items
        if kind is Any or _is_scalar_of(value, kind):
            return _escaped(value, place)
    raise RunError(f"{pointer_of(place)} holds a {type(value).__name__}, where its type is {annotation}")


def _members_to_json(record: Any, place: Place) -> Json:
    members = dict(_tag(record.__class__))
    for name, (annotation, default) in _members(record.__class__).items():
        value = getattr(record, name)
        is_default = value == default and (type(value) is type(default) or isinstance(value, _SEQUENCES))
        if not is_default:
            members[name] = to_json(value, annotation, (*place, name))
    return members


def _escaped(value: Json, place: Place) -> Json:
    if type(value) is dict and all(type(name) is str for name in value):
        members = {name: _escaped(member, place) for name, member in value.items()}
        return {_ESCAPE: "object", "value": members} if _ESCAPE in members else members
    if type(value) is list:
        return [_escaped(item, place) for item in value]
    if value is ABSENT:
        return {_ESCAPE: "absent"}
    if type(value) is Decimal or (type(value) is float and not math.isfinite(value)):
        return {_ESCAPE: type(value).__name__.lower(), "value": str(value)}
    if value is None or type(value) in (str, int, float, bool):
        return value
    raise RunError(f"{pointer_of(place)} holds a {type(value).__name__}, which is no JSON")


def _unescaped(value: Json, place: Place) -> Json:
    if type(value) is list:
        return [_unescaped(item, place) for item in value]
    if type(value) is not dict:
        return value
    match value.get(_ESCAPE), value.get("value"):
        case None, _:
            return {name: _unescaped(member, place) for name, member in value.items()}
        case "object", dict(members):
            return {name: _unescaped(member, place) for name, member in members.items()}
        case "absent", None:
            return ABSENT
        case "decimal" | "float" as kind, str(text):
            try:
                return Decimal(text) if kind == "decimal" else float(text)
            except (ValueError, ArithmeticError):
                pass
    raise InputError(f"{pointer_of(place)} has an unknown value")


def from_json(value: Json, annotation: Any, place: Place = ()) -> Any:
    """Raises InputError, with the place, for what does not fit."""
    choices = _choices(annotation)
    if choices.records and type(value) is dict:
        tags = (pair for pair in value.items() if type(pair[1]) is str and pair in choices.by_tag)
        if record := choices.by_tag.get(next(tags, None)):
            return _record(value, record, place)
    for kind, origin in choices.others:
        if origin is dict:
            keys, values = typing.get_args(kind)
            if keys is str and type(value) is dict:
                return {name: from_json(member, values, (*place, name)) for name, member in value.items()}
            if keys is not str and type(value) is list:
                pair = types.GenericAlias(tuple, (keys, values))
                return dict(from_json(item, pair, (*place, index)) for index, item in enumerate(value))
        elif origin in _SEQUENCES:
            if type(value) is list and len(item_types := _item_types(kind, len(value))) == len(value):
                return origin(from_json(item, item_types[index], (*place, index)) for index, item in enumerate(value))
        elif kind is Any or _is_scalar_of(value, kind) or (kind is float and type(value) is dict and _ESCAPE in value):
            return _unescaped(value, place)
    raise InputError(f"{pointer_of(place)} has a value of an unknown kind")


def _record(value: dict[str, Json], kind: Any, place: Place) -> Any:
    members = _members(kind)
    if unknown := value.keys() - members.keys() - _tag(kind).keys():
        raise InputError(f"{pointer_of((*place, min(unknown)))} is an unknown member")
    for name, member in members.items():
        if member.default is msgspec.NODEFAULT and name not in value:
            raise InputError(f"{pointer_of((*place, name))} is missing")
    given = (name for name in members if name in value)
    return kind(**{name: from_json(value[name], members[name].annotation, (*place, name)) for name in given})
