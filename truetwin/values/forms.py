"""The fields of a query, a form or a multipart body, and where each one's value lies in the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote_plus

from truetwin.values.pointers import Place

_PAIR = re.compile(r"(?<![^&])([^&=]*)=([^&]*)")
_STARTS_AS_A_FORM = re.compile(r"[^\s={\[\"<][^\s={\"<]*=")
_BRACKETED = re.compile(r"[^\[\]]+(?:\[[^\[\]]*\])+")
_FIRST_PART = re.compile(r"^(--[^\r\n]{1,200})(?=\r?\n(?:[\w-]+:[^\n]*\n){0,8}?content-disposition:)", re.I | re.M)
_HEAD_END = re.compile(r"\r?\n\r?\n")
_PART_NAME = re.compile(r'^content-disposition:.*?[;\s]name=(?:"([^"\r\n]*)"|([^;\s]*))', re.I | re.M)


class Field(NamedTuple):
    """Its name and value are decoded."""

    name: str
    value: str
    start: int
    end: int
    head: str = ""
    """The header lines of a multipart body's part."""


def place_of(name: str) -> Place:
    """`user[password]` is at /user/password, and `tags[]` at /tags/0."""
    if not _BRACKETED.fullmatch(name):
        return (name,)
    return tuple(part.removesuffix("]") or 0 for part in name.split("["))


def query_fields(text: str) -> Iterator[Field]:
    for pair in _PAIR.finditer(text):
        yield Field(unquote_plus(pair[1]), unquote_plus(pair[2]), *pair.span(2))


def multipart_fields(text: str) -> Iterator[Field]:
    """The boundary is read from the text, since a report has no content type. The last part may be cut off."""
    first = _FIRST_PART.search(text) if "--" in text else None
    if first is None:
        return
    at = first.end()
    while at < len(text):
        stop = text.find(f"\n{first[1]}", at)
        stop = len(text) if stop < 0 else stop
        head = _HEAD_END.search(text, at, stop)
        if head and (name := _PART_NAME.search(text, at, head.start())):
            end = max(head.end(), stop - text.endswith("\r", 0, stop))
            yield Field(name[1] or name[2] or "", text[head.end() : end], head.end(), end, text[at : head.start()])
        at = stop + 1 + len(first[1])


def is_urlencoded(text: str, content_type: str | None) -> bool:
    """By its label, or else by its look."""
    if "x-www-form-urlencoded" in (content_type or "").lower():
        return not text.lstrip().startswith(("{", "["))
    return _STARTS_AS_A_FORM.match(text) is not None and " " not in text


def form_fields(text: str, content_type: str | None = None) -> list[Field]:
    """The fields of a body in either encoding. A body that is no form has none."""
    return list(multipart_fields(text)) or (list(query_fields(text)) if is_urlencoded(text, content_type) else [])
