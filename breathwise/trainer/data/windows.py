"""Feature windows that lie wholly inside one labelled span, recomputed from raw samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from breathwise.arrays import Floats
from breathwise.features import FEATURES, FeatureSettings, replay
from breathwise.sensor.samples import LabelSpan, Recording


@dataclass(frozen=True, eq=False)
class SpanWindows:
    """`values` has a row per window and a column per feature of the catalogue, NaN where unknown."""

    label: str
    person: str | None
    session: str
    values: Floats

    def columns(self, names: Sequence[str]) -> Floats:
        return self.values[:, [list(FEATURES).index(name) for name in names]]


class SessionWindows(NamedTuple):
    """`baseline_labels` are those that were in force while a baseline was learned unasked."""

    spans: list[SpanWindows]
    baseline_labels: frozenset[str]


def cut_windows(recording: Recording, task: str, settings: FeatureSettings) -> SessionWindows:
    rows: dict[LabelSpan, list[list[float | None]]] = {span: [] for span in recording.spans}
    last_s = max(span.end_s for span in recording.spans)
    baseline_labels = set()
    for measurement in takewhile(lambda each: each.t_s <= last_s, replay(recording, settings)):
        if span := recording.span_around(task, measurement.t_s - settings.feature_window_s, measurement.t_s):
            rows[span].append([measurement.features[name] for name in FEATURES])
            if measurement.baseline == "learning":
                baseline_labels.add(span.label)
    windows = [
        SpanWindows(
            span.label, recording.person, recording.id, np.array(values, float).reshape(-1, len(FEATURES))
        )
        for span, values in rows.items()
    ]
    return SessionWindows(windows, frozenset(baseline_labels))
