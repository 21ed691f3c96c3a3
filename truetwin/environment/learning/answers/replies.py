"""What an operation answers: views of its entities, in an envelope whose every leaf is an expression."""

from collections import defaultdict

from truetwin.environment.dialects.http import form_of
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import (
    Absent,
    Array,
    At,
    Constant,
    Each,
    Fresh,
    Guess,
    If,
    Name,
    Object,
    Rows,
    Show,
    apply,
    constant,
    guess,
    parts_of,
)
from truetwin.environment.language.links import Link, Unit
from truetwin.environment.language.listing import Listing, UnknownEffectError
from truetwin.environment.language.primitives import is_number
from truetwin.environment.language.roles import PageToken, Paging
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.learning.answers.link_styles import DIRECTIONS, direction_of, header_styles, link_styles
from truetwin.environment.learning.answers.views import column_expression
from truetwin.environment.learning.evidence import MIN_EXAMPLES
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.offers import offer_aggregates, offer_row
from truetwin.environment.learning.pool import Wanted
from truetwin.environment.learning.recording.calls import RESULTS, Recorded, members_of
from truetwin.environment.learning.search import Search, with_names
from truetwin.environment.learning.types.layout import Layout
from truetwin.environment.learning.types.sites import Kind, Site
from truetwin.environment.model import Reply
from truetwin.values.jsonvalue import Json, as_list, same
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place

_PAGE_FACTS = {
    "total": "total count",
    "count": "count size returned",
    "limit": "limit per size",
    "number": "page current",
    "pages": "pages last",
    "filled_pages": "pages last",
    "offset": "offset start skip",
    "end": "end to",
    "last_index": "end",
    "remaining": "remaining",
    "has_next": "more next truncated",
    "has_previous": "previous prev",
    "next_number": "next",
    "previous_number": "previous prev",
    "next_offset": "next offset",
}
"""What a page can say about itself, with the words that an envelope uses for each."""


class Replies:
    def __init__(self, world: World) -> None:
        self._world = world
        self.envelopes: defaultdict[Place, list[Expression]] = defaultdict(list)
        """What the envelopes of lists were found to hold at each place."""

    def learn(self, calls: list[Recorded], listing: Listing | None, main: str, listed_at: Place | None = None) -> Reply:
        """`main` is the name to which the answer's own entity is bound."""
        builder = _Builder(self._world, self.envelopes, calls, listing, main, listed_at)
        value = builder.build((), dict(enumerate(call.value for call in calls)))
        records = tuple(call.exchange.ordinal for call in calls)
        return Reply(form_of(calls[0].response), value, records, calls[0].endpoint.maps)


class _Builder:
    def __init__(
        self,
        world: World,
        envelopes: defaultdict[Place, list[Expression]],
        calls: list[Recorded],
        listing: Listing | None,
        main: str,
        listed_at: Place | None,
    ) -> None:
        self._world, self._envelopes, self._calls, self._listing = world, envelopes, calls, listing
        endpoint, variant = calls[0].endpoint, calls[0].variant
        self._search = Search([world.context(call, is_done=True) for call in calls], calls)
        self._search.offer_value("args")
        self._bound = {address.name: address.kind for address in world.timeline.addresses.of[endpoint]}
        if made := [entity for call in calls for entity in world.timeline.deeds[call].created]:
            self._bound["new"] = made[0].kind
        for name, kind in self._bound.items():
            offer_row(self._search, world, kind, name, 1.5 if name == main else 2.5)
        if listing:
            self._offer_page(listing)
        self._fixed: dict[Place, Expression] = {}
        if part := world.timeline.addresses.parts.get(endpoint):
            self._fixed["body",] = Name("self", (part,))
        if listed_at and listing:
            kind = world.kinds[listing.type]
            site = max(kind.sites, key=lambda site: (not site.outer, site.is_list, site.place[-1:] == (0,)))
            self._fixed[listed_at] = Show(self._listed(), world.timeline.layouts.of[site].name)
        for layout in world.timeline.layouts.of.values():
            site = layout.site
            if site.endpoint is endpoint and not site.outer and (site.variant == variant or layout.kind.is_document):
                self._fix(layout, main if world.timeline.main.get((endpoint, variant)) is site else None)

    def _listed(self) -> Expression:
        return Name("page", ("matches" if self._calls[0].endpoint.is_connection else "items",))

    def _offer_page(self, listing: Listing) -> None:
        search, kind = self._search, self._world.kinds[listing.type]
        for context in search.contexts:
            try:
                context.names["page"] = listing.evaluate(context)
            except UnknownEffectError:
                context.names["page"] = None
        for rank, (fact, words) in enumerate(_PAGE_FACTS.items()):
            search.offer(Name("page", (fact,)), 0.5 + rank / 100, words, ("page", fact))
            search.offer(apply("text", Name("page", (fact,))), 1 + rank / 100, words, ("page", fact))
        search.offer(apply("not", Name("page", ("has_next",))), 1, "last done complete", ("page", "has_next"))
        search.offer(apply("count", Name("page", ("all",))), 1, "total count", ("page", "all"))
        for name in sorted(
            {name for call in self._calls for name, asked in call.parameters.items() if type(asked) is list}
        ):
            missed = apply("without", Name("parameters", (name,)), Name("page", ("items", kind.key[0])))
            search.offer(missed, 1, "invalid missing unknown", ("args", name), True)
        offer_aggregates(search, self._world, kind, Name("page", ("matches",)), 2)
        offer_aggregates(search, self._world, kind, Name("page", ("all",)), 2.2)

    def _fix(self, layout: Layout, main: str | None) -> None:
        site = layout.site
        if main and self._listing and site.is_list:
            source: Expression = self._listed()
        elif main and not site.is_list and main in self._bound and self._bound[main] is layout.kind:
            source = Name(main)
        else:
            source = self._source_of(site, layout.kind)
        if site.place:
            place = layout.root[:-1] if layout.is_item and site.is_list else site.place
            self._fixed[place] = Show(source, layout.name)
        if layout.root:
            return
        for name, column in layout.columns.items():
            if name[:1] == "^" or not site.place:
                read = column_expression(
                    self._world, layout, name, column, source.root if isinstance(source, Name) else "self"
                )
                self._fixed[column.place] = (
                    read if isinstance(source, Name) and not source.place else _within(source, read)
                )

    def _source_of(self, site: Site, kind: Kind) -> Expression:
        """The rows at a site that is not the call's own: one of its bound names, what that names, or always the same."""
        world, wanted = self._world, {}
        for at, call in enumerate(self._calls):
            keys = [occurrence.value.get(site.key[0]) for occurrence in site.occurrences if occurrence.call is call]
            if keys or site.is_list:
                wanted[at] = keys
        options: list[Expression] = [
            Name(f"{name}_all" if site.is_list else name) for name, bound in self._bound.items() if bound is kind
        ]
        for name, bound in self._bound.items():
            references = world.relations.references[bound].items()
            options += [Name(name, (field,), to_rows=True) for field, (named, _) in references if named is kind]
        for name, (named, key) in world.relations.references[kind].items():
            options += [
                Rows(kind.name, ((name, Name(root, (key,))),)) for root, bound in self._bound.items() if bound is named
            ]
        keys = next((keys for keys in wanted.values() if keys), [])
        fixed: Expression = Rows(kind.name, ((site.key[0], Constant(keys)),))
        options += [Rows(kind.name)] * site.is_list + [fixed]

        def keys_given(option: Expression, at: int) -> list[Json]:
            found, context = option.evaluate(self._search.contexts[at]), self._search.contexts[at]
            return [context.read(row, site.key[0]) for row in as_list(found) if type(row) is Row]

        exact = (option for option in options if all(keys_given(option, at) == keys for at, keys in wanted.items()))
        loose = (
            option
            for option in options
            if all(set(texts_of(keys_given(option, at))) == set(texts_of(keys)) for at, keys in wanted.items())
        )
        best = next(exact, None)
        found = best or next(loose, options[0])
        found = apply("first", found) if isinstance(found, Rows) and not site.is_list else found
        is_sure = best is not None and (best is not fixed or (not site.endpoint.slots and not site.is_list))
        return guess(found, not is_sure)

    def build(self, place: Place, wanted: Wanted) -> Expression:
        values = list(wanted.values())
        present = {at: value for at, value in wanted.items() if value is not ABSENT}
        if found := self._fixed.get(place):
            is_list = any(type(value) is list for value in values)
            if not is_list and isinstance(found, Show) and len(present) < len(wanted) / 2:
                return Guess(Absent())
            blank = self._empty_list(place, values)
            if is_list and isinstance(found, Show) and blank != Constant([]):
                return If(apply("filled", found.source), found, blank)
            return found
        is_on_the_way = any(fixed[: len(place)] == place for fixed in self._fixed)
        objects = {at: value for at, value in present.items() if type(value) is dict}
        is_receipt = (
            place == ("body",)
            and "new" in self._bound
            and any(name in value for value in objects.values() for name in RESULTS)
        )
        is_envelope = (
            is_receipt or place in ((), ("headers",)) or (self._listing is not None and len(objects) == len(wanted))
        )
        if objects and (is_on_the_way or is_envelope):
            names = dict.fromkeys(name for value in objects.values() for name in value)
            if place == ("headers",) and self._listing:
                names |= {
                    str(known[1]): None
                    for known in self._envelopes
                    if known[0] == "headers" and not names.get(known[1])
                }
            members = {name: self.build((*place, name), self._members(objects, name)) for name in names}
            return Object({name: member for name, member in members.items() if not isinstance(member, Absent)})
        if is_on_the_way and present and all(type(value) is list and value for value in present.values()):
            return Array((self.build((*place, 0), {at: value[0] for at, value in present.items()}),))
        name = str(place[-1])
        if receipts := self._receipts(name, wanted):
            return receipts
        if self._listing:
            return self._about_page(place, name, wanted)
        found = self._search.explain(name, wanted)
        is_telling = any(is_number(value) and value not in (0, 1, 200, 201) for value in values)
        return guess(found, isinstance(found, Constant) and len(wanted) < MIN_EXAMPLES and is_telling)

    def _empty_list(self, place: Place, values: list[Json]) -> Expression:
        """What stands for a list of no entities."""
        for value in values:
            if value is None or value is ABSENT:
                return constant(value)
        if [] in values or not self._listing or len(place) < 2 or not self._world.omits_lists:
            return Constant([])
        return Guess(Constant([])) if self._world.sends_empty_lists else Absent()

    def _members(self, objects: Wanted, name: str) -> Wanted:
        """A member that a call did not select tells nothing."""
        is_selected = self._calls[0].endpoint.graph is not None
        return {at: value.get(name, ABSENT) for at, value in objects.items() if name in value or not is_selected}

    def _receipts(self, name: str, wanted: Wanted) -> Expression | None:
        """A list with an item for each entity that the call made or named, or the number of those."""
        contexts = self._search.contexts
        for bound in (root for root in ("new", "self") if root in self._bound and not self._listing):
            rows = {at: contexts[at].names.get(f"{bound}_all", []) for at in wanted}
            is_several = max(map(len, rows.values())) > 1
            if not is_several and not (bound == "new" and self._calls[0].endpoint.named_steps):
                continue
            if is_several and all(same(value, len(rows[at])) for at, value in wanted.items()):
                return apply("count", Name(f"{bound}_all"))
            if all(type(value) is list and len(value) == len(rows[at]) for at, value in wanted.items()):
                pairs = [(at, *pair) for at, value in wanted.items() for pair in zip(rows[at], value, strict=True)]
                search = Search(
                    [with_names(contexts[at], item=row) for at, row, _ in pairs],
                    [self._calls[at] for at, _, _ in pairs],
                )
                offer_row(search, self._world, self._bound[bound], "item", 1, follows=False)
                return Each(Name(f"{bound}_all"), search.explain(name, dict(enumerate(item for _, _, item in pairs))))
        return None

    def _about_page(self, place: Place, name: str, wanted: Wanted) -> Expression:
        search = self._search
        known = {at: value for at, value in wanted.items() if search.contexts[at].names["page"]}
        if not known:
            return guess(constant(next(iter(wanted.values()))))
        if any(self._world.timeline.deeds[call].shown for call in self._calls):
            known = {at: value for at, value in known.items() if self._is_reproduced(at)} or known
        found = next((other for other in self._envelopes[place] if self._fits(other, known)), None)
        found = found or self._paging(name, known) or self._page_fact(name, known)
        if found and not isinstance(found, (Constant, Absent, Guess)):
            self._envelopes[place].append(found)
        found = found or search.find(name, known) or search.explain(name, wanted)
        return guess(found, any(isinstance(part, Fresh) for part in parts_of(found)))

    def _is_reproduced(self, at: int) -> bool:
        """Only a page that has the recorded items can be held to what the answer says of them."""
        listed = {row.serial for row in self._search.contexts[at].names["page"]["items"]}
        return listed == {entity.serial for entity in self._world.timeline.deeds[self._calls[at]].shown}

    def _fits(self, expression: Expression, wanted: Wanted) -> bool:
        """A link or token of another list fits if this one pages alike, and has it on the same pages."""
        assert self._listing is not None
        links = [part for part in parts_of(expression) if isinstance(part, Link)]
        roles = self._listing.roles
        if any(
            link.parameter in roles and not isinstance(roles[link.parameter], (Paging, PageToken)) for link in links
        ):
            return False
        if any(
            isinstance(part, Name) and part.root not in ("page", "args", "parameters", "item")
            for part in parts_of(expression)
        ):
            return False
        given = {at: expression.evaluate(self._search.contexts[at]) for at in wanted}
        is_opaque = any(link.unit == "token" for link in links) or "_token" in str(expression)
        return all(
            same(given[at], value) or (is_opaque and type(value) is type(given[at]) is str)
            for at, value in wanted.items()
        )

    def _page_fact(self, name: str, wanted: Wanted) -> Expression | None:
        """One that fits, and that the member is named for; failing that, a total that counts rows never seen."""
        search, words = self._search, set(words_of("total" if name in ("body", *RESULTS) else name))
        filled = {at: value for at, value in wanted.items() if value is not ABSENT}
        named = [
            candidate
            for candidate in search.candidates
            if candidate.source[0] == "page" and words & set(candidate.name.split())
        ]
        named.sort(key=lambda candidate: (-len(words & set(candidate.name.split())), candidate.cost))
        for candidate in named:
            if search.gives(candidate.expression, wanted):
                return (
                    self._unseen_move(name, candidate.expression)
                    if all(value is None for value in wanted.values())
                    else candidate.expression
                )
            optional = If(Name("page", (str(candidate.source[1]),)), candidate.expression, Absent())
            if filled and search.gives(optional, wanted):
                return optional
            if filled and search.gives(candidate.expression, filled) and (asked := self._asked_with(filled, wanted)):
                return If(asked, candidate.expression, Absent())
        if (
            words & {"total", "count"}
            and not search.best(name, wanted)
            and all(type(value) is int for value in wanted.values())
        ):
            pages = {at: search.contexts[at].names["page"] for at in wanted}
            unseen = max(wanted[at] - page["total"] for at, page in pages.items())
            if unseen <= 0 or any(wanted[at] < len(self._world.timeline.deeds[self._calls[at]].shown) for at in wanted):
                return None
            total = Name("page", ("total",))
            is_unfiltered = apply("eq", total, apply("count", Name("page", ("all",))))
            return guess(If(is_unfiltered, apply("add", total, unseen), total))
        return None

    def _asked_with(self, filled: Wanted, wanted: Wanted) -> Expression | None:
        """The test for a member that only answers to calls with certain parameters have."""
        without = {name for at in wanted if at not in filled for name in self._calls[at].parameters}
        names = dict.fromkeys(name for at in filled for name in self._calls[at].parameters if name not in without)
        is_explained = all(not names.keys().isdisjoint(self._calls[at].parameters) for at in filled)
        return apply("any", *(apply("given", Name("parameters", (name,))) for name in names)) if is_explained else None

    def _unseen_move(self, name: str, number: Expression) -> Expression | None:
        """A way to the next page, or the one before, that was always null: a number among numbers, or else a link."""
        to = direction_of(name)
        words = {
            word
            for place, _ in members_of(self._calls[0].value.get("body"))
            if 0 not in place
            for word in words_of(str(place[-1]))
        }
        if to is None or (name not in DIRECTIONS and "page" not in words_of(name)):
            return None
        names = {name for call in self._world.timeline.deeds for name in call.parameters}
        unit: Unit = "offset" if "page" not in names and names & {"limit", "offset"} else "page"
        link = Link(to, unit, unit, self._calls[0].exchange.request.origin, sorts_names=True, omits_first=True)
        moved = number if words & {"page", "pages"} else link
        return If(moved, Guess(moved), Constant(None))

    def _paging(self, name: str, wanted: Wanted) -> Expression | None:
        """A link or a token that leads to another page."""
        texts = [value for value in wanted.values() if type(value) is str and value]
        blank = constant(next((value for value in wanted.values() if value not in texts), None))
        if not texts:
            return None
        assert self._listing is not None
        if name == "link":
            styles = header_styles(self._listing, texts)
            return next((style for style in styles if self._fits(style, wanted)), Guess(styles[0])) if styles else None
        to = direction_of(name)
        options = [*link_styles(self._listing, texts[0], to)] if "?" in texts[0] or "://" in texts[0] else []
        if not options and not texts[0].isdecimal() and (to in ("next", "prev") or self._is_sent_back(texts)):
            token = Name("page", ("previous_token" if to == "prev" else "next_token",))
            found: Expression = If(token, token, blank)
            return guess(found, not self._fits(found, wanted))
        linked = [option if blank == Constant(None) else If(option, option, blank) for option in options]
        return next((link for link in linked if self._fits(link, wanted)), guess(linked[0]) if linked and to else None)

    def _is_sent_back(self, texts: list[str]) -> bool:
        roles = self._listing.roles.values() if self._listing else ()
        return any(isinstance(role, PageToken) and not role.recorded.keys().isdisjoint(texts) for role in roles)


def _within(source: Expression, read: Expression) -> Expression:
    return At(source, read.place) if isinstance(read, Name) else read
