"""A table's time column as seconds: numbers in some unit, ISO times or times of day."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.sensor.delimited import MISSING, Delimited
from breathwise.sensor.recording.columns import Columns, column_name

SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
MIN_RATE_HZ, MAX_RATE_HZ = 1.9, 20_000.0
# A column without a unit is read in the one unit that gives a radar's rate. The ranges do not overlap, and
# leave out steps near 1, which may as well be seconds or a counter as milliseconds.
LIKELY_RATES_HZ = {"s": (3.9, 2100.0), "ms": (3.9, 260.0), "us": (3.9, 260.0), "ns": (3.9, 260.0)}
UNIX_TIMES_S = (1e9, 4e9)
RATE_TOLERANCE = 0.1
GAP_STEPS = 10
DAY_S, HOUR_S = 86_400.0, 3600.0

_TIME_OF_DAY = re.compile(
    r"(?<![\d:])(?:(\d\d?):)?(\d\d?):(\d\d(?:[.,]\d+)?)(?![\d:]) ?([AP]M)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Clock:
    """`read` gives a cell's number, as `Delimited.number` does, in units of `unit_s` seconds.

    The numbers start again after `period_s`, as a time of day does.
    """

    read: Callable[[str], float | None]
    unit_s: float
    step_s: float
    period_s: float = math.inf
    is_unix: bool = False


def find_clock(
    table: Delimited, columns: Columns, cells: Sequence[str], rate_hz: float | None
) -> Clock | None:
    """The clock behind the time column's first `cells`; None if the rows are to be timed by `rate_hz`."""
    assert columns.time is not None
    name = column_name(table, columns.time)
    place = f"{table.path}, column {name!r}"
    read = max((table.number, _iso_time, _time_of_day), key=lambda read: len(_readable(read, cells)))
    numbers = _readable(read, cells)
    step = _mean_step(numbers)
    unit = columns.time_unit if read == table.number else "s"
    if not step and rate_hz:
        return None
    if not step:
        raise InputError(
            f"{place}: the first rows hold no rising times; sort the rows by time, write the times as "
            "seconds or like 2027-01-09T18:03:25.120, or give the sample rate with --rate HZ"
        )
    unit = unit or _infer_unit(numbers[0], step, rate_hz)
    if unit is None and rate_hz:
        return None
    signal = ",".join(column_name(table, index) for index in columns.signal)
    remedy = (
        f"state its unit with --columns {name}:s,{signal} or {name}:ms,{signal}, "
        f"or leave it out with --rate HZ --columns {signal}"
    )
    if unit is None:
        raise InputError(f"{place}: steps of {step:g} could be seconds, milliseconds or a count; {remedy}")
    unit_s = SECONDS_PER_UNIT[unit]
    found_hz = 1 / (step * unit_s)
    if not MIN_RATE_HZ <= found_hz <= MAX_RATE_HZ:
        raise InputError(f"{place}: {found_hz:.3g} samples a second cannot be a breathing waveform; {remedy}")
    if rate_hz and not math.isclose(found_hz, rate_hz, rel_tol=RATE_TOLERANCE):
        raise InputError(
            f"{place} gives {found_hz:.4g} samples a second, not {rate_hz:g}; "
            f"drop --rate, or leave the column out with --columns {signal}"
        )
    if read is _time_of_day:
        return Clock(read, unit_s, 1 / found_hz, DAY_S if cells[0].count(":") > 1 else HOUR_S)
    is_naive = read is _iso_time and not re.search(r"(Z|[-+]\d\d(:?\d\d)?)$", cells[0])
    return Clock(read, unit_s, 1 / found_hz, is_unix=_is_unix(numbers[0] * unit_s) and not is_naive)


def _readable(read: Callable[[str], float | None], cells: Sequence[str]) -> Floats:
    return np.array([number for number in map(read, cells) if number is not None and math.isfinite(number)])


def _mean_step(numbers: Floats) -> float | None:
    """The time from row to row, leaving out gaps. Rows that repeat a time share the step to the next."""
    firsts = np.flatnonzero(np.diff(numbers, prepend=np.nan) != 0)
    if len(firsts) > 2:
        firsts = firsts[1:]  # the file may start in the middle of a run
    steps, n_rows = np.diff(numbers[firsts]), np.diff(firsts)
    if not len(steps) or np.median(steps) <= 0:
        return None
    is_usual = (steps > 0) & (steps <= GAP_STEPS * np.percentile(steps, 95, method="lower")) | (
        len(steps) == 1
    )
    return float(steps[is_usual].sum() / n_rows[is_usual].sum()) if is_usual.any() else None


def _is_unix(time_s: float) -> bool:
    return bool(UNIX_TIMES_S[0] <= time_s <= UNIX_TIMES_S[1])


def _infer_unit(first: float, step: float, rate_hz: float | None) -> str | None:
    for unit, (lowest_hz, highest_hz) in LIKELY_RATES_HZ.items():
        found_hz = 1 / (step * SECONDS_PER_UNIT[unit])
        is_dated = _is_unix(first * SECONDS_PER_UNIT[unit]) and MIN_RATE_HZ <= found_hz <= MAX_RATE_HZ
        is_confirmed = rate_hz is not None and math.isclose(found_hz, rate_hz, rel_tol=RATE_TOLERANCE)
        if is_dated or is_confirmed or lowest_hz <= found_hz <= highest_hz:
            return unit
    return None


def _iso_time(cell: str) -> float | None:
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        return math.nan if cell.lower() in MISSING else None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _time_of_day(cell: str) -> float | None:
    """Any date beside the time is ignored, so the order of its day and month does not matter."""
    match = _TIME_OF_DAY.search(cell)
    if match is None:
        return math.nan if cell.lower() in MISSING else None
    hours = int(match[1] or 0)
    if match[4]:
        hours = hours % 12 + 12 * (match[4].upper() == "PM")
    return hours * HOUR_S + int(match[2]) * 60 + float(match[3].replace(",", "."))
