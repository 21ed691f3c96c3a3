"""The ways a job fails: the input is at fault, a check refuses it, or truetwin is at fault."""

from collections.abc import Iterator
from contextlib import contextmanager


class TruetwinError(Exception):
    """The base of every error that truetwin raises on purpose."""


class InputError(TruetwinError):
    """A file or an option cannot be used. The message names it, the cause and what to do."""


class CheckError(TruetwinError):
    """A verdict does not let the job go ahead."""


class RunError(TruetwinError):
    """An actor failed, so the run has no report. This is a bug, not a bad recording."""


@contextmanager
def error_place(place: object) -> Iterator[None]:
    """Puts a file's name, or a place in the file, before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
