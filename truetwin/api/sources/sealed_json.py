"""A JSON document that is laid out for reading and for diffs, with a digest for each part.

The digests are of the values, so line endings and spacing may change. They show where damage is, and are no signature.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator

from truetwin.values.jsonvalue import Json, is_scalar, well_formed
from truetwin.values.pointers import Place, pointer_of

DIGESTS = "digests"
WIDTH = 120
_PART_DEPTH = 3
"""As in /model/operations/post_books."""
_DIGEST_LENGTH = 12

_one_line = json.JSONEncoder(ensure_ascii=False).encode


def _label(item: Json) -> str | None:
    first = next(iter(item.values()), None) if type(item) is dict else None
    return first if type(first) is str else None


def _parts(value: Json, place: Place) -> Iterator[tuple[str, Json]]:
    """The inner ones first. What is too short for more than a line stays with the part around it.

    The objects of a list make a part for each value of their first member, as rows do for each type.
    """
    if type(value) is dict and len(place) < _PART_DEPTH:
        inner = [name for name, member in value.items() if not is_scalar(member) and len(_one_line(member)) > WIDTH]
        for name in inner:
            yield from _parts(value[name], (*place, name))
        value = value | dict.fromkeys(inner)
    elif type(value) is list and len(place) < _PART_DEPTH and all(map(_label, value)):
        groups = defaultdict(list)
        for item in value:
            groups[_label(item)].append(item)
        yield from ((f"{pointer_of(place)} ({label})", items) for label, items in groups.items())
        value = list(map(_label, value))
    yield pointer_of(place) or "/", value


def _digests(document: dict[str, Json]) -> dict[str, str]:
    parts = _parts(unsealed(document), ())
    return {name: hashlib.sha256(json.dumps(part).encode()).hexdigest()[:_DIGEST_LENGTH] for name, part in parts}


def sealed_bytes(document: dict[str, Json]) -> bytes:
    return well_formed("\n".join(_lines(document | {DIGESTS: _digests(document)}, "", "", "")) + "\n").encode()


def unsealed(document: dict[str, Json]) -> dict[str, Json]:
    return {name: member for name, member in document.items() if name != DIGESTS}


def damaged_part(document: dict[str, Json]) -> str | None:
    """The innermost part that does not match its digest."""
    stated, found = document.get(DIGESTS), _digests(document)
    if type(stated) is not dict:
        return f"/{DIGESTS}"
    altered = [name for name in found if name in stated and stated[name] != found[name]]
    added, lost = ([name for name in one if name not in other] for one, other in ((found, stated), (stated, found)))
    return max([*lost, *added, *altered], key=lambda name: (name.count("/"), len(name)), default=None)


def _lines(value: Json, indent: str, before: str, after: str) -> Iterator[str]:
    """A value that fits stays on one line."""
    whole = f"{indent}{before}{_one_line(value)}{after}"
    if len(whole) <= WIDTH or is_scalar(value) or not value:
        yield whole
        return
    if type(value) is dict:
        brackets, entries = "{}", [(f"{_one_line(name)}: ", member) for name, member in value.items()]
    else:
        brackets, entries = "[]", [("", item) for item in value]
    yield f"{indent}{before}{brackets[0]}"
    for number, (label, entry) in enumerate(entries, 1):
        yield from _lines(entry, f"{indent}  ", label, "," if number < len(entries) else "")
    yield f"{indent}{brackets[1]}{after}"
