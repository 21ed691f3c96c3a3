"""Options from `truetwin.toml`, or from `[tool.truetwin]` in `pyproject.toml`."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

import msgspec

from truetwin.errors import InputError
from truetwin.files import StrPath, decoded_text, reading
from truetwin.messages.events import RuleSet
from truetwin.messages.http import HEADER_NAME
from truetwin.messages.options import CONFIG_VERSION, Format, Options
from truetwin.values.jsonvalue import well_formed
from truetwin.values.patterns import PathPattern, typed_pattern
from truetwin.values.secrets import is_credential_header

_DEFAULTS = Options()
_KEYS = {
    field.name: field.encode_name for field in msgspec.structs.fields(Options) if field.name != "known_credentials"
}
_PROJECT_TABLES = ("tool", "project", "build-system", "dependency-groups")


Also: TypeAlias = StrPath | Iterable[StrPath]
"""Further captures, which start from the same data as the first."""


def paths_of(given: StrPath | Iterable[StrPath]) -> tuple[Path, ...]:
    return (Path(given),) if isinstance(given, (str, os.PathLike)) else tuple(map(Path, given))


class Keywords(TypedDict, total=False):
    """The options that every job takes. Each is a key of the configuration file too, and all but the last a flag."""

    config: StrPath | None
    format: Format | None
    max_size: int | None
    origin: str | None
    sensitive_values: Iterable[str]
    redact: Iterable[str]
    keep_secrets: Iterable[str]
    rules: RuleSet | None
    ignore: Iterable[str]
    unordered: Iterable[str]
    ids: Iterable[str]
    clocks: Iterable[str]
    literals: Iterable[str]
    compare_headers: Iterable[str]
    template_rules: Sequence[str] | None
    replay_only: bool | None
    conservative: bool | None
    overrides: StrPath | None
    schema: StrPath | None
    nearest_recording: bool | None


def load_options(keywords: Keywords, defaults: Options = _DEFAULTS) -> Options:
    """The file's options, then the given ones: a list adds to the file's, and None leaves it alone."""
    given: dict[str, Any] = dict(keywords)
    config = given.pop("config", None)
    options = defaults if config is None else _checked(_table_of(defaults) | _read_table(config), f"{config}: ")
    if config is not None:
        options = with_paths_from(Path(config).parent, options)
    merged = _table_of(options)
    for name, value in given.items():
        if name not in _KEYS:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if isinstance(getattr(_DEFAULTS, name), tuple):
            merged[_KEYS[name]] = (*merged[_KEYS[name]], *([value] if isinstance(value, str) else value or ()))
        elif value is not None:
            merged[_KEYS[name]] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return _checked(merged, "")


def with_paths_from(folder: Path, options: Options) -> Options:
    """Each file that the options name by a relative path is looked for in this folder."""
    paths = {name: os.fspath(folder / path) for name in ("overrides", "schema") if (path := getattr(options, name))}
    return msgspec.structs.replace(options, **paths)


def _table_of(options: Options) -> dict[str, Any]:
    return {key: getattr(options, name) for name, key in _KEYS.items()}


def _checked(table: dict[str, Any], where: str) -> Options:
    if type(table.get("version")) is int and table["version"] > CONFIG_VERSION:
        raise InputError(f"{where}is for a newer truetwin (version {table['version']}). Upgrade truetwin.")
    for key in table:
        if key not in _KEYS.values():
            [nearest] = difflib.get_close_matches(key.lower(), _KEYS.values(), 1, 0)
            raise InputError(f"{where}there is no option {key!r}. Did you mean {nearest!r}?")
    try:
        options = msgspec.convert(table, Options)
        for text in (*options.ignore, *options.unordered, *options.clocks, *options.literals, *options.redact):
            PathPattern.parse(text)
        for text in options.ids:
            typed_pattern(text)
    except (msgspec.ValidationError, InputError) as error:
        choices = " The rules are standard and extended." if "$.rules" in str(error) else ""
        raise InputError(f"{where}{str(error).replace('`$.', '`').removesuffix('.')}.{choices}") from None
    for text in (*options.ignore, *options.unordered, *options.ids, *options.clocks, *options.literals):
        if text != well_formed(text):
            raise InputError(f"{where}the path {text!r} is not UTF-8 text. Write `*` for that part of the name.")
    for relation in options.relations:
        needs = {"field": relation.kind == "sorted" or relation.bound, "parameter": relation.kind == "subset"}
        for key, is_needed in needs.items():
            if is_needed and not getattr(relation, key):
                raise InputError(f"{where}the {relation.kind} relation of {relation.tool!r} needs a {key}.")
    for name in options.comparison_rules.headers:
        if not HEADER_NAME.fullmatch(name) or is_credential_header(name):
            raise InputError(
                f"{where}the header {name!r} cannot be compared: it holds credentials, or is no header's name."
            )
    return options


def _read_table(path: StrPath) -> dict[str, Any]:
    with reading(path) as file:
        data = file.read()
    try:
        table = tomllib.loads(re.sub(r"\r\n?", "\n", decoded_text(data)))
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: is not valid TOML: {error}.") from None
    if "tool" in table or Path(path).name == "pyproject.toml":
        _refuse_stray_keys(path, table)
        table = table["tool"].get("truetwin", {}) if isinstance(table.get("tool"), dict) else {}
    if not isinstance(table, dict):
        raise InputError(f"{path}: tool.truetwin must be a table. Start it with a line `[tool.truetwin]`.")
    return table


def _refuse_stray_keys(path: StrPath, document: dict[str, Any]) -> None:
    """Only `[tool.truetwin]` is read from such a file, so an option elsewhere in it would be lost."""
    is_project = Path(path).name == "pyproject.toml"
    tools = document["tool"] if isinstance(document.get("tool"), dict) else {}
    ours = {*_KEYS.values(), "truetwin"}
    stray = [key for key in document if key in ours or not (is_project or key in _PROJECT_TABLES)]
    stray += [f"tool.{key}" for key in tools if key != "truetwin" and re.sub("[-_]", "", key.lower()) == "truetwin"]
    if stray:
        raise InputError(f"{path}: {stray[0]!r} stands outside [tool.truetwin], which alone is read. Move it there.")


def find_config() -> Path | None:
    """The working folder's `truetwin.toml`, or else its `pyproject.toml` if that mentions truetwin's table."""
    own, project = Path("truetwin.toml"), Path("pyproject.toml")
    mentions_us = False
    if project.is_file():
        with reading(project) as file:
            mentions_us = b"truetwin" in file.read().replace(b"\0", b"").lower()
    if not own.is_file():
        return project if mentions_us else None
    if mentions_us and _read_table(project):
        raise InputError(f"{own} and {project} both hold options. Keep them in one, or choose it with --config.")
    return own


def refuse_learning_options(options: Options) -> None:
    """For an environment that is wholly the user's."""
    if options.replay_only or options.conservative:
        raise InputError(
            "--replay-only and --conservative are for the learned environment. Leave them out with --environment."
        )
    if options.overrides:
        raise InputError("Overrides change the learned environment. With --environment, add `--overrides none`.")
