"""Deletes all that a data folder keeps of a person or of a span of time, whether or not its daemon runs."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from breathwise.errors import InputError
from breathwise.files import delete_path
from breathwise.messages.names import is_same_person, person_entity_key, person_key
from breathwise.models import load_model
from breathwise.sensor.session import SessionFile, delete_session, open_session
from breathwise.sensor.session.coverage import seconds_of
from breathwise.storage.database import person_id
from breathwise.storage.folder import DataFolder, is_claimed
from breathwise.storage.forget_requests import ask_daemon_to_forget
from breathwise.storage.history import table as history
from breathwise.storage.library import Library
from breathwise.storage.people import People
from breathwise.storage.retraining import is_retraining
from breathwise.storage.state import DeviceState

# A reading is timed at the end of its step, and a session's clock may be half a second off.
READING_LAG_S = 5.5
MAX_DRAFT_AGE_S = 60.0


class TimeSpan(NamedTuple):
    from_unix_s: float = -math.inf
    to_unix_s: float = math.inf


ALL_TIME = TimeSpan()


@dataclass
class Forgotten:
    history_s: float = 0.0
    signal_s: float = 0.0
    n_readings: int = 0
    passed_over: list[Path] = field(default_factory=list)
    """Sessions that are too damaged to tell whether they were meant."""
    has_entity_left: bool = False
    """Whether Home Assistant has an entity of the person, which the daemon can no longer have removed."""
    had_daemon: bool = False
    """Whether a daemon ran, and so has renewed its retained messages."""


def require_known(library: Library, person: str) -> None:
    folder = library.folder
    names = [*library.owners().values(), *_model_owners(folder).values(), *People(folder).names()]
    known = {person_key(name): name for name in (*folder.database.read(history.people), *names) if name}
    if person_key(person) not in known:
        # This completes a deletion whose last step a full disk refused.
        with suppress(OSError):
            folder.database.purge()
        knows = ", ".join(map(repr, sorted(known.values()))) or "nobody"
        raise InputError(f"nothing is kept of {person!r}; the folder knows {knows}")


def forget_person(folder: DataFolder, person: str) -> Forgotten:
    """A daemon may be running, as long as it follows someone else."""
    state, forgotten_id = DeviceState.load(folder), person_id(person)
    if is_claimed(folder.root) and is_same_person(state.person, person):
        raise InputError(f"the daemon is following {person!r}; stop it or change its person first")
    if is_claimed(folder.root) and is_same_person(state.configured_person, person):
        raise InputError(f"the daemon is configured for {person!r}; stop it, and take the name out of that")
    with _deleting(folder, forgotten_id) as forgotten:
        library = Library(folder)
        paths = library.paths_of(person)
        forgotten.passed_over = sorted(library.damaged.keys() - library.owners().keys() - {*paths})
        # Signal that became theirs by a label was measured, and so remembered, as nobody's.
        claimed = [span for path in paths for span in _logged_spans(path)]
        with suppress(OSError):
            # A full disk refuses this until the sessions are gone, and it is done again then.
            folder.database.write(lambda connection: _delete_rows(connection, [None], claimed))
        library.delete(paths)
        folder.database.write(lambda connection: _delete_rows(connection, [None], claimed))
        _delete_models(folder, state, person)
        if not is_claimed(folder.root) and person_entity_key(person) in state.announced_components:
            # The key spells their name. A running daemon has the entity removed before it drops the key.
            del state.announced_components[person_entity_key(person)]
            state.save(folder)
            forgotten.has_entity_left = True
        # This comes last, so that a deletion that fails midway can be asked for again.
        folder.database.forget(forgotten_id)
    return forgotten


def forget_span(
    folder: DataFolder, span: TimeSpan, people: list[str | None] | None, *, keep_sessions: bool = False
) -> Forgotten:
    """Delete the history, readings, signal and labels of a span. `people` is None for everyone."""
    with _deleting(folder, None) as forgotten:
        if not keep_sessions:
            _cut_sessions(Library(folder), span, people, forgotten)
        deleted = folder.database.write(lambda connection: _delete_rows(connection, people, [span]))
        forgotten.history_s, forgotten.n_readings = deleted
    return forgotten


@contextmanager
def _deleting(folder: DataFolder, forgotten_id: str | None) -> Iterator[Forgotten]:
    """The daemon first stores what it holds, and afterwards publishes afresh what is left."""
    if is_retraining(folder):
        raise InputError("retraining is reading the sessions; try again when it has finished")
    ask_daemon_to_forget(folder, forgotten_id)
    yield (forgotten := Forgotten())
    forgotten.had_daemon = ask_daemon_to_forget(folder, forgotten_id)
    if forgotten_id is not None:
        # The daemon may have stored what it still held of them in between.
        folder.database.forget(forgotten_id)
    try:
        _remove_leftovers(folder)
    finally:
        folder.database.purge()


def _delete_rows(
    connection: sqlite3.Connection, people: list[str | None] | None, spans: list[TimeSpan]
) -> tuple[float, int]:
    """Return the seconds of history and the number of undelivered readings that were deleted."""
    waiting_ids = [each for (each,) in connection.execute("SELECT DISTINCT person_id FROM outbox")]
    owner_ids = [each for each in waiting_ids if people is None or each in map(person_id, people)]
    in_history = history.people(connection) if people is None else people
    history_s = sum(history.forget(connection, person, *span) for person in in_history for span in spans)
    statement = "DELETE FROM outbox WHERE person_id = ? AND coalesce(unix_s, 0) BETWEEN ? AND ?"
    deleted = connection.executemany(statement, [(each, *span) for each in owner_ids for span in spans])
    return history_s, max(deleted.rowcount, 0)


def _logged_spans(path: Path) -> list[TimeSpan]:
    """When this device measured a session's signal. An import was measured elsewhere."""
    with suppress(InputError), open_session(path) as session:
        if (coverage := session.coverage()) and not session.header().is_imported:
            return [TimeSpan(coverage[0].start_unix_s, coverage[-1].end_unix_s + READING_LAG_S)]
    return []


def _cut_sessions(
    library: Library, span: TimeSpan, people: list[str | None] | None, forgotten: Forgotten
) -> None:
    owners = library.owners()
    for path in (*(each.path for each in library.sessions), *library.damaged):
        is_theirs = people is None or (
            path in owners and any(is_same_person(owners[path], each) for each in people)
        )
        # The session that is being logged began after the daemon had let go of the last.
        if (path in owners and not is_theirs) or is_claimed(path):
            continue
        if path not in library.damaged:
            with open_session(path) as session:
                forgotten.signal_s += _cut_session(session, span)
        elif is_theirs and span == ALL_TIME:
            delete_session(path)
        else:
            forgotten.passed_over.append(path)


def _cut_session(session: SessionFile, span: TimeSpan) -> float:
    """Return the seconds of signal that it lost. An import without a date goes only with all time."""
    header, coverage = session.header(), session.coverage()
    parts = [part for piece in coverage if (part := piece.within_wall_time(*span)).has_signal]
    if header.started_at is None and span != ALL_TIME:
        return 0.0
    if span == ALL_TIME or (parts and parts == [piece for piece in coverage if piece.has_signal]):
        delete_session(session.path)
        return seconds_of(parts)
    if header.started_at and header.own_from_s is not None:
        # Its lead-in, a copy of the last minutes of the session before, is not part of its coverage.
        start_s, end_s = (unix_s - header.started_at.timestamp() for unix_s in span)
        if start_s <= header.own_from_s:
            session.cut(start_s, min(end_s, header.own_from_s))
    if parts:
        session.cut(parts[0].start_s, parts[-1].end_s)
    return seconds_of(parts)


def _model_owners(folder: DataFolder) -> dict[str, str | None]:
    owners = {}
    for model_id in folder.model_ids():
        with suppress(InputError):
            owners[model_id] = load_model(folder.model(model_id)).manifest.person
    return owners


def _delete_models(folder: DataFolder, state: DeviceState, person: str) -> None:
    theirs = [model_id for model_id, owner in _model_owners(folder).items() if is_same_person(owner, person)]
    for slot in state.slots(person_id(person)).values():
        theirs += [*slot.model_ids, *slot.kept_ids]
    for model_id in theirs:
        folder.model(model_id).unlink(missing_ok=True)


def _remove_leftovers(folder: DataFolder) -> None:
    """Delete what damage and kills have left, since nobody can tell whose data it holds."""
    drafts = [*folder.root.glob(".breathwise.*"), *folder.models.glob(".*"), *folder.sessions.glob(".*")]
    is_daemon_running = is_claimed(folder.root)
    for draft in drafts:
        with suppress(FileNotFoundError):
            # A running daemon may be writing a new one.
            if not is_daemon_running or time.time() - draft.stat().st_mtime > MAX_DRAFT_AGE_S:
                delete_path(draft)
    for path in (folder.root / ".restoring", *folder.root.glob("*.damaged*")):
        delete_path(path)
