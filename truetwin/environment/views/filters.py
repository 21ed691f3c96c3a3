"""The roles that test fields: one field for each parameter, or a whole condition in one."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, Self, TypeAlias

from msgspec.structs import replace

from truetwin.environment.views.conditions import Node, fields_in, is_met, parse, parse_prefixed
from truetwin.environment.views.operators import OPERATORS, field_value, holds, operator_in
from truetwin.environment.views.roles import Fields, Limit, Offset, Page, Role, Selection, Use, asks_for_order, plain
from truetwin.environment.views.searches import Search
from truetwin.values.names import noun_of, words_of
from truetwin.values.pointers import ABSENT

Way: TypeAlias = Literal["any", "all", "one"]
"""How several values are read. `one` is the whole text of a comma list, and the last of repeated values."""

_WAYS: tuple[Way, ...] = ("any", "all", "one")
_ALTERNATIVES = (holds, OPERATORS["in"], OPERATORS["like"])


def is_known(field: str, selection: Selection) -> bool:
    return not selection.held or any(selection.reach(it, field) is not ABSENT for it in selection.held)


def _is_a_list(value: str) -> bool:
    return "," in value and ", " not in value


class Filter(Role, frozen=True, tag="filter"):
    exclusive: ClassVar[bool] = False
    narrows: ClassVar[bool] = True
    repeatable: ClassVar[bool] = True

    field: str
    operator: str = "eq"
    everything: tuple[str, ...] = ()
    """Values, such as `all`, that lift the filter."""
    commas: Way | None = None
    repeats: Way | None = None
    """Each is None until the capture shows it."""

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if any(plain(name) in role.names for role in (Search, Limit, Offset, Page)) or asks_for_order(name):
            return
        lifting = tuple(dict.fromkeys(use.value for use in uses if use.value.lower() in ("all", "any", "*")))
        shown = [use for use in uses if use.listed and use.value not in lifting]
        fields = list(shown[0].listed[0]) if shown else [] if lifting else [name]
        fields += [name] if "." in name and name not in fields else []
        ways: list[tuple[Way | None, Way | None]] = [(None, None)]
        ways += [(way, None) for way in _WAYS if any(_is_a_list(use.value) for use in uses)]
        ways += [(None, way) for way in _WAYS if any(use.repeated for use in uses)]
        for operator in dict.fromkeys((operator_in(name) or "eq", "eq")):
            held = [it for it in fields if all(_bears_out(use, it, operator) for use in shown)]
            named = sorted((it for it in held if _names_field(name, it)), key=len, reverse=True)
            # A field of another name may hold one value by chance, but hardly two.
            distinct = {use.value for use in shown if not use.repeated}
            others = [it for it in held if it not in named] if len(distinct) > 1 else []
            path = name.removesuffix(f"__{operator}").replace("__", ".")
            through = [path] if "." in path and path not in named and "__" in name else []
            yield from (cls(it, operator, lifting, *way) for it in (*named, *through, *others) for way in ways)

    def merged(self, other: Role) -> Role | None:
        if not isinstance(other, Filter):
            return None
        ours = replace(self, commas=self.commas or other.commas, repeats=self.repeats or other.repeats)
        theirs = replace(other, commas=other.commas or self.commas, repeats=other.repeats or self.repeats)
        return ours if ours == theirs else None

    def apply(self, value: str, selection: Selection) -> bool:
        way: Way = "one"
        if OPERATORS[self.operator] is holds and _is_a_list(value):
            held = [selection.reach(it, self.field) for it in selection.held]
            if not any(holds(it, value) for it in held):
                way = self.commas or ("all" if any(type(it) is list for it in held) else "any")
                selection.inferred |= self.commas is None
        return self._add([value] if way == "one" else value.split(","), way, selection)

    def apply_several(self, values: Sequence[str], selection: Selection) -> bool:
        way = self.repeats or ("any" if OPERATORS[self.operator] in _ALTERNATIVES else "all")
        selection.inferred |= self.repeats is None
        return self._add(values[-1:] if way == "one" else values, way, selection)

    def _add(self, values: Sequence[str], way: Way, selection: Selection) -> bool:
        test, join = OPERATORS[self.operator], all if way == "all" else any
        if not any(value in self.everything for value in values):
            selection.tests.append(lambda fields: join(test(selection.reach(fields, self.field), it) for it in values))
        return True


def _bears_out(use: Use, field: str, operator: str) -> bool:
    values = (use.value, *use.value.split(",")) if "," in use.value else (use.value,)
    test = OPERATORS[operator]
    return use.repeated or all(any(test(field_value(item, field), it) for it in values) for item in use.listed)


def _names_field(name: str, field: str) -> bool:
    """`shelf_id` names `shelf`, and so does `filter[shelf][eq]`."""
    words, wanted = words_of(name), words_of(field)
    rest = [word for word in words if word not in OPERATORS and word not in ("filter", "filters", "where")]
    return noun_of(name) == noun_of(field) or (
        bool(wanted) and tuple(rest[-len(wanted) :]) == wanted and (len(rest) == len(wanted) or "." in name)
    )


def _require(node: Node | None, selection: Selection) -> bool:
    if node is None or not all(is_known(name, selection) for name in fields_in(node)):
        return False

    def test(fields: Fields) -> bool:
        return is_met(node, lambda name: selection.reach(fields, name))

    selection.tests.append(test)
    return True


class Prefixed(Role, frozen=True, tag="prefixed"):
    """A filter whose value starts with its operator: `age=gte.5`."""

    exclusive: ClassVar[bool] = False
    narrows: ClassVar[bool] = True
    repeatable: ClassVar[bool] = True

    field: str

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if all(parse_prefixed(name, use.value) for use in uses):
            yield cls(name)

    def apply(self, value: str, selection: Selection) -> bool:
        return _require(parse_prefixed(self.field, value), selection)


class Condition(Role, frozen=True, tag="condition"):
    """`a='x' && b>3`, `name LIKE '%x%' AND n > 2`, or the same as a JSON object."""

    exclusive: ClassVar[bool] = False
    narrows: ClassVar[bool] = True
    repeatable: ClassVar[bool] = True

    fields: tuple[str, ...] = ()
    """Those that the capture's conditions named."""

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        nodes = [node for use in uses if (node := parse(use.value))]
        if fields := tuple(dict.fromkeys(field for node in nodes for field in fields_in(node))):
            yield cls(fields)

    def apply(self, value: str, selection: Selection) -> bool:
        node = parse(value)
        selection.inferred |= node is not None and not set(self.fields).issuperset(fields_in(node))
        return not value or _require(node, selection)
