"""Prints readings one by one, so that a recording of any length needs the same memory."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TextIO

import numpy as np

from breathwise.dashboard.terminal import describe_prediction
from breathwise.features import FEATURES, FeatureSettings
from breathwise.messages.reports import Reading
from breathwise.sensor.samples import Recording
from breathwise.spreadsheet import as_text
from breathwise.status import Activity, Status
from breathwise.wording import printable

Form = Literal["text", "json", "csv"]


def print_heading(recording: Recording, names: Sequence[str], stream: TextIO) -> None:
    person = f" ({recording.person})" if recording.person else ""
    print(printable(recording.source + person + ", simulated" * recording.simulated), file=stream)
    time = [f"{'local time':19}"] if recording.started_at else []
    print(printable("  ".join([*time, *names])), file=stream)


def local_time(utc_text: str | None) -> list[str]:
    """The cell under the heading's `local time`, or none."""
    return [f"{datetime.fromisoformat(utc_text).astimezone():%Y-%m-%d %H:%M:%S}"] if utc_text else []


def shown_state(reading: Reading, task: str) -> str | None:
    """The task's steady state, or the activity for which there is none, such as talking."""
    if steady := reading.predictions[task].steady:
        return steady
    return None if reading.activity == Activity.QUIET else reading.activity


@dataclass
class ReadingsSummary:
    """Counts what a recording's readings say. Values are counted too, so that their medians need no list."""

    statuses: Counter[str] = field(default_factory=Counter)
    activities: Counter[str] = field(default_factory=Counter)
    states: dict[str, Counter[str]] = field(default_factory=dict)
    rates_bpm: Counter[float] = field(default_factory=Counter)
    levels: Counter[float] = field(default_factory=Counter)

    def add(self, reading: Reading) -> None:
        self.statuses[Status(reading.status).words] += 1
        self.activities[reading.activity or "unknown"] += 1
        for task, prediction in reading.predictions.items():
            name = f"{task} (simulated model)" if prediction.trained_on == "simulated" else task
            self.states.setdefault(name, Counter())[shown_state(reading, task) or "unknown"] += 1
        if reading.rate_bpm is not None:
            self.rates_bpm[round(reading.rate_bpm, 1)] += 1
        if reading.level is not None:
            self.levels[reading.level] += 1

    def lines(self) -> Iterator[str]:
        if not self.statuses:
            return
        yield f"Of {self.statuses.total()} readings: {_shares(self.statuses)}"
        if self.rates_bpm:
            yield f"  median rate: {_median(self.rates_bpm):.1f} a minute"
        if self.levels:
            yield f"  median level: {_median(self.levels):.0f}, where 50 is usual"
        for name, counts in [("activity", self.activities), *self.states.items()]:
            yield f"  {name}: {_shares(counts)}"


def _shares(counts: Counter[str]) -> str:
    return ", ".join(f"{count / counts.total():.0%} {name}" for name, count in counts.most_common())


def _median(counts: Counter[float]) -> float:
    values, weights = zip(*counts.items(), strict=True)
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


class TablePrinter:
    """Aligned columns for people to read, with a summary below each recording."""

    def __init__(self, stream: TextIO, predicted_tasks: Sequence[str]) -> None:
        self._stream = stream
        self._steady_names = {task: f"steady.{task}" for task in predicted_tasks}

    def print(self, recording: Recording, readings: Iterable[Reading]) -> None:
        names = [f"{'t_s':>8}", f"{'status':11}", "rate_bpm", "quality", "rate_mean_bpm", "rate_sd_bpm"]
        names += ["activity", "level", *self._steady_names.values()]
        print_heading(recording, names, self._stream)
        summary = ReadingsSummary()
        for reading in readings:
            summary.add(reading)
            cells = [
                *local_time(reading.time),
                f"{reading.t_s:8.1f}",
                f"{reading.status:11}",
                _number(reading.rate_bpm, 8, 1),
                _number(reading.quality, 7, 2),
                _number(reading.features["rate_mean_bpm"], 13, 1),
                _number(reading.features["rate_sd_bpm"], 11, 2),
                f"{reading.activity or '-':8}",
                _number(reading.level, 5, 0),
            ]
            for task, name in self._steady_names.items():
                cells.append((shown_state(reading, task) or "-").ljust(len(name)))
            if reading.status == Status.BREATHING and reading.activity in (None, Activity.QUIET):
                cells += [describe_prediction(*each) for each in reading.predictions.items()]
            print(printable("  ".join(cells).rstrip()), file=self._stream)
        for line in summary.lines():
            print(printable(line), file=self._stream)


class JsonPrinter:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def print(self, recording: Recording, readings: Iterable[Reading]) -> None:
        for reading in readings:
            print(json.dumps({"file": recording.source, **reading.model_dump()}), file=self._stream)


class CsvPrinter:
    """Prints readings as CSV.

    A row has a label only if its whole feature window lies inside it, as in training.
    """

    def __init__(
        self,
        stream: TextIO,
        settings: FeatureSettings,
        labelled_tasks: Sequence[str],
        predicted_tasks: Sequence[str],
    ) -> None:
        self._writer = csv.writer(stream, lineterminator="\n")
        self._window_s = settings.feature_window_s
        self._labelled_tasks = labelled_tasks
        self._writer.writerow(
            [
                *("file", "person", "simulated", "t_s", "time", "status", "baseline", "rate_bpm", "quality"),
                *FEATURES,
                *(f"label.{task}" for task in labelled_tasks),
                *(f"{column}.{task}" for task in predicted_tasks for column in ("prediction", "confidence")),
                *(f"steady.{task}" for task in predicted_tasks),
                *("activity", "level"),
            ]
        )

    def print(self, recording: Recording, readings: Iterable[Reading]) -> None:
        for reading in readings:
            row: list[object] = [as_text(recording.source), as_text(reading.person)]
            row += [1 if recording.simulated else None, reading.t_s, reading.time]
            row += [reading.status, reading.baseline, reading.rate_bpm, reading.quality]
            row += [reading.features[name] for name in FEATURES]
            for task in self._labelled_tasks:
                span = recording.span_around(task, reading.t_s - self._window_s, reading.t_s)
                row.append(as_text(span.label if span else None))
            for prediction in reading.predictions.values():
                row += [as_text(prediction.label), prediction.confidence]
            row += [as_text(prediction.steady) for prediction in reading.predictions.values()]
            self._writer.writerow([*row, reading.activity, reading.level])


def _number(value: float | None, width: int, decimals: int) -> str:
    return ("-" if value is None else f"{value:.{decimals}f}").rjust(width)
