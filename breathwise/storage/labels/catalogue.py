"""Finds signal and labels by clock time, in every session of a folder."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from breathwise.errors import InputError
from breathwise.messages.commands import ClockSpan, ListLabels, Relabel
from breathwise.messages.names import is_same_person, known_spelling, person_key
from breathwise.messages.part import utc_text
from breathwise.messages.results import Labelled, LabelList, LoggedSpan, StoredLabel
from breathwise.sensor.samples import MAX_STEP_S
from breathwise.sensor.session import SessionFile, open_session
from breathwise.sensor.session.coverage import seconds_of, within
from breathwise.sensor.session.strokes import running
from breathwise.sensor.session.tail import tail_path
from breathwise.storage.folder import is_claimed
from breathwise.storage.labels import painting
from breathwise.storage.labels.painting import Paint, Target
from breathwise.wording import whose

MAX_LISTED = 2000
# Shorter gaps are not worth showing to someone who picks a span.
MIN_LISTED_GAP_S = 60.0


class _Outline(NamedTuple):
    changed_ns: int
    from_unix_s: float
    to_unix_s: float


class _Piece(NamedTuple):
    """A stretch of signal or of a label. `kind` is the person, or the person, the task and the label."""

    from_unix_s: float
    to_unix_s: float
    kind: tuple[str | None, ...]
    signal_s: float = 0.0
    measured_s: float | None = None
    is_running: bool = False


class Catalogue:
    """The sessions by clock time. It remembers the hours of each, so that a year is opened only once."""

    def __init__(self, session_paths: Callable[[], Iterable[Path]]) -> None:
        self._session_paths = session_paths
        self._outlines: dict[str, _Outline] = {}

    def labels(self, question: ListLabels, limit: int = MAX_LISTED) -> LabelList:
        found: list[_Piece] = []
        logged: list[_Piece] = []
        for path, person, coverage in self._targets(question):
            logged += [_Piece(*part[2:], (person,)) for part in coverage]
            with suppress(InputError), open_session(path) as session:
                found += _labelled_pieces(session, person)
        from_unix_s, to_unix_s = question.from_time.timestamp(), question.to_time.timestamp()
        labels = [
            _stored_label(piece)
            for piece in _joined(found, MAX_STEP_S)
            if piece.from_unix_s < to_unix_s and piece.to_unix_s > from_unix_s
        ]
        spans = [
            LoggedSpan(person=kind[0], from_time=utc_text(from_s), to_time=utc_text(to_s))
            for from_s, to_s, kind, *_ in _joined(logged, MIN_LISTED_GAP_S)
        ]
        return LabelList(
            labels=labels[-limit:], logged=spans[-limit:], is_whole=max(len(labels), len(spans)) <= limit
        )

    def relabel(self, command: Relabel, made_unix_s: float) -> Labelled:
        targets = self._targets(command)
        if not targets:
            of = f"of {whose(command.person)} " if command.person or command.unnamed else ""
            raise InputError(
                f"no signal {of}is stored of that span; it was not logged, or has made way for newer signal"
            )
        if command.label is None and not (targets := painting.labelled_parts(command.task, targets)):
            raise InputError(f"that span holds no label of the task {command.task!r}")
        people = {person and person_key(person): person or "an unnamed person" for _, person, _ in targets}
        if len(people) > 1:
            raise InputError(f"that span holds {' and '.join(people.values())}; say whose label it is")
        _require_one_signal(targets)
        painting.apply(Paint(command.task, command.label, made_unix_s, command.is_correction), targets)
        wording = painting.REMOVED if command.label is None else painting.LABELLED
        return painting.describe(command.task, command.label, targets, wording)

    def _targets(self, span: ClockSpan) -> list[Target]:
        from_unix_s, to_unix_s = span.from_time.timestamp(), span.to_time.timestamp()
        is_for_anyone = span.person is None and not span.unnamed
        targets = []
        for path in self._overlapping(from_unix_s, to_unix_s):
            with suppress(InputError), open_session(path) as session:
                person = session.header().person
                parts = [piece.within_wall_time(from_unix_s, to_unix_s) for piece in session.coverage()]
                coverage = [part for part in parts if part.has_signal]
                if coverage and (is_for_anyone or is_same_person(person, span.person)):
                    targets.append(Target(path, person, coverage))
        return targets

    def _overlapping(self, from_unix_s: float, to_unix_s: float) -> Iterator[Path]:
        known, self._outlines = self._outlines, {}
        for path in self._session_paths():
            with suppress(InputError, FileNotFoundError):
                outline, changed_ns = known.get(path.name), path.stat().st_mtime_ns
                if outline is None or outline.changed_ns != changed_ns or tail_path(path).exists():
                    outline = _outline(path, changed_ns)
                self._outlines[path.name] = outline
                if outline.from_unix_s < to_unix_s and outline.to_unix_s > from_unix_s:
                    yield path


def respelt(listed: LabelList, choices: Mapping[str, Sequence[str]]) -> LabelList:
    """Give each task and label one spelling: that of the choices, else the first that was stored."""
    known, labels = {task: list(spellings) for task, spellings in choices.items()}, []
    for stored in listed.labels:
        task = known_spelling(stored.task, known)
        label = known_spelling(stored.label, known.setdefault(task, []))
        if label not in known[task]:
            known[task].append(label)
        labels.append(stored.model_copy(update={"task": task, "label": label}))
    return listed.model_copy(update={"labels": labels})


def _require_one_signal(targets: list[Target]) -> None:
    """After the clock was set back, one clock time can stand for several stretches of signal."""
    spans_s = sorted((part.start_unix_s, part.end_unix_s) for target in targets for part in target.coverage)
    if any(end_s - start_s > MAX_STEP_S for (_, end_s), (start_s, _) in pairwise(spans_s)):
        raise InputError(
            "several sessions hold that clock time, perhaps since the clock was set back; "
            "name one with `breathwise labels --data-dir DIR --session ID`"
        )


def _outline(path: Path, changed_ns: int) -> _Outline:
    with open_session(path) as session:
        times_s = [unix_s for piece in session.coverage() for unix_s in piece[2:]]
    return _Outline(changed_ns, min(times_s, default=math.inf), max(times_s, default=-math.inf))


def _labelled_pieces(session: SessionFile, person: str | None) -> Iterator[_Piece]:
    coverage, (_, last_s) = session.coverage(), session.extent_s()
    open_strokes = running(session.strokes()) if is_claimed(session.path) else {}
    for span in session.spans():
        if parts := within(coverage, span.start_s, span.end_s):
            stroke = open_strokes.get(span.task)
            is_running = span.end_s == last_s and stroke is not None and stroke.label == span.label
            kind = (person, span.task, span.label)
            seconds = seconds_of(parts), painting.measured_seconds(session, parts)
            yield _Piece(parts[0].start_unix_s, parts[-1].end_unix_s, kind, *seconds, is_running)


def _joined(pieces: list[_Piece], max_gap_s: float) -> list[_Piece]:
    """Join the pieces that go on from one session into the next."""
    whole: list[_Piece] = []
    newest: dict[tuple[str | None, ...], int] = {}
    for piece in sorted(pieces, key=lambda each: each[:2]):
        index = newest.get(piece.kind)
        if index is not None and 0 <= piece.from_unix_s - whole[index].to_unix_s <= max_gap_s:
            last = whole[index]
            whole[index] = piece._replace(
                from_unix_s=last.from_unix_s,
                signal_s=last.signal_s + piece.signal_s,
                measured_s=painting.total_seconds([last.measured_s, piece.measured_s]),
            )
        else:
            newest[piece.kind] = len(whole)
            whole.append(piece)
    return whole


def _stored_label(piece: _Piece) -> StoredLabel:
    person, task, label = piece.kind
    return StoredLabel(
        task=str(task),
        label=str(label),
        person=person,
        from_time=utc_text(piece.from_unix_s),
        to_time=None if piece.is_running else utc_text(piece.to_unix_s),
        labelled_s=round(piece.signal_s, 3),
        measured_s=painting.total_seconds([piece.measured_s]),
    )
