"""Names for environments, tools and parameters."""

import re
from collections.abc import Iterable, Mapping, Sequence

from truetwin.surface.formats import is_version
from truetwin.values.names import singular

MAX_TOOL_NAME = 60
"""Model providers take 64 characters."""

_SILENT_LITERALS = frozenset({"api", "apis", "namespaces", "default"})
_SEPARATORS = re.compile(r"[^a-z0-9]+")


def _slug(text: str, separator: str = "_") -> str:
    return _SEPARATORS.sub(separator, text.lower()).strip(separator)


def environment_name(origin: str) -> str:
    return _slug(origin.partition("://")[2], "-")


def tool_name(method: str, segments: Sequence[str], parameters: Mapping[int, str]) -> str:
    """The name before any suffix that makes it unique. `parameters` gives a name by segment index."""
    words = [method]
    for index, segment in enumerate(segments):
        announces_parameter = segment == "uid" and index + 1 in parameters
        if not (index in parameters or announces_parameter or segment in _SILENT_LITERALS or is_version(segment)):
            words.append(segment.partition(".")[0])
    if parameters:
        words += ["by", *(parameters[index] for index in sorted(parameters))]
    return _slug("_".join(words))[:MAX_TOOL_NAME] or "tool"


def sibling_parameter_name(previous_literal: str | None) -> str:
    return _named_after(previous_literal or "", "id")


def pair_parameter_names(plural: str) -> tuple[str, str]:
    return _named_after(plural, "namespace"), _named_after(plural, "name")


def _named_after(collection: str, role: str) -> str:
    return _slug(f"{singular(_slug(collection))}_{role}")


def distinct_names(names: Iterable[str], limit: int | None = None) -> list[str]:
    """The names in order, a repeat becoming `name_2`, `name_3`, and cut so that its suffix fits in `limit`."""
    given: dict[str, None] = {}
    last_number: dict[str, int] = {}
    for name in names:
        candidate = name
        while candidate in given:
            last_number[name] = last_number.get(name, 1) + 1
            suffix = f"_{last_number[name]}"
            candidate = (name if limit is None else name[: limit - len(suffix)]) + suffix
        given[candidate] = None
    return list(given)
