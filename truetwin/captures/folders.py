"""Which files a folder stands for."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.sniffing import FileKind, kind_of_file
from truetwin.errors import InputError
from truetwin.files import OutputKind, StrPath, reading, refuse_other_kind, refuse_to_overwrite
from truetwin.values.jsonvalue import well_formed

_SUFFIXES = (".har", ".har.gz", ".har.zip", ".zhar", ".saz", ".mitm", ".flow", ".flows")
_CASSETTE_SUFFIXES = (".yaml", ".yml", ".json", ".zz")
_PLAIN_NAME = re.compile(r"_*((capture|recording|(vcr_)?cassette|fixture|test|spec)s?|data)[-_\d]*", re.IGNORECASE)
"""Of a file or folder that could belong to any application."""


def _kind(file: Path) -> FileKind:
    if not file.is_file():
        return "other"
    with reading(file) as opened:
        return kind_of_file(opened)


def _is_capture(file: Path) -> bool:
    """By its name or else by how it starts, so that notes and attached bodies beside the captures are left alone."""
    return file.name.lower().endswith(_SUFFIXES) or _kind(file) != "other"


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=lambda path: path.name)
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}). Check its permissions.") from None


def _cassettes_below(folder: Path) -> Iterator[Path]:
    """Test suites keep them in a folder for each module or test. A link, which could loop, is not followed."""
    if folder.is_symlink() or not os.access(folder, os.R_OK | os.X_OK):
        return
    for path in _entries(folder):
        if path.is_dir():
            yield from _cassettes_below(path)
        elif path.suffix.lower() in (*_CASSETTE_SUFFIXES, ".har") and _kind(path) == "cassette":
            yield path


def _captures_in(folder: Path) -> list[Path]:
    found: list[Path] = []
    for path in _entries(folder):
        if path.is_dir():
            found += _cassettes_below(path)
        elif _is_capture(path):
            found.append(path)
    if not found:
        raise InputError(f"{folder}: holds no captures. Name the files, or another folder.")
    return found


def by_har_name(folder: Path, files: Iterable[Path]) -> dict[str, Path]:
    """The files of a folder, by the name that each has when it is written anew as HAR into one flat folder."""
    named: dict[str, Path] = {}
    for file in files:
        name = "__".join(file.relative_to(folder).parts)
        if file.suffix.lower() in _CASSETTE_SUFFIXES and _kind(file) == "cassette":
            name += ".har"
        if named.setdefault(name, file) != file:
            raise InputError(f"{named[name]} and {file} both go by the name {name}. Rename one.")
    return named


@contextmanager
def _errors_without(secrets: Iterable[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(Redactor(secrets).text(str(error))) from None


def capture_files(paths: Iterable[StrPath], secrets: Iterable[str] = ()) -> list[Path]:
    """The files in the order given. A folder stands for its captures, by name. No error holds one of `secrets`."""
    with _errors_without(secrets):
        files: list[Path] = []
        for path in map(Path, paths):
            files += _captures_in(path) if path.is_dir() else [path]
        return files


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
    ours, theirs = (by_har_name(folder, _captures_in(folder)) for folder in (live, other))
    for name in sorted(ours.keys() ^ theirs.keys()):
        present, absent = (ours[name], other) if name in ours else (theirs[name], live)
        raise InputError(f"{present}: has no counterpart in {absent}. Folders are paired by file name.")
    return [(ours[name], theirs[name]) for name in sorted(ours)]


def title_of(capture: Path, secrets: Iterable[str]) -> str | None:
    """Its name, or else that of the nearest folder around it that says more. A pipe has none."""
    if capture.is_relative_to("/dev") or not (capture.is_file() or capture.is_dir()):
        return None
    path = Path(os.path.normpath(capture.absolute()))
    names = (path.name.lstrip(".").partition(".")[0], *(folder.name for folder in path.parents))
    title = well_formed(next(name for name in names if not _PLAIN_NAME.fullmatch(name)))
    return title if title and Redactor(secrets).text(path.name + title) == path.name + title else None


def output_paths(source: Path, probes: Sequence[Path], output: Path, overwrite: bool) -> list[Path]:
    """Where the recordings go that are made from a file, or from a folder of `probes`."""
    refuse_to_overwrite(output, [source])
    if source.is_dir() and output.exists() and not output.is_dir():
        raise InputError(f"{output}: is a file, and a folder of recordings needs a folder. Choose another name.")
    if not source.is_dir() and output.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{output}: would hold HAR, which VCR cannot play. Choose a name that ends in .har.")
    paths = [output / name for name in by_har_name(source, probes)] if source.is_dir() else [output]
    for path in filter(os.path.lexists, paths):
        refuse_to_overwrite(path, probes)
        if not path.is_file():
            raise InputError(f"{path}: is not a plain file. Name a file to record in.")
        if not overwrite:
            raise InputError(f"{path}: exists already. Choose another name, or give --force.")
        refuse_other_kind(path, OutputKind.RECORDING)
    return paths
