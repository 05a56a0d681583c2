"""From the tracked view to a rate and single breaths.

Folding is the more exact for noisy breaths, and counting for uneven ones. Breaths so uneven that
no period fits them are still counted, if they are plain to see.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.breaths import Breaths, find_breaths
from breathwise.features.orientation import Orientation
from breathwise.features.resampling import GRID_HZ
from breathwise.features.spectra import Spectra
from breathwise.features.swings import Swings
from breathwise.features.tracking import TYPICAL_RATE_BPM, Rhythm

REPORTED_BPM = (4.8, 41.0)  # 5 to 40, and the error of measuring them
SURE_SCORE = 0.7  # a fold this good has the right period
# How far the counted rate may lie from the folded one, as a share: the better the fold, the less.
DISAGREEMENT_BY_SCORE = ((0.5, 0.8), (0.25, 0.06))


@dataclass(frozen=True, eq=False)
class Count:
    """`breaths` is None where the rhythm is there but single breaths cannot be trusted."""

    rate_bpm: float
    waveform: Floats
    breaths: Breaths | None


class Counter:
    def __init__(self, window_s: float, orientation: Orientation) -> None:
        self._window_s = window_s
        self._n_window = round(window_s * GRID_HZ)
        self._orientation = orientation

    def count(self, view: Floats, rhythm: Rhythm, movements_s: Floats, end: int) -> Count | None:
        """None unless there is breathing. `end` is where the view ends, in grid points."""
        spectra = Spectra(view[np.newaxis])
        waveform = self._plain_waveform(spectra, rhythm)
        is_plain = waveform is not None
        if waveform is None:
            if not (rhythm.is_convincing and _is_reported(rhythm.rate_bpm)):
                return None
            waveform = spectra.position(rhythm.rate_bpm)
        waveform = self._orientation.upright(waveform, end)
        swings = Swings(waveform, self._n_window)
        slowest_bpm = min(rhythm.rate_bpm, TYPICAL_RATE_BPM) if is_plain else rhythm.rate_bpm
        breaths = find_breaths(waveform, swings.extremes, slowest_bpm).without(movements_s)
        recent = breaths[breaths.start_s + breaths.duration_s / 2 > len(view) / GRID_HZ - self._window_s]
        if is_plain:
            is_breathing = recent.duration_s.sum() > self._window_s / 2 and _is_reported(recent.rate_bpm)
            return Count(recent.rate_bpm, waveform, breaths) if is_breathing else None
        agrees = _agree(recent, rhythm)
        is_certain = agrees and swings.are_distinct and recent.leave_no_hole(self._window_s)
        rate_bpm = float(np.clip(recent.rate_bpm if is_certain else rhythm.rate_bpm, *REPORTED_BPM))
        return Count(rate_bpm, waveform, breaths if agrees or swings.are_distinct else None)

    def _plain_waveform(self, spectra: Spectra, rhythm: Rhythm) -> Floats | None:
        if rhythm.score >= SURE_SCORE or not spectra.is_smooth():
            return None
        waveform = spectra.position(max(rhythm.rate_bpm, TYPICAL_RATE_BPM))
        return waveform if Swings(waveform, self._n_window).are_plainly_breaths() else None


def _is_reported(rate_bpm: float) -> bool:
    return REPORTED_BPM[0] <= rate_bpm <= REPORTED_BPM[1]


def _agree(breaths: Breaths, rhythm: Rhythm) -> bool:
    tolerance = float(np.interp(rhythm.score, *DISAGREEMENT_BY_SCORE))
    return len(breaths) > 0 and abs(breaths.rate_bpm / rhythm.rate_bpm - 1) < tolerance
