"""Unevenly timed samples at any rate, brought to one even grid without aliasing."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from breathwise.arrays import Floats
from breathwise.sensor.samples import MAX_STEP_S, Samples

# At 60 GHz a deep, fast breath turns I/Q several times a second, which this grid must still follow.
GRID_HZ = 20
# The filter passes 4 Hz and is 80 dB down by 10 Hz, so that neither the signal nor the products
# that demodulation forms of it can fold onto breathing.
CUTOFF_HZ = 7.0
KERNEL_REACH = 8  # grid steps on either side
KAISER_BETA = 8.0
MAX_OVERSAMPLING = 128
MAX_MAGNITUDE = 1e100  # leaves room to square and sum
# The grid trails the clock by up to a sample step and the kernel's reach. Starting as much before the
# first sample lets a window be full as soon as its length has passed.
GRID_LEAD_S = 1.2


@dataclass(frozen=True, eq=False)
class GriddedSignal:
    """The newest part of a gapless run of samples, on the grid.

    `hum` is the size of what was too fast for the grid, at each row of `values`.
    """

    start_s: float
    n_resampled: int
    values: Floats
    hum: Floats
    unfinished: Samples  # the samples that later grid points still need

    @property
    def end_point(self) -> int:
        """The next grid point. They count from time zero, so that a part of a recording has the same ones."""
        return round((self.start_s - GRID_LEAD_S) * GRID_HZ) + self.n_resampled

    @property
    def end_s(self) -> float:
        return (self.end_point - 1) / GRID_HZ


def extend(signal: GriddedSignal | None, samples: Samples, keep_s: float) -> GriddedSignal:
    """Append samples, starting afresh after the last gap among them, and keep the last `keep_s`."""
    if signal is not None:
        samples = Samples.join([signal.unfinished, samples])
    gaps = (samples.time_s[1:] - samples.time_s[:-1] > MAX_STEP_S).nonzero()[0]
    if len(gaps):
        signal, samples = None, samples[gaps[-1] + 1 :]
    if signal is None:
        signal = GriddedSignal(float(samples.time_s[0]), 0, samples.values[:0], np.empty(0), samples)

    position = samples.time_s * GRID_HZ - signal.end_point
    n_new = max(math.floor(position[-1]) - KERNEL_REACH + 1, 0)
    values, hum = _resample(position, np.clip(samples.values, -MAX_MAGNITUDE, MAX_MAGNITUDE), n_new)
    first_needed = max(int(np.searchsorted(position, n_new - KERNEL_REACH)) - 1, 0)
    n_kept = round(keep_s * GRID_HZ)
    return GriddedSignal(
        start_s=signal.start_s,
        n_resampled=signal.n_resampled + n_new,
        values=np.concatenate([signal.values, values])[-n_kept:],
        hum=np.concatenate([signal.hum, hum])[-n_kept:],
        unfinished=samples[first_needed:],
    )


def _resample(position: Floats, values: Floats, n_points: int) -> tuple[Floats, Floats]:
    """Values and hum at grid positions 0 to `n_points`: join the samples by lines, filter, decimate."""
    if n_points == 0:
        return values[:0], np.empty(0)
    samples_per_step = (len(position) - 1) / max(position[-1] - position[0], 1)
    factor = min(2 * max(round(samples_per_step), 1), MAX_OVERSAMPLING)
    reach = KERNEL_REACH * factor
    fine_position = np.arange(-reach, (n_points - 1) * factor + reach + 1) / factor
    # Taking the level out first keeps a frozen input exactly constant.
    level = values[0]
    fine = np.array([np.interp(fine_position, position, channel) for channel in (values - level).T])
    # The points around each grid point, as a view; `sliding_window_view` would take longer than the filter.
    steps = (fine.strides[0], factor * fine.itemsize, fine.itemsize)
    around = as_strided(fine, (len(fine), n_points, 2 * reach + 1), steps, writeable=False)
    smooth = around @ _kernel(factor)
    nearest = around[:, :, reach - factor // 2 : reach + factor // 2]
    hum = np.abs(nearest - smooth[:, :, np.newaxis]).sum(axis=0) @ np.full(factor, 1 / (factor * len(fine)))
    return smooth.T + level, hum


@lru_cache(maxsize=8)
def _kernel(factor: int) -> Floats:
    steps = np.arange(-KERNEL_REACH * factor, KERNEL_REACH * factor + 1) / factor
    weights: Floats = np.sinc(2 * CUTOFF_HZ / GRID_HZ * steps) * np.kaiser(len(steps), KAISER_BETA)
    weights /= weights.sum()
    return weights
