"""Moves what releases 0.1.0 and 0.2.0 kept in files of their own into the database, once.

All rows arrive in one transaction, which also lists the files that they came from. Only then are those files
deleted, so a kill at any moment neither loses nor doubles anything.
"""

import json
import logging
import re
import sqlite3
import struct
import zlib
from base64 import b64decode
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from breathwise.blocks import BLOCK_BYTES, body_at
from breathwise.errors import InputError
from breathwise.files import delete_path, make_empty_file, sync_to_disk
from breathwise.storage.database import NOBODY_ID, note_loss, person_id
from breathwise.storage.folder import DataFolder, claim
from breathwise.storage.history import released
from breathwise.storage.outbox import DROPPED_COUNT, queue_reading
from breathwise.storage.people import store_person
from breathwise.storage.rescue import ReadableRows, copy_readable_blocks, open_damaged
from breathwise.storage.retraining import Offer, RetrainingDecision, write_decision, write_offer
from breathwise.storage.state import DeviceState, keep_device_id
from breathwise.storage.tables import HISTORY, OUTBOX

log = logging.getLogger(__name__)

RELEASED_DEVICE_ID = "breathwise"
RELEASED_FOLDERS = ("people", "retraining")
# The last is how a backup of 0.2.0 holds its outbox.
RELEASED_FILES = (
    *("state.json", "state.spare", ".state.*", "history.db*", "history.recent"),
    *("outbox.db*", "outbox.tail", "outbox.draft", "outbox.tally*", "outbox.forget-*", "undelivered.jsonl"),
)
MIGRATED_FILES = "migrated_files"
# A record of `outbox.tail` is a zlib stream of a version, an id and the reading.
TAIL_HEAD = struct.Struct("<BQ")
TAIL_RECORD_START = zlib.compress(b"")[:2]
TALLY_NAME = re.compile(r"outbox\.tally1-waiting-(\d+)-after-(\d+)-dropped-(\d+)")
# A block of `history.recent` has its number, and the start and checksum of the row that it replaces.
RECENT_MAGIC = b"BWH1"
RECENT_HEAD = struct.Struct("<QqI")


def open_folder(root: Path) -> DataFolder:
    """The data folder at `root`, in today's format. Each command that uses the database opens it here."""
    folder = DataFolder(root)
    if has_released_files(folder):
        try:
            with claim(root):
                migrate(folder)
        except BlockingIOError as error:
            raise InputError(
                f"{root} is in use by a daemon of an earlier release, or is being upgraded; "
                "restart the daemon if it is older, and try again once it runs"
            ) from error
    return folder


def has_released_files(folder: DataFolder) -> bool:
    return bool(_released_paths(folder.root))


def migrate(folder: DataFolder) -> None:
    """The caller holds the folder's claim."""
    root, database = folder.root, folder.database
    try:
        noted = database.rows("SELECT value FROM run_state WHERE name = ?", MIGRATED_FILES)
        if not (noted and _fingerprints(root) <= set(json.loads(noted[0][0]))):
            log.info("upgrading the data folder %s, which may take minutes for each year of history", root)
            database.write(lambda connection: Migration(folder, connection).run())
    except OSError as error:
        raise InputError(
            f"{root} cannot be upgraded ({error.strerror}); nothing is lost, so mend that and try again"
        ) from error
    for path in _released_paths(root):
        try:
            delete_path(path)
        except PermissionError:
            # Under sudo, 0.2.0 made folders that only root can open. They hold what retraining makes again.
            path.rename(path.with_suffix(".damaged"))
    sync_to_disk(root)


def _released_paths(root: Path) -> list[Path]:
    return [path for pattern in (*RELEASED_FILES, *RELEASED_FOLDERS) for path in root.glob(pattern)]


def _fingerprints(root: Path) -> set[str]:
    """These tell the files that were migrated from any that an earlier release has written since."""
    paths = [each for path in _released_paths(root) for each in (path, *path.rglob("*")) if each.is_file()]
    return {f"{path.stat().st_size} {path.stat().st_mtime_ns}" for path in paths}


class Migration:
    """One transaction. Of a damaged file it takes what can be read, and keeps a copy as `NAME.damaged`."""

    def __init__(self, folder: DataFolder, connection: sqlite3.Connection) -> None:
        self._folder = folder
        self._root = folder.root
        self._connection = connection

    def run(self) -> None:
        keep_device_id(self._connection, RELEASED_DEVICE_ID)
        self._take_state()
        self._take_people()
        self._take_retraining()
        self._take_outbox()
        self._take_history()
        self._note(MIGRATED_FILES, json.dumps(sorted(_fingerprints(self._root))))

    def _take_state(self) -> None:
        path = self._root / "state.json"
        if not path.exists():
            return
        state = _state_in(path) or _state_in(self._root / "state.spare")
        if state is None:
            self._lose(
                path, "the current person and which models run. The device is paused, as it may have been"
            )
            state = DeviceState(paused=True)
        if state.paused:
            make_empty_file(self._folder.pause_mark)
        state.write_rows(self._connection)

    def _take_people(self) -> None:
        """Release 0.1.0 kept a file for each spelling of a name. The newest baseline counts."""
        found = []
        for path in self._root.glob("people/*.json"):
            try:
                stored = json.loads(path.read_bytes())
                name, baseline = str(stored["person"]), stored["baseline"]
                found.append((baseline is not None, path.stat().st_mtime_ns, name, baseline))
            except (ValueError, KeyError, TypeError):
                self._lose(path, "one person's baseline")
        for _, _, name, baseline in sorted(found, key=lambda each: each[:3]):
            store_person(self._connection, name, baseline)

    def _take_retraining(self) -> None:
        """An unreadable file is passed over, since the next retraining makes it again."""
        for path in self._root.glob("retraining/*/*.decision.json"):
            with suppress(ValueError):
                write_decision(self._connection, RetrainingDecision.model_validate_json(path.read_bytes()))
        for path in self._root.glob("retraining/*/*.offer.json"):
            with suppress(ValueError, KeyError, TypeError):
                stored = json.loads(path.read_bytes())
                content = b64decode(stored["model_base64"])
                write_offer(
                    self._connection, Offer(stored["task"], stored["person"], stored["replaces"], content)
                )

    def _take_outbox(self) -> None:
        n_expected, delivered_id, n_dropped = self._read_tally()
        payloads = dict(_tail_records(self._root / "outbox.tail"))
        loss = None
        if (path := self._root / "outbox.db").exists():
            with closing(open_damaged(path)) as source:
                payloads |= dict(iter(rows := ReadableRows(source, "readings")))
                loss = rows.loss(OUTBOX.row_noun)
                with suppress(sqlite3.DatabaseError):
                    n_dropped = max(
                        n_dropped, int(source.execute("SELECT total(dropped) FROM totals").fetchone()[0])
                    )
        waiting = [payloads[entry_id] for entry_id in sorted(payloads) if entry_id > delivered_id]
        if (listed := self._root / "undelivered.jsonl").exists():
            waiting += listed.read_bytes().splitlines()
        forgotten_ids = {each.suffix.removeprefix(".forget-") for each in self._root.glob("outbox.forget-*")}
        n_whole = 0
        for payload in waiting:
            with suppress(ValueError, TypeError, AttributeError):
                if person_id(json.loads(payload).get("person")) not in forgotten_ids:
                    queue_reading(self._connection, payload)
                n_whole += 1
        if n_lost := max(n_expected, len(waiting)) - n_whole:
            loss = f"{OUTBOX.row_noun} ({n_lost:,})"
        if loss:
            self._lose(path, loss)
        self._note(DROPPED_COUNT, n_dropped + n_lost)

    def _read_tally(self) -> tuple[int, int, int]:
        """How many readings waited, the id up to which they were delivered, and how many were dropped."""
        paths = sorted(self._root.glob("outbox.tally*"), key=lambda path: path.stat().st_mtime)
        figures = TALLY_NAME.match(paths[-1].name) if paths else None
        return (int(figures[1]), int(figures[2]), int(figures[3])) if figures else (0, 0, 0)

    def _take_history(self) -> None:
        path = self._root / "history.db"
        if not (path.exists() and path.stat().st_size):
            return
        with closing(open_damaged(path)) as source:
            names = {row_id: name for row_id, _, name in ReadableRows(source, "people")}
            quarters = ReadableRows(source, "quarters")
            n_garbled = released.take_in(self._connection, self._amended(quarters, names))
            loss = quarters.loss(HISTORY.row_noun, n_garbled)
        if loss:
            self._lose(path, loss)

    def _amended(self, quarters: ReadableRows, names: dict[int, str | None]) -> Iterator[Any]:
        """The rows as `take_in` wants them, of which `history.recent` holds one in a newer state."""
        path = self._root / "history.recent"
        content = path.read_bytes() if path.exists() else b""
        bodies = [body_at(content, position, RECENT_MAGIC) for position in (0, BLOCK_BYTES)]
        whole = [(RECENT_HEAD.unpack_from(each), each[RECENT_HEAD.size :]) for each in bodies if each]
        (_, *replaced), newer = max(whole, default=((0,), b""))
        for _, start_ms, person_number, clock, packed in quarters:
            if person_number in names and isinstance(packed, bytes):
                name = names[person_number]
                is_replaced = [start_ms, zlib.crc32(f"{clock} {name}".encode() + packed)] == replaced
                yield start_ms, name, clock, newer if is_replaced else packed
            else:
                # Without its person it is as good as garbled, and is counted so.
                yield start_ms, None, clock, b""

    def _lose(self, path: Path, what: str) -> None:
        if path.exists():
            copy_readable_blocks(path, self._root / f"{path.name}.damaged")
        note_loss(self._connection, f"The upgrade found {path.name} damaged. Lost: {what}.")

    def _note(self, name: str, value: object) -> None:
        self._connection.execute("REPLACE INTO run_state VALUES (NULL, ?, ?, ?)", (name, value, NOBODY_ID))


def _state_in(path: Path) -> DeviceState | None:
    try:
        return DeviceState.model_validate_json(path.read_bytes())
    except (ValueError, FileNotFoundError):
        return None


def _tail_records(path: Path) -> Iterator[tuple[int, bytes]]:
    """The id and the reading of every record that is whole, whatever lies between them."""
    content, position = path.read_bytes() if path.exists() else b"", 0
    while (position := content.find(TAIL_RECORD_START, position)) >= 0:
        stream = zlib.decompressobj()
        try:
            record = stream.decompress(memoryview(content)[position:])
        except zlib.error:
            record = b""
        if stream.eof and len(record) > TAIL_HEAD.size:
            yield TAIL_HEAD.unpack_from(record)[1], record[TAIL_HEAD.size :]
            position = len(content) - len(stream.unused_data)
        else:
            position += 1
