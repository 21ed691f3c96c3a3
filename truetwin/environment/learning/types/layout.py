"""How answers lay entities out: which site is an answer's own, and which field each member of it shows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.recording.calls import Endpoint, Recorded, Variant, spoken
from truetwin.environment.learning.types.sites import HIDDEN_MARKS, Kind, Occurrence, Site, general, key_of
from truetwin.values.jsonvalue import Json, fingerprint
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place, value_at

QUERY_FIELD = "@query"
"""The part of a document's key that holds the parameters with which it was read."""
_MAX_FLATTENED_DEPTH = 3
_SAMPLED = 20
_MIN_SHARED_MEMBERS = 5


class Column(NamedTuple):
    """One member of a view."""

    place: Place
    """From the view's root."""
    embedded: Site | None = None
    """If it holds other entities."""


@dataclass(eq=False)
class Layout:
    """A site's view: the entity's own object, and what stands around it and belongs to it."""

    site: Site
    root: Place
    columns: dict[str, Column] = field(default_factory=dict)
    """By the field that each shows."""

    @property
    def kind(self) -> Kind:
        assert self.site.kind is not None
        return self.site.kind

    @property
    def name(self) -> str:
        site = self.site
        variant = "".join(f"?{name}={value}" for name, value in site.variant)
        return f"{site.endpoint.tool.name}{variant}:{'.'.join(map(str, site.place))}"

    @property
    def is_item(self) -> bool:
        """Whether the view is an item of an array, and so can be shown by itself."""
        return self.root[-1:] == (0,)

    def root_of(self, occurrence: Occurrence) -> Json:
        return value_at(occurrence.call.value, occurrence.place[: len(self.root)])


def scope_name(slot: tuple[str | None, ...]) -> str:
    """The hidden field that holds a path parameter: `@repos`, and `@repos2` for a second one in a row."""
    literal = max((index for index, step in enumerate(slot) if step), default=-1)
    count = len(slot) - 1 - literal
    return f"@{slot[literal] or ''}{count if count > 1 else ''}"


def plain_name(field_name: str) -> str:
    """The spelling of the member that shows a field, without what tells its versions apart."""
    return spoken(tuple(field_name.partition("#")[0].removesuffix(".value").split(".")))


def _mostly_alike(site: Site, shapes: set[frozenset[str]]) -> bool:
    """Whether an operation's objects share most of their members, as settings with a few optional ones do."""
    whole = [shape for shape in shapes if len(shape) > max(map(len, shapes)) / 2]
    return (
        site.is_part and bool(site.endpoint.named_steps) and len(frozenset.intersection(*whole)) >= _MIN_SHARED_MEMBERS
    )


def main_sites(kinds: list[Kind]) -> dict[tuple[Endpoint, Variant], Site]:
    """For each kind of answer, the site that it is about."""

    def claim(site: Site) -> tuple[bool, bool, int]:
        is_named = spelling_of(words_of(site.name)) in site.endpoint.nouns[:1]
        return is_named, bool(site.echoed) or site.is_list, len(site.occurrences) * len(site.members)

    outermost = [site for kind in kinds for site in kind.sites if not site.outer]
    return {(site.endpoint, site.variant): site for site in sorted(outermost, key=claim)}


def document_kind(endpoint: Endpoint, calls: list[Recorded]) -> Kind:
    """The type of answers that show no key: the arguments name them."""
    site = Site(endpoint, (), ())
    site.occurrences = [Occurrence(call, (), call.value) for call in calls]
    key = (*map(scope_name, reversed(endpoint.slots.values())), *[QUERY_FIELD][: any(c.parameters for c in calls)])
    site.kind = Kind([site], key, is_document=True)
    return site.kind


class Layouts:
    def __init__(self, kinds: list[Kind], main: dict[tuple[Endpoint, Variant], Site], writes: list[Recorded]) -> None:
        self._sites = {(site.endpoint, site.variant, site.place): site for kind in kinds for site in kind.sites}
        self._inner: defaultdict[Site | None, list[Site]] = defaultdict(list)
        for site in self._sites.values():
            self._inner[site.outer].append(site)
        self._sent = {fingerprint(value) for call in writes for value in call.sent.values() if type(value) is dict}
        self.of: dict[Site, Layout] = {}
        for kind in kinds:
            records = self._records(kind)
            for site in sorted(kind.sites, key=lambda site: site.endpoint.is_write):
                is_main = main.get((site.endpoint, site.variant)) is site
                self.of[site] = self._layout(site, records, is_main)

    def _records(self, kind: Kind) -> set[Place]:
        """The nested objects whose members are fields: those of one fixed shape, which no client sent whole."""
        shapes: defaultdict[tuple[Site, Place], set[Json]] = defaultdict(set)
        whole: set[Place] = set()

        def visit(site: Site, value: dict[str, Json], place: Place) -> None:
            for name, member in value.items():
                inner = (*place, name)
                is_object = type(member) is dict and bool(member) and len(inner) <= _MAX_FLATTENED_DEPTH
                if is_object and (fingerprint(member) not in self._sent or inner == ("body",)):
                    shapes[site, inner].add(frozenset(member))
                    visit(site, member, inner)
                else:
                    whole.add(inner)

        for site in kind.sites:
            for value in site.sample:
                visit(site, value, ())
                whole.update((name,) for name in site.members if name not in value)
        varying = {
            place for (site, place), found in shapes.items() if len(found) > 1 and not _mostly_alike(site, found)
        }
        return {place for _, place in shapes} - whole - (varying - {("body",)} if kind.is_document else varying)

    def _layout(self, site: Site, records: set[Place], is_main: bool) -> Layout:
        layout = Layout(site, self._root(site, is_main))
        own = site.place[len(layout.root) :]
        ways = {
            inner.place[len(layout.root) : depth]
            for inner in (site, *self._inner[site])
            for depth in range(len(layout.root), len(inner.place) + (inner is site))
        }
        roots = {id(root): root for root in map(layout.root_of, site.occurrences)}.values()
        places = dict.fromkeys(place for root in roots for place in self._places(layout, root, (), ways, records))
        for place in places:
            is_own = place[: len(own)] == own
            if site.place and not is_own and not self._belongs(layout, place):
                continue
            shared = len(own) if is_own else next(i for i, token in enumerate(own) if token != place[i])
            name = ".".join(map(str, place[shared:]))
            if site.kind and site.kind.is_document:
                name = name.removeprefix("body.") if len(place) > 1 else "value"
            if name.startswith(HIDDEN_MARKS):
                name = f".{name}"
            if is_own and place[len(own) :] and place[len(own)] in site.renames:
                name = ".".join(map(str, (site.renames[str(place[len(own)])], *place[len(own) + 1 :])))
            layout.columns[name if is_own else f"^{name}"] = Column(place, self._embedded(layout, place))
        return layout

    def _root(self, site: Site, is_main: bool) -> Place:
        if site.outer or not site.is_list:
            return () if is_main and not site.outer else site.place
        return site.place[: len(site.place) - site.place[::-1].index(0)]

    def _embedded(self, layout: Layout, place: Place) -> Site | None:
        site, whole = layout.site, (*layout.root, *general(place))
        found = (self._sites.get((site.endpoint, site.variant, at)) for at in (whole, (*whole, 0)))
        inner = next((inner for inner in found if inner and inner is not site), None)
        # A member that holds a folder's entries, or else a file's text, is a value.
        held = (
            (value_at(layout.root_of(occurrence), place) for occurrence in site.occurrences[:_SAMPLED]) if inner else ()
        )
        return None if inner and inner.is_list and any(type(value) is str for value in held) else inner

    def _places(
        self, layout: Layout, value: Json, place: Place, ways: set[Place], records: set[Place]
    ) -> Iterator[Place]:
        own = layout.site.place[len(layout.root) :]
        is_own = place[: len(own)] == own
        if type(value) is list and place in ways and own[: len(place) + 1] == (*place, 0) and value:
            yield from self._places(layout, value[0], (*place, 0), ways, records)
        elif type(value) is dict and (
            place == own
            or place == ("headers",) * (not layout.root)
            or (not self._embedded(layout, place) and (place in ways or place[len(own) * is_own :] in records))
            or (not is_own and len(place) == len(own) and layout.is_item and bool(value))
            or (not is_own and len(place) == len(own) > 2 and bool(value))
        ):
            for name, member in value.items():
                yield from self._places(layout, member, (*place, name), ways, records)
        else:
            yield place

    def _belongs(self, layout: Layout, place: Place) -> bool:
        """Whether a member beside the entity is a fact about it, and not part of the envelope."""
        site = layout.site
        if layout.is_item:
            return True
        if embedded := self._embedded(layout, place):
            return embedded.outer is site
        if place[0] == "headers":
            return place in (("headers", "etag"), ("headers", "last-modified")) and not site.is_part
        others = (self.of[other] for other in layout.kind.sites if other in self.of)
        if any(
            name[:1] == "^" and column.place[-1] == place[-1]
            for other in others
            for name, column in other.columns.items()
        ):
            return True
        values = defaultdict(set)
        for occurrence in site.occurrences:
            value = value_at(occurrence.call.value, place)
            values[key_of(occurrence.value, site.key)].add(None if value is ABSENT else fingerprint(value))
        is_constant = len(values) > 1 and len(set().union(*values.values())) == 1
        return not site.endpoint.is_write and not is_constant
