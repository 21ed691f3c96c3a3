"""Python code as an environment in a child process, with a deadline and a memory cap. It is no security sandbox."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import cast

import msgspec

from truetwin.adapters.child_messages import Ask, Close, Done, Failed, Load, Open, Order, Reply
from truetwin.adapters.child_process import ChildError, ChildProcess
from truetwin.environment.seam import Environment, Session
from truetwin.errors import InputError
from truetwin.messages.calls import Call, Outcome

_LEAST_START_DEADLINE = 10.0


def _decoded(line: bytes, order: Order) -> Reply:
    try:
        reply: Reply = msgspec.json.decode(line, type=Reply)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ChildError(f"its reply is garbled ({error})") from None
    if not isinstance(reply, Failed) and isinstance(reply, Done) == isinstance(order, Ask):
        raise ChildError("its reply is garbled (it belongs to another order)")
    return reply


class ChildEnvironment(Environment):
    """`module:object`, in one process that serves every probe, and is started again at the next probe if it dies.

    `deadline` is in seconds for each call and reset, and `memory` in bytes of address space. `sources` is the text to
    import in place of each of those files. A failure is raised as a `ChildError`.
    """

    shared_state = True

    def __init__(self, name: str, *, deadline: float, memory: int, sources: Mapping[Path, str] = {}) -> None:
        self._load = Load(name, memory, {os.path.realpath(path): text for path, text in sources.items()})
        self._deadline = deadline
        self._lock = threading.RLock()
        self._process: ChildProcess | None = None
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
            self._process = ChildProcess()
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

    def _exchange(self, order: Order, deadline: float) -> Reply:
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
            return cast(Outcome, self._exchange(Ask(call), self._deadline))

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
