"""A twin's file: all that was learned from a capture, and none of its recordings."""

import hashlib
import json

from msgspec.structs import asdict, astuple, replace

from truetwin.api.sources.base import Provenance, TwinSource
from truetwin.api.sources.sealed_json import damaged_part, sealed_bytes, unsealed
from truetwin.api.sources.typed_json import from_json, to_json
from truetwin.captures.loading import CaptureFile
from truetwin.captures.origins import is_named
from truetwin.captures.schemas import read_schema
from truetwin.captures.secrets.redaction import Redactor, shareable_paths
from truetwin.environment.model import Model
from truetwin.environment.recorded import RecordedFacts
from truetwin.episodes.service import Traffic
from truetwin.errors import InputError
from truetwin.files import decoded_text
from truetwin.gate.evidence import GateFacts
from truetwin.messages.base import Frozen
from truetwin.messages.hints import Hints
from truetwin.messages.http import Recording
from truetwin.messages.manifest import Manifest
from truetwin.messages.options import Corrections, Options, ToolCorrection
from truetwin.values.jsonvalue import dumps, member
from truetwin.values.pointers import leaves, pointer_of

TWIN_FORMAT = "truetwin-twin"
TWIN_VERSION = 1

_MEND = "Restore it, or write it again with `truetwin learn`. To change what a twin does, use overrides."


class LearningOptions(Frozen, frozen=True):
    """Those that cannot change once the capture is gone. No declared secret is among them."""

    template_rules: tuple[str, ...] | None = None
    redact: tuple[str, ...] = ()
    keep_secrets: tuple[str, ...] = ()
    corrections: frozenset[str] = frozenset()
    schema: str | None = None
    """A digest of what it declares."""


class TwinFile(Frozen, frozen=True):
    """A member that has its default is not written, so a default must never change within a version."""

    format: str
    version: int
    source: Provenance
    options: LearningOptions
    model: Model
    manifest: Manifest
    recorded: RecordedFacts
    traffic: Traffic
    hints: Hints
    gate: GateFacts


def twin_bytes(source: TwinSource) -> bytes:
    twin = TwinFile(
        TWIN_FORMAT,
        TWIN_VERSION,
        source.provenance,
        _learning_options(source),
        source.learned_model,
        source.learned_manifest,
        source.recorded_facts,
        source.traffic,
        source.hints,
        source.gate_facts,
    )
    return sealed_bytes(to_json(twin, TwinFile))


def read_twin(data: bytes) -> TwinFile:
    """It builds only the types that `TwinFile` names, so no code runs."""
    try:
        document = json.loads(decoded_text(data))
        version = member(document, "version")
        if type(version) is int and version > TWIN_VERSION:
            raise InputError(f"is a version {version} twin, newer than this truetwin. Upgrade truetwin.")
        if part := damaged_part(document):
            raise InputError(f"was edited or damaged at {part}, which does not match its digest. {_MEND}")
        try:
            twin: TwinFile = from_json(unsealed(document), TwinFile)
        except InputError as error:
            raise InputError(f"{error}. If a newer truetwin wrote it, upgrade; or else learn it again.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"is damaged or cut off at line {error.lineno}, column {error.colno}. {_MEND}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"is damaged at byte {error.start}, which is not text. {_MEND}") from None
    except (ValueError, RecursionError):
        raise InputError(f"holds a value that is too long or too deep to read. {_MEND}") from None
    return twin


class SavedTwin(TwinSource):
    """An option that would have changed what was learned is refused, since it cannot take effect."""

    def __init__(self, file: CaptureFile, options: Options) -> None:
        with file.explained():
            self.saved = saved = read_twin(file.data)
        super().__init__(file.path, options)
        with file.explained():
            if other := self._other_option():
                raise InputError(f"was learned without {other}. Learn it again with that, or leave it out.")
            if options.sensitive_values and (place := _place_of_secret(saved, file.redactor)) is not None:
                raise InputError(f"holds a declared secret, at {place}. Learn it again with --sensitive-value.")
        self.provenance, self.learned_manifest, self.learned_model = saved.source, saved.manifest, saved.model
        self.recorded_facts, self.traffic = saved.recorded, saved.traffic
        self.hints, self.gate_facts = saved.hints, saved.gate
        self.options = replace(options, keep_secrets=saved.options.keep_secrets)
        redact = tuple(dict.fromkeys((*options.redact, *saved.options.redact)))
        self.probe_options = replace(self.options, redact=redact, origin=options.origin or saved.manifest.origin)

    def recording_for(self, need: str) -> Recording:
        raise InputError(f"{self.path}: is a twin's file, and {need} needs the recorded calls. Give its capture.")

    def _other_option(self) -> str | None:
        given, saved = self.options, self.saved.options
        others = [f"--redact {path}" for path in shareable_paths(given) if path not in saved.redact]
        others += [f"--keep-secret {name}" for name in given.keep_secrets if name not in saved.keep_secrets]
        if given.origin and not is_named(self.saved.manifest.origin, given.origin):
            others.append(f"--origin {given.origin}")
        if given.template_rules not in (None, saved.template_rules):
            others.append("these template rules")
        if given.schema and _schema_digest(given) != saved.schema:
            others.append(f"the schema {given.schema} as it is now")
        corrections = _learning_corrections(self.corrections)
        others += [f"the correction at {corrections[text]}" for text in corrections if text not in saved.corrections]
        return next(iter(others), None)


def _learning_options(source: TwinSource) -> LearningOptions:
    if isinstance(source, SavedTwin):
        return source.saved.options
    options, corrections = source.probe_options, frozenset(_learning_corrections(source.corrections))
    redact = tuple(shareable_paths(options))
    return LearningOptions(options.template_rules, redact, options.keep_secrets, corrections, _schema_digest(options))


def _schema_digest(options: Options) -> str | None:
    if not options.schema:
        return None
    return hashlib.sha256(ascii(replace(read_schema(options.schema), label="")).encode()).hexdigest()


def _learning_corrections(corrections: Corrections) -> dict[str, str]:
    """Those that the learner takes, each as a text, with the line of the overrides that makes it."""
    places = {}
    for kind, entries in asdict(corrections).items():
        for entry in entries:
            if not isinstance(entry, ToolCorrection):
                places[f"{kind} {dumps(astuple(entry)[1:])}"] = entry.place
            elif entry.name:
                places[f"{kind} {dumps([entry.tool, entry.name])}"] = entry.place
    return places


def _place_of_secret(twin: TwinFile, redactor: Redactor) -> str | None:
    """A short secret is a part of some digest or of some number of ours by chance, so those are passed over."""
    for index, row in enumerate(twin.model.rows):
        if redactor.value(row.fields) != row.fields:
            return pointer_of(("model", "rows", index))
    for place, leaf in leaves(to_json(twin, TwinFile)):
        is_recorded = place[0] in ("model", "manifest") or not {"targets", "headers"}.isdisjoint(place[1:4])
        if is_recorded and type(leaf) is str and redactor.value(leaf) != leaf:
            return pointer_of(place)
    return None
