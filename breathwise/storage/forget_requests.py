"""How a command that deletes data has a running daemon let go of what it holds in memory.

A request is an empty file, which even a full disk takes. The daemon removes it once it has obeyed.
"""

import time

from breathwise.errors import InputError
from breathwise.files import make_empty_file
from breathwise.storage.folder import DataFolder, is_claimed

PREFIX = "forget-"
NO_PERSON = "span"
PATIENCE_S = 60.0
POLL_S = 0.05


def ask_daemon_to_forget(folder: DataFolder, forgotten_id: str | None) -> bool:
    """Wait until the daemon has obeyed, and return whether one runs. None names no person."""
    request = folder.root / f"{PREFIX}{forgotten_id or NO_PERSON}"
    deadline_s = time.monotonic() + PATIENCE_S
    make_empty_file(request)
    try:
        while is_claimed(folder.root):
            if not request.exists():
                return True
            if time.monotonic() > deadline_s:
                raise InputError(f"the daemon of {folder.root} does not answer; stop it, and delete again")
            time.sleep(POLL_S)
        return False
    finally:
        request.unlink(missing_ok=True)


def open_requests(folder: DataFolder) -> list[str | None]:
    names = [path.name.removeprefix(PREFIX) for path in folder.root.glob(f"{PREFIX}*")]
    return [None if name == NO_PERSON else name for name in names]


def mark_obeyed(folder: DataFolder, forgotten_id: str | None) -> None:
    (folder.root / f"{PREFIX}{forgotten_id or NO_PERSON}").unlink(missing_ok=True)
