"""YAML as data alone: no tag runs code, and neither aliases nor nesting can exhaust memory or the stack."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import yaml

from truetwin.errors import InputError
from truetwin.files import decoded_text

MAX_DEPTH = 100
"""As for a JSON body. PyYAML builds a document by recursion, which in its C parser has no guard."""
MAX_ALIAS_GROWTH = 20
"""Real files repeat a header list or a schema; a bomb grows by powers of ten."""
_FREE_SIZE = 1024**2
"""Any file may grow to this size."""

_STANDARD = "tag:yaml.org,2002:"
_PLAIN_SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": "<<",
}
"""Only what JSON has, so that `no`, `12:30` and `2026-01-05` stay text."""


@dataclass(eq=False)
class Tagged:
    """What stands under a tag that names a type of some language, such as `!!python/object:...`."""

    tag: str
    content: Any


class _DataLoader(yaml.CSafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    yaml_constructors: ClassVar[dict[Any, Any]] = {}


def _tagged(loader: _DataLoader, node: Any) -> Tagged:
    if isinstance(node, yaml.ScalarNode):
        return Tagged(node.tag, node.value)
    construct = loader.construct_mapping if isinstance(node, yaml.MappingNode) else loader.construct_sequence
    return Tagged(node.tag, construct(node, deep=True))


_CONSTRUCTORS: dict[Any, Any] = {
    **{_STANDARD + name: yaml.SafeLoader.yaml_constructors[_STANDARD + name] for name in ("null", "bool", "str")},
    _STANDARD + "int": lambda loader, node: int(loader.construct_scalar(node)),
    _STANDARD + "float": lambda loader, node: float(loader.construct_scalar(node)),
    _STANDARD + "merge": _DataLoader.construct_scalar,
    _STANDARD + "seq": lambda loader, node: loader.construct_sequence(node, deep=True),
    _STANDARD + "map": lambda loader, node: loader.construct_mapping(node, deep=True),
    _STANDARD + "binary": _DataLoader.construct_yaml_binary,
    "!binary": _DataLoader.construct_yaml_binary,  # As Ruby writes it.
    None: _tagged,
}
_DataLoader.yaml_constructors.update(_CONSTRUCTORS)
for _name, _pattern in _PLAIN_SCALARS.items():
    _DataLoader.add_implicit_resolver(_STANDARD + _name, re.compile(rf"(?:{_pattern})\Z"), None)


def load_yaml(data: bytes) -> Any:
    """JSON values, with `bytes` for binary data and `Tagged` for any other tag. An error does not name the file."""
    try:
        text = decoded_text(data)
        _refuse_excess(text)
        return yaml.load(text, _DataLoader)
    except UnicodeError:
        raise InputError("is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        mark = error.problem_mark
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InputError(f"is not valid YAML{place} ({error.problem}). Mend it, or copy it again.") from None
    except (yaml.YAMLError, ValueError, KeyError):
        raise InputError("is not valid YAML: it holds a control character, or a value unfit for its type.") from None


@dataclass
class _Extent:
    """Of a node once its aliases are written out."""

    anchor: str | None = None
    size: int = 1
    depth: int = 0


def _refuse_excess(text: str) -> None:
    """Measured on the parser's events, before anything is built."""
    size_limit = max(MAX_ALIAS_GROWTH * len(text), _FREE_SIZE)
    anchors: dict[str | None, _Extent] = {}
    open_nodes = [_Extent()]
    for event in yaml.parse(text, _DataLoader):
        line = event.start_mark.line + 1 if event.start_mark else 0
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append(_Extent(event.anchor))
            node = _Extent(size=0)
        elif isinstance(event, yaml.CollectionEndEvent):
            node = open_nodes.pop()
            anchors[node.anchor] = node
        elif isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = _Extent(size=len(event.value) + 1)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise InputError(f"has an alias at line {line} to itself or to nothing. Write the value out.")
            node = anchors[event.anchor]
        else:
            continue
        parent = open_nodes[-1]
        parent.size += node.size
        parent.depth = max(parent.depth, node.depth + 1)
        if len(open_nodes) + node.depth > MAX_DEPTH:
            raise InputError(f"is nested more deeply than the limit of {MAX_DEPTH} levels, at line {line}. Flatten it.")
        if parent.size > size_limit:
            raise InputError(
                f"has aliases that make it over {MAX_ALIAS_GROWTH} times as large, at line {line}. Write the values out."
            )
