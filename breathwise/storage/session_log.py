"""Writes the run's samples into one session after another. It waits on the disk."""

import logging
import math
import sqlite3
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from breathwise.errors import InputError
from breathwise.sensor.samples import MAX_STEP_S, Samples, StoredBaseline
from breathwise.sensor.session import SessionFile, SessionHeader, delete_session, open_session
from breathwise.sensor.session.chunks import Chunk, pack
from breathwise.sensor.session.coverage import Covered
from breathwise.sensor.session.strokes import Stroke
from breathwise.sensor.session.tail import TimedChunk
from breathwise.storage.folder import DataFolder
from breathwise.storage.live_session import LiveSession
from breathwise.storage.retention import Retention

log = logging.getLogger(__name__)

# The cap gives up a session at a time, so neither one nor its extras may be a large part of it.
MAX_SESSION_S = 6 * 3600
MAX_SHARE_OF_CAP = 1 / 8
EXTRAS_SHARE_OF_CAP = 1 / 32
MAX_TAIL_BYTES = 512 * 1024
OVERHEAD_BYTES = 64 * 1024
N_RECENT = 100
# More can gather only while nothing is being logged.
MAX_UNMEASURED_SPANS = 1000
MIN_CLOCK_STEP_S = 2.0
NOT_LOGGING = "samples are not being logged, since the disk or the size cap is full"
LogState = Literal["on", "full", "failing"]


class Batch(NamedTuple):
    """`boot_unix_s` changes only when the wall clock is set."""

    chunks: Sequence[Samples]
    covered: Covered
    sensor: Mapping[str, Any]
    boot_unix_s: float
    is_clock_synced: bool


@dataclass
class Logged:
    """A session of this run."""

    path: Path
    person: str | None
    start_s: float
    end_s: float
    is_clock_synced: bool = False


class SessionLog:
    """When a session is due to end, the next takes over its `running` labels and its last minutes."""

    def __init__(self, folder: DataFolder, device: str, cap_bytes: int, lead_in_s: float) -> None:
        self.state: LogState = "on"
        self.recent: deque[Logged] = deque(maxlen=N_RECENT)
        self.running: dict[str, Stroke] = {}
        self._folder = folder
        self._device = device
        self._cap_bytes = cap_bytes
        self._lead_in_s = lead_in_s
        self._retention = Retention(folder, cap_bytes, lead_in_s)
        self._live: LiveSession | None = None
        self._person: str | None = None
        self._last_batch: Batch | None = None
        self._lead_in: deque[Chunk] = deque()
        self._baselines: list[StoredBaseline] = []
        self._n_baselines_written = 0
        self._unmeasured: deque[tuple[float, float]] = deque(maxlen=MAX_UNMEASURED_SPANS)

    @property
    def live_file(self) -> SessionFile | None:
        return self._live.file if self._live else None

    def begin(self, person: str | None) -> None:
        """End the session and its labels; the next samples start one for this person."""
        self.close()
        self._person, self._baselines, self.running, self._lead_in = person, [], {}, deque()

    def close(self) -> None:
        live, self._live = self._live, None
        self._baselines = self._baselines[max(self._n_baselines_written - 1, 0) :]
        self._n_baselines_written = 0
        if live:
            with suppress(sqlite3.Error, OSError):
                self._write_unmeasured(live)
            live.close()

    def let_go(self) -> None:
        """Close the session and keep none of its signal, so that another program can delete it."""
        self.close()
        self._lead_in.clear()

    def absorb_tail(self) -> None:
        """So that a label does not hang on a second file. If this fails, the tail still holds all."""
        if self._live:
            with suppress(sqlite3.Error, OSError):
                self._absorb_tail(self._live)

    def note_unmeasured(self, start_s: float, end_s: float) -> None:
        """Note a span in which the readings had no rate. It is stored when the tail is next absorbed."""
        if self._unmeasured and start_s <= self._unmeasured[-1][1]:
            start_s = self._unmeasured.pop()[0]
        self._unmeasured.append((start_s, end_s))

    def split_off(self, path: Path, start_s: float, end_s: float) -> Path:
        """Move a span of one of this run's sessions into a new session of nobody's, and return its path."""
        # The live session's tail and the next one's lead-in would both keep a copy of the span.
        self.let_go()
        position = [logged.path for logged in self.recent].index(path)
        source, *later = list(self.recent)[position:]
        with open_session(path) as session:
            header = session.header()
            lead_in_end_s = -math.inf if header.own_from_s is None else header.own_from_s
            own_start_s = max(start_s, math.nextafter(lead_in_end_s, math.inf))
            new_header = replace(header, id=str(uuid4()), person=None, own_from_s=None)
            assert header.started_at is not None
            created_at = header.started_at + timedelta(seconds=max(start_s, source.start_s))
            new_path = self._folder.new_session_path(new_header.id, created_at)
            session.copy_span(new_path, new_header, own_start_s, end_s)
            session.cut(start_s, end_s)
            is_emptied, (left_from_s, left_to_s) = not session.has_signal(), session.extent_s()
        for logged in later:
            with suppress(InputError), open_session(logged.path) as session:
                if (own_from_s := session.header().own_from_s) is not None and own_from_s >= start_s:
                    session.cut(start_s, min(end_s, own_from_s))
        moved_s = max(start_s, source.start_s), min(end_s, source.end_s)
        source.start_s, source.end_s = left_from_s, left_to_s
        if is_emptied:
            delete_session(path)
            self.recent.remove(source)
        self.recent.append(Logged(new_path, None, *moved_s, source.is_clock_synced))
        return new_path

    def note_baseline(self, baseline: StoredBaseline) -> None:
        self._baselines.append(baseline)

    def write(self, batch: Batch) -> LogState:
        """Unless the answer is `on`, the samples are lost; the next batch tries again."""
        before, self._last_batch = self._last_batch, batch
        try:
            self._end_if_due(before or batch, batch)
            self._append(batch)
            if batch.is_clock_synced:
                # Each was either timed by this clock or put right by it, so no later step may move it.
                for logged in self.recent:
                    logged.is_clock_synced = True
        except InputError as error:
            self._lose("full", error)
        except (sqlite3.Error, OSError) as error:
            self._lose("failing", error)
            if type(error) in (FileNotFoundError, sqlite3.DatabaseError):
                self.close()
        return self.state

    def open(self, t_s: float, unix_s: float) -> LiveSession:
        """The session being written, which starts at this moment if there is none yet."""
        if self._live is None:
            self._require_room(0)
            if self._lead_in and t_s - self._lead_in[-1].end_s > MAX_STEP_S:
                self._lead_in.clear()
            header = SessionHeader(
                id=str(uuid4()),
                device=self._device,
                sensor=self._last_batch.sensor if self._last_batch else {},
                person=self._person,
                started_at=datetime.fromtimestamp(unix_s - t_s, UTC),
                own_from_s=self._lead_in[-1].end_s if self._lead_in else None,
            )
            path = self._folder.new_session_path(header.id, datetime.fromtimestamp(unix_s, UTC))
            file = SessionFile.create(
                path, header, self._lead_in, self.running.values(), notes_unmeasured=True
            )
            self._live = LiveSession(file, self._extra_bytes)
            self.recent.append(Logged(path, self._person, t_s, t_s))
        return self._live

    @property
    def _extra_bytes(self) -> int:
        return min(MAX_TAIL_BYTES, int(self._cap_bytes * EXTRAS_SHARE_OF_CAP))

    def _absorb_tail(self, live: LiveSession) -> None:
        live.absorb_tail()
        self._write_unmeasured(live)

    def _write_unmeasured(self, live: LiveSession) -> None:
        """What reaches beyond the session's samples waits, since it may fall to the next session."""
        until_s, spans_s = self.recent[-1].end_s, list(self._unmeasured)
        if reached := [(start_s, min(end_s, until_s)) for start_s, end_s in spans_s if start_s < until_s]:
            live.file.add_unmeasured(reached)
        self._unmeasured.clear()
        self._unmeasured += [(max(start_s, until_s), end_s) for start_s, end_s in spans_s if end_s > until_s]

    def _end_if_due(self, before: Batch, batch: Batch) -> None:
        if self._live and self.recent[-1].start_s == self.recent[-1].end_s:
            # A label opened this session before there was a sample to tell the sensor or the time by.
            file = self._live.file
            file.set_sensor(batch.sensor)
            started_at = file.header().started_at
            assert started_at is not None
            file.shift_wall_clock(batch.covered.start_unix_s - batch.covered.start_s - started_at.timestamp())
        elif bool(batch.sensor.get("simulated")) != bool(before.sensor.get("simulated")):
            self.close()
            self.running, self._lead_in = {}, deque()
        elif abs(step_s := batch.boot_unix_s - before.boot_unix_s) > MIN_CLOCK_STEP_S:
            self.close()
            self._put_clock_right(step_s)
        elif self._live and (
            batch.covered.start_s - self.recent[-1].start_s >= MAX_SESSION_S
            or self._live.file.path.stat().st_size >= self._cap_bytes * MAX_SHARE_OF_CAP
        ):
            self.close()

    def _put_clock_right(self, step_s: float) -> None:
        """A Pi boots with the time at which it stopped, and learns the true one later."""
        for logged in self.recent:
            if not logged.is_clock_synced:
                with suppress(InputError), open_session(logged.path) as session:
                    session.shift_wall_clock(step_s)

    def _append(self, batch: Batch) -> None:
        chunks = [chunk for samples in batch.chunks for chunk in pack(samples)]
        self._require_room(sum(len(chunk.data) for chunk in chunks))
        live = self.open(batch.covered.start_s, batch.covered.start_unix_s)
        for baseline in self._baselines[self._n_baselines_written :]:
            live.file.add_baseline(baseline)
            self._n_baselines_written += 1
        if live.is_tail_full:
            self._absorb_tail(live)
        live.append([TimedChunk(chunk, batch.covered.within(chunk.start_s, chunk.end_s)) for chunk in chunks])
        self.recent[-1].end_s = batch.covered.end_s
        self._extend_lead_in(chunks)
        if self.state != "on":
            log.info("sessions are being logged again")
        self.state = "on"

    def _extend_lead_in(self, chunks: list[Chunk]) -> None:
        lead_in = self._lead_in
        lead_in.extend(chunks)
        while lead_in and (
            lead_in[0].end_s < lead_in[-1].end_s - self._lead_in_s
            or sum(len(chunk.data) for chunk in lead_in) > self._cap_bytes * EXTRAS_SHARE_OF_CAP
        ):
            lead_in.popleft()

    def _require_room(self, n_bytes: int) -> None:
        live = self._live
        live_bytes = live.size_bytes if live else 3 * self._extra_bytes
        if self._retention.make_room(live_bytes + n_bytes + OVERHEAD_BYTES, live.file.path if live else None):
            return
        if live is None:
            raise InputError(
                "labelled signal fills the size cap; raise sessions_max_mb or move sessions away"
            )
        self.close()
        self._require_room(n_bytes)

    def _lose(self, state: LogState, error: Exception) -> None:
        if self.state != state:
            log.error("samples are not being logged: %s", error)
        self.state = state
