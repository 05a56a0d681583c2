"""Holds the sessions under their size cap, at the cost of the oldest signal that no label needs."""

import logging
from contextlib import suppress
from os import stat_result
from pathlib import Path

from breathwise.errors import InputError
from breathwise.sensor.session import delete_session, open_session
from breathwise.storage.folder import DataFolder

log = logging.getLogger(__name__)

# Covers the reading that ends a label, and lets a label be widened a little later on.
KEPT_AFTER_LABEL_S = 30.0


class Retention:
    def __init__(self, folder: DataFolder, cap_bytes: int, lead_in_s: float) -> None:
        self._folder = folder
        self._cap_bytes = cap_bytes
        self._lead_in_s = lead_in_s
        self._closed_bytes = 0
        self._counted_beside: Path | None = None
        # Sessions with nothing left to give, by the time of their last change: a label may be removed.
        self._spent: dict[str, int] = {}

    def make_room(self, n_bytes: int, live: Path | None) -> bool:
        """Whether `n_bytes` fit beside the finished sessions. The `live` one is left alone."""
        room_bytes = self._cap_bytes - n_bytes
        if live is not None and live == self._counted_beside and self._closed_bytes <= room_bytes:
            return True
        closed = self._oldest_first(live)
        self._closed_bytes, self._counted_beside = sum(stat.st_size for _, stat in closed), live
        for path, stat in closed:
            if self._closed_bytes <= room_bytes:
                break
            if self._spent.get(path.name) != stat.st_mtime_ns:
                self._closed_bytes -= stat.st_size - self._shrink(path)
        return self._closed_bytes <= room_bytes

    def _oldest_first(self, live: Path | None) -> list[tuple[Path, stat_result]]:
        found = []
        for path in self._folder.session_paths():
            if path != live:
                with suppress(FileNotFoundError):
                    found.append((path, path.stat()))
        return found

    def _shrink(self, path: Path) -> int:
        """The bytes that are left. A file that cannot be read might hold labels, so it stays."""
        with suppress(InputError), open_session(path) as session:
            if not session.spans():
                delete_session(path)
                self._spent.pop(path.name, None)
                log.info("deleted the unlabelled session %s to stay under the size cap", path.name)
                return 0
            # An import may need its very start, from which its baseline is learnt.
            if not session.header().is_imported:
                session.trim(self._lead_in_s, KEPT_AFTER_LABEL_S)
        stat = path.stat()
        self._spent[path.name] = stat.st_mtime_ns
        return stat.st_size
