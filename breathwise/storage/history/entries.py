"""What the history keeps of each reading, as columns, and the form in which those are stored."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

MISSING = -1
TENTHS_PER_BPM = 10
N_COLUMNS = 6
STORED_TYPE = "<i4"
CONFIRMED = 0


class Situation(NamedTuple):
    """The part of a reading that seldom changes."""

    status: str
    activity: str | None
    is_resting: bool
    """Breathing has gone on for two minutes with no movement or gap."""
    states: tuple[tuple[str, str], ...]
    """Each task that has a steady label, with that label."""


@lru_cache(maxsize=512)
def _situations_in(legend: bytes) -> list[Situation]:
    """Most rows of a month repeat a few legends."""
    return [
        Situation(status, activity, is_resting, tuple(map(tuple, states)))
        for status, activity, is_resting, states in from_json(legend)
    ]


class Entries:
    """Readings as columns of whole numbers.

    A reading stands for the wall time from `from_ms` to `to_ms`, and counts in the period that holds `to_ms`.
    It counts for `signal_ms`, which is more than its wall time in a fast replay. `situation` is an index
    into `situations`. A rate or level may be MISSING.
    """

    def __init__(self, situations: Sequence[Situation], columns: NDArray[np.int64]) -> None:
        self.situations, self.columns = situations, columns
        self.from_ms, self.to_ms, self.signal_ms, self.situation, self.rate_tenths, self.level = columns

    @classmethod
    def joined(cls, parts: Sequence["Entries"]) -> "Entries":
        indexes: dict[Situation, int] = {}
        situation = [np.empty(0, np.int64)]
        for part in parts:
            renumbered = [indexes.setdefault(each, len(indexes)) for each in part.situations]
            situation.append(np.array(renumbered, np.int64)[part.situation])
        columns = np.hstack([np.empty((N_COLUMNS, 0), np.int64), *(part.columns for part in parts)])
        whole = cls(list(indexes), columns)
        whole.situation[:] = np.concatenate(situation)
        return whole

    @classmethod
    def unpacked(cls, packed: bytes, start_ms: int) -> "Entries":
        """Raises `zlib.error` for bytes that are garbled."""
        legend, _, numbers = zlib.decompress(packed).partition(b"\n")
        stored = np.frombuffer(numbers, STORED_TYPE).reshape(N_COLUMNS - 1, -1)
        columns = np.empty((N_COLUMNS, stored.shape[1]), np.int64)
        columns[1] = start_ms + stored[0].cumsum()
        columns[0] = columns[1] - stored[0]
        columns[2:] = stored[1:]
        return cls(_situations_in(legend), columns)

    def packed(self) -> bytes:
        """The entries must follow each other without a break, since only their lengths are stored."""
        used, situation = np.unique(self.situation, return_inverse=True)
        columns = (self.to_ms - self.from_ms, self.signal_ms, situation, self.rate_tenths, self.level)
        legend = to_json([self.situations[index] for index in used])
        return zlib.compress(legend + b"\n" + np.array(columns, STORED_TYPE).tobytes())

    def __len__(self) -> int:
        return len(self.to_ms)

    def __getitem__(self, which: slice | NDArray[np.bool_]) -> "Entries":
        columns = self.columns[:, which] if isinstance(which, slice) else self.columns.compress(which, axis=1)
        return Entries(self.situations, columns)

    @property
    def start_ms(self) -> int:
        return int(self.from_ms[0])

    @property
    def end_ms(self) -> int:
        return int(self.to_ms[-1])

    def shifted(self, by_ms: int) -> "Entries":
        moved = Entries(self.situations, self.columns.copy())
        moved.from_ms += by_ms
        moved.to_ms += by_ms
        return moved

    def matches(self, test: Callable[[Situation], bool]) -> NDArray[np.bool_]:
        passes: NDArray[np.bool_] = np.array([test(each) for each in self.situations], bool)[self.situation]
        return passes

    def where(self, test: Callable[[Situation], bool]) -> "Entries":
        return self[self.matches(test)]

    def lies_between(self, from_ms: float, until_ms: float) -> NDArray[np.bool_]:
        is_inside: NDArray[np.bool_] = (from_ms <= self.to_ms) & (self.to_ms < until_ms)
        return is_inside

    def between(self, from_ms: float, until_ms: float) -> "Entries":
        return self[self.lies_between(from_ms, until_ms)]

    def by_period(self, edges_ms: Sequence[int]) -> list["Entries"]:
        # Entries overlap, and so are out of order, where a confirmed clock was set back.
        ordered = Entries(self.situations, self.columns.take(np.argsort(self.to_ms, kind="stable"), axis=1))
        return [ordered[first:last] for first, last in pairwise(np.searchsorted(ordered.to_ms, edges_ms))]

    def unbroken(self) -> Iterator["Entries"]:
        """The stretches in which each entry begins where the one before ended."""
        return self.cut_where(self.from_ms[1:] != self.to_ms[:-1])

    def cut_where(self, is_cut_after: NDArray[np.bool_]) -> Iterator["Entries"]:
        bounds = [0, *(np.flatnonzero(is_cut_after) + 1), len(self)]
        return (self[first:last] for first, last in pairwise(bounds) if first < last)


class Run(NamedTuple):
    """One person's entries that follow each other without a break."""

    person: str | None
    clock: int
    """CONFIRMED, or a number for the unconfirmed setting of the clock that timed them."""
    entries: Entries
