"""Reading a JSON document that truetwin wrote, however it was saved since."""

from typing import TypeVar

import msgspec

from truetwin.errors import InputError
from truetwin.files import StrPath, decoded_text
from truetwin.messages.base import Heading

Document = TypeVar("Document")


def decode_document(
    path: StrPath, data: bytes, kind: type[Document], format: str, version: int, wanted: str
) -> Document:
    noun = format.removeprefix("truetwin-")
    try:
        text = decoded_text(data)
        heading = msgspec.json.decode(text, type=Heading)
        if heading.format != format:
            raise InputError(f"{path}: is no {noun}. Give {wanted}.")
        if heading.version > version:
            raise InputError(f"{path}: is a version {heading.version} {noun}, newer than this truetwin. Upgrade it.")
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: is no whole {noun} ({error}). Give {wanted}.") from None
