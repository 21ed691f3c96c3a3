"""A first pass over a whole recording, for the evidence that one step alone does not give."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from truetwin.comparison.extended import words
from truetwin.comparison.extended.census import Census
from truetwin.comparison.extended.clocks import is_round, zone_shown_by
from truetwin.comparison.extended.durations import DurationNames
from truetwin.comparison.extended.entities import Spot, call_holder, spots_in
from truetwin.comparison.extended.envelopes import is_read, succeeded
from truetwin.comparison.extended.shapes import digest_of, is_a_short_code, random_words
from truetwin.comparison.extended.slots import Slot, sent_values
from truetwin.comparison.extended.unsteady import UnsteadyPlaces
from truetwin.messages.hints import SURVEY_VERSION, Survey
from truetwin.messages.http import Exchange, Response
from truetwin.values.jsonvalue import well_formed
from truetwin.values.moments import moment_of
from truetwin.values.names import is_cursor_name, noun_of
from truetwin.values.urls import query_pairs

_LINK_QUERY = re.compile(r"\?([^\s>#]+)")


def survey_of(exchanges: Sequence[Exchange]) -> Survey:
    census, values, codes, noise = Census(), _Values(), _Codes(), UnsteadyPlaces()
    for exchange in exchanges:
        request, response = exchange.request, exchange.response
        if response is None:
            noise.see(request, None, [])
            continue
        answer = response.body.value
        holder = call_holder(request, answer)
        is_success = succeeded(request, response)
        spots = list(spots_in(answer, holder, is_success))
        sent = sent_values(request, holder)
        if is_success:
            census.see(exchange, holder, sent, spots)
        values.see(exchange, response, sent, spots)
        codes.see(holder.label, sent, spots if is_success else [])
        noise.see(request, response, spots)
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

    def see(self, exchange: Exchange, response: Response, sent: list[tuple[Slot, str]], spots: list[Spot]) -> None:
        for slot, text in sent:
            self._see_sent(slot, text)
        is_write = succeeded(exchange.request, response) and not is_read(exchange.request)
        for name, text in response.headers:
            self._see_text(name, text, is_write=False)
        for spot in spots:
            if type(spot.live) is str:
                self._see_text(spot.name, spot.live, is_write)
            else:
                self.durations.see(spot, exchange)
            if clock := moment_of(spot.live):
                if is_round(clock):
                    self.digests[spot.name].add(digest_of(str(clock.instant)))
                if is_write and (zone := zone_shown_by(clock, spot.name, exchange.started)) is not None:
                    self.zones[zone] += 1

    def _see_sent(self, slot: Slot, text: str) -> None:
        for word in random_words(text):
            self.returned |= self._names.setdefault(word, set())
        if not slot.in_path and is_cursor_name(slot.name):
            self.cursors |= self._names.get(text.strip('"'), set())
        self._names.setdefault(text, set())

    def _see_text(self, name: str, text: str, is_write: bool) -> None:
        for query in _LINK_QUERY.findall(text):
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

    def see(self, noun: str, sent: list[tuple[Slot, str]], spots: list[Spot]) -> None:
        for slot, text in sent:
            if text not in self._names:
                self._chosen.add(text)
            elif slot.in_path:
                self._used.add(text)
        for spot in spots:
            if type(spot.live) is str and is_a_short_code(spot.live) and spot.live not in self._chosen:
                names = self._names.setdefault(spot.live, set())
                names.add(spot.name)
                if len(names) > 1 and noun in map(noun_of, names):
                    self._used.add(spot.live)

    def names(self) -> tuple[str, ...]:
        return tuple(sorted({name for code in self._used for name in self._names[code]}))
