"""JSON qlog 0.3, as aioquic writes it: one record for each event, and what the events say of streams and loss."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from truetwin.captures.parsed import Parsed
from truetwin.errors import InputError
from truetwin.messages.http import UnusableRecord
from truetwin.values.jsonvalue import MAX_DEPTH, Json, text_at, well_formed
from truetwin.values.secrets import MASK, is_credential_header, is_credential_name, masked_text
from truetwin.values.urls import without_userinfo

_LARGEST_INTEGER = 2**62 - 1
_YEAR_10000_IN_MS = 253_402_300_800_000
_DIRECTIONS = {"transport:packet_sent": "sent", "transport:packet_received": "received"}
_KEY_MATERIAL = ("old", "new", "key")
_UNFIT = "a qlog holds QUIC events and no HTTP bodies, so it can only be inspected; record a HAR or a flow file"


def is_qlog(document: Json) -> bool:
    """Whether it is a qlog of any shape, supported or not."""
    if type(document) is not dict:
        return False
    schema = document.get("file_schema")
    return "qlog_version" in document or "qlog_format" in document or (type(schema) is str and "qlog" in schema)


def read_qlog(document: Json) -> Parsed:
    if shape := _unsupported_shape(document):
        raise InputError(f"{shape} is not supported; use JSON qlog 0.3 with object events, as aioquic writes it")
    records: list[UnusableRecord] = []
    details: dict[int, Json] = {}
    facts = _Facts()
    for index, trace in enumerate(document["traces"]):
        facts.add_trace(index, trace)
        for position, recorded in enumerate(trace.get("events", ())):
            ordinal, event = len(records), _members(recorded)
            name = text_at(event, "name")
            details[ordinal] = {
                "pointer": f"/traces/{index}/events/{position}",
                "name": name,
                "time": _cleaned(event.get("time")),
                "data": _cleaned_data(name, event.get("data")),
            }
            records.append(UnusableRecord(ordinal, "not-http", _started(trace, event), notes=(name or "unnamed",)))
            facts.add_event(index, ordinal, event)
    return Parsed("qlog", records, facts.warnings(), details, facts.as_json(), unfit=_UNFIT)


def _unsupported_shape(document: Json) -> str | None:
    root = _members(document)
    version, serialisation, traces = root.get("qlog_version"), root.get("qlog_format", "JSON"), root.get("traces")
    if serialisation != "JSON":
        return f"a qlog with qlog_format {_label(serialisation)}"
    if version is None:
        return "a qlog with file_schema in place of qlog_version" if "file_schema" in root else "a qlog of no version"
    if type(traces) is not list or any(type(trace) is not dict for trace in traces):
        return "a qlog whose traces are not a list of objects"
    for trace in traces:
        events = trace.get("events", [])
        if type(events) is not list:
            return "a qlog whose events are not a list"
        if "event_fields" in trace or (events and type(events[0]) is list):
            return f"a qlog with array events (version {_label(version)})"
    return None if version == "0.3" else f"qlog version {_label(version)}"


def _label(value: Json) -> str:
    return repr(value) if type(value) in (str, int, float) and len(str(value)) <= 40 else "unknown"


def _members(value: Json) -> dict[str, Json]:
    return value if type(value) is dict else {}


def _number(value: Json) -> Decimal | None:
    if type(value) not in (int, float, Decimal):
        return None
    number = Decimal(repr(value) if type(value) is float else value)
    return number if number.is_finite() else None


def _quic_integer(value: Json) -> int | None:
    number = _number(value)
    if number is None or not 0 <= number <= _LARGEST_INTEGER:
        return None
    return int(number) if int(number) == number else None


def _started(trace: Json, event: Json) -> int | None:
    time = _number(event.get("time"))
    is_absolute = _members(trace.get("common_fields")).get("time_format", "absolute") == "absolute"
    return int(time * 1_000_000) if is_absolute and time is not None and 0 <= time < _YEAR_10000_IN_MS else None


def _cleaned_data(name: str | None, data: Json) -> Json:
    if name and name.startswith("security:") and type(data) is dict:
        data = {key: MASK if key in _KEY_MATERIAL else value for key, value in data.items()}
    return _cleaned(data)


def _cleaned(value: Json, within: str = "", depth: int = 0) -> Json:
    if depth > MAX_DEPTH:
        raise InputError(f"a qlog event is nested more than {MAX_DEPTH} levels deep; remove it from the file")
    if type(value) is dict:
        return {
            well_formed(name): MASK if _is_secret(name, value, within) else _cleaned(member, name, depth + 1)
            for name, member in value.items()
        }
    if type(value) is list:
        return [_cleaned(item, within, depth + 1) for item in value]
    return masked_text(without_userinfo(well_formed(value))) if type(value) is str else value


def _is_secret(name: str, members: dict[str, Json], within: str) -> bool:
    if name == "value":
        return is_credential_header((text_at(members, "name") or "").strip().lower())
    if within == "raw" and name == "data":
        return True  # Packet bytes in hex, in which no credential could be recognised.
    return name.endswith("_token") or is_credential_name(name) or is_credential_header(name.lower())


def _merged(ranges: Iterable[tuple[int, int]]) -> list[list[int]]:
    merged: list[list[int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        elif start < end:
            merged.append([start, end])
    return merged


@dataclass
class _Stream:
    """One direction of a stream."""

    ordinals: set[int] = field(default_factory=set)
    ranges: list[tuple[int, int]] = field(default_factory=list)
    final_sizes: set[int] = field(default_factory=set)

    def add(self, ordinal: int, frame: Json) -> bool:
        """Keep what is usable, and say whether that was everything."""
        self.ordinals.add(ordinal)
        offset, length = _quic_integer(frame.get("offset")), _quic_integer(frame.get("length"))
        if offset is None or length is None or offset + length > _LARGEST_INTEGER:
            return False
        self.ranges.append((offset, offset + length))
        if frame.get("fin") is True:
            self.final_sizes.add(offset + length)
        return type(frame.get("fin")) is bool

    def as_json(self) -> dict[str, Json]:
        ranges = _merged(self.ranges)
        total = sum(end - start for start, end in self.ranges)
        unique = sum(end - start for start, end in ranges)
        return {
            "ranges": ranges,
            "frame_length_sum": total,
            "unique_bytes": unique,
            "repeated_bytes": total - unique,
            "final_sizes": sorted(self.final_sizes),
            "ordinals": sorted(self.ordinals),
        }


class _Facts:
    def __init__(self) -> None:
        self._traces: list[Json] = []
        self._streams: defaultdict[tuple[int, int, str], _Stream] = defaultdict(_Stream)
        self._losses: list[Json] = []
        self._incomplete: list[int] = []

    def add_trace(self, index: int, trace: Json) -> None:
        self._traces.append(
            {
                "trace": index,
                "odcid": text_at(trace, "common_fields", "ODCID"),
                "vantage_point": _cleaned(trace.get("vantage_point")),
                "events": len(trace.get("events", ())),
            }
        )

    def add_event(self, trace: int, ordinal: int, event: Json) -> None:
        name, data = text_at(event, "name"), event.get("data")
        complete = name is not None and type(data) is dict and _number(event.get("time")) is not None
        if name == "recovery:packet_lost":
            complete &= self._add_loss(trace, ordinal, _members(data))
        elif name in _DIRECTIONS:
            complete &= self._add_frames(trace, ordinal, _DIRECTIONS[name], _members(data).get("frames"))
        if not complete:
            self._incomplete.append(ordinal)

    def _add_loss(self, trace: int, ordinal: int, data: Json) -> bool:
        header = _members(data.get("header"))
        number = _quic_integer(data.get("packet_number", header.get("packet_number")))
        kind = text_at(data.get("type", header.get("packet_type")))
        self._losses.append({"trace": trace, "ordinal": ordinal, "packet_type": kind, "packet_number": number})
        return number is not None and kind is not None

    def _add_frames(self, trace: int, ordinal: int, direction: str, frames: Json) -> bool:
        if type(frames) is not list:
            return False
        complete = True
        for frame in map(_members, frames):
            kind, stream_id = frame.get("frame_type"), _quic_integer(frame.get("stream_id"))
            if kind == "stream":
                complete &= stream_id is not None and self._streams[trace, stream_id, direction].add(ordinal, frame)
            else:
                complete &= type(kind) is str
        return complete

    def warnings(self) -> list[str]:
        if not self._incomplete:
            return []
        return [
            f"missing or invalid values in {len(self._incomplete)} of the events, first in record "
            f"{self._incomplete[0]}; the stream and loss facts leave those values out"
        ]

    def as_json(self) -> Json:
        return {
            "traces": self._traces,
            "streams": [
                {"trace": trace, "stream_id": stream_id, "direction": direction, **stream.as_json()}
                for (trace, stream_id, direction), stream in sorted(self._streams.items())
            ],
            "loss_declarations": self._losses,
            "incomplete_records": self._incomplete,
            "body_bytes": "not-reported",
        }
