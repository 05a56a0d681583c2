"""The history's table: a row for each run of one person's entries, of at most a quarter of an hour.

Each function works inside the caller's transaction. Only `HistoryReader` reports garbled rows; the others
take them for empty.
"""

import math
import zlib
from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from breathwise.storage.database import person_id
from breathwise.storage.history.collector import ClockCorrection
from breathwise.storage.history.entries import Entries, Run
from breathwise.storage.history.periods import QUARTER_MS

# A row is rewritten each minute until it is full, so it has to stay small.
MAX_ROW_ENTRIES = 180
# A row's entries end within one quarter of an hour, but the first may begin before it.
LONGEST_ROW_MS = 2 * QUARTER_MS
# What a row takes of the file besides its entries: its other columns, its index and the rest of its page.
ROW_OVERHEAD_BYTES = 300


class HistoryRecord(NamedTuple):
    """A row of the table."""

    id: int
    person: str | None
    clock: int
    start_ms: int
    end_ms: int
    packed: bytes

    def entries(self) -> Entries:
        """None of them, if the row is garbled."""
        try:
            return Entries.unpacked(self.packed, self.start_ms)
        except (zlib.error, TypeError):
            return Entries.joined([])


def records(
    connection: Connection, person: str | None, from_ms: float, until_ms: float
) -> list[HistoryRecord]:
    """A person's rows that reach into a span, in order of time."""
    query = (
        f"SELECT {', '.join(HistoryRecord._fields)} FROM history "
        "WHERE person_id = ? AND start_ms >= ? AND start_ms < ? AND end_ms >= ? ORDER BY start_ms"
    )
    found = connection.execute(query, (person_id(person), from_ms - LONGEST_ROW_MS, until_ms, from_ms))
    return list(map(HistoryRecord._make, found))


class HistoryReader:
    """Reads entries, and notes the rows that turn out to be garbled."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.garbled_ids: set[int] = set()

    def entries(self, person: str | None, from_ms: int, until_ms: int) -> Entries:
        parts = {each.id: each.entries() for each in records(self.connection, person, from_ms, until_ms)}
        self.garbled_ids.update(row_id for row_id, part in parts.items() if not part)
        return Entries.joined(list(parts.values())).between(from_ms, until_ms)


def people(connection: Connection) -> list[str | None]:
    """All who have any history, the most recent first. None is the unnamed person."""
    newest = "SELECT max(start_ms) FROM history WHERE person_id = ?"
    last_seen_ms = {
        person: connection.execute(newest, (key,)).fetchone()[0] for key, person, _ in _first_rows(connection)
    }
    return sorted(last_seen_ms, key=lambda person: -last_seen_ms[person])


def first_ms(connection: Connection) -> int | None:
    return min((start_ms for *_, start_ms in _first_rows(connection)), default=None)


def _first_rows(connection: Connection) -> Iterator[tuple[str, str | None, int]]:
    """Each person's id, name and oldest time. It leaps through the index; GROUP BY would read all."""
    query = "SELECT person_id, person, start_ms FROM history {} ORDER BY person_id, start_ms LIMIT 1"
    row = connection.execute(query.format("")).fetchone()
    while row:
        yield row
        row = connection.execute(query.format("WHERE person_id > ?"), row[:1]).fetchone()


def add(connection: Connection, run: Run) -> None:
    """Store a run, carrying on the row that it follows, if there is one."""
    start_ms = run.entries.start_ms
    for record in records(connection, run.person, start_ms, start_ms):
        if (record.clock, record.end_ms) == (run.clock, start_ms) and (stored := record.entries()):
            first, *rest = _row_sized(Entries.joined([stored, run.entries]))
            update = "UPDATE history SET end_ms = ?, packed = ? WHERE id = ?"
            connection.execute(update, (first.end_ms, first.packed(), record.id))
            break
    else:
        rest = _row_sized(run.entries)
    for entries in rest:
        insert(connection, run._replace(entries=entries))


def insert(connection: Connection, run: Run) -> None:
    """Store a run that lies within one quarter of an hour as a row of its own."""
    statement = (
        "INSERT OR IGNORE INTO history (person_id, person, clock, start_ms, end_ms, packed) "
        "VALUES (?, ?, ?, ?, ?, ?)"
    )
    entries = run.entries
    # After a clock was set back, another row may begin in the very same millisecond.
    while not connection.execute(
        statement,
        (person_id(run.person), run.person, run.clock, entries.start_ms, entries.end_ms, entries.packed()),
    ).rowcount:
        entries = entries.shifted(-1)


def _row_sized(entries: Entries) -> list[Entries]:
    quarters = entries.cut_where(np.diff(entries.to_ms // QUARTER_MS) != 0)
    return [
        quarter[first : first + MAX_ROW_ENTRIES]
        for quarter in quarters
        for first in range(0, len(quarter), MAX_ROW_ENTRIES)
    ]


def correct_clock(connection: Connection, correction: ClockCorrection) -> None:
    for person in people(connection):
        for record in records(connection, person, correction.since_ms, math.inf):
            if record.clock == correction.clock:
                connection.execute("DELETE FROM history WHERE id = ?", (record.id,))
                if entries := record.entries():
                    add(connection, Run(person, correction.new_clock, entries.shifted(correction.by_ms)))


def forget(
    connection: Connection, person: str | None, from_unix_s: float = -math.inf, to_unix_s: float = math.inf
) -> float:
    """Delete a person's entries of a span, and return their seconds. None is the unnamed person."""
    taken = _take_out(connection, person, from_unix_s, to_unix_s)
    return sum(int(run.entries.signal_ms.sum()) for run in taken) / 1000


def reassign(
    connection: Connection, from_unix_s: float, to_unix_s: float, old: str | None, new: str | None
) -> list[tuple[float, float]]:
    """Give one person's entries of a span to another. Returns the spans to give back, to undo just that."""
    spans_ms: list[tuple[int, int]] = []
    for run in list(_take_out(connection, old, from_unix_s, to_unix_s)):
        add(connection, run._replace(person=new))
        is_continued = bool(spans_ms) and spans_ms[-1][1] == run.entries.start_ms + 1
        from_ms = spans_ms.pop()[0] if is_continued else int(run.entries.to_ms[0])
        spans_ms.append((from_ms, run.entries.end_ms + 1))
    return [(from_ms / 1000, until_ms / 1000) for from_ms, until_ms in spans_ms]


def _take_out(
    connection: Connection, person: str | None, from_unix_s: float, to_unix_s: float
) -> Iterator[Run]:
    from_ms, until_ms = np.round([from_unix_s * 1000, to_unix_s * 1000]).tolist()
    for record in records(connection, person, from_ms, until_ms):
        connection.execute("DELETE FROM history WHERE id = ?", (record.id,))
        entries = record.entries()
        is_taken = entries.lies_between(from_ms, until_ms)
        for kept in entries[~is_taken].unbroken():
            insert(connection, Run(record.person, record.clock, kept))
        if is_taken.any():
            yield Run(record.person, record.clock, entries[is_taken])


def trim(connection: Connection, max_bytes: float) -> None:
    """Delete rows in the order of their writing, so that a wrong clock cannot make new ones look old."""
    file_bytes = connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    if file_bytes.fetchone()[0] <= max_bytes:
        return
    for row_id, n_bytes in connection.execute("SELECT id, length(packed) FROM history ORDER BY id DESC"):
        max_bytes -= n_bytes + ROW_OVERHEAD_BYTES
        if max_bytes < 0:
            connection.execute("DELETE FROM history WHERE id <= ?", (row_id,))
            return
