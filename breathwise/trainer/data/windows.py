"""The table of labelled windows, and how a recording's raw samples are cut into it."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from breathwise.arrays import Bools, Floats, Ints
from breathwise.features import FEATURES, FeatureSettings, Measurement, replay
from breathwise.sensor.samples import MAX_STEP_S, Recording, Samples
from breathwise.status import Activity
from breathwise.trainer.data.fingerprints import Fingerprinter, Source
from breathwise.trainer.data.labels import Texts, one_spelling


@dataclass(frozen=True)
class Span:
    """A labelled stretch of one session. `fingerprints` identify its signal in any copy of it.

    `taught_baseline` says that a baseline was being learned, unasked, while this label was in force.
    """

    label: str
    person: str | None
    session: str
    extent_s: tuple[float, float] = (0.0, 0.0)
    fingerprints: frozenset[str] = frozenset()
    is_correction: bool = False
    taught_baseline: bool = False


@dataclass(frozen=True, eq=False)
class Windows:
    """A row for each feature window that lies wholly inside a labelled span of one task.

    `span` indexes `spans`, and the window ends at `t_s`. `activity` is empty where it is not known. `values`
    has a column for each feature of the catalogue, NaN where unknown. `person` is set if only their
    recordings were asked for.
    """

    span: Ints
    t_s: Floats
    activity: Texts
    values: Floats
    spans: tuple[Span, ...]
    sources: tuple[Source, ...]
    task: str
    settings: FeatureSettings
    person: str | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def join(cls, tables: Sequence[Self]) -> Self:
        first_spans = np.cumsum([0, *(len(each.spans) for each in tables[:-1])])
        return replace(
            tables[0],
            span=np.concatenate([each.span + first for each, first in zip(tables, first_spans, strict=True)]),
            t_s=np.concatenate([each.t_s for each in tables]),
            activity=np.concatenate([each.activity for each in tables]),
            values=np.concatenate([each.values for each in tables]),
            spans=tuple(span for each in tables for span in each.spans),
            sources=tuple(source for each in tables for source in each.sources),
        )

    @property
    def labels(self) -> Texts:
        return np.array([span.label for span in self.spans], dtype=str)[self.span]

    @property
    def is_measured(self) -> Bools:
        """Whether there was breathing to judge in each window."""
        return np.asarray(np.isfinite(self.values).any(axis=1))

    def columns(self, names: Sequence[str]) -> Floats:
        return self.values[:, [list(FEATURES).index(name) for name in names]]

    def features(self) -> Iterator[dict[str, float]]:
        """Each row by feature name, as a model takes it."""
        return (dict(zip(FEATURES, row, strict=True)) for row in self.values.tolist())

    def count_by_span(self, flags: Bools | None = None) -> Ints:
        """How many windows each span has, or how many of them are flagged."""
        return np.bincount(self.span if flags is None else self.span[flags], minlength=len(self.spans))

    def take(self, rows: Ints | Bools) -> Self:
        """These rows alone. `spans` stays whole, so the spans keep their numbers."""
        return replace(
            self,
            span=self.span[rows],
            t_s=self.t_s[rows],
            activity=self.activity[rows],
            values=self.values[rows],
        )

    def of_spans(self, is_kept: Iterable[bool]) -> Self:
        """The spans that are flagged, numbered afresh, with their windows."""
        flags = np.fromiter(is_kept, dtype=bool)
        kept = self.take(flags[self.span])
        spans = tuple(span for span, flag in zip(self.spans, flags, strict=True) if flag)
        return replace(kept, span=(np.cumsum(flags) - 1)[kept.span], spans=spans)

    def spelt_as(self, classes: Iterable[str] = ()) -> Self:
        """The table with one spelling for each label: that of `classes`, or else the commonest."""
        spelling, notes = one_spelling((span.label for span in self.spans), classes)
        spans = tuple(replace(span, label=spelling[span.label]) for span in self.spans)
        return replace(self, spans=spans, notes=(*self.notes, *notes))

    def thinned(self, n_per_span: int) -> Self:
        """The measured windows, at most so many of each span, spread over its whole length."""
        measured = self.take(self.is_measured)
        is_kept = np.zeros(len(measured.span), dtype=bool)
        for rows in measured._rows_by_span():
            is_kept[rows[np.linspace(0, len(rows) - 1, n_per_span).round().astype(int)]] = True
        return measured.take(is_kept)

    def span_means(self) -> Self:
        """One row for each span that has windows: their mean, with their commonest activity."""
        by_span = self._rows_by_span()
        return replace(
            self,
            span=np.unique(self.span),
            t_s=np.array([self.t_s[rows].mean() for rows in by_span]),
            activity=np.array([Counter(self.activity[rows]).most_common(1)[0][0] for rows in by_span]),
            values=np.array([self.values[rows].mean(axis=0) for rows in by_span]),
        )

    def _rows_by_span(self) -> list[Ints]:
        return [np.flatnonzero(self.span == number) for number in np.unique(self.span)]


def span_length(settings: FeatureSettings) -> str:
    """How long a labelled span should be, in words."""
    minutes = math.ceil(2 * settings.feature_window_s / 60)
    return "a minute" if minutes == 1 else f"{minutes} minutes"


def cut_windows(recording: Recording, settings: FeatureSettings) -> Windows:
    """Replay a recording that has the spans of one task, and keep the windows inside them."""
    starts_s, ends_s = np.array([(span.start_s, span.end_s) for span in recording.spans]).T
    fingerprinters = [Fingerprinter() for _ in recording.spans]

    def fingerprinted(start_s: float, end_s: float) -> Iterator[Samples]:
        for chunk in recording.chunks_between(start_s, end_s):
            time_s = chunk.time_s
            for index in np.flatnonzero((starts_s <= time_s[-1]) & (time_s[0] <= ends_s)):
                first_s = max(starts_s[index], recording.own_from_s)
                fingerprinters[index].add(chunk[(first_s <= time_s) & (time_s < ends_s[index])])
            yield chunk

    span_numbers, times_s, activities, values, taught_baseline = [], [], [], [], set()
    for stretch in _stretches_to_replay(recording, settings):
        readings = replay(replace(recording, chunks=partial(fingerprinted, *stretch)), settings)
        for reading in _without_exercise(readings, settings.feature_window_s):
            holds = (starts_s <= reading.t_s - settings.feature_window_s) & (reading.t_s <= ends_s)
            if holds.any() and reading.t_s > recording.own_from_s:
                span_numbers.append(int(holds.argmax()))
                times_s.append(reading.t_s)
                activities.append(str(reading.activity or ""))
                values.append([reading.features[name] for name in FEATURES])
                if reading.baseline == "learning":
                    taught_baseline.add(span_numbers[-1])
    spans = tuple(
        Span(
            label=span.label,
            person=recording.person,
            session=recording.id,
            extent_s=(span.start_s, span.end_s),
            fingerprints=frozenset(fingerprinters[number].found),
            is_correction=span.is_correction,
            taught_baseline=number in taught_baseline,
        )
        for number, span in enumerate(recording.spans)
    )
    fingerprints = frozenset().union(*(span.fingerprints for span in spans))
    return Windows(
        span=np.array(span_numbers, dtype=int),
        t_s=np.array(times_s, dtype=float),
        activity=np.array(activities, dtype=str),
        values=np.array(values, dtype=float).reshape(-1, len(FEATURES)),
        spans=spans,
        sources=(Source(recording.source, recording.id, fingerprints, recording.simulated, recording),),
        task=recording.spans[0].task,
        settings=settings,
    )


def _without_exercise(readings: Iterable[Measurement], window_s: float) -> Iterator[Measurement]:
    """Paced breathing says nothing of a state, so no window that holds any of it may teach a model."""
    exercised_until_s = -math.inf
    for reading in readings:
        if reading.activity == Activity.EXERCISE:
            exercised_until_s = reading.t_s
        if reading.t_s - window_s >= exercised_until_s:
            yield reading


def _stretches_to_replay(recording: Recording, settings: FeatureSettings) -> list[tuple[float, float]]:
    """The parts of the signal that give the labelled windows just as the whole of it would."""
    stretches: list[tuple[float, float]] = []
    for span in sorted(recording.spans, key=lambda span: span.start_s):
        # A baseline that was not stored must be learned again, from all that came before.
        first_reading_s = span.start_s + settings.feature_window_s
        start_s = first_reading_s - settings.lead_in_s if recording.baselines else -math.inf
        # A reading is made once a later sample has come.
        end_s = span.end_s + MAX_STEP_S
        if stretches and start_s <= stretches[-1][1]:
            start_s, earlier_end_s = stretches.pop()
            end_s = max(end_s, earlier_end_s)
        stretches.append((start_s, end_s))
    return stretches
