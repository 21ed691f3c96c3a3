"""In a rerun: the ids that a probe took from answers, and that the server has not shown to be its own too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truetwin.captures.parsed import header
from truetwin.messages.http import Exchange, Request, Response
from truetwin.values.forms import form_fields, place_of
from truetwin.values.json_text import document_in
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text, is_number_text, noun_of, noun_of_path, singular, words_of
from truetwin.values.pointers import Place, last_name, leaves
from truetwin.values.tokens import is_token
from truetwin.values.urls import decoded_segments, query_pairs, split_url
from truetwin.values.vocabulary import EQUALITY_OPERATORS, ID_HOLDERS, ID_WORDS, PAGING_PARAMETERS, PATH_KEY_NAMES

_NAMELESS = ID_WORDS | PATH_KEY_NAMES | ID_HOLDERS | EQUALITY_OPERATORS
_SEPARATORS = re.compile(r"[\s,;:=.()\[\]{}\"'/?&]+")
_ANY_NOUN = ""


class _Id(NamedTuple):
    noun: str
    text: str


def _is_id_name(name: str) -> bool:
    return not ID_WORDS.isdisjoint(words_of(name))


def _noun_at(place: Place, own: str) -> str:
    """What the id at a place is of: `order` for /order_id and /order/id, and the call's own noun for /data/id."""
    nouns = (noun_of(token) for token in reversed(place) if type(token) is str and token.lower() not in _NAMELESS)
    return next((noun for noun in nouns if noun not in _NAMELESS), own)


def _ids_in_path(path: str) -> list[_Id]:
    segments = list(filter(None, decoded_segments(path)))
    return [_Id(noun_of_path("/".join(segments[:at])), segment) for at, segment in enumerate(segments)]


def _ids_in_answer(request: Request, response: Response | None) -> Iterator[_Id]:
    if response is None or response.status >= 400:
        return
    own = noun_of_path(request.path)
    for place, value in leaves(response.body.content if response.body.kind in ("json", "text") else None):
        name, text = last_name(place), id_text(value)
        if text and (_is_id_name(name) or name.lower() in PATH_KEY_NAMES | ID_HOLDERS):
            yield _Id(_noun_at(place, own), text.strip())
    if location := header(response.headers, "location"):
        url = split_url(location)
        yield from _ids_in_path(url.path if url else location.partition("?")[0])[-1:]


def _sent_values(request: Request) -> Iterator[tuple[Place, Json]]:
    fields = form_fields(request.body.text, request.content_type) if request.body.kind == "text" else []
    for name, value in (*query_pairs(request.query), *((field.name, field.value) for field in fields)):
        if name.lower() not in PAGING_PARAMETERS:
            yield from leaves(document_in(value) or value, place_of(name))
    yield from leaves(None if fields or request.body.kind == "bytes" else request.body.content)


class UnlearnedIds:
    """Sent as it was recorded, such an id may name someone else's entity on this server."""

    def __init__(self, probe: Sequence[Exchange]) -> None:
        segments = {segment for exchange in probe for segment in decoded_segments(exchange.request.path)}
        self._collections = {noun_of(segment) for segment in segments if singular(segment) != segment}
        """The nouns that the probe's paths name in the plural. A number of any other noun may be of any type."""
        self._settled: set[_Id] = set()
        """The ids that the probe brought along, or that the server has too."""
        self._unlearned: defaultdict[str, set[str]] = defaultdict(set)
        """For each id, its nouns."""
        self._uncreated: set[_Id] = set()
        """Those that a write should have made. If the server shows one of them later, it is another entity's."""

    def _typed(self, found: _Id) -> _Id:
        return found if is_number_text(found.text) and found.noun in self._collections else _Id(_ANY_NOUN, found.text)

    def _is_unlearned(self, found: _Id) -> bool:
        nouns = self._unlearned.get(found.text)
        if not nouns or found.noun == _ANY_NOUN:
            return bool(nouns)
        return found.noun in nouns or (_ANY_NOUN in nouns and found not in self._settled)

    def note(self, live: Exchange, answer: Response | None) -> None:
        """`answer` is the server's, or None if the call was not sent or got none."""
        request, own = live.request, noun_of_path(live.request.path)
        in_path = set(map(self._typed, _ids_in_path(request.path)))
        self._settled.update([found for found in in_path if not self._is_unlearned(found)])
        sent = {id_text(value) for _, value in _sent_values(request)}
        shown = set(map(self._typed, _ids_in_answer(request, answer)))
        creates = request.method == "POST" or (live.response is not None and live.response.status == 201)
        for recorded in _ids_in_answer(request, live.response):
            found = self._typed(recorded)
            is_made = creates and recorded.noun == own
            if found in in_path or (found in self._settled and not is_made):
                continue
            if found in shown:
                if is_made or found not in self._uncreated:
                    self._settled.add(found)
                    self._unlearned[found.text].discard(found.noun)
            elif is_made or found.text not in sent:
                self._unlearned[found.text].add(found.noun)
                if creates:
                    self._uncreated.add(found)

    def _ids_sent(self, request: Request) -> Iterator[tuple[Place, _Id]]:
        for at, found in enumerate(_ids_in_path(request.path)):
            for part in (found.text, *_SEPARATORS.split(found.text)):
                yield ("path", at), self._typed(_Id(found.noun, part))
        own = noun_of_path(request.path)
        for place, value in _sent_values(request):
            name, noun, text = last_name(place), _noun_at(place, own), id_text(value) or ""
            is_named = _is_id_name(name) or noun_of(name) in self._collections or name.lower() in ID_HOLDERS
            is_reference = is_named or noun_of(name) in EQUALITY_OPERATORS or name.lower() == "parent"
            is_link_or_filter = text.startswith(("/", "http")) or _is_id_name(text)
            for part in (text, *_SEPARATORS.split(text)):
                if is_reference or is_token(part) or (is_link_or_filter and is_number_text(part)):
                    yield place, self._typed(_Id(noun if is_reference else _ANY_NOUN, part))

    def are_named_by(self, live: Request, translated: Request) -> bool:
        """Whether the call still has an unlearned id where the probe had it."""
        untranslated = set(self._ids_sent(live)).intersection(self._ids_sent(translated))
        return any(self._is_unlearned(found) for _, found in untranslated)
