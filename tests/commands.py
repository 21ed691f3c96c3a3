"""The command line in a forked process that has its imports done, which are most of the time that a short command takes."""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import truetwin.api

_FORKS = multiprocessing.get_context("forkserver")
_API = (f"truetwin.api.{module.name}" for module in pkgutil.iter_modules(truetwin.api.__path__))
_FORKS.set_forkserver_preload(
    [
        "truetwin.cli",
        *_API,
        "truetwin.reports.terminal.report",
        "truetwin.reports.page",
        "pydantic.type_adapter",
        __name__,
    ]
)


def _main(arguments, cwd, outputs, prelude):
    from truetwin.cli import main

    os.chdir(cwd)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["truetwin", *arguments]
    exec(prelude, {})
    main()


def forked(arguments, cwd, prelude=""):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        process = _FORKS.Process(target=_main, args=(arguments, cwd, outputs, prelude))
        process.start()
        process.join(120)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(it.read_text() for it in outputs))
