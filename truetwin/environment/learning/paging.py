"""Learning how a list is cut into pages: their size, the tokens for them, and the members that lead to them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Literal, NamedTuple

from truetwin.environment.learning import envelopes
from truetwin.environment.learning.queries import Listed
from truetwin.environment.learning.timeline import Seen
from truetwin.environment.views.counters import Extent
from truetwin.environment.views.links import PageLink, Step, UrlForm, is_url, position_in
from truetwin.environment.views.roles import After, Limit, Offset, Page, Role, Token, is_paging, plain, sizes_a_page
from truetwin.values.jsonvalue import Json, is_scalar, same
from truetwin.values.names import is_cursor_name, words_of
from truetwin.values.pointers import ABSENT, Place, value_at
from truetwin.values.urls import query_pairs

MAX_PAGES = 50
"""Links are sought in this many lines. The view is then checked against all of them."""

_STEPS: dict[str, Step] = {
    "prev": "previous",
    "previous": "previous",
    "first": "first",
    "last": "last",
    "self": "self",
    "next": "next",
    "cursor": "next",
    "after": "next",
    "token": "next",
    "continuation": "next",
}
_SIZE_NAMES = frozenset(Limit.names) - {"count", "size"}
_ESCAPES: tuple[Literal["form", "percent", "few"], ...] = ("form", "percent", "few")


class Paged(NamedTuple):
    seen: Seen
    extent: Extent


def _step_of(place: Place) -> Step | None:
    words = words_of(str(place[-1]))
    return next((step for word, step in _STEPS.items() if word in words), None)


def default_page_size(lines: Sequence[Listed], answers: Sequence[Json]) -> int | None:
    """The size that a first page states, or at which it stops with a sign that more follows."""
    free = [pair for pair in zip(lines, answers, strict=True) if not any(sizes_a_page(it) for it, _ in pair[0].query)]
    paged = [(line, answer) for line, answer in free if all(is_paging(name) for name, _ in line.query)]
    for line, answer in paged:
        order, size, totals = list(line.held), len(line.ids), envelopes.totals(answer)
        if line.ids != order[:size] or any(total > len(order) for total in totals):
            continue
        stated = (it for place, it in envelopes.beside_list(answer) if plain(str(place[-1])) in _SIZE_NAMES)
        if size == len(order):
            size = 0 if envelopes.promises_more(answer) else next((it for it in stated if type(it) is int), 0)
        elif not (
            envelopes.promises_more(answer)
            or len(order) in totals
            or any(other.query and other.ids == order[size : 2 * size] for other, _ in paged)
        ):
            continue
        if size > 0 and all(len(other.ids) <= size for other, _ in free):
            return size
    return None


def token_roles(reads: Sequence[Seen], place: Place) -> dict[str, Role]:
    """A parameter that sends back what an earlier envelope held stands for the position to which that led."""
    roles: dict[str, Role] = {}
    for name in dict.fromkeys(name for seen in reads for name, _ in seen.query if is_cursor_name(name)):
        positions: dict[str, int] = {}
        sent_back = False
        for seen in reads:
            sent, items = dict(seen.query).get(name), value_at(seen.value, place)
            if (sent and sent not in positions) or type(items) is not list:
                continue
            start, sent_back = positions.get(sent or "", 0), sent_back or bool(sent)
            for member, value in envelopes.beside_list(seen.value):
                if (token := position_in(value, name)) and (step := _step_of(member)) in ("next", "previous"):
                    before = max((it for it in positions.values() if it < start), default=0)
                    positions.setdefault(token, start + len(items) if step == "next" else before)
        if sent_back:
            roles[name] = Token(tuple(positions.items()))
    return roles


def learn_links(pages: Sequence[Paged], roles: Mapping[str, Role]) -> Iterator[PageLink]:
    """Each member takes the first form that gives it on every line."""
    pages = pages[:MAX_PAGES]
    samples = {
        place: value
        for page in pages
        for place, value in envelopes.beside_list(page.seen.value)
        if type(value) in (str, int) and value and _step_of(place)
    }
    for place, sample in samples.items():
        recorded = [value_at(page.seen.value, place) for page in pages]
        for link in _candidates(place, sample, recorded, roles):
            served = (link.value(page.seen.request, page.extent, it) for page, it in zip(pages, recorded, strict=True))
            if all(ours is it or same(ours, it) for ours, it in zip(served, recorded, strict=True)):
                yield link
                break


def _candidates(place: Place, sample: Json, recorded: Sequence[Json], roles: Mapping[str, Role]) -> Iterator[PageLink]:
    step = _step_of(place)
    assert step is not None
    blank = next((it for it in recorded if it is ABSENT or (is_scalar(it) and not it)), None)
    positions = [(name, role) for name, role in roles.items() if isinstance(role, (Page, Offset, After, Token))]
    forms: list[UrlForm | None] = [None]
    if is_url(sample):
        names = dict.fromkeys(name for it in recorded if is_url(it) for name, _ in query_pairs(it.partition("?")[2]))
        unsent = [name for name in names if name not in roles]
        positions += [(name, role) for name in unsent for unit in (Page, Offset) for role in unit.propose(name, ())]
        origin = "" if sample.startswith("/") else "/".join(sample.split("/")[:3])
        sizes = (None, *filter(sizes_a_page, names))
        ways = product((True, False), sizes, (True, False), (False, True), _ESCAPES)
        forms = [UrlForm(origin, sorts, omits, keeps, escapes, size) for keeps, size, sorts, omits, escapes in ways]
    for (name, role), form in product(positions, forms):
        yield PageLink(place, step, name, role, form, type(sample) is str, () if blank is ABSENT else (blank,))
