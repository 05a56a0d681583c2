"""Where a daemon keeps what it stores, and the locks that tell other programs what is in use."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from breathwise.errors import InputError
from breathwise.files import make_folder
from breathwise.storage.database import Database


def default_data_dir() -> Path:
    if given := os.environ.get("BREATHWISE_DATA_DIR"):
        return Path(given)
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", "breathwise")


@dataclass(frozen=True)
class DataFolder:
    root: Path

    @property
    def database(self) -> Database:
        return Database(self.root / "breathwise.db")

    @property
    def sessions(self) -> Path:
        return self.root / "sessions"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def pause_mark(self) -> Path:
        """An empty file that exists while the device is paused, so that no damage can end a pause."""
        return self.root / "paused"

    def create(self) -> None:
        make_folder(self.sessions)
        make_folder(self.models)

    def require_sessions(self) -> Self:
        if not self.sessions.is_dir():
            raise InputError(f"{self.root} is no data folder; give the daemon's with --data-dir")
        return self

    def model(self, model_id: str) -> Path:
        return self.models / f"{model_id}.bwm"

    def model_ids(self) -> set[str]:
        return {path.stem for path in self.models.glob("*.bwm")}

    def session_paths(self) -> list[Path]:
        """In the order in which they were made. Those that 0.2.0 made have no number, and come first."""
        return sorted(self.sessions.glob("*.sqlite"), key=lambda path: (_session_number(path), path.name))

    def new_session_path(self, session_id: str, created_at: datetime) -> Path:
        """The name begins with a number, since the clock may be wrong by years."""
        number = 1 + max(map(_session_number, self.sessions.glob("*.sqlite")), default=0)
        return self.sessions / f"s{number:06}-{created_at:%Y%m%dT%H%M%SZ}-{session_id[:8]}.sqlite"


def _session_number(path: Path) -> int:
    numbered = re.match(r"s(\d+)-", path.name)
    return int(numbered[1]) if numbered else 0


@contextmanager
def claim(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    """Mark a file or folder as in use, or raise BlockingIOError. The mark ends with the process."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def is_claimed(path: Path) -> bool:
    # The lock is shared, so that two programs which ask at once do not take each other for the owner.
    try:
        with claim(path, fcntl.LOCK_SH):
            return False
    except BlockingIOError:
        return True
