"""The recording guide, run against real Kinto. A `text` block holds lines that the block before prints."""

import base64
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import truetwin

ROOT = Path(__file__).parents[2]
MARK = "=== next block ==="


def run(script, folder):
    """In a process group of its own, so that the server goes whatever happens."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
    with (folder / "said").open("w") as said:
        shell = subprocess.Popen(
            ["sh", "-ec", script],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=said,
            start_new_session=True,
        )
        try:
            shell.wait(120)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()
    output = (folder / "said").read_text()
    assert shell.returncode == 0, output
    return output


def test_the_tutorial(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        page = (ROOT / "docs/guides/recording.md").read_text().replace(":8888", f":{free.getsockname()[1]}")
    blocks = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", page, re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    output = run(f"echo '{MARK}'\n".join(commands for commands, _ in blocks) + "wait", tmp_path)
    for (_, shown), printed in zip(blocks, output.split(MARK), strict=True):
        for line in shown.splitlines():
            assert " ".join(line.split()) in " ".join(printed.split())

    made = tmp_path / "kinto-run"
    twins = truetwin.diff(made / "probes", made / "twins", rules="extended").summary
    assert twins.equal == twins.steps == 8
    changed = truetwin.diff(made / "probes/browse.har", made / "changed.har", rules="extended")
    assert [it.pointer for step in changed.probes[0].results for it in step.differences] == ["/data/1/year"]
    credential = base64.b64encode(b"reader:open-sesame").decode()
    assert not any(credential in text for text in (output, *(it.read_text() for it in made.rglob("*.har"))))
