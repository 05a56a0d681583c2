"""What the pipeline gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from breathwise.features.baseline import Baseline
from breathwise.sensor.samples import StoredBaseline
from breathwise.status import Activity, Status


@dataclass(frozen=True)
class MeasuredBreath:
    """From the onset of one inhale to that of the next. `depth` is in the sensor's own units."""

    start_s: float
    duration_s: float
    depth: float
    inhale_share: float


@dataclass(frozen=True)
class Measurement:
    """The breathing in the windows that end at `t_s`. Whatever is unknown is None.

    `quality` runs from 0 to 1. `depth`, in the sensor's own units, and `skew` serve to make a baseline and
    are not published. `breaths` are those that no earlier measurement has given, oldest first.
    `new_baseline` is one that this measurement has completed or improved: it applies from the next one.
    `checkpoint` is a row for the session, given whenever the baseline in force or a lasting activity changes.
    """

    t_s: float
    status: Status
    rate_bpm: float | None
    quality: float | None
    features: dict[str, float | None]
    baseline: Literal["learning", "ready"]
    depth: float | None = None
    skew: float | None = None
    breaths: tuple[MeasuredBreath, ...] = ()
    new_baseline: Baseline | None = None
    activity: Activity | None = None
    level: int | None = None
    learning_left_s: float | None = None
    checkpoint: StoredBaseline | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Diagnostics:
    """A look inside, for display. Waveforms have no unit and lie between -1 and 1.

    `waveform` ends at `waveform_end_s`. The rest dates from the last reading: `ars_scores` has a score
    for each of `ars_rates_bpm`, and `average_breath` is one period, empty unless there was a rate.
    """

    waveform: list[float]
    waveform_rate_hz: float
    waveform_end_s: float
    ars_rates_bpm: list[float]
    ars_scores: list[float]
    average_breath: list[float]
