"""Recognising data by its content, whatever file it is in and wherever that file starts or ends."""

from collections.abc import Iterable, Set
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from breathwise.arrays import Floats
from breathwise.sensor.samples import Recording, Samples

# This many changes in a row do not repeat in another recording by chance.
RUN_LENGTH = 128
# One run in this many is kept, chosen by its hash, so that every copy keeps the same ones.
RUNS_PER_FINGERPRINT = 128
# Model files store these hashes, so the recipe may never change.
ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Source:
    """A recording or a table that gave rows. A recording's `fingerprints` are of its labelled spans."""

    name: str
    id: str
    fingerprints: frozenset[str]
    simulated: bool
    recording: Recording | None = None


class Fingerprinter:
    """Hashes runs of the first channel. Times are left out, since a replayed copy has others."""

    def __init__(self) -> None:
        self.found: set[str] = set()
        self._tail = np.empty(0, dtype=np.float32)

    def add(self, chunk: Samples) -> None:
        values = np.concatenate([self._tail, chunk.values[:, 0].astype(np.float32)])
        # Without repeats, flat stretches of two recordings cannot look alike.
        changes = values[np.diff(values, prepend=np.nan) != 0]
        if len(changes) >= RUN_LENGTH:
            hashes = _hash_rows(sliding_window_view(_bits(changes), RUN_LENGTH))
            self.found.update(_as_text(hashes[hashes % RUNS_PER_FINGERPRINT == 0]))
        self._tail = changes[1 - RUN_LENGTH :].copy()


def signal_fingerprints(chunks: Iterable[Samples]) -> frozenset[str]:
    fingerprinter = Fingerprinter()
    for chunk in chunks:
        fingerprinter.add(chunk)
    return frozenset(fingerprinter.found)


def row_fingerprints(rows: Floats) -> frozenset[str]:
    return frozenset(_as_text(_hash_rows(_bits(rows))))


def mostly_shared(first: Set[str], second: Set[str]) -> bool:
    """Whether most of the smaller lies in the larger."""
    return 2 * len(first & second) > min(len(first), len(second))


def _bits(values: Floats) -> NDArray[np.uint64]:
    # Adding zero turns -0.0 into 0.0.
    return (values.astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)


def _hash_rows(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    sums = bits @ np.cumprod(np.full(bits.shape[1], ODD_MULTIPLIER))
    # Whole numbers have empty low bits, so the high ones are folded down.
    mixed = (sums ^ (sums >> 32)) * ODD_MULTIPLIER
    hashes: NDArray[np.uint64] = mixed ^ (mixed >> 32)
    return hashes


def _as_text(hashes: NDArray[np.uint64]) -> list[str]:
    return [f"{value:016x}" for value in hashes.tolist()]
