"""Ordinary days, joined from the real recordings that `days/manifest.csv` lists."""

import csv
from functools import cache
from typing import NamedTuple

import numpy as np

from breathwise.sensor import Recording, Samples

RATE_HZ = 10
# Belts and radars share no unit, so each recording is scaled to the quartiles of breaths 3 mm deep.
QUARTILE_RANGE_MM = 2.2


class Part(NamedTuple):
    """`group` says what the person was doing, if that is known. An empty room has no `chest_mm`."""

    group: str
    start_s: float
    end_s: float
    chest_mm: np.ndarray | None


def read_days(data_folder, only=None):
    """The parts of each day, by its name."""
    days = {}
    with (data_folder / "days" / "manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            if only in (None, row["day"]):
                parts = days.setdefault(row["day"], [])
                first, last = (int(row[name]) * RATE_HZ for name in ("from_s", "to_s"))
                chest_mm = _chest_mm(data_folder / "days" / row["file"])[first:last] if row["file"] else None
                start_s = parts[-1].end_s if parts else 0
                n_samples = last - first if chest_mm is None else len(chest_mm)
                parts.append(Part(row["group"], start_s, start_s + n_samples / RATE_HZ, chest_mm))
    return days


def record(parts, front_end):
    """What a simulated sensor of `RATE_HZ` makes of a day."""
    rng, seen = np.random.default_rng(0), []
    for part in parts:
        is_present = part.chest_mm is not None
        chest_mm = part.chest_mm if is_present else np.zeros(round((part.end_s - part.start_s) * RATE_HZ))
        seen.append(front_end.observe(chest_mm, is_present, rng))
    values = np.concatenate(seen)
    return Recording("day", "day", lambda: iter([Samples(np.arange(len(values)) / RATE_HZ, values)]))


@cache
def _chest_mm(path):
    time_s, values = np.genfromtxt(path, delimiter=",", skip_header=1, usecols=(0, 1), unpack=True)
    values = np.interp(np.arange(0, time_s[-1], 1 / RATE_HZ), time_s, values)
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    return (values - median) * QUARTILE_RANGE_MM / (upper - lower)
