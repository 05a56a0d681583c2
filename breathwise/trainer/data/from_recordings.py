"""Examples from data folders, sessions and labelled recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from breathwise.errors import InputError
from breathwise.features import FEATURE_SETS, FEATURES, FeatureSettings
from breathwise.messages.names import person_key
from breathwise.models import Feature
from breathwise.sensor.samples import Recording
from breathwise.trainer.data.examples import UNNAMED, Examples, Progress
from breathwise.trainer.data.gathering import (
    Skipped,
    TooLittleData,
    choose_task,
    each_once,
    labelled_for,
    recordings_of,
)
from breathwise.trainer.data.labels import Bins, one_spelling
from breathwise.trainer.data.windows import Windows, cut_windows, span_length

DEFAULT_SETTINGS = FeatureSettings()
# Among few spans, some shape feature will always separate the classes by coincidence.
MIN_SPANS_FOR_SHAPE = 16
FEW_FEATURES = (*FEATURE_SETS["rate"], "unevenness", "unevenness_rel")
# A window that lacks one feature gets no answer, so a feature that a sensor often lacks costs too much.
MIN_KNOWN_SHARE = 0.9
# Waiting for a baseline costs training some windows, but in use it happens once.
MIN_SHARE_WITH_BASELINE = 0.75
# An activity that fills less of every class is a passing moment, from which nothing can be learned.
MIN_ACTIVITY_SHARE = 0.1


def examples_from_recordings(
    recordings: Sequence[Recording],
    *,
    task: str | None = None,
    features: Sequence[str] | None = None,
    settings: FeatureSettings = DEFAULT_SETTINGS,
    per_span: bool = False,
    activities: Sequence[str] | None = None,
    progress: Progress = lambda _: None,
) -> Examples:
    require_known(features or ())
    windows = measure(recordings, task=task, settings=settings, progress=progress)
    return assemble(windows, features, per_span, activities)


def measure(
    recordings: Sequence[Recording],
    *,
    task: str | None = None,
    person: str | None = None,
    classes: Sequence[str] = (),
    bins: Bins | None = None,
    settings: FeatureSettings = DEFAULT_SETTINGS,
    skipped: Skipped | None = None,
    progress: Progress = lambda _: None,
) -> Windows:
    """A task's windows, with one spelling for each label and person. Raises TooLittleData for none."""
    skipped = skipped or Skipped()
    recordings, notes = recordings_of(person, recordings, skipped)
    task = choose_task(recordings, task, skipped)
    labelled = labelled_for(task, recordings)
    if bins is not None:
        notes += bins.notes_on(span.label for each in labelled for span in each.spans)
        labelled = [replace(each, spans=kept) for each in labelled if (kept := bins.of_spans(each.spans))]
    measured = []
    for number, each in enumerate(labelled, start=1):
        progress(f"Measuring {Path(each.source).name} ({number} of {len(labelled)})")
        with skipped.if_unreadable():
            measured.append(cut_windows(each, settings))
    if labelled and not measured:
        raise InputError("\n".join(skipped.problems))
    measured, copy_notes = each_once(measured)
    too_short = f"too short for a window of {settings.feature_window_s:g} s"
    if not any(len(each.span) for each in measured):
        raise TooLittleData(
            skipped.besides(
                f"every span of {task!r} in {(labelled or recordings)[0].source} is {too_short}; "
                f"label spans of about {span_length(settings)}"
            )
        )
    windows = Windows.join(measured)
    has_windows = windows.count_by_span() > 0
    if not has_windows.all():
        notes.append(f"{np.sum(~has_windows)} of {len(has_windows)} labelled spans are {too_short}.")
    windows = replace(windows, person=person, notes=(*skipped.notes, *copy_notes, *notes))
    return _one_name_each(windows.of_spans(has_windows).spelt_as(classes))


def _one_name_each(windows: Windows) -> Windows:
    spelling, notes = one_spelling((span.person for span in windows.spans if span.person), key=person_key)
    spans = tuple(replace(span, person=span.person and spelling[span.person]) for span in windows.spans)
    return replace(windows, spans=spans, notes=(*windows.notes, *notes))


def assemble(
    windows: Windows,
    features: Sequence[str] | None,
    per_span: bool = False,
    activities: Sequence[str] | None = None,
) -> Examples:
    """A row per window that has all the `features`, or with `per_span` the mean of each span's.

    Windows of other than the `activities` give no row. By default those are the ones that are common.
    """
    names, spans = tuple(features or default_features(windows)), windows.spans
    complete = windows.take(np.flatnonzero(np.isfinite(windows.columns(names)).all(axis=1)))
    if not len(complete.span):
        raise TooLittleData(
            f"no labelled window in {windows.sources[0].name} has all of {', '.join(names)} measured; "
            "see why with `breathwise analyze`, or choose other --features"
        )
    is_wanted = np.isin(complete.activity, ["", *(activities or _common_activities(complete))])
    left_out = " or ".join(np.unique(complete.activity[~is_wanted]))
    if not is_wanted.any():
        raise TooLittleData(
            f"in every labelled window of {windows.sources[0].name} the person is {left_out}, where the "
            "model gives no label; label other spans, or train a model on these"
        )
    note = f"The model gives no label while someone is {left_out}. Windows left out: {np.sum(~is_wanted):,}."
    complete = complete.take(is_wanted)
    if per_span:
        complete = complete.span_means()
    n_unmeasured = (1 if per_span else windows.count_by_span()) - complete.count_by_span()
    unmeasured: Counter[tuple[str, str]] = Counter()
    for span, count in zip(spans, n_unmeasured.tolist(), strict=True):
        unmeasured[span.person or UNNAMED, span.label] += count
    file_of = {source.id: source.name for source in windows.sources}
    return Examples(
        task=windows.task,
        features=tuple(map(_described, names)),
        rows=complete.columns(names),
        labels=complete.labels,
        groupings={
            "people": np.array([span.person or UNNAMED for span in spans])[complete.span],
            "sessions": np.array([span.session for span in spans])[complete.span],
            "spans": complete.span.astype(str),
        },
        sources=windows.sources,
        row_noun="spans" if per_span else "windows",
        settings=windows.settings,
        unmeasured=unmeasured,
        notes=(*windows.notes, note) if left_out else windows.notes,
        places={
            "file": np.array([file_of[span.session] for span in spans], object)[complete.span],
            "t_s": complete.t_s,
        },
        windows=complete,
    )


def _common_activities(windows: Windows) -> set[str]:
    labels, common = windows.labels, set()
    for label in np.unique(labels):
        names, counts = np.unique(windows.activity[labels == label], return_counts=True)
        common.update(names[counts >= MIN_ACTIVITY_SHARE * counts.sum()].tolist())
    return common


def default_features(windows: Windows) -> tuple[str, ...]:
    """As many features as the data can support."""
    candidates = FEATURE_SETS["all"] if len(windows.spans) >= MIN_SPANS_FOR_SHAPE else FEW_FEATURES
    if not _baselines_can_help(windows):
        candidates = tuple(name for name in candidates if not FEATURES[name].needs_baseline)
    n_known = np.isfinite(windows.columns(candidates)).sum(axis=0)
    shares = [
        MIN_SHARE_WITH_BASELINE if FEATURES[name].needs_baseline else MIN_KNOWN_SHARE for name in candidates
    ]
    is_common = n_known >= np.multiply(shares, np.max(n_known))
    return tuple(np.array(candidates)[is_common].tolist())


def _baselines_can_help(windows: Windows) -> bool:
    """Baselines even out people, and one person's days; within one session there is nothing to even out.

    Nor can they be compared if some were learned under one label and some under another.
    """
    n_sessions = len({span.session for span in windows.spans})
    learned_under = {span.label for span in windows.spans if span.taught_baseline}
    return n_sessions > 1 and len(learned_under) < 2


def require_known(names: Sequence[str]) -> None:
    for name in names:
        if name not in FEATURES:
            raise InputError(
                f"there is no feature {name!r}; --features takes a set ({', '.join(FEATURE_SETS)}) "
                f"or any of: {', '.join(FEATURES)}"
            )


def _described(name: str) -> Feature:
    return Feature.model_validate({"name": name, **vars(FEATURES[name])})
