"""One child process: starting it, exchanging a line with it before a deadline, and killing it."""

import os
import selectors
import signal
import subprocess
import sys
import time
from contextlib import suppress

LARGEST_REPLY = 32 * 1024 * 1024

_CHUNK = 64 * 1024
_PROGRAM = (
    "import sys; lifeline, *sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    "from truetwin.adapters.child_main import main; main(int(lifeline))"
)
_INHERITED = ("PATH", "HOME", "LANG", "TZ", "TMPDIR", "PYTHONHOME", "PYTHONUTF8", "LD_LIBRARY_PATH")
"""With `LC_*`, all that the child gets of our variables: any other may say where the probes are."""


class ChildError(Exception):
    """The environment in a child process gave no answer. The message is the cause."""


def _variables() -> dict[str, str]:
    """The hash seed is fixed, so that the order of a set cannot change a verdict from run to run."""
    kept = {name: value for name, value in os.environ.items() if name in _INHERITED or name.startswith("LC_")}
    return kept | {"PYTHONHASHSEED": "0"}


class ChildProcess:
    """It leads a process group of its own, which ends when this object's lifeline to it closes."""

    def __init__(self) -> None:
        theirs, ours = os.pipe()
        self._lifeline = os.fdopen(ours, "wb")
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(theirs), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=_variables(),
                pass_fds=(theirs,),
                start_new_session=True,
            )
        except BaseException:
            self._lifeline.close()
            raise
        finally:
            os.close(theirs)
        assert self._process.stdin and self._process.stdout
        self._orders, self._replies = self._process.stdin, self._process.stdout
        os.set_blocking(self._orders.fileno(), False)
        self._killed = False

    @property
    def alive(self) -> bool:
        return not self._killed and self._process.poll() is None

    def exchange(self, line: bytes, deadline: float) -> bytes:
        """Send a line, and read up to the end of one. After an error, the process is only fit to be closed."""
        end, unsent, reply = time.monotonic() + deadline, memoryview(line + b"\n"), bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(self._orders, selectors.EVENT_WRITE)
            selector.register(self._replies, selectors.EVENT_READ)
            while (left := end - time.monotonic()) > 0:
                for ready, _ in selector.select(min(left, 3600)):
                    if ready.fileobj is self._orders:
                        if not (unsent := unsent[self._write(unsent) :]):
                            selector.unregister(self._orders)
                        continue
                    if not (chunk := os.read(ready.fd, _CHUNK)):
                        raise self._ending()
                    reply += chunk
                    if len(reply) > LARGEST_REPLY:
                        raise ChildError(f"its reply is over {LARGEST_REPLY >> 20} MiB")
                    if b"\n" in chunk:
                        return bytes(reply)
        raise ChildError(f"it passed its deadline of {deadline:g} s") if self.alive else self._ending()

    def _write(self, data: memoryview) -> int:
        try:
            return os.write(self._orders.fileno(), data[:_CHUNK])
        except BlockingIOError:
            return 0
        except BrokenPipeError:
            raise self._ending() from None

    def _ending(self) -> ChildError:
        self.kill()
        status = self._process.wait()
        if status < 0:
            return ChildError(f"its process was ended by signal {-status} ({signal.strsignal(-status)})")
        return ChildError(f"its process exited with status {status}")

    def kill(self) -> None:
        """Any thread may call this, and so end an exchange."""
        if not self._killed:
            self._killed = True
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        for pipe in (self._orders, self._replies, self._lifeline):
            pipe.close()
