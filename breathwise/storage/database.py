"""A data folder's one SQLite file, and the one policy for its damage.

Whoever meets damage mends it at once: every row that SQLite can still read moves to a new file, the old file
is set aside, a sentence in `losses` says what is gone, and the work is tried again.
"""

import errno
import fcntl
import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from breathwise.errors import require_format
from breathwise.files import draft_of, give_to_folders_owner
from breathwise.messages.names import person_key
from breathwise.storage import rescue
from breathwise.storage.tables import (
    APPLICATION_ID,
    DATABASE_FORMAT,
    PAGE_BYTES,
    TABLES,
    StoredTable,
    blank_database,
    create_tables,
)

log = logging.getLogger(__name__)

BUSY_TIMEOUT_S = 10.0
CHECK_PERIOD_S = 24 * 3600
# SQLite drops all that follows damage in a write-ahead log, so the log is kept this short.
CHECKPOINT_PERIOD_S = 600
NOBODY_ID = ""
# Any other number in that place is damage, and no later release's format.
PLAUSIBLE_FORMATS = range(1, 100)
DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
BAD_BLOCK_CODES = (sqlite3.SQLITE_IOERR_READ, sqlite3.SQLITE_IOERR_CORRUPTFS)
NO_SHARED_MEMORY_CODES = (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE)

Outcome = TypeVar("Outcome")


class DatabaseUnavailable(OSError):
    """The disk is full, failing or read-only, or another program holds the file. This may pass."""


class _Damage(Exception):
    """The file is not what SQLite wrote."""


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
            with closing(blank_database()) as blank:
                return work(blank)
        return self._run(work, "BEGIN")

    def write(self, work: Callable[[sqlite3.Connection], Outcome], *, sync: bool = True) -> Outcome:
        """Run `work` as one transaction. It is run again after damage.

        Without `sync` the change outlasts a kill, and outlasts a power cut only after the next synced one.
        """
        beginning = f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}; BEGIN IMMEDIATE"
        try:
            return self._run(work, beginning)
        except DatabaseUnavailable as error:
            if error.errno != errno.ENOSPC:
                raise
        # After a checkpoint the log starts again in the blocks that it has, which even a full disk allows.
        self.checkpoint()
        return self._run(work, beginning)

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
                note_loss(connection, f"The database was damaged. Lost: {table.row_noun} ({n_rows:,}).")

        if row_ids:
            self.write(discard)

    def check(self) -> None:
        """Read the whole file, so that damage is found and mended before its rows are needed."""

        def require_whole(connection: sqlite3.Connection) -> None:
            is_sound = connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
            if not is_sound or _schema_of(connection) != schema:
                raise _Damage

        with closing(blank_database()) as blank:
            schema = _schema_of(blank)
        self.read(require_whole)

    def check_log(self) -> None:
        """Notice if SQLite drops the end of a write-ahead log that a crash has left, which it does silently.

        Call it before this process has any connection, since closing the index here would drop their locks.
        """
        n_written = rescue.pages_awaiting_checkpoint(self.path)
        if n_written and (n_lost := n_written - self.checkpoint()) > 0:
            what = "up to ten minutes of history, undelivered readings and settings"
            sentence = (
                f"The database's log had lost its last {n_lost * PAGE_BYTES / 1000:,.0f} kB. Lost: {what}."
            )
            self.write(lambda connection: note_loss(connection, sentence))

    def checkpoint(self) -> int:
        """Copy the write-ahead log into the file, and return the number of pages that it holds."""
        return int(
            self._run(lambda connection: connection.execute("PRAGMA wal_checkpoint").fetchone()[1], "")
        )

    def losses(self, since_unix_s: float) -> list[str]:
        """A sentence for each time that damage was found, with its date."""
        rows = self.rows("SELECT found_unix_s, sentence FROM losses WHERE found_unix_s >= ?", since_unix_s)
        return [f"{time.strftime('%Y-%m-%d', time.localtime(unix_s))}: {text}" for unix_s, text in rows]

    def copy_to(self, path: Path) -> None:
        """Write one consistent state of what a backup holds."""

        def copy(connection: sqlite3.Connection) -> None:
            with closing(sqlite3.connect(path)) as target:
                connection.backup(target)
                left_out = "".join(f"DELETE FROM {each.name};" for each in TABLES if not each.is_backed_up)
                target.executescript(f"{left_out} VACUUM")

        self.read(copy)

    def forget(self, forgotten_id: str) -> None:
        """Delete a person's rows from every table. Only `purge` removes their traces."""

        def delete(connection: sqlite3.Connection) -> None:
            for table in TABLES:
                for column in table.person_columns:
                    connection.execute(f"DELETE FROM {table.name} WHERE {column} = ?", (forgotten_id,))

        self.write(delete)

    def purge(self) -> None:
        """Leave no trace of deleted rows in the file's free space or in its write-ahead log."""

        def rewrite(connection: sqlite3.Connection) -> None:
            try:
                connection.execute("VACUUM")
            finally:
                is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if is_blocked:
                raise DatabaseUnavailable(errno.EIO, "another program keeps reading it", str(self.path))

        self._run(rewrite, beginning="")

    @property
    def damaged_path(self) -> Path:
        return self.path.with_suffix(".damaged")

    def _run(self, work: Callable[[sqlite3.Connection], Outcome], beginning: str) -> Outcome:
        try:
            if not self.path.exists():
                self._create()
            inode = self.path.stat().st_ino
            try:
                return self._attempt(work, beginning)
            except _Damage:
                self._mend(inode)
                return self._attempt(work, beginning)
        except _Damage as error:
            raise DatabaseUnavailable(
                errno.EIO, "the disk keeps damaging the file", str(self.path)
            ) from error
        except sqlite3.OperationalError as error:
            number = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
            raise DatabaseUnavailable(number, str(error), str(self.path)) from error

    def _attempt(self, work: Callable[[sqlite3.Connection], Outcome], beginning: str) -> Outcome:
        try:
            with self._lock(fcntl.LOCK_SH), closing(self._connect()) as connection:
                connection.executescript(f"PRAGMA secure_delete = ON; {beginning}")
                with connection:
                    return work(connection)
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0)
            if code & 0xFF in DAMAGE_CODES or code in BAD_BLOCK_CODES:
                raise _Damage from error
            raise

    def _connect(self, *, is_exclusive: bool = False) -> sqlite3.Connection:
        # SQLite would take an empty file for a new one, and delete its write-ahead log.
        if not self.path.stat().st_size:
            raise _Damage
        # A worn card turns read-only. SQLite can make no log there, and needs none if there is none.
        is_frozen = not os.access(self.path.parent, os.W_OK) and not Path(f"{self.path}-wal").exists()
        address = f"{self.path.absolute().as_uri()}?{'immutable=1' if is_frozen else 'mode=rw'}"
        connection = sqlite3.connect(address, BUSY_TIMEOUT_S, check_same_thread=False, uri=True)
        # A garbled byte in a text must not make its whole table unreadable.
        connection.text_factory = partial(str, errors="replace")
        try:
            if is_exclusive:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            query = "SELECT * FROM pragma_application_id, pragma_user_version"
            application_id, version = connection.execute(query).fetchone()
            if application_id != APPLICATION_ID or version not in PLAUSIBLE_FORMATS:
                raise _Damage
            require_format(version, DATABASE_FORMAT, self.path)
        except Exception as error:
            connection.close()
            code = getattr(error, "sqlite_errorcode", None)
            # A full disk has no room for the log's index, which an exclusive connection keeps in memory.
            if code in NO_SHARED_MEMORY_CODES and not is_exclusive:
                return self._connect(is_exclusive=True)
            # These are what a garbled header or schema gives.
            if code == sqlite3.SQLITE_ERROR or isinstance(error, UnicodeDecodeError):
                raise _Damage from error
            raise
        return connection

    def _create(self) -> None:
        with self._lock(fcntl.LOCK_EX):
            if not self.path.exists():
                with self._replacement():
                    pass

    def _mend(self, damaged_inode: int) -> None:
        with self._lock(fcntl.LOCK_EX):
            # Another thread or program may have met the same damage first.
            if (status := self.path.stat()).st_ino == damaged_inode:
                # Each use would otherwise fill the disk anew with half a copy.
                if shutil.disk_usage(self.path.parent).free < 2 * status.st_size:
                    raise DatabaseUnavailable(
                        errno.EIO, "it is damaged, and mending it needs more room", str(self.path)
                    )
                with self._replacement() as connection:
                    note_loss(connection, rescue.rescue(self.path, self.damaged_path, connection))

    @contextmanager
    def _replacement(self) -> Iterator[sqlite3.Connection]:
        """A new database, which takes the file's place once it is whole."""
        with draft_of(self.path) as draft:
            with closing(sqlite3.connect(draft)) as connection:
                connection.execute("PRAGMA journal_mode = MEMORY")
                create_tables(connection)
                with connection:
                    yield connection
                connection.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")
            # SQLite would play the old file's log into the new one.
            for ending in ("-wal", "-shm"):
                Path(f"{self.path}{ending}").unlink(missing_ok=True)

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


class DatabaseKeeper:
    """The daemon's care of its database, for one thread at a time.

    It holds an idle connection, so that a commit only appends to the write-ahead log. Without one, SQLite
    would copy the log into the file and delete it after every use.
    """

    def __init__(self, database: Database, now_s: float) -> None:
        self._database = database
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._checkpoint_at_s = now_s + CHECKPOINT_PERIOD_S
        self._check_at_s = now_s + CHECK_PERIOD_S

    def tend(self, now_s: float) -> None:
        """Do what is due. What the disk refuses is left to the next time, since others report that."""
        with suppress(OSError, sqlite3.Error, _Damage):
            self._connect()
        with suppress(OSError):
            if now_s >= self._checkpoint_at_s:
                self._checkpoint_at_s = now_s + CHECKPOINT_PERIOD_S
                self._database.checkpoint()
            if now_s >= self._check_at_s:
                self._check_at_s = now_s + CHECK_PERIOD_S
                self._database.check()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._inode = None

    def _connect(self) -> None:
        """Connect anew if mending has replaced the file."""
        database = self._database
        if not database.path.exists():
            return
        with database._lock(fcntl.LOCK_SH):
            if (inode := database.path.stat().st_ino) != self._inode:
                self.close()
                self._connection, self._inode = database._connect(), inode
                # On a full disk it would keep every other connection out.
                if self._connection.execute("PRAGMA locking_mode").fetchone() == ("exclusive",):
                    self.close()


def _schema_of(connection: sqlite3.Connection) -> set[Any]:
    return set(connection.execute("SELECT name, sql FROM sqlite_master"))


def note_loss(connection: sqlite3.Connection, sentence: str) -> None:
    """Keep a sentence on what damage has cost, for `health` and `backup`. It must name nobody."""
    log.error("%s", sentence)
    connection.execute("INSERT INTO losses VALUES (NULL, ?, ?)", (time.time(), sentence))
