"""When two clocks that differ are the same moment in the lives of their two recordings."""

from typing import Literal, NamedTuple

from truetwin.comparison.extended.knowledge import Knowledge
from truetwin.values.clocks import SECOND, Clock, is_padded, same_instant
from truetwin.values.names import words_of

BEFORE = 24 * 3600 * SECOND
"""Seeded data is stamped some time before its recording starts."""
AFTER = 600 * SECOND
DRIFT = 60 * SECOND
MAX_TRIMMED_DIGITS = 2
YEAR = 366 * 24 * 3600 * SECOND
MAX_YEARS, MAX_EPOCH_YEARS = 10, 1
"""How far from its call a clock may have been reckoned. A bare number is less surely a clock."""

_BOOKKEEPING = frozenset({"created", "updated", "modified", "inserted", "changed", "creation", "ctime", "mtime"})


def _is_near(instant: int, period: tuple[int, int | None] | None) -> bool:
    return period is not None and period[0] - BEFORE <= instant and (period[1] is None or instant <= period[1] + AFTER)


class Periods(NamedTuple):
    """When each side was recorded. A running environment has no end."""

    live: tuple[int, int] | None
    env: tuple[int, int | None] | None

    def are_near(self, live: Clock, env: Clock) -> bool:
        return _is_near(live.instant, self.live) and _is_near(env.instant, self.env)

    def are_equally_far(self, live: Clock, env: Clock) -> bool:
        """As two expiries are, each thirty days after its own call."""
        if not self.live or not self.env or self.env[1] is None:
            return False
        if abs(live.instant - self.live[0]) > YEAR * (MAX_YEARS if live.separator else MAX_EPOCH_YEARS):
            return False
        low, high = self.env[0] - self.live[1], self.env[1] - self.live[0]
        return low - DRIFT <= env.instant - live.instant <= high + DRIFT

    def is_during(self, live: Clock) -> bool:
        return self.live is None or self.live[0] - DRIFT <= live.instant <= self.live[1] + AFTER

    def are_past(self, live: Clock, env: Clock) -> bool:
        return all(at is None or it.instant <= at[0] for it, at in ((live, self.live), (env, self.env)))


Verdict = Literal["clock", "trimmed-clock", "clock-format", "value"]


def judge_clocks(live: Clock, env: Clock, name: str, periods: Periods, known: Knowledge) -> Verdict:
    sent = _sent_for(live, name, periods, known)
    if sent:
        related = str(env.instant // SECOND) in sent and (
            env.instant // SECOND != live.instant // SECOND or same_instant(live, env) or str(env.instant) in sent
        )
    elif not live.separator:
        related = periods.are_near(live, env) or (_is_bookkeeping(name) and periods.are_past(live, env))
        related = related or periods.are_equally_far(live, env)
    else:
        related = live.instant == env.instant or periods.are_near(live, env) or periods.live is None
        related = related or periods.are_equally_far(live, env)
        related = related or (_is_bookkeeping(name) and periods.are_past(live, env))
    if live.is_spelled_like(env):
        return "clock" if related else "value"
    if related and _is_trimmed(live, env, name, known):
        return "trimmed-clock"
    return "clock-format" if live.separator or env.separator or related else "value"


def _sent_for(live: Clock, name: str, periods: Periods, known: Knowledge) -> dict[str, None]:
    """The seconds that the other client sent for this clock. Under another name, one of now may be the server's own."""
    sent = known.fact("sent-clock", f"{name} {live.instant // SECOND}")
    if sent or periods.is_during(live) or _is_bookkeeping(name):
        return sent
    return known.fact("sent-clock", f" {live.instant // SECOND}")


def was_sent_otherwise(clock: Clock, name: str, known: Knowledge) -> bool:
    """Whether only the live client sent this clock, so that the other side should not have it."""
    sent = known.fact("sent-clock", f"{name} {clock.instant // SECOND}")
    return bool(sent) and str(clock.instant // SECOND) not in sent


def _is_bookkeeping(name: str) -> bool:
    return not _BOOKKEEPING.isdisjoint(words_of(name))


def _is_trimmed(live: Clock, env: Clock, name: str, known: Knowledge) -> bool:
    """Only the widths differ, and neither these two nor the live recording show the field padded with zeros."""
    if not live.separator or not live.is_spelled_like(env, any_width=True):
        return False
    widths = known.fact("clock-width", name)
    if is_padded(live) or is_padded(env) or "padded" in widths:
        return False
    # A whole run of zeros is too rare to assume, unless the live side has shown that its width varies.
    return abs(live.digits - env.digits) <= MAX_TRIMMED_DIGITS or len(widths) > 1
