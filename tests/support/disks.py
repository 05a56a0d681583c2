"""What a disk can do to a data folder, and what can be found on it afterwards."""

import os
import resource
import shutil
from contextlib import contextmanager

from breathwise.storage.folder import DataFolder

BLOCK_BYTES = 4096


@contextmanager
def full_disk():
    """Meanwhile this process can write no byte to any file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def after_a_kill(folder):
    """A copy of the folder's files as they are now."""
    return DataFolder(shutil.copytree(folder.root, folder.root.with_name(os.urandom(8).hex())))


def overwrite(path, offset, content=bytes(BLOCK_BYTES)):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def files_holding(root, *needles):
    """The files whose name or bytes hold any of these."""
    files = (path for path in root.rglob("*") if path.is_file())
    return [path for path in files if any(each in path.name.encode() + path.read_bytes() for each in needles)]
