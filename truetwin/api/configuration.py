"""Options from `truetwin.toml`, or from `[tool.truetwin]` in `pyproject.toml`."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, Self

import msgspec

from truetwin.errors import InputError
from truetwin.files import StrPath, decoded_text, reading
from truetwin.messages.base import Frozen
from truetwin.messages.events import Rules, RuleSet
from truetwin.values.patterns import PathPattern
from truetwin.values.secrets import is_credential_header

CONFIG_VERSION = 1
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+")


class Options(Frozen, frozen=True, rename="kebab"):
    """Each key is named as its flag is."""

    version: int = CONFIG_VERSION
    rules: RuleSet = "standard"
    ignore: tuple[str, ...] = ()
    unordered: tuple[str, ...] = ()
    compare_header: tuple[str, ...] = ()
    template_rule: tuple[str, ...] | None = None
    replay_only: bool = False
    conservative: bool = False

    @classmethod
    def load(cls, config: StrPath | None, **given: Any) -> Self:
        """The file's options, then the given ones: a list adds to the file's, and None leaves it alone."""
        options = cls._checked(_read_table(config), f"{config}: ") if config is not None else cls()
        merged = {field.encode_name: getattr(options, field.name) for field in msgspec.structs.fields(cls)}
        for name, value in given.items():
            key = name.replace("_", "-")
            if isinstance(getattr(cls(), name), tuple):
                merged[key] = (*merged[key], *([value] if isinstance(value, str) else value or ()))
            elif value is not None:
                merged[key] = value
        return cls._checked(merged, "")

    @classmethod
    def _checked(cls, table: dict[str, Any], where: str) -> Self:
        keys = [field.encode_name for field in msgspec.structs.fields(cls)]
        if type(table.get("version")) is int and table["version"] > CONFIG_VERSION:
            raise InputError(f"{where}is for a newer truetwin (version {table['version']}). Upgrade truetwin.")
        for key in table:
            if key not in keys:
                [nearest] = difflib.get_close_matches(key.lower(), keys, 1, 0)
                raise InputError(f"{where}there is no option {key!r}. Did you mean {nearest!r}?")
        try:
            options = msgspec.convert(table, cls)
            options.comparison_rules()
        except msgspec.ValidationError as error:
            choices = " The rules are standard and extended." if "$.rules" in str(error) else ""
            raise InputError(f"{where}{str(error).replace('`$.', '`')}.{choices}") from None
        except InputError as error:
            raise InputError(f"{where}{error}") from None
        return options

    def comparison_rules(self) -> Rules:
        for text in (*self.ignore, *self.unordered):
            PathPattern.parse(text)
        headers = tuple(dict.fromkeys(name.lower() for name in self.compare_header))
        for name in headers:
            if not _HEADER_NAME.fullmatch(name) or is_credential_header(name):
                raise InputError(
                    f"The header {name!r} cannot be compared: it holds credentials, or is no header's name."
                )
        return Rules(self.rules, tuple(dict.fromkeys(self.ignore)), tuple(dict.fromkeys(self.unordered)), headers)


def _read_table(path: StrPath) -> dict[str, Any]:
    with reading(path) as file:
        data = file.read()
    try:
        table = tomllib.loads(decoded_text(data))
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: is not valid TOML: {error}.") from None
    if "tool" in table or Path(path).name == "pyproject.toml":
        table = table["tool"].get("truetwin", {}) if isinstance(table.get("tool"), dict) else {}
    if not isinstance(table, dict):
        raise InputError(f"{path}: tool.truetwin must be a table. Start it with a line `[tool.truetwin]`.")
    return table


def find_config() -> Path | None:
    """The working folder's `truetwin.toml`, or else its `pyproject.toml` if that mentions truetwin's table."""
    if (own := Path("truetwin.toml")).is_file():
        return own
    if (project := Path("pyproject.toml")).is_file():
        with reading(project) as file:
            return project if b"truetwin" in file.read().replace(b"\0", b"") else None
    return None
