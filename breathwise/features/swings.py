"""The highs and lows of a waveform, and how plainly they are breaths."""

from __future__ import annotations

import numpy as np

from breathwise.arrays import Floats, Ints
from breathwise.features.traces import ranked

MIN_SWING = 0.3  # of a full one; less is a wiggle
DOUBTFUL_SWING = (0.2, 0.4)
MIN_PLAIN_BREATHS = 6
MAX_PLAIN_DOUBT = 0.06  # the share of swings that may be doubtful
MAX_PLAIN_WANDER = 0.14  # of a swing, from one trough to the next


class Swings:
    """`extremes` are the alternating highs and lows, measured against the last `n_recent` points."""

    def __init__(self, waveform: Floats, n_recent: int) -> None:
        rising = np.diff(waveform) > 0
        turns = np.concatenate([[0], np.flatnonzero(rising[1:] != rising[:-1]) + 1, [len(waveform) - 1]])
        sizes = np.abs(np.diff(waveform[turns]))
        is_recent = turns[1:] >= len(waveform) - n_recent
        self._full = float(ranked(sizes[is_recent], 3 / 4))
        self._doubtful = (sizes > DOUBTFUL_SWING[0] * self._full) & (sizes < DOUBTFUL_SWING[1] * self._full)
        self._doubtful[[0, -1]] = False  # these are cut short by the ends
        self.are_distinct = not self._doubtful[is_recent].any()
        self.extremes: Ints = turns[_large_turns(waveform[turns].tolist(), MIN_SWING * self._full)]
        self._levels = waveform[self.extremes[1:-1]]

    def are_plainly_breaths(self) -> bool:
        """Whether they are distinct and keep returning to one level, which smooth noise does not.

        The sign is unknown, so the level may be at the top.
        """
        if len(self._levels) < 2 * MIN_PLAIN_BREATHS or self._doubtful.mean() > MAX_PLAIN_DOUBT:
            return False
        wander = min(np.abs(np.diff(self._levels[first::2])).mean() for first in (0, 1))
        return bool(wander < MAX_PLAIN_WANDER * ranked(np.abs(np.diff(self._levels)), 1 / 2))


def _large_turns(levels: list[float], min_swing: float) -> list[int]:
    """Indices of the alternating highs and lows that lie at least `min_swing` apart."""
    kept: list[int] = []
    low = high = direction = 0
    for index, level in enumerate(levels):
        low = index if level < levels[low] else low
        high = index if level > levels[high] else high
        if direction <= 0 and level - levels[low] > min_swing:
            kept.append(low)
            direction, high = 1, index
        elif direction >= 0 and levels[high] - level > min_swing:
            kept.append(high)
            direction, low = -1, index
    return [*kept, high if direction > 0 else low]
