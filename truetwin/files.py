"""Reading input files and writing output files, with errors that name the file and the cause."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import BinaryIO, TypeAlias

from truetwin.errors import InputError

StrPath: TypeAlias = str | os.PathLike[str]

CREATE_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


_HEAD = 4096


class OutputKind(Enum):
    """What an output is: its name in a message, and a pattern for how such a file starts."""

    RECORDING = "a HAR recording", r'\{\s*"log"\s*:'
    LOG = "an event log", r'\{[^\n]{0,100}"format":\s*"truetwin-log"'
    VERDICT = "a verdict", r'\{.{0,100}"format":\s*"truetwin-verdict"'
    TWIN = "a twin's file", r'\{\s*"format":\s*"truetwin-twin"'
    HTML = "an HTML report", r"<!DOCTYPE html>.*truetwin</title>"
    JUNIT = "a JUnit report", r'<\?xml[^>]*>\s*<testsuites name="truetwin'
    MARKDOWN = "a Markdown report", r"## truetwin"


@contextmanager
def reading(path: StrPath) -> Iterator[BinaryIO]:
    try:
        with Path(path).open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path}: is a folder. Name one file in it.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path and its permissions.") from None


@contextmanager
def writing_to(path: StrPath, noun: str = "path") -> Iterator[None]:
    """It opens nothing, and only explains a failure."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another {noun}.") from None


def partial_beside(target: Path) -> Path:
    """A hidden name for a file that will take the target's place once it is whole."""
    return target.with_name(f".truetwin-{os.urandom(8).hex()}.partial")


def refuse_to_overwrite(output: StrPath, inputs: Iterable[StrPath]) -> None:
    for path in inputs:
        with suppress(OSError):
            if Path(output).absolute() == Path(path).absolute() or Path(output).samefile(path):
                raise InputError(f"{output}: is also an input or another output of this command. Choose another name.")


def refuse_other_kind(output: StrPath, kind: OutputKind) -> None:
    """An output replaces only an empty file or one of its own kind, so that a forgotten name costs no recording."""
    noun, start = kind.value
    with writing_to(output):
        if not Path(output).is_file():
            return
        with Path(output).open("rb") as file:
            head = file.read(_HEAD).decode("utf-8-sig", "replace").lstrip()
    if head and not re.match(start, head, re.DOTALL):
        raise InputError(f"{output}: is not {noun}, so it is not replaced by one. Choose another name, or delete it.")


class OutputFile:
    """A file that appears whole under its name or not at all. A private one has mode 0600."""

    def __init__(self, path: StrPath, kind: OutputKind, *, private: bool = True) -> None:
        refuse_other_kind(path, kind)
        self._name = path
        self._partial: Path | None = None
        with writing_to(self._name):
            # A pipe or a device cannot be replaced, so it is written in place.
            if Path(path).exists() and not Path(path).is_file():
                self._file: BinaryIO = Path(path).open("wb")  # noqa: SIM115 - closed by `commit` or `discard`
                return
            self._target = Path(path).resolve()
            partial = partial_beside(self._target)
            handle = os.open(partial, CREATE_NEW, 0o600 if private else 0o666)
            self._partial = partial
            self._file = os.fdopen(handle, "wb")

    def write(self, data: bytes) -> None:
        with writing_to(self._name):
            self._file.write(data)

    def commit(self) -> None:
        with writing_to(self._name):
            self._file.close()
            if self._partial:
                self._partial.replace(self._target)

    def discard(self) -> None:
        """Leave nothing behind. After `commit` this does nothing."""
        with suppress(OSError):
            self._file.close()
        if self._partial:
            self._partial.unlink(missing_ok=True)


def write_whole(path: StrPath, kind: OutputKind, data: bytes, *, private: bool = True) -> None:
    file = OutputFile(path, kind, private=private)
    try:
        file.write(data)
        file.commit()
    finally:
        file.discard()


@contextmanager
def staged(paths: Sequence[Path], folder: Path | None) -> Iterator[list[Path]]:
    """A hidden file for each path, all named once all are written. A failure leaves nothing, not even a new `folder`."""
    targets = [path.resolve() for path in paths]
    partials = [partial_beside(path) for path in targets]
    made = folder if folder and not folder.exists() else None
    try:
        if made:
            with writing_to(made):
                made.mkdir(parents=True)
        for path, partial in zip(paths, partials, strict=True):
            with writing_to(path):
                partial.touch(0o600, exist_ok=False)
        yield partials
        for target, partial in zip(targets, partials, strict=True):
            with writing_to(target):
                partial.replace(target)
    finally:
        for partial in partials:
            with suppress(OSError):
                partial.unlink()
        if made:
            with suppress(OSError):
                made.rmdir()


def refuse_occupied(directory: StrPath) -> None:
    path = Path(directory)
    with writing_to(directory, "folder"):
        if os.path.lexists(path) and not path.is_dir():
            raise InputError(f"{directory}: is not a folder. Name a new or empty folder.")
        if path.is_dir() and any(path.iterdir()):
            raise InputError(f"{directory}: is not empty. Name a new or empty folder.")


def write_folder(directory: StrPath, files: Mapping[str, bytes]) -> None:
    """All the files, with mode 0600, or none. A new folder appears in one step; an empty one is kept, since a shell may stand in it."""
    refuse_occupied(directory)
    with writing_to(directory, "folder"):
        target = Path(os.path.realpath(directory))
        base = next(filter(Path.exists, (target, *target.parents)))
        with tempfile.TemporaryDirectory(prefix=".truetwin-", suffix=".partial", dir=base) as stage:
            for name, data in files.items():
                path = Path(stage, target.relative_to(base), name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600)
                path.write_bytes(data)
            _move_entries(Path(stage), base)


def _move_entries(source: Path, destination: Path) -> None:
    moved = []
    try:
        for entry in sorted(source.iterdir()):
            moved.append(entry.rename(destination / entry.name))
    except BaseException:
        for path in moved:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        raise


def decoded_text(data: bytes) -> str:
    """UTF-8, or UTF-16 behind its byte order mark, as Windows tools save text."""
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
