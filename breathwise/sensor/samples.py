"""Timed samples, and the stored stretches of them that `analyze` and the trainer read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from breathwise.arrays import Bools, Floats

MAX_STEP_S = 0.75  # half of the shortest breath; a longer step between samples is a gap
TIME_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Samples:
    """A chunk of signal.

    `time_s` rises strictly, from chunk to chunk too, and a gap in it is a gap in the data.
    `values` is finite, with a row per sample and either one column or two (I and Q).
    """

    time_s: Floats
    values: Floats

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | Bools) -> Samples:
        return Samples(self.time_s[rows], self.values[rows])

    @property
    def n_channels(self) -> int:
        return int(self.values.shape[1])

    def as_bytes(self) -> bytes:
        """What a recording's id is hashed from, the same however the samples are chunked."""
        return np.column_stack([self.time_s, self.values]).tobytes()

    @classmethod
    def empty(cls) -> Samples:
        return cls(np.empty(0), np.empty((0, 1)))

    @classmethod
    def join(cls, chunks: Sequence[Samples]) -> Samples:
        filled = [chunk for chunk in chunks if len(chunk)]
        if not filled:
            return cls.empty()
        return cls(
            np.concatenate([chunk.time_s for chunk in filled]),
            np.concatenate([chunk.values for chunk in filled]),
        )


@dataclass(frozen=True)
class LabelSpan:
    """What was true of the person from `start_s` to `end_s`, in sample time.

    A correction was given because a model was wrong there, so it is no fair test of that model.
    """

    task: str
    label: str
    start_s: float
    end_s: float
    is_correction: bool = False


@dataclass(frozen=True)
class StoredBaseline:
    """A baseline as the daemon stored it; readings after `from_s` used it."""

    from_s: float
    values: Mapping[str, object]


@dataclass(frozen=True)
class Recording:
    """One person's stretch of signal, from a session, a table or a raw capture.

    `id` is the same wherever the same data is seen. `chunks()` streams the samples, afresh on each call.
    `started_at` is the wall time at which `time_s` was zero, where that is known. Signal up to `own_from_s`
    is a copy of the end of the session before, and only leads in: its readings are that session's.
    `notes` tell the user what was assumed or left out in reading it.
    """

    id: str
    source: str
    chunks: Callable[[], Iterator[Samples]]
    person: str | None = None
    spans: tuple[LabelSpan, ...] = ()
    baselines: tuple[StoredBaseline, ...] = ()
    started_at: datetime | None = None
    simulated: bool = False
    own_from_s: float = -math.inf
    seek: Callable[[float, float], Iterator[Samples]] | None = None
    notes: tuple[str, ...] = ()

    def chunks_between(self, start_s: float, end_s: float) -> Iterator[Samples]:
        """The samples of a span, without reading the rest where the source can `seek`."""
        for samples in self.seek(start_s, end_s) if self.seek else self.chunks():
            if len(samples) and samples.time_s[0] > end_s:
                return
            if len(inside := samples[(samples.time_s >= start_s) & (samples.time_s <= end_s)]):
                yield inside

    @property
    def tasks(self) -> list[str]:
        return sorted({span.task for span in self.spans})

    def span_around(self, task: str, start_s: float, end_s: float) -> LabelSpan | None:
        """The task's span that holds the whole of a window, if there is one."""
        inside = (span for span in self.spans if span.start_s <= start_s and end_s <= span.end_s)
        return next((span for span in inside if span.task == task), None)
