"""From a capture file to its environment."""

from functools import cached_property
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from truetwin.actors.base import Setup
from truetwin.api.configuration import Also, Keywords, load_options, paths_of
from truetwin.api.joining import joined, read_captures
from truetwin.api.overriding import load_overrides
from truetwin.captures.folders import title_of
from truetwin.captures.loading import CaptureFile, sharing_secrets
from truetwin.comparison.hints import hints_of
from truetwin.comparison.survey import survey_of
from truetwin.environment.derivations import advice_of, derivations_of
from truetwin.environment.learned import LearnedEnvironment
from truetwin.environment.learning import learn as learn_model
from truetwin.environment.model import Model
from truetwin.environment.nearest import NearestRecordingEnvironment
from truetwin.environment.overriding.applying import overridden_manifest, overridden_model
from truetwin.environment.overriding.environment import OverriddenEnvironment
from truetwin.environment.replay import ReplayEnvironment
from truetwin.environment.seam import Environment
from truetwin.episodes.service import Service
from truetwin.episodes.twin import Twin
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.messages.corrections import NO_CORRECTIONS
from truetwin.messages.events import LOG_FORMAT, LOG_VERSION, EnvironmentInfo, OverridesInfo, RunOpened
from truetwin.messages.manifest import DEFAULT_TEMPLATE_RULES, Manifest, Tool
from truetwin.messages.options import Options
from truetwin.surface.manifest import build_manifest
from truetwin.surface.router import Router
from truetwin.values.urls import is_anonymous


def learn(capture: StrPath, *, also: Also = (), evidence: StrPath | None = None, **keywords: Unpack[Keywords]) -> Twin:
    """The twin of a capture, for episodes in this process."""
    return Capture(capture, load_options(keywords), evidence, also=also).twin()


class Capture:
    """A capture with its tools, and the model that is learned from it on first use."""

    def __init__(
        self,
        source: StrPath | CaptureFile,
        options: Options | None = None,
        evidence: StrPath | None = None,
        by_spelling_alone: bool = False,
        also: Also = (),
    ) -> None:
        """With `evidence`, the source is a manifest of that capture. `recording` joins the source and `also`."""
        self.options = options or Options()
        self.overrides = load_overrides(self.options)
        self._corrections = self.overrides.corrections if self.overrides else NO_CORRECTIONS
        self.path = Path(evidence or (source.path if isinstance(source, CaptureFile) else source))
        self.manifest_evidence_id: str | None = None
        others = paths_of(also)
        if evidence is not None and others:
            raise InputError("A manifest has the tools of one capture. Give --evidence or --also, and not both.")
        if evidence is not None:
            file = source if isinstance(source, CaptureFile) else CaptureFile(source, self.options)
            recorded = CaptureFile(evidence, self.options)
            self.recording, self.probe_options = recorded.recording(), sharing_secrets([recorded], self.options)
            self.recordings, self._removed_names = [self.recording], recorded.removed_names()
            self.learned_manifest, self.manifest_evidence_id = self._given_manifest(file)
            return
        files, self.recordings = read_captures([source, *others], self.options)
        self._removed_names = {name for read in files for name in read.removed_names()}
        self.recording, rules = joined(self.recordings), self.options.template_rules
        self.probe_options = sharing_secrets(files, self.options)
        """For reading a probe, which must not show the capture's secrets either."""
        # Evidence goes back to REA, which knows only the rules that go by spelling.
        exact = rules is None and (by_spelling_alone or self.recording.evidence_id)
        self.learned_manifest = build_manifest(
            self.recording, DEFAULT_TEMPLATE_RULES if exact else rules, self._corrections
        )
        self.probe_options = replace(self.probe_options, origin=self.options.origin or self.manifest.origin)

    def _given_manifest(self, file: CaptureFile) -> tuple[Manifest, str]:
        from truetwin.captures.evidence import read_manifest

        with file.explained():
            manifest, own_id, parent_id = read_manifest(file.document)
            if parent_id != self.recording.evidence_id:
                given = self.recording.evidence_id or "no Evidence, and has no id"
                raise InputError(
                    f"is a manifest of the capture {parent_id}, but {self.path} is {given}. Give its own capture."
                )
            if self.options.template_rules is not None:
                raise InputError("is a manifest, and already has its tools. Leave out --template-rule.")
        if self._corrections.templates or any(entry.name for entry in self._corrections.tools):
            raise InputError(
                f"{file.path}: is a manifest, whose routes and names overrides cannot change. Give its capture."
            )
        paths = {exchange.ordinal: exchange.request.path for exchange in self.recording.exchanges}

        def held(tool: Tool) -> tuple[int, ...]:
            return tuple(
                it for it in tool.record_ordinals if paths.get(it, "").count("/") == tool.path_template.count("/")
            )

        return replace(
            manifest, tools=tuple(replace(it, record_ordinals=held(it)) for it in manifest.tools if held(it))
        ), own_id

    @cached_property
    def learned_model(self) -> Model:
        """With the overrides' corrections, and none of their code."""
        return learn_model(self.recording, self.learned_manifest, self._corrections)

    @cached_property
    def manifest(self) -> Manifest:
        return overridden_manifest(self.learned_manifest, self.overrides) if self.overrides else self.learned_manifest

    @cached_property
    def title(self) -> str:
        """For people. The manifest's name, which verdicts and Evidence hold, does not change when the file is moved."""
        if not is_anonymous(self.manifest.origin) or self.recording.evidence_id:
            return self.manifest.name
        return title_of(self.path, self.probe_options.sensitive_values) or self.manifest.name

    @cached_property
    def model(self) -> Model:
        return (
            overridden_model(self.learned_model, self.manifest, self.overrides)
            if self.overrides
            else self.learned_model
        )

    def environment(self) -> LearnedEnvironment | ReplayEnvironment:
        if self.options.replay_only:
            return ReplayEnvironment(self.recording, self.manifest)
        kind = OverriddenEnvironment if self.overrides else LearnedEnvironment
        return kind(self.model, self.recording, self.options.conservative)

    def twin(self, name: str | None = None) -> Twin:
        return Twin(Service(name or self.title, self.recording, self.manifest, self.environment()))

    def setup(self, supplied: Environment | None = None) -> Setup:
        """What a comparison starts from."""
        environment = supplied
        if environment is None and self.options.nearest_recording and not self.options.replay_only:
            environment = NearestRecordingEnvironment(self.model, self.recording, self.manifest)
        return replace(self.bare_setup(bool(supplied)), environment=environment or self.environment())

    def bare_setup(self, supplied: bool) -> Setup:
        """A setup that has no environment yet. The hints are the capture's, whatever the environment."""
        recording, options = self.recording, self.probe_options
        own = [exchange for exchange in recording.exchanges if exchange.request.origin == self.manifest.origin]
        hints = replace(hints_of(own, self.manifest), survey=survey_of(own))
        hints = replace(hints, removed_names=tuple(sorted(self._removed_names)))
        ids = self.manifest_evidence_id, recording.evidence_id
        info = EnvironmentInfo(self.title, *ids, "served", "learned", recording.sha256, recording.warnings)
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
