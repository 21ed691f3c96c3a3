"""Runs the examples of a page of the manual. docs/contributing.md says how they are written."""

import doctest
import math
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path

import pytest

from tests.commands import forked

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if re.search(r"(?m)^```(console|pycon)", page.read_text())]
ON_THE_CORPUS = [
    page
    for page in WITH_EXAMPLES
    if page.parent.name == "guides" and re.search(r"(?m)(^\$ .*|run in `)benchmarks/corpus", page.read_text())
]
NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
MARK = "=== exit status "
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(ROOT),
}


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)


def commands(block):
    """Each command of a console block, with what it is shown to print."""
    return [example.partition("\n")[::2] for example in re.split(r"(?m)^\$ ", re.sub(r"\\\n *", "", block))[1:]]


def shows(shown, printed):
    """Whether the shown lines were printed, in order. `…` is any text, and a number may be a little off."""
    rest = " ".join(printed.split())
    for piece in filter(str.strip, re.split(r"\n|…", shown)):
        words = re.split(NUMBER, " ".join(piece.split()))
        found = re.finditer(f"({NUMBER})".join(map(re.escape, words)), rest)
        match = next((each for each in found if all(map(is_near, re.findall(NUMBER, piece), each.groups()))), None)
        if not match:
            return False
        rest = rest[match.end() :]
    return True


def is_near(shown, printed):
    return math.isclose(float(shown.replace(",", "")), float(printed.replace(",", "")), rel_tol=0.1, abs_tol=3)


def with_free_ports(page):
    for port in set(re.findall(r"(?m)^\$ .*(?:localhost:|127\.0\.0\.1:|--port )(\d+)", page)):
        with socket.create_server(("127.0.0.1", 0)) as free:
            page = re.sub(rf"\b{port}\b", str(free.getsockname()[1]), page)
    return page


def in_one_shell(script):
    """Each command's output and status. The shell has its own process group, so that a server goes whatever happens."""
    said = Path("said")
    with said.open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-c", "".join(f'{command}\necho "{MARK}$?"\n' for command in script)],
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            shell.wait(240)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()
    return [(printed, int(status)) for printed, status in re.findall(rf"(?s)(.*?){MARK}(\d+)\n", said.read_text())]


def alone(command):
    """A command's output and status. truetwin is forked, since its imports would take half the time."""
    printed, status = "", 0
    if command.startswith("cd "):
        os.chdir(command.removeprefix("cd "))
        return printed, status
    if command.startswith("truetwin "):
        first, _, command = command.partition(" | ")
        done = forked(shlex.split(first, comments=True)[1:], Path.cwd())
        printed, status = done.stdout + done.stderr, done.returncode
    if command:
        done = subprocess.run(["bash", "-c", command], env=ENVIRONMENT, input=printed, capture_output=True, text=True)
        printed, status = done.stdout + done.stderr, status or done.returncode
    return printed, status


def faults(page):
    """What the page shows that does not happen, in the working folder."""
    found = blocks(with_free_ports(page))
    for _, text in found:
        if named := re.match(r"# (\S+\.\w+)\n", text):
            Path(named[1]).write_text(text)
    examples = [example for language, text in found if language == "console" for example in commands(text)]
    script = [command for command, _ in examples]
    has_server = any(command.endswith("&") for command in script)
    results = in_one_shell(script) if has_server else [alone(command) for command in script]
    for (command, shown), (printed, status) in zip(examples, results, strict=True):
        is_failure_shown = re.search(r"(?i)\bfail|^truetwin: ", shown)
        if not shows(shown, printed) or (status and not is_failure_shown):
            yield f"$ {command}\nis shown to print:\n{shown}\nbut exits {status} and prints:\n{printed}"
    session = "\n".join(text for language, text in found if language == "pycon")
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    runner.run(doctest.DocTestParser().get_doctest(session, {}, "page", None, 0), out=report.append)
    yield from report


def check(page, folder):
    """Fails unless the page's examples, run in a copy of the checkout at `folder`, print what it shows."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    for name in ("benchmarks", "tests"):
        (folder / name).symlink_to(ROOT / name)
    stated = re.search(r"commands here run in `(.*?)`", page.read_text())
    with chdir(folder / stated[1] if stated else folder):
        if found := list(faults(page.read_text())):
            pytest.fail("\n\n".join(found), pytrace=False)
