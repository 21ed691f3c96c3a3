"""What a place in an answer holds under the standard rules, by its names and the tool's hint."""

from functools import lru_cache

from truetwin.comparison.subject import identity_fields_of
from truetwin.messages.base import Frozen
from truetwin.messages.hints import ToolHint
from truetwin.values.names import ID_LIST_FIELDS, is_identifier_field
from truetwin.values.pointers import Place


class Site(Frozen, frozen=True):
    field: str
    """Empty for an item of a list."""
    is_own_id: bool
    """Whether it holds the identity of one of the answer's own entities."""
    is_named_as_id: bool


@lru_cache(maxsize=1024)
def site_at(place: Place, hint: ToolHint) -> Site:
    field = place[-1] if place and isinstance(place[-1], str) else ""
    in_id_list = len(place) > 1 and type(place[-1]) is int and place[-2] in ID_LIST_FIELDS
    is_own_id = (
        place == hint.bare_id
        or (field in identity_fields_of(hint) and hint.is_entity(place[:-1]))
        or (in_id_list and hint.is_entity(place[:-2]))
    )
    return Site(field, is_own_id, in_id_list or is_identifier_field(field))
