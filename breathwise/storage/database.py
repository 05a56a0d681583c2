"""A data folder's one SQLite file, and the one policy for its damage.

Whoever meets damage mends it at once: every row that SQLite can still read moves to a new file, the old file
is set aside, a sentence in `losses` says what is gone, and the work is tried again.
"""

import fcntl
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from breathwise.errors import require_format
from breathwise.files import draft_of
from breathwise.messages.names import person_key
from breathwise.ownership import give_to_folders_owner
from breathwise.storage.tables import DATABASE_FORMAT, LOSSES, TABLES, StoredTable

log = logging.getLogger(__name__)

APPLICATION_ID = int.from_bytes(b"BRWD")
# Each commit writes whole pages to the card, and most rows are a few hundred bytes.
PAGE_BYTES = 1024
BUSY_TIMEOUT_S = 10.0
NOBODY_ID = ""

Outcome = TypeVar("Outcome")


class DatabaseUnavailable(OSError):
    """The disk is full, failing or read-only, or another program holds the file. This may pass."""


def person_id(person: str | None) -> str:
    """The id that stands for a person in tables. It is the same for every spelling of their name."""
    return NOBODY_ID if person is None else sha256(person_key(person).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Database:
    """The file is opened for each use, so any thread or process may use it at any time.

    Methods raise OSError for trouble with the disk, and InputError for a file of a later release.
    """

    path: Path

    def read(self, work: Callable[[sqlite3.Connection], Outcome]) -> Outcome:
        """Run `work` on one snapshot. It is run again after damage. A missing file reads as empty."""
        if not self.path.exists():
            with closing(sqlite3.connect(":memory:")) as blank:
                _create_tables(blank)
                return work(blank)
        return self._run(work, "BEGIN")

    def write(self, work: Callable[[sqlite3.Connection], Outcome], *, sync: bool = True) -> Outcome:
        """Run `work` as one transaction. It is run again after damage.

        Without `sync` the change outlasts a kill, and outlasts a power cut only after the next synced one.
        """
        return self._run(work, f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}; BEGIN IMMEDIATE")

    def rows(self, query: str, *parameters: object) -> list[Any]:
        return self.read(lambda connection: connection.execute(query, parameters).fetchall())

    def change(self, statement: str, *parameters: object) -> int:
        """Run one statement, and return the number of rows that it changed."""
        return self.write(lambda connection: connection.execute(statement, parameters).rowcount)

    def discard_garbled(self, table: StoredTable, row_ids: Collection[int]) -> None:
        """Delete rows whose content cannot be decoded, and note the loss. SQLite checks only structure."""

        def discard(connection: sqlite3.Connection) -> None:
            statement = f"DELETE FROM {table.name} WHERE id = ?"
            if n_rows := connection.executemany(statement, [(each,) for each in row_ids]).rowcount:
                _note_loss(connection, f"The database was damaged. Lost: {n_rows:,} of the {table.row_noun}.")

        if row_ids:
            self.write(discard)

    @property
    def damaged_path(self) -> Path:
        return self.path.with_suffix(".damaged")

    def _run(self, work: Callable[[sqlite3.Connection], Outcome], beginning: str) -> Outcome:
        try:
            if not self.path.exists():
                self._create()
            with self._lock(fcntl.LOCK_SH), closing(sqlite3.connect(self.path, BUSY_TIMEOUT_S)) as connection:
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                require_format(version, DATABASE_FORMAT, self.path)
                connection.executescript(beginning)
                with connection:
                    return work(connection)
        except sqlite3.OperationalError as error:
            raise DatabaseUnavailable(None, str(error), str(self.path)) from error

    def _create(self) -> None:
        with self._lock(fcntl.LOCK_EX):
            if not self.path.exists():
                with draft_of(self.path) as draft, closing(sqlite3.connect(draft)) as connection:
                    _create_tables(connection)
                    connection.execute("PRAGMA journal_mode = WAL")

    @contextmanager
    def _lock(self, mode: int) -> Iterator[None]:
        """Users of the file share this lock, and whoever replaces the file holds it alone."""
        path = self.path.with_suffix(".lock")
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
        try:
            give_to_folders_owner(path)
            fcntl.flock(descriptor, mode)
            yield
        finally:
            os.close(descriptor)


def _create_tables(connection: sqlite3.Connection) -> None:
    connection.executescript(
        f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA application_id = {APPLICATION_ID};"
        f"PRAGMA user_version = {DATABASE_FORMAT};" + ";".join(table.definition for table in TABLES)
    )


def _note_loss(connection: sqlite3.Connection, sentence: str) -> None:
    log.error("%s", sentence)
    connection.execute(f"INSERT INTO {LOSSES.name} VALUES (NULL, ?, ?)", (time.time(), sentence))
