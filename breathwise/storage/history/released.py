"""Turns the rows of release 0.2.0's history into entries, with the same totals for every minute.

Such a row is a quarter of an hour, as four lines of JSON under zlib, with times in milliseconds:

1. The resting rates, as a histogram.
2. The quarter's tally: `[time by status, [[task, label, time]…], histogram of rates]`.
3. Unbroken stretches, as `[task, label, from, to, time of signal]`, counted from the quarter's start.
   Those without a task are the times in which readings came.
4. `[minute, tally]` for each minute.

A histogram lists a unit of time, then each rate as its distance in tenths from the one before, then how many
units each lasted. The order of a minute's rates and statuses was not kept, and no figure needs it.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate
from math import gcd
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from breathwise.status import Status
from breathwise.storage.history import table
from breathwise.storage.history.entries import MISSING, Entries, Run, Situation
from breathwise.storage.history.periods import MINUTE_MS


def take_in(connection: Connection, rows: Iterable[tuple[int, str | None, int, bytes]]) -> int:
    """Store rows of `start_ms`, name, `clock` and `packed`. Returns how many of them were garbled."""
    n_garbled = 0
    for start_ms, person, clock, packed in rows:
        try:
            resting, _, stretches, minutes = map(from_json, zlib.decompress(packed).split(b"\n"))
        except (zlib.error, TypeError):
            n_garbled += 1
            continue
        if minutes:
            for entries in _entries(resting, stretches, sorted(minutes)).shifted(start_ms).unbroken():
                table.insert(connection, Run(person, clock, entries))
    return n_garbled


def _entries(resting: list[int], stretches: list[Any], minutes: list[Any]) -> Entries:
    """Entries of one length, which divides every total, timed from the quarter's start."""
    totals_ms = [resting[0]]
    for _, (status_ms, state_ms, rates) in minutes:
        totals_ms += [*status_ms.values(), *(each[2] for each in state_ms), rates[0]]
    unit_ms = gcd(*totals_ms, *(each[4] for each in stretches))
    counts = [sum(tally[0].values()) // unit_ms for _, tally in minutes]
    minute_ms = np.repeat([index * MINUTE_MS for index, _ in minutes], counts)
    from_ms, to_ms = _times(_pieces(stretches), minute_ms)
    distances_ms = _distances(stretches, (from_ms + to_ms) / 2)

    resting_left = Counter(_rates(resting, unit_ms))
    situations: dict[Situation, int] = {}
    kept: list[tuple[int, int, int, int]] = []
    for _, (status_ms, state_ms, histogram) in minutes:
        in_order = sorted(status_ms, key=lambda status: status != Status.BREATHING)
        statuses = [status for status in in_order for _ in range(status_ms[status] // unit_ms)]
        places = range(len(kept), len(kept) + len(statuses))
        rates = iter(_rates(histogram, unit_ms))
        for status, states in zip(statuses, _states(state_ms, distances_ms, places, unit_ms), strict=True):
            rate = next(rates, MISSING)
            resting_left[rate] -= 1
            situation = Situation(status, None, resting_left[rate] >= 0, states)
            kept.append((unit_ms, situations.setdefault(situation, len(situations)), rate, MISSING))
    return Entries(list(situations), np.vstack([from_ms, to_ms, np.array(kept).T]))


def _rates(histogram: list[int], unit_ms: int) -> list[int]:
    middle = len(histogram) // 2 + 1
    counts = zip(accumulate(histogram[1:middle]), histogram[middle:], strict=True)
    return [rate for rate, count in counts for _ in range(count * histogram[0] // unit_ms)]


def _pieces(stretches: list[Any]) -> list[tuple[int, int, float]]:
    """The times in which readings came, as from, to and time of signal.

    They are cut at one task's stretches, whose signal is known, since a fast replay's pace is uneven.
    """
    task = min((each[0] for each in stretches if each[0]), default=None)
    pieces: list[tuple[int, int, float]] = []
    for _, _, from_ms, to_ms, signal_ms in (each for each in stretches if not each[0]):
        known = sorted(each[2:] for each in stretches if each[0] == task and from_ms <= each[2] < to_ms)
        bounds_ms = [from_ms, *(time_ms for each in known for time_ms in each[:2]), to_ms]
        gaps = [
            (start, end) for start, end in zip(bounds_ms[::2], bounds_ms[1::2], strict=True) if start < end
        ]
        left_ms = max(signal_ms - sum(each[2] for each in known), 1)
        gaps_ms = sum(end - start for start, end in gaps)
        pieces += [
            *map(tuple, known),
            *((start, end, left_ms * (end - start) / gaps_ms) for start, end in gaps),
        ]
    return sorted(piece for piece in pieces if piece[2] > 0)


def _times(
    pieces: list[tuple[int, int, float]], minute_ms: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Spread the entries evenly over each piece, but let each end in its own minute."""
    starts_ms, ends_ms, signals_ms = np.array(pieces or [(minute_ms[0], minute_ms[-1] + MINUTE_MS, 1)]).T
    reached_ms = np.cumsum(signals_ms)
    marks_ms = np.linspace(0, reached_ms[-1], len(minute_ms) + 1)[1:]
    # A mark that falls on a piece's end belongs to that piece, whichever way it was rounded.
    piece = np.searchsorted(reached_ms, marks_ms - 1e-3)
    even_ms = ends_ms[piece] - (reached_ms[piece] - marks_ms) * ((ends_ms - starts_ms) / signals_ms)[piece]
    to_ms = np.clip(np.round(even_ms), minute_ms, minute_ms + MINUTE_MS - 1)

    is_after_gap = starts_ms > np.append(-np.inf, ends_ms[:-1])
    resumed_ms = np.maximum.accumulate(np.where(is_after_gap, starts_ms, -np.inf))
    earliest_ms = resumed_ms[np.searchsorted(ends_ms[:-1], to_ms)]
    from_ms = np.maximum(np.append(-np.inf, to_ms[:-1]), earliest_ms)
    return np.minimum(from_ms, to_ms).astype(np.int64), to_ms.astype(np.int64)


def _distances(stretches: list[Any], middle_ms: NDArray[np.float64]) -> dict[tuple[str, str], list[float]]:
    """For each task and label, how far each entry lies outside the nearest of its stretches."""
    nearest_ms: dict[tuple[str, str], Any] = defaultdict(lambda: np.full(len(middle_ms), np.inf))
    for task, label, from_ms, to_ms, _ in stretches:
        outside_ms = np.maximum(from_ms - middle_ms, middle_ms - to_ms)
        nearest_ms[task, label] = np.minimum(nearest_ms[task, label], outside_ms)
    return {state: each.tolist() for state, each in nearest_ms.items()}


def _states(
    state_ms: list[Any], distances_ms: dict[tuple[str, str], list[float]], places: range, unit_ms: int
) -> list[tuple[tuple[str, str], ...]]:
    """Give each state's time in a minute to the entries that lie nearest to its stretches."""
    labels: dict[int, dict[str, str]] = {place: {} for place in places}
    for task, label, duration_ms in state_ms:
        free = [place for place in places if task not in labels[place]]
        if (task, label) in distances_ms:
            free.sort(key=distances_ms[task, label].__getitem__)
        for place in free[: duration_ms // unit_ms]:
            labels[place][task] = label
    return [tuple(each.items()) for each in labels.values()]
