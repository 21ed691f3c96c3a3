"""Reading an event log that may be damaged: every line is kept, with what could be made of it."""

import hashlib
from collections.abc import Iterable

from truetwin.bus.log_reader import MAY_FOLLOW, UNREADABLE, decode_event, opens_a_log
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.messages import events
from truetwin.messages.events import LOG_FORMAT, LogEvent
from truetwin.messages.log_evidence import LogLine

_OPENING = f'{{"event":"run-opened","format":"{LOG_FORMAT}"'.encode()


def scan_log(path: StrPath, file: Iterable[bytes]) -> list[LogLine]:
    """Refuses only a newer version, and a file in which nothing is of a log."""
    lines: list[LogLine] = []
    digest = hashlib.sha256()
    previous: LogEvent | None = None
    step = -1
    is_log = False
    for number, data in enumerate(file, 1):
        if number == 1:
            is_log = opens_a_log(path, data) or _OPENING.startswith(data[: len(_OPENING)])
        event, problem = _read(data)
        in_turn = event is None or previous is None or _follows(previous, event, step)
        before = digest.hexdigest() if isinstance(event, events.RunClosed) else None
        lines.append(LogLine(number, data, event, problem, in_turn, before))
        digest.update(data)
        previous = event
        if isinstance(event, events.ProbeOpened):
            step = -1
        elif isinstance(event, events.StepEvent):
            step = event.step
    if lines and not is_log and not any(line.event for line in lines):
        raise InputError(f"{path}: is not a truetwin log: no line of it is an event. Give a file that --log wrote.")
    return lines


def _read(data: bytes) -> tuple[LogEvent | None, str]:
    try:
        event: LogEvent = decode_event(data)
    except UNREADABLE as error:
        return None, f"is not an event ({error})" if data.endswith(b"\n") else "is cut off"
    if isinstance(event, events.RunOpened) and event.format != LOG_FORMAT:
        return None, "names another format"
    return event, ""


def _follows(previous: LogEvent, event: LogEvent, last_step: int) -> bool:
    if isinstance(event, events.RunFailed):
        return True
    if type(event) not in MAY_FOLLOW.get(type(previous), ()):
        return False
    if not isinstance(event, events.ProbeEvent):
        return True
    if not isinstance(previous, events.ProbeEvent):
        return (event.probe, event.seq) == (0, 0)
    if isinstance(event, events.ProbeOpened):
        return (event.probe, event.seq) == (previous.probe + 1, 0)
    if isinstance(event, events.StepEvent) and event.step != last_step + isinstance(event, events.StepLoaded):
        return False
    return (event.probe, event.seq) == (previous.probe, previous.seq + 1)
