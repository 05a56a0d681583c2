"""Where a daemon keeps what it stores, and the locks that tell other programs what is in use."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from breathwise.errors import InputError
from breathwise.files import PRIVATE_FOLDER_MODE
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
    def people(self) -> Path:
        return self.root / "people"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def state(self) -> Path:
        return self.root / "state.json"

    @property
    def spare_state(self) -> Path:
        return self.root / "state.spare"

    @property
    def outbox(self) -> Path:
        return self.root / "outbox.db"

    @property
    def history(self) -> Path:
        return self.root / "history.db"

    def create(self) -> None:
        for folder in (self.root, self.sessions, self.people, self.models):
            folder.mkdir(PRIVATE_FOLDER_MODE, parents=True, exist_ok=True)

    def require_sessions(self) -> Self:
        if not self.sessions.is_dir():
            raise InputError(f"{self.root} is no data folder; give the daemon's with --data-dir")
        return self

    def model(self, model_id: str) -> Path:
        return self.models / f"{model_id}.bwm"

    def model_ids(self) -> set[str]:
        return {path.stem for path in self.models.glob("*.bwm")}

    def session_paths(self) -> list[Path]:
        return sorted(self.sessions.glob("*.sqlite"))

    def new_session_path(self, session_id: str, created_at: datetime) -> Path:
        return self.sessions / f"{created_at:%Y%m%dT%H%M%SZ}-{session_id[:8]}.sqlite"


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Mark a file or folder as in use, or raise BlockingIOError. The mark ends with the process."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def is_claimed(path: Path) -> bool:
    try:
        with claim(path):
            return False
    except BlockingIOError:
        return True
