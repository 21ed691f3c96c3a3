"""Ids that wrap a type and a key: `gid://shop/Book/7`, and base64 of that, of `Book:7` or of `["books",7]`."""

import base64
import re
from functools import lru_cache
from typing import NamedTuple

from truetwin.comparison.extended.shapes import decoded_text, is_random
from truetwin.values.names import is_number_text, noun_of

_URI = re.compile(r"gid://[\w.-]+/(?P<type>[\w:]+)/(?P<key>[\w-]+)", re.ASCII)
_ENCODED_FORMS = (
    _URI,
    re.compile(r"(?P<type>[A-Za-z]\w*):(?P<key>[\w-]+)", re.ASCII),
    re.compile(r"\d+:(?P<type>[A-Za-z]+)(?P<key>\d+)", re.ASCII),
    re.compile(r'\["(?P<type>\w+)", ?"?(?P<key>[\w-]+)"?\]', re.ASCII),
)


class GlobalId(NamedTuple):
    noun: str
    key: str
    frame: tuple[str, str]
    """The text before and after the key."""
    is_encoded: bool

    def is_built_like(self, other: "GlobalId") -> bool:
        return self.frame == other.frame and self.is_encoded == other.is_encoded

    def with_key(self, key: str) -> str:
        text = key.join(self.frame)
        return base64.b64encode(text.encode()).decode() if self.is_encoded else text


@lru_cache(maxsize=4096)
def global_id_of(text: str) -> GlobalId | None:
    decoded = decoded_text(text)
    plain, forms = (decoded, _ENCODED_FORMS) if decoded else (text, (_URI,))
    for form in forms:
        found = form.fullmatch(plain)
        if found and (is_number_text(found["key"]) or is_random(found["key"])):
            frame = plain[: found.start("key")], plain[found.end("key") :]
            return GlobalId(noun_of_type(found["type"]), found["key"], frame, bool(decoded))
    return None


def noun_of_type(name: str) -> str:
    """`Book`, `books`, `BookNode` and `Shop::Book` all give `book`."""
    return noun_of(name.rpartition(":")[2].removesuffix("Node") or name)
