"""The ways in which a list may spell its links to other pages."""

import re
from collections.abc import Iterator
from itertools import product
from typing import get_args

from truetwin.environment.language.links import Link, Links, Unit, Way
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.roles import PageToken, Paging
from truetwin.values.names import words_of
from truetwin.values.urls import query_pairs, split_url

DIRECTIONS: dict[str, Way] = {way: way for way in get_args(Way)} | {"previous": "prev"}
_COUNTED: tuple[Unit, ...] = ("page", "offset")
_LINK = re.compile(r'<([^>]*)>;\s*rel="?(\w+)"?')


def direction_of(name: str) -> Way | None:
    return next((DIRECTIONS[word] for word in words_of(name) if word in DIRECTIONS), None)


def link_styles(listing: Listing, url: str, to: Way | None) -> Iterator[Link]:
    parts = split_url(url)
    names = [name for name, _ in query_pairs(url.partition("?")[2])]
    units = {name: unit for name, role in listing.roles.items() if (unit := _unit(role))}
    units = units or {name: unit for name in names for unit in _COUNTED if unit in words_of(name)[-1:]}
    limit = next(
        (name for name in names if name not in units and name.strip("_") in ("limit", "per_page", "page_size")),
        None,
    )
    ways: list[Way] = [to] if to else ["next", "self"]
    for parameter in sorted(units, key=lambda name: name not in names):
        for way, omits, sorts, stated, escapes in product(
            ways, (False, True), (True, False), (None, limit), (True, False)
        ):
            yield Link(way, parameter, units[parameter], parts.origin if parts else "", sorts, omits, stated, escapes)


def header_styles(listing: Listing, texts: list[str]) -> list[Links]:
    """For the recorded values of a `Link` header."""
    found = {relation: url for text in sorted(texts, key=len, reverse=True) for url, relation in _LINK.findall(text)}
    styles = [
        list(link_styles(listing, url, DIRECTIONS[relation]))
        for relation, url in found.items()
        if relation in DIRECTIONS
    ]
    if not styles or len(styles) < len(found) or not all(styles):
        return []
    separator = ", " if any(", <" in text for text in texts) else ","
    return [
        Links(dict(zip(found, links, strict=True)), separator, when_needed)
        for links in zip(*styles, strict=False)
        for when_needed in (True, False)
    ]


def _unit(role: object) -> Unit | None:
    if isinstance(role, PageToken):
        return "token"
    return next((unit for unit in _COUNTED if isinstance(role, Paging) and role.part == unit), None)
