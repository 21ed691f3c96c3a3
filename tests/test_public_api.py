"""What programs may rely on. A later release may add to these tables, and never takes from them."""

import inspect
from pathlib import Path

import pytest
import typer.main

import truetwin
import truetwin.overrides
import truetwin.testing
from truetwin.api.configuration import Keywords
from truetwin.cli import app

ROOT = Path(__file__).parent.parent
PINNED = ROOT / "tests" / "stored" / "public-api.txt"


def public_api():
    """A line for each name, parameter, member, command and flag."""
    yield from (f"keyword {name}" for name in Keywords.__annotations__)
    for module in (truetwin, truetwin.overrides, truetwin.testing):
        for name in module.__all__:
            thing = getattr(module, name)
            yield f"{module.__name__}.{name}"
            is_plain = inspect.isfunction(thing) or (inspect.isclass(thing) and "__init__" in vars(thing))
            for it in inspect.signature(thing).parameters.values() if is_plain else ():
                yield f"{module.__name__}.{name}({'*, ' * (it.kind is it.KEYWORD_ONLY)}{it.name})"
            members = [*getattr(thing, "__struct_fields__", ()), *(vars(thing) if inspect.isclass(thing) else ())]
            yield from (f"{module.__name__}.{name}.{it}" for it in members if not it.startswith("_"))
    for name, command in commands():
        yield from (f"truetwin {name} {flag}" for it in command.params for flag in it.opts if flag.startswith("-"))


def commands():
    for name, command in typer.main.get_command(app).commands.items():
        yield from (
            ((f"{name} {inner}", it) for inner, it in command.commands.items())
            if name in ("log", "tasks")
            else [(name, command)]
        )


def test_the_public_api_is_the_pinned_one():
    assert sorted(set(public_api())) == PINNED.read_text().splitlines()


@pytest.mark.parametrize("name", truetwin.__all__)
def test_the_docs_show_each_public_name(name):
    assert f"`{name}`" in (ROOT / "docs" / "reference" / "library.md").read_text()


def test_each_command_s_help_has_an_example():
    assert [name for name, command in commands() if "Example:" not in command.help] == []
