"""What a user does with a data folder's sessions: list, import, export and delete them."""

import math
import sqlite3
from contextlib import closing, suppress
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import NAMESPACE_OID, UUID, uuid5

from breathwise.blocks import BLOCK_BYTES
from breathwise.errors import InputError
from breathwise.features import FeatureSettings, replay
from breathwise.files import draft_of
from breathwise.messages.names import is_same_person
from breathwise.sensor.export import write_csv
from breathwise.sensor.samples import MAX_STEP_S, Recording
from breathwise.sensor.session import (
    SessionFile,
    SessionHeader,
    delete_session,
    is_session,
    open_session,
    read_session,
)
from breathwise.sensor.session.coverage import seconds_of
from breathwise.sensor.session.file import salvage_person
from breathwise.sensor.session.strokes import Stroke
from breathwise.sensor.session.tail import tail_path
from breathwise.storage.folder import DataFolder, is_claimed
from breathwise.storage.people import People
from breathwise.wording import printable


@dataclass(frozen=True)
class SessionSummary:
    id: str
    path: Path
    device: str | None
    person: str | None
    started_at: datetime | None
    duration_s: float
    size_bytes: int
    simulated: bool
    labelled_s: dict[str, dict[str, float]]

    def describe(self) -> str:
        """One line for a terminal."""
        started = f"{self.started_at.astimezone():%Y-%m-%d %H:%M}" if self.started_at else "no date"
        labels = "; ".join(
            f"{task}: " + ", ".join(f"{label} {seconds / 60:.1f} min" for label, seconds in by_label.items())
            for task, by_label in self.labelled_s.items()
        )
        return printable(
            f"{self.id[:8]}  {started:16}  {self.duration_s / 60:6.1f} min  "
            f"{self.size_bytes / 1e6:6.1f} MB  {self.person or '-':10}  "
            f"{labels or 'unlabelled'}{'  (simulated)' if self.simulated else ''}"
        )


class Library:
    """`sessions` are the readable ones; `damaged` says what is wrong with each of the others."""

    def __init__(self, folder: DataFolder) -> None:
        self.folder = folder
        self.sessions: list[SessionSummary] = []
        self.damaged: dict[Path, str] = {}
        for path in folder.require_sessions().session_paths():
            try:
                self.sessions.append(_summarise(path))
            except InputError as error:
                self.damaged[path] = str(error)

    def find(self, name: str) -> Path:
        """By the start of its id, or by its file's name, which ends in the id's first eight digits."""
        ids = {each.path: each.id for each in self.sessions}
        ids |= {path: path.stem.rpartition("-")[2] for path in self.damaged}
        found = [path for path, id_ in ids.items() if id_.startswith(name) or path.name == Path(name).name]
        if len(found) != 1:
            raise InputError(
                f"{len(found)} sessions match {name!r}; take an id from `breathwise sessions list`"
            )
        return found[0]

    def describe(self, path: Path) -> str:
        described = (each.describe() for each in self.sessions if each.path == path)
        return next(described, f"{path.name} (damaged)")

    def add(self, recording: Recording) -> SessionSummary | None:
        """Add a recording, or the signal and labels of it that the folder lacks. None if it lacks nothing."""
        session_id = _session_id(recording)
        known = next((each for each in self.sessions if each.id == session_id), None)
        path = known.path if known else self.folder.new_session_path(session_id, datetime.now(UTC))
        if known is None:
            with draft_of(path) as draft:
                _write_session(recording, session_id, draft)
        elif _add_to_session(recording, session_id, path):
            self.sessions.remove(known)
        else:
            return None
        self.sessions.append(_summarise(path))
        return self.sessions[-1]

    def delete(self, paths: list[Path]) -> None:
        for path in paths:
            if is_claimed(path):
                raise InputError(f"the daemon is writing {path.name}; pause it or change its person first")
        for path in paths:
            delete_session(path)

    def paths_of(self, person: str) -> list[Path]:
        """A person's sessions, with the damaged ones that can still be told to be theirs."""
        owners = self.owners()
        spellings = [name for name in (person, *People(self.folder).names()) if is_same_person(name, person)]
        return [
            *(path for path, owner in owners.items() if is_same_person(owner, person)),
            *(path for path in self.damaged if path not in owners and _bears_a_name(path, spellings)),
        ]

    def owners(self) -> dict[Path, str | None]:
        """Leaves out a session that is too damaged to tell."""
        owners = {each.path: each.person for each in self.sessions}
        for path in self.damaged:
            with suppress(sqlite3.Error):
                owners[path] = salvage_person(path)
        return owners


def _bears_a_name(path: Path, names: list[str]) -> bool:
    """Whether the first block of a session, which holds its header, shows one of these names."""
    with suppress(OSError), path.open("rb") as file:
        block = file.read(BLOCK_BYTES)
        return any(name.encode() in block for name in names)
    return False


def known_people(folder: DataFolder) -> list[str]:
    """Every spelling of a name that the folder's sessions or its list of people hold."""
    return sorted({name for name in (*Library(folder).owners().values(), *People(folder).names()) if name})


def export_session(source: Path, target: Path) -> None:
    """To CSV, or to a consistent copy of the session, as the target's ending says."""
    if target.exists():
        raise InputError(f"{target} exists already; choose another name")
    if target.suffix.lower() not in (".csv", ".sqlite"):
        raise InputError(f"{target} must end in .csv or .sqlite")
    with draft_of(target) as draft:
        if target.suffix.lower() == ".csv":
            with draft.open("w", encoding="utf-8", newline="") as stream:
                write_csv(_without_lead_in(read_session(source)), stream)
        else:
            with open_session(source) as session:
                session.copy_to(draft)


def _without_lead_in(recording: Recording) -> Recording:
    """So that the tables of successive sessions hold each sample once."""
    from_s = math.nextafter(recording.own_from_s, math.inf)
    return replace(recording, chunks=lambda: recording.chunks_between(from_s, math.inf))


def _session_id(recording: Recording) -> str:
    with suppress(ValueError):
        return str(UUID(recording.id))
    return str(uuid5(NAMESPACE_OID, recording.id))


def _write_session(recording: Recording, session_id: str, path: Path) -> None:
    source = Path(recording.source)
    if source.is_file() and is_session(source):
        with open_session(source) as original:
            original.copy_to(path)
        with closing(SessionFile(path)) as session:
            session.set_sensor({**session.header().sensor, "imported": True})
            session.set_person(recording.person)
        return
    sensor = {"kind": "import", "file": source.name, "simulated": recording.simulated}
    header = SessionHeader(session_id, None, sensor, recording.person, recording.started_at)
    with closing(SessionFile.create(path, header)) as session:
        session.append(recording.chunks())
        session.add_strokes(*(Stroke(*astuple(span)) for span in recording.spans))
        # With these, training need replay only what is labelled.
        for measurement in replay(recording, FeatureSettings()) if recording.spans else ():
            if measurement.checkpoint:
                session.add_baseline(measurement.checkpoint)


def _add_to_session(recording: Recording, session_id: str, path: Path) -> bool:
    """Join a recording with the copy that the folder has, and return whether that changed anything."""
    with TemporaryDirectory(dir=path.parent, prefix=".import") as scratch:
        _write_session(recording, session_id, new_path := Path(scratch, "session"))
        with open_session(path) as known, open_session(new_path) as new:
            own_strokes, person = known.strokes(with_undone=True), known.header().person
            own_keys = set(map(_stroke_key, own_strokes))
            fresh = [stroke for stroke in new.strokes() if _stroke_key(stroke) not in own_keys]
            if seconds_of(new.coverage()) <= seconds_of(known.coverage()) + MAX_STEP_S:
                known.add_strokes(*fresh)
                return bool(fresh)
            if is_claimed(path):
                raise InputError(f"the daemon is writing {path.name}; pause it or change its person first")
            # The longer copy takes the place of the folder's, whose labels it paints again.
            new_keys = set(map(_stroke_key, new.strokes(with_undone=True)))
            new.add_strokes(*(stroke for stroke in own_strokes if _stroke_key(stroke) not in new_keys))
            new.set_person(person or recording.person)
            known.absorb_tail()
            tail_path(path).unlink(missing_ok=True)
            new.copy_to(path)
    return True


def _stroke_key(stroke: Stroke) -> tuple[object, ...]:
    """What a stroke is known by. One that was made on a device may have been ended or undone since."""
    return stroke.task, stroke.label, stroke.start_s, stroke.made_unix_s or stroke.end_s


def _summarise(path: Path) -> SessionSummary:
    with open_session(path) as session:
        header, spans, (first_s, last_s) = session.header(), session.spans(), session.extent_s()
    labelled_s: dict[str, dict[str, float]] = {}
    for span in spans:
        by_label = labelled_s.setdefault(span.task, {})
        by_label[span.label] = round(by_label.get(span.label, 0) + span.end_s - span.start_s, 3)
    return SessionSummary(
        id=header.id,
        path=path,
        device=header.device,
        person=header.person,
        started_at=header.started_at and header.started_at + timedelta(seconds=first_s),
        duration_s=round(last_s - first_s, 3),
        size_bytes=path.stat().st_size,
        simulated=bool(header.sensor.get("simulated")),
        labelled_s=labelled_s,
    )
