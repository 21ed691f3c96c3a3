"""From a capture file to its environment."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from truetwin.actors.base import Setup
from truetwin.api.configuration import Options
from truetwin.captures.loading import load_recording
from truetwin.comparison.survey import survey_of
from truetwin.environment.hints import hints_of
from truetwin.environment.learned import LearnedEnvironment
from truetwin.environment.learning import learn
from truetwin.environment.model import Model
from truetwin.environment.replay import ReplayEnvironment
from truetwin.files import StrPath
from truetwin.messages.events import LOG_FORMAT, LOG_VERSION, EnvironmentInfo, RunOpened
from truetwin.surface.manifest import build_manifest
from truetwin.surface.router import Router


class Capture:
    """A capture with its tools, and the model that is learned from it on first use."""

    def __init__(self, path: StrPath, template_rules: Sequence[str] | None = None) -> None:
        self.recording = load_recording(path)
        self.manifest = build_manifest(self.recording, template_rules)

    @cached_property
    def model(self) -> Model:
        return learn(self.recording, self.manifest)

    def environment(self, replay_only: bool, conservative: bool = False) -> LearnedEnvironment | ReplayEnvironment:
        if replay_only:
            return ReplayEnvironment(self.recording, self.manifest)
        return LearnedEnvironment(self.recording, self.manifest, self.model, conservative)

    def setup(self, options: Options) -> Setup:
        """What a comparison with this capture's environment starts from."""
        recording, hints = self.recording, hints_of(self.model)
        hints = replace(
            hints, survey=survey_of([it for it in recording.exchanges if it.request.origin == self.manifest.origin])
        )
        info = EnvironmentInfo(
            self.manifest.name, None, None, "served", "learned", recording.sha256, recording.warnings
        )
        if options.replay_only:
            info, hints = replace(info, state="replay-only", kind="replay"), replace(hints, held_ids=())
        opened = RunOpened(LOG_FORMAT, LOG_VERSION, options.comparison_rules(), info, hints)
        return Setup(opened, Router(self.manifest.tools), self.environment(options.replay_only, options.conservative))
