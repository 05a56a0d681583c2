"""Label spans, from a table's cells or from the annotations of other programs' formats."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from breathwise.sensor.recording.columns import DEFAULT_TASK
from breathwise.sensor.samples import TIME_DECIMALS, LabelSpan
from breathwise.spreadsheet import from_text

MAX_ROUNDING_S = 0.1  # annotations that are no further apart are meant to touch


@dataclass(frozen=True)
class Annotation:
    """A text at a time. With a duration of 0 it is an instant, which labels nothing.

    Without a duration it is a mark, which lasts until the next. A mark without a text only ends the last.
    """

    start_s: float
    duration_s: float | None
    text: str
    task: str = DEFAULT_TASK


def cell_text(cell: str) -> str:
    return unicodedata.normalize("NFC", from_text(cell.strip()))


def spelling_key(cell: str) -> str:
    """A key that is the same for texts that differ only in letter case, character width or a full stop."""
    return unicodedata.normalize("NFKC", cell_text(cell)).casefold().rstrip(".")


def commonest_spellings(counts: Counter[str]) -> dict[str, str]:
    return {spelling_key(cell): cell_text(cell) for cell, _ in reversed(counts.most_common())}


def spans_of(task: str, changes: Iterable[tuple[float, str]], end_s: float) -> Iterator[LabelSpan]:
    """The spans between changes of label.

    A span, labelled by its key, runs to the time of another label or an empty cell, or to `end_s`.
    """
    runs = groupby(changes, lambda change: spelling_key(change[1]))
    starts = [(next(run)[0], key) for key, run in runs]
    for (start_s, key), (next_s, _) in pairwise([*starts, (end_s, "")]):
        if key and next_s > start_s:
            yield LabelSpan(task, key, start_s, next_s)


def label_spans(annotations: Iterable[Annotation], last_s: float) -> tuple[LabelSpan, ...]:
    """The spans that a table's label columns would give for the same annotations."""
    ordered = sorted(
        (each for each in annotations if each.duration_s != 0),
        key=lambda each: (each.start_s, -(each.duration_s or 0), bool(each.text)),
    )
    spellings = commonest_spellings(Counter(annotation.text for annotation in ordered))
    spans: list[LabelSpan] = []
    for task in dict.fromkeys(annotation.task for annotation in ordered):
        changes = list(_changes([annotation for annotation in ordered if annotation.task == task]))
        lasting = (
            (round(min(max(time_s, 0.0), last_s), TIME_DECIMALS), text)
            for (time_s, text), (next_s, _) in pairwise([*changes, (math.inf, "")])
            if next_s - time_s > (0 if text else MAX_ROUNDING_S)
        )
        spans += spans_of(task, lasting, last_s)
    return tuple(replace(span, label=spellings[span.label]) for span in spans)


def _changes(annotations: list[Annotation]) -> Iterator[tuple[float, str]]:
    """Each time at which the label changes, with the new one.

    Marks each last until the next, but beside annotations that last they are mere moments.

    Where annotations overlap, the one that began later holds, and the other resumes after it.
    """
    lasting = [each for each in annotations if each.duration_s]
    if not lasting:
        yield from ((annotation.start_s, annotation.text) for annotation in annotations)
        return
    running: list[tuple[float, str]] = []  # each one's end and text; the last holds
    for annotation in [*lasting, Annotation(math.inf, 0, "")]:
        while running and (end_s := running[-1][0]) <= annotation.start_s:
            running = [each for each in running if each[0] > end_s]
            yield end_s, running[-1][1] if running else ""
        end_s = annotation.start_s + (annotation.duration_s or 0)
        running = [*(each for each in running if each[0] > end_s), (end_s, annotation.text)]
        yield annotation.start_s, annotation.text
