"""Puts a label on signal that is stored, and says what it really covers."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from breathwise.messages.names import is_same_name
from breathwise.messages.part import utc_text
from breathwise.messages.results import Labelled
from breathwise.sensor.session import SessionFile, open_session
from breathwise.sensor.session.coverage import Covered, seconds_of, within
from breathwise.sensor.session.strokes import Stroke
from breathwise.wording import duration_text, whose

LABELLED = "Labelled {signal} as {label} ({task})."
REMOVED = "Removed the {task} labels from {signal}."
ENDED = "Ended {label} ({task}) after {signal}."
# A label with breathing under this much of it is simply said to be on breathing.
MOSTLY_MEASURED = 0.9


class Paint(NamedTuple):
    """A label to put on signal; None removes. `made_unix_s` marks the strokes of one change."""

    task: str
    label: str | None
    made_unix_s: float
    is_correction: bool = False


class Target(NamedTuple):
    """A part of one session's signal. It is never empty."""

    path: Path
    person: str | None
    coverage: list[Covered]


def apply(paint: Paint, targets: Sequence[Target]) -> None:
    for path, _, coverage in targets:
        start_s, end_s = coverage[0].start_s, coverage[-1].end_s
        with open_session(path) as session:
            session.add_strokes(
                Stroke(paint.task, paint.label, start_s, end_s, paint.is_correction, paint.made_unix_s)
            )


def labelled_parts(task: str, targets: Sequence[Target], label: str | None = None) -> list[Target]:
    """What of the targets bears this label of the task, or any."""
    parts = []
    for target in targets:
        with open_session(target.path) as session:
            of_task = [span for span in session.spans() if is_same_name(span.task, task)]
        spans = [span for span in of_task if label is None or is_same_name(span.label, label)]
        coverage = [part for span in spans for part in within(target.coverage, span.start_s, span.end_s)]
        parts += [target._replace(coverage=coverage)] if coverage else []
    return parts


def measured_seconds(session: SessionFile, coverage: Sequence[Covered]) -> float | None:
    """The seconds of this signal in which breathing was measured, if the session says."""
    if (unmeasured := session.unmeasured()) is None:
        return None
    return seconds_of(coverage) - sum(seconds_of(within(coverage, *span_s)) for span_s in unmeasured)


def total_seconds(parts_s: Sequence[float | None]) -> float | None:
    known_s = [seconds for seconds in parts_s if seconds is not None]
    return round(sum(known_s), 3) if len(known_s) == len(parts_s) else None


def signal_text(person: str | None, labelled_s: float, measured_s: float | None) -> str:
    """Such as "25 s of Ada's breathing". Only what was measured as breathing is called so."""
    is_breathing = measured_s is not None and measured_s >= MOSTLY_MEASURED * labelled_s
    return f"{duration_text(labelled_s)} of {whose(person)} {'breathing' if is_breathing else 'signal'}"


def describe(task: str, label: str | None, targets: Sequence[Target], wording: str) -> Labelled:
    """Say what the targets hold. `wording` may use {task}, {label} and {signal}."""
    coverage = sorted((part for target in targets for part in target.coverage), key=lambda part: part[2:])
    person, labelled_s = targets[0].person, seconds_of(coverage)
    measured_s = total_seconds([_measured_in(target) for target in targets])
    summary = wording.format(task=task, label=label, signal=signal_text(person, labelled_s, measured_s))
    if label is not None and measured_s is not None and measured_s < MOSTLY_MEASURED * labelled_s:
        measured = f"only {duration_text(measured_s)} of it" if round(measured_s) else "none of it"
        summary += f" Breathing was measured in {measured}."
    return Labelled(
        summary=summary,
        task=task,
        label=label,
        person=person,
        from_s=round(coverage[0].start_s, 3),
        to_s=round(coverage[-1].end_s, 3),
        from_time=utc_text(coverage[0].start_unix_s),
        to_time=utc_text(coverage[-1].end_unix_s),
        labelled_s=round(labelled_s, 3),
        measured_s=measured_s,
    )


def _measured_in(target: Target) -> float | None:
    with open_session(target.path) as session:
        return measured_seconds(session, target.coverage)
