"""Turns readings into the history's entries, and notices when the clock that timed them was wrong."""

import secrets
from datetime import datetime
from typing import NamedTuple

import numpy as np

from breathwise.messages.reports import Reading
from breathwise.status import Activity, Status
from breathwise.storage.history.entries import CONFIRMED, MISSING, TENTHS_PER_BPM, Entries, Run, Situation
from breathwise.storage.history.periods import MINUTE_MS

RESTING_AFTER_MS = 2 * MINUTE_MS
# A smaller change of the clock is not worth a correction, and a shorter wait is only a busy host.
CLOCK_STEP_MS = MINUTE_MS // 2
# Readings that come faster share an entry, so that a short `step_s` costs no more room or time.
SHARED_ENTRY_MS = 5000


class ClockCorrection(NamedTuple):
    """All that `clock` timed, from `since_ms` on, lies `by_ms` later by `new_clock`."""

    clock: int
    since_ms: int
    new_clock: int
    by_ms: int


HistoryUpdate = Run | ClockCorrection


class _UnsavedEntry(NamedTuple):
    """One place in the columns of `Entries`."""

    from_ms: int
    to_ms: int
    signal_ms: int
    situation: int
    rate_tenths: int
    level: int

    def can_take_in(self, later: "_UnsavedEntry") -> bool:
        is_same_minute = self.to_ms // MINUTE_MS == later.to_ms // MINUTE_MS
        has_room = self.signal_ms + later.signal_ms <= SHARED_ENTRY_MS
        return has_room and is_same_minute and self.situation == later.situation


class EntryCollector:
    """Gathers readings into updates, which must be stored in their order."""

    def __init__(self, step_s: float) -> None:
        self._step_ms = round(step_s * 1000)
        self._updates: list[HistoryUpdate] = []
        self._entries: list[_UnsavedEntry] = []
        self._situations: dict[Situation, int] = {}
        self._person: str | None = None
        self._clock = CONFIRMED
        self._clock_since_ms: int | None = None
        self._boot_time_ms = 0
        self._last_ms: int | None = None
        self._undisturbed_ms = 0

    @property
    def is_due(self) -> bool:
        """Whether a run has ended, or one more reading would leave more than a minute unsaved."""
        unsaved_ms = sum(entry.signal_ms for entry in self._entries)
        return bool(self._updates) or unsaved_ms + self._step_ms > MINUTE_MS

    def take_updates(self) -> list[HistoryUpdate]:
        self._end_run()
        updates, self._updates = self._updates, []
        return updates

    def add(self, reading: Reading, boot_time_s: float) -> None:
        """`boot_time_s` is the wall clock less the time since boot. It changes only when the clock is set."""
        if reading.time is None:
            raise ValueError("a reading without a time has no place in the history")
        self._follow_clock(bool(reading.clock_synced), round(boot_time_s * 1000))
        from_ms, to_ms = self._span_until(round(datetime.fromisoformat(reading.time).timestamp() * 1000))
        if from_ms != self._last_ms or reading.person != self._person:
            self._end_run()
            self._person, self._undisturbed_ms = reading.person, 0
        self._last_ms = to_ms
        self._clock_since_ms = from_ms if self._clock_since_ms is None else min(from_ms, self._clock_since_ms)

        is_paced_or_spoken = reading.activity in (Activity.TALKING, Activity.EXERCISE)
        is_undisturbed = reading.status == Status.BREATHING and not is_paced_or_spoken
        self._undisturbed_ms = self._undisturbed_ms + self._step_ms if is_undisturbed else 0
        situation, rate_tenths, level = _kept_of(reading, self._undisturbed_ms > RESTING_AFTER_MS)
        index = self._situations.setdefault(situation, len(self._situations))
        entry = _UnsavedEntry(from_ms, to_ms, self._step_ms, index, rate_tenths, level)
        if self._entries and self._entries[-1].can_take_in(entry):
            earlier = self._entries.pop()
            entry = entry._replace(from_ms=earlier.from_ms, signal_ms=earlier.signal_ms + entry.signal_ms)
        self._entries.append(entry)

    def _end_run(self) -> None:
        if self._entries:
            entries = Entries(list(self._situations), np.array(self._entries, np.int64).T)
            self._updates.append(Run(self._person, self._clock, entries))
            self._entries, self._situations = [], {}

    def _follow_clock(self, is_synced: bool, boot_time_ms: int) -> None:
        by_ms, self._boot_time_ms = boot_time_ms - self._boot_time_ms, boot_time_ms
        was_synced = self._clock == CONFIRMED
        if is_synced == was_synced and (is_synced or abs(by_ms) < CLOCK_STEP_MS):
            return
        self._end_run()
        clock = CONFIRMED if is_synced else 1 + secrets.randbits(46)
        if was_synced:
            self._clock_since_ms = None
        elif self._clock_since_ms is not None and self._last_ms is not None:
            self._updates.append(ClockCorrection(self._clock, self._clock_since_ms, clock, by_ms))
            self._clock_since_ms += by_ms
            self._last_ms += by_ms
        self._clock = clock

    def _span_until(self, time_ms: int) -> tuple[int, int]:
        """The wall time that a reading stands for: since the one before, unless much is missing between."""
        last_ms = self._last_ms
        if last_ms is None or not -CLOCK_STEP_MS < time_ms - last_ms < 2 * self._step_ms + CLOCK_STEP_MS:
            last_ms = time_ms - self._step_ms
        return last_ms, max(time_ms, last_ms + 1)


def _kept_of(reading: Reading, is_resting: bool) -> tuple[Situation, int, int]:
    """A reading's situation, rate in tenths and level. Of a pause, only the pause is kept."""
    if reading.status == Status.PAUSED:
        return Situation(reading.status, None, False, ()), MISSING, MISSING
    states = tuple((task, each.steady) for task, each in reading.predictions.items() if each.steady)
    return (
        Situation(reading.status, reading.activity, is_resting, states),
        MISSING if reading.rate_bpm is None else round(reading.rate_bpm * TENTHS_PER_BPM),
        MISSING if reading.level is None else reading.level,
    )
