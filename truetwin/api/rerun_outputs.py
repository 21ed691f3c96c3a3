"""Where the recordings of `rerun` and `scrub` go. They take their names together, once all are written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from truetwin.captures.folders import by_har_name
from truetwin.errors import InputError
from truetwin.files import OutputKind, partial_beside, refuse_other_kind, refuse_to_overwrite, writing_to


def output_paths(source: Path, probes: Sequence[Path], output: Path, overwrite: bool) -> list[Path]:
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


@contextmanager
def staged(paths: Sequence[Path], folder: Path | None) -> Iterator[list[Path]]:
    """A hidden file for each path. After a failure nothing is left, not even a `folder` that was made for them."""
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
