"""An episode's calls as a probe, which `rerun` can send to the real application."""

import os
from collections.abc import Sequence

from truetwin.captures.har.journal import with_paths
from truetwin.captures.har.writer import har_bytes
from truetwin.captures.secrets.redaction import Redactor, shareable_paths
from truetwin.captures.secrets.scrubbing import Scrubber
from truetwin.errors import InputError
from truetwin.files import OutputKind, StrPath, write_whole
from truetwin.messages.http import Exchange, Recording
from truetwin.messages.options import Options


def save_probe(exchanges: Sequence[Exchange], path: StrPath, options: Options, overwrite: bool) -> None:
    """As HAR, without credentials and without what the options declare secret."""
    if not exchanges:
        raise InputError("the episode has sent no request, so there is no probe to save.")
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path}: exists already. Choose another name, or give overwrite=True.")
    redactor = Redactor(options.sensitive_values, options.redact).following(exchanges, {})
    records = Scrubber(options.keep_secrets).records(redactor.records(exchanges) if redactor else exchanges)
    har = har_bytes(Recording("", "", "har", tuple(records)))
    write_whole(path, OutputKind.RECORDING, with_paths(har, shareable_paths(options)))
