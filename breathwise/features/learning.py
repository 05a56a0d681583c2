"""The automatic baseline: a robust running mean of a person's quiet, waking breathing.

Windows are gathered into batches, whose medians move the baseline. Windows that are far from it are outliers
and move nothing, unless they go on for much longer than all that was learnt. Labels play no part.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from statistics import median, median_low

from breathwise.features.baseline import MIN_RATE_SD_BPM, Baseline
from breathwise.features.measurement import Measurement
from breathwise.features.settings import FeatureSettings

# A batch is half as long as the baseline is old, within these limits. Each gives a baseline to store.
SHORTEST_BATCH_S, LONGEST_BATCH_S = 120.0, 600.0
# The mean is of about this much quiet breathing: a day's.
MEMORY_S = 8 * 3600.0
# Moving the radar or the chair changes the depth, so little is remembered of it.
DEPTH_MEMORY_S = 600.0
# A window is an outlier beyond these ratios to the baseline, which lie just outside what desk work does.
STIRRED, CALMER = 1.6, 0.6
# Outliers become the usual once they have outlasted all that was learnt by a margin: so many times its
# length, up to a limit in seconds. Thus a restless start is soon outgrown, but five ordinary minutes
# withstand a breathing exercise or an hour of stress.
MARGIN_IF_CALMER, MARGIN_IF_STIRRED = (7, 2400.0), (60, 7200.0)
# Sleep is recognised late. What was learnt this long before it is taken back.
FALLING_ASLEEP_S = 1800.0


def median_baseline(measurements: Sequence[Measurement]) -> Baseline:
    """The medians of some measurements, all of which have features."""
    rows = [each.features | {"depth": each.depth, "skew": each.skew} for each in measurements]
    names = ("rate_mean_bpm", "rate_sd_bpm", "depth", "unevenness", "skew")
    return Baseline.model_validate({name: median(row[name] or 0 for row in rows) for name in names})


class BaselineLearner:
    """Holds the baseline in force, and improves it by the measurements that it is taught."""

    def __init__(self, settings: FeatureSettings) -> None:
        self.baseline: Baseline | None = None
        self._settings = settings
        self._batch: list[Measurement] = []
        self._covered_s = 0.0
        # Recent baselines, each with the time at which it was replaced.
        self._replaced: deque[tuple[float, Baseline]] = deque()

    def adopt(self, baseline: Baseline | None) -> None:
        """Go on from a baseline that was marked or stored."""
        if baseline != self.baseline:
            self.baseline, self._batch, self._covered_s = baseline, [], 0.0
            self._replaced.clear()

    def left_s(self, t_s: float, breathing_for_s: float) -> float:
        """How much more breathing the first baseline needs, given how long the present stretch has lasted."""
        untaught_s = t_s - self._batch[-1].t_s if self._batch else math.inf
        in_next_window_s = min(breathing_for_s, untaught_s, self._settings.feature_window_s)
        needed_s = max(SHORTEST_BATCH_S, self._settings.feature_window_s)
        return max(needed_s - self._covered_s - in_next_window_s, self._settings.step_s)

    def teach(self, measurement: Measurement) -> None:
        """Take a measurement of quiet, waking breathing that has features."""
        old, window_s = self.baseline, self._settings.feature_window_s
        if old and old.learns == "nothing":
            return
        self._covered_s += min(measurement.t_s - self._batch[-1].t_s, window_s) if self._batch else window_s
        self._batch.append(measurement)
        batch_s = len(self._batch) * self._settings.step_s
        if old is None and self._covered_s >= SHORTEST_BATCH_S:
            guess = median_baseline(self._batch).model_copy(update={"learns": "all"})
            self.adopt(guess.model_copy(update={"learnt_s": batch_s}))
            # If these turn out to be the minutes of falling asleep, they will count for nothing.
            self._replaced.append((measurement.t_s, guess))
        elif old and batch_s >= min(max(old.learnt_s / 2, old.outlying_s, SHORTEST_BATCH_S), LONGEST_BATCH_S):
            self.baseline, self._batch = _after_batch(old, self._batch, self._settings.step_s), []
            self._replaced.append((measurement.t_s, old))
            self._forget_before(measurement.t_s - FALLING_ASLEEP_S)

    def unlearn_falling_asleep(self, t_s: float) -> None:
        """Go back to the baseline from before the sleep that was recognised at `t_s`."""
        self._forget_before(t_s - FALLING_ASLEEP_S)
        if self._replaced:
            self.adopt(self._replaced[0][1])
        self._batch = []

    def _forget_before(self, t_s: float) -> None:
        while self._replaced and self._replaced[0][0] < t_s:
            self._replaced.popleft()


def _after_batch(old: Baseline, batch: list[Measurement], step_s: float) -> Baseline:
    sides = [_outlying_side(each) for each in batch]
    side, batch_s = median_low(sides), len(batch) * step_s
    agreeing = [each for each, own_side in zip(batch, sides, strict=True) if own_side == side]
    typical, taught_s = median_baseline(agreeing), len(agreeing) * step_s
    if side == 0:
        outlying_s = math.copysign(max(abs(old.outlying_s) - batch_s, 0), old.outlying_s)
        return _moved(old, typical, taught_s, min(old.learnt_s + taught_s, MEMORY_S), outlying_s)
    outlying_s = old.outlying_s + side * batch_s
    times, limit_s = MARGIN_IF_STIRRED if side > 0 else MARGIN_IF_CALMER
    if side * outlying_s < old.learnt_s + min(times * old.learnt_s, limit_s):
        return old.model_copy(update={"outlying_s": outlying_s})
    return _moved(old, typical, taught_s, learnt_s=taught_s, outlying_s=0.0)


def _outlying_side(window: Measurement) -> int:
    """1 for breathing that is far more stirred than the baseline, -1 for far calmer, and otherwise 0."""
    faster, more_uneven = (window.features[name] or 0 for name in ("rate_mean_rel", "unevenness_rel"))
    if more_uneven * max(faster, 1) > STIRRED:
        return 1
    # A filtering module hides how even relaxed breathing is, so its slowness counts twice.
    return -1 if min(more_uneven, 1) * faster**2 < CALMER else 0


def _moved(old: Baseline, batch: Baseline, batch_s: float, learnt_s: float, outlying_s: float) -> Baseline:
    """The mean of `learnt_s` of breathing, of which the batch is the last `batch_s`."""
    share = batch_s / learnt_s
    values = {
        "learnt_s": learnt_s,
        "outlying_s": outlying_s,
        "unevenness": _between(old.unevenness, batch.unevenness, share),
        "skew": old.skew + share * (batch.skew - old.skew),
    }
    if old.learns == "all":
        values |= {
            "rate_mean_bpm": _between(old.rate_mean_bpm, batch.rate_mean_bpm, share),
            "rate_sd_bpm": _between(
                max(old.rate_sd_bpm, MIN_RATE_SD_BPM), max(batch.rate_sd_bpm, MIN_RATE_SD_BPM), share
            ),
            "depth": _between(old.depth, batch.depth, max(share, batch_s / (batch_s + DEPTH_MEMORY_S))),
        }
    return old.model_copy(update=values)


def _between(old: float, new: float, share: float) -> float:
    """A share of the way from one positive value to another, by ratio."""
    return old * math.pow(new / old, share)
