"""Makes breathing that was stored about once a second, as in many sleep studies, fit for the pipeline.

The pipeline takes a step of a second for a gap, so each sample is repeated until the next. Smooth
interpolation would do harm: it leaves nothing above the band of breathing, so noise would pass for breathing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from breathwise.sensor.samples import TIME_DECIMALS, Recording, Samples

MIN_RATE_HZ = 0.95
SLOW_RATE_HZ = 1.9
N_REPEATS = 4


def held_if_slow(recording: Recording, rate_hz: float) -> Recording:
    """The recording as the pipeline needs it. A slow one gets a note on what its rate can resolve."""
    if rate_hz >= SLOW_RATE_HZ:
        return recording
    note = (
        f"{recording.source} is sampled at only {rate_hz:.2g} Hz. That resolves rates up to "
        f"{24 * rate_hz:.0f} a minute, but not a breath's shape; breathing above {30 * rate_hz:.0f} a minute "
        "would read as slower"
    )
    return replace(
        recording, chunks=lambda: _held(recording.chunks(), 1 / rate_hz), notes=(*recording.notes, note)
    )


def _held(chunks: Iterable[Samples], step_s: float) -> Iterator[Samples]:
    """Each sample is held for one step, so a missing one is still a gap."""
    last_s = -np.inf
    for chunk in chunks:
        offsets_s = np.arange(N_REPEATS) * step_s / N_REPEATS
        time_s = np.round(np.add.outer(chunk.time_s, offsets_s).ravel(), TIME_DECIMALS)
        latest_s = np.maximum.accumulate(np.append(last_s, time_s))
        last_s = latest_s[-1]
        # With uneven times, a sample may come before the last one's repeats are over.
        if (rises := time_s > latest_s[:-1]).any():
            yield Samples(time_s, chunk.values.repeat(N_REPEATS, axis=0))[rises]
