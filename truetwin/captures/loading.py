"""From a file to a recording: unpacking it, telling its format by its content, and removing its secrets."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from truetwin.captures import json_files
from truetwin.captures.cassettes import is_cassette, read_cassette, read_yaml_cassette
from truetwin.captures.evidence import is_evidence, read_evidence
from truetwin.captures.har.journal import is_bounded, mended, paths_in
from truetwin.captures.har.reader import LARGE_FILE, read_har
from truetwin.captures.origins import narrowed
from truetwin.captures.parsed import Parsed, warnings_of
from truetwin.captures.proxies.mitmproxy import looks_like_flows, read_flows
from truetwin.captures.proxies.saz import is_saz, read_saz
from truetwin.captures.qlog import is_qlog, read_qlog
from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.secrets.scrubbing import Scrubber
from truetwin.captures.sniffing import is_twin_file, is_yaml_cassette, polly_name
from truetwin.captures.unpacking import MAX_WRAPPINGS, Archive, Budget, UnreadableMemberError, inflate, is_compressed
from truetwin.errors import InputError
from truetwin.files import StrPath, reading
from truetwin.messages.http import Exchange, Recording
from truetwin.messages.options import Options
from truetwin.values.jsonvalue import Json, member, well_formed
from truetwin.values.pointers import last_name, leaves
from truetwin.values.secrets import REDACTED_MARK, UNMATCHED_PATH, is_redacted

_CUT = "the recorder was stopped while it wrote an entry; every exchange before that one is read"
_BOUNDED = "this is a bounded recording, so calls may be missing between those it holds"
_NO_PROBE = "is a bounded recording, and a probe must be a whole sequence. Record it again without a bound."


def _capture_in(archive: Archive) -> str | None:
    """The name of its one HAR, or else of its only member, unless that is part of a Fiddler session."""
    names = [name for name in archive.names if not name.startswith("__MACOSX/")]
    hars = [name for name in names if name.lower().endswith(".har")]
    if len(hars) > 1:
        raise InputError(f"is an archive of {len(hars)} HAR files. Unpack it, and name the folder or one file.")
    if hars:
        return hars[0]
    return names[0] if len(names) == 1 and "raw/" not in names[0] else None


class CaptureFile:
    """A file's content, unpacked."""

    def __init__(self, path: StrPath, options: Options) -> None:
        self.path = Path(path)
        self._options = options
        self._budget = Budget(options.max_size)
        self._archive: Archive | None = None
        self._folder = PurePosixPath()
        self._was_cut = False
        self.redactor = Redactor(options.sensitive_values, options.redact)
        with self.explained(named=False), reading(path) as file:
            size = self.path.stat().st_size
            data = b"" if size > options.max_size else file.read(options.max_size + 1 if not size else -1)
        with self.explained():
            self._budget.check(max(size, len(data)))
            if data.isspace() or not data:
                raise InputError("is empty. Record it again.")
            self.sha256, self.size = hashlib.sha256(data).hexdigest(), len(data)
            self.data = self._unpacked(data)
            self.paths = tuple(dict.fromkeys((*options.redact, *paths_in(self.data))))
            """The paths to redact: the given ones, and those that the file says it has lost."""
            self.redactor = Redactor(options.sensitive_values, self.paths)
        self.scrubber = Scrubber(options.keep_secrets)
        for value, name in options.known_credentials:
            self.scrubber.follow(value, name)

    @contextmanager
    def explained(self, named: bool = True) -> Iterator[None]:
        """An error names the file, and holds no declared secret."""
        try:
            yield
        except InputError as error:
            raise InputError(self.redactor.text(f"{self.path}: {error}" if named else str(error))) from None

    def _unpacked(self, data: bytes) -> bytes:
        for _ in range(MAX_WRAPPINGS + 1):
            if is_compressed(data):
                try:
                    data = inflate(data, Budget(self._options.max_size))
                except zlib.error as error:
                    raise InputError(
                        f"is compressed, and is damaged or cut off ({error}). Export or copy it again."
                    ) from None
            elif data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                self._archive = archive = Archive(data, self._budget)
                if (name := _capture_in(archive)) is None:
                    return b""
                data, self._folder = archive.read(name) or b" ", PurePosixPath(name).parent
            else:
                self._budget.left = self._budget.limit - len(data)
                return data
        raise InputError(f"is packed more than the limit of {MAX_WRAPPINGS} times over. Unpack it first.")

    def _attachment(self, name: str) -> bytes | None:
        """Only from the capture's own archive or folder, links followed."""
        try:
            if self._archive:
                return self._archive.read(str(self._folder / name))
            folder = self.path.parent.resolve()
            file = (folder / name).resolve()
            if not file.is_relative_to(folder) or not file.is_file():
                return None
            self._budget.spend(file.stat().st_size)
            return file.read_bytes()
        except (UnreadableMemberError, OSError, ValueError, RuntimeError):
            return None

    @cached_property
    def text(self) -> bytes:
        """The content as UTF-8, for a format that is JSON. The recorder's file is made whole, and put in order."""
        self.data = json_files.as_utf8(self.data)
        text, self._was_cut = mended(self.data)
        return text

    @cached_property
    def document(self) -> Json:
        return json_files.parse(self.text)

    def _read(self) -> Parsed:
        wanted = self._options.format
        if is_twin_file(self.data):
            raise InputError("is a twin's file, which holds no recorded calls. Give a recording here.")
        if self._archive and not self.data:
            if wanted != "saz" and not is_saz(self._archive):
                raise InputError(
                    "is not a capture: it is a zip archive with no HAR file and no Fiddler sessions in it."
                )
            return read_saz(self._archive, self._budget)
        if wanted == "mitmproxy" or (wanted is None and looks_like_flows(self.data)):
            return read_flows(self.data, self._budget)
        if wanted in (None, "vcr") and is_yaml_cassette(self.text):
            return read_yaml_cassette(self.text, self._budget)
        entries = json_files.har_entries(self.text) if wanted in (None, "har") else None
        return self._read_document() if entries is None else self._read_har(entries)

    def _read_har(self, entries: Iterable[Json]) -> Parsed:
        parsed = read_har(entries, self._budget, self._attachment, len(self.text) > LARGE_FILE)
        if self._was_cut:
            parsed = parsed._replace(warnings=(_CUT,))
        if is_bounded(self.text):
            parsed = parsed._replace(warnings=(*parsed.warnings, _BOUNDED), unfit_as_probe=_NO_PROBE)
        if len(self.text) <= LARGE_FILE and not self.text.isascii():
            try:
                self.text.decode()
            except UnicodeDecodeError as error:
                garbled = f"the file is not UTF-8 at byte {error.start}, so some text may be garbled; save it as UTF-8"
                parsed = parsed._replace(warnings=(*parsed.warnings, garbled))
        return parsed

    def _read_document(self) -> Parsed:
        if self.text.startswith(b"\x1e"):
            raise InputError("is a qlog in JSON text sequences (.sqlog). Convert it to one JSON document.")
        document = self.document
        if is_evidence(document):
            return read_evidence(document, self._budget)
        if self._options.format == "qlog" or is_qlog(document):
            return read_qlog(document)
        if is_cassette(document):
            return read_cassette(document, self._budget)
        entries = member(document, "log", "entries")
        if type(entries) is not list:
            raise InputError(
                "is not a capture: it is JSON, but has no list at /log/entries. Export the recording as HAR."
            )
        return self._read_har(entries)

    @cached_property
    def _redacted(self) -> Parsed:
        with self.explained():
            parsed, wanted = self._read(), self._options.format
            found = "evidence" if parsed.evidence_id else parsed.format
            if wanted not in (None, found):
                raise InputError(f"is not in the {wanted} format: it is {found}. Leave out --format.")
        if self.redactor:
            unmatched = self.redactor.unmatched(parsed.records, parsed.details)
            warnings = (f"--redact {path} {UNMATCHED_PATH}" for path in unmatched if path in self._options.redact)
            parsed = parsed._replace(warnings=(*warnings, *parsed.warnings))
            self.redactor = self.redactor.following(parsed.records, dict(parsed.details))
            by_ordinal = {record.ordinal: record for record in parsed.records}
            details = {
                ordinal: self.redactor.details(detail, by_ordinal.get(ordinal))
                for ordinal, detail in parsed.details.items()
            }
            parsed = parsed._replace(
                records=self.redactor.records(parsed.records), details=details, facts=self.redactor.value(parsed.facts)
            )
        records = self.scrubber.records(parsed.records)
        details = {ordinal: self.scrubber.value(detail) for ordinal, detail in parsed.details.items()}
        return parsed._replace(records=records, details=details)

    @cached_property
    def parsed(self) -> Parsed:
        """Without its secrets, and with its warnings."""
        parsed = self._redacted
        warnings = (*parsed.warnings, *warnings_of(parsed.records))
        return parsed._replace(warnings=list(map(self.redactor.text, warnings)))

    def removed_names(self) -> set[str]:
        """The members of its answers that hold a mark, if the file was written with marks."""
        if REDACTED_MARK.encode() not in self.data:
            return set()
        answers = (record.response for record in self._redacted.records if isinstance(record, Exchange))
        bodies = (answer.body.content for answer in answers if answer and REDACTED_MARK in answer.body.text)
        return {well_formed(last_name(place)) for body in bodies for place, value in leaves(body) if is_redacted(value)}

    def follow(self, credentials: Mapping[str, str]) -> None:
        """Remove these values too, which another recording showed to be credentials."""
        parsed, known = self._redacted, len(self.scrubber.followed)
        for value, name in credentials.items():
            self.scrubber.follow(value, name)
        if len(self.scrubber.followed) > known:
            self._redacted = parsed._replace(records=list(map(self.scrubber.without_followed, parsed.records)))
            self.__dict__.pop("parsed", None)

    def secrets(self) -> tuple[str, ...]:
        """The declared values, and the strings that the paths remove from this file."""
        _ = self._redacted
        return self.redactor.values

    def recording(self, as_probe: bool = False, warned: bool = True) -> Recording:
        """For use as a capture or a probe, which not every readable file is fit for."""
        parsed = self.parsed if warned else self._redacted._replace(warnings=())
        with self.explained():
            if unfit := parsed.unfit or (as_probe and parsed.unfit_as_probe):
                raise InputError(unfit)
        # Polly gives every file the same name, in a folder of its own.
        own_name = polly_name(self.data) if self.path.name == "recording.har" else None
        label = self.redactor.text(well_formed(own_name or self.path.name))
        whole = Recording(
            label, self.sha256, parsed.format, tuple(parsed.records), tuple(parsed.warnings), parsed.evidence_id
        )
        return narrowed(whole, self._options.origin)


def share_credentials(files: Sequence[CaptureFile]) -> None:
    """Each file loses what any of them shows to be a credential."""
    found: dict[str, str] = {}
    for file in files:
        file.follow(found)
        found |= file.scrubber.followed
    for file in files[:-1]:
        file.follow(found)


def sharing_secrets(files: Iterable[CaptureFile], options: Options) -> Options:
    """Options under which another recording also loses what these files have lost."""
    for file in files:
        options = replace(
            options,
            sensitive_values=tuple(dict.fromkeys((*options.sensitive_values, *file.secrets()))),
            redact=tuple(dict.fromkeys((*options.redact, *file.paths))),
            known_credentials=tuple((dict(options.known_credentials) | file.scrubber.followed).items()),
        )
    return options


def read_together(paths: Sequence[StrPath], options: Options) -> list[CaptureFile]:
    """Files of which each loses the secrets of the others."""
    files = [CaptureFile(path, options) for path in paths]
    if any(file.paths for file in files):
        # A pipe can be read only once, so it gives its declared secrets to the others but keeps its first reading.
        shared = sharing_secrets(files, options)
        files = [CaptureFile(file.path, shared) if file.path.is_file() else file for file in files]
    share_credentials(files)
    return files
