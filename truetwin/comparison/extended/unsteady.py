"""Noise that a recording itself shows: values that change between two equal reads."""

from collections.abc import Iterable

from truetwin.comparison.extended import words
from truetwin.comparison.extended.entities import Spot
from truetwin.comparison.extended.envelopes import is_read, operation_of, succeeded
from truetwin.comparison.extended.shapes import digest_of
from truetwin.messages.http import Request, Response
from truetwin.values.jsonvalue import Json, kind_of, well_formed
from truetwin.values.names import id_text
from truetwin.values.pointers import Place, pointer_of
from truetwin.values.tokens import looks_like_an_id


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


class UnsteadyPlaces:
    """The places whose values changed between two equal reads with no write between."""

    def __init__(self) -> None:
        self.places: set[str] = set()
        self._reads = 0
        self._answers: dict[str, tuple[int, list[Spot]]] = {}

    def see(self, request: Request, response: Response | None, spots: list[Spot]) -> None:
        self._reads += 1
        if not is_read(request):
            self._answers.clear()
        elif response and succeeded(request, response):
            then, earlier = self._answers.get(call := _call_of(request), (0, []))
            self._answers[call] = self._reads, spots
            if _outline(earlier) == _outline(spots):
                changed = [(old.live, new) for old, new in zip(earlier, spots, strict=True) if old.live != new.live]
                if not any(_may_count_reads(old, new.live, self._reads - then - 1) for old, new in changed):
                    self.places.update(noise_place(request, new.place, new.live) for _, new in changed)


def _may_count_reads(old: Json, new: Json, reads_between: int) -> bool:
    """A read may itself be a write, as one that marks a message as seen is. A flag turns then, or a count moves by one."""
    return type(old) is type(new) and type(old) in (bool, int) and abs(new - old) <= reads_between


def _outline(spots: list[Spot]) -> list[tuple[Place, str | None]]:
    """Two answers with other members, or with other entities or names in their places, are no two readings of one thing."""
    return [
        (spot.place, id_text(spot.live) if spot.is_key or spot.in_list or spot.name in words.NAMING_FIELDS else None)
        for spot in spots
    ]
