"""Members of a list's envelope that lead to another page: by a URL, a number or a token."""

from typing import Literal, TypeAlias
from urllib.parse import quote, quote_plus

from truetwin.environment.views.counters import Extent
from truetwin.environment.views.roles import After, Page, Role, Token
from truetwin.messages.base import Frozen
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text
from truetwin.values.pointers import ABSENT, Place, replaced, value_at
from truetwin.values.urls import query_pairs

Step: TypeAlias = Literal["next", "previous", "first", "last", "self"]


class UrlForm(Frozen, frozen=True, omit_defaults=True):
    """How a link is written: this call's URL, with another position."""

    origin: str
    sorts: bool
    omits_start: bool
    """Whether the link to the first page names no position."""
    keeps_query: bool
    escapes: Literal["form", "percent", "few"]
    size: str | None = None
    """The parameter in which it always states the size of a page."""

    def spell(self, request: Request, parameter: str, position: str | None, size: int) -> str:
        pairs = query_pairs(request.query) if self.keeps_query else []
        for name, value in ((self.size, str(size)), (parameter, position)):
            if name and name not in dict(pairs):
                pairs.append((name, ""))
            pairs = [(it, value or "" if it == name else old) for it, old in pairs if it != name or value is not None]
        pairs = sorted(pairs, key=lambda pair: pair[0]) if self.sorts else pairs
        query = "&".join(f"{self._escaped(name)}={self._escaped(value)}" for name, value in pairs)
        return self.origin + request.path + (f"?{query}" if query else "")

    def _escaped(self, text: str) -> str:
        escape = quote_plus if self.escapes == "form" else quote
        return escape(text, ",:[]@/$*" if self.escapes == "few" else "", errors="backslashreplace")


class PageLink(Frozen, frozen=True, omit_defaults=True):
    place: Place
    step: Step
    parameter: str
    role: Role
    url: UrlForm | None = None
    """None if the member is the parameter's bare value."""
    as_text: bool = False
    nowhere: tuple[Json, ...] = (None,)
    """What it holds when there is no such page: one value, or none if it is left out."""

    def target(self, extent: Extent) -> int | None:
        """Where its page starts."""
        start, total = extent.selection.start, len(extent.matches)
        size = extent.selection.limit or total or 1
        return {
            "next": start + size if start + size < total else None,
            "previous": max(start - size, 0) if start else None,
            "first": 0,
            "last": max(total - 1, 0) // size * size,
            "self": start,
        }[self.step]

    def value(self, request: Request, extent: Extent, recorded: Json) -> Json:
        target, size = self.target(extent), extent.selection.limit or len(extent.matches) or 1
        if target is None:
            return self.nowhere[0] if self.nowhere else ABSENT
        position: Json = target
        if isinstance(self.role, Page):
            position = target // size + self.role.first
        elif isinstance(self.role, Token):
            position = self.role.spell(target, position_in(recorded, self.parameter) or "")
        elif isinstance(self.role, After):
            position = extent.matches[target - 1].id if 0 < target <= len(extent.matches) else ""
        if self.url:
            text = None if self.url.omits_start and not target else str(position)
            return self.url.spell(request, self.parameter, text, size)
        return str(position) if self.as_text or not str(position).isdecimal() else int(position)

    def put(self, envelope: Json, request: Request, extent: Extent) -> Json:
        holder, name = value_at(envelope, self.place[:-1]), self.place[-1]
        if type(holder) is not dict:
            return envelope
        members = holder | {name: self.value(request, extent, holder.get(name))}
        return replaced(envelope, self.place[:-1], {key: it for key, it in members.items() if it is not ABSENT})


def is_url(value: Json) -> bool:
    return type(value) is str and value.startswith(("http://", "https://", "/"))


def position_in(member: Json, parameter: str) -> str | None:
    return dict(query_pairs(member.partition("?")[2])).get(parameter) if is_url(member) else id_text(member)
