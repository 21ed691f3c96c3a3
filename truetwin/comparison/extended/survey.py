"""A first pass over a whole recording, for the evidence that one step alone does not give."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from truetwin.comparison.extended.census import Census
from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.entities import Leaf, call_holder, leaves_in
from truetwin.comparison.extended.reading.envelopes import is_read, operation_of, succeeded
from truetwin.comparison.extended.reading.shapes import LINK_QUERY, digest_of, is_a_short_code, random_words
from truetwin.comparison.extended.reading.slots import RequestSlot, sent_values
from truetwin.comparison.extended.rules.clocks import is_round, zone_shown_by
from truetwin.comparison.extended.rules.durations import DurationNames
from truetwin.messages.hints import SURVEY_VERSION, Survey
from truetwin.messages.http import Exchange, Request, Response
from truetwin.values.jsonvalue import Json, kind_of, well_formed
from truetwin.values.moments import moment_of
from truetwin.values.names import id_text, is_cursor_name, noun_of
from truetwin.values.pointers import Place, pointer_of
from truetwin.values.tokens import looks_like_an_id
from truetwin.values.urls import query_pairs


def survey_of(exchanges: Sequence[Exchange]) -> Survey:
    census, values, codes, noise = Census(), _Values(), _Codes(), _UnsteadyPlaces()
    for exchange in exchanges:
        request, response = exchange.request, exchange.response
        if response is None:
            noise.see(request, None, [])
            continue
        answer = response.body.value
        holder = call_holder(request, answer)
        is_success = succeeded(request, response)
        leaves = list(leaves_in(answer, holder, is_success))
        sent = sent_values(request, holder)
        if is_success:
            census.see(exchange, holder, sent, leaves)
        values.see(exchange, response, sent, leaves)
        codes.see(holder.label, sent, leaves if is_success else [])
        noise.see(request, response, leaves)
    starts = [exchange.started for exchange in exchanges if exchange.started is not None]
    return Survey(
        version=SURVEY_VERSION,
        origin=exchanges[0].request.origin if exchanges else "",
        period=(min(starts), max(starts)) if starts else None,
        zone=values.zones.most_common(1)[0][0] if values.zones else None,
        types=census.types(),
        references=census.references(),
        shown=tuple((name, tuple(sorted(found))) for name, found in sorted(values.digests.items()) if found),
        issued=tuple(sorted(values.issued)),
        returned=tuple(sorted(values.returned)),
        code_names=codes.names(),
        cursor_names=tuple(sorted(values.cursors)),
        durations=values.durations.names(),
        noise=tuple(sorted(noise.places)),
    )


class _Values:
    """Which names hold values that the server made, and that the client then used."""

    def __init__(self) -> None:
        self.digests: defaultdict[str, set[str]] = defaultdict(set)
        self.issued: set[str] = set()
        self.returned: set[str] = set()
        self.cursors: set[str] = set()
        self.zones: Counter[int] = Counter()
        self._names: dict[str, set[str]] = {}
        """The names under which answers gave a value. Empty for one that the client had first."""
        self.durations = DurationNames()

    def see(
        self, exchange: Exchange, response: Response, sent: list[tuple[RequestSlot, str]], leaves: list[Leaf]
    ) -> None:
        for slot, text in sent:
            self._see_sent(slot, text)
        is_write = succeeded(exchange.request, response) and not is_read(exchange.request)
        for name, text in response.headers:
            self._see_text(name, text, is_write=False)
        for leaf in leaves:
            if type(leaf.live) is str:
                self._see_text(leaf.name, leaf.live, is_write)
            else:
                self.durations.see(leaf, exchange)
            if clock := moment_of(leaf.live):
                if is_round(clock):
                    self.digests[leaf.name].add(digest_of(str(clock.instant)))
                if is_write and (zone := zone_shown_by(clock, leaf.name, exchange.started)) is not None:
                    self.zones[zone] += 1

    def _see_sent(self, slot: RequestSlot, text: str) -> None:
        for word in random_words(text):
            self.returned |= self._names.setdefault(word, set())
        if not slot.in_path and is_cursor_name(slot.name):
            self.cursors |= self._names.get(text.strip('"'), set())
        self._names.setdefault(text, set())

    def _see_text(self, name: str, text: str, is_write: bool) -> None:
        for query in LINK_QUERY.findall(text):
            for parameter, value in query_pairs(well_formed(query)):
                self._see_text(parameter, value, is_write)
        whole = [text.strip('"')] if is_cursor_name(name) or words.names_a_cursor(name) else []
        found = [text] if is_a_short_code(text) else list(random_words(text))
        self.digests[name].update(map(digest_of, found))
        if is_write and any(word not in self._names for word in random_words(text)):
            self.issued.add(name)
        for value in (*found, *whole):
            if self._names.get(value, True):
                self._names.setdefault(value, set()).add(name)


class _Codes:
    """Which names hold short codes that serve as keys: a path names one, or a member named for the call's noun does."""

    def __init__(self) -> None:
        self._names: dict[str, set[str]] = {}
        self._chosen: set[str] = set()
        self._used: set[str] = set()

    def see(self, noun: str, sent: list[tuple[RequestSlot, str]], leaves: list[Leaf]) -> None:
        for slot, text in sent:
            if text not in self._names:
                self._chosen.add(text)
            elif slot.in_path:
                self._used.add(text)
        for leaf in leaves:
            if type(leaf.live) is str and is_a_short_code(leaf.live) and leaf.live not in self._chosen:
                names = self._names.setdefault(leaf.live, set())
                names.add(leaf.name)
                if len(names) > 1 and noun in map(noun_of, names):
                    self._used.add(leaf.live)

    def names(self) -> tuple[str, ...]:
        return tuple(sorted({name for code in self._used for name in self._names[code]}))


def noise_place(request: Request, place: Place, value: Json) -> str:
    """A number that is noise is so wherever its route shows it. A text is so only in the answer to that very call."""
    if kind_of(value) != "number":
        return digest_of(f"{_call_of(request)} {pointer_of(place)}")
    route = "/".join(_wildcards(request.path.split("/")))
    return well_formed(f"{request.method} {route}{operation_of(request)}:{pointer_of(_wildcards(place))}")


def _wildcards(parts: Iterable[str | int]) -> list[str]:
    return ["*" if isinstance(part, int) or looks_like_an_id(part) else part for part in parts]


def _call_of(request: Request) -> str:
    return f"{request.method} {request.target} {operation_of(request)} {request.body.text}"


class _UnsteadyPlaces:
    """The places whose values changed between two equal reads with no write between."""

    def __init__(self) -> None:
        self.places: set[str] = set()
        self._reads = 0
        self._answers: dict[str, tuple[int, list[Leaf]]] = {}

    def see(self, request: Request, response: Response | None, leaves: list[Leaf]) -> None:
        self._reads += 1
        if not is_read(request):
            self._answers.clear()
        elif response and succeeded(request, response):
            then, earlier = self._answers.get(call := _call_of(request), (0, []))
            self._answers[call] = self._reads, leaves
            if _outline(earlier) == _outline(leaves):
                changed = [(old.live, new) for old, new in zip(earlier, leaves, strict=True) if old.live != new.live]
                if not any(_may_count_reads(old, new.live, self._reads - then - 1) for old, new in changed):
                    self.places.update(noise_place(request, new.place, new.live) for _, new in changed)


def _may_count_reads(old: Json, new: Json, reads_between: int) -> bool:
    """A read may itself be a write, as one that marks a message as seen is. A flag turns then, or a count moves by one."""
    return type(old) is type(new) and type(old) in (bool, int) and abs(new - old) <= reads_between


def _outline(leaves: list[Leaf]) -> list[tuple[Place, str | None]]:
    """Two answers with other members, or with other entities or names in their places, are no two readings of one thing."""
    return [
        (leaf.place, id_text(leaf.live) if leaf.is_key or leaf.in_list or leaf.name in words.NAMING_FIELDS else None)
        for leaf in leaves
    ]
