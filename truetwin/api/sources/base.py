"""What every job takes from a capture, or from the twin's file that was learned from one."""

import re
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from truetwin.actors.base import Setup
from truetwin.adapters.guarded import Served
from truetwin.environment.inspection.derivations import advice_of, derivations_of
from truetwin.environment.learned import LearnedEnvironment
from truetwin.environment.model import Model
from truetwin.environment.nearest import NearestRecordingEnvironment
from truetwin.environment.overriding.applying import overridden_manifest, overridden_model
from truetwin.environment.overriding.declarations import Overrides
from truetwin.environment.overriding.environment import OverriddenEnvironment
from truetwin.environment.recorded import RecordedFacts
from truetwin.environment.replay import ReplayEnvironment
from truetwin.environment.seam import Environment
from truetwin.episodes.service import Service, Traffic
from truetwin.episodes.twin import Twin
from truetwin.errors import InputError
from truetwin.files import decoded_text, reading
from truetwin.gate.evidence import GateFacts
from truetwin.messages.base import Frozen
from truetwin.messages.events import LOG_FORMAT, LOG_VERSION, EnvironmentInfo, OverridesInfo, RunOpened
from truetwin.messages.hints import Hints
from truetwin.messages.http import Recording
from truetwin.messages.manifest import Manifest
from truetwin.messages.options import NO_CORRECTIONS, Options
from truetwin.surface.router import Router


class CaptureInfo(Frozen, frozen=True):
    file: str
    format: str
    sha256: str


class Provenance(Frozen, frozen=True):
    """What a twin was learned from."""

    title: str
    """For people. The manifest's name, which verdicts and Evidence hold, does not change when the file is moved."""
    captures: tuple[CaptureInfo, ...]
    sha256: str
    """Of them all."""
    evidence_id: str | None = None
    manifest_evidence_id: str | None = None
    warnings: tuple[str, ...] = ()


class TwinSource(ABC):
    """What is `learned_` has the overrides' corrections, and none of their code."""

    provenance: Provenance
    learned_manifest: Manifest
    learned_model: Model
    recorded_facts: RecordedFacts
    traffic: Traffic
    hints: Hints
    gate_facts: GateFacts
    probe_options: Options
    """For reading a probe, which must not show the capture's secrets either."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path, options
        self.overrides = _load_overrides(options)
        self.corrections = self.overrides.corrections if self.overrides else NO_CORRECTIONS

    @abstractmethod
    def recording_for(self, need: str) -> Recording:
        """`need` names the option that asks for it, for the error if there is none."""

    @cached_property
    def manifest(self) -> Manifest:
        return overridden_manifest(self.learned_manifest, self.overrides) if self.overrides else self.learned_manifest

    @cached_property
    def model(self) -> Model:
        learned = self.learned_model
        return overridden_model(learned, self.manifest, self.overrides) if self.overrides else learned

    def environment(self) -> LearnedEnvironment | ReplayEnvironment:
        if self.options.replay_only:
            return ReplayEnvironment(self.recording_for("--replay-only"), self.manifest)
        kind = OverriddenEnvironment if self.overrides else LearnedEnvironment
        return kind(self.model, self.recorded_facts, self.options.conservative)

    def twin(self, name: str | None = None, supplied: Environment | None = None) -> Twin:
        served = supplied and Served(supplied, self.manifest.origin)
        service = Service(name or self.provenance.title, self.traffic, self.manifest, self.environment(), served)
        # A twin may be pickled, so it is not told the capture's secrets. No answer of its own has them.
        return Twin(service, replace(self.options, redact=self.probe_options.redact))

    def setup(self, supplied: Environment | None = None) -> Setup:
        """What a comparison starts from."""
        environment = supplied
        if environment is None and self.options.nearest_recording and not self.options.replay_only:
            replay = ReplayEnvironment(self.recording_for("nearest-recording"), self.manifest)
            environment = NearestRecordingEnvironment(LearnedEnvironment(self.model, self.recorded_facts), replay)
        return replace(self.bare_setup(bool(supplied)), environment=environment or self.environment())

    def bare_setup(self, supplied: bool) -> Setup:
        """A setup that has no environment yet. The hints are the capture's, whatever the environment."""
        origin, options, hints = self.provenance, self.probe_options, self.hints
        ids = origin.manifest_evidence_id, origin.evidence_id
        info = EnvironmentInfo(origin.title, *ids, "served", "learned", origin.sha256, origin.warnings)
        if options.replay_only:
            info, hints = replace(info, state="replay-only", kind="replay"), replace(hints, held_ids=())
        if supplied:
            info = replace(info, kind="supplied")
        if self.overrides:
            info = replace(info, overrides=OverridesInfo(self.overrides.name, self.overrides.sha256))
        opened = RunOpened(LOG_FORMAT, LOG_VERSION, options.comparison_rules, info, hints)
        if info.kind == "learned":
            opened = replace(
                opened, advice=advice_of(self.model), derivations=derivations_of(self.model, options.conservative)
            )
        return Setup(opened, options, Router(self.manifest.tools, self.manifest.dialects))


def _load_overrides(options: Options) -> Overrides | None:
    """It runs the file that the user has named. Nothing else in the package reads one."""
    if not options.overrides:
        return None
    if options.replay_only or options.nearest_recording:
        raise InputError("Overrides change the learned environment, and not a replay. Add `--overrides none`.")
    with reading(options.overrides) as file:
        data = file.read()
    try:
        # With one kind of line end, so that a checkout on another system has the same digest.
        source = re.sub(r"\r\n?", "\n", decoded_text(data))
    except UnicodeError:
        raise InputError(f"{options.overrides}: is not UTF-8 text. Save it as UTF-8.") from None
    path = Path(options.overrides).absolute()
    return Overrides(path.name, source, str(path))
