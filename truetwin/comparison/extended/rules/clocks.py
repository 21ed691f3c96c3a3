"""When two clocks that differ are the same moment in the lives of their two applications."""

from collections.abc import Hashable
from typing import Literal, NamedTuple, TypeAlias

from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.rules.evidence import Evidence
from truetwin.comparison.extended.rules.knowledge import Knowledge
from truetwin.messages.verdicts import Lesson
from truetwin.values.clocks import SECOND, Clock, is_padded, same_instant
from truetwin.values.moments import DATE_ONLY

MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 366 * DAY

JITTER = 2 * SECOND
"""Between a call's start and the stamp that it makes, with rounding."""
DRIFT = MINUTE
"""Two runs of one script, and a server's and a recorder's clocks, are about this far apart."""
SEEDING = DAY
"""Seeded data is stamped some time before its recording starts."""
SLOWEST_STEP = 10 * MINUTE
MAX_WALL_CLOCK_LEAD = 5 * YEAR
"""How long after its capture an environment that runs on the wall clock is taken to be asked."""
MAX_AGE_RATIO = 2
"""Between the ages of two stamps that are older than a day, and so were not made by seeding just now."""
_ZONE_STEP, _MAX_ZONE = 15 * MINUTE, 14 * HOUR
_SEEDING_SHARE = 20
"""A clock far ahead that seeding set may be off by this part of its distance, up to an hour."""
MAX_TRIMMED_DIGITS = 2

ClockVerdict: TypeAlias = Literal["clock", "trimmed-clock", "clock-format", "value"]


class Timeframe(NamedTuple):
    """One side's time at a step."""

    start: int
    """Of its recording. Seeded data is older."""
    first: int
    """Of this probe's first call."""
    now: int
    """The earliest that this call can have been made."""
    latest: int
    """The latest that it can have been answered."""


def is_round(clock: Clock) -> bool:
    """People choose whole minutes. A server stamps one by chance only once in sixty times, or never."""
    return clock.instant % MINUTE == 0 and "minute" not in clock.separator


def _is_local(clock: Clock) -> bool:
    return bool(clock.separator) and not clock.zone and clock.separator != DATE_ONLY


def zone_shown_by(clock: Clock, name: str, started: int | None) -> int | None:
    """The server's offset from UTC, if this is a stamp with no zone that the call made."""
    if started is None or not _is_local(clock) or not words.names_bookkeeping(name):
        return None
    offset = round((clock.instant - started) / _ZONE_STEP) * _ZONE_STEP
    return offset if abs(offset) <= _MAX_ZONE and abs(clock.instant - started - offset) <= JITTER else None


def _resolution(*clocks: Clock) -> int:
    """By the values, since a format with milliseconds may only ever show `.000`."""
    if "minute" in clocks[0].separator:
        return MINUTE
    return SECOND if all(clock.instant % SECOND == 0 for clock in clocks) else 0


class ClockRules:
    """For one step. `timeframes` are those that the environment may run on: one in a diff, else the capture's and its own."""

    def __init__(
        self,
        evidence: Evidence,
        known: Knowledge,
        live: Timeframe | None,
        timeframes: list[Timeframe],
        zone: int | None,
        is_write: bool,
    ) -> None:
        self._evidence = evidence
        self._known = known
        self.live = live
        self.timeframes = timeframes
        self._zone = zone
        self._is_write = is_write
        self._may_run_on_the_wall_clock = not evidence.other_is_judged and not known.fact("now", "")

    def instant_of(self, clock: Clock) -> int:
        return clock.instant - (self._zone or 0) if _is_local(clock) else clock.instant

    def verdict(self, name: str, live: Clock, env: Clock) -> ClockVerdict:
        return self.by_spelling(name, live, env, self._are_related(name, live, env))

    def by_spelling(self, name: str, live: Clock, env: Clock, is_related: bool) -> ClockVerdict:
        if live.is_spelled_like(env):
            return "clock" if is_related else "value"
        if is_related and self._is_trimmed(name, live, env):
            return "trimmed-clock"
        return "clock-format" if live.separator or env.separator or is_related else "value"

    def _is_trimmed(self, name: str, live: Clock, env: Clock) -> bool:
        """Only the widths differ, and neither these two nor the live recording show the field padded with zeros."""
        if not live.separator or not live.is_spelled_like(env, any_width=True):
            return False
        widths = self._known.fact("clock-width", name)
        if is_padded(live) or is_padded(env) or "padded" in widths:
            return False
        # A whole run of zeros is too rare to assume, unless the live side has shown that its width varies.
        return abs(live.digits - env.digits) <= MAX_TRIMMED_DIGITS or len(widths) > 1

    def sent_for(self, name: str, live: Clock) -> dict[str, None]:
        """The seconds that the other client sent for this clock. Under another name, one of now may be the server's own."""
        sent = self._known.fact("sent-clock", f"{name} {live.instant // SECOND}")
        if sent or words.names_bookkeeping(name) or self._is_during(live):
            return sent
        return self._known.fact("sent-clock", f" {live.instant // SECOND}")

    def _is_during(self, clock: Clock) -> bool:
        return self.live is None or self.live.start - DRIFT <= self.instant_of(clock) <= self.live.latest + DRIFT

    def _are_related(self, name: str, live: Clock, env: Clock) -> bool:
        if sent := self.sent_for(name, live):
            is_exact = env.instant // SECOND != live.instant // SECOND or same_instant(live, env)
            return str(env.instant // SECOND) in sent and (is_exact or str(env.instant) in sent)
        if (
            not live.separator
            and not words.names_a_time(name)
            and (words.names_a_quantity(name) or words.is_plural(name))
        ):
            return False
        if live.instant == env.instant:
            return True
        if self.live is None or not self.timeframes:
            return live.separator != DATE_ONLY and (bool(live.separator) or words.names_a_time(name))
        if live.separator == DATE_ONLY:
            is_today = live.instant // DAY == self.live.now // DAY
            return is_today and any(
                line.now // DAY <= env.instant // DAY <= line.latest // DAY for line in self.timeframes
            )
        if is_round(live) and not self._is_during(live) and self._evidence.is_shown_by_both(str(live.instant)):
            return False
        return any(self._keep_their_place(name, live, env, self.live, line) for line in self._possible(name, live, env))

    def _possible(self, name: str, live: Clock, env: Clock) -> list[Timeframe]:
        """Until an environment has shown its time, a stamp, or a span that a write reckons, may be by the wall clock."""
        assert self.live is not None
        distance = self.instant_of(live) - self.live.now
        is_stamp = -HOUR < distance < DRIFT or (distance < 0 and words.names_bookkeeping(name))
        is_span = self._is_write and live.instant % HOUR != 0 and (distance + JITTER) % MINUTE < 2 * JITTER
        now = self.instant_of(env) - distance
        if self._may_run_on_the_wall_clock and (is_stamp or is_span) and self.could_be_now(now):
            return [*self.timeframes, Timeframe(now, now, now, now)]
        return self.timeframes

    def is_env_time(self, instant: int) -> bool:
        """Whether the environment, or its capture, can have answered at this instant."""
        is_in_a_timeframe = any(line.start - DRIFT <= instant <= line.latest + DRIFT for line in self.timeframes)
        return (
            is_in_a_timeframe or not self.timeframes or (self._may_run_on_the_wall_clock and self.could_be_now(instant))
        )

    def could_be_now(self, instant: int) -> bool:
        return 0 <= instant - self.timeframes[0].first + DRIFT <= MAX_WALL_CLOCK_LEAD

    def _keep_their_place(self, name: str, live: Clock, env: Clock, ours: Timeframe, theirs: Timeframe) -> bool:
        """Each lies on the same side of its call, and about as far from it."""
        at, other, unit = self.instant_of(live), self.instant_of(env), _resolution(live)
        if at > ours.latest + (DRIFT if words.names_bookkeeping(name) else JITTER):
            return self._are_equally_ahead(name, live, env, ours, theirs)
        if other > theirs.latest + DRIFT:
            return False
        if at > ours.start + unit:
            return other >= (theirs.now if at >= ours.now else theirs.first) - DRIFT - unit
        if at >= ours.start - unit and self._is_write:
            # In the probe's first second, this write may have stamped it, or seeding.
            return other >= theirs.start - DRIFT - unit
        return self._are_equally_old(name, live, env, ours, theirs)

    def _are_equally_ahead(self, name: str, live: Clock, env: Clock, ours: Timeframe, theirs: Timeframe) -> bool:
        at, other = self.instant_of(live), self.instant_of(env)
        if words.names_bookkeeping(name) and self._zone is None and _is_local(live) and at - ours.now <= _MAX_ZONE:
            # A stamp is never ahead, so this one is in a zone east of UTC that no write has shown.
            return abs((at - ours.start) - (other - theirs.start)) <= HOUR
        slack = DRIFT if is_round(live) else max(DRIFT, min(HOUR, (at - ours.now) // _SEEDING_SHARE))
        is_ahead = other > theirs.now or at - ours.latest < 2 * JITTER
        return is_ahead and _is_as_far(other - at, ours, theirs, slack)

    def _are_equally_old(self, name: str, live: Clock, env: Clock, ours: Timeframe, theirs: Timeframe) -> bool:
        at, other = self.instant_of(live), self.instant_of(env)
        is_as_far, is_stamp = _is_as_far(other - at, ours, theirs, DRIFT), words.names_bookkeeping(name)
        if ours.start - at > YEAR:
            return is_as_far and not is_round(live)
        is_chosen = is_round(live) and is_round(env) and (not is_stamp or live.instant % DAY == 0)
        if is_as_far or is_chosen:
            return is_as_far
        younger, older = sorted((ours.start - at, theirs.start - other))
        if older <= (SEEDING if live.separator or words.names_a_time(name) else HOUR):
            return True
        return is_stamp and older <= min(YEAR, MAX_AGE_RATIO * younger)

    def lesson_of_now(self, live: Clock, env: Clock) -> Lesson | None:
        """What a stamp that this write made says of the environment's time."""
        if self.live is None or not self.timeframes or self._evidence.other_is_judged or not self._is_write:
            return None
        at, now = self.instant_of(live), self.instant_of(env)
        is_fresh = self.live.now - _resolution(live) < at <= self.live.latest + JITTER and live.separator != DATE_ONLY
        # In a probe's first second, a stamp that seeding made looks as fresh, and the environment's is the capture's.
        is_next = now >= self.timeframes[0].first and (
            self._may_run_on_the_wall_clock or now <= self.timeframes[-1].latest
        )
        return Lesson("now", "", str(now)) if is_fresh and is_next and self.could_be_now(now) else None


def _is_as_far(shift: int, ours: Timeframe, theirs: Timeframe, slack: int) -> bool:
    """Whether the shift between two clocks is that between some moment of one recording and some moment of the other."""
    return theirs.start - ours.latest - slack <= shift <= theirs.latest - ours.start + slack


class _LastShown(NamedTuple):
    live: Clock
    env: Clock
    step: int


class ClockHistory:
    """Each entity's clocks as they were last shown, so that one can be seen to move or to stand still."""

    def __init__(self) -> None:
        self._readings: dict[Hashable, _LastShown] = {}
        self._starts: list[tuple[int | None, int | None]] = []

    def begin_step(self, live_start: int | None, env_start: int | None) -> None:
        self._starts.append((live_start, env_start))

    def keep_step(self, clock: Hashable, live: Clock, env: Clock, rules: ClockRules) -> bool:
        """Whether both moved the same way since they were last shown. Only a reading that passes is remembered."""
        step, last = len(self._starts) - 1, self._readings.get(clock)
        if last is not None and last.step < step:
            ours, theirs = _direction(last.live, live), _direction(last.env, env)
            live_start, env_start = self._starts[last.step + 1]
            if ours and not theirs:
                is_excused = _may_hide_a_write(env, live, env_start, rules)
            else:
                is_excused = not ours and theirs > 0 and _may_hide_a_write(live, env, live_start, rules)
            if ours != theirs and not is_excused:
                return False
        self._readings[clock] = _LastShown(live, env, step)
        return True


def _direction(before: Clock, after: Clock) -> int:
    """Two views may show one instant at two precisions."""
    if before.instant == after.instant or (before.digits != after.digits and same_instant(before, after)):
        return 0
    return 1 if after.instant > before.instant else -1


def _may_hide_a_write(still: Clock, moved: Clock, earliest_write: int | None, rules: ClockRules) -> bool:
    """A coarse clock does not move for a second write within its unit."""
    unit = _resolution(still, moved)
    return bool(unit) and (earliest_write is None or rules.instant_of(still) + unit > earliest_write)
