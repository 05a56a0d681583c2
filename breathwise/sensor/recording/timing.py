"""A table's times, made to start at zero and rise strictly."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.sensor.recording.clocks import MAX_SPREAD_S, TimeColumn
from breathwise.sensor.samples import TIME_DECIMALS

# A block is an array with these columns: each row's line, a code for its labels, its time, and its signal.
LINE, LABELS, TIME, SIGNAL = 0, 1, 2, slice(3, None)

MAX_JITTER_S = 0.25
MAX_REPEATS = 40_000
MAX_DURATION_S = 366 * 86_400
BOOT_S = 10.0  # a clock that falls below this, or to under half, has started again
RESTART_GAP_S = 2.0  # the true one is unknown; no window may reach across it


def time_by_rate(blocks: Iterable[Floats], rate_hz: float) -> Iterator[Floats]:
    n_rows = 0
    for block in blocks:
        block[:, TIME] = np.round((n_rows + np.arange(len(block))) / rate_hz, TIME_DECIMALS)
        n_rows += len(block)
        yield block


def time_by_clock(
    blocks: Iterable[Floats], clock: TimeColumn, path: Path, restarts: set[int]
) -> Iterator[Floats]:
    """The blocks with their times in seconds.

    Rows that share a time are spread evenly up to the next time, so each run waits for its end.
    """
    held: Floats | None = None
    for block in _in_seconds(blocks, clock, path, restarts):
        block = block if held is None else np.concatenate([held, block])
        ready, held = np.split(block, [np.searchsorted(block[:, TIME], block[-1, TIME])])
        if len(held) > MAX_REPEATS:
            raise InputError(
                f"{path}, line {held[0, LINE]:.0f}: the time stands still from here on; "
                "leave the time column out with --rate and --columns"
            )
        yield _spread(ready, held[0, TIME], clock.step_s)
    if held is not None:
        yield _spread(held, np.inf, clock.step_s)


def _in_seconds(
    blocks: Iterable[Floats], clock: TimeColumn, path: Path, restarts: set[int]
) -> Iterator[Floats]:
    """Seconds from the first row that never fall. The lines at which the clock `restarts` are noted."""
    origin: float | None = None
    clock_s = shift_s = latest_s = np.zeros(1)
    for block in filter(len, (block[~np.isnan(block[:, TIME])] for block in blocks)):
        origin = float(block[0, TIME]) if origin is None else origin
        clock_s = np.append(clock_s[-1], (block[:, TIME] - origin) * clock.unit_s)
        if np.isfinite(clock.period_s):
            clock_s = np.unwrap(clock_s, period=clock.period_s)
        steps_s, shown_s = np.diff(clock_s), clock_s + origin * clock.unit_s
        is_reset = (steps_s < -MAX_JITTER_S) & (shown_s[1:] < np.maximum(shown_s[:-1] / 2, BOOT_S))
        restarts.update(map(int, block[is_reset, LINE]))
        shift_s = shift_s[-1] + np.cumsum(is_reset * (RESTART_GAP_S - steps_s))
        time_s = clock_s[1:] + shift_s
        latest_s = np.maximum.accumulate(np.maximum(time_s, latest_s[-1]))
        if (is_wrong := (latest_s - time_s > MAX_JITTER_S) | (time_s > MAX_DURATION_S)).any():
            row = is_wrong.argmax()
            raise InputError(
                f"{path}, line {block[row, LINE]:.0f}: the time jumps by {steps_s[row]:+.6g} s; "
                "mend the row or the one above, split the file here, or time it by --rate and --columns"
            )
        block[:, TIME] = np.round(latest_s, TIME_DECIMALS)
        yield block


def _spread(block: Floats, next_s: float, usual_step_s: float) -> Floats:
    starts_s, firsts, n_rows = np.unique(block[:, TIME], return_index=True, return_counts=True)
    room_s = np.diff(starts_s, append=next_s)
    steps_s = np.where(room_s <= MAX_SPREAD_S, room_s / n_rows, np.minimum(room_s / n_rows, usual_step_s))
    block[:, TIME] += (np.arange(len(block)) - np.repeat(firsts, n_rows)) * np.repeat(steps_s, n_rows)
    return block
