"""Writes that name no entity, and change all that match: a delete by query, or the renaming or removal of a tag."""

from collections.abc import Iterator

from truetwin.environment.state import Address, RefusedError, State
from truetwin.environment.views.listing import Listing, ListView
from truetwin.messages.base import Frozen
from truetwin.messages.http import Request
from truetwin.messages.state import Entity


class Sweep(Frozen, frozen=True, tag_field="sweep", omit_defaults=True):
    def entities(self, request: Request, state: State) -> Iterator[Entity]:
        """Those that it deletes, or those that it changes, as they will be."""
        raise NotImplementedError


class DeleteMatches(Sweep, frozen=True, tag="delete-matches"):
    """Deletes what a read of the same path and query lists."""

    view: ListView

    def entities(self, request: Request, state: State) -> Iterator[Entity]:
        listing = self.view.listing(request, state)
        if not isinstance(listing, Listing) or not listing.extent.selection.tests or request.body.kind != "none":
            raise RefusedError("This delete is served only with a filter that its list has, and no body.")
        yield from listing.extent.listed


class ChangeValue(Sweep, frozen=True, tag="change-value"):
    """Takes the path's last value out of one list field of every entity, and puts in the member's, if there is one."""

    type: str
    field: str
    member: str | None = None
    sorted: bool = False

    def entities(self, request: Request, state: State) -> Iterator[Entity]:
        old, body = Address.of(request.path, 1).id, request.body.value
        lists = [(it, held) for it in state.entities(self.type) if type(held := it.fields.get(self.field)) is list]
        in_use = [value for _, held in lists for value in held]
        new = [body.get(self.member)] if self.member and type(body) is dict and len(body) == 1 else []
        if old not in in_use or (self.member and not (new and type(new[0]) is str and new[0] and new[0] not in in_use)):
            raise RefusedError("This write is served only for a value that is in use, and a new one that is not.")
        for entity, held in (pair for pair in lists if old in pair[1]):
            values = [it for value in held for it in (new if value == old else [value])]
            values = sorted(values, key=str) if self.sorted else values
            yield entity.with_fields(entity.fields | {self.field: values})
