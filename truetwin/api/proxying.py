"""Recording an application through a proxy."""

import asyncio
import shutil
from collections.abc import Callable, Sequence
from typing import Unpack

from msgspec.structs import replace

from truetwin.api.configuration import Keywords, load_options
from truetwin.api.extras import need_network
from truetwin.api.inspecting import Inspection
from truetwin.api.recording import Recorder
from truetwin.captures.secrets.redaction import Redactor
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.messages.options import Options
from truetwin.messages.results import RecordingSummary
from truetwin.values.jsonvalue import well_formed


def record_through_proxy(
    url: str,
    path: StrPath,
    command: Sequence[str] = (),
    *,
    port: int = 0,
    overwrite: bool = False,
    per_endpoint: int | None = None,
    max_exchanges: int | None = None,
    command_to_stderr: bool = False,
    on_record: Callable[[Exchange | UnusableRecord], None] = lambda record: None,
    on_notice: Callable[[str], None] = lambda text: None,
    **keywords: Unpack[Keywords],
) -> RecordingSummary:
    """Record until the command ends, or SIGINT or SIGTERM comes, on the main thread."""
    need_network("recording", "httpx", "starlette", "uvicorn")
    from truetwin.network.listening import listen
    from truetwin.network.recording.proxy import ClientCommand, run_proxy
    from truetwin.network.recording.upstream import Upstream

    options, upstream = load_options(keywords), Upstream(url)
    hidden = Redactor(options.sensitive_values).text
    recorder = Recorder(
        path,
        overwrite=overwrite,
        per_endpoint=per_endpoint,
        max_exchanges=max_exchanges,
        on_record=on_record,
        **keywords,
    )
    if command and shutil.which(command[0]) is None:
        raise InputError(f"{command[0]}: is no program that can be run. Check the command after `--`.")
    try:
        upstream.check()
    except InputError as error:
        raise InputError(hidden(str(error))) from None
    with listen("127.0.0.1", port, "--port") as listener, recorder:
        run = ClientCommand(command, command_to_stderr)
        status = asyncio.run(run_proxy(upstream, listener, recorder.add, run, lambda text: on_notice(hidden(text))))
    return _summary(path, replace(options, format=None), status)


def _summary(path: StrPath, options: Options, status: int | None) -> RecordingSummary:
    """A recording that nothing can be learned from is still a recording, so that is only a warning."""
    summary = RecordingSummary(well_formed(str(path)), None, status, (), None)
    try:
        inspection = Inspection(path, options)
        records = inspection.records()
        summary = replace(summary, exchanges=records.total_records, warnings=records.warnings)
        if not records.total_records:
            return replace(summary, warnings=("no call came; send them to the proxy's address, in TRUETWIN_URL",))
        return replace(summary, coverage=inspection.coverage())
    except InputError as error:
        return replace(summary, warnings=(*summary.warnings, well_formed(str(error))))
