"""Reading a command line whose values need no checking: paths, text, choices and switches.

Recent releases of typer convert every value with pydantic, which takes longer to import than a small comparison takes
to run. A line with anything else in it, or with any fault, is left to typer whole, so every message is typer's.
"""

import os
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints


class _NotPlainError(Exception):
    pass


def _converted(given: Any, kind: Any) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType) and inner[1:] == (NoneType,):
        return _converted(given, inner[0])
    if origin is list:
        return [_converted(it, inner[0]) for it in given]
    if kind is Path and given and (os.access(given, os.R_OK) or not os.access(given, os.F_OK)):
        return Path(given)
    if kind in (str, bool) or (origin is Literal and given in inner):
        return given
    raise _NotPlainError


def _value(parameter: Any, given: Any, kind: Any) -> Any:
    if isinstance(given, str | bool) or (isinstance(given, list | tuple) and given):
        if parameter.callback:
            raise _NotPlainError
        return _converted(given, kind)
    if parameter.required or parameter.envvar:
        raise _NotPlainError
    if parameter.multiple or parameter.nargs == -1:
        return []
    return float(parameter.default) if kind is float else parameter.default


def plain_values(command: Any, context: Any, words: list[str]) -> dict[str, Any] | None:
    """Each parameter's value as typer would give it, or None. A callback must do nothing for an absent option."""
    given, extra, order = command.make_parser(context).parse_args(list(words))
    if extra or any(it not in command.params for it in order):
        return None
    kinds = get_type_hints(command.callback)
    try:
        # Those that were given come first and in their order, as in typer's own result.
        return {it.name: _value(it, given.get(it.name), kinds[it.name]) for it in (*order, *command.params)}
    except _NotPlainError:
        return None
