"""The base of the vocabulary."""

import msgspec


class Frozen(msgspec.Struct, frozen=True):
    """An immutable value that can cross threads. `frozen` is shallow, so members are tuples and other structs."""
