"""Opens the recordings that `analyze` was asked for, and replays them one by one into a printer."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO, TypeVar

from breathwise.analysis.breaths import BreathPrinter
from breathwise.analysis.printing import CsvPrinter, Form, JsonPrinter, TablePrinter
from breathwise.errors import InputError
from breathwise.features import FeatureSettings, Measurement, replay
from breathwise.messages.reports import Reading
from breathwise.models import Model
from breathwise.readings.maker import replay_readings
from breathwise.sensor.recording import read_recordings, recording_files
from breathwise.sensor.samples import Recording
from breathwise.status import Status

Step = TypeVar("Step", Measurement, Reading)
Warn = Callable[[str], object]


def open_inputs(
    paths: Sequence[Path], rate_hz: float | None, columns: Sequence[str] | None, warn: Warn
) -> list[Recording]:
    """The recordings in files and folders.

    A file that was named must be readable; one that was only found in a folder is skipped.
    """

    def in_folder(folder: Path) -> list[Recording]:
        found: list[Recording] = []
        for file in recording_files(folder):
            try:
                found += read_recordings(file, rate_hz=rate_hz, columns=columns)
            except (InputError, OSError) as error:
                warn(f"Skipped: {error}")
        if not found:
            raise InputError(f"{folder} holds no session or recording that can be read; name a file")
        return found

    recordings: list[Recording] = []
    for path in paths:
        recordings += (
            in_folder(path) if path.is_dir() else read_recordings(path, rate_hz=rate_hz, columns=columns)
        )
    for recording in recordings:
        for note in recording.notes:
            warn(note)
    return recordings


@dataclass(frozen=True)
class Analyser:
    recordings: Sequence[Recording]
    settings: FeatureSettings
    form: Form
    stream: TextIO
    warn: Warn

    def print_breaths(self) -> None:
        printer = BreathPrinter(self.stream, self.form, self._labelled_tasks())
        for recording in self.recordings:
            printer.print(recording, self._explained(recording, replay(recording, self.settings)))

    def print_readings(self, models: Mapping[str, Model], plot_path: Path | None) -> None:
        if plot_path:
            from breathwise.analysis.plot import MAX_RECORDINGS, PLOT_SUFFIXES, plot_readings

            if plot_path.suffix.lower() not in PLOT_SUFFIXES:
                raise InputError(
                    f"cannot write {plot_path}: give --plot a name that ends in .png, .pdf or .svg"
                )
            if len(self.recordings) > MAX_RECORDINGS:
                raise InputError(f"--plot draws at most {MAX_RECORDINGS} recordings; name fewer")
        printer, analysed = self._printer(list(models)), []
        for recording in self.recordings:
            readings: Iterable[Reading] = self._explained(
                recording, replay_readings(recording, self.settings, models)
            )
            if plot_path:
                readings = list(readings)
                analysed.append((recording, readings))
            printer.print(recording, readings)
        if plot_path:
            plot_readings(analysed, self.settings.step_s, plot_path)

    def _printer(self, predicted_tasks: list[str]) -> CsvPrinter | JsonPrinter | TablePrinter:
        if self.form == "csv":
            return CsvPrinter(self.stream, self.settings, self._labelled_tasks(), predicted_tasks)
        return JsonPrinter(self.stream) if self.form == "json" else TablePrinter(self.stream, predicted_tasks)

    def _labelled_tasks(self) -> list[str]:
        return sorted({task for recording in self.recordings for task in recording.tasks})

    def _explained(self, recording: Recording, steps: Iterable[Step]) -> Iterator[Step]:
        """Pass the steps on, and say why if none of them has a rate."""
        statuses: Counter[str] = Counter()
        for step in steps:
            statuses[step.status] += 1
            yield step
        if Status.BREATHING not in statuses:
            self.warn(_why_no_rate(recording, statuses, self.settings))


def _why_no_rate(recording: Recording, statuses: Counter[str], settings: FeatureSettings) -> str:
    needed = f"a rate needs over {settings.rate_window_s:g} s without a gap"
    if statuses.keys() <= {Status.WARMING_UP}:
        ends_s = [time_s for samples in recording.chunks() for time_s in samples.time_s[[0, -1]]]
        length_s = ends_s[-1] - max(ends_s[0], recording.own_from_s) if ends_s else 0
        return (
            f"{recording.source} is too short for a reading: it lasts {max(length_s, 0):.1f} s, and {needed}"
        )
    if statuses.keys() <= {Status.WARMING_UP, Status.SENSOR_LOST}:
        return f"{recording.source} is too short between its gaps for a reading: {needed}"
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    return f"{recording.source}: no breathing was measured; its readings are {counts}"
