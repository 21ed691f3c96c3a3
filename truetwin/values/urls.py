"""URLs as they were recorded: split without being normalised, and decoded exactly once."""

import re
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, unquote_to_bytes

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/?#\\]*)([^?#]*)(?:\?([^#]*))?")
_AUTHORITY = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[^\s:\[\]<>^|]+)(?::([0-9]{0,5}))?")
_USERINFO = re.compile(r"^((?:\s*[A-Za-z][A-Za-z0-9+.-]*:[/\\]*|//))[^/?#]*@")
_ANONYMOUS_ORIGIN = re.compile(r"\w+://(\[.*\]|[0-9.]+|(.*\.)?localhost\.?)(:[0-9]+)?")
MAX_PORT = 65535
_SAFE_IN_A_QUERY = ",:[]@/"
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}


class Url(NamedTuple):
    origin: str
    path: str
    query: str | None


def split_url(url: str) -> Url | None:
    """Origin, raw path and raw query, or None for a URL with no web origin. Userinfo and fragment are dropped."""
    parts = _URL.match(url.strip())
    if not parts:
        return None
    scheme, authority, path, query = parts.groups()
    origin = _origin_of(scheme, authority.rpartition("@")[2])
    return Url(origin, path or "/", query) if origin and not path.startswith("\\") else None


@lru_cache(maxsize=256)
def _origin_of(scheme: str, host_and_port: str) -> str | None:
    scheme, authority = scheme.lower(), _AUTHORITY.fullmatch(host_and_port)
    if not authority or scheme not in _DEFAULT_PORTS:
        return None
    port = int(authority[2] or _DEFAULT_PORTS[scheme])
    if port > MAX_PORT:
        return None
    suffix = "" if port == _DEFAULT_PORTS[scheme] else f":{port}"
    return f"{scheme}://{authority[1].lower()}{suffix}"


def is_anonymous(origin: str) -> bool:
    """Whether its host is this machine or an IP address, and so says nothing of the application."""
    return _ANONYMOUS_ORIGIN.fullmatch(origin) is not None


def without_userinfo(url: str) -> str:
    return _USERINFO.sub(r"\1", url) if "@" in url else url


def segments_of(path: str) -> list[str]:
    """The raw segments after the leading slash. A trailing slash gives a last, empty one."""
    return path.split("/")[1:]


def decoded_segments(path: str) -> list[str]:
    return list(map(decode_segment, segments_of(path)))


def path_of(segments: Iterable[str]) -> str:
    return "/" + "/".join(segments)


def decode_segment(segment: str) -> str:
    """One percent-decoding. A segment whose escapes are not UTF-8 stays as written."""
    try:
        return unquote(segment, errors="strict")
    except UnicodeDecodeError:
        return segment


def encode_segment(text: str) -> str:
    return quote(text, safe=":@", errors="backslashreplace")


def trimmed_segments(path: str) -> list[str]:
    """The raw segments without one trailing slash, which names the same collection."""
    segments = segments_of(path)
    return segments[:-1] if len(segments) > 1 and not segments[-1] else segments


def canonical_path(segments: Iterable[str]) -> str:
    """One spelling for each path: every segment is decoded once and encoded again."""
    return path_of(encode_segment(decode_segment(segment)) for segment in segments)


def query_pairs(query: str | None) -> list[tuple[str, str]]:
    """Names and values in order, decoded as a form is. Empty pairs are skipped; an empty name is kept."""
    return parse_qsl(query or "", keep_blank_values=True)


def values_by_name(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return values


def encode_query_part(text: str) -> str:
    return quote(text, safe=_SAFE_IN_A_QUERY, errors="backslashreplace")


def canonical_query(query: str) -> str:
    """One spelling, with the names in order. It works on bytes, so that two which are not UTF-8 stay apart."""
    parts = (pair.replace("+", " ").partition("=") for pair in query.split("&") if pair)
    pairs = sorted(((unquote_to_bytes(name), unquote_to_bytes(value)) for name, _, value in parts), key=itemgetter(0))
    return "&".join(f"{quote(name, _SAFE_IN_A_QUERY)}={quote(value, _SAFE_IN_A_QUERY)}" for name, value in pairs)


def query_of(pairs: Iterable[tuple[str, str]]) -> str | None:
    return "&".join(f"{encode_query_part(name)}={encode_query_part(value)}" for name, value in pairs) or None
