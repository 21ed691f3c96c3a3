"""Views that answer with one thing: an entity, or a document."""

from msgspec.structs import replace

from truetwin.environment.state import Address, RefusedError, State
from truetwin.environment.views.base import (
    EntityView,
    Missing,
    Query,
    ReadView,
    Replay,
    Responses,
    about_entity,
    query_of_request,
    state_answer,
)
from truetwin.messages.calls import Answer
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text
from truetwin.values.pointers import replaced
from truetwin.values.urls import encode_segment


class ItemView(EntityView, frozen=True, kw_only=True, tag="item"):
    envelope_ordinal: int
    repeats_id: bool = False
    """Whether the envelope has the id too."""
    deleted_flag: str | None = None
    """The member that marks a deleted entity, where the application still answers for one."""

    key_field: str | None = None
    """The field by which the path names the entity, if that is not its id."""
    effects: dict[str, Json] = {}  # noqa: RUF012 - msgspec copies an empty default
    """What reading an entity sets in it."""

    def address_of(self, request: Request, state: State) -> Address:
        asked = Address.of(request.path, 1)
        home = self.home_of(asked.collection)
        for entity in state.collection(home).values() if self.key_field else ():
            if id_text(entity.fields.get(self.key_field or "")) == asked.id:
                return Address(home, encode_segment(entity.id))
        return Address(home, "" if self.key_field else asked.segment)

    def answer(self, request: Request, state: State, responses: Responses) -> Answer | Replay | Missing:
        query = query_of_request(request)
        if replay := self.other_representation(self.unshaped(query)):
            return replay
        address = self.address_of(request, state)
        held = state.find(address)
        deleted = state.deleted.get((address.collection, address.id))
        if held:
            shaped = self.shaped([held], query, state)
            if shaped is None:
                return Replay("projection")
            shown = shaped[0]
            if self.effects:
                state.put(replace(held, fields=held.fields | self.effects))
        elif deleted and self.deleted_flag:
            shown = self.show(deleted) | {self.deleted_flag: True}
        else:
            return Missing(about_entity(self.type, address.collection, Address.of(request.path, 1).id))
        recorded = responses[self.envelope_ordinal]
        about = about_entity(self.type, address.collection, held.id if held else address.id)
        value = replaced(recorded.body.value, self.place, shown)
        if self.repeats_id and held:
            value = value | {self.id_field: held.fields[self.id_field]}
        answer = state_answer(recorded, self.envelope_ordinal, value, "item", about)
        return replace(answer, inferred=True) if self.infers_shape(query) else answer


class DocumentView(ReadView, frozen=True, kw_only=True, tag="document"):
    path: str
    query: Query
    record_ordinal: int
    per_response_members: tuple[str, ...] = ()
    volatile_members: tuple[str, ...] = ()

    def is_for(self, request: Request) -> bool:
        return Address.of(request.path, 0) == Address.of(self.path, 0) and query_of_request(request) == self.query

    def answer(self, request: Request, state: State, responses: Responses) -> Answer | Replay:
        if not self.is_for(request):
            return Replay("unrecorded-request")
        document = state.document(self.path)
        if document is None:
            raise RefusedError("The state holds no value for this document.")
        recorded = responses[self.record_ordinal]
        return state_answer(recorded, self.record_ordinal, document.value, "document", {"path": self.path})
