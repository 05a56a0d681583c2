"""A table's time column as seconds: numbers in some unit, ISO times or times of day."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.sensor.delimited import MISSING, CellReader, Delimited
from breathwise.sensor.recording.columns import TIME_UNITS_S, Columns
from breathwise.sensor.recording.slow_signals import MIN_RATE_HZ, SLOW_RATE_HZ

MAX_RATE_HZ = 20_000.0
# A column without a unit is read in the one unit that gives a radar's rate. The ranges do not overlap, and
# leave out steps near 1, which may as well be seconds or a counter as milliseconds.
LIKELY_RATES_HZ = {"s": (3.9, 2100.0), "ms": (3.9, 260.0), "us": (3.9, 260.0), "ns": (3.9, 260.0)}
UNIX_TIMES_S = (1e9, 4e9)
RATE_TOLERANCE = 0.1
GAP_STEPS = 10
MAX_SPREAD_S = 1.5  # rows with times kept to whole seconds are spread out; a longer step is a gap
DAY_S, HOUR_S = 86_400.0, 3600.0

_TIME_OF_DAY = re.compile(r"(?<![\d:])(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)(?![\d:])\s?([AP]M)?", re.IGNORECASE)
_MINUTES = re.compile(r"\d\d?:\d\d[.,]\d+")  # how a spreadsheet shows, and then saves, times with fractions


@dataclass(frozen=True)
class TimeColumn:
    """A table's column of times. `read` gives a cell's number, in units of `unit_s` seconds.

    The numbers start again after `period_s`, as a time of day does.
    """

    column: int
    read: CellReader
    unit_s: float
    step_s: float
    period_s: float
    is_unix: bool
    assumed_unit: str | None

    def moment(self, cells: list[str]) -> datetime | None:
        time_s = (self.read(cells[self.column]) or 0.0) * self.unit_s
        return datetime.fromtimestamp(time_s, UTC) if self.is_unix and _is_unix(time_s) else None


def find_clock(
    table: Delimited, columns: Columns, head: list[list[str]], rate_hz: float | None
) -> TimeColumn | None:
    """How to read the table's times, judged by its first rows; None if they are to be timed by `rate_hz`."""
    if columns.time is None:
        return None
    name = shlex.quote(table.name_of(columns.time))
    signal = shlex.quote(",".join(map(table.name_of, columns.signal)))
    place, leave_out = f"{table.path}, column {name}", f"leave it out with --rate HZ --columns {signal}"
    try:
        clock = _read_clock(table, columns, [row[columns.time] for row in head], rate_hz)
    except _UnusableTimes as problem:
        if rate_hz:
            return None
        flags = " or ".join(f"{name}:{unit},{signal}" for unit in problem.likely_units)
        remedy = f"; state its unit with --columns {flags}" if flags else ""
        raise InputError(f"{place}: {problem}{remedy}, or {leave_out}") from None
    found = f"{1 / clock.step_s:.4g} samples a second"
    if not _agrees(1 / clock.step_s, rate_hz):
        raise InputError(f"{place} gives {found}; drop --rate, or {leave_out}")
    if clock.assumed_unit and not clock.is_unix:
        columns.notes.append(
            f"{place} states no unit, so it is read as {clock.assumed_unit}: {found}; "
            f"if that is wrong, {leave_out}, or give a unit, as in --columns {name}:2.5ms,{signal}"
        )
    return clock


class _UnusableTimes(Exception):
    def __init__(self, problem: str, likely_units: Sequence[str] = ()) -> None:
        super().__init__(problem)
        self.likely_units = likely_units


def _read_clock(table: Delimited, columns: Columns, cells: list[str], rate_hz: float | None) -> TimeColumn:
    assert columns.time is not None
    read = max((table.number, _iso_time, _time_of_day), key=lambda read: len(_readable(read, cells)))
    if not len(numbers := _readable(read, cells)):
        raise _UnusableTimes(f"{cells[0][:40]!r} is no time; write bare seconds, or like 2027-01-09T18:03:25")
    if not (step := _mean_step(numbers)):
        raise _UnusableTimes("the times in the first rows do not rise; sort the rows by time")

    unit_s, assumed_unit = columns.time_unit_s if read == table.number else 1.0, None
    if unit_s is None:
        assumed_unit = _infer_unit(numbers[0], step, rate_hz)
        if assumed_unit is None or not _agrees(1 / (step * TIME_UNITS_S[assumed_unit]), rate_hz):
            raise _UnusableTimes(f"steps of {step:g} could be seconds, milliseconds or a count", ["s", "ms"])
        unit_s = TIME_UNITS_S[assumed_unit]

    found_hz = 1 / (step * unit_s)
    # A row a second is more often a count, or a log of rates, than a waveform.
    may_be_slow = columns.is_known_as_breathing and _agrees(found_hz, rate_hz)
    if not (MIN_RATE_HZ if may_be_slow else SLOW_RATE_HZ) <= found_hz <= MAX_RATE_HZ:
        others = [unit for unit in ("s", "ms") if read == table.number and TIME_UNITS_S[unit] != unit_s]
        raise _UnusableTimes(f"{found_hz:.3g} samples a second cannot be a breathing waveform", others)
    if np.median(np.diff(np.unique(numbers))) * unit_s > MAX_SPREAD_S:
        raise _UnusableTimes("the times are too coarse; save them with seconds")

    period_s = math.inf
    if read is _time_of_day:
        period_s = HOUR_S if _MINUTES.fullmatch(cells[0]) else DAY_S
    lacks_zone = read is _iso_time and not re.search(r"(Z|[-+]\d\d(:?\d\d)?)$", cells[0])
    is_unix = _is_unix(numbers[0] * unit_s) and not lacks_zone
    return TimeColumn(columns.time, read, unit_s, 1 / found_hz, period_s, is_unix, assumed_unit)


def _agrees(found_hz: float, rate_hz: float | None) -> bool:
    return rate_hz is None or math.isclose(found_hz, rate_hz, rel_tol=RATE_TOLERANCE)


def _readable(read: CellReader, cells: Sequence[str]) -> Floats:
    return np.array([number for number in map(read, cells) if number is not None and math.isfinite(number)])


def _mean_step(numbers: Floats) -> float | None:
    """The time from row to row, leaving out gaps. Rows that repeat a time share the step to the next."""
    firsts = np.flatnonzero(np.diff(numbers, prepend=np.nan) != 0)
    if len(firsts) > 2:
        firsts = firsts[1:]  # the file may start in the middle of a run
    steps, n_rows = np.diff(numbers[firsts]), np.diff(firsts)
    if not len(steps) or np.median(steps) <= 0:
        return None
    is_usual = (steps > 0) & (steps <= GAP_STEPS * np.percentile(steps[steps > 0], 95, method="lower"))
    return float(steps[is_usual].sum() / n_rows[is_usual].sum())


def _is_unix(time_s: float) -> bool:
    return bool(UNIX_TIMES_S[0] <= time_s <= UNIX_TIMES_S[1])


def _infer_unit(first: float, step: float, rate_hz: float | None) -> str | None:
    for unit, (lowest_hz, highest_hz) in LIKELY_RATES_HZ.items():
        found_hz = 1 / (step * TIME_UNITS_S[unit])
        is_dated = _is_unix(first * TIME_UNITS_S[unit]) and MIN_RATE_HZ <= found_hz <= MAX_RATE_HZ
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
    """Seconds since midnight. Any date is ignored, so the order of its day and month does not matter."""
    match = _TIME_OF_DAY.search(f"0:{cell}" if _MINUTES.fullmatch(cell) else cell)
    if match is None:
        return math.nan if cell.lower() in MISSING else None
    hours = int(match[1])
    if match[4]:
        hours = hours % 12 + 12 * (match[4].upper() == "PM")
    return hours * HOUR_S + int(match[2]) * 60 + float(match[3].replace(",", "."))
