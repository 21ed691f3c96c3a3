"""The command line in a forked process that has its imports done, which are most of the time that a short command takes."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "truetwin.cli",
        "truetwin.api.building",
        "truetwin.api.comparing",
        "truetwin.api.inspecting",
        "truetwin.reports.terminal",
        "pydantic.type_adapter",
    ]
)


def _main(arguments, cwd, outputs):
    from truetwin.cli import main

    os.chdir(cwd)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["truetwin", *arguments]
    main()


def forked(arguments, cwd):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        process = _FORKS.Process(target=_main, args=(arguments, cwd, outputs))
        process.start()
        process.join(120)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(it.read_text() for it in outputs))
