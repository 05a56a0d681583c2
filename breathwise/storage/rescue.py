"""Reads what is left of a damaged database, by asking SQLite for each row by its id."""

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from breathwise.blocks import BLOCK_BYTES
from breathwise.files import draft_of
from breathwise.storage.tables import PAGE_BYTES, TABLES, blank_database

MAX_ID = 2**40
# Where SQLite's header has the number of pages. Zero makes it go by the file's size.
PAGE_COUNT_FIELD = slice(28, 32)
# The log's length in pages, its salt and the pages already copied; see https://www.sqlite.org/walformat.html.
LOG_INDEX = struct.Struct("=16xI12x8s56xI")
LOG_SALT_FIELD = slice(16, 24)


class ReadableRows:
    """The rows of one table that can still be read, in order of id. Afterwards, `loss` tells of the rest."""

    def __init__(self, connection: sqlite3.Connection, table: str) -> None:
        self._connection = connection
        self._table = table
        self._n_read = self._n_skipped = 0
        self._is_start_lost = self._is_end_lost = False

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        wanted_id = 0
        while True:
            try:
                row = self._first_from(wanted_id)
            except sqlite3.DatabaseError:
                row = self._first_after_damage(wanted_id)
                self._is_start_lost |= not self._n_read
                self._is_end_lost = row is None
                if row and self._n_read:
                    self._n_skipped += row[0] - wanted_id
            if row is None:
                return
            self._n_read += 1
            wanted_id = row[0] + 1
            yield row

    def loss(self, row_noun: str, n_garbled: int = 0) -> str | None:
        """Such as "undelivered readings (about 8 of 1,500)". `n_garbled` rows were read, but of no use."""
        n_saved = self._n_read - n_garbled
        try:
            # The table's index, if it has one, still counts the rows.
            (n_rows,) = self._connection.execute(f"SELECT count(*) FROM {self._table}").fetchone()
        except sqlite3.DatabaseError:
            if not n_saved and self._is_start_lost:
                return f"{row_noun} (any that there were)"
            if self._is_start_lost or self._is_end_lost:
                return (
                    f"{row_noun} (the {'newest' if self._is_end_lost else 'oldest'}; {n_saved:,} are saved)"
                )
            n_rows = self._n_read + self._n_skipped
        return f"{row_noun} (about {n_rows - n_saved:,} of {n_rows:,})" if n_rows > n_saved else None

    def _first_from(self, row_id: int) -> tuple[Any, ...] | None:
        query = f"SELECT * FROM {self._table} WHERE id >= ? ORDER BY id LIMIT 1"
        row: tuple[Any, ...] | None = self._connection.execute(query, (row_id,)).fetchone()
        if row and row[0] != row_id:
            # A garbled id could skip the rest of the table, so it must lead back to its row.
            found = self._connection.execute(f"SELECT id FROM {self._table} WHERE id = ?", row[:1]).fetchone()
            if found is None or not row_id < row[0] < MAX_ID:
                raise sqlite3.DatabaseError("an id is out of order")
        return row

    def _first_after_damage(self, bad_id: int) -> tuple[Any, ...] | None:
        """Take doubling steps until an id can be read, and then halve the way back to the damage."""
        step = 1
        while not self._is_readable(bad_id + step):
            if step > MAX_ID:
                return None
            bad_id, step = bad_id + step, 2 * step
        good_id = bad_id + step
        while good_id - bad_id > 1:
            middle_id = (bad_id + good_id) // 2
            bad_id, good_id = (bad_id, middle_id) if self._is_readable(middle_id) else (middle_id, good_id)
        return self._first_from(good_id)

    def _is_readable(self, row_id: int) -> bool:
        try:
            self._first_from(row_id)
        except sqlite3.DatabaseError:
            return False
        return True


def pages_awaiting_checkpoint(path: Path) -> int:
    """The length of a database's write-ahead log as its index has it, or 0 if all of it is in the file."""
    try:
        with Path(f"{path}-shm").open("rb") as index:
            n_written, salt, n_copied = LOG_INDEX.unpack(index.read(LOG_INDEX.size))
        with Path(f"{path}-wal").open("rb") as log:
            log_salt = log.read(LOG_SALT_FIELD.stop)[LOG_SALT_FIELD]
    except (FileNotFoundError, struct.error):
        return 0
    # After a power cut, the index may be that of an earlier log.
    return int(n_written) if n_written > n_copied and salt.startswith(log_salt) else 0


def open_damaged(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path)
    connection.text_factory = partial(str, errors="replace")
    # With a writable schema, SQLite puts up with a file that is shorter than its header says.
    for pragma in ("writable_schema = ON", "locking_mode = EXCLUSIVE", "cell_size_check = ON"):
        with suppress(sqlite3.DatabaseError):
            connection.execute(f"PRAGMA {pragma}")
    return connection


def rescue(path: Path, aside: Path, target: sqlite3.Connection) -> str:
    """Copy a damaged database to `aside`, and its rows to `target`. Return a sentence on what is lost."""
    for ending in ("", "-wal"):
        copy_readable_blocks(Path(f"{path}{ending}"), Path(f"{aside}{ending}"))
    n_bytes_cut = _bytes_cut_off(aside)
    _renew_schema(aside)
    losses = []
    with closing(open_damaged(aside)) as source:
        for table in TABLES:
            rows = ReadableRows(source, table.name)
            n_garbled = 0
            for row in rows:
                insert = f"INSERT OR IGNORE INTO {table.name} VALUES ({', '.join('?' * len(row))})"
                n_garbled += not target.execute(insert, row).rowcount
            if loss := rows.loss(table.row_noun, n_garbled):
                losses.append(loss)
    finding = f"had lost its last {n_bytes_cut / 1000:,.0f} kB" if n_bytes_cut > 0 else "was damaged"
    lost = f"Lost: {'; '.join(losses)}." if losses else "Every row that it still listed is saved."
    return f"The database {finding}, and is rebuilt; the old file is {aside.name}. {lost}"


def copy_readable_blocks(source: Path, target: Path) -> None:
    """A block that the disk cannot read becomes zeros."""
    if not source.exists():
        target.unlink(missing_ok=True)
        return
    with source.open("rb") as original, draft_of(target) as draft, draft.open("wb") as copy:
        for offset in range(0, source.stat().st_size, BLOCK_BYTES):
            try:
                block = os.pread(original.fileno(), BLOCK_BYTES, offset)
            except OSError:
                block = bytes(BLOCK_BYTES)
            copy.write(block)


def _bytes_cut_off(path: Path) -> int:
    with path.open("rb") as file:
        header = file.read(PAGE_COUNT_FIELD.stop)
    n_pages = int.from_bytes(header[PAGE_COUNT_FIELD]) if header.startswith(b"SQLite") else 0
    return n_pages * PAGE_BYTES - path.stat().st_size


def _renew_schema(path: Path) -> None:
    """Write a new file's header and schema over the old, so that one bad block there does not cost all.

    Those are the pages of a new file at which no table or index begins.
    """
    with closing(blank_database()) as blank:
        roots = {number for (number,) in blank.execute("SELECT rootpage FROM sqlite_master")}
        content = bytearray(blank.serialize())
    content[PAGE_COUNT_FIELD] = bytes(4)
    with path.open("r+b") as file:
        # SQLite would fill half a page up with zeros, and read those as rows.
        file.truncate(path.stat().st_size // PAGE_BYTES * PAGE_BYTES)
        for number, offset in enumerate(range(0, len(content), PAGE_BYTES), start=1):
            if number not in roots:
                file.seek(offset)
                file.write(content[offset : offset + PAGE_BYTES])
