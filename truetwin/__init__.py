"""Learn a stand-in for a web application from recordings, and measure how faithful it is.

The names in `__all__` are the public API. Each is imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from truetwin.actors.stages import (
        Differ as Differ,
        EnvironmentActor as EnvironmentActor,
        IdMapper as IdMapper,
        Loader as Loader,
        Matcher as Matcher,
        Reporter as Reporter,
    )
    from truetwin.adapters.objects import FunctionEnvironment as FunctionEnvironment, WsgiEnvironment as WsgiEnvironment
    from truetwin.api.comparing import Comparison as Comparison, compare as compare, diff as diff, suggest as suggest
    from truetwin.api.exploring import explore as explore
    from truetwin.api.gating import judge as judge
    from truetwin.api.learning import learn as learn, load as load
    from truetwin.api.logs import (
        check_log as check_log,
        diff_logs as diff_logs,
        recompute as recompute,
        replay as replay,
    )
    from truetwin.api.recording import Recorder as Recorder, record as record, scrub as scrub
    from truetwin.api.rerunning import rerun as rerun
    from truetwin.environment.data.entities import Entities as Entities
    from truetwin.environment.seam import Environment as Environment, Session as Session
    from truetwin.episodes.episode import Episode as Episode, Result as Result, Seed as Seed
    from truetwin.episodes.tasks import Task as Task, load_tasks as load_tasks
    from truetwin.episodes.tools import ToolDescription as ToolDescription
    from truetwin.episodes.twin import Twin as Twin
    from truetwin.errors import InputError as InputError, RunError as RunError, TruetwinError as TruetwinError
    from truetwin.messages.calls import Answer as Answer, Call as Call, Refusal as Refusal
    from truetwin.messages.episodes import (
        Changes as Changes,
        Entity as Entity,
        Failure as Failure,
        FieldChange as FieldChange,
        Grade as Grade,
        TaskCheck as TaskCheck,
    )
    from truetwin.messages.events import Event as Event, StepCompared as StepCompared
    from truetwin.messages.exploring import Exploration as Exploration
    from truetwin.messages.gate import Verdict as Verdict
    from truetwin.messages.http import Body as Body, Exchange as Exchange, Request as Request, Response as Response
    from truetwin.messages.report import (
        ProbeReport as ProbeReport,
        Recomputation as Recomputation,
        Report as Report,
        StepResult as StepResult,
        Suggestion as Suggestion,
    )
    from truetwin.messages.results import LogCheck as LogCheck, LogDiff as LogDiff
    from truetwin.messages.verdicts import Difference as Difference

_HOMES = {
    "api.exploring": ("explore",),
    "messages.exploring": ("Exploration",),
    "actors.stages": ("Differ", "EnvironmentActor", "IdMapper", "Loader", "Matcher", "Reporter"),
    "adapters.objects": ("FunctionEnvironment", "WsgiEnvironment"),
    "api.comparing": ("Comparison", "compare", "diff", "suggest"),
    "api.gating": ("judge",),
    "api.logs": ("check_log", "diff_logs", "recompute", "replay"),
    "api.recording": ("Recorder", "record", "scrub"),
    "api.rerunning": ("rerun",),
    "environment.seam": ("Environment", "Session"),
    "api.learning": ("learn", "load"),
    "environment.data.entities": ("Entities",),
    "episodes.episode": ("Episode", "Result", "Seed"),
    "episodes.tasks": ("Task", "load_tasks"),
    "episodes.tools": ("ToolDescription",),
    "episodes.twin": ("Twin",),
    "messages.episodes": ("Changes", "Entity", "Failure", "FieldChange", "Grade", "TaskCheck"),
    "errors": ("InputError", "RunError", "TruetwinError"),
    "messages.calls": ("Answer", "Call", "Refusal"),
    "messages.events": ("Event", "StepCompared"),
    "messages.gate": ("Verdict",),
    "messages.http": ("Body", "Exchange", "Request", "Response"),
    "messages.results": ("LogCheck", "LogDiff"),
    "messages.report": ("ProbeReport", "Recomputation", "Report", "StepResult", "Suggestion"),
    "messages.verdicts": ("Difference",),
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"truetwin.{home}"), name))
        raise AttributeError(f"module 'truetwin' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
