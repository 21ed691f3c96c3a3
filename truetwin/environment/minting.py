"""Made-up values that are spelled like a recorded one, and are a function of their seed."""

import hashlib
import re
import string
import uuid
from collections.abc import Iterator
from itertools import count, islice

from truetwin.values.jsonvalue import Json
from truetwin.values.tokens import is_long_integer, is_uuid

_HEX = re.compile(r"(?=.*[0-9])(?:[0-9a-f]+|[0-9A-F]+)")
_ALPHABETS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)


def _bytes_of(seed: str) -> Iterator[int]:
    for block in count():
        yield from hashlib.sha256(f"{seed}#{block}".encode("utf-8", "surrogatepass")).digest()


def mint_like(sample: Json, seed: str) -> Json:
    """A UUID, a long integer or a token, as the sample is."""
    source = _bytes_of(seed)
    if is_uuid(sample):
        minted = str(uuid.UUID(bytes=bytes(islice(source, 16)), version=4))
        return minted.upper() if sample.isupper() else minted
    if is_long_integer(sample):
        length = len(str(sample))
        # A number of 16 digits that starts with 9 may not survive a client's double.
        first = 1 + next(source) % (8 if type(sample) is int and length == 16 else 9)
        return type(sample)(str(first) + "".join(str(byte % 10) for byte in islice(source, length - 1)))
    varying = [char for char in sample if char.isascii() and char.isalnum()]
    if _HEX.fullmatch("".join(varying)):
        alphabet = string.digits + ("ABCDEF" if sample.isupper() else "abcdef")
    else:
        alphabet = "".join(letters for letters in _ALPHABETS if not set(letters).isdisjoint(varying))
    return "".join(
        alphabet[byte % len(alphabet)] if char in alphabet else char for char, byte in zip(sample, source, strict=False)
    )


def count_like(sample: Json, number: int) -> Json:
    """A number, a digit string, or digits padded and grouped as the sample's are."""
    if type(sample) is not str:
        return number
    if "-" in sample:
        return f"{number:0{len(sample)},}".replace(",", "-")
    return str(number).zfill(len(sample) if sample.startswith("0") else 0)
