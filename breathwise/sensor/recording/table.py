"""A table as recordings, streamed in constant memory."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, groupby, islice
from pathlib import Path
from uuid import UUID

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.sensor.delimited import CellReader, Delimited, Row, is_set
from breathwise.sensor.layout import open_delimited
from breathwise.sensor.protocols.decoder import SIMULATED_MARK
from breathwise.sensor.recording.clocks import MAX_RATE_HZ, RATE_TOLERANCE, find_clock
from breathwise.sensor.recording.columns import Columns
from breathwise.sensor.recording.labels import cell_text, commonest_spellings, spans_of, spelling_key
from breathwise.sensor.recording.slow_signals import MIN_RATE_HZ, held_if_slow
from breathwise.sensor.recording.terminal_log import STAMP, TerminalLog, as_terminal_log
from breathwise.sensor.recording.timing import LABELS, SIGNAL, TIME, time_by_clock, time_by_rate
from breathwise.sensor.samples import LabelSpan, Recording, Samples

BLOCK_ROWS = 2500  # more than two seconds at 1000 Hz, for times that are kept to whole seconds
MAX_STRETCHES = 1000
MAX_STRAY_SHARE = 0.05  # more are a fault in the table, not a serial line's noise
MAX_FIRST_STEP_S = 5.0  # after a longer one, or one back, the first row's time has lost digits
_STRAY = "no whole sample, so left out"
_RESTART = "the clock starts again, as when a board resets; this is read as a gap"
_EMPTY = "an empty row is read as a missing sample; delete it if no sample is missing there"


def read_table_recordings(path: Path, rate_hz: float | None, chosen: Sequence[str] | None) -> list[Recording]:
    if rate_hz is not None and not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(f"--rate takes samples a second, from 1 to {MAX_RATE_HZ:g}, not {rate_hz:g}")
    table = open_delimited(path)
    return _TableReader(as_terminal_log(table, chosen or ()) or table, rate_hz, chosen or ()).recordings()


def in_blocks(rows: Iterator[Row]) -> Iterator[list[Row]]:
    return iter(lambda: list(islice(rows, BLOCK_ROWS)), [])


class _TableReader:
    """A stray is a line that is no sample, such as a boot message or a torn row."""

    def __init__(self, table: Delimited, rate_hz: float | None, chosen: Sequence[str]) -> None:
        self._table, self._is_log = table, isinstance(table, TerminalLog)
        if not (rows := [row for row in islice(table.rows(), BLOCK_ROWS) if row[1]]):
            raise InputError(f"{table.path} has no rows of numbers; export it again")
        self._max_strays = math.inf if self._is_log else 2 + MAX_STRAY_SHARE * len(rows)
        whole = [row for row in rows if len(row[1]) == table.n_columns]
        head = [table.fit(row)[1] for row in (whole if 2 * len(whole) > len(rows) else rows)]
        self._columns = columns = Columns(table, head, chosen, rate_hz is not None)
        places = [int(name) for name in chosen if name.isdecimal()]
        if self._is_log and table.name_of(0) == STAMP and 0 < max(places, default=0) < table.n_columns:
            raise InputError(
                f"{table.path}: as it has time stamps, give --columns by name: {columns.listing}"
            )
        self._clock = clock = find_clock(table, columns, head, rate_hz)
        self._rate_hz = 1 / clock.step_s if clock else rate_hz or _stated_rate_hz(table)
        self._counts_empty_rows = not clock and not self._is_log and not table.is_double_spaced()
        self._first_empty_line: int | None = None
        self._readers: dict[int, CellReader] = dict.fromkeys(columns.signal, table.number)
        self._readers |= {clock.column: clock.read} if clock else {}
        self._label_codes, self._spellings = dict[tuple[str, ...], int](), Counter[str]()
        self._restarts, self._strays = set[int](), {row[0] for row in rows[:1] if self._is_stray(row)}
        if clock and not table.header and len(whole) > 1:
            first, second = (clock.read(cells[clock.column]) or 0.0 for _, cells in whole[:2])
            self._strays |= {whole[0][0]} if abs(second - first) * clock.unit_s > MAX_FIRST_STEP_S else set()

    def recordings(self) -> list[Recording]:
        """Read the whole table once, so that any fault in it is reported before a sample is used."""
        path, runs = self._table.path, self._by_person(max(self._strays, default=0) + 1)
        if len(stretches := list(map(self._read_stretch, islice(runs, MAX_STRETCHES + 1)))) > MAX_STRETCHES:
            raise InputError(f"{path}: the person changes too often; sort the rows by person")
        spellings, recordings = commonest_spellings(self._spellings), list[Recording]()
        for recording in filter(None, stretches):
            spans = tuple(replace(span, label=spellings[span.label]) for span in recording.spans)
            notes = () if recordings else tuple(self._notes())
            recordings.append(held_if_slow(replace(recording, spans=spans, notes=notes), self._rate_hz))
        if not recordings:
            names = " and ".join(repr(self._table.name_of(column)) for column in self._readers)
            raise InputError(
                f"{path} has no row with a whole sample in {names}; its columns are: {self._columns.listing}"
            )
        return recordings

    def _notes(self) -> Iterator[str]:
        table, columns = self._table, self._columns
        yield from columns.notes
        if table.rate_hz and not math.isclose(table.rate_hz, self._rate_hz, rel_tol=RATE_TOLERANCE):
            yield f"{table.path} states {table.rate_hz:g} Hz, but is read at {self._rate_hz:.4g} Hz"
        if columns.time is not None and not self._clock:
            yield f"{table.path}: timed by --rate, not by the column {table.name_of(columns.time)!r}"
        for name in map(table.name_of, filter(columns.is_counter, columns.signal)):
            yield f"{table.path}: {name!r} rises like a clock; give other --columns from: {columns.listing}"
        if table.decimal_mark == "," and (table.separator == "," or not table.header):
            yield f"{table.path}: commas are read as decimal marks; if not, count each part in --columns"
        for lines, note in ((self._strays, _STRAY), (self._restarts, _RESTART)):
            if lines:
                more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
                yield f"{table.path}, line {min(lines)}{more}: {note}"
        if self._first_empty_line:
            yield f"{table.path}, from line {self._first_empty_line} on: {_EMPTY}"

    def _by_person(self, from_line: int) -> Iterator[Iterator[Row]]:
        rows = (
            self._with_missing_samples(from_line) if self._counts_empty_rows else self._table.rows(from_line)
        )
        if (column := self._columns.person) is None:
            return iter([rows])
        key = lru_cache(1)(spelling_key)
        return (
            run for _, run in groupby(rows, lambda row: key(row[1][column] if column < len(row[1]) else ""))
        )

    def _with_missing_samples(self, from_line: int) -> Iterator[Row]:
        """The rows, for a table that is timed by counting them. An empty one must not close the time up."""
        last: list[str] = []
        n_empty = 0
        for line, cells in self._table.all_rows(from_line):
            if not any(cells):
                # Between several columns, a missing sample leaves its separators.
                n_empty += bool(cells) or self._table.n_columns == 1
                continue
            if last and n_empty:
                self._first_empty_line = self._first_empty_line or line - n_empty
                blanked = ["" if column in self._readers else cell for column, cell in enumerate(last)]
                yield from ((empty_line, blanked) for empty_line in range(line - n_empty, line))
            last, n_empty = cells, 0
            yield line, cells

    def _read_stretch(self, rows: Iterator[Row]) -> Recording | None:
        """The recording in one person's rows, with its labels given by their spelling keys."""
        (line, cells), columns, table = next(rows, (0, [""])), self._columns, self._table
        digest, n_samples, changes = hashlib.sha256(), 0, []
        for block in self._blocks(chain([(line, cells)], rows)):
            digest.update((samples := _samples(block)).as_bytes())
            n_samples += len(samples)
            changes += block[np.diff(block[:, LABELS], prepend=-1) != 0].tolist()
        if not n_samples:
            return None
        cells, labels, spans = cells + [""] * table.n_columns, list(self._label_codes), list[LabelSpan]()
        for index, task in enumerate(columns.labels):
            timed = ((row[TIME], labels[int(row[LABELS])][index]) for row in changes)
            spans += spans_of(task, timed, float(block[-1, TIME]))
        is_marked = any(title.endswith(SIMULATED_MARK) for title in table.titles)
        return Recording(
            id=str(UUID(bytes=digest.digest()[:16])),
            source=str(table.path),
            chunks=lambda: filter(len, map(_samples, self._blocks(next(self._by_person(line))))),
            person=None if columns.person is None else cell_text(cells[columns.person]) or None,
            spans=tuple(spans),
            started_at=self._clock.moment(cells) if self._clock else None,
            simulated=is_marked or (columns.simulated is not None and is_set(cells[columns.simulated])),
        )

    def _blocks(self, rows: Iterator[Row]) -> Iterator[Floats]:
        blocks = map(self._without_strays, in_blocks(rows))
        if self._clock is not None:
            return filter(len, time_by_clock(blocks, self._clock, self._table.path, self._restarts))
        return filter(len, time_by_rate(blocks, self._rate_hz))

    def _without_strays(self, rows: list[Row]) -> Floats:
        """Leave the strays out. A torn row keeps its place, which --rate counts; a message has none."""
        with suppress(InputError):
            if not self._is_log and all(len(cells) == self._table.n_columns for _, cells in rows):
                return self._parse(rows)
        if len(strays := {row[0] for row in rows if self._is_stray(row)}) <= self._max_strays:
            self._strays |= strays
            torn = {line for line, cells in rows if not self._is_log and re.match(r"-?\d", cells[0])}
            rows = [(n, [] if n in strays else cells) for n, cells in rows if n in torn or n not in strays]
        return self._parse(list(map(self._table.fit, rows)))

    def _is_stray(self, row: Row) -> bool:
        """Under a table's header, one word among a row's numbers is rather a fault to mend."""
        if len(cells := row[1]) <= max(self._readers) or any(cells[self._table.n_columns :]):
            return True
        unread = [read(cells[index]) is None for index, read in self._readers.items()]
        is_message = self._clock and not re.search(r"\d", cells[self._clock.column])
        return any(unread) if is_message or self._is_log or not self._table.header else all(unread)

    def _parse(self, rows: list[Row]) -> Floats:
        numbers = {column: self._table.numbers(rows, column, read) for column, read in self._readers.items()}
        by_task = [[cells[column] for _, cells in rows] for column in self._columns.labels.values()]
        self._spellings.update(chain(*by_task))
        labels = zip(*by_task, strict=True) if by_task else [()] * len(rows)
        codes = [self._label_codes.setdefault(cells, len(self._label_codes)) for cells in labels]
        time = numbers[self._clock.column] if self._clock else np.zeros(len(rows))
        return np.array([[line for line, _ in rows], codes, time, *map(numbers.get, self._columns.signal)]).T


def _stated_rate_hz(table: Delimited) -> float:
    if not table.rate_hz or not MIN_RATE_HZ <= table.rate_hz <= MAX_RATE_HZ:
        raise InputError(f"{table.path} states {table.rate_hz:g} samples a second; give the true --rate")
    return table.rate_hz


def _samples(block: Floats) -> Samples:
    whole = block[~np.isnan(block[:, SIGNAL]).any(axis=1)]
    return Samples(whole[:, TIME], whole[:, SIGNAL])
