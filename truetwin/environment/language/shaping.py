"""Parameters that choose the members of an answer's entities: which to keep, to leave out, or to expand."""

import re
from typing import Literal, TypeAlias

from truetwin.environment.language.context import Context, Type
from truetwin.environment.language.expressions import Name, Show
from truetwin.environment.language.listing import UnknownEffectError
from truetwin.environment.language.store import texts_of
from truetwin.environment.language.syntax import spelling_of
from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json, are_scalars
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place, replaced, value_at

MemberTree: TypeAlias = dict[str, "MemberTree"]
MAX_SELECTION_DEPTH = 4


def selection_of(value: Json) -> MemberTree:
    """`id,owner.name` and `id,owner(name)` as one tree."""
    root: MemberTree = {}
    outer = [root]
    for name, mark in re.findall(r"([^,()]*)([,()]|$)", ",".join(texts_of(value))):
        branch = outer[-1]
        steps = name.strip().split(".") if name.strip() else []
        for step in steps[:MAX_SELECTION_DEPTH]:
            branch = branch.setdefault(step, {})
        if mark == "(" and len(outer) < MAX_SELECTION_DEPTH:
            outer.append(branch)
        elif mark == ")" and outer[1:]:
            outer.pop()
    return root


class Shaping(Frozen, frozen=True, omit_defaults=True):
    parameter: str
    mode: Literal["keep", "leave out", "expand"]
    type: str = ""
    place: Place = ()
    """Of the entity, or the list of them, in an answer."""
    always: tuple[str, ...] = ()
    """Members that are kept unasked."""
    under: str | None = None
    """The member that gathers what is expanded; None if each stands in the entity itself."""
    is_guess: bool = False

    def shaped(self, answer: Json, asked: Json, context: Context) -> Json:
        shown = value_at(answer, self.place)
        if shown is ABSENT or (self.mode == "keep" and [text.lower() for text in texts_of(asked)] == ["all"]):
            return answer
        answer = replaced(
            answer, self.place, self._shape(shown, selection_of(asked), context.types[self.type], context)
        )
        context.guessed[:] = [place for place in context.guessed if value_at(answer, place) is not ABSENT]
        return answer

    def _shape(self, entity: Json, selection: MemberTree, kind: Type | None, context: Context) -> Json:
        if type(entity) is list:
            return [self._shape(item, selection, kind, context) for item in entity]
        if type(entity) is not dict:
            return entity
        context.doubt |= self.mode != "expand" and not selection.keys() <= {
            *entity,
            *(kind.fields if kind else ()),
            "*",
        }
        if self.mode == "leave out":
            return {name: member for name, member in entity.items() if name not in selection}
        inner = {}
        for name in (name for name in selection if selection[name] or self.mode == "expand"):
            member, named = self._expanded(entity, name, kind, context)
            inner[name] = self._shape(member, selection[name], named, context) if selection[name] else member
        inner = {name: member for name, member in inner.items() if member is not ABSENT}
        if self.mode == "expand":
            return entity | ({self.under: inner} if self.under else inner)
        wanted = entity.keys() if "*" in selection else {*selection, *self.always}
        return {name: member for name, member in entity.items() if name in wanted} | inner

    def _expanded(self, entity: Json, name: str, kind: Type | None, context: Context) -> tuple[Json, Type | None]:
        """A member with the entities in place of their keys; or those that `ownerId` names for `owner`; or children."""
        held, spelled = entity.get(name, ABSENT), spelling_of(words_of(name))
        references = kind.references if kind else {}
        field = next((name for name in references if spelling_of(words_of(name)) in (spelled, f"{spelled}id")), None)
        if type(held) is dict or (type(held) is list and not are_scalars(held)):
            return held, context.types[references[field].type] if field else None
        if field:
            named, keys = context.types[references[field].type], entity.get(field, ABSENT)
            rows = context.find(named.name, [(references[field].field, keys)]) if keys is not ABSENT else []
            return _shown(rows if type(keys) is list else next(iter(rows), keys), named, context), named
        for child in (child for child in context.types.values() if spelling_of(words_of(child.name)) == spelled):
            for field, reference in child.references.items():
                if kind and reference.type == kind.name:
                    rows = context.find(child.name, [(field, entity.get(reference.field))])
                    return _shown(rows, child, context), child
        raise UnknownEffectError(self.parameter, value_alone=True)


def _shown(rows: Json, kind: Type, context: Context) -> Json:
    noted = len(context.guessed)
    value = context.within("self", rows, Show(Name("self"), kind.view)) if kind.view else rows
    context.doubt |= len(context.guessed) > noted
    del context.guessed[noted:]
    return value
