"""A command starts with no more than it needs, and reads its line as typer does."""

import pytest
import typer.main
from typer.core import TyperCommand

from truetwin.cli import app

GROUP = typer.main.get_command(app)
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
    command = GROUP.commands[name]

    def read(parse_args):
        context = typer.Context(command, info_name=name)
        try:
            parse_args(command, context, list(words))
        except Exception as error:
            return type(error), error.format_message()
        return [(key, value, type(value)) for key, value in context.params.items() if value]

    assert read(type(command).parse_args) == read(TyperCommand.parse_args)
