"""Finds the labelled recordings among a user's folders and files, each of them once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from breathwise.errors import InputError
from breathwise.messages.names import is_same_person
from breathwise.sensor.recording import DEFAULT_TASK, read_recordings, recording_files
from breathwise.sensor.recording.formats import format_of
from breathwise.sensor.samples import Recording
from breathwise.trainer.data.fingerprints import Source, mostly_shared
from breathwise.trainer.data.windows import Windows

HOW_TO_LABEL = (
    "label some with `breathwise guide` or `breathwise label`, or give a recording a `label` column"
)


class TooLittleData(InputError):
    """The files are sound, but too little in them is labelled."""


@dataclass
class Skipped:
    """The problems of the files that were passed over, since one bad file must not stop the others."""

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

    def besides(self, problem: str) -> str:
        return "\n".join([problem, *self.notes])


def open_recordings(
    paths: Sequence[Path], skipped: Skipped, rate_hz: float | None, columns: Sequence[str] | None
) -> list[Recording]:
    recordings: list[Recording] = []
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        with skipped.if_unreadable():
            recordings += read_recordings(file, rate_hz=rate_hz, columns=columns)
    if not recordings:
        may_be_table = any(
            path.is_file() and path.suffix != ".sqlite" and not format_of(path) for path in paths
        )
        hint = (
            ["For a table of features, CSV or KEEL, add --table to `train` or `evaluate`."]
            if may_be_table
            else []
        )
        raise InputError("\n".join(skipped.problems + hint))
    return recordings


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (files := recording_files(path)):
        raise TooLittleData(f"{path} holds no sessions; log some with `breathwise run --data-dir {path}`")
    return files


def recordings_of(
    person: str | None, recordings: Sequence[Recording], skipped: Skipped
) -> tuple[Sequence[Recording], list[str]]:
    """The person's recordings, or everyone's for None, with notes."""
    if person is None:
        return recordings, []
    names = sorted({each.person for each in recordings if each.person})
    if not names:
        theirs = [replace(each, person=person) for each in recordings]
        return theirs, [f"The data names nobody, so all of it is taken to be of {person}."]
    theirs = [each for each in recordings if is_same_person(each.person, person)]
    if not theirs:
        raise TooLittleData(
            skipped.besides(f"no recording is of {person!r}; the data names {', '.join(names)}")
        )
    n_unnamed = sum(bool(each.spans) for each in recordings if each.person is None)
    return theirs, [f"Labelled recordings that name nobody are left out: {n_unnamed}."] if n_unnamed else []


def choose_task(recordings: Sequence[Recording], task: str | None, skipped: Skipped) -> str:
    """A bare `label` column belongs to whichever task is asked for."""
    spellings = sorted({task for recording in recordings for task in recording.tasks})
    tasks = list({spelling.casefold(): spelling for spelling in spellings}.values())
    where = recordings[0].source + (f" and {len(recordings) - 1} more" if len(recordings) > 1 else "")
    if not tasks:
        raise TooLittleData(skipped.besides(f"no labels in {where}; {HOW_TO_LABEL}"))
    if task is None and len(tasks) > 1:
        raise InputError(f"several tasks are labelled in {where}; choose one with --task: {', '.join(tasks)}")
    if task is not None and _own_name(task, tasks) not in tasks:
        raise TooLittleData(
            skipped.besides(f"no labels for {task!r} in {where}; the labelled tasks are: {', '.join(tasks)}")
        )
    return task or tasks[0]


def _own_name(task: str, tasks: Sequence[str]) -> str:
    """What the task is called among `tasks`, where letter case matters only if both spellings are there."""
    alike = (each for each in tasks if each.casefold() == task.casefold())
    return task if task in tasks else next(alike, DEFAULT_TASK)


def labelled_for(task: str, recordings: Iterable[Recording]) -> list[Recording]:
    """The recordings that have spans of the task, with these spans alone."""
    labelled = []
    for recording in recordings:
        own_name = _own_name(task, recording.tasks)
        if spans := tuple(
            replace(span, task=task)
            for span in recording.spans
            if span.task == own_name and span.end_s > recording.own_from_s
        ):
            labelled.append(replace(recording, spans=spans))
    return labelled


def each_once(recordings: Iterable[Windows]) -> tuple[list[Windows], list[str]]:
    """Of the copies of a recording keep the one with the most labelled time, and note the others."""
    kept: list[Windows] = []
    notes = []
    for windows in sorted(recordings, key=lambda each: (-_labelled_s(each), each.sources[0].id)):
        (new,) = windows.sources
        index = next((i for i, each in enumerate(kept) if _is_copy(new, each.sources[0])), None)
        if index is None:
            kept.append(windows)
            continue
        (old,) = kept[index].sources
        notes.append(f"{new.name} holds the same signal as {old.name}, which counts once.")
        kept[index] = replace(kept[index], sources=(replace(old, simulated=old.simulated or new.simulated),))
    return kept, notes


def _labelled_s(windows: Windows) -> float:
    return sum(span.extent_s[1] - span.extent_s[0] for span in windows.spans)


def _is_copy(first: Source, second: Source) -> bool:
    return first.id == second.id or mostly_shared(first.fingerprints, second.fingerprints)
