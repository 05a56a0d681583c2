"""Interpolates breathing that was stored about once a second, as in many sleep studies.

The pipeline takes a step of a second for a gap, and straight lines between such samples would flatten fast
breaths. So samples are put in between with a Lanczos kernel, which keeps what lies below half the rate.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from breathwise.sensor.samples import TIME_DECIMALS, Recording, Samples

MIN_RATE_HZ = 0.95
SLOW_RATE_HZ = 1.9
REACH = 6  # samples on either side
GAP_STEPS = 1.5
FRACTIONS = np.arange(4) / 4  # of a step, at which samples are put
OFFSETS = np.arange(1 - REACH, REACH + 1)


def interpolated_if_slow(recording: Recording, rate_hz: float) -> Recording:
    """The recording as the pipeline needs it. A slow one gets a note on what its rate can resolve."""
    if rate_hz >= SLOW_RATE_HZ:
        return recording
    note = (
        f"{recording.source} is sampled at only {rate_hz:.2g} Hz. That resolves rates up to "
        f"{25 * rate_hz:.0f} a minute, but not a breath's shape; breathing above {30 * rate_hz:.0f} a minute "
        "would read as slower"
    )
    return replace(
        recording,
        chunks=lambda: interpolate(recording.chunks(), 1 / rate_hz),
        notes=(*recording.notes, note),
    )


def interpolate(chunks: Iterable[Samples], step_s: float) -> Iterator[Samples]:
    """Four samples for each, but none inside a gap. The result does not depend on the chunks."""
    known, n_done = Samples.empty(), 0
    for chunk in chunks:
        known = Samples.join([known, chunk])
        if (n_ready := len(known) - REACH) > n_done:
            yield _interpolate_rows(known, n_done, n_ready, step_s)
            n_dropped = max(n_ready - REACH, 0)
            known, n_done = known[n_dropped:], n_ready - n_dropped
    if len(known):
        yield _interpolate_rows(known, n_done, len(known), step_s)


def _interpolate_rows(known: Samples, start: int, stop: int, step_s: float) -> Samples:
    rows = np.arange(start, stop)[:, np.newaxis]
    run = np.cumsum(np.diff(known.time_s, prepend=-np.inf) > GAP_STEPS * step_s)
    first, last = np.searchsorted(run, run[rows]), np.searchsorted(run, run[rows], side="right") - 1
    distances = OFFSETS - FRACTIONS[:, np.newaxis]
    weights = np.sinc(distances) * np.sinc(distances / REACH)
    weights /= weights.sum(axis=1, keepdims=True)
    # Taking the level out first keeps a frozen input exactly constant.
    level = known.values[rows]
    values = level + weights @ (known.values[np.clip(rows + OFFSETS, first, last)] - level)
    steps_s = known.time_s[np.minimum(rows + 1, last)] - known.time_s[rows]
    time_s = np.round(known.time_s[rows] + FRACTIONS * steps_s, TIME_DECIMALS)
    is_kept = (rows < last) | (FRACTIONS == 0)
    return Samples(time_s[is_kept], values[is_kept])
