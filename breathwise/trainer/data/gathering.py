"""Finds the labelled recordings among a user's folders and files, each of them once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from breathwise.errors import InputError
from breathwise.sensor.recording import DEFAULT_TASK, read_recordings
from breathwise.sensor.samples import Recording
from breathwise.trainer.data.examples import Source
from breathwise.trainer.data.fingerprints import mostly_shared, signal_fingerprints

SUFFIXES_IN_A_FOLDER = (".sqlite", ".csv", ".tsv")
HOW_TO_LABEL = (
    "label some with `breathwise guide` or `breathwise label`, or give a recording a `label` column"
)


@dataclass(frozen=True)
class Labelled:
    """A recording with the spans of one task alone."""

    recording: Recording
    source: Source

    @property
    def labelled_s(self) -> float:
        return sum(span.end_s - span.start_s for span in self.recording.spans)


@dataclass
class Skipped:
    """One bad file must not keep the others from being used."""

    problems: list[str] = field(default_factory=list)

    @contextmanager
    def if_unreadable(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))
        except OSError as error:
            self.problems.append(f"{error.filename}: {error.strerror}")

    @property
    def notes(self) -> list[str]:
        return [f"Skipped: {problem}" for problem in self.problems]

    def refusal(self, problem: str) -> InputError:
        return InputError("\n".join([problem, *self.notes]))


def open_recordings(
    paths: Sequence[Path], skipped: Skipped, rate_hz: float | None, columns: Sequence[str] | None
) -> list[Recording]:
    recordings: list[Recording] = []
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        with skipped.if_unreadable():
            recordings += read_recordings(file, rate_hz=rate_hz, columns=columns)
    if not recordings:
        may_be_table = any(path.is_file() and path.suffix != ".sqlite" for path in paths)
        hint = ["For a table of features, CSV or KEEL, add --table."] if may_be_table else []
        raise InputError("\n".join(skipped.problems + hint))
    return recordings


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # A data folder, a folder of data folders, or a plain folder of sessions and recordings.
    folders = [*path.glob("sessions/"), *path.glob("*/sessions/")] or [path]
    entries = (entry for folder in folders for entry in folder.iterdir())
    files = [entry for entry in entries if entry.suffix.lower() in SUFFIXES_IN_A_FOLDER]
    if not files:
        raise InputError(f"{path} holds no sessions; log some with `breathwise run --data-dir {path}`")
    return sorted(files)


def choose_task(recordings: Sequence[Recording], task: str | None, skipped: Skipped) -> str:
    """A bare `label` column belongs to whichever task is asked for."""
    tasks = sorted({task for recording in recordings for task in recording.tasks})
    where = recordings[0].source + (f" and {len(recordings) - 1} more" if len(recordings) > 1 else "")
    if not tasks:
        raise skipped.refusal(f"no labels in {where}; {HOW_TO_LABEL}")
    if task is None and len(tasks) > 1:
        raise InputError(f"several tasks are labelled in {where}; choose one with --task: {', '.join(tasks)}")
    if task is not None and task not in tasks and DEFAULT_TASK not in tasks:
        raise skipped.refusal(f"no labels for {task!r} in {where}; give --task one of: {', '.join(tasks)}")
    return task or tasks[0]


def labelled_for(task: str, recordings: Iterable[Recording], skipped: Skipped) -> list[Labelled]:
    labelled = []
    for recording in recordings:
        own_name = task if task in recording.tasks else DEFAULT_TASK
        if spans := tuple(replace(span, task=task) for span in recording.spans if span.task == own_name):
            with skipped.if_unreadable():
                fingerprints = signal_fingerprints(recording.chunks())
                source = Source(recording.source, recording.id, fingerprints, recording.simulated)
                labelled.append(Labelled(replace(recording, spans=spans), source))
    return labelled


def each_once(labelled: Iterable[Labelled]) -> tuple[list[Labelled], list[str]]:
    """Of the copies of a recording keep the one with the most labelled time, and note the others."""
    kept: list[Labelled] = []
    notes = []
    for new in sorted(labelled, key=lambda each: (-each.labelled_s, each.source.id)):
        index = next((i for i, old in enumerate(kept) if _is_copy(new.source, old.source)), None)
        if index is None:
            kept.append(new)
            continue
        old = kept[index].source
        notes.append(f"{new.source.name} holds the same signal as {old.name}, which counts once.")
        kept[index] = replace(
            kept[index], source=replace(old, simulated=old.simulated or new.source.simulated)
        )
    return kept, notes


def _is_copy(first: Source, second: Source) -> bool:
    return first.id == second.id or mostly_shared(first.fingerprints, second.fingerprints)
