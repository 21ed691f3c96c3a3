"""What the spelling of one path segment says about it."""

import re
from datetime import date
from functools import lru_cache

from truetwin.values.stand_ins import is_stand_in

FORMAT_PARAMETER_NAMES = {"numeric": "id", "uuid": "uuid", "hex": "hash", "iso-date": "date"}

_FORMATS = re.compile(
    r"([0-9]+)"
    r"|([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})"
    r"|([0-9a-fA-F]{32,})"
    r"|([0-9]{4}-[0-9]{2}-[0-9]{2})"
)
_RULE_OF_GROUP: dict[int | None, str] = dict(enumerate(FORMAT_PARAMETER_NAMES, 1))
_OPAQUE_TOKEN = re.compile(r"(?=.*[a-z])(?=.*[0-9])[a-z0-9]{12,}")
_VERSION = re.compile(r"v[0-9]")


def format_rule_of(segment: str) -> str | None:
    """The first format that fits, so 32 digits are `numeric` and not `hex`."""
    match = _FORMATS.fullmatch(segment)
    if not match:
        return None
    rule = _RULE_OF_GROUP[match.lastindex]
    return rule if rule != "iso-date" or _is_calendar_date(segment) else None


def _is_calendar_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True


def is_version(segment: str) -> bool:
    return _VERSION.match(segment) is not None


def is_opaque_token(segment: str) -> bool:
    return is_stand_in(segment) or (_OPAQUE_TOKEN.fullmatch(segment) is not None and not is_version(segment))


@lru_cache(maxsize=256)
def is_id_shaped(segment: str) -> bool:
    return format_rule_of(segment) is not None or is_opaque_token(segment)
