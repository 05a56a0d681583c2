"""Single breaths in a chest waveform, and the features made of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from breathwise.arrays import Bools, Floats, Ints
from breathwise.features.resampling import GRID_HZ
from breathwise.features.traces import ranked

ONSET_LEVEL = 0.2  # a trough is flat, so a breath is timed where it has risen this far
MAX_BREATH_PERIODS = 3.0  # longer than this is a lost signal or a held breath
DOUBLE_LENGTH = 1.6  # times the median
MAX_UNSEEN_BREATHS = 2.0  # at the two ends of a window
SIGH_DEPTH = 2.0  # times the median
MIN_BREATHS = 3


@dataclass(frozen=True, eq=False)
class Breaths:
    """Whole breaths, oldest first. Times count from the start of the waveform."""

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
        first, last = np.searchsorted(times_s, [self.start_s, self.start_s + self.duration_s])
        return self[first == last]

    def leave_no_hole(self, window_s: float) -> bool:
        """Whether they fill the window, with no room between or within them for one too shallow to see."""
        if len(self) == 0:
            return False
        usual_s = ranked(self.duration_s, 1 / 2)
        unseen_s = window_s - self.duration_s.sum()
        return bool(
            self.duration_s.max() < DOUBLE_LENGTH * usual_s and unseen_s < MAX_UNSEEN_BREATHS * usual_s
        )

    @property
    def rate_bpm(self) -> float:
        return 60 / float(self.duration_s.mean())


def find_breaths(waveform: Floats, extremes: Ints, rate_bpm: float) -> Breaths:
    """The breaths between the alternating highs and lows of an upright waveform."""
    if len(extremes) > 1 and waveform[extremes[0]] > waveform[extremes[1]]:
        extremes = extremes[1:]
    # An inhale that either end of the waveform cuts off cannot be timed.
    inhales = [
        (low, high)
        for low, high in zip(extremes[::2], extremes[1::2], strict=False)
        if low > 0 and high < len(waveform) - 1
    ]
    troughs, peaks = np.array(inhales, dtype=np.intp).reshape(-1, 2).T
    onset, start = np.array([_inhale_times(waveform, *inhale) for inhale in inhales]).reshape(-1, 2).T
    breaths = Breaths(
        start_s=onset[:-1] / GRID_HZ,
        duration_s=np.diff(onset) / GRID_HZ,
        inhale_s=(peaks - start)[:-1] / GRID_HZ,
        depth=waveform[peaks[:-1]] - (waveform[troughs[:-1]] + waveform[troughs[1:]]) / 2,
    )
    return breaths[breaths.duration_s < MAX_BREATH_PERIODS * 60 / rate_bpm]


def _inhale_times(waveform: Floats, trough: int, peak: int) -> tuple[float, float]:
    """Where the rise passes its onset level, and where it began, which may be long after the trough."""
    rise = np.maximum.accumulate(waveform[trough : peak + 1])
    levels = rise[0] + (rise[-1] - rise[0]) * np.array([ONSET_LEVEL, 1 - ONSET_LEVEL])
    onset, nearly_full = np.interp(levels, rise, np.arange(trough, peak + 1))
    return onset, max(trough, onset - (peak - nearly_full))


def breath_features(breaths: Breaths) -> tuple[dict[str, float], float]:
    """The features that need no baseline, and the median depth."""
    duration_s = breaths.duration_s
    depth = float(np.median(breaths.depth))
    sighs = breaths.depth > SIGH_DEPTH * depth
    ordinary_depths = breaths.depth[~sighs]
    neighbours = np.sort([duration_s[:-1], duration_s[1:]], axis=0)
    features = {
        "rate_mean_bpm": breaths.rate_bpm,
        "rate_sd_bpm": float(np.std(60 / duration_s, ddof=1)),
        "depth_cv": float(ordinary_depths.std(ddof=1) / ordinary_depths.mean()),
        "inhale_share": float(breaths.inhale_s.sum() / duration_s.sum()),
        "regularity": float(np.mean(neighbours[0] / neighbours[1])),
        "sighs_per_min": float(60 * sighs.sum() / duration_s.sum()),
    }
    return features, depth
