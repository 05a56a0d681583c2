"""Holds a sensor's own clock against the host's, since a wrong one scales every rate. It reads no clock."""

from collections import deque
from statistics import median

LEG_S = 4.0
N_LEGS = 4  # together shorter than the window of the first rate
TOLERANCE = 0.03  # half a breath a minute, at rest
USABLE_ERROR = 0.15
# No board's clock is wrong by this much, so a stream that runs faster is a recording being replayed.
REPLAY_SPEED = 4.0
SECONDS_SPEED = 0.001


class ClockCheck:
    """Measures how fast a sensor's clock runs.

    `speed` is the sensor's seconds for each of the host's, and exactly 1 while they agree.

    Time is cut into legs. A stall, a burst or a restart upsets one or two, so only what all agree on counts.
    """

    def __init__(self, leg_s: float = LEG_S) -> None:
        self.speed = 1.0
        self.is_replay = False
        self.leg_s = leg_s
        self._marks: deque[tuple[float, float]] = deque(maxlen=N_LEGS + 1)
        self._first_mark = (0.0, 0.0)

    @property
    def has_judged(self) -> bool:
        return len(self._marks) > N_LEGS

    @property
    def is_usable(self) -> bool:
        return self.is_replay or abs(self.speed - 1) <= USABLE_ERROR

    def add(self, sensor_s: float, arrival_s: float, *, may_be_replay: bool = False) -> None:
        """The newest sample's time has arrived. `may_be_replay`: the stream says that it is not live."""
        if not self._marks:
            self._first_mark = (sensor_s, arrival_s)
        elif self.is_replay or max(_span(self._marks[-1], (sensor_s, arrival_s))) < self.leg_s:
            return
        self._marks.append((sensor_s, arrival_s))
        if not self.has_judged:
            return
        speeds = [_speed(self._marks[leg], self._marks[leg + 1]) for leg in range(N_LEGS)]
        overall = _speed(self._first_mark, self._marks[-1])
        if abs(median(speeds) - 1) <= TOLERANCE / 2:
            self.speed = 1.0
        elif overall >= REPLAY_SPEED:
            self.speed, self.is_replay = overall, True
        elif median(speeds) >= REPLAY_SPEED:
            return  # after a usual start, this is a backlog being caught up
        elif min(speeds) > self.speed * (1 + TOLERANCE) or max(speeds) < self.speed * (1 - TOLERANCE):
            self.speed, self.is_replay = median(speeds), may_be_replay

    def complaint(self) -> str:
        """Completes "The radar on PORT ..."; empty if there is nothing to mend."""
        if self.speed == 1 or self.is_replay:
            return ""
        if 0.5 < self.speed / SECONDS_SPEED < 2:
            return "has a clock that counts seconds; make each line start with milliseconds, from `millis()`"
        return (
            f"has a clock that runs at {self.speed:.3g} times the speed of this computer's, which makes "
            "every rate wrong by as much; make each line start with `millis()`, and build the sketch for the "
            "board's real clock frequency"
        )


def _span(start: tuple[float, float], end: tuple[float, float]) -> tuple[float, float]:
    return end[0] - start[0], end[1] - start[1]


def _speed(start: tuple[float, float], end: tuple[float, float]) -> float:
    sensor_s, host_s = _span(start, end)
    return sensor_s / max(host_s, 1e-6)
