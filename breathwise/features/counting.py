"""Finding the single breaths in a chest waveform."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import median

import numpy as np

from breathwise.arrays import Floats, Ints
from breathwise.features.breaths import MIN_COVERAGE, Breaths
from breathwise.features.resampling import GRID_HZ
from breathwise.features.rhythm import TYPICAL_RATE_BPM, Rhythm
from breathwise.features.spectra import Spectra
from breathwise.features.traces import TINY, differences, ranked

MIN_SWING = 0.3  # of a full swing; less is a wiggle
ONSET_LEVEL = 0.2  # a trough is flat, so a breath is timed where it has risen this far
MAX_BREATH_PERIODS = 3.0  # longer than this is a lost signal or a held breath
DOUBLE = 1.5  # a breath this many times too long is two, and a count this many times too fast has split them
ORIENTATION_MEMORY_S = 45.0  # a session's lead-in must outlast it


@dataclass(frozen=True, eq=False)
class CountedBreaths:
    """The `breaths` of a whole upright `waveform`. The rest is of the rate window."""

    waveform: Floats
    breaths: Breaths
    rate_bpm: float | None = None
    may_have_missed_one: bool = True


class BreathCounter:
    """Counts in successive windows, each ending at grid point `end`, and leaves out what movement touched."""

    def __init__(self, window_s: float) -> None:
        self.orientation = Orientation()
        self._window_s = window_s

    def by_rhythm(self, spectra: Spectra, rhythm: Rhythm, end: int, movements_s: Floats) -> CountedBreaths:
        """Count in a band around the rhythm, which is narrowed if overtones pass for breaths."""
        count = self._count(spectra.position(rhythm.view, rhythm.rate_bpm), rhythm.rate_bpm, end, movements_s)
        if count.rate_bpm and count.rate_bpm > DOUBLE * rhythm.rate_bpm:
            smooth = spectra.position(rhythm.view, rhythm.rate_bpm, overtones=False)
            return self._count(smooth, rhythm.rate_bpm, end, movements_s)
        return count

    def freely(
        self, spectra: Spectra, view: int, last_bpm: float, end: int, movements_s: Floats
    ) -> CountedBreaths:
        """With no rhythm to go by, the band is wide enough for the last rate and for a typical one."""
        slower_bpm, faster_bpm = sorted([last_bpm, TYPICAL_RATE_BPM])
        return self._count(spectra.position(view, faster_bpm), slower_bpm, end, movements_s)

    def _count(self, waveform: Floats, expected_bpm: float, end: int, movements_s: Floats) -> CountedBreaths:
        waveform = self.orientation.upright(waveform, end)
        breaths = find_breaths(waveform, round(self._window_s * GRID_HZ), expected_bpm).without(movements_s)
        recent_s = breaths.duration_s[breaths.middle_s > len(waveform) / GRID_HZ - self._window_s].tolist()
        if sum(recent_s) < MIN_COVERAGE * self._window_s:
            return CountedBreaths(waveform, breaths)
        rate_bpm = 60 * len(recent_s) / sum(recent_s)
        return CountedBreaths(waveform, breaths, rate_bpm, max(recent_s) > DOUBLE * median(recent_s))


class Orientation:
    """Turns successive, overlapping waveforms so that inhaling is upwards.

    A chest fills faster than it empties, and rests when empty. One window may show that only faintly,
    so the verdicts of earlier ones count too. `end` is a waveform's end, in grid points.
    """

    def __init__(self) -> None:
        self._last: Floats = np.empty(0)
        self._last_end = 0
        self._belief = 0.0

    def upright(self, waveform: Floats, end: int) -> Floats:
        waveform = self.as_before(waveform, end)
        fade = (
            math.exp((self._last_end - end) / (ORIENTATION_MEMORY_S * GRID_HZ))
            if self._overlap(waveform, end)
            else 0.0
        )
        belief = fade * self._belief + _lopsidedness(waveform) + _lopsidedness(differences(waveform))
        self._last, self._last_end, self._belief = waveform if belief >= 0 else -waveform, end, abs(belief)
        return self._last

    def as_before(self, waveform: Floats, end: int) -> Floats:
        """The waveform with the sign of the last upright one, without learning from it."""
        n_shared = self._overlap(waveform, end)
        before = self._last[len(self._last) - n_shared :]
        now = waveform[: len(waveform) - (end - self._last_end)][-n_shared:] if n_shared else before
        return waveform if np.dot(differences(before), differences(now)) >= 0 else -waveform

    def _overlap(self, waveform: Floats, end: int) -> int:
        return max(min(len(self._last), len(waveform) - (end - self._last_end)), 0)


def _lopsidedness(series: Floats) -> float:
    """Skewness by mean against median, which one deep sigh cannot decide alone."""
    deviation = series - ranked(series, 1 / 2)
    return float(deviation.sum() / (np.abs(deviation).sum() + TINY))


def find_breaths(waveform: Floats, n_recent: int, rate_bpm: float) -> Breaths:
    """The breaths between the alternating highs and lows of an upright waveform."""
    extremes = _extremes(waveform, n_recent)
    if len(extremes) > 1 and waveform[extremes[0]] > waveform[extremes[1]]:
        extremes = extremes[1:]
    # An inhale that either end of the waveform cuts off cannot be timed.
    troughs, peaks = extremes[: len(extremes) // 2 * 2].reshape(-1, 2).T
    is_whole = (troughs > 0) & (peaks < len(waveform) - 1)
    troughs, peaks = troughs[is_whole], peaks[is_whole]
    onset, start = _inhale_times(waveform, troughs, peaks)
    breaths = Breaths(
        start_s=onset[:-1] / GRID_HZ,
        duration_s=differences(onset) / GRID_HZ,
        inhale_s=(peaks - start)[:-1] / GRID_HZ,
        depth=waveform[peaks[:-1]] - (waveform[troughs[:-1]] + waveform[troughs[1:]]) / 2,
    )
    return breaths[breaths.duration_s < MAX_BREATH_PERIODS * 60 / rate_bpm]


def _inhale_times(waveform: Floats, troughs: Ints, peaks: Ints) -> tuple[Floats, Floats]:
    """Where each rise passes its onset level, and where it began, which may be long after the trough."""
    if len(troughs) == 0:
        return np.empty(0), np.empty(0)
    # All rises are laid end to end as one climb, in which the nth goes from 2n to 2n + 1.
    lengths = peaks - troughs + 1
    nth = np.repeat(np.arange(len(troughs)), lengths)
    points = np.arange(len(nth)) + (peaks + 1 - lengths.cumsum())[nth]
    lows, heights = waveform[troughs], waveform[peaks] - waveform[troughs]
    climb = np.maximum.accumulate((waveform[points] - lows[nth]) / heights[nth] + 2 * nth)
    levels = 2.0 * np.arange(len(troughs))
    onset = np.interp(levels + ONSET_LEVEL, climb, points)
    nearly_full = np.interp(levels + 1 - ONSET_LEVEL, climb, points)
    return onset, np.maximum(troughs, onset - (peaks - nearly_full))


def _extremes(waveform: Floats, n_recent: int) -> Ints:
    """The alternating highs and lows that are large beside the swings of the last `n_recent` points."""
    rising = differences(waveform) > 0
    turns = np.concatenate([[0], (rising[1:] != rising[:-1]).nonzero()[0] + 1, [len(waveform) - 1]])
    levels = waveform[turns]
    sizes = np.abs(differences(levels))[turns[1:] >= len(waveform) - n_recent]
    return turns[_large_turns(levels.tolist(), MIN_SWING * float(ranked(sizes, 3 / 4)))]


def _large_turns(levels: list[float], min_swing: float) -> list[int]:
    """Indices of the alternating highs and lows that lie at least `min_swing` apart."""
    kept: list[int] = []
    low = high = direction = 0
    for index, level in enumerate(levels):
        low = index if level < levels[low] else low
        high = index if level > levels[high] else high
        if direction <= 0 and level - levels[low] > min_swing:
            kept.append(low)
            direction, high = 1, index
        elif direction >= 0 and levels[high] - level > min_swing:
            kept.append(high)
            direction, low = -1, index
    return [*kept, high if direction > 0 else low]
