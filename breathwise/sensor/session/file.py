"""A session's SQLite database.

It uses a rollback journal rather than WAL, so a finished session is one file, which opens on a full disk.
"""

import json
import math
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from breathwise.errors import InputError, require_format
from breathwise.files import draft_of, write_atomically
from breathwise.sensor.samples import LabelSpan, Recording, Samples, StoredBaseline
from breathwise.sensor.session import tables
from breathwise.sensor.session.chunks import Chunk, pack
from breathwise.sensor.session.coverage import Covered, merged, within
from breathwise.sensor.session.strokes import Stroke, painted
from breathwise.sensor.session.tail import TimedChunk, read_tail, tail_path

SQLITE_MAGIC = b"SQLite format 3\0"
BUSY_TIMEOUT_S = 20.0
# Short reads, since a reader's lock holds up the daemon's next commit.
CHUNKS_PER_READ = 64


@dataclass(frozen=True)
class SessionHeader:
    """`started_at` is the wall time at which sample time was zero. For `own_from_s`, see `Recording`."""

    id: str
    device: str | None
    sensor: Mapping[str, Any]
    person: str | None
    started_at: datetime | None
    own_from_s: float | None = None

    @property
    def is_imported(self) -> bool:
        """Whether it came from a recording or from another folder, and was not logged here."""
        return self.device is None or bool(self.sensor.get("imported"))


class SessionFile:
    """An open session. Each write is on the disk when it returns; failures raise `sqlite3.Error`.

    A file of an earlier format is read as it is, and upgraded by the first write.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        # Read first: whatever leaves the tail after this is in the database by the time that we look there.
        self._tail = read_tail(path)
        self._database = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode=rw", timeout=BUSY_TIMEOUT_S, uri=True
        )
        try:
            if self._value("PRAGMA application_id") != tables.APPLICATION_ID:
                raise InputError(f"{path} is not a Breathwise session")
            require_format(self._value("PRAGMA user_version"), tables.SESSION_FORMAT, path)
            # EXTRA also syncs the journal's removal, without which a power cut could undo a commit.
            self._database.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
        except BaseException:
            self.close()
            raise

    @classmethod
    def create(
        cls,
        path: Path,
        header: SessionHeader,
        lead_in: Iterable[Chunk] = (),
        strokes: Iterable[Stroke] = (),
        *,
        notes_unmeasured: bool = False,
    ) -> Self:
        started_at = header.started_at and header.started_at.isoformat()
        sensor = json.dumps(dict(header.sensor))
        with closing(sqlite3.connect(":memory:")) as draft:
            draft.executescript(tables.FORMAT_1 + ";".join(tables.TO_FORMAT_2))
            if notes_unmeasured:
                draft.execute(tables.UNMEASURED)
            draft.execute(
                "INSERT INTO session VALUES (?, ?, ?, ?, ?, ?)",
                (header.id, header.device, sensor, header.person, started_at, header.own_from_s),
            )
            tables.insert_chunks(draft, lead_in)
            tables.insert_strokes(draft, strokes)
            draft.commit()
            write_atomically(path, draft.serialize())
        return cls(path)

    def close(self) -> None:
        self._database.close()

    def append(self, chunks: Iterable[Samples]) -> None:
        with self._writing() as database:
            tables.insert_chunks(database, (chunk for samples in chunks for chunk in pack(samples)))

    def absorb_tail(self) -> None:
        self._tail = read_tail(self.path)
        if fresh := self._fresh_tail():
            with self._writing() as database:
                tables.insert_timed(database, fresh)
        self._tail = []

    def add_baseline(self, baseline: StoredBaseline) -> None:
        self._write("INSERT INTO baselines VALUES (?, ?)", baseline.from_s, json.dumps(dict(baseline.values)))

    def add_unmeasured(self, spans_s: Iterable[tuple[float, float]]) -> None:
        """Note spans without measured breathing, in a session that was made with `notes_unmeasured`."""
        with self._writing() as database:
            database.executemany("INSERT INTO unmeasured VALUES (?, ?)", spans_s)

    def add_strokes(self, *strokes: Stroke) -> None:
        with self._writing() as database:
            tables.insert_strokes(database, strokes)

    def end_strokes(self, t_s: float) -> None:
        """Undone and hidden ones too, so that no later undo or redo can label what follows `t_s`."""
        self._write("UPDATE labels SET end_s = max(start_s, ?) WHERE end_s IS NULL", t_s)

    def set_undone(self, made_unix_s: float, is_undone: bool) -> bool:
        """Whether the session holds strokes of that action."""
        return (
            self._write("UPDATE labels SET is_undone = ? WHERE made_unix_s = ?", is_undone, made_unix_s) > 0
        )

    def set_person(self, person: str | None) -> None:
        self._write("UPDATE session SET person = ?", person)

    def set_sensor(self, sensor: Mapping[str, Any]) -> None:
        self._write("UPDATE session SET sensor = ?", json.dumps(dict(sensor)))

    def shift_wall_clock(self, step_s: float) -> None:
        """For a session that was timed by a clock which has since been put right."""
        started_at = self.header().started_at
        with self._writing() as database:
            database.execute(
                "UPDATE session SET started_at = ?",
                [started_at and (started_at + timedelta(seconds=step_s)).isoformat()],
            )
            database.execute(
                "UPDATE coverage SET start_unix_s = start_unix_s + :s, end_unix_s = end_unix_s + :s",
                {"s": step_s},
            )

    def trim(self, before_s: float, after_s: float) -> None:
        """Give up the signal that is further than this from every label."""
        with self._writing() as database:
            wanted = [(span.start_s - before_s, span.end_s + after_s) for span in self.spans()]
            doomed = [
                (rowid,)
                for rowid, start_s, end_s in database.execute("SELECT rowid, start_s, end_s FROM chunks")
                if not any(start_s <= to_s and end_s >= from_s for from_s, to_s in wanted)
            ]
            if doomed:
                coverage = self.coverage()
                database.executemany("DELETE FROM chunks WHERE rowid = ?", doomed)
                self._drop_what_lacks_signal(coverage)
        self._vacuum()

    def cut(self, start_s: float, end_s: float) -> None:
        """Delete the signal and the labels of a span, without trace. The session must not be being logged."""
        self.absorb_tail()
        # Its records would otherwise count as newer than what is left.
        tail_path(self.path).unlink(missing_ok=True)
        with self._writing() as database:
            coverage, spans = self.coverage(), self.spans()
            if not tables.cut_chunks(database, start_s, end_s):
                return
            database.execute("DELETE FROM labels WHERE start_s >= ? AND end_s <= ?", (start_s, end_s))
            tasks = {span.task for span in spans if span.start_s < end_s and span.end_s > start_s}
            tables.insert_strokes(database, [Stroke(task, None, start_s, end_s) for task in sorted(tasks)])
            self._drop_what_lacks_signal(coverage)
        self._vacuum()

    def copy_span(self, path: Path, header: SessionHeader, start_s: float, end_s: float) -> None:
        """Write a new session that holds one span of this one's signal, without its labels."""
        unmeasured = self.unmeasured()
        with (
            draft_of(path) as draft,
            closing(SessionFile.create(draft, header, notes_unmeasured=unmeasured is not None)) as copy,
        ):
            chunks = self.chunks(start_s, end_s)
            copy.append(each[(each.time_s >= start_s) & (each.time_s <= end_s)] for each in chunks)
            if unmeasured:
                copy.add_unmeasured(span for span in unmeasured if span[0] < end_s and span[1] > start_s)
            with copy._writing() as database:
                baselines = self._database.execute("SELECT * FROM baselines ORDER BY rowid")
                database.executemany("INSERT INTO baselines VALUES (?, ?)", baselines)
                copy._drop_what_lacks_signal(self.coverage())

    def copy_to(self, path: Path) -> None:
        """Copy one consistent state, with the tail, even while the daemon writes."""
        with draft_of(path) as draft, closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            self._database.backup(copy)
            if fresh := self._later_than(copy):
                tables.insert_timed(copy, fresh)
                copy.commit()

    def header(self) -> SessionHeader:
        row = self._database.execute("SELECT * FROM session").fetchone()
        if row is None:
            raise sqlite3.DatabaseError("its header is missing")
        session_id, device, sensor, person, started_at, *since_format_2 = row
        started_at = started_at and datetime.fromisoformat(started_at)
        return SessionHeader(session_id, device, json.loads(sensor), person, started_at, *since_format_2)

    def extent_s(self) -> tuple[float, float]:
        """The times of the first sample and the last, not counting the lead-in."""
        times_s = [
            self._value("SELECT start_s FROM chunks ORDER BY rowid LIMIT 1"),
            self._value("SELECT end_s FROM chunks ORDER BY rowid DESC LIMIT 1"),
            *(t_s for chunk, _ in self._fresh_tail() for t_s in chunk[:2]),
        ]
        known_s = [t_s for t_s in times_s if t_s is not None] or [0.0]
        own_from_s = self.header().own_from_s
        return known_s[0] if own_from_s is None else max(known_s[0], own_from_s), known_s[-1]

    def coverage(self) -> list[Covered]:
        """A session that was imported, or logged in format 1, is timed from its `started_at` alone."""
        has_table = self._value("PRAGMA user_version") > 1
        rows = self._database.execute("SELECT * FROM coverage").fetchall() if has_table else []
        pieces = [Covered(*row) for row in rows]
        last_s = pieces[-1].end_s if pieces else -math.inf
        pieces += [covered for _, covered in self._tail if covered.start_s > last_s]
        return merged(pieces) if pieces else within(self._coverage_by_chunks(), *self.extent_s())

    def unmeasured(self) -> list[tuple[float, float]] | None:
        """The spans in which no breathing was measured. None for an import or a session of 0.2.0."""
        if not self._value("SELECT 1 FROM sqlite_master WHERE name = 'unmeasured'"):
            return None
        return self._database.execute("SELECT * FROM unmeasured ORDER BY start_s").fetchall()

    def strokes(self, with_undone: bool = False) -> list[Stroke]:
        """The strokes that are in force, oldest first."""
        strokes = [Stroke(*row[1:]) for row in self._database.execute("SELECT * FROM labels ORDER BY id")]
        return [stroke for stroke in strokes if with_undone or not stroke.is_undone]

    def has_signal(self) -> bool:
        """Whether it holds samples of its own, beside a lead-in."""
        first_s, last_s = self.extent_s()
        return first_s < last_s

    def spans(self) -> tuple[LabelSpan, ...]:
        return painted(self.strokes(), *self.extent_s())

    def baselines(self) -> tuple[StoredBaseline, ...]:
        rows = self._database.execute("SELECT from_s, baseline FROM baselines ORDER BY rowid").fetchall()
        return tuple(StoredBaseline(from_s, json.loads(baseline)) for from_s, baseline in rows)

    def chunks(self, start_s: float = -math.inf, end_s: float = math.inf) -> Iterator[Samples]:
        query = (
            "SELECT rowid, * FROM chunks WHERE rowid > ? AND end_s >= ? AND start_s <= ? ORDER BY 1 LIMIT ?"
        )
        position, reached_s = 0, -math.inf
        while rows := self._database.execute(query, (position, start_s, end_s, CHUNKS_PER_READ)).fetchall():
            yield from (Chunk(*row[1:]).unpack() for row in rows)
            position, _, reached_s, *_ = rows[-1]
        for chunk, _ in self._tail:
            if reached_s < chunk.start_s <= end_s and chunk.end_s >= start_s:
                yield chunk.unpack()

    def _fresh_tail(self) -> list[TimedChunk]:
        return self._later_than(self._database)

    def _later_than(self, database: sqlite3.Connection) -> list[TimedChunk]:
        last = database.execute("SELECT end_s FROM chunks ORDER BY rowid DESC LIMIT 1").fetchone()
        return [timed for timed in self._tail if last is None or timed.chunk.start_s > last[0]]

    def _coverage_by_chunks(self) -> list[Covered]:
        started_at = self.header().started_at
        zero_s = started_at.timestamp() if started_at else 0.0
        rows = self._database.execute("SELECT start_s, end_s FROM chunks ORDER BY rowid").fetchall()
        return merged(Covered(start_s, end_s, zero_s + start_s, zero_s + end_s) for start_s, end_s in rows)

    def _drop_what_lacks_signal(self, coverage: list[Covered]) -> None:
        kept = self._coverage_by_chunks()
        self._database.execute("DELETE FROM coverage")
        tables.insert_coverage(
            self._database, (part for each in kept for part in within(coverage, *each[:2]))
        )
        rows = self._database.execute("SELECT rowid, from_s FROM baselines ORDER BY from_s, rowid").fetchall()
        for (rowid, from_s), (_, until_s) in zip(rows, [*rows[1:], (0, math.inf)], strict=False):
            if not any(from_s <= each.end_s and until_s >= each.start_s for each in kept):
                self._database.execute("DELETE FROM baselines WHERE rowid = ?", [rowid])

    def _vacuum(self) -> None:
        """Give back the room of deleted rows."""
        if self._value("PRAGMA freelist_count"):
            self._database.executescript("PRAGMA temp_store = MEMORY; VACUUM")

    def _value(self, query: str) -> Any:
        row = self._database.execute(query).fetchone()
        return row and row[0]

    def _write(self, statement: str, *values: object) -> int:
        with self._writing() as database:
            return database.execute(statement, values).rowcount

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            for statement in tables.TO_FORMAT_2 if self._value("PRAGMA user_version") == 1 else ():
                database.execute(statement)
            yield database


@contextmanager
def open_session(path: Path) -> Iterator[SessionFile]:
    """Open a user's file, so that whatever is wrong with it becomes an error that names it."""
    try:
        with closing(SessionFile(path)) as session:
            yield session
    except InputError:
        raise
    except (sqlite3.Error, zlib.error, ValueError, TypeError) as error:
        raise InputError(f"{path} cannot be used as a session: {error}") from error


def is_session(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix == ".sqlite" or stream.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC


def read_session(path: Path) -> Recording:
    """The session as it is now; what the daemon adds later is left out."""
    with open_session(path) as session:
        header, spans, baselines = session.header(), session.spans(), session.baselines()
        _, last_s = session.extent_s()

    def chunks(start_s: float = -math.inf, end_s: float = math.inf) -> Iterator[Samples]:
        with open_session(path) as session:
            yield from session.chunks(start_s, min(end_s, last_s))

    return Recording(
        header.id,
        str(path),
        chunks,
        header.person,
        spans,
        baselines,
        header.started_at,
        simulated=bool(header.sensor.get("simulated")),
        own_from_s=-math.inf if header.own_from_s is None else header.own_from_s,
        seek=chunks,
    )


def salvage_person(path: Path) -> str | None:
    """Whose a damaged session is. Raises `sqlite3.Error` if even that is lost."""
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as database:
        # This also makes SQLite put up with a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        row = database.execute("SELECT person FROM session").fetchone()
    if row is None:
        raise sqlite3.DatabaseError("its header is missing")
    return None if row[0] is None else str(row[0])


def delete_session(path: Path) -> None:
    """Also delete the tail and the journal that a crash may have left, since they hold samples too."""
    for each in (tail_path(path), path.with_name(f"{path.name}-journal"), path):
        each.unlink(missing_ok=True)
