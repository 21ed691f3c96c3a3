"""What two aligned requests sent, value by value."""

from functools import cached_property
from typing import TypeAlias

from truetwin.messages.http import Request
from truetwin.values.jsonvalue import CONTAINERS, Json, well_formed
from truetwin.values.names import id_text
from truetwin.values.urls import decoded_segments, query_pairs

Sent: TypeAlias = tuple[str, Json, Json]
"""A name, and the values that the two requests have under it."""


def named_values(live: Request, env: Request) -> list[Sent]:
    """Each value that both have in one place of their queries or bodies."""
    sent: list[Sent] = []
    if live.query:
        query = dict(query_pairs(env.query))
        for name, value in query_pairs(live.query):
            sent += [(name, *pair) for pair in zip(value.split(","), query.get(name, value).split(","), strict=False)]
    if live.body.kind == "json":
        _add_scalars(sent, "", live.body.value, env.body.value)
    return sent


def _add_scalars(sent: list[Sent], name: str, live: Json, env: Json) -> None:
    if type(live) is dict and type(env) is dict:
        for inner, value in live.items():
            if inner in env:
                _add_scalars(sent, well_formed(inner), value, env[inner])
    elif type(live) is list and type(env) is list:
        for ours, theirs in zip(live, env, strict=False):
            _add_scalars(sent, name, ours, theirs)
    elif type(live) not in CONTAINERS and type(env) not in CONTAINERS:
        sent.append((name, live, env))


class Asked:
    """For each value that the live request sent, in its path too, what the environment's had in its place."""

    def __init__(self, live: Request, env: Request) -> None:
        self._live, self._env = live, env

    def instead_of(self, value: str) -> set[str] | None:
        return self._values.get(value)

    @cached_property
    def _values(self) -> dict[str, set[str]]:
        pairs = list(zip(decoded_segments(self._live.path), decoded_segments(self._env.path), strict=False))
        pairs += [(id_text(live) or "", id_text(env) or "") for _, live, env in named_values(self._live, self._env)]
        values: dict[str, set[str]] = {}
        for ours, theirs in pairs:
            if ours and theirs:
                values.setdefault(ours, set()).add(theirs)
        return values
