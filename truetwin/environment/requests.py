"""Taking a write request apart: the entities that it names, and the members that it sends to each."""

from collections.abc import Mapping
from typing import NamedTuple

from truetwin.environment.plans import Target
from truetwin.environment.relations import key_of
from truetwin.environment.state import Address, RefusedError
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text
from truetwin.values.pointers import Place, pointer_of, value_at
from truetwin.values.urls import encode_segment


class Instruction(NamedTuple):
    address: Address
    members: Mapping[str, Json]


def _unwrapped(value: Json, envelope: Place) -> Json:
    for token in envelope:
        if type(value) not in (dict, list) or len(value) != 1:
            raise RefusedError(f"The body must hold its members at {pointer_of(envelope)}, and nothing else.")
        value = value_at(value, (token,))
    if type(value) is not dict:
        raise RefusedError(f"The body must hold a JSON object at {pointer_of(envelope) or 'its root'}.")
    return value


def _bulk(target: Target, collection: str, place: Place, body: Json) -> list[Instruction]:
    named = value_at(body, place)
    if type(named) is not list or not named:
        raise RefusedError(f"The body must list its entities at {pointer_of(place) or 'its root'}.")
    shared = {name: value for name, value in body.items() if name != place[0]} if place else {}
    ids = [id_text(key_of(item, target.id_field)) for item in named]
    if None in ids or len(set(ids)) < len(ids):
        raise RefusedError("The body must name each entity by its id, once.")
    return [
        Instruction(Address(collection, encode_segment(key or "")), shared | (item if type(item) is dict else {}))
        for key, item in zip(ids, named, strict=True)
    ]


def instructions_of(target: Target, request: Request) -> list[Instruction]:
    """Raises RefusedError if the body does not have the recorded form."""
    address, body = Address.of(request.path, target.beyond_collection), request.body
    if target.collection and target.effect != "document":
        address = address._replace(collection=target.collection)
    if target.bulk_ids is not None:
        instructions = _bulk(target, address.collection, target.bulk_ids, body.value)
    elif target.effect == "delete" or (target.kind == "action" and body.kind == "none"):
        instructions = [Instruction(address, {})]
    else:
        instructions = [Instruction(address, _unwrapped(body.value, target.envelope))]
    if target.effect in ("create", "document"):
        return instructions
    for address, members in instructions:
        if id_text(members.get(target.id_field, address.id)) not in (address.id, address.segment):
            raise RefusedError(f"The member {target.id_field!r} must be the id of the entity that the call names.")
    return [
        Instruction(address, {name: value for name, value in members.items() if name != target.id_field})
        for address, members in instructions
    ]
