"""In a diff: which call of one recording is which call of the other."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import chain
from typing import TypeAlias

from truetwin.comparison.extended.reading.envelopes import operation_of
from truetwin.comparison.extended.reading.shapes import MIN_PREFIXED_LENGTH, random_words
from truetwin.comparison.extended.reading.slots import split_suffix
from truetwin.comparison.stand_ins import unnumbered_text
from truetwin.messages.http import Exchange
from truetwin.surface.formats import is_id_shaped
from truetwin.values.urls import decoded_segments

Aligned: TypeAlias = list[tuple[int | None, int | None]]
_Outlines: TypeAlias = tuple[list[Hashable], list[Hashable]]
"""What each call looks like without its ids: with the words of its answer, and by its route alone."""

MAX_CELLS = 300_000
"""The most pairs of calls that one pass weighs."""

_MATCH = 16
"""The weight of one route, and of one operation: more than all the lesser likenesses together."""
_OUTLINE_LENGTH = 400
"""Characters. The start of an answer shows its kind, and the rest would only cost time."""
_LONG_NUMBER = re.compile(r"\d{10}")
_STRING_ID = re.compile(r'"(?:id|_id|Id|ID|uid|uuid|guid)"\s*:\s*"([^"\\]+)"')


def _looks_minted(segment: str) -> bool:
    """With a suffix as in `5.json`, or with a sigil or a prefix before a random part."""
    words = (word for word in random_words(segment) if not word.islower() or any(map(str.isdigit, word)))
    is_random = any(len(word) >= MIN_PREFIXED_LENGTH for word in words)
    return is_random or is_id_shaped(split_suffix(segment)[0]) or _LONG_NUMBER.search(segment) is not None


class CallSequence:
    """One recording's calls, and what its answers show about the segments of their paths."""

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self.exchanges = exchanges
        self.paths = [decoded_segments(unnumbered_text(call.request.path)) for call in exchanges]
        self._segments = set(chain.from_iterable(self.paths))
        self._id_shaped = set(filter(_looks_minted, self._segments))

    @cached_property
    def ids(self) -> set[str]:
        """The strings that the answers give as an entity's own id."""
        return {key for call in self.exchanges if call.response for key in _STRING_ID.findall(call.response.body.text)}

    @cached_property
    def _strings(self) -> set[str]:
        answers = (call.response.body.text for call in self.exchanges if call.response)
        return {piece for answer in answers for piece in answer.split('"')}

    def id_segments(self, other: "CallSequence") -> list[tuple[int, ...]]:
        """For each call. An id that both recordings show is a chosen name, and stays part of the route."""
        named = (self._segments - self._id_shaped) & self.ids
        ids = self._id_shaped | (named and named - other.ids)
        return [tuple([at for at, segment in enumerate(path) if segment in ids]) for path in self.paths]

    def outlines(self, other: "CallSequence") -> "_Outlines":
        routes = [
            (call.request.method, *(None if self.minted(segment, other) else segment for segment in path))
            for call, path in zip(self.exchanges, self.paths, strict=True)
        ]
        answers = [
            call.response and (call.response.status, *_names_in(call.response.body.text)) for call in self.exchanges
        ]
        return list(zip(routes, answers, strict=True)), list(routes)

    def minted(self, segment: str, other: "CallSequence") -> bool:
        """Whether the segment is this instance's own name for something: shaped like an id, or shown only here."""
        names = {segment, segment.rpartition(".")[0] or segment}
        return segment in self._id_shaped or any(name in self._strings and name not in other._strings for name in names)


def align(live: CallSequence, other: CallSequence) -> Aligned:
    """Both sequences in order, each call beside its counterpart or beside None."""

    def on_one_route(ours: int, theirs: int) -> bool:
        path, other_path = live.paths[ours], other.paths[theirs]
        has_one_method = live.exchanges[ours].request.method == other.exchanges[theirs].request.method
        if not has_one_method or len(path) != len(other_path):
            return False
        return all(
            segment == counterpart or (live.minted(segment, other) and other.minted(counterpart, live))
            for segment, counterpart in zip(path, other_path, strict=True)
        )

    def likeness(ours: int, theirs: int) -> int:
        """Zero for another method or route. Among calls on one route, the more alike pair scores higher."""
        if not on_one_route(ours, theirs):
            return 0
        first, second = live.exchanges[ours], other.exchanges[theirs]
        score = _MATCH + (first.request.query == second.request.query) + (first.request.body == second.request.body)
        score += _MATCH * (operation_of(first.request) == operation_of(second.request))
        if first.response and second.response:
            score += first.response.status == second.response.status
            score += _names_in(first.response.body.text) == _names_in(second.response.body.text)
        return score

    count, other_count = len(live.paths), len(other.paths)
    if count == other_count and all(on_one_route(index, index) for index in range(count)):
        return [(index, index) for index in range(count)]
    return _Aligner(likeness, live.outlines(other), other.outlines(live)).between(range(count), range(other_count), 0)


class _Aligner:
    """Weighs every likely pair where that is affordable. Otherwise calls that look the same pair, and cut the work up."""

    def __init__(self, likeness: Callable[[int, int], int], live: _Outlines, other: _Outlines) -> None:
        self._likeness = likeness
        self._live = live
        self._other = other

    def between(self, rows: range, columns: range, level: int) -> Aligned:
        weighed = self._weighed(rows, columns)
        if weighed is not None:
            return weighed
        if level == len(self._live):
            return [*((row, None) for row in rows), *((None, column) for column in columns)]
        ours, theirs = self._live[level], self._other[level]
        aligned: Aligned = []
        row, column = rows.start, columns.start
        for first, second in _common_subsequence(ours[row : rows.stop], theirs[column : columns.stop]):
            anchor = rows[first], columns[second]
            aligned += [*self.between(range(row, anchor[0]), range(column, anchor[1]), level + 1), anchor]
            row, column = anchor[0] + 1, anchor[1] + 1
        return aligned + self.between(range(row, rows.stop), range(column, columns.stop), level + 1)

    def _weighed(self, rows: range, columns: range) -> Aligned | None:
        """None if the band that holds the best alignment has too many cells."""
        slack, gap = 2, abs(len(rows) - len(columns))
        while len(rows) * (2 * slack + gap) <= MAX_CELLS:
            found = _best_in_band(len(rows), len(columns), slack, lambda at, to: self._likeness(rows[at], columns[to]))
            if sum(None in pair for pair in found) - gap <= 2 * slack:
                return [(None if at is None else rows[at], None if to is None else columns[to]) for at, to in found]
            slack *= 2
        return None


def _common_subsequence(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> list[tuple[int, int]]:
    """A longest one, by the bit-parallel method: a row of the table is one integer, with a 0 wherever the length grows."""
    places: defaultdict[Hashable, int] = defaultdict(int)
    for column, key in enumerate(theirs):
        places[key] |= 1 << column
    every = (1 << len(theirs)) - 1
    table = [every]
    for key in ours:
        matched = table[-1] & places.get(key, 0)
        table.append(((table[-1] + matched) | (table[-1] - matched)) & every)
    pairs, row, column = [], len(ours), len(theirs)
    while row and column:
        if table[row] >> (column - 1) & 1:
            column -= 1
        elif ours[row - 1] == theirs[column - 1]:
            row, column = row - 1, column - 1
            pairs.append((row, column))
        else:
            row -= 1
    return pairs[::-1]


_WORDS = re.compile(r'"[^"\d]*"')


def _names_in(text: str) -> list[str]:
    """The start of an answer without its numbers, ids and clocks."""
    return _WORDS.findall(text[:_OUTLINE_LENGTH])


def _best_in_band(rows: int, columns: int, slack: int, likeness: Callable[[int, int], int]) -> Aligned:
    """The heaviest common subsequence that strays at most `slack` calls from what the two lengths force."""
    below, above = min(0, columns - rows) - slack, max(0, columns - rows) + slack
    # scores[row][column] is the best for the suffixes that start there; a cell outside the band is unreachable.
    scores: list[dict[int, int]] = [{} for _ in range(rows + 2)]
    for row in range(rows, -1, -1):
        here, after = scores[row], scores[row + 1]
        for column in range(min(columns, row + above), max(0, row + below) - 1, -1):
            best = max(after.get(column, 0), here.get(column + 1, 0))
            if row < rows and column < columns and (weight := likeness(row, column)):
                best = max(best, weight + after[column + 1])
            here[column] = best
    aligned: Aligned = []
    row = column = 0
    while row < rows and column < columns:
        best, weight = scores[row][column], likeness(row, column)
        if weight and best == weight + scores[row + 1][column + 1]:
            aligned.append((row, column))
            row, column = row + 1, column + 1
        elif scores[row + 1].get(column) == best:
            aligned.append((row, None))
            row += 1
        else:
            aligned.append((None, column))
            column += 1
    aligned += [(index, None) for index in range(row, rows)]
    aligned += [(None, index) for index in range(column, columns)]
    return aligned
