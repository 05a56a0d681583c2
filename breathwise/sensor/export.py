"""Writes a recording as a table that `read_recordings` reads back without loss."""

import csv
from typing import TextIO

import numpy as np

from breathwise.errors import InputError
from breathwise.sensor.samples import Recording, Samples
from breathwise.spreadsheet import as_text

CHANNEL_NAMES = {1: ["value"], 2: ["i", "q"]}


def write_csv(recording: Recording, stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    tasks = recording.tasks
    constants = {"person": as_text(recording.person), **({"simulated": "1"} if recording.simulated else {})}
    n_channels = None
    for samples in recording.chunks():
        if n_channels is None:
            n_channels = samples.n_channels
            writer.writerow(
                ["time_s", *CHANNEL_NAMES[n_channels], *constants, *(f"label.{task}" for task in tasks)]
            )
        elif samples.n_channels != n_channels:
            raise InputError(f"{recording.source} mixes one-channel and I/Q samples; export it as .sqlite")
        numbers = np.column_stack([samples.time_s, samples.values]).tolist()
        labels = [_labels(recording, task, samples) for task in tasks]
        writer.writerows(
            [*row, *constants.values(), *cells] for row, *cells in zip(numbers, *labels, strict=True)
        )


def _labels(recording: Recording, task: str, samples: Samples) -> list[str]:
    cells = np.full(len(samples), "", dtype=object)
    for span in recording.spans:
        if span.task == task:
            cells[(samples.time_s >= span.start_s) & (samples.time_s <= span.end_s)] = as_text(span.label)
    return list(cells)
