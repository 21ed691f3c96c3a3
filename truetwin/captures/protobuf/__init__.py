"""Protobuf, gRPC and gRPC-web bodies, laid out for `inspect`."""

from truetwin.captures.protobuf.fields import Schema
from truetwin.captures.protobuf.framing import FRAMINGS, declared_framing, declares_text_encoding, describe_body
from truetwin.errors import InputError
from truetwin.values.jsonvalue import Json

__all__ = ["FRAMINGS", "Schema", "decode_body", "load_schema"]


def load_schema(descriptor_set: bytes, message_type: str) -> Schema:
    """The named message type of a compiled FileDescriptorSet."""
    try:
        from truetwin.captures.protobuf.descriptors import read_schema
    except ImportError:
        raise InputError(
            "a descriptor set needs the protobuf package; run: pip install '.[protobuf]' in truetwin's checkout"
        ) from None
    return read_schema(descriptor_set, message_type.removeprefix("."))


def decode_body(
    data: bytes, content_type: str | None, *, framing: str | None = None, schema: Schema | None = None
) -> Json | None:
    """The body's frames and fields, or None if neither its type nor `framing` says that it is protobuf."""
    if framing is not None and framing not in FRAMINGS:
        raise InputError(f"{framing!r} is not a protobuf framing; choose one of {', '.join(FRAMINGS)}")
    chosen = framing or declared_framing(content_type)
    if chosen is None:
        return None
    head = {"framing": chosen, "message_type": schema.name if schema else None}
    if framing is None and declares_text_encoding(content_type):
        error = {"offset": 0, "reason": "the content type declares an encoding other than binary"}
        return {**head, "complete": False, "frames": [], "error": error}
    return {**head, **describe_body(data, chosen, schema)}
