"""The one seam through which every environment is measured."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from truetwin.messages.calls import Call, Outcome, ToolInputs
from truetwin.messages.http import Request


class Session(ABC):
    """One episode, which starts from the environment's initial state."""

    @abstractmethod
    def answer(self, call: Call) -> Outcome: ...

    def answer_without_tool(self, request: Request) -> Outcome | None:
        """For a request that none of the environment's tools matches."""
        return None

    def close(self) -> None:  # noqa: B027 - most sessions hold nothing to release
        """Release what the session holds."""


class Environment(ABC):
    """A stand-in for an application."""

    tools: Mapping[str, ToolInputs] | None = None
    """The tools that it offers, by name; None if it speaks HTTP, and takes every request as it is."""

    shared_state: bool = False
    """Whether all sessions act on one state, so that probes must run in turn."""

    def ignores(self, tool: str, query_name: str) -> bool:
        """Whether the name asks for nothing, so that it is taken out of a call, and reported. `tool` may be empty."""
        return False

    @abstractmethod
    def open(self) -> Session:
        """A fresh, reset session."""
