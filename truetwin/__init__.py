"""Learn a stand-in for a web application from recordings, and measure how faithful it is.

The names in `__all__` are the public API. Each is imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from truetwin.actors.stages import Differ, EnvironmentActor, IdMapper, Loader, Matcher, Reporter
    from truetwin.adapters.function import FunctionEnvironment
    from truetwin.adapters.wsgi import WsgiEnvironment
    from truetwin.api.comparing import compare, diff, suggest
    from truetwin.api.embedding import Comparison
    from truetwin.api.gating import judge
    from truetwin.api.learning import learn, load
    from truetwin.api.log_evidence import check_log, diff_logs
    from truetwin.api.logs import recompute, replay
    from truetwin.api.recording import Recorder, record
    from truetwin.api.rerunning import rerun
    from truetwin.api.scrubbing import scrub
    from truetwin.environment.entities import Entities
    from truetwin.environment.seam import Environment, Session
    from truetwin.episodes.episode import Episode, Result, Seed
    from truetwin.episodes.tasks import Task, load_tasks
    from truetwin.episodes.tools import ToolDescription
    from truetwin.episodes.twin import Twin
    from truetwin.errors import InputError, RunError, TruetwinError
    from truetwin.messages.calls import Answer, Call, Refusal
    from truetwin.messages.episodes import Changes, Entity, FieldChange
    from truetwin.messages.events import Event, StepCompared
    from truetwin.messages.gate import Verdict
    from truetwin.messages.http import Body, Exchange, Request, Response
    from truetwin.messages.log_evidence import LogCheck, LogDiff
    from truetwin.messages.report import ProbeReport, Recomputation, Report, StepResult, Suggestion
    from truetwin.messages.tasks import Failure, Grade, TaskCheck
    from truetwin.messages.verdicts import Difference

_HOMES = {
    "actors.stages": ("Differ", "EnvironmentActor", "IdMapper", "Loader", "Matcher", "Reporter"),
    "adapters.function": ("FunctionEnvironment",),
    "adapters.wsgi": ("WsgiEnvironment",),
    "api.comparing": ("compare", "diff", "suggest"),
    "api.embedding": ("Comparison",),
    "api.log_evidence": ("check_log", "diff_logs"),
    "api.gating": ("judge",),
    "api.logs": ("recompute", "replay"),
    "api.recording": ("Recorder", "record"),
    "api.rerunning": ("rerun",),
    "api.scrubbing": ("scrub",),
    "environment.seam": ("Environment", "Session"),
    "api.learning": ("learn", "load"),
    "environment.entities": ("Entities",),
    "episodes.episode": ("Episode", "Result", "Seed"),
    "episodes.tasks": ("Task", "load_tasks"),
    "episodes.tools": ("ToolDescription",),
    "episodes.twin": ("Twin",),
    "messages.episodes": ("Changes", "Entity", "FieldChange"),
    "errors": ("InputError", "RunError", "TruetwinError"),
    "messages.calls": ("Answer", "Call", "Refusal"),
    "messages.events": ("Event", "StepCompared"),
    "messages.gate": ("Verdict",),
    "messages.http": ("Body", "Exchange", "Request", "Response"),
    "messages.log_evidence": ("LogCheck", "LogDiff"),
    "messages.report": ("ProbeReport", "Recomputation", "Report", "StepResult", "Suggestion"),
    "messages.tasks": ("Failure", "Grade", "TaskCheck"),
    "messages.verdicts": ("Difference",),
}

__all__ = [
    "Answer",
    "Body",
    "Call",
    "Changes",
    "Comparison",
    "Differ",
    "Difference",
    "Entities",
    "Entity",
    "Environment",
    "EnvironmentActor",
    "Episode",
    "Event",
    "Exchange",
    "Failure",
    "FieldChange",
    "FunctionEnvironment",
    "Grade",
    "IdMapper",
    "InputError",
    "Loader",
    "LogCheck",
    "LogDiff",
    "Matcher",
    "ProbeReport",
    "Recomputation",
    "Recorder",
    "Refusal",
    "Report",
    "Reporter",
    "Request",
    "Response",
    "Result",
    "RunError",
    "Seed",
    "Session",
    "StepCompared",
    "StepResult",
    "Suggestion",
    "Task",
    "TaskCheck",
    "ToolDescription",
    "TruetwinError",
    "Twin",
    "Verdict",
    "WsgiEnvironment",
    "check_log",
    "compare",
    "diff",
    "diff_logs",
    "judge",
    "learn",
    "load",
    "load_tasks",
    "recompute",
    "record",
    "replay",
    "rerun",
    "scrub",
    "suggest",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"truetwin.{home}"), name))
        raise AttributeError(f"module 'truetwin' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
