"""What tells one model from another, in any process."""

import hashlib

import msgspec

from truetwin.environment.model import Model


def model_digest(model: Model) -> str:
    return hashlib.sha256(_spelled(model).encode("utf-8", "surrogatepass")).hexdigest()


def _spelled(value: object) -> str:
    """Sets are sorted. Mappings keep their order, since that of a write's fields and of an answer's members counts."""
    if isinstance(value, msgspec.Struct):
        return f"{type(value).__name__}{_spelled(msgspec.structs.astuple(value))}"
    if isinstance(value, dict):
        return "{" + ",".join(map(_spelled, value.items())) + "}"
    if isinstance(value, set | frozenset):
        return "<" + ",".join(sorted(map(_spelled, value))) + ">"
    if isinstance(value, tuple | list):
        return "(" + ",".join(map(_spelled, value)) + ")"
    # The only bare object is the one that stands for an absent value, and its `repr` holds an address.
    return "absent" if type(value) is object else repr(value)
