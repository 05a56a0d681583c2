"""What the entities show, as one message on `display`. It serves them alone, and may change with them."""

import json
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from breathwise.messages.history import Today
from breathwise.messages.names import is_same_person
from breathwise.messages.reports import Health, Reading, TaskPrediction
from breathwise.status import Status

DISPLAY_LEAF = "display"
RATE_LEAP_BPM = 3.0
DISTANCE_LEAP_CM = 30.0
LEVEL_LEAP = 20
# Breathing is often lost for a moment while its owner stays.
PRESENCE_LINGERS_S = 60.0
# In periods. With the statistics, they leave a fifth of 10,000 rows a day for changes of state.
PRESENCE_PACE = HEART_PACE = LEVEL_PACE = ACTIVITY_PACE = 2
DISTANCE_PACE = 4
QUALITY_PACE = RULE_PACE = 10
# How many changes may be made ahead of their time, to be paid for by a longer wait afterwards.
BURST = 6

Value = TypeVar("Value")


@dataclass
class Paced(Generic[Value]):
    """A value that changes once in `period_s` on average, since the recorder writes a row for each change.

    It turns unknown at once. It comes back, or follows a leap, at once too, while the burst lasts.
    """

    period_s: float
    is_leap: Callable[[Value, Value], bool] = lambda _old, _new: False
    shown: Value | None = None
    _due_s: float = 0.0

    def offer(self, value: Value | None, now_s: float) -> Value | None:
        if value != self.shown and (value is None or self._may_show(value, now_s)):
            self.shown, self._due_s = value, max(self._due_s, now_s) + self.period_s
        return self.shown

    def _may_show(self, value: Value, now_s: float) -> bool:
        is_news = self.shown is None or self.is_leap(self.shown, value)
        return now_s >= self._due_s - (BURST * self.period_s if is_news else 0)


class Display:
    def __init__(self, period_s: float) -> None:
        self.today: Today | None = None
        self.guide = "Not running"
        self.answer: str | None = None
        self._now_s = 0.0
        self._seen_s = -math.inf
        self._status = Paced[str](period_s, operator.ne)
        self._present = Paced[bool](PRESENCE_PACE * period_s, operator.ne)
        self._rate = Paced[float](period_s, lambda old, new: abs(new - old) >= RATE_LEAP_BPM)
        self._level = Paced[int](LEVEL_PACE * period_s, lambda old, new: abs(new - old) >= LEVEL_LEAP)
        self._activity = Paced[str](ACTIVITY_PACE * period_s, operator.ne)
        self._quality = Paced[float](QUALITY_PACE * period_s)
        self._module = {
            "distance_cm": Paced[float](
                DISTANCE_PACE * period_s, lambda old, new: abs(new - old) >= DISTANCE_LEAP_CM
            ),
            "heart_rate_bpm": Paced[float](HEART_PACE * period_s),
            "breath_rate_bpm": Paced[float](period_s),
        }
        self._tasks: defaultdict[str, _TaskDisplay] = defaultdict(lambda: _TaskDisplay(RULE_PACE * period_s))

    def take(self, reading: Reading, step_s: float) -> None:
        self._now_s += step_s
        module = reading.module or {}
        self._status.offer(reading.status, self._now_s)
        self._present.offer(self._presence(reading.status, module.get("present")), self._now_s)
        self._rate.offer(reading.rate_bpm, self._now_s)
        self._level.offer(reading.level, self._now_s)
        self._activity.offer(reading.activity, self._now_s)
        self._quality.offer(reading.quality, self._now_s)
        for field, figure in self._module.items():
            figure.offer(module.get(field), self._now_s)
        for task in self._tasks.keys() - reading.predictions.keys():
            del self._tasks[task]
        for task, prediction in reading.predictions.items():
            self._tasks[task].take(prediction, self._now_s)

    def begin_afresh(self) -> None:
        """For another person, or a pause: nothing that was measured before stays on show."""
        for figure in (self._status, self._rate, self._level, self._activity, self._quality):
            figure.offer(None, self._now_s)
        for figure in self._module.values():
            figure.offer(None, self._now_s)
        self._tasks.clear()

    def to_bytes(self, health: Health) -> bytes:
        shown = {
            "status": Status.PAUSED if health.paused else self._status.shown,
            "present": None if health.paused else self._present.shown,
            "rate_bpm": self._rate.shown,
            "level": self._level.shown,
            "activity": self._activity.shown,
            "quality": self._quality.shown,
            "module": {field: figure.shown for field, figure in self._module.items()},
            "predictions": {task: each.shown() for task, each in self._tasks.items()},
            "person": health.person,
            "labels": health.labels,
            "today": self.today and _day_so_far(self.today, health),
            "guide": self.guide,
            "answer": self.answer,
        }
        return json.dumps(shown).encode()

    def _presence(self, status: str, module_says: bool | None) -> bool | None:
        if status == Status.BREATHING or (status == Status.MOVING and module_says is None):
            self._seen_s = self._now_s
            return True
        if module_says is not None:
            return module_says
        if status == Status.NO_SIGNAL:
            return self._now_s - self._seen_s <= PRESENCE_LINGERS_S
        return self._present.shown if status == Status.WARMING_UP else None


class _TaskDisplay:
    """The steady state, with a rule that spoke for that state."""

    def __init__(self, period_s: float) -> None:
        self._steady: str | None = None
        self._reason = Paced[tuple[str | None, str | None]](period_s)

    def take(self, prediction: TaskPrediction, now_s: float) -> None:
        if prediction.steady != self._steady:
            self._steady, self._reason = prediction.steady, Paced(self._reason.period_s)
        if prediction.steady is not None and prediction.label == prediction.steady:
            self._reason.offer((prediction.rule, prediction.decided_by), now_s)

    def shown(self) -> dict[str, str | None]:
        rule, decided_by = self._reason.shown or (None, None)
        return {"steady": self._steady, "rule": rule, "decided_by": decided_by}


def _day_so_far(today: Today, health: Health) -> dict[str, Any]:
    """Minutes are everyone's, since a statistic must not jump when the person changes."""
    states_s: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for each in today.people:
        for task, by_label in each.states.items():
            states_s[task].update(by_label)

    def resting_bpm(person: str | None) -> float | None:
        return next(
            (each.resting_rate_bpm for each in today.people if is_same_person(each.person, person)), None
        )

    return {
        "since": today.since,
        "measured_s": sum(each.measured_s for each in today.people),
        "states": states_s,
        "resting_bpm": resting_bpm(health.person),
        "resting_bpm_of": {person: resting_bpm(person) for person in health.people},
    }
