"""A device's recent rates and states, reading by reading, for the live page. The device keeps the rest."""

from collections import deque
from itertools import islice, takewhile
from typing import NamedTuple, TypedDict

from breathwise.messages.names import MAX_NAME_LENGTH
from breathwise.messages.reports import Reading

# The page shows ten minutes, which is 600 readings at a step of a second.
MAX_POINTS = 720
MAX_TASKS = 8
# `state` is never queued, so a busy link skips a reading now and then. That is no gap.
MAX_JOINED_STEPS = 3
MAX_GAP_S = 24 * 3600.0


class Point(TypedDict):
    """Times are seconds of signal, on an axis that runs on across the device's restarts."""

    from_s: float
    to_s: float
    person: str | None
    status: str
    activity: str | None
    rate_bpm: float | None
    labels: dict[str, str]
    """The steady state, by task."""


class _Newest(NamedTuple):
    run: str
    t_s: float
    arrival_s: float


class Recent:
    """The newest readings as points on one time axis."""

    def __init__(self) -> None:
        self._points: deque[Point] = deque(maxlen=MAX_POINTS)
        self._newest: _Newest | None = None
        self.end_s = 0.0

    def add(self, reading: Reading, step_s: float, now_s: float) -> None:
        if self._newest is None:
            elapsed_s, is_joined = step_s, True
        elif reading.run == self._newest.run and reading.t_s >= self._newest.t_s:
            elapsed_s = reading.t_s - self._newest.t_s
            is_joined = elapsed_s <= MAX_JOINED_STEPS * step_s
        else:
            elapsed_s, is_joined = now_s - self._newest.arrival_s + step_s, False
        self._newest = _Newest(reading.run, reading.t_s, now_s)
        to_s = self.end_s + min(elapsed_s, MAX_GAP_S)
        if to_s > self.end_s:
            self._points.append(_point(reading, self.end_s if is_joined else to_s - step_s, to_s))
            self.end_s = to_s

    def after(self, time_s: float) -> list[Point]:
        newest_first = takewhile(lambda point: point["to_s"] > time_s, reversed(self._points))
        return list(newest_first)[::-1]


def _point(reading: Reading, from_s: float, to_s: float) -> Point:
    labels = {
        task[:MAX_NAME_LENGTH]: prediction.steady[:MAX_NAME_LENGTH]
        for task, prediction in islice(reading.predictions.items(), MAX_TASKS)
        if prediction.steady is not None
    }
    return Point(
        from_s=from_s,
        to_s=to_s,
        person=reading.person and reading.person[:MAX_NAME_LENGTH],
        status=reading.status[:MAX_NAME_LENGTH],
        activity=reading.activity and reading.activity[:MAX_NAME_LENGTH],
        rate_bpm=reading.rate_bpm,
        labels=labels,
    )
