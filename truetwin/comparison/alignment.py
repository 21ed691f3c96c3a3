"""In a diff: which call of one recording is which call of the other."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import TypeAlias

from truetwin.comparison.survey import string_ids
from truetwin.messages.http import Exchange
from truetwin.surface.formats import is_id_shaped
from truetwin.values.urls import decoded_segments

Aligned: TypeAlias = list[tuple[int | None, int | None]]

MAX_CELLS = 300_000
"""The most pairs of calls that one pass weighs. Past it an alignment may miss counterparts, but never invents one."""

_MATCH = 16


class CallSequence:
    """One recording's calls, and what its answers show about the segments of their paths."""

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self.exchanges = exchanges
        self.paths = [decoded_segments(call.request.path) for call in exchanges]
        self._segments = set(chain.from_iterable(self.paths))
        self._id_shaped = set(filter(is_id_shaped, self._segments))

    @cached_property
    def ids(self) -> set[str]:
        return string_ids(self.exchanges)

    @cached_property
    def _strings(self) -> set[str]:
        return set(chain.from_iterable(it.response.body.text.split('"') for it in self.exchanges if it.response))

    def id_segments(self, other: "CallSequence") -> list[tuple[int, ...]]:
        """For each call. An id that both recordings show is a chosen name, and stays part of the route."""
        named = (self._segments - self._id_shaped) & self.ids
        ids = self._id_shaped | (named and named - other.ids)
        return [tuple([at for at, segment in enumerate(path) if segment in ids]) for path in self.paths]

    def minted(self, segment: str, other: "CallSequence") -> bool:
        """Whether the segment is this instance's own name for something: shaped like an id, or shown only here."""
        return segment in self._id_shaped or (segment in self._strings and segment not in other._strings)


def align(live: CallSequence, other: CallSequence) -> Aligned:
    """Both sequences in order, each call beside its counterpart or beside None."""

    def on_one_route(ours: int, theirs: int) -> bool:
        path, other_path = live.paths[ours], other.paths[theirs]
        if live.exchanges[ours].request.method != other.exchanges[theirs].request.method or len(path) != len(
            other_path
        ):
            return False
        for segment, counterpart in zip(path, other_path, strict=True) if path != other_path else ():
            if segment != counterpart and not (live.minted(segment, other) and other.minted(counterpart, live)):
                return False
        return True

    def likeness(ours: int, theirs: int) -> int:
        """Zero for another method or route. Among calls on one route, the more alike pair scores higher."""
        if not on_one_route(ours, theirs):
            return 0
        first, second = live.exchanges[ours], other.exchanges[theirs]
        score = _MATCH + (first.request.query == second.request.query) + (first.request.body == second.request.body)
        if first.response and second.response:
            score += first.response.status == second.response.status
            score += _names_in(first.response.body.text) == _names_in(second.response.body.text)
        return score

    count, other_count = len(live.paths), len(other.paths)
    if count == other_count and all(on_one_route(index, index) for index in range(count)):
        return [(index, index) for index in range(count)]
    slack, gap = 2, abs(count - other_count)
    aligned = None
    while count * (2 * slack + gap) <= MAX_CELLS:
        aligned = _best_in_band(count, other_count, slack, likeness)
        if sum(None in pair for pair in aligned) - gap <= 2 * slack:
            break
        slack *= 2
    return aligned or _greedy(count, other_count, likeness)


def _greedy(rows: int, columns: int, likeness: Callable[[int, int], int]) -> Aligned:
    """For sequences too unlike to weigh: pair what fits, and otherwise skip on the longer side."""
    aligned: Aligned = []
    row = column = 0
    while row < rows or column < columns:
        if row < rows and column < columns and likeness(row, column):
            aligned.append((row, column))
        else:
            aligned.append((row, None) if rows - row > columns - column else (None, column))
        row, column = row + (aligned[-1][0] is not None), column + (aligned[-1][1] is not None)
    return aligned


_WORDS = re.compile(r'"[^"\d]*"')


def _names_in(text: str) -> list[str]:
    """The start of an answer without its numbers, ids and clocks."""
    return _WORDS.findall(text[:400])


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
