"""The walk over two JSON values. A rule set decides how members and items pair, and which scalars agree."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from truetwin.comparison.findings import Findings
from truetwin.comparison.pairing import Pairing
from truetwin.values.jsonvalue import Json, is_scalar
from truetwin.values.pointers import ABSENT, Place


class Walk(ABC):
    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    @abstractmethod
    def pair_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> Mapping[str, str]:
        """The environment's key for each live key that is a renamed id."""

    @abstractmethod
    def pair_items(self, live: list[Json], env: list[Json], place: Place) -> Pairing: ...

    @abstractmethod
    def compare_scalars(self, live: Json, env: Json, place: Place) -> None: ...

    def compare(self, live: Json, env: Json, place: Place = ()) -> None:
        if type(live) is dict and type(env) is dict:
            self._compare_objects(live, env, place)
        elif type(live) is list and type(env) is list:
            self._compare_arrays(live, env, place)
        elif is_scalar(live) and is_scalar(env):
            self.compare_scalars(live, env, place)
        else:
            self.findings.differ("value", place, live, env)

    def _compare_objects(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        renamed = self.pair_members(live, env, place)
        taken = set(renamed.values())
        seen = set()
        for name, value in live.items():
            key = renamed.get(name, name)
            other = ABSENT if name in taken and name not in renamed else env.get(key, ABSENT)
            if other is ABSENT:
                self.findings.differ("missing-field", (*place, name), live=value)
                continue
            seen.add(key)
            if key != name:
                self.findings.accept("ids")
            self.compare(value, other, (*place, name))
        if len(seen) < len(env):
            for key, other in env.items():
                if key not in seen:
                    self.findings.differ("extra-field", (*place, key), env=other)

    def _compare_arrays(self, live: list[Json], env: list[Json], place: Place) -> None:
        pairs, reordered = self.pair_items(live, env, place)
        if not len(pairs) == len(live) == len(env):
            self.findings.remark("length", place, f"{len(live)} items", f"{len(env)} items ({len(pairs)} paired)")
        if reordered:
            self.findings.remark("order", place)
        for ours, theirs in pairs:
            self.compare(live[ours], env[theirs], (*place, ours))
