"""The automatic baseline: usable after two minutes, then improved by a person's ordinary hours.

It sees measurements alone, never labels. All that it must remember is in the `Baseline`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from statistics import median

import numpy as np

from breathwise.features.baseline import MEASURES, Baseline
from breathwise.features.measurement import Measurement
from breathwise.features.settings import FeatureSettings
from breathwise.status import Activity

FIRST_LESSON_S = 120.0
LESSON_S = 600.0  # each gives a baseline to store, so they are few
MEMORY_S = 24 * 3600.0

# Stir is how much more uneven and faster breathing is than the baseline, as one ratio.
RATE_WEIGHT = 1.5  # at rest, the rate wanders less than unevenness does
ORDINARY_TO_STIRRED = (1.25, 1.5)  # a lesson counts fully, and not at all
NEW_NORMAL_S = 6 * 3600.0  # longer than an afternoon: what stays stirred this long is how things now are
MAX_RISE = 1.04  # in one lesson, or mounting stress would drag a young baseline along
# A lesson this much calmer shows that a young baseline was learnt while restless.
FAR_CALMER = 0.7
YOUNG_S = 2 * 3600.0
MOVED_DEPTH = 1.5  # a ratio; ordinary breaths that seem this much deeper or shallower mean a moved sensor


class BaselineLearner:
    """Gathers measurements into lessons, each of which gives the next baseline."""

    def __init__(self, settings: FeatureSettings, *, improves: bool) -> None:
        self._settings = settings
        self._improves = improves
        self._baseline: Baseline | None = None
        self._lesson: list[Measurement] = []
        self._covered_s = 0.0

    def learn(self, measurement: Measurement, baseline: Baseline | None) -> Baseline | None:
        """The successor of the baseline in force, if this measurement completes a lesson."""
        if baseline is not self._baseline:
            self._baseline, self._lesson, self._covered_s = baseline, [], 0.0
        if measurement.depth is None or measurement.activity is Activity.EXERCISE:
            return None
        if baseline is None:
            return (
                _first(self._lesson) if self._improves and self._gather(measurement, FIRST_LESSON_S) else None
            )
        if baseline.unevenness is None:
            return _completed(baseline, self._lesson) if self._gather(measurement, FIRST_LESSON_S) else None
        if self._improves and baseline.learns != "nothing":
            is_due = self._gather(measurement, LESSON_S + self._settings.feature_window_s)
            return _improved(baseline, self._lesson) if is_due else None
        return None

    def _gather(self, measurement: Measurement, length_s: float) -> bool:
        """Whether the lesson's feature windows now cover `length_s` of breathing."""
        window_s = self._settings.feature_window_s
        self._covered_s += min(measurement.t_s - self._lesson[-1].t_s, window_s) if self._lesson else window_s
        self._lesson.append(measurement)
        return self._covered_s >= length_s


def median_baseline(measurements: Iterable[Measurement]) -> Baseline | None:
    """The baseline of those measurements that have features, if any have."""
    rows = [each.features | {"depth": each.depth} for each in measurements if each.depth is not None]
    if not rows:
        return None
    columns = {name: [value for row in rows if (value := row.get(name)) is not None] for name in MEASURES}
    return Baseline.model_validate({name: median(column) for name, column in columns.items() if column})


def _typical(lesson: list[Measurement]) -> Baseline:
    typical = median_baseline(lesson)
    assert typical is not None
    return typical


def _first(lesson: list[Measurement]) -> Baseline:
    return _typical(lesson).model_copy(update={"learns": "all", "learnt_s": FIRST_LESSON_S})


def _completed(baseline: Baseline, lesson: list[Measurement]) -> Baseline:
    """The person may not be at rest now. The rate's variation, which both have, says by how much."""
    now = _typical(lesson)
    unevenness = now.resting_unevenness * baseline.rate_variation / now.rate_variation
    return baseline.model_copy(
        update={"unevenness": unevenness, "learns": "unevenness", "learnt_s": FIRST_LESSON_S}
    )


def _improved(baseline: Baseline, lesson: list[Measurement]) -> Baseline:
    stirs = np.array([_stir(each) for each in lesson])
    stir = float(np.median(stirs))
    share = float(np.interp(stir, ORDINARY_TO_STIRRED, (1, 0)))
    stirred_s = max(baseline.stirred_s + LESSON_S * (1 - 2 * share), 0)
    if stirred_s >= NEW_NORMAL_S:
        return _with(baseline, _typical(lesson).model_dump(), learnt_s=LESSON_S, stirred_s=0)
    if share == 0:
        return baseline.model_copy(update={"stirred_s": stirred_s})

    ordinary = [each for each, own in zip(lesson, stirs, strict=True) if own < ORDINARY_TO_STIRRED[1]]
    taught_s = LESSON_S * share * len(ordinary) / len(lesson)
    was_restless = stir < FAR_CALMER and baseline.learnt_s < YOUNG_S
    learnt_s = min(taught_s + (baseline.learnt_s / 10 if was_restless else baseline.learnt_s), MEMORY_S)
    values = _moved_towards(baseline, _typical(ordinary), taught_s / learnt_s, was_restless)
    return _with(baseline, values, learnt_s=learnt_s, stirred_s=stirred_s)


def _stir(measurement: Measurement) -> float:
    features = measurement.features
    return (features["unevenness_rel"] or 0) * math.pow(max(features["rate_mean_rel"] or 0, 1), RATE_WEIGHT)


def _moved_towards(old: Baseline, new: Baseline, weight: float, was_restless: bool) -> dict[str, float]:
    def moved(before: float, now: float, most: float = math.inf) -> float:
        return before * min(math.pow(now / before, weight), most)

    rate_mean_bpm = moved(old.rate_mean_bpm, new.rate_mean_bpm, math.inf if was_restless else MAX_RISE)
    has_moved = not 1 / MOVED_DEPTH < new.depth / old.depth < MOVED_DEPTH
    return {
        "rate_mean_bpm": rate_mean_bpm,
        "rate_sd_bpm": rate_mean_bpm * moved(old.rate_variation, new.rate_variation, MAX_RISE),
        "depth": new.depth if has_moved else moved(old.depth, new.depth),
        "unevenness": moved(old.resting_unevenness, new.resting_unevenness, MAX_RISE),
    }


def _with(baseline: Baseline, values: dict[str, float], *, learnt_s: float, stirred_s: float) -> Baseline:
    """The baseline with those of the values that it learns."""
    names = MEASURES if baseline.learns == "all" else ("unevenness",)
    learnt = {name: values[name] for name in names}
    return baseline.model_copy(update=learnt | {"learnt_s": learnt_s, "stirred_s": stirred_s})
