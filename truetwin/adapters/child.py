"""Python code as an environment in a child process, with a deadline and a memory cap. It is no security sandbox."""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import cast

import msgspec

from truetwin.adapters.child_main import ChildReply, Close, Done, Failed, Load, Open, Order, Perform
from truetwin.environment.seam import Environment, Session
from truetwin.errors import InputError
from truetwin.messages.calls import Call, Outcome

DEFAULT_DEADLINE = 10
DEFAULT_MEMORY = 2 * 1024**3
LARGEST_REPLY = 32 * 1024 * 1024

_LEAST_START_DEADLINE = 10.0
"""In seconds. Imports may take far longer than a call."""
_CHUNK = 64 * 1024
_LONGEST_WAIT = 3600
"""In seconds. A selector overflows on a very distant deadline."""
_PROGRAM = (
    "import sys; parent_pipe, *sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    "from truetwin.adapters.child_main import main; main(int(parent_pipe))"
)
_INHERITED = ("PATH", "HOME", "LANG", "TZ", "TMPDIR", "PYTHONHOME", "PYTHONUTF8", "LD_LIBRARY_PATH")
"""With `LC_*`, all that the child gets of our variables: any other may say where the probes are."""


class ChildError(Exception):
    """The environment in a child process gave no answer. The message is the cause."""


def _inherited_variables() -> dict[str, str]:
    """The hash seed is fixed, so that the order of a set cannot change a verdict from run to run."""
    kept = {name: value for name, value in os.environ.items() if name in _INHERITED or name.startswith("LC_")}
    return kept | {"PYTHONHASHSEED": "0"}


class _ChildProcess:
    """It leads a process group of its own, which ends when its pipe from this object closes."""

    def __init__(self, folder: Path | None) -> None:
        theirs, ours = os.pipe()
        self._parent_pipe = os.fdopen(ours, "wb")
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(theirs), *map(os.path.abspath, sys.path)],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=_inherited_variables(),
                pass_fds=(theirs,),
                start_new_session=True,
            )
        except BaseException:
            self._parent_pipe.close()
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
                for ready, _ in selector.select(min(left, _LONGEST_WAIT)):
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
        for pipe in (self._orders, self._replies, self._parent_pipe):
            pipe.close()


def _decoded(line: bytes, order: Order) -> ChildReply:
    try:
        reply: ChildReply = msgspec.json.decode(line, type=ChildReply)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ChildError(f"its reply is garbled ({error})") from None
    if not isinstance(reply, Failed) and isinstance(reply, Done) == isinstance(order, Perform):
        raise ChildError("its reply is garbled (it belongs to another order)")
    return reply


class ChildEnvironment(Environment):
    """`module:object`, in one process that serves every probe, and is started again at the next probe if it dies.

    `deadline` is in seconds for each call and reset, and `memory` in bytes of address space. `sources` is the text to
    import in place of each of those files, and `folder` the working one. A failure is raised as a `ChildError`.
    """

    shared_state = True

    def __init__(
        self,
        name: str,
        *,
        deadline: float = DEFAULT_DEADLINE,
        memory: int = DEFAULT_MEMORY,
        sources: Mapping[Path, str] = {},
        folder: Path | None = None,
    ) -> None:
        self._load = Load(name, memory, {os.path.realpath(path): text for path, text in sources.items()})
        self._deadline, self._folder = deadline, folder
        self._lock = threading.RLock()
        self._process: _ChildProcess | None = None
        self._session: Session | None = None
        self._closed = False

    def start(self) -> None:
        """Start the child unless it is running. An object that cannot be loaded is an `InputError`."""
        name = self._load.name
        if os.name != "posix":
            raise InputError(f"{name}: running it in a child process needs a POSIX system, such as Linux or macOS.")
        with self._lock:
            if self._closed:
                raise ChildError("it has been closed")
            if self._process and self._process.alive:
                return
            self._stop()
            self._process = _ChildProcess(self._folder)
            try:
                self._exchange(self._load, max(self._deadline, _LEAST_START_DEADLINE))
            except ChildError as error:
                self._stop()
                cause = str(error).rstrip(".")
                raise InputError(f"{cause}." if name in cause else f"{name}: cannot be loaded: {cause}.") from None

    def open(self) -> Session:
        with self._lock:
            self.start()
            self._session = None
            self._exchange(Open(), self._deadline)
            self._session = _ChildSession(self)
            return self._session

    def close(self) -> None:
        """Kill the child and whatever it started, even in the middle of a call."""
        self._closed = True
        if process := self._process:
            process.kill()
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        process, self._process, self._session = self._process, None, None
        if process:
            process.close()

    def _exchange(self, order: Order, deadline: float) -> ChildReply:
        assert self._process
        line = msgspec.json.encode(order)
        try:
            reply = _decoded(self._process.exchange(line, deadline), order)
        except BaseException:
            self._stop()
            raise
        if isinstance(reply, Failed):
            if reply.fatal:
                self._stop()
            raise ChildError(reply.cause)
        return reply

    def _answer(self, session: Session, call: Call) -> Outcome:
        with self._lock:
            if session is not self._session:
                raise ChildError("its session has ended")
            return cast(Outcome, self._exchange(Perform(call), self._deadline))

    def _end(self, session: Session) -> None:
        with self._lock:
            if session is self._session:
                self._session = None
                self._exchange(Close(), self._deadline)


class _ChildSession(Session):
    def __init__(self, environment: ChildEnvironment) -> None:
        self._environment = environment

    def answer(self, call: Call) -> Outcome:
        return self._environment._answer(self, call)

    def close(self) -> None:
        self._environment._end(self)
