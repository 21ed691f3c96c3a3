"""Printing results and errors, and the exit status that goes with each."""

import functools
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

import typer
from rich.console import Console
from rich.text import Text

from truetwin.errors import CheckError, InputError, RunError
from truetwin.reports.terminal.lines import Line
from truetwin.reports.words import printable
from truetwin.values.jsonvalue import json_bytes

CHECK_FAILED = 1
BAD_INPUT = 2
OUR_BUG = 70
INTERRUPTED = 130

_NARROWEST_CUT = 80
"""On a narrower terminal, a line that is cut would say too little, and is wrapped."""


def _abandon(stream: TextIO) -> None:
    """Without this, Python tries the rest again as it exits, and complains."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str) -> None:
    """A line on stderr. The command goes on, and keeps its exit status, when nobody reads that any more."""
    try:
        if sys.stderr:
            sys.stderr.write(printable(text) + "\n")
            sys.stderr.flush()
    except OSError:
        _abandon(sys.stderr)


def _write(data: bytes) -> None:
    if sys.stdout is None:
        return
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError as error:
        _abandon(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"stdout: cannot be written ({error.strerror}). Send the output elsewhere.") from None


def print_json(document: object) -> None:
    _write(json_bytes(document))


def print_text(text: str) -> None:
    _write(text.encode())


def _fitted(line: Text, console: Console, whole: bool) -> Iterator[Text]:
    width = console.width
    if line.cell_len <= width:
        yield line
    elif not whole and width >= _NARROWEST_CUT:
        line.truncate(width, overflow="ellipsis")
        yield line
    else:
        start = len(line.plain) - len(line.plain.lstrip())
        indent = min(start, width // 3)
        for index, part in enumerate(line[start:].wrap(console, max(width - indent - 2, 1), overflow="fold")):
            part.rstrip()
            part.pad_left(indent + 2 * (index > 0))
            yield part


def print_lines(lines: Iterable[Line], *, whole: bool = True) -> None:
    """On a terminal, long lines are wrapped. Those that need not be `whole` are cut, unless that leaves too little."""
    if sys.stdout is None:
        return
    console = Console(highlight=False, soft_wrap=True)
    if console.is_terminal:
        with console.capture() as captured:
            for line in lines:
                for part in _fitted(Text.assemble(*line.parts), console, whole):
                    console.print(part)
        text = captured.get()
    else:
        text = "".join(f"{line.plain}\n" for line in lines)
    _write(text.encode(sys.stdout.encoding or "utf-8", "backslashreplace"))


def show(as_json: bool, document: object, lines: Iterable[Line], *, whole: bool = True) -> None:
    """A command's result, for a program or for a person."""
    if as_json:
        print_json(document)
    else:
        print_lines(lines, whole=whole)


def _complain(message: str, status: int) -> typer.Exit:
    say(f"truetwin: {message}")
    return typer.Exit(status)


def with_exit_status(command: Callable[..., None], json_errors: bool = False) -> Callable[..., None]:
    """Turn each way that a command can end into one message and its exit status. REA's scripts expect `json_errors`."""

    @functools.wraps(command)
    def run(**options: object) -> None:
        try:
            command(**options)
        except (typer.Exit, typer.BadParameter):
            raise
        except KeyboardInterrupt:
            raise _complain("interrupted", INTERRUPTED) from None
        except CheckError as error:
            raise _complain(str(error), CHECK_FAILED) from None
        except InputError as error:
            if json_errors and options.get("as_json"):
                kind = {"error": "Invalid request", "code": "invalid_request", "category": "invalid_input"}
                print_json(kind | {"message": str(error), "retryable": False, "remediation": None, "details": {}})
            raise _complain(str(error), BAD_INPUT) from None
        except Exception as error:
            logging.getLogger("truetwin").debug("the failure", exc_info=error)
            cause = str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
            raise _complain(f"{cause}. This is a bug in truetwin; --debug shows where.", OUR_BUG) from None

    return run
