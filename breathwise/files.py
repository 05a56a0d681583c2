"""Writing files so that a power cut leaves the old content or the new, never half.

What `sudo` writes into a service's data folder stays the service's.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

PRIVATE_FOLDER_MODE = 0o700


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file that only its owner can read, and that replaces `path` once it is whole and on the disk."""
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as created:
        draft = Path(created.name)
    try:
        yield draft
        sync_to_disk(draft)
        give_to_folders_owner(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_to_disk(path.parent)


def write_atomically(path: Path, content: bytes) -> None:
    with draft_of(path) as draft:
        draft.write_bytes(content)


def sync_to_disk(path: Path) -> None:
    """Make a file's content, or a folder's new or renamed entries, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(path: Path) -> None:
    """Make a private folder, with any that are missing above it."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(PRIVATE_FOLDER_MODE, exist_ok=True)
        give_to_folders_owner(path)


def make_empty_file(path: Path) -> None:
    """An empty file needs no room, and no damage to the disk's blocks can change what it says."""
    path.touch(0o600)
    give_to_folders_owner(path)
    sync_to_disk(path.parent)


def delete_path(path: Path) -> None:
    """Delete a file or a whole folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def give_to_folders_owner(path: Path) -> None:
    if os.geteuid() == 0:
        folder = path.parent.stat()
        # FAT, as on a USB stick, knows no owners, and a read-only disk keeps those that it has.
        with suppress(OSError):
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
