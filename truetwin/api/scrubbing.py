"""Writing recordings anew without their secrets, so that they can be shared."""

from collections import Counter
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from truetwin.api.configuration import Keywords, load_options
from truetwin.api.rerun_outputs import output_paths, staged
from truetwin.captures.folders import capture_files
from truetwin.captures.har.journal import is_bounded, with_paths
from truetwin.captures.har.writer import har_bytes
from truetwin.captures.loading import CaptureFile, sharing_secrets
from truetwin.captures.secrets.redaction import shareable_paths
from truetwin.files import StrPath, writing_to
from truetwin.messages.results import Scrub, ScrubbedFile
from truetwin.values.jsonvalue import well_formed
from truetwin.values.secrets import unmatched_in_all
from truetwin.values.stand_ins import label_and_number, stand_ins_in_text


def scrub(recording: StrPath, output: StrPath, *, overwrite: bool = False, **keywords: Unpack[Keywords]) -> Scrub:
    """Write a recording, or a folder of them, as HAR with only its calls and answers, and none of their secrets."""
    options, source = load_options(keywords), Path(recording)
    inputs = capture_files([source], options.sensitive_values)
    outputs = output_paths(source, inputs, Path(output), overwrite)
    shared = sharing_secrets((CaptureFile(path, options) for path in inputs), options) if inputs[1:] else options
    results, warnings = [], []
    with staged(outputs, Path(output) if source.is_dir() else None) as partials:
        for path, target, partial in zip(inputs, outputs, partials, strict=True):
            file = CaptureFile(path, shared)
            read, paths = file.recording(), shareable_paths(replace(options, redact=file.paths))
            data = with_paths(har_bytes(read), paths, bounded=is_bounded(file.data))
            with writing_to(target):
                partial.write_bytes(data)
            labels = Counter(label_and_number(name)[0] for name in stand_ins_in_text(data.decode()))
            given, written = (file.redactor.text(well_formed(str(name))) for name in (path, target))
            results.append(ScrubbedFile(given, written, len(read.records), dict(sorted(labels.items()))))
            warnings.append(read.warnings)
    return Scrub(tuple(results), unmatched_in_all(warnings))
