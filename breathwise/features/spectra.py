"""Zero-phase filters and band powers, from one transform of the views' steps."""

from __future__ import annotations

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.resampling import GRID_HZ
from breathwise.features.traces import TINY

PADDING = 256  # points; keeps the two ends of the window from filtering into each other
DRIFT_TOP_HZ = 0.07
RATE_TOP_HZ = 0.7
WHITENING_CORNERS_HZ = (0.1, 0.4)  # for a view without drift, and for one that is all drift
BREATH_TOP_HZ = 1.5
# What a peak is held against.
PEAK_WIDTH = 1.2  # a ratio of frequencies, on either side
FLANK = (1.5, 4.0)  # likewise
NOISE_MIDDLE_HZ = 1.4
MIN_NOISE_SLOPE = 1 / 3  # that of white noise, from below the middle to above it
NOISE_TOP_HZ = 2.2  # still there in the slowest sensors' 5 samples a second
USUAL_RATES_HZ = (0.1, 0.5)
SMOOTH_RATIO = 6.0  # white noise and random walks stay below 2
# The band that single breaths are measured in, in multiples of the rate.
SHAPE_BOTTOM = 0.15
SHAPE_TOPS = (1.4, 3.0)
NOISY_TO_CLEAR = (0.5, 1.5)  # decades of the peak over the noise above it


class Spectra:
    """The velocity spectrum of each view."""

    def __init__(self, steps: Floats) -> None:
        self._n_points = steps.shape[1]
        self._n_padded = (self._n_points // PADDING + 2) * PADDING
        self._hz = np.fft.rfftfreq(self._n_padded, 1 / GRID_HZ)
        self._velocity = np.fft.rfft(steps - steps.mean(axis=1, keepdims=True), self._n_padded)
        self._power = np.abs(self._velocity) ** 2

    def whitened(self) -> Floats:
        """Every view, filtered so that neither drift nor noise favours a rate by much.

        Drift is flat in velocity and sensor noise is flat in position, so a leaky sum of the steps
        flattens both if its corner is where they cross. The less drift, the lower the corner.
        """
        drift_share = self._density(0, DRIFT_TOP_HZ) / self._density(DRIFT_TOP_HZ, RATE_TOP_HZ)
        lowest_hz, highest_hz = WHITENING_CORNERS_HZ
        corner_hz = np.clip(highest_hz * np.sqrt(drift_share), lowest_hz, highest_hz)[:, np.newaxis]
        gain = 1 / np.sqrt((self._hz**2 + corner_hz**2) * (1 + (self._hz / BREATH_TOP_HZ) ** 4))
        return np.fft.irfft(self._velocity * gain)[:, : self._n_points]

    def position(self, rate_bpm: float) -> Floats:
        """The first view's steps summed up again, in a band around the rate that noise narrows."""
        rate_hz = rate_bpm / 60
        clearness = np.log10(self._peak(rate_hz) / self._above(rate_hz))[0]
        low_hz = SHAPE_BOTTOM * rate_hz
        high_hz = np.interp(clearness, NOISY_TO_CLEAR, SHAPE_TOPS) * rate_hz
        gain = self._hz / (self._hz**2 + low_hz**2) / (1 + (self._hz / high_hz) ** 6) * GRID_HZ / (2j * np.pi)
        return np.fft.irfft(self._velocity[0] * gain)[: self._n_points]

    def prominence(self, view: int, rate_bpm: float) -> float:
        """By how many decades the power around a rate tops both that below and that above it."""
        rate_hz = rate_bpm / 60
        below = self._density(rate_hz / FLANK[1], rate_hz / FLANK[0])
        # Where the noise above rises with frequency, there is that much less of it down at the rate.
        slope = self._density(RATE_TOP_HZ, NOISE_MIDDLE_HZ) / self._density(NOISE_MIDDLE_HZ, NOISE_TOP_HZ)
        above = self._above(rate_hz) * np.clip(slope, MIN_NOISE_SLOPE, 1)
        return float(np.log10(self._peak(rate_hz) / np.maximum(below, above))[view])

    def is_smooth(self) -> bool:
        """Whether the first view moves far more at breathing speeds than faster, unlike noise or drift."""
        return bool(self._density(*USUAL_RATES_HZ)[0] > SMOOTH_RATIO * self._above(0)[0])

    def _peak(self, rate_hz: float) -> Floats:
        return self._density(rate_hz / PEAK_WIDTH, rate_hz * PEAK_WIDTH)

    def _above(self, rate_hz: float) -> Floats:
        return self._density(max(rate_hz * FLANK[0], RATE_TOP_HZ), NOISE_TOP_HZ)

    def _density(self, low_hz: float, high_hz: float) -> Floats:
        first, last = np.searchsorted(self._hz, [low_hz, high_hz])
        band = self._power[:, first : max(last, first + 1)]
        density: Floats = band.sum(axis=1) / band.shape[1] + TINY
        return density
