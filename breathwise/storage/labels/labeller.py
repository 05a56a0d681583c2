"""Changes the labels in a running daemon's sessions. It waits on the disk."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from breathwise.errors import InputError
from breathwise.messages.names import is_same_person
from breathwise.messages.part import utc_text
from breathwise.messages.results import Labelled
from breathwise.sensor.session import open_session
from breathwise.sensor.session.coverage import seconds_of, within
from breathwise.sensor.session.strokes import Stroke, running
from breathwise.storage.folder import DataFolder
from breathwise.storage.labels import painting
from breathwise.storage.labels.painting import Paint, Target
from breathwise.storage.session_log import NOT_LOGGING, SessionLog
from breathwise.wording import whose


class Moment(NamedTuple):
    """When a change is made, and who is then in front of the radar."""

    t_s: float
    unix_s: float
    person: str | None


class PersonsSpan(NamedTuple):
    """A span of this run's sample time, in whatever was logged of one person."""

    person: str | None
    start_s: float
    end_s: float


class Labeller:
    def __init__(self, folder: DataFolder, sessions: SessionLog) -> None:
        self._folder = folder
        self._sessions = sessions

    def start(self, now: Moment, paint: Paint) -> Labelled:
        if self._sessions.state != "on":
            raise InputError(NOT_LOGGING)
        task, label = paint.task, paint.label
        ended = self._so_far(now, task).summary + " " if task in self._sessions.running else ""
        self._add_open_stroke(now, paint)
        summary = f"{ended}Labelling {whose(now.person)} breathing as {label} ({task}) from now on."
        return _empty(now, task, label, summary).model_copy(update={"to_s": None, "to_time": None})

    def stop(self, now: Moment, task: str, made_unix_s: float) -> Labelled:
        if task not in self._sessions.running:
            raise InputError(f"no label of the task {task!r} is being recorded")
        result = self._so_far(now, task)
        if self._sessions.live_file:
            self._add_open_stroke(now, Paint(task, None, made_unix_s))
        self._sessions.running.pop(task, None)
        return result

    def end_all(self, now: Moment, end_s: float) -> list[Labelled]:
        """End the running labels at `end_s`, for good: no undo lets them run on."""
        ended = [self._so_far(now._replace(t_s=end_s), task) for task in self._sessions.running]
        # A session may have ended since, with the labels open.
        for logged in self._sessions.recent:
            if (logged.end_s >= end_s or logged is self._sessions.recent[-1]) and logged.path.exists():
                with open_session(logged.path) as session:
                    session.end_strokes(end_s)
        self._sessions.running = {}
        return ended

    def label_past(self, span: PersonsSpan, paint: Paint) -> Labelled:
        if not (targets := self.signal_of(span)):
            raise InputError(f"this run logged nothing of {span.person or 'an unnamed person'} in that span")
        painting.apply(paint, targets)
        return painting.describe(paint.task, paint.label, targets, painting.LABELLED)

    def label_block(self, span: PersonsSpan, labels: Mapping[str, str], made_unix_s: float) -> float:
        """Label a protocol's block, and give the seconds of signal that are stored of it."""
        targets = self.signal_of(span)
        for task, label in labels.items():
            painting.apply(Paint(task, label, made_unix_s), targets)
        return sum(seconds_of(target.coverage) for target in targets)

    def holds(self, span: PersonsSpan, task: str, label: str) -> bool:
        return bool(painting.labelled_parts(task, self.signal_of(span), label))

    def claim(self, span: PersonsSpan) -> list[Target]:
        """Move the span's unnamed signal, and no more, into sessions of its person. Gives what it moved."""
        unnamed = self.signal_of(span._replace(person=None))
        for target in unnamed:
            with open_session(target.path) as session:
                if any(within(target.coverage, each.start_s, each.end_s) for each in session.spans()):
                    raise InputError(
                        "that span has labels that were given with no person chosen, perhaps for someone "
                        "else; undo or remove them first"
                    )
        moved = [
            target._replace(path=self._sessions.split_off(target.path, span.start_s, span.end_s))
            for target in unnamed
        ]
        self.give_sessions([target.path.name for target in moved], span.person)
        return moved

    def give_sessions(self, names: Collection[str], person: str | None) -> None:
        for path in self._folder.session_paths():
            if path.name in names:
                with open_session(path) as session:
                    session.set_person(person)
        for logged in self._sessions.recent:
            if logged.path.name in names:
                logged.person = person

    def set_undone(self, made_unix_s: float, is_undone: bool) -> bool:
        """Undo or redo a change's strokes, and tell whether any is still stored.

        Every session is looked at, since a label that ran was carried into those that followed.
        """
        is_found = False
        for path in self._folder.session_paths():
            if _has_strokes_of(path, made_unix_s):
                with open_session(path) as session:
                    is_found |= session.set_undone(made_unix_s, is_undone)
        self._read_running()
        return is_found

    def signal_of(self, span: PersonsSpan) -> list[Target]:
        targets = []
        for logged in self._sessions.recent:
            overlaps = logged.start_s < span.end_s and logged.end_s > span.start_s
            if overlaps and is_same_person(logged.person, span.person):
                with suppress(InputError), open_session(logged.path) as session:
                    if coverage := within(session.coverage(), span.start_s, span.end_s):
                        targets.append(Target(logged.path, logged.person, coverage))
        return targets

    def _add_open_stroke(self, now: Moment, paint: Paint) -> None:
        file = self._sessions.open(now.t_s, now.unix_s).file
        file.add_strokes(Stroke(paint.task, paint.label, now.t_s, None, made_unix_s=paint.made_unix_s))
        self._read_running()

    def _read_running(self) -> None:
        file = self._sessions.live_file
        self._sessions.running = running(file.strokes()) if file else {}

    def _so_far(self, now: Moment, task: str) -> Labelled:
        stroke = self._sessions.running[task]
        since = self.signal_of(PersonsSpan(now.person, stroke.start_s, now.t_s))
        if targets := painting.labelled_parts(task, since, stroke.label):
            return painting.describe(task, stroke.label, targets, painting.ENDED)
        return _empty(now, task, stroke.label, f"Ended {stroke.label} ({task}) with no signal under it.")


def _has_strokes_of(path: Path, made_unix_s: float) -> bool:
    """A damaged session of someone else's must not stand in the way of an undo."""
    with suppress(InputError), open_session(path) as session:
        return any(stroke.made_unix_s == made_unix_s for stroke in session.strokes(with_undone=True))
    return False


def _empty(now: Moment, task: str, label: str | None, summary: str) -> Labelled:
    t_s, time = round(now.t_s, 3), utc_text(now.unix_s)
    return Labelled(
        summary=summary,
        task=task,
        label=label,
        person=now.person,
        from_s=t_s,
        to_s=t_s,
        from_time=time,
        to_time=time,
        labelled_s=0,
        measured_s=0,
    )
