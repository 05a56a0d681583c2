"""The tables of a session, which docs/formats.md describes."""

import sqlite3
from collections.abc import Iterable, Sequence

from breathwise.sensor.session.chunks import Chunk, pack
from breathwise.sensor.session.coverage import Covered, merged
from breathwise.sensor.session.strokes import Stroke
from breathwise.sensor.session.tail import TimedChunk

SESSION_FORMAT = 2
APPLICATION_ID = int.from_bytes(b"BRWS")

# Small pages halve the file.
FORMAT_1 = f"""
PRAGMA page_size = 1024;
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE session (id TEXT NOT NULL, device TEXT, sensor TEXT NOT NULL, person TEXT, started_at TEXT);
CREATE TABLE chunks (
    start_s REAL NOT NULL, end_s REAL NOT NULL, n_channels INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE TABLE baselines (from_s REAL NOT NULL, baseline TEXT NOT NULL);
CREATE TABLE labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT NOT NULL, label TEXT, start_s REAL NOT NULL, end_s REAL
);
"""
TO_FORMAT_2 = (
    "ALTER TABLE session ADD own_from_s REAL",
    "ALTER TABLE labels ADD is_correction INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE labels ADD made_unix_s REAL",
    "ALTER TABLE labels ADD is_undone INTEGER NOT NULL DEFAULT 0",
    "CREATE TABLE coverage (start_s REAL PRIMARY KEY, end_s REAL, start_unix_s REAL, end_unix_s REAL) "
    "WITHOUT ROWID",
    "PRAGMA user_version = 2",
)
# Only a session that the daemon has logged has this table.
UNMEASURED = "CREATE TABLE unmeasured (start_s REAL NOT NULL, end_s REAL NOT NULL)"


def insert_chunks(database: sqlite3.Connection, chunks: Iterable[Chunk]) -> None:
    database.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?)", chunks)


def cut_chunks(database: sqlite3.Connection, start_s: float, end_s: float) -> bool:
    """Delete the samples of a span, and return whether there were any chunks in it."""
    query = "SELECT min(rowid), max(rowid) FROM chunks WHERE end_s >= ? AND start_s <= ?"
    first, last = database.execute(query, (start_s, end_s)).fetchone()
    if first is None:
        return False
    (newest,) = database.execute("SELECT max(rowid) FROM chunks").fetchone()
    before, after = (
        Chunk(*database.execute("SELECT * FROM chunks WHERE rowid = ?", (rowid,)).fetchone()).unpack()
        for rowid in (first, last)
    )
    # Chunks are read in the order of their rows, so all from the span onwards are written anew.
    insert_chunks(database, [*pack(before[before.time_s < start_s]), *pack(after[after.time_s > end_s])])
    later = "SELECT * FROM chunks WHERE rowid > ? AND rowid <= ? ORDER BY rowid"
    database.execute(f"INSERT INTO chunks {later}", (last, newest))
    database.execute("DELETE FROM chunks WHERE rowid BETWEEN ? AND ?", (first, newest))
    return True


def insert_strokes(database: sqlite3.Connection, strokes: Iterable[Stroke]) -> None:
    database.executemany("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", strokes)


def insert_coverage(database: sqlite3.Connection, coverage: Iterable[Covered]) -> None:
    database.executemany("REPLACE INTO coverage VALUES (?, ?, ?, ?)", coverage)


def insert_timed(database: sqlite3.Connection, timed: Sequence[TimedChunk]) -> None:
    insert_chunks(database, (chunk for chunk, _ in timed))
    last = database.execute("SELECT * FROM coverage ORDER BY start_s DESC LIMIT 1").fetchall()
    insert_coverage(database, merged([*(Covered(*row) for row in last), *(covered for _, covered in timed)]))
