"""Examples from data folders, sessions and labelled recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.features import FEATURES, FeatureSettings
from breathwise.models import Feature
from breathwise.sensor.samples import Recording
from breathwise.trainer.data.columns import one_spelling
from breathwise.trainer.data.examples import UNNAMED, Examples, Progress, Source
from breathwise.trainer.data.feature_choice import default_features, require_known
from breathwise.trainer.data.gathering import Skipped, choose_task, each_once, labelled_for
from breathwise.trainer.data.windows import SessionWindows, SpanWindows, cut_windows

DEFAULT_SETTINGS = FeatureSettings()


def examples_from_recordings(
    recordings: Sequence[Recording],
    *,
    task: str | None = None,
    features: Sequence[str] | None = None,
    settings: FeatureSettings = DEFAULT_SETTINGS,
    per_span: bool = False,
    skipped: Skipped | None = None,
    progress: Progress = lambda _: None,
) -> Examples:
    """A row per measured window, or with `per_span` the mean of each span's windows."""
    require_known(features or ())
    skipped = skipped or Skipped()
    task = choose_task(recordings, task, skipped)
    labelled, notes = each_once(labelled_for(task, recordings, skipped))
    sessions: list[SessionWindows] = []
    sources: list[Source] = []
    for number, each in enumerate(labelled, start=1):
        progress(f"Measuring {Path(each.source.name).name} ({number} of {len(labelled)})")
        with skipped.if_unreadable():
            sessions.append(cut_windows(each.recording, task, settings))
            sources.append(each.source)
    if not sessions:
        raise InputError("\n".join(skipped.problems))
    all_spans = [span for session in sessions for span in session.spans]
    spans = [span for span in all_spans if len(span.values)]
    too_short = f"too short for a window of {settings.feature_window_s:g} s"
    if not spans:
        raise skipped.refusal(
            f"every span of {task!r} in {sources[0].name} is {too_short}; label spans of about two minutes"
        )
    if len(spans) < len(all_spans):
        notes.append(f"{len(all_spans) - len(spans)} of {len(all_spans)} labelled spans are {too_short}.")
    names = tuple(features or default_features(sessions))
    examples = _assemble(task, spans, names, per_span, tuple(sources))
    return replace(examples, settings=settings, notes=(*skipped.notes, *notes, *examples.notes))


def _assemble(
    task: str, spans: Sequence[SpanWindows], names: Sequence[str], per_span: bool, sources: tuple[Source, ...]
) -> Examples:
    labels, label_notes = one_spelling(np.array([span.label for span in spans]))
    people, people_notes = one_spelling(np.array([span.person or UNNAMED for span in spans]))
    rows = [_measured_rows(span.columns(names), per_span) for span in spans]
    span_of_row = np.repeat(np.arange(len(spans)), [len(each) for each in rows])
    if not len(span_of_row):
        raise InputError(
            f"no labelled window in {sources[0].name} has all of {', '.join(names)} measured; "
            "see why with `breathwise analyze`, or choose other --features"
        )
    unmeasured: Counter[tuple[str, str]] = Counter()
    for person, label, span, measured in zip(people.tolist(), labels.tolist(), spans, rows, strict=True):
        unmeasured[person, label] += (1 if per_span else len(span.values)) - len(measured)
    return Examples(
        task=task,
        features=tuple(
            Feature(name=name, words=FEATURES[name].words, unit=FEATURES[name].unit) for name in names
        ),
        rows=np.concatenate(rows),
        labels=labels[span_of_row],
        groupings={
            "people": people[span_of_row],
            "sessions": np.array([span.session for span in spans])[span_of_row],
            "spans": span_of_row.astype(str),
        },
        sources=sources,
        row_noun="spans" if per_span else "windows",
        unmeasured=unmeasured,
        notes=(*label_notes, *people_notes),
    )


def _measured_rows(values: Floats, per_span: bool) -> Floats:
    measured: Floats = values[np.isfinite(values).all(axis=1)]
    return measured.mean(axis=0, keepdims=True) if per_span and len(measured) else measured
