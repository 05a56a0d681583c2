"""Zero-phase filters and band powers, from one transform of the views' steps."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.resampling import GRID_HZ
from breathwise.features.traces import TINY

Band = tuple[float, float]

PADDING = 256  # points; keeps the two ends of the window from filtering into each other
WHITENING_CORNERS_HZ = (0.1, 0.35)  # for a view without drift, and for one that is all drift
DRIFT_HZ = (0.0, 0.07)
BREATHING_HZ = (0.1, 0.5)
BREATH_TOP_HZ = 1.5
NOISE_HZ = (0.7, 2.2)  # above any rate, yet still there in the slowest sensors' 5 samples a second
PEAK_WIDTH = 1.2  # a ratio of frequencies, on either side of a rate
# The band that single breaths are measured in, in multiples of the rate. Stored models depend on it.
SHAPE_BOTTOM = 0.15
SHAPE_TOPS = (1.4, 3.0)  # for a noisy view and a clear one
NOISY_TO_CLEAR = (0.5, 1.5)  # decades of the peak over the noise


class Spectra:
    """The velocity spectrum of each of `views`. In `whitened`, neither drift nor hiss favours a rate."""

    def __init__(self, views: Floats) -> None:
        self.views = views
        self._n_points = views.shape[1]
        self._n_padded = (self._n_points // PADDING + 2) * PADDING
        centred = views - views.sum(axis=1, keepdims=True) / self._n_points
        self._velocity = np.fft.rfft(centred, self._n_padded)
        self.whitened = self._whiten()

    def _whiten(self) -> Floats:
        """Drift is flat in velocity and hiss is flat in position, so a leaky sum of the steps flattens both.

        A high corner favours the overtones of slow breaths, so a lone view's is as low as its drift allows.
        """
        lowest_hz, corner_hz = WHITENING_CORNERS_HZ
        if len(self.views) == 1:
            drift_ratio = 10 ** ((self.level(0, DRIFT_HZ) - self.level(0, BREATHING_HZ)) / 2)
            corner_hz = max(corner_hz * min(drift_ratio, 1), lowest_hz)
        squared_hz = _frequencies_hz(self._n_padded) ** 2
        gain = 1 / np.sqrt((squared_hz + corner_hz**2) * (1 + (squared_hz / BREATH_TOP_HZ**2) ** 2))
        return np.fft.irfft(self._velocity * gain)[:, : self._n_points]

    def position(self, view: int, rate_bpm: float, *, overtones: bool = True) -> Floats:
        """A view's steps summed up again, in a band around the rate that noise narrows."""
        clearness = self.level(view, band_around(rate_bpm)) - self.level(view, NOISE_HZ)
        top = float(np.interp(clearness, NOISY_TO_CLEAR, SHAPE_TOPS)) if overtones else SHAPE_TOPS[0]
        rate_hz = rate_bpm / 60
        harmonic = _frequencies_hz(self._n_padded) / rate_hz
        squared = harmonic * harmonic
        gain = harmonic / ((squared + SHAPE_BOTTOM**2) * (1 + squared * squared * squared / top**6))
        summing = GRID_HZ / (2j * np.pi * rate_hz)
        return np.fft.irfft(self._velocity[view] * gain * summing)[: self._n_points]

    def level(self, view: int, band_hz: Band) -> float:
        """The mean power of a view in a band, in decades."""
        first = math.ceil(band_hz[0] * self._n_padded / GRID_HZ)
        last = math.ceil(band_hz[1] * self._n_padded / GRID_HZ)
        band = self._velocity[view, first : max(last, first + 1)]
        return math.log10(np.vdot(band, band).real / len(band) + TINY)


def band_around(rate_bpm: float) -> Band:
    return rate_bpm / 60 / PEAK_WIDTH, rate_bpm / 60 * PEAK_WIDTH


@lru_cache
def _frequencies_hz(n_points: int) -> Floats:
    return np.fft.rfftfreq(n_points, 1 / GRID_HZ)
