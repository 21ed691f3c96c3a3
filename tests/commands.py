"""The command line in a forked process that has its imports done, which are most of the time that a short command takes."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import truetwin

_PACKAGE = Path(truetwin.__file__).parent
_MODULES = [
    ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(_PACKAGE.glob("*/**/*.py"))
    if path.parent.name != "trainers"
]
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [*_MODULES, "pydantic.type_adapter", "httpcore", "uvicorn.protocols.http.h11_impl", __name__]
)


def _main(arguments, cwd, variables, prelude):
    from truetwin.cli import main

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell has what it runs with `&` ignore it.
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv = ["truetwin", *map(str, arguments)]
    exec(prelude, {})
    main()


def _main_into_files(outputs, *arguments):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    _main(*arguments)


def _main_on_pipes(ends, *arguments):
    for descriptor, end in enumerate(ends):
        os.dup2(end.fileno(), descriptor)
    sys.stdin = os.fdopen(0)
    _main(*arguments)


def forked(arguments, cwd, prelude=""):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        process = _FORKS.Process(target=_main_into_files, args=(outputs, arguments, cwd, dict(os.environ), prelude))
        process.start()
        process.join(120)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(path.read_text() for path in outputs))


class Background:
    """A command that is running, with the members of `subprocess.Popen` that the tests use."""

    def __init__(self, process, stdout, stderr):
        self._process, self.stdout, self.stderr = process, stdout, stderr

    def send_signal(self, number):
        if self._process.is_alive():
            os.kill(self._process.pid, number)

    def wait(self, timeout=30):
        self._process.join(timeout)
        assert self._process.exitcode is not None, "the command has not ended"
        return self._process.exitcode

    def kill(self):
        self.send_signal(signal.SIGKILL)
        self.wait()


@contextmanager
def in_background(arguments, cwd, env):
    """Its input stays open, and it is killed at the end."""
    (read_in, stdin), (stdout, write_out), (stderr, write_err) = (_FORKS.Pipe(duplex=False) for _ in range(3))
    with stdin, stdout, stderr, ExitStack() as stack:
        with read_in, write_out, write_err:
            ends = read_in, write_out, write_err
            process = _FORKS.Process(target=_main_on_pipes, args=(ends, arguments, cwd, os.environ | env, ""))
            process.start()
        outputs = (stack.enter_context(os.fdopen(end.fileno(), closefd=False)) for end in (stdout, stderr))
        command = Background(process, *outputs)
        stack.callback(command.kill)
        yield command
