"""BIDS: physio tables with their sidecars, and the events and the subject of any recording named that way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from breathwise.arrays import Floats
from breathwise.errors import InputError, describe_invalid
from breathwise.sensor.delimited import HEAD_LINES, Delimited, filled_width, read_lines
from breathwise.sensor.recording.columns import DEFAULT_TASK
from breathwise.sensor.recording.formats.signals import Signal, choose_channels, one_rate
from breathwise.sensor.recording.labels import Annotation
from breathwise.sensor.recording.table import in_blocks

PHYSIO_ENDINGS = ("_physio.tsv.gz", "_physio.tsv")
PHYSIO_EVENTS_ENDINGS = ("physioevents.tsv.gz", "physioevents.tsv")
ROOT_FILE = "dataset_description.json"
NOT_AVAILABLE = "n/a"
NO_TASKS = {"onset", "duration", "sample", "response_time", "stim_file", "hed", "channel", "value", ""}


class _Sidecar(BaseModel):
    rate_hz: float = Field(alias="SamplingFrequency", allow_inf_nan=False)
    start_s: float = Field(0.0, alias="StartTime", allow_inf_nan=False)
    columns: list[str] = Field(alias="Columns")


def is_physio(path: Path) -> bool:
    """Whether the file is a physio table. Without a sidecar, one that is not gzipped may be any table."""
    name = path.name.lower()
    return name.endswith(PHYSIO_ENDINGS[0]) or (
        name.endswith(PHYSIO_ENDINGS) and bool(_companions(path, "physio.json"))
    )


def read_signal(path: Path, chosen: Sequence[str] | None) -> Signal:
    sidecar = _read_sidecar(path)
    channels, notes = choose_channels(path, sidecar.columns, chosen)
    table = Delimited(
        path, len(sidecar.columns), tuple(sidecar.columns), separator="\t", may_group_digits=False
    )

    _check_width(table)
    # Time is the count of rows, so an empty one stands for a missing sample.
    read_rows = table.rows if table.is_double_spaced() else table.all_rows

    def blocks() -> Iterator[tuple[float, Floats]]:
        n_rows = 0
        for rows in in_blocks(map(table.fit, read_rows())):
            yield n_rows, np.column_stack([table.numbers(rows, index) for index in channels])
            n_rows += len(rows)

    signal = Signal(one_rate(path, [sidecar.rate_hz]), blocks, notes=notes)
    return with_companions(path, signal, sidecar.start_s)


def _check_width(table: Delimited) -> None:
    """Refuse a table whose widest row lacks the sidecar's columns. Other rows may lack their last."""
    head = [cells for _, cells in islice(table.rows(), HEAD_LINES)]
    widest = max(head, key=len, default=None)
    if widest and not filled_width(widest) <= table.n_columns <= len(widest):
        raise InputError(
            f"{table.path} has {len(widest)} cells in a row, parted by tabs, but its sidecar lists "
            f"{table.n_columns} Columns; make them agree"
        )


def with_companions(path: Path, signal: Signal, start_s: float = 0.0) -> Signal:
    """The signal with its BIDS subject and events.

    The subject and the events that BIDS gives a file go before its own.

    `start_s` is the time of the first sample on the events' clock.
    """
    subject = next((part for part in _entities(path) if part.startswith("sub-")), None)
    files = _companions(path, "events.tsv")
    annotations = list(_read_events(files[-1], start_s)) if files else signal.annotations
    unread = [
        f"{file} is not read; labels come from an _events.tsv file"
        for ending in PHYSIO_EVENTS_ENDINGS
        for file in _companions(path, ending)
    ]
    return replace(
        signal, person=subject or signal.person, annotations=annotations, notes=signal.notes + unread
    )


def _entities(path: Path) -> list[str]:
    return path.name.partition(".")[0].split("_")


def _companions(path: Path, ending: str) -> list[Path]:
    """The files that apply to `path` by the inheritance principle; the most specific comes last."""
    parents = path.absolute().parents
    depth = next((n for n, folder in enumerate(parents) if (folder / ROOT_FILE).is_file()), 0)
    found = (
        each
        for folder in reversed(parents[: depth + 1])
        for each in sorted(folder.glob(f"*{ending}"), key=lambda each: len(each.name))
    )
    own = set(_entities(path))
    return [
        each for each in found if each.name.rpartition("_")[2] == ending and set(_entities(each)[:-1]) <= own
    ]


def _read_sidecar(path: Path) -> _Sidecar:
    files = _companions(path, "physio.json")
    if not files:
        name = "_".join(_entities(path)) + ".json"
        raise InputError(f"{path} needs its sidecar {name}, with SamplingFrequency and Columns, beside it")
    merged: dict[str, object] = {}
    for file in files:
        try:
            merged |= dict(from_json(file.read_text(encoding="utf-8-sig")))
        except (ValueError, TypeError) as error:
            raise InputError(f"{file} is no JSON object ({error}); mend it") from error
    try:
        return _Sidecar.model_validate(merged)
    except ValidationError as error:
        raise InputError(f"{files[-1]}: {describe_invalid(error)}; mend it") from error


def _read_events(path: Path, start_s: float) -> Iterator[Annotation]:
    """An events file's annotations.

    `trial_type`, or else `value`, is the bare label. Each column of the study's own is a task.
    """
    header = tuple(name.strip('" \n') for name in next(read_lines(path), "").split("\t"))
    keys = [name.lower() for name in header]
    if not {"onset", "duration"} <= set(keys):
        raise InputError(f"{path} needs the columns onset and duration, parted by tabs; mend it")
    tasks = {
        index: name.removeprefix("label.")
        for index, name in enumerate(header)
        if name.lower() not in NO_TASKS
    }
    if bare := next((key for key in ("trial_type", "value") if key in keys), None):
        tasks[keys.index(bare)] = DEFAULT_TASK
    table = Delimited(path, len(header), header, 2, "\t", may_group_digits=False)
    rows = list(map(table.fit, table.rows()))
    onsets_s, durations_s = (table.numbers(rows, keys.index(key)).tolist() for key in ("onset", "duration"))
    for (_, cells), onset_s, duration_s in zip(rows, onsets_s, durations_s, strict=True):
        for index, task in tasks.items():
            if cells[index] not in ("", NOT_AVAILABLE) and not math.isnan(onset_s):
                yield Annotation(
                    onset_s - start_s, duration_s if duration_s >= 0 else None, cells[index], task
                )
