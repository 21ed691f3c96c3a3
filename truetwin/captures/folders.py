"""Which files a folder stands for."""

import re
from collections.abc import Iterable
from pathlib import Path

from truetwin.errors import InputError
from truetwin.files import StrPath, reading

_SUFFIXES = (".har", ".har.gz", ".har.zip", ".zhar", ".saz", ".mitm", ".flow", ".flows")
_STARTS_AS_A_CAPTURE = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*\{\s*"log"\s*:\s*\{|\d+:\d+:\w+[,;]|.*"evidence_id"\s*:\s*"ev_', re.DOTALL
)


def _is_capture(file: Path) -> bool:
    """By its name or else by how it starts, so that notes and attached bodies beside the captures are left alone."""
    if file.name.lower().endswith(_SUFFIXES):
        return True
    if not file.is_file():
        return False
    with reading(file) as opened:
        return _STARTS_AS_A_CAPTURE.match(opened.read(512)) is not None


def _captures_in(folder: Path) -> list[Path]:
    try:
        files = [file for file in folder.iterdir() if not file.name.startswith(".") and not file.is_dir()]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}). Check its permissions.") from None
    found = sorted(filter(_is_capture, files), key=lambda file: file.name)
    if not found:
        raise InputError(f"{folder}: holds no captures. Name the files, or another folder.")
    return found


def capture_files(paths: Iterable[StrPath]) -> list[Path]:
    """The files in the order given. A folder stands for its captures, by name."""
    return [file for path in map(Path, paths) for file in (_captures_in(path) if path.is_dir() else [path])]


def paired_files(live: StrPath, other: StrPath) -> list[tuple[Path, Path]]:
    """Two files, or the captures of two folders paired by name."""
    live, other = Path(live), Path(other)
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
