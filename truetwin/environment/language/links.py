"""Links from one page of a list to the others."""

from typing import Literal
from urllib.parse import urlencode

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.roles import token_of
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import ABSENT
from truetwin.values.urls import query_of

Way = Literal["next", "prev", "first", "last", "self"]
Unit = Literal["page", "offset", "token"]


class Link(Expression, frozen=True, tag="link"):
    """The call's own URL, moved to another page; null if there is no such page."""

    to: Way
    parameter: str
    unit: Unit
    origin: str = ""
    sorts_names: bool = False
    omits_first: bool = False
    limit_parameter: str | None = None
    """Stated even if the call left it out."""
    escapes_all: bool = False
    """Whether brackets, commas and the like are escaped too."""

    def evaluate(self, context: Context) -> Json:
        page, request = context.names["page"], context.names["request"]
        if not {"next": page["has_next"], "prev": page["has_previous"]}.get(self.to, True):
            return None
        size = page["limit"] or page["total"] or 1
        moves = {"next": page["end"], "prev": max(page["offset"] - size, 0), "last": (page["pages"] - 1) * size}
        offset = moves.get(self.to, page["offset"] if self.to == "self" else 0)
        query = dict(context.names["args"]["query"])
        if self.limit_parameter:
            query.setdefault(self.limit_parameter, str(size))
        query[self.parameter] = {"page": offset // size + 1, "offset": offset, "token": token_of(offset)}[self.unit]
        if self.omits_first and not offset:
            del query[self.parameter]
        names = sorted(query) if self.sorts_names else query
        values = ((name, query[name] if type(query[name]) is list else [query[name]]) for name in names)
        pairs = [(name, str(value)) for name, given in values for value in given]
        text = urlencode(pairs, errors="backslashreplace") if self.escapes_all else query_of(pairs)
        return f"{self.origin}{request['path']}{f'?{text}' if text else ''}"

    def __str__(self) -> str:
        return f"link({self.to})"


class Links(Expression, frozen=True, tag="links"):
    """A `Link` header."""

    links: dict[str, Link]
    separator: str = ", "
    ends_when_needed: bool = False
    """Whether `first` and `last` stand only beside `prev` and `next`."""

    def evaluate(self, context: Context) -> Json:
        page = context.names["page"]
        needed = {"first": page["has_previous"], "last": page["has_next"]} if self.ends_when_needed else {}
        urls = ((relation, link.evaluate(context)) for relation, link in self.links.items() if needed.get(link.to, 1))
        return self.separator.join(f'<{url}>; rel="{relation}"' for relation, url in urls if url) or ABSENT

    def __str__(self) -> str:
        return f"links({', '.join(self.links)})"
