"""Which files a folder stands for."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from truetwin.captures.redaction import Redactor
from truetwin.captures.sniffing import holds_a_capture
from truetwin.errors import InputError
from truetwin.files import StrPath, reading

_SUFFIXES = (".har", ".har.gz", ".har.zip", ".zhar", ".saz", ".mitm", ".flow", ".flows")


def _is_capture(file: Path) -> bool:
    """By its name or else by how it starts, so that notes and attached bodies beside the captures are left alone."""
    if file.name.lower().endswith(_SUFFIXES):
        return True
    if not file.is_file():
        return False
    with reading(file) as opened:
        return holds_a_capture(opened)


def _captures_in(folder: Path) -> list[Path]:
    try:
        files = [file for file in folder.iterdir() if not file.name.startswith(".") and not file.is_dir()]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}). Check its permissions.") from None
    found = sorted(filter(_is_capture, files), key=lambda file: file.name)
    if not found:
        raise InputError(f"{folder}: holds no captures. Name the files, or another folder.")
    return found


@contextmanager
def _errors_without(secrets: Iterable[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(Redactor(secrets).text(str(error))) from None


def capture_files(paths: Iterable[StrPath], secrets: Iterable[str] = ()) -> list[Path]:
    """The files in the order given. A folder stands for its captures, by name. No error holds one of `secrets`."""
    with _errors_without(secrets):
        return [file for path in map(Path, paths) for file in (_captures_in(path) if path.is_dir() else [path])]


def paired_files(live: StrPath, other: StrPath, secrets: Iterable[str] = ()) -> list[tuple[Path, Path]]:
    """Two files, or the captures of two folders paired by name. No error holds one of `secrets`."""
    with _errors_without(secrets):
        return _paired(Path(live), Path(other))


def _paired(live: Path, other: Path) -> list[tuple[Path, Path]]:
    for path in (live, other):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
    if live.is_dir() != other.is_dir():
        raise InputError(f"{live} and {other}: one is a folder and one is a file. Give two files or two folders.")
    if not live.is_dir():
        return [(live, other)]
    ours, theirs = ({file.name for file in _captures_in(folder)} for folder in (live, other))
    for name in sorted(ours ^ theirs):
        present, absent = (live, other) if name in ours else (other, live)
        raise InputError(f"{present / name}: has no counterpart in {absent}. Folders are paired by file name.")
    return [(live / name, other / name) for name in sorted(ours)]
