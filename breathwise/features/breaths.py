"""Single breaths, and the features made of them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

import numpy as np

from breathwise.arrays import Bools, Floats

SIGH_DEPTH = 2.0  # times the median
MIN_BREATHS = 3
MIN_COVERAGE = 0.5  # of a window, by whole breaths, for them to speak for it
MIN_VARIATION = 0.04  # less is the error of measuring


@dataclass(frozen=True, eq=False)
class Breaths:
    """Whole breaths, oldest first."""

    start_s: Floats
    duration_s: Floats
    inhale_s: Floats
    depth: Floats

    def __len__(self) -> int:
        return len(self.start_s)

    def __getitem__(self, rows: Bools) -> Breaths:
        return Breaths(self.start_s[rows], self.duration_s[rows], self.inhale_s[rows], self.depth[rows])

    def without(self, times_s: Floats) -> Breaths:
        """Those breaths into which none of the sorted times falls."""
        if len(times_s) == 0:
            return self
        first, last = np.searchsorted(times_s, [self.start_s, self.start_s + self.duration_s])
        return self[first == last]

    def in_units(self, origin_s: float, depth_unit: float) -> Breaths:
        """The same breaths on the sensor's clock and in its units."""
        return Breaths(origin_s + self.start_s, self.duration_s, self.inhale_s, depth_unit * self.depth)

    @property
    def middle_s(self) -> Floats:
        return self.start_s + self.duration_s / 2


def breath_features(breaths: Breaths) -> tuple[dict[str, float], float]:
    """The features that need no baseline, and the median depth. On so few values, lists beat arrays."""
    durations_s, depths = breaths.duration_s.tolist(), breaths.depth.tolist()
    total_s, depth = sum(durations_s), median(depths)
    ordinary_depths = [each for each in depths if each <= SIGH_DEPTH * depth]
    features = {
        "rate_mean_bpm": 60 * len(breaths) / total_s,
        "rate_sd_bpm": _deviation([60 / each for each in durations_s]),
        "depth_cv": _deviation(ordinary_depths) / fmean(ordinary_depths),
        "inhale_share": float(breaths.inhale_s.sum()) / total_s,
        "regularity": _likeness(durations_s),
        "sighs_per_min": 60 * (len(depths) - len(ordinary_depths)) / total_s,
    }
    variations = (
        features["rate_sd_bpm"] / features["rate_mean_bpm"],
        1 - features["regularity"],
        features["depth_cv"],
        1 - _likeness(depths),
    )
    features["unevenness"] = math.prod(max(each, MIN_VARIATION) for each in variations) ** (
        1 / len(variations)
    )
    return features, depth


def _deviation(values: list[float]) -> float:
    return math.dist(values, [fmean(values)] * len(values)) / math.sqrt(len(values) - 1)


def _likeness(values: list[float]) -> float:
    """The smaller of two neighbours over the larger, on average."""
    return fmean([min(pair) / max(pair) for pair in pairwise(values)])
