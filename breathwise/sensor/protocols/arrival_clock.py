"""Times for the samples of a module that sends none."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from statistics import linear_regression
from typing import NamedTuple

import numpy as np

from breathwise.sensor.protocols.decoder import SampleBatch
from breathwise.sensor.samples import Samples

LEARNING_S = 1.9  # just short of three frames from a module that sends one a second
GIVING_UP_S = 3.9  # a congested link may stay late for a while, and a gap costs a whole window
MAX_PAUSE_SHARE = 0.6  # of the span that a pace is judged by; a line fits any two clusters of arrivals
MAX_FRAME_S = 1.6
MAX_LEARNING_JITTER_S = 0.2
MAX_HELD_SAMPLES = 2000
FITTED_ARRIVALS = 200
MAX_EARLY_S = 0.7
MAX_LATE_S = 0.4
STEERING_S = 4.0
PROMPTEST_OF_S = 3.0
BACKLOG_PERIOD = 0.9  # samples that come closer together than this share of their period are a backlog


class _Arrival(NamedTuple):
    n_so_far: int
    time_s: float
    n_new: int


class ArrivalClock:
    """Spaces samples evenly, although they arrive in bursts and at a rate that no data sheet gets right.

    The period is the slope of arrival time against sample count. The times are steered gently towards the
    promptest of the recent arrivals, since a link only ever delays; that absorbs a lost frame. Samples that
    come late are held. If the stream then catches up, it had only stalled, and they keep their places. If it
    settles down still late, samples were lost, and nothing tells where: that is a gap, and the rate is
    learnt anew.
    """

    def __init__(self) -> None:
        self._punctual: deque[_Arrival] = deque(maxlen=FITTED_ARRIVALS)
        self._doubtful: deque[_Arrival] = deque()
        self._held: deque[float] = deque(maxlen=MAX_HELD_SAMPLES)
        self._n_samples = 0
        self._period_s = 0.0
        self._last_s: float | None = None

    @property
    def is_catching_up(self) -> bool:
        return self._last_s is not None and bool(self._held)

    def stamp(self, values: Sequence[float], arrival_s: float) -> list[SampleBatch]:
        """Time `values`, the last of which has just arrived. The first are held until the rate is known."""
        if not values:
            return []
        self._n_samples += len(values)
        self._held.extend(values)
        arrival = _Arrival(self._n_samples, arrival_s, len(values))
        if self._last_s is not None:
            late_s = arrival_s - self._last_s - len(self._held) * self._period_s
            if late_s < -MAX_EARLY_S or len(self._held) == MAX_HELD_SAMPLES:
                self._last_s = None
            elif late_s <= MAX_LATE_S:
                self._punctual.append(arrival)
                return [self._release(arrival_s)]
        self._doubtful.append(arrival)
        if not self._has_settled():
            return []
        self._start_afresh()
        return [self._release(arrival_s)]

    def _has_settled(self) -> bool:
        """Whether the newest arrivals keep an even pace. Those before them are forgotten."""
        needed_s = LEARNING_S if self._last_s is None else GIVING_UP_S
        while self._doubtful:
            first, last = self._doubtful[0], self._doubtful[-1]
            if last.n_so_far - first.n_so_far + first.n_new <= len(self._held):
                pauses_s = [later.time_s - each.time_s for each, later in pairwise(self._doubtful)]
                if sum(pauses_s) < needed_s or max(pauses_s) > MAX_PAUSE_SHARE * sum(pauses_s):
                    break
                if self._is_even(self._doubtful):
                    return True
            self._doubtful.popleft()
        return False

    def _is_even(self, arrivals: Sequence[_Arrival]) -> bool:
        period_s, origin_s = _fit(arrivals)
        jitter_s = max(abs(origin_s + each.n_so_far * period_s - each.time_s) for each in arrivals)
        is_backlog = self._last_s is not None and period_s < BACKLOG_PERIOD * self._period_s
        return jitter_s <= MAX_LEARNING_JITTER_S and not is_backlog

    def _start_afresh(self) -> None:
        self._punctual.clear()
        self._punctual.extend(self._doubtful)
        first = self._punctual[0]
        # A stall ends with what the link had kept from before the loss, which must not be joined to the rest.
        is_stale = self._last_s is not None or first.n_new * _fit(self._punctual)[0] > MAX_FRAME_S
        while len(self._held) > self._n_samples - first.n_so_far + (0 if is_stale else first.n_new):
            self._held.popleft()
        self._last_s = None

    def _release(self, arrival_s: float) -> SampleBatch:
        self._period_s = _fit(self._punctual)[0]
        duration_s = len(self._held) * self._period_s
        due_s = min(
            each.time_s + (self._n_samples - each.n_so_far) * self._period_s
            for each in self._punctual
            if each.time_s >= arrival_s - duration_s - PROMPTEST_OF_S
        )
        start_s = due_s - duration_s if self._last_s is None else self._last_s
        slip_s = due_s - start_s - duration_s
        end_s = start_s + duration_s + slip_s * min(1.0, duration_s / STEERING_S)
        time_s = np.linspace(start_s, end_s, len(self._held) + 1)[1:]
        batch = SampleBatch(Samples(time_s, np.array(self._held)[:, np.newaxis]), self._last_s is None)
        self._held.clear()
        self._doubtful.clear()
        self._last_s = end_s
        return batch


def _fit(arrivals: Sequence[_Arrival]) -> tuple[float, float]:
    counts, times_s, _ = zip(*arrivals, strict=True)
    line = linear_regression(counts, times_s)
    return line.slope, line.intercept
