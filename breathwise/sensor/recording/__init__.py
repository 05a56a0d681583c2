"""Recordings from tables, logs, sessions, raw captures and other programs' formats."""

from collections.abc import Sequence
from pathlib import Path

from breathwise.errors import InputError
from breathwise.sensor.capture import Capture, is_capture
from breathwise.sensor.recording.columns import DEFAULT_TASK
from breathwise.sensor.recording.formats import FORMAT_BY_SUFFIX, format_of, read_format
from breathwise.sensor.recording.formats.bids import PHYSIO_ENDINGS, PHYSIO_EVENTS_ENDINGS
from breathwise.sensor.recording.table import read_table_recordings
from breathwise.sensor.samples import Recording
from breathwise.sensor.session import is_session, read_session

__all__ = ["DEFAULT_TASK", "read_recordings", "recording_files"]

SIGNAL_ENDINGS = (*FORMAT_BY_SUFFIX, *PHYSIO_ENDINGS)
ENDINGS = (".sqlite", ".csv", ".tsv", ".csv.gz", ".tsv.gz", *SIGNAL_ENDINGS)
COMPANION_ENDINGS = (
    "_events.tsv",
    "_channels.tsv",
    "_scans.tsv",
    "participants.tsv",
    "_stim.tsv.gz",
    *PHYSIO_EVENTS_ENDINGS,
)


def read_recordings(
    path: Path | str, *, rate_hz: float | None = None, columns: Sequence[str] | None = None
) -> list[Recording]:
    """A recording for each stretch of one person. docs/files.md has the formats, `--rate` and `--columns`."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is no file; name a recording, a session or a capture saved on disk")
    if is_session(path):
        return [read_session(path)]
    if is_capture(path):
        return [Capture(path).recording()]
    if kind := format_of(path):
        return [read_format(kind, path, rate_hz, columns)]
    return read_table_recordings(path, rate_hz, columns)


def recording_files(folder: Path) -> list[Path]:
    """The recordings in a plain folder, a BIDS data set or subject, a data folder or a folder of those."""
    if sessions := [*folder.glob("sessions/"), *folder.glob("*/sessions/")]:
        return sorted(entry for each in sessions for entry in each.iterdir() if _is_recording(entry, ENDINGS))
    nested = folder.glob(
        "*/**/sub-*" if folder.resolve().name.startswith(("sub-", "ses-")) else "sub-*/**/sub-*"
    )
    return sorted(
        [entry for entry in folder.iterdir() if _is_recording(entry, ENDINGS)]
        + [entry for entry in nested if _is_recording(entry, SIGNAL_ENDINGS)]
    )


def _is_recording(path: Path, endings: tuple[str, ...]) -> bool:
    name = path.name.lower()
    return name.endswith(endings) and not name.endswith(COMPANION_ENDINGS) and not name.startswith("._")
