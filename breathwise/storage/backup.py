"""Writes a data folder into one zip file: its files under their own paths, and a list of them.

Each file is copied in one consistent state, so a daemon may go on running.
"""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel, ValidationError, field_validator
from pydantic_core import from_json

from breathwise import __version__
from breathwise.errors import InputError, describe_invalid, require_format
from breathwise.files import sync_to_disk
from breathwise.sensor.session import open_session
from breathwise.storage.folder import DataFolder
from breathwise.storage.forget_requests import PREFIX as REQUEST_PREFIX
from breathwise.storage.state import DEVICE_ID_FILE

BACKUP_FORMAT = 2
CONTENTS_NAME = "breathwise-backup.json"
# What SQLite and a live session keep beside a file. A copy of the file has taken it in.
COMPANION_ENDINGS = ("-journal", "-wal", "-shm", "-tail")
# Drafts, and files that hold nothing which the database lacks.
LEFT_OUT_STARTS = (".", "lost+found", "breathwise.lock", REQUEST_PREFIX, DEVICE_ID_FILE)
# Sessions are compressed already, and a Pi is slow.
COMPRESSION_LEVEL = 1


class Contents(BaseModel):
    format: int = BACKUP_FORMAT
    version: str
    created_at: datetime
    modified_ns: dict[str, int]
    """By path within the data folder, for every file."""

    @field_validator("modified_ns")
    @classmethod
    def _stay_inside(cls, modified_ns: dict[str, int]) -> dict[str, int]:
        for path in map(PurePosixPath, modified_ns):
            if path.is_absolute() or ".." in path.parts or not path.parts:
                raise ValueError(f"{str(path)!r} lies outside the data folder")
        return modified_ns


@dataclass
class Saved:
    path: Path
    n_sessions: int = 0
    n_other_files: int = 0
    n_readings: int = 0
    damaged: list[str] = field(default_factory=list)
    """Sessions that are copied byte for byte, since they do not open."""
    left_out: list[str] = field(default_factory=list)
    """Each with the reason why it cannot be read."""
    losses: list[str] = field(default_factory=list)
    """What damage has taken from the database, and so from this backup."""


def back_up_folder(folder: DataFolder, target: Path) -> Saved:
    """`target` is a new file, or a folder in which one is named by the time. It appears only once whole."""
    now = datetime.now(UTC)
    saved = Saved(target / f"breathwise-{now:%Y%m%dT%H%M%SZ}.zip" if target.is_dir() else target)
    _require_usable(folder, saved.path)
    folder.database.check()
    saved.losses = folder.database.losses(since_unix_s=0)
    with TemporaryDirectory(dir=saved.path.parent, prefix=".breathwise-backup") as scratch:
        draft, copies = Path(scratch, "draft"), DataFolder(Path(scratch))
        draft.touch(0o600)
        with ZipFile(
            draft, "w", ZIP_DEFLATED, compresslevel=COMPRESSION_LEVEL, strict_timestamps=False
        ) as archive:
            # The database comes first, so that each model which it names is still there to be copied.
            folder.database.copy_to(copies.database.path)
            ((saved.n_readings,),) = copies.database.rows("SELECT count(*) FROM outbox")
            archive.write(copies.database.path, folder.database.path.name)
            modified_ns = {folder.database.path.name: copies.database.path.stat().st_mtime_ns}
            modified_ns |= _add_files(folder, archive, Path(scratch, "copy"), saved)
            contents = Contents(version=__version__, created_at=now, modified_ns=modified_ns)
            archive.writestr(CONTENTS_NAME, contents.model_dump_json(indent=1))
        sync_to_disk(draft)
        draft.replace(saved.path)
    sync_to_disk(saved.path.parent)
    saved.n_sessions = sum(map(is_session_name, modified_ns))
    saved.n_other_files = len(modified_ns) - saved.n_sessions
    return saved


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[ZipFile, Contents]]:
    """Damage that shows while it is read is an InputError too."""
    remedy = "give a whole file that `breathwise backup` wrote"
    try:
        with ZipFile(path) as archive:
            if CONTENTS_NAME not in archive.namelist():
                raise InputError(f"{path} is no Breathwise backup; {remedy}")
            listed = from_json(archive.read(CONTENTS_NAME))
            require_format(listed.get("format") if isinstance(listed, dict) else None, BACKUP_FORMAT, path)
            contents = Contents.model_validate(listed)
            if contents.format == 1:
                contents.modified_ns["undelivered.jsonl"] = 0
            if missing := set(contents.modified_ns) - set(archive.namelist()):
                raise BadZipFile(f"it lacks {min(missing)}")
            yield archive, contents
    except InputError:
        raise
    # zipfile raises each of these for one garbled field or another.
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        cause = describe_invalid(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path} is damaged, or no backup ({cause}); {remedy}") from error


def is_session_name(name: str) -> bool:
    return PurePosixPath(name).match("sessions/*.sqlite")


def plain_files(folder: DataFolder) -> Iterator[Path]:
    """The files that a backup holds beside the database."""
    not_copied = (folder.database.path, folder.pause_mark)
    return (path for path in _files_in(folder.root) if path not in not_copied)


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(LEFT_OUT_STARTS) or path.name.endswith(COMPANION_ENDINGS):
            continue
        if path.is_dir():
            yield from _files_in(path)
        elif path.is_file():
            yield path


def _require_usable(folder: DataFolder, target: Path) -> None:
    folder.require_sessions()
    if target.exists():
        raise InputError(f"{target} exists already; choose another name, or give its folder")
    if not target.parent.is_dir():
        raise InputError(f"there is no folder {target.parent}; check that its disk is mounted")
    if target.resolve().is_relative_to(folder.root.resolve()):
        raise InputError(f"{target} is inside the data folder; write it to another disk")


def _add_files(folder: DataFolder, archive: ZipFile, copy: Path, saved: Saved) -> dict[str, int]:
    modified_ns = {}
    for path in plain_files(folder):
        name = path.relative_to(folder.root).as_posix()
        try:
            with path.open("rb") as file:
                status = os.fstat(file.fileno())
                # It is read through first, so that a later error is the target's and ends the backup.
                while file.read(1 << 20):
                    pass
        except FileNotFoundError:
            continue
        except OSError as error:
            saved.left_out.append(f"{name}: {error.strerror}")
            continue
        if _copy(path, name, copy, saved):
            archive.write(copy, name)
            modified_ns[name] = status.st_mtime_ns
    return modified_ns


def _copy(path: Path, name: str, copy: Path, saved: Saved) -> bool:
    """Return False if the daemon has deleted the file meanwhile."""
    copy.unlink(missing_ok=True)
    try:
        if is_session_name(name):
            with open_session(path) as session:
                session.copy_to(copy)
        else:
            shutil.copyfile(path, copy)
    except (InputError, FileNotFoundError):
        if not path.exists():
            return False
        shutil.copyfile(path, copy)
        saved.damaged.append(name)
    return True
