"""The layout of `--help`: options in sections, wrapped to the terminal."""

import inspect
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from typer.core import TyperCommand, TyperGroup

OWN, LEARNING_SECTION, OUTPUT = "Options", "Learning", "Output"
SECTIONS = (OWN, "Comparing", LEARNING_SECTION, "Recordings", OUTPUT)
_WIDEST = 79
_WIDEST_TERM = 24
_NARROWEST_COLUMN = 30


def _wrapped(text: str, width: int, first: str, rest: str) -> list[str]:
    return textwrap.wrap(
        text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False, break_long_words=False
    )


def _example(command: str, width: int) -> str:
    """Broken so that a shell still reads it as one command."""
    return " \\\n".join(_wrapped(command, width - 2, "  ", "    "))


def _table(rows: list[tuple[str, str]], width: int) -> Iterator[str]:
    """A term that is too long has its text below it, as all do on a narrow terminal."""
    column = max((len(term) for term, _ in rows if len(term) <= _WIDEST_TERM), default=0) + 4
    stacked = width - column < _NARROWEST_COLUMN
    indent = " " * (6 if stacked else column)
    for term, text in rows:
        if stacked or len(term) > _WIDEST_TERM or not text:
            yield f"  {term}"
            yield from _wrapped(text, width, indent, indent)
        else:
            yield from _wrapped(text, width, f"  {term}".ljust(column), indent)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _row(parameter: Any) -> tuple[str, str]:
    text = parameter.help or ""
    if _is_argument(parameter):
        return parameter.metavar, text
    term = ", ".join(sorted(parameter.opts, key=lambda flag: flag.startswith("--")))
    if parameter.is_flag:
        return term, text
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    if parameter.required:
        text += " Required."
    elif default is not None:
        text += f" Default: {default}."
    if parameter.envvar:
        text += f" Also read from {parameter.envvar}."
    return f"{term} {parameter.metavar}", text


def _page(command: Any, context: Any, commands: Iterable[tuple[str, str]] = ()) -> str:
    """The docstring's part after `Example:` has a command on each line."""
    width = min(shutil.get_terminal_size().columns - 1, _WIDEST)
    about, _, examples = inspect.cleandoc(command.help).partition("Example:\n")
    sections: dict[str, list[tuple[str, str]]] = {"Commands": list(commands), "Arguments": []}
    sections |= {title: [] for title in SECTIONS}
    for parameter in command.get_params(context):
        if not parameter.hidden:
            title = "Arguments" if _is_argument(parameter) else getattr(parameter, "rich_help_panel", None) or OWN
            sections[title].append(_row(parameter))
    usage = " ".join(["Usage:", context.command_path, *command.collect_usage_pieces(context)])
    parts = [
        _wrapped(usage, width, "", "    "),
        *(_wrapped(paragraph, width, "", "") for paragraph in about.strip().split("\n\n")),
        ["Example:", *(_example(line.strip(), width) for line in examples.splitlines())],
        *([f"{title}:", *_table(rows, width)] for title, rows in sections.items() if rows),
    ]
    return "\n\n".join(map("\n".join, parts))


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(argument.metavar or "" for argument in filter(_is_argument, self.params))]

    def get_help(self, ctx: Any) -> str:
        return _page(self, ctx)


class CommandGroup(TyperGroup):
    def get_help(self, ctx: Any) -> str:
        shown = {name: command.help or "" for name, command in self.commands.items() if not command.hidden}
        return _page(self, ctx, ((name, text.partition("\n")[0]) for name, text in shown.items()))
