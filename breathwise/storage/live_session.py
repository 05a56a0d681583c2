"""The session that is being logged: its file, its tail, and the claim that tells others of both."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, closing

from breathwise.errors import InputError
from breathwise.sensor.session import SessionFile, open_session
from breathwise.sensor.session.tail import SUFFIX, TailWriter, TimedChunk, tail_path
from breathwise.storage.folder import DataFolder, claim

log = logging.getLogger(__name__)


class LiveSession:
    def __init__(self, file: SessionFile, max_tail_bytes: int) -> None:
        self.file = file
        self._max_tail_bytes = max_tail_bytes
        with ExitStack() as stack:
            stack.enter_context(claim(file.path))
            stack.enter_context(closing(file))
            self._tail = stack.enter_context(closing(TailWriter(file.path)))
            self._open_things = stack.pop_all()

    @property
    def size_bytes(self) -> int:
        """With room for the tail, and for the file to absorb it."""
        return self.file.path.stat().st_size + 2 * self._max_tail_bytes

    @property
    def is_tail_full(self) -> bool:
        return self._tail.n_bytes >= self._max_tail_bytes

    def append(self, batch: Sequence[TimedChunk]) -> None:
        self._tail.append(batch)

    def absorb_tail(self) -> None:
        self.file.absorb_tail()
        self._tail.rewind()

    def close(self) -> None:
        with self._open_things:
            try:
                _absorb_for_good(self.file)
            except (sqlite3.Error, OSError) as error:
                log.error("%s keeps its tail until the next start: %s", self.file.path.name, error)


def absorb_leftover_tails(folder: DataFolder) -> None:
    """Make each session that a crash has cut off one file again."""
    for tail in folder.sessions.glob(f"*{SUFFIX}"):
        path = tail.with_name(tail.name.removesuffix(SUFFIX))
        try:
            if path.exists():
                with open_session(path) as session:
                    _absorb_for_good(session)
            else:
                tail.unlink()
        except (InputError, OSError) as error:
            log.error("%s keeps its tail: %s", path.name, error)


def _absorb_for_good(session: SessionFile) -> None:
    session.absorb_tail()
    tail_path(session.path).unlink(missing_ok=True)
