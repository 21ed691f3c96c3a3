"""A command starts with no more than it needs, and reads its line as typer does."""

import functools

import pytest
import typer
from typer.core import TyperCommand
from typer.testing import CliRunner

from truetwin.cli import COMMANDS, REA_NAMES
from truetwin.cli.commands import Command

LIST_IMPORTS = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"


def test_a_piped_comparison_imports_no_library_that_it_does_not_use(cli, example):
    words = "compare", example / "capture.har", "--probe", example / "probes", "--rules", "extended", "--log", "log"
    done = cli(*words, prelude=LIST_IMPORTS)
    assert done.returncode == 0 and "Agreement" in done.stdout
    assert not {"pydantic", "rich", "structlog", "jinja2", "httpx"} & set(done.stderr.split())


def test_help_imports_no_part_of_a_run(cli):
    done = cli("--help", prelude=LIST_IMPORTS)
    assert done.returncode == 0
    assert not {"pydantic", "rich", "msgspec", "pykka"} & set(done.stderr.split())


@pytest.mark.parametrize(
    "line",
    [
        "compare a.har",
        "compare a.har b.har ./c//d/ --probe e --probe=f --rules extended --ignore /x --ignore= -v --json",
        "compare --log=run.jsonl --rules standard --rules extended -- -a.har",
        "compare a.har --jobs 2 --min-agreement 0.5",
        "compare a.har --rules Extended",
        "compare a.har --config=",
        "compare a.har --nonsense",
        "compare a.har --probe",
        "compare",
        "diff a b --suggest --format har",
        "diff a b c",
        "gate a.har b.har -o verdict.json --name shop",
        "inspect a.har",
        "inspect a.har --view state",
        "inspect-web-network-capture a.har saz",
        "record http://shop.test -o a.har -- python -m walk",
        "record http://shop.test",
        "rerun a http://shop.test -o b --header A:b",
        "serve a.har",
        "build a.har out --dry-run",
        "replay run.jsonl --html a.html",
    ],
)
def test_a_line_is_read_as_typer_reads_it(line, monkeypatch):
    monkeypatch.setenv("MCP_PORT", "7")
    name, *words = line.split()

    def read(kind):
        received, app = {}, typer.Typer(add_completion=False, rich_markup_mode=None)

        @app.command(cls=kind)
        @functools.wraps((COMMANDS | REA_NAMES)[name])
        def command(context, **values):
            received.update({key: (value, type(value)) for key, value in values.items()})

        done = CliRunner().invoke(app, words)
        assert received or done.exit_code == 2
        return received, done.stderr.partition("Error")[2]

    assert read(Command) == read(TyperCommand)


def test_a_file_that_a_supplied_environment_left_open_is_written_out(cli, example, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import truetwin\n"
        "notes = open('notes.txt', 'w')\n"
        "def answer(request):\n"
        "    notes.write('.')\n"
        "    return truetwin.Response(204)\n"
        "environment = truetwin.FunctionEnvironment(answer)\n"
    )
    done = cli(
        "compare", example / "capture.har", example / "probes", "--environment", "mine:environment", prelude="pass"
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "notes.txt").read_text()
