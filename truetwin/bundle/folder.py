"""Writing a folder of files: all of them, or none."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from truetwin.errors import InputError
from truetwin.files import StrPath, writing_to


def refuse_occupied(directory: StrPath) -> None:
    path = Path(directory)
    with writing_to(directory, "folder"):
        if os.path.lexists(path) and not path.is_dir():
            raise InputError(f"{directory}: is not a folder. Name a new or empty folder.")
        if path.is_dir() and any(path.iterdir()):
            raise InputError(f"{directory}: is not empty. Name a new or empty folder.")


def write_folder(directory: StrPath, files: Mapping[str, bytes]) -> None:
    """Files get mode 0600. A new folder appears in one step; an empty one is kept, since a shell may stand in it."""
    refuse_occupied(directory)
    with writing_to(directory, "folder"):
        target = Path(os.path.realpath(directory))
        base = next(it for it in (target, *target.parents) if it.exists())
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
