"""From sensor values to candidate chest motions.

No one demodulation suits every radar, so I and Q are turned into several views, and ARS later
keeps the one that repeats best. A view is a row of steps from each grid point to the next.
"""

from __future__ import annotations

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.traces import (
    HALF_SECOND,
    TINY,
    Trace,
    block_means,
    differences,
    reciprocal,
    strides,
)

MAX_STEP = 4.0  # times the mean step; more is a glitch or a phase slip, while a sigh stays below
# A clean arc is thin against its radius, and bends by more than it is thick.
MAX_ARC_THICKNESS = 0.1
MAX_ARC_THICKNESS_TO_BEND = 0.5


def _hann(n_taps: int) -> Floats:
    weights: Floats = np.hanning(n_taps + 2)[1:-1] * (2 / (n_taps + 1))
    return weights


TURN_WEIGHTS = _hann(HALF_SECOND + 1)  # grid points
WANDER_WEIGHTS = _hann(5)  # half seconds


def demodulate(trace: Trace, n_recent: int) -> Floats:
    """The views of a trace, with centres and directions fitted to its last `n_recent` points.

    Along a clean arc the angle is proportional to chest motion, and no other view is needed.
    A lone view measures the distance travelled, in the unit of the trace.
    """
    if not np.iscomplexobj(trace):
        return _clipped(differences(trace)[np.newaxis], n_recent)
    about_centre = trace - circle_centre(trace[-n_recent:])
    if _is_clean_arc(about_centre[-n_recent:]):
        radius = np.abs(about_centre[-n_recent:]).mean()
        return _clipped(radius * np.angle(_turns(about_centre))[np.newaxis], n_recent)
    echo = _echo(trace, n_recent)
    centres = (circle_centre(echo[-n_recent:]), _wandering_centre(echo))
    # Averaging turns before taking their angle gives little say to those made close to the centre.
    angles = np.angle([np.convolve(_turns(echo - centre), TURN_WEIGHTS, "same") for centre in centres])
    return _clipped(np.concatenate([_along_axes(echo, n_recent), angles]), n_recent)


def circle_centre(trace: Trace) -> complex:
    """The algebraic least-squares circle, in closed form; the mean if the points lie on a line."""
    mean = trace.mean()
    centred = trace - mean
    power, flatness = np.vdot(centred, centred).real, np.dot(centred, centred)
    skew = np.vdot(centred, centred**2)
    determinant = power**2 - abs(flatness) ** 2
    if determinant <= 1e-12 * power**2:
        return complex(mean)
    return complex(mean + (power * skew - flatness * skew.conjugate()) / determinant)


def _is_clean_arc(about_centre: Trace) -> bool:
    radius = np.abs(about_centre)
    centred = about_centre - about_centre.mean()
    minor_power = (np.vdot(centred, centred).real - abs(np.dot(centred, centred))) / (2 * len(centred))
    bend = np.sqrt(max(minor_power, 0))
    return bool(radius.std() < min(MAX_ARC_THICKNESS * radius.mean(), MAX_ARC_THICKNESS_TO_BEND * bend))


def _echo(trace: Trace, n_recent: int) -> Trace:
    """The trace or its reciprocal, whichever moves more smoothly: one over an echo spikes as it fades."""
    inverse = reciprocal(trace)
    is_inverted = _spikiness(trace[-n_recent:]) > _spikiness(inverse[-n_recent:])
    return inverse if is_inverted else trace


def _spikiness(trace: Trace) -> float:
    sizes = np.abs(differences(trace))
    return float(sizes @ sizes / (sizes.sum() ** 2 + TINY))


def _wandering_centre(trace: Trace) -> Trace:
    """The mean of the seconds around each point, which follows an echo of the room that changes."""
    means = np.convolve(block_means(trace), WANDER_WEIGHTS, "valid")
    blocks_ago = np.arange(len(means))[::-1] + len(WANDER_WEIGHTS) / 2
    centre: Trace = np.interp(np.arange(len(trace)), len(trace) - HALF_SECOND * blocks_ago, means)
    return centre


def _along_axes(trace: Trace, n_recent: int) -> Floats:
    """For short arcs: the steps along both principal axes."""
    direction = np.angle(np.sum(_clipped(strides(trace[-n_recent:]), n_recent) ** 2)) / 2
    aligned = _clipped(differences(trace), n_recent) * np.exp(-1j * direction)
    return np.array([aligned.real, aligned.imag])


def _turns(orbit: Trace) -> Trace:
    """For long arcs: each step as a complex number whose angle is the turn about zero."""
    turns: Trace = orbit[1:] * orbit[:-1].conj()
    return turns


def _clipped(steps: Trace, n_recent: int) -> Trace:
    size = np.abs(steps)
    limit = MAX_STEP * size[..., -n_recent:].mean(axis=-1, keepdims=True) + TINY
    clipped: Trace = steps * (limit / np.maximum(size, limit))
    return clipped
