"""Parameters that change how entities are shown: they choose fields, or put an entity in place of its id."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Self, TypeAlias

from truetwin.environment.views.references import MAX_DEPTH, Held, References
from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json

Tree: TypeAlias = dict[str, "Tree"]
Shown: TypeAlias = dict[str, Json]


def tree_of(values: Sequence[str]) -> Tree:
    """The names in `a,b.c` or `a,b(c)`. LookupError if they are too deep or ill-formed."""
    levels: list[Tree] = [{}]
    for term, mark in re.findall(r"([^,()]*)([,()])", ",".join(values) + ","):
        names, branch = term.strip().split(".") if term.strip() else [], levels[-1]
        if len(levels) + len(names) > MAX_DEPTH + 1:
            raise LookupError(term)
        for name in names:
            branch = branch.setdefault(name, {})
        levels = [*levels, branch] if mark == "(" else levels[:-1] if mark == ")" else levels
    if len(levels) != 1 or not levels[0]:
        raise LookupError(values)
    return levels[0]


class Shaper(Frozen, frozen=True, tag_field="shaper", omit_defaults=True):
    adds: ClassVar[bool] = False
    """Those that add go first."""

    @classmethod
    def propose(cls, asked: Tree, shown: Mapping[str, Json]) -> Iterator[Self]:
        """From one recorded entity."""
        yield cls()

    def apply(self, asked: Tree, held: Held, shown: Shown, references: References) -> Shown:
        """LookupError for a name that it cannot follow."""
        raise NotImplementedError


class Pick(Shaper, frozen=True, tag="pick"):
    always: tuple[str, ...] = ()
    """Members that stay though they are not asked for."""

    @classmethod
    def propose(cls, asked: Tree, shown: Mapping[str, Json]) -> Iterator[Self]:
        if "*" in asked or not asked.keys().isdisjoint(shown):
            yield cls(() if "*" in asked else tuple(name for name in shown if name not in asked))

    def apply(self, asked: Tree, held: Held, shown: Shown, references: References) -> Shown:
        picked = {name: it for name, it in shown.items() if "*" in asked or name in asked or name in self.always}
        for name, inner in asked.items():
            if inner:
                found = references.follow(held._replace(fields={**held.fields, **shown}), name)
                picked[name] = _each(Pick(), inner, found, references)
        return picked


class Omit(Shaper, frozen=True, tag="omit"):
    def apply(self, asked: Tree, held: Held, shown: Shown, references: References) -> Shown:
        if any(asked.values()):
            raise LookupError(asked)
        return {name: it for name, it in shown.items() if name not in asked}


class Expand(Shaper, frozen=True, tag="expand"):
    """Shows, under the name asked for, the entities that a field names or the children that name this one."""

    adds: ClassVar[bool] = True

    under: str | None = None
    """The member that gathers them, if they do not stand among the fields."""

    @classmethod
    def propose(cls, asked: Tree, shown: Mapping[str, Json]) -> Iterator[Self]:
        yield cls()
        yield from (cls(name) for name, it in shown.items() if type(it) is dict and it and it.keys() <= asked.keys())

    def apply(self, asked: Tree, held: Held, shown: Shown, references: References) -> Shown:
        added = {name: _each(self, inner, references.follow(held, name), references) for name, inner in asked.items()}
        if self.under is None:
            return shown | added
        added = {name: it for name, it in added.items() if it}
        return shown | {self.under: added} if added else shown


def _each(shaper: Shaper, asked: Tree, found: Held | list[Held] | None, references: References) -> Json:
    if isinstance(found, list):
        return [_each(shaper, asked, it, references) for it in found]
    return found and shaper.apply(asked, found, dict(found.fields), references)


SHAPERS: tuple[type[Shaper], ...] = (Omit, Expand, Pick)
"""In order of preference. To add one, write its class and give it a row."""
