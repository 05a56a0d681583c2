"""A data folder's history as the daemon and the commands use it."""

import logging
from collections import deque
from collections.abc import Callable
from sqlite3 import Connection
from typing import TypeVar

from breathwise.errors import InputError
from breathwise.messages.history import AskHistory, History, Today
from breathwise.storage.database import person_id
from breathwise.storage.folder import DataFolder
from breathwise.storage.history import questions, table
from breathwise.storage.history.collector import HistoryUpdate
from breathwise.storage.history.entries import Run
from breathwise.storage.people import People
from breathwise.storage.tables import HISTORY

log = logging.getLogger(__name__)

# The daemon saves once a minute.
SAVES_PER_DAY = 24 * 60

Outcome = TypeVar("Outcome")


class HistoryStore:
    """The daemon's, for one thread at a time. What the disk refuses waits, and goes with the next save."""

    def __init__(self, folder: DataFolder, max_mb: float) -> None:
        self._folder = folder
        self._max_bytes = max_mb * 1e6
        self._waiting: deque[HistoryUpdate] = deque(maxlen=2 * SAVES_PER_DAY)
        self._n_saves = 0
        self.problem: str | None = None

    def save(self, updates: list[HistoryUpdate]) -> None:
        if not updates:
            return
        self._waiting += updates
        try:
            if self.problem:
                self._drop_deleted_people(updates)
            self._folder.database.write(self._store_waiting)
        except (OSError, InputError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            if self.problem is None:
                log.error("the history cannot be written: %s", reason)
            self.problem = f"The history cannot be written ({reason}). Up to two days wait in memory."
        else:
            self._waiting.clear()
            self._n_saves, self.problem = self._n_saves + 1, None

    def drop_waiting(self) -> None:
        self._waiting.clear()

    def reassign(
        self, from_unix_s: float, to_unix_s: float, old: str | None, new: str | None
    ) -> list[tuple[float, float]]:
        return self._folder.database.write(
            lambda connection: table.reassign(connection, from_unix_s, to_unix_s, old, new)
        )

    def today(self, device: str, now_s: float) -> Today | None:
        """None while the database lags behind or cannot be read."""
        if self.problem:
            return None
        try:
            return _read(self._folder, lambda reader: questions.today(reader, device, now_s))
        except (OSError, InputError):
            return None

    def _store_waiting(self, connection: Connection) -> None:
        for update in self._waiting:
            if isinstance(update, Run):
                table.add(connection, update)
            else:
                table.correct_clock(connection, update)
        # Trimming reads every row, and a day adds only a tenth of a megabyte.
        if self._n_saves % SAVES_PER_DAY == 0:
            table.trim(connection, self._max_bytes)

    def _drop_deleted_people(self, newest: list[HistoryUpdate]) -> None:
        """Deleting someone may be what made room on the disk, and must not bring them back."""
        present = [
            None,
            *People(self._folder).names(),
            *(each.person for each in newest if isinstance(each, Run)),
        ]
        ids = set(map(person_id, present))
        kept = [each for each in self._waiting if not isinstance(each, Run) or person_id(each.person) in ids]
        self._waiting = deque(kept, self._waiting.maxlen)


def read_history(folder: DataFolder, question: AskHistory, now_s: float) -> History:
    return _read(folder, lambda reader: questions.answer(reader, question, now_s))


def _read(folder: DataFolder, work: Callable[[table.HistoryReader], Outcome]) -> Outcome:
    def read(connection: Connection) -> tuple[Outcome, set[int]]:
        reader = table.HistoryReader(connection)
        return work(reader), reader.garbled_ids

    outcome, garbled_ids = folder.database.read(read)
    folder.database.discard_garbled(HISTORY, garbled_ids)
    return outcome
