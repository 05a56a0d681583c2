"""Puts a backup into a data folder. All of it is unpacked and compared before anything takes its place."""

import filecmp
import os
import shutil
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal
from zipfile import ZipFile

from breathwise.errors import InputError
from breathwise.files import give_to_folders_owner, make_folder, sync_to_disk
from breathwise.sensor.session import open_session
from breathwise.storage.backup import COMPANION_ENDINGS, is_session_name, open_backup, plain_files
from breathwise.storage.folder import DataFolder, claim
from breathwise.storage.migration import has_released_files, migrate
from breathwise.storage.tables import MODELS, OUTBOX, PEOPLE, STATE, TABLES, StoredTable

Existing = Literal["refuse", "keep", "replace"]
"""What becomes of a file or a setting that the folder holds in another version."""
N_NAMED = 4
# Where a row of one of these differs, the owner must choose. Other rows only grow, or are made again.
CHOICE_NAMES = {STATE: "the setting {name}", PEOPLE: "the baseline of {name}", MODELS: "a model for {task}"}


@dataclass
class Restored:
    created_at: datetime
    n_sessions: int = 0
    n_other_files: int = 0
    n_readings: int = 0
    differing: list[str] = field(default_factory=list)
    """Files and settings of which the folder had another version."""


def restore_folder(backup: Path, folder: DataFolder, existing: Existing = "refuse") -> Restored:
    """Whatever the backup lacks stays as it is."""
    unpacked = DataFolder(folder.root / ".restoring")
    with ExitStack() as stack:
        archive, contents = stack.enter_context(open_backup(backup))
        _take(folder, stack)
        shutil.rmtree(unpacked.root, ignore_errors=True)
        stack.callback(shutil.rmtree, unpacked.root, ignore_errors=True)
        _unpack(archive, contents.modified_ns, unpacked.root)
        for each in (unpacked, folder):
            if has_released_files(each):
                migrate(each)
        # This also refuses a database of a later release.
        unpacked.database.check()
        names = [path.relative_to(unpacked.root).as_posix() for path in plain_files(unpacked)]
        missing = [name for name in names if not (folder.root / name).exists()]
        present = sorted(set(names) - set(missing))
        is_replacing = existing == "replace"
        differing = [name for name in present if _differs(unpacked, folder, name, is_replacing)]
        choices = folder.database.read(lambda connection: _differing_choices(unpacked, connection))
        restored = Restored(contents.created_at, differing=differing + choices)
        if restored.differing and existing == "refuse":
            raise InputError(_explain_clash(folder, restored.differing))

        folder.create()
        wanted = missing + differing if is_replacing else missing
        for name in wanted:
            _put_in_place(unpacked.root / name, folder.root / name)
        # The database comes last, since it names models.
        restored.n_readings = folder.database.write(lambda target: _merge(unpacked, target, is_replacing))
    restored.n_sessions = sum(map(is_session_name, wanted))
    restored.n_other_files = len(wanted) - restored.n_sessions
    return restored


def _take(folder: DataFolder, stack: ExitStack) -> None:
    make_folder(folder.root)
    try:
        stack.enter_context(claim(folder.root))
    except BlockingIOError as error:
        raise InputError(f"a daemon uses {folder.root}; stop it, restore, and start it again") from error


def _unpack(archive: ZipFile, modified_ns: dict[str, int], root: Path) -> None:
    n_bytes = sum(archive.getinfo(name).file_size for name in modified_ns)
    if n_bytes > (n_free := shutil.disk_usage(root.parent).free):
        raise InputError(
            f"the backup needs {n_bytes / 1e6:.0f} MB, and {root.parent} has {n_free / 1e6:.0f} MB free"
        )
    make_folder(root)
    for name, time_ns in modified_ns.items():
        path = root / name
        make_folder(path.parent)
        path.touch(0o600)
        with archive.open(name) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
        sync_to_disk(path)
        os.utime(path, ns=(time_ns, time_ns))


def _differs(unpacked: DataFolder, folder: DataFolder, name: str, is_replacing: bool) -> bool:
    """Sessions are compared by what they hold. One that has only grown since the backup is no clash."""
    saved_path, own_path = unpacked.root / name, folder.root / name
    if filecmp.cmp(saved_path, own_path, shallow=False):
        return False
    if not is_session_name(name):
        return True
    try:
        (saved_notes, saved_signal), (own_notes, own_signal) = map(_session_content, (saved_path, own_path))
    except InputError:
        return True
    if is_replacing:
        return not (saved_notes == own_notes and saved_signal <= own_signal)
    return not (saved_notes <= own_notes and saved_signal <= own_signal)


def _session_content(path: Path) -> tuple[set[object], set[bytes]]:
    """A session's person and labels, and a digest of each chunk of its signal."""
    with open_session(path) as session:
        # A label that was running at the backup has been given an end since.
        strokes = {stroke._replace(end_s=None) for stroke in session.strokes(with_undone=True)}
        signal = {sha256(each.time_s.tobytes() + each.values.tobytes()).digest() for each in session.chunks()}
        return {session.header().person, *strokes}, signal


def _rows(connection: sqlite3.Connection, table: StoredTable) -> sqlite3.Cursor:
    cursor = connection.cursor()
    cursor.row_factory = _without_id
    return cursor.execute(f"SELECT * FROM {table.name} ORDER BY id")


def _without_id(cursor: sqlite3.Cursor, row: Any) -> dict[str, Any]:
    return {column[0]: value for column, value in zip(cursor.description[1:], row[1:], strict=True)}


def _key_of(row: dict[str, Any], table: StoredTable) -> tuple[Any, ...]:
    return tuple(row[column] for column in table.key)


def _differing_choices(unpacked: DataFolder, target: sqlite3.Connection) -> list[str]:
    found = []
    with closing(sqlite3.connect(unpacked.database.path)) as source:
        for table, name in CHOICE_NAMES.items():
            own = {_key_of(row, table): row for row in _rows(target, table)}
            saved = _rows(source, table)
            found += [name.format(**row) for row in saved if own.get(_key_of(row, table), row) != row]
    return found


def _merge(unpacked: DataFolder, target: sqlite3.Connection, is_replacing: bool) -> int:
    """Add the backup's rows, and return how many of them were undelivered readings."""
    n_added = {}
    with closing(sqlite3.connect(unpacked.database.path)) as source:
        for table in (each for each in TABLES if each.is_backed_up):
            own_keys = {_key_of(row, table) for row in _rows(target, table)}
            n_added[table] = 0
            for row in _rows(source, table):
                is_new = _key_of(row, table) not in own_keys
                if is_new or (is_replacing and table in CHOICE_NAMES):
                    places = ", ".join("?" * len(row))
                    target.execute(f"REPLACE INTO {table.name} VALUES (NULL, {places})", list(row.values()))
                    n_added[table] += 1
    return n_added[OUTBOX]


def _explain_clash(folder: DataFolder, differing: list[str]) -> str:
    more = f" and {len(differing) - N_NAMED} more" if len(differing) > N_NAMED else ""
    return (
        f"{folder.root} holds other versions of {', '.join(differing[:N_NAMED])}{more}, so nothing is "
        "restored; give --replace to take the backup's, or --keep-existing to add only what is missing"
    )


def _put_in_place(unpacked: Path, path: Path) -> None:
    make_folder(path.parent)
    for ending in COMPANION_ENDINGS:
        path.with_name(path.name + ending).unlink(missing_ok=True)
    # Not a plain rename, since a folder may be a link to another disk.
    shutil.move(unpacked, path)
    give_to_folders_owner(path)
    sync_to_disk(path.parent)
