"""Learning a twin, and saving and loading its file."""

import os
from typing import Unpack

from truetwin.api.configuration import Also, Keywords, load_options
from truetwin.api.sources.base import TwinSource
from truetwin.api.sources.capture import Capture, open_source
from truetwin.api.sources.twin_file import SavedTwin, twin_bytes
from truetwin.captures.loading import CaptureFile
from truetwin.captures.sniffing import is_twin_file
from truetwin.episodes.twin import Twin
from truetwin.errors import InputError
from truetwin.files import OutputKind, StrPath, refuse_other_kind, write_whole
from truetwin.messages.base import Frozen


def learn(
    capture: StrPath,
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    output: StrPath | None = None,
    **keywords: Unpack[Keywords],
) -> Twin:
    """The twin of a capture, for episodes in this process. `output` names a file for it, which `load` opens."""
    source = open_source(capture, load_options(keywords), evidence, also)
    if output is not None:
        save_twin(source, output)
    return source.twin()


def load(path: StrPath, **keywords: Unpack[Keywords]) -> Twin:
    """The twin in a file that `learn` wrote. No code runs but that of `overrides`."""
    options = load_options(keywords)
    file = CaptureFile(path, options)
    with file.explained():
        if not is_twin_file(file.data):
            raise InputError("is no twin's file, or has lost its start. To learn from a capture, use `learn`.")
    return SavedTwin(file, options).twin()


class TwinSummary(Frozen, frozen=True):
    file: str
    tools: int
    types: int
    entities: int
    overrides: str | None
    """The file whose corrections it holds, and whose code it does not."""
    warnings: tuple[str, ...]


def save_twin(source: TwinSource, path: StrPath) -> TwinSummary:
    refuse_other_kind(path, OutputKind.TWIN)
    if isinstance(source, Capture):
        source.refuse_secrets_in_manifest()
    if not source.model.operations:
        raise InputError(f"{source.path}: gives no tool. `truetwin inspect --view manifest` shows why.")
    write_whole(path, OutputKind.TWIN, twin_bytes(source), private=False)
    model, overrides = source.learned_model, source.overrides.name if source.overrides else None
    counts = len(model.operations), len(model.types), len(model.rows)
    return TwinSummary(os.fspath(path), *counts, overrides, source.provenance.warnings)
