"""Learn a stand-in for a web application from recordings, and measure how faithful it is.

The names in `__all__` are the public API. Each is imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from truetwin.api.comparing import compare, diff, suggest
    from truetwin.api.logs import recompute, replay
    from truetwin.errors import InputError, RunError, TruetwinError
    from truetwin.messages.report import ProbeReport, Recomputation, Report, StepResult, Suggestion
    from truetwin.messages.verdicts import Difference

__all__ = [
    "Difference",
    "InputError",
    "ProbeReport",
    "Recomputation",
    "Report",
    "RunError",
    "StepResult",
    "Suggestion",
    "TruetwinError",
    "compare",
    "diff",
    "recompute",
    "replay",
    "suggest",
]

_HOMES = ("errors", "messages.verdicts", "messages.report", "api.comparing", "api.logs")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            for home in _HOMES:
                if hasattr(module := import_module(f"truetwin.{home}"), name):
                    return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module 'truetwin' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
