"""Recordings from tables, sessions and raw captures."""

from collections.abc import Sequence
from pathlib import Path

from breathwise.errors import InputError
from breathwise.sensor.capture import Capture, is_capture
from breathwise.sensor.recording.columns import DEFAULT_TASK
from breathwise.sensor.recording.table import read_table_recordings
from breathwise.sensor.samples import Recording
from breathwise.sensor.session import is_session, read_session

__all__ = ["DEFAULT_TASK", "read_recordings"]


def read_recordings(
    path: Path | str, *, rate_hz: float | None = None, columns: Sequence[str] | None = None
) -> list[Recording]:
    """Read a session, a raw capture or a table, which gives a recording for each stretch of one person.

    `rate_hz` and `columns` are the `--rate` and `--columns` of docs/formats.md, and concern only tables.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is no file; name a recording, a session or a capture saved on disk")
    if is_session(path):
        return [read_session(path)]
    if is_capture(path):
        return [Capture(path).recording()]
    return read_table_recordings(path, rate_hz, columns)
