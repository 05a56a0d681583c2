"""Readings that the broker has yet to acknowledge.

A reading waits in memory, and touches the disk only if `save` is called before its acknowledgement. When the
disk refuses writes, memory carries on alone.
"""

import logging
import math
import sqlite3
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from pydantic_core import from_json

from breathwise.storage.database import NOBODY_ID, Database, person_id
from breathwise.storage.tables import OUTBOX

log = logging.getLogger(__name__)

MAX_IN_MEMORY = 5000
# Each sync writes a block again, so it comes with the third reading of 5 s: a power cut costs two.
SYNC_WITH_READING_S = 9.0
SYNC_ANYWAY_S = 10.5
# Delivered readings leave the disk with the next commit, or once there are this many. A kill repeats them.
MAX_SETTLED = 20
DELETE_AFTER_S = 6.0
RETRY_S = 2.0
DROPPED_COUNT = "readings_dropped"
# zlib's preset dictionary, which halves a reading, and with it what an outage writes to the card.
# It is part of the database's format, so it must not follow changes to the readings.
COMMON_WORDS = (
    b'"status":"warming_up" "no_signal" "moving" "stressed" "assistant" "recorded" "learning" uneven '
    b'{"schema":1,"device":"radar-","run":"","seq":,"time":"T.Z","clock_synced":true,"t_s":.0,"person":null,'
    b'"baseline":"ready","status":"breathing","rate_bpm":1,"quality":0.9,"features":{"rate_mean_bpm":1,'
    b'"rate_sd_bpm":0.,"rate_mean_rel":1.,"rate_sd_rel":0.,"depth_rel":0.,"depth_cv":0.,"inhale_share":0.,'
    b'"regularity":0.,"sighs_per_min":0.0,"unevenness":0.,"unevenness_rel":0.},"module":null,"predictions":'
    b'{"arousal":{"label":"calm","reason":null,"confidence":0.,"decided_by":"rules","rule_id":,"rule":"IF '
    b"breathing is about as fast as usual (0. to 1. times) AND breathing is not more uneven than usual "
    b'times) THEN calm","model":"","trained_on":"simulated","steady":"calm"}},"activity":"quiet","level":,'
    b'"learning_left_s":null}'
)


class Entry(NamedTuple):
    id: int
    payload: bytes


class Outbox:
    """Holds at most `capacity` readings, and counts the oldest as dropped. For one thread at a time."""

    def __init__(self, database: Database, capacity: int) -> None:
        self.n_dropped = 0
        self.disk_error: str | None = None
        self.is_overflowing = False
        self._database = database
        self._capacity = capacity
        self._is_loaded = False
        self._last_id = 0
        self._unsaved: dict[int, bytes] = {}
        self._stored_ids: list[int] = []
        # Rows that are delivered or dropped, and are yet to be deleted.
        self._settled_ids: list[int] = []
        self._n_dropped_stored = 0
        self._unsynced_since_s = self._delete_at_s = math.inf
        self._retry_at_s = -math.inf
        with self._trying():
            self._load()

    def __len__(self) -> int:
        return len(self._stored_ids) + len(self._unsaved)

    @property
    def is_saved(self) -> bool:
        """Whether every waiting reading would outlast the process."""
        return not self._unsaved

    def add(self, payload: bytes) -> int:
        """Return the reading's id, which is higher than all before it."""
        self._last_id += 1
        self._unsaved[self._last_id] = payload
        self._trim()
        return self._last_id

    def after(self, entry_id: int, limit: int) -> list[Entry]:
        """The next readings that wait, with none left out. While the disk cannot be read, that is none."""
        with self._trying():
            entries = self._stored_after(entry_id, limit)
            newer = (Entry(*each) for each in self._unsaved.items() if each[0] > entry_id)
            return [*entries, *islice(newer, limit - len(entries))]
        return []

    def acknowledge(self, entry_id: int) -> None:
        """Settle this reading alone. Acknowledgements may come in any order."""
        self.is_overflowing = False
        self._settle(entry_id)

    def forget(self, forgotten_id: str | None) -> None:
        """Drop, uncounted, the readings of a person who is being deleted, and those deleted on disk."""
        unsaved = self._unsaved.items()
        self._unsaved = {key: payload for key, payload in unsaved if _row(payload)[0] != forgotten_id}
        with self._trying():
            self._database.change("DELETE FROM outbox WHERE person_id = ?", forgotten_id)
            left = {row_id for (row_id,) in self._database.rows("SELECT id FROM outbox")}
            self._stored_ids = [each for each in self._stored_ids if each in left]

    def save(self, now_s: float) -> None:
        """Make what waits outlast the process."""
        if self._unsaved:
            self._commit(now_s, sync=now_s - self._unsynced_since_s >= SYNC_WITH_READING_S)

    def tend(self, now_s: float) -> None:
        """Do what is due. Call it every second or so."""
        if self._settled_ids:
            self._delete_at_s = min(self._delete_at_s, now_s + DELETE_AFTER_S)
        is_sync_due = bool(self._stored_ids) and now_s - self._unsynced_since_s >= SYNC_ANYWAY_S
        is_deletion_due = len(self._settled_ids) >= MAX_SETTLED or now_s >= self._delete_at_s
        if self.disk_error:
            if now_s >= self._retry_at_s:
                self._commit(now_s, sync=True)
        elif is_sync_due or is_deletion_due or self.n_dropped != self._n_dropped_stored:
            self._commit(now_s, sync=is_sync_due)

    def close(self) -> None:
        if self or self._settled_ids or self.n_dropped != self._n_dropped_stored:
            self._commit(0.0, sync=True)
        if self._unsaved:
            log.error("%d readings are lost: neither the broker nor the disk took them", len(self._unsaved))

    def _load(self) -> None:
        """Take up what an earlier run left. If the disk kept that waiting, it goes behind this run's."""
        ids = [row_id for (row_id,) in self._database.rows("SELECT id FROM outbox ORDER BY id")]
        counted = self._database.rows("SELECT total(value) FROM run_state WHERE name = ?", DROPPED_COUNT)
        if ids and self._last_id:
            shift = ids[-1] + self._last_id
            self._database.change("UPDATE outbox SET id = id + ?", shift)
            ids = [each + shift for each in ids]
        self._stored_ids, self._last_id, self._is_loaded = ids, max([self._last_id, *ids[-1:]]), True
        self._n_dropped_stored = int(counted[0][0])
        self.n_dropped += self._n_dropped_stored
        self._trim()

    def _commit(self, now_s: float, *, sync: bool) -> None:
        def write(connection: sqlite3.Connection) -> None:
            connection.executemany("DELETE FROM outbox WHERE id = ?", [(each,) for each in self._settled_ids])
            rows = [(row_id, *_row(payload)) for row_id, payload in self._unsaved.items()]
            connection.executemany("REPLACE INTO outbox VALUES (?, ?, ?, ?)", rows)
            # SQLite syncs only a commit that changes something.
            if self.n_dropped != self._n_dropped_stored or (sync and not rows):
                counter = (DROPPED_COUNT, self.n_dropped, NOBODY_ID)
                connection.execute("REPLACE INTO run_state VALUES (NULL, ?, ?, ?)", counter)

        self._retry_at_s = now_s + RETRY_S
        with self._trying():
            if not self._is_loaded:
                self._load()
            self._database.write(write, sync=sync)
            if sync or not self._stored_ids:
                self._unsynced_since_s = math.inf
            if self._unsaved and not sync:
                self._unsynced_since_s = min(self._unsynced_since_s, now_s)
            self._stored_ids += self._unsaved
            self._stored_ids.sort()
            self._unsaved, self._settled_ids, self._delete_at_s = {}, [], math.inf
            self._n_dropped_stored, self.disk_error = self.n_dropped, None

    def _stored_after(self, entry_id: int, limit: int) -> list[Entry]:
        entries: list[Entry] = []
        while len(entries) < limit:
            first = bisect_right(self._stored_ids, entries[-1].id if entries else entry_id)
            if not (ids := self._stored_ids[first : first + limit - len(entries)]):
                break
            entries += self._fetch(ids)
        return entries

    def _fetch(self, ids: list[int]) -> list[Entry]:
        """Those that are missing or garbled stop waiting."""
        query = "SELECT id, packed FROM outbox WHERE id BETWEEN ? AND ?"
        packed_by_id = dict(self._database.rows(query, ids[0], ids[-1]))
        payloads = {row_id: _unpack(packed_by_id.get(row_id)) for row_id in ids}
        lost_ids = [row_id for row_id in ids if payloads[row_id] is None]
        garbled_ids = [row_id for row_id in lost_ids if row_id in packed_by_id]
        self._database.discard_garbled(OUTBOX, garbled_ids)
        for row_id in lost_ids:
            self._settle(row_id)
        # Without damage, a row is missing because its owner has deleted it.
        self.n_dropped += len(lost_ids if self._database.damaged_path.exists() else garbled_ids)
        return [Entry(row_id, payload) for row_id, payload in payloads.items() if payload is not None]

    def _settle(self, entry_id: int) -> None:
        self._unsaved.pop(entry_id, None)
        position = bisect_left(self._stored_ids, entry_id)
        if self._stored_ids[position : position + 1] == [entry_id]:
            self._settled_ids.append(self._stored_ids.pop(position))

    def _trim(self) -> None:
        n_before = len(self)
        if len(self._unsaved) > MAX_IN_MEMORY:
            self._settle(next(iter(self._unsaved)))
        n_over = max(len(self) - self._capacity, 0)
        for entry_id in [*self._stored_ids[:n_over], *islice(self._unsaved, n_over)][:n_over]:
            self._settle(entry_id)
        if len(self) < n_before:
            self.n_dropped += n_before - len(self)
            self.is_overflowing = True

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.disk_error = error.strerror or str(error)


def queue_reading(connection: sqlite3.Connection, payload: bytes) -> None:
    """Add a reading to the outbox of a folder whose daemon is stopped."""
    connection.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", _row(payload))


def _row(payload: bytes) -> tuple[str, float | None, bytes]:
    """The person and the time stand beside the reading, so that it can be deleted by either."""
    reading = from_json(payload)
    unix_s = datetime.fromisoformat(reading["time"]).timestamp() if reading.get("time") else None
    packer = zlib.compressobj(zdict=COMMON_WORDS)
    return person_id(reading.get("person")), unix_s, packer.compress(payload) + packer.flush()


def _unpack(packed: object) -> bytes | None:
    """None for a row that is missing or garbled."""
    unpacker = zlib.decompressobj(zdict=COMMON_WORDS)
    try:
        payload = unpacker.decompress(packed) if isinstance(packed, bytes) else None
    except zlib.error:
        return None
    return payload if unpacker.eof else None
