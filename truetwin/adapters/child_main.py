"""The child's side of a `ChildEnvironment`: a line of JSON for each order, and one for its reply.

Every mutant starts a child, so this imports little.
"""

import os
import select
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import BinaryIO, TypeAlias

import msgspec

from truetwin.adapters.objects import as_environment, import_object
from truetwin.environment.seam import Session
from truetwin.errors import InputError
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer, Call, Outcome, Refusal, Route
from truetwin.values.jsonvalue import well_formed


class Load(Frozen, frozen=True, tag=True):
    """The first order: import the environment."""

    name: str
    memory: int
    sources: dict[str, str]
    """The text to import in place of each file, by its real path."""


class Open(Frozen, frozen=True, tag=True):
    """Begin a session."""


class Perform(Frozen, frozen=True, tag=True):
    call: Call


class Close(Frozen, frozen=True, tag=True):
    """End the session."""


class Done(Frozen, frozen=True, tag="done", tag_field="outcome"):
    """The reply to an order that has no answer."""


class Failed(Frozen, frozen=True, tag="failed", tag_field="outcome"):
    cause: str
    fatal: bool = False
    """Whether the process is unfit to go on."""


Order: TypeAlias = Load | Open | Perform | Close
ChildReply: TypeAlias = Done | Failed | Answer | Refusal


_LONGEST_CAUSE = 1000
_OUT_OF_MEMORY = msgspec.json.encode(Failed("it passed its memory limit (MemoryError)", fatal=True))
"""Made in advance, since there may be no room to make it then."""


def _take_channel() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes aside, so that the environment reads nothing and prints to nowhere."""
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.close(nowhere)
    return orders, replies


def _end_with_parent(parent_pipe: int) -> None:
    """Kill this process group when the pipe closes. Only the parent holds its other end, and never writes to it."""

    def end_if_closed(patience: float | None) -> None:
        with suppress(OSError):
            watch = select.poll()
            watch.register(parent_pipe, select.POLLIN)
            if watch.poll(patience):
                os.killpg(0, signal.SIGKILL)

    if sys.platform == "linux":  # The kernel sends the signal, so it works even in a loop that holds the GIL.
        import fcntl

        fcntl.fcntl(parent_pipe, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(parent_pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent_pipe, fcntl.F_SETFL, os.O_ASYNC)
        end_if_closed(0)
    else:
        import threading

        threading.Thread(target=end_if_closed, args=(None,), daemon=True).start()


def _limit(memory: int) -> None:
    import resource  # Only POSIX has it, and the parent imports this module on any system.

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(AttributeError, ValueError, OverflowError, OSError):  # No such limit here, or a lower one is set.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))


def _replace_sources(sources: Mapping[str, str]) -> None:
    """`get_code` is where bytecode is read and written, and every way to import a source file goes through it."""
    original = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        source = sources.get(os.path.realpath(self.path))
        return original(self, fullname) if source is None else compile(source, self.path, "exec", dont_inherit=True)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


class _Host:
    """The environment, and its current session."""

    _session: Session

    def execute(self, order: Order) -> ChildReply:
        match order:
            case Perform():
                return self._answer(order.call)
            case Load():
                self._load(order)
            case Open():
                self._session = self._environment.open()
            case Close():
                self._session.close()
        return Done()

    def _load(self, order: Load) -> None:
        sys.dont_write_bytecode = True
        _replace_sources(order.sources)
        _limit(order.memory)
        sys.path.insert(0, str(Path.cwd()))
        self._environment = as_environment(import_object(order.name))
        self._dispatcher = None
        if self._environment.tools is not None:
            from truetwin.environment.dispatch import Dispatcher

            self._dispatcher = Dispatcher(self._environment)

    def _answer(self, call: Call) -> Outcome:
        if self._dispatcher is None:
            outcome = self._session.answer(call)
        else:
            route = None if call.tool is None else Route(call.tool)
            outcome = self._dispatcher.dispatch(self._session, call.request, route).outcome
        if not isinstance(outcome, (Answer, Refusal)):
            raise TypeError(f"an answer must be an Answer or a Refusal, not a {type(outcome).__name__}")
        return outcome


def _reply(host: _Host, line: bytes) -> bytes:
    try:
        return msgspec.json.encode(host.execute(msgspec.json.decode(line, type=Order)))
    except MemoryError:
        return _OUT_OF_MEMORY
    except SystemExit as error:
        cause, fatal = f"it exited (SystemExit: {error.code})", True
    except InputError as error:
        cause, fatal = str(error), False
    except BaseException as error:
        cause, fatal = f"{type(error).__name__}: {error}", not isinstance(error, Exception)
    return msgspec.json.encode(Failed(well_formed(cause[:_LONGEST_CAUSE]), fatal))


def main(parent_pipe: int) -> None:
    orders, replies = _take_channel()
    _end_with_parent(parent_pipe)
    host = _Host()
    for line in orders:
        replies.write(_reply(host, line) + b"\n")
        replies.flush()
    os.killpg(0, signal.SIGKILL)
