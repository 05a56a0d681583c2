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
    """Reads a table's rows as samples, in blocks, and notes what it left out.

    A stray is a line that is no sample, such as a boot message or a torn row.
    """

    def __init__(self, table: Delimited, rate_hz: float | None, chosen: Sequence[str]) -> None:
        self._table = table
        self._is_log = isinstance(table, TerminalLog)
        first_rows = [(line, cells) for line, cells in islice(table.rows(), BLOCK_ROWS) if cells]
        if not first_rows:
            raise InputError(f"{table.path} has no rows of numbers; export it again")
        whole_rows = [(line, cells) for line, cells in first_rows if len(cells) == table.n_columns]
        telling_rows = whole_rows if 2 * len(whole_rows) > len(first_rows) else first_rows
        head = [table.fit(row)[1] for row in telling_rows]

        self._columns = Columns(table, head, chosen, rate_hz is not None)
        self._refuse_ambiguous_numbers(chosen)
        self._clock = find_clock(table, self._columns, head, rate_hz)
        self._readers: dict[int, CellReader] = dict.fromkeys(self._columns.signal, table.number)
        if self._clock:
            self._readers[self._clock.column] = self._clock.read
        self._rate_hz = 1 / self._clock.step_s if self._clock else rate_hz or _stated_rate_hz(table)
        self._counts_empty_rows = not self._clock and not self._is_log and not table.is_double_spaced()

        self._label_codes: dict[tuple[str, ...], int] = {}
        self._spellings: Counter[str] = Counter()
        self._restarts: set[int] = set()
        self._first_empty_line: int | None = None
        self._max_strays = math.inf if self._is_log else 2 + MAX_STRAY_SHARE * len(first_rows)
        self._strays = self._torn_start(first_rows[0], whole_rows[:2])

    def _refuse_ambiguous_numbers(self, chosen: Sequence[str]) -> None:
        """In a log with time stamps, a column's number may count the stamp or not."""
        table = self._table
        highest = max((int(name) for name in chosen if name.isdecimal()), default=0)
        if self._is_log and table.name_of(0) == STAMP and 0 < highest < table.n_columns:
            listing = self._columns.listing
            raise InputError(f"{table.path}: as it has time stamps, give --columns by name: {listing}")

    def _torn_start(self, first_row: Row, whole_rows: list[Row]) -> set[int]:
        """The lines at the top that lost their beginning, as when a log starts in the middle of one."""
        torn = {first_row[0]} if self._is_stray(first_row) else set()
        if (clock := self._clock) and not self._table.header and len(whole_rows) == 2:
            first, second = (clock.read(cells[clock.column]) or 0.0 for _, cells in whole_rows)
            if abs(second - first) * clock.unit_s > MAX_FIRST_STEP_S:
                torn.add(whole_rows[0][0])
        return torn

    def recordings(self) -> list[Recording]:
        """Read the whole table once, so that any fault in it is reported before a sample is used."""
        path = self._table.path
        by_person = self._by_person(max(self._strays, default=0) + 1)
        stretches = [self._read_stretch(rows) for rows in islice(by_person, MAX_STRETCHES + 1)]
        if len(stretches) > MAX_STRETCHES:
            raise InputError(f"{path}: the person changes too often; sort the rows by person")
        spellings = commonest_spellings(self._spellings)
        recordings: list[Recording] = []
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
        """The rows of each stretch of one person."""
        read_rows = self._with_missing_samples if self._counts_empty_rows else self._table.rows
        if (column := self._columns.person) is None:
            return iter([read_rows(from_line)])
        cached_key = lru_cache(1)(spelling_key)

        def person_of(row: Row) -> str:
            return cached_key(row[1][column]) if column < len(row[1]) else ""

        return (rows for _, rows in groupby(read_rows(from_line), person_of))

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
        columns, table = self._columns, self._table
        if (first_row := next(rows, None)) is None:
            return None
        digest, n_samples, label_changes = hashlib.sha256(), 0, []
        for block in self._blocks(chain([first_row], rows)):
            samples = _samples(block)
            digest.update(samples.as_bytes())
            n_samples += len(samples)
            label_changes += block[np.diff(block[:, LABELS], prepend=-1) != 0].tolist()
        if not n_samples:
            return None
        labels_by_code = list(self._label_codes)
        spans: list[LabelSpan] = []
        for index, task in enumerate(columns.labels):
            timed = ((row[TIME], labels_by_code[int(row[LABELS])][index]) for row in label_changes)
            spans += spans_of(task, timed, float(block[-1, TIME]))
        line, cells = first_row[0], first_row[1] + [""] * table.n_columns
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
        """The rows as a block. A torn row keeps its place, which --rate counts; a message has none."""
        with suppress(InputError):  # most blocks have no stray, and looking for one is slow
            if not self._is_log and all(len(cells) == self._table.n_columns for _, cells in rows):
                return self._parse(rows)
        strays = {row[0] for row in rows if self._is_stray(row)}
        if len(strays) > self._max_strays:
            strays = set()  # parsing them names the first one's fault
        self._strays |= strays
        kept: list[Row] = []
        for line, cells in rows:
            if line not in strays:
                kept.append((line, cells))
            elif not self._is_log and re.match(r"-?\d", cells[0]):
                kept.append((line, []))
        return self._parse(list(map(self._table.fit, kept)))

    def _is_stray(self, row: Row) -> bool:
        """Whether the row is no sample. Under a header, one word among numbers is rather a fault to mend."""
        _, cells = row
        if len(cells) <= max(self._readers) or any(cells[self._table.n_columns :]):
            return True
        unread = [read(cells[index]) is None for index, read in self._readers.items()]
        is_message = self._clock and not re.search(r"\d", cells[self._clock.column])
        return any(unread) if is_message or self._is_log or not self._table.header else all(unread)

    def _parse(self, rows: list[Row]) -> Floats:
        """The rows as a block, whose columns `timing.py` describes."""
        numbers = {column: self._table.numbers(rows, column, read) for column, read in self._readers.items()}
        by_task = [[cells[column] for _, cells in rows] for column in self._columns.labels.values()]
        self._spellings.update(chain(*by_task))
        labels = zip(*by_task, strict=True) if by_task else [()] * len(rows)
        codes = [self._label_codes.setdefault(cells, len(self._label_codes)) for cells in labels]
        lines = [line for line, _ in rows]
        times = numbers[self._clock.column] if self._clock else np.zeros(len(rows))
        return np.array([lines, codes, times, *(numbers[column] for column in self._columns.signal)]).T


def _stated_rate_hz(table: Delimited) -> float:
    if not table.rate_hz or not MIN_RATE_HZ <= table.rate_hz <= MAX_RATE_HZ:
        raise InputError(f"{table.path} states {table.rate_hz:g} samples a second; give the true --rate")
    return table.rate_hz


def _samples(block: Floats) -> Samples:
    whole = block[~np.isnan(block[:, SIGNAL]).any(axis=1)]
    return Samples(whole[:, TIME], whole[:, SIGNAL])
