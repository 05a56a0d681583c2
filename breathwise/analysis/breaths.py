"""A row for each breath, as text, JSON or CSV."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any, TextIO

from breathwise.analysis.printing import Form, local_time, print_heading
from breathwise.features import Measurement
from breathwise.messages.part import utc_text
from breathwise.sensor.samples import Recording
from breathwise.spreadsheet import as_text
from breathwise.wording import printable

SOURCE_COLUMNS = ("file", "person", "simulated", "time")
MEASURES = ("start_s", "duration_s", "inhale_s", "exhale_s", "rate_bpm", "depth")
WIDTH = 10


class BreathPrinter:
    """Prints a row for each breath. A breath has a label only if it lies wholly inside it."""

    def __init__(self, stream: TextIO, form: Form, tasks: Sequence[str]) -> None:
        self._stream, self._form, self._tasks = stream, form, tasks
        self._labels = [f"label.{task}" for task in tasks]
        self._writer = csv.writer(stream, lineterminator="\n")
        if form == "csv":
            self._writer.writerow([*SOURCE_COLUMNS, *MEASURES, *self._labels])

    def print(self, recording: Recording, measurements: Iterable[Measurement]) -> None:
        if self._form == "text":
            print_heading(recording, [name.rjust(WIDTH) for name in (*MEASURES, *self._labels)], self._stream)
        for row in self._rows(recording, measurements):
            if self._form == "json":
                print(json.dumps(row), file=self._stream)
            elif self._form == "csv":
                row["simulated"] = 1 if row["simulated"] else None
                self._writer.writerow(
                    as_text(cell) if isinstance(cell, str) else cell for cell in row.values()
                )
            else:
                cells = [f"{row[name]:{WIDTH}{'.4g' if name == 'depth' else '.2f'}}" for name in MEASURES]
                cells += [(row[name] or "-").rjust(max(len(name), WIDTH)) for name in self._labels]
                print(printable("  ".join([*local_time(row["time"]), *cells])), file=self._stream)

    def _rows(self, recording: Recording, measurements: Iterable[Measurement]) -> Iterator[dict[str, Any]]:
        for breath in (breath for measurement in measurements for breath in measurement.breaths):
            start_s, duration_s, began = breath.start_s, breath.duration_s, recording.started_at
            inhale_s = breath.inhale_share * duration_s
            measures = (start_s, duration_s, inhale_s, duration_s - inhale_s, 60 / duration_s)
            spans = (recording.span_around(task, start_s, start_s + duration_s) for task in self._tasks)
            cells = [
                *(recording.source, recording.person, recording.simulated),
                began and utc_text(began + timedelta(seconds=start_s)),
                *(round(measure, 3) for measure in measures),
                float(f"{breath.depth:.5g}"),
                *(span and span.label for span in spans),
            ]
            yield dict(zip([*SOURCE_COLUMNS, *MEASURES, *self._labels], cells, strict=True))
