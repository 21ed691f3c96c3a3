"""Help, completion, narrow terminals, colour and closed pipes."""

import json
import os
import re
import subprocess
import sys

import pytest
import typer.main
from typer.testing import CliRunner

from tests.recordings import call, write_har
from truetwin.cli import app

GROUP = typer.main.get_command(app)
COMMANDS = [*(name for name in GROUP.commands if name not in ("log", "tasks")), "log check", "log diff", "tasks check"]
TERMINAL = {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": None}
STYLE = re.compile(r"\x1b\[[\d;]*m")
COLOUR = re.compile(r"\x1b\[(\d+;)*3\dm")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A command in this process, beside two recordings that differ."""
    monkeypatch.chdir(tmp_path)
    for name, kind in (("a.har", "cat"), ("b.har", "dog")):
        write_har(tmp_path / name, [call("GET /api/shelters/north/residents", [{"id": 1, "kind": kind}])])
    return lambda words, **env: CliRunner().invoke(app, words.split(), env=env, prog_name="truetwin")


def widest(text):
    return max(map(len, STYLE.sub("", text).splitlines()))


def test_each_help_fits_and_has_an_example_and_json():
    for name in ["", "log", "tasks", *COMMANDS]:
        command, context = GROUP, typer.Context(GROUP, info_name="truetwin")
        for word in name.split():
            command = command.commands[word]
            context = typer.Context(command, context, word)
        for columns in (40, 80):
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("COLUMNS", str(columns))
                text = command.get_help(context)
            assert widest(text) <= columns, name
            assert "Example:\n  truetwin" in text and not re.search(r" None\b|[{<]", text), name
            assert ("\n  --json" in text) is (name in COMMANDS), name


@pytest.mark.parametrize("words", ["diff a.har b.har -v", "compare a.har b.har", "inspect a.har", "gate a.har b.har"])
def test_a_narrow_terminal_loses_nothing(run, words):
    narrow = run(words, COLUMNS="40", **TERMINAL).stdout
    assert widest(narrow) <= 40
    assert "".join(STYLE.sub("", narrow).split()) == "".join(run(words).stdout.split())


def test_no_color(run):
    assert COLOUR.search(run("diff a.har b.har", **TERMINAL).stdout)
    assert not COLOUR.search(run("diff a.har b.har", **TERMINAL | {"NO_COLOR": "1"}).stdout)


@pytest.mark.parametrize(("words", "offered"), [("log c", "check"), ("diff a b --rules e", "extended")])
def test_completion(run, words, offered):
    env = {"COMP_WORDS": f"truetwin {words}", "COMP_CWORD": str(len(words.split()))}
    assert run("", _TRUETWIN_COMPLETE="complete_bash", **env).stdout.split() == [offered]


@pytest.mark.parametrize(("words", "status"), [("diff a.har b.har", 0), ("replay absent.jsonl", 2)])
def test_a_closed_pipe_keeps_the_exit_status(run, words, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "truetwin", *words.split()], stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == status


def test_probes_need_no_flag_but_one_is_needed(run):
    assert json.loads(run("compare a.har b.har --json").stdout)["summary"]["steps"] == 1
    refused = run("compare a.har")
    assert refused.exit_code == 2 and "--probe" in refused.stderr


def test_version(run):
    assert re.fullmatch(r"truetwin \d\S+\n", run("--version").stdout)


@pytest.mark.parametrize("flags", [[], ["--json"]], ids=str)
def test_a_stdout_that_was_never_open_keeps_the_exit_status(run, flags):
    command = [sys.executable, "-m", "truetwin", "diff", "a.har", "b.har", *flags]
    done = subprocess.run(["sh", "-c", '"$@" >&-', "sh", *command], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
