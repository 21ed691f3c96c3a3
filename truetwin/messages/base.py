"""The base of the vocabulary."""

import msgspec


class Frozen(msgspec.Struct, frozen=True):
    """An immutable value that can cross threads. `frozen` is shallow, so members are tuples and other structs."""


class Heading(Frozen, frozen=True):
    """The members that a stored document, or the first line of a log, has in every version."""

    format: str
    version: int
