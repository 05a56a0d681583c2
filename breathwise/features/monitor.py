"""One reading from the newest signal."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from breathwise.features.measurement import Diagnostics, Status
from breathwise.features.resampling import GRID_HZ, Stretch
from breathwise.features.settings import FeatureSettings


@dataclass(frozen=True)
class Finding:
    status: Status
    rate_bpm: float | None = None
    quality: float | None = None
    features: dict[str, float] = field(default_factory=dict)
    depth: float | None = None


def _waveform(stretch):
    z = stretch.values - stretch.values.mean(axis=0)
    x = z[:, 0]
    if z.shape[1] == 2:
        fit = np.linalg.lstsq(np.column_stack([2 * z, np.ones(len(z))]), (z**2).sum(axis=1))[0]
        x = np.unwrap(np.arctan2(*(z - fit[:2]).T))
    x = x - np.linspace(x[0], x[-1], len(x))
    hz = np.fft.rfftfreq(len(x), 1 / GRID_HZ)
    return np.fft.irfft(np.fft.rfft(x) * ((hz > 0.07) & (hz < 0.8)), len(x)), x


class Monitor:
    def __init__(self, settings: FeatureSettings) -> None:
        self._settings = settings
        self.memory_s = settings.feature_window_s

    def read(self, stretch: Stretch, t_s: float) -> Finding:
        if t_s - stretch.start_s < self._settings.rate_window_s:
            return Finding("warming_up")
        x, raw = _waveform(stretch)
        quality = float(np.diff(x).var() / (np.diff(raw).var() + 1e-300))
        up = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
        if quality < 0.3 or len(up) < 4:
            return Finding("no_signal", quality=quality)
        rates = 60 * GRID_HZ / np.diff(up)
        rate = 60 * GRID_HZ / np.diff(up).mean()
        if t_s - stretch.start_s < self._settings.feature_window_s:
            return Finding("breathing", rate, quality)
        depths = np.array([np.ptp(part) for part in np.split(x, up)[1:-1]])
        features = {
            "rate_mean_bpm": rate,
            "rate_sd_bpm": rates.std(),
            "depth_cv": depths.std() / depths.mean(),
            "inhale_share": np.mean(np.diff(x) > 0),
            "regularity": quality,
            "sighs_per_min": np.sum(depths > 2 * np.median(depths)),
        }
        return Finding("breathing", rate, quality, features, float(np.median(depths)))

    def diagnostics(self, stretch: Stretch) -> Diagnostics | None:
        x = _waveform(stretch)[0][::2]
        return Diagnostics((x / (np.abs(x).max() or 1)).round(3).tolist(), 10.0, stretch.end_s, [], [], [])
