"""From sensor values to candidate chest motions.

No one demodulation suits every radar, so I and Q are turned into several views, and ARS later
keeps the one that repeats best. A view is a row of steps from each grid point to the next.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.resampling import GRID_HZ
from breathwise.features.traces import TINY, Trace, half_seconds, ranked, reciprocal

MAX_STEP = 4.0  # times the mean step; more is a glitch or a phase slip, while a sigh stays below
FADE_S = 0.75
WANDER_S = 3.0
LOUDNESS_WEIGHTS = np.hanning(21)  # over ten seconds of half-second blocks
# A clean arc is thin against its radius, and bends by more than it is thick.
MAX_ARC_THICKNESS = 0.1
MAX_ARC_THICKNESS_TO_BEND = 0.5


def demodulate(trace: Trace, n_recent: int) -> Floats:
    """The views of a trace, with centres and directions fitted to its last `n_recent` points.

    Along a clean arc the angle is proportional to chest motion, and no other view is needed.
    """
    if not np.iscomplexobj(trace):
        views = [np.diff(trace)]
    elif _is_clean_arc(trace[-n_recent:]):
        views = [_turning(trace - circle_centre(trace[-n_recent:]))]
    else:
        views = [*_plane_views(trace, n_recent), *_plane_views(reciprocal(trace), n_recent), _turning(trace)]
    return _clipped(np.array(views), n_recent)


def levelled(views: Floats, window_s: float) -> Floats:
    """The views with their loud stretches turned down, so that a sigh or a fidget counts for little."""
    blocks = half_seconds(views)
    strides = blocks.mean(axis=2)
    swings = strides - ranked(strides, 1 / 2)[:, np.newaxis]
    power = np.array([np.convolve(row, LOUDNESS_WEIGHTS, "same") for row in swings**2])
    usual = ranked(power[:, -round(2 * window_s) :], 1 / 2)[:, np.newaxis] + TINY
    gain = usual / np.maximum(power, usual)
    trend = np.sum(strides * gain, axis=1) / gain.sum(axis=1)
    turned_down: Floats = (blocks - trend[:, np.newaxis, np.newaxis]) * gain[:, :, np.newaxis]
    return turned_down.reshape(len(views), -1)


def _plane_views(trace: Trace, n_recent: int) -> list[Floats]:
    """Angles about three centres for long arcs, and both principal axes for short ones."""
    centred = trace - trace[-n_recent:].mean()
    steps = _clipped(np.diff(centred), n_recent)
    stride = _smoothed(steps[-n_recent:], FADE_S)
    aligned = steps * np.exp(-0.5j * np.angle(np.sum(stride**2)))
    return [
        _turning(centred - circle_centre(centred[-n_recent:])),
        _turning(centred),
        _turning(centred - _smoothed(centred, WANDER_S)),
        aligned.real,
        aligned.imag,
    ]


def circle_centre(trace: Trace) -> complex:
    """The algebraic least-squares circle, in closed form; the mean if the points lie on a line."""
    mean = trace.mean()
    centred = trace - mean
    squared = np.abs(centred) ** 2
    power, flatness, skew = squared.mean(), np.mean(centred**2), np.mean(centred * squared)
    determinant = power**2 - abs(flatness) ** 2
    if determinant <= 1e-12 * power**2:
        return complex(mean)
    return complex(mean + (power * skew - flatness * skew.conjugate()) / determinant)


def _is_clean_arc(trace: Trace) -> bool:
    radius = np.abs(trace - circle_centre(trace))
    centred = trace - trace.mean()
    bend = np.sqrt(max(np.mean(np.abs(centred) ** 2) - abs(np.mean(centred**2)), 0) / 2)
    return bool(radius.std() < min(MAX_ARC_THICKNESS * radius.mean(), MAX_ARC_THICKNESS_TO_BEND * bend))


def _turning(trace: Trace) -> Floats:
    """Steps of angle about zero. Those made close to it count less: they are mostly noise."""
    turn = trace[1:] * trace[:-1].conj()
    weight = np.abs(turn)
    steps: Floats = np.angle(turn) * weight / (_smoothed(weight, FADE_S) + TINY)
    return steps


def _clipped(steps: Trace, n_recent: int) -> Trace:
    size = np.abs(steps)
    limit = MAX_STEP * size[..., -n_recent:].mean(axis=-1, keepdims=True) + TINY
    clipped: Trace = steps * (limit / np.maximum(size, limit))
    return clipped


def _smoothed(series: Trace, span_s: float) -> Trace:
    return np.convolve(series, _hann(span_s), "same")


@cache
def _hann(span_s: float) -> Floats:
    weights = np.hanning(round(span_s * GRID_HZ) | 1)
    return weights / float(weights.sum())
