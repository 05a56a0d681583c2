"""Feature windows that lie wholly inside one labelled span, recomputed from raw samples."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from breathwise.arrays import Floats
from breathwise.features import FEATURES, FeatureSettings, replay
from breathwise.sensor.samples import Recording

# A span's ends lie on samples, so they miss a window's by up to one step of the slowest sensor.
SPAN_SLACK_S = 0.1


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


def cut_windows(recording: Recording, settings: FeatureSettings) -> SessionWindows:
    spans = sorted(recording.spans, key=lambda span: span.end_s)
    ends_s = [span.end_s + SPAN_SLACK_S for span in spans]
    rows: list[list[list[float | None]]] = [[] for _ in spans]
    baseline_labels = set()
    for measurement in takewhile(lambda each: each.t_s <= ends_s[-1], replay(recording, settings)):
        index = bisect_left(ends_s, measurement.t_s)
        if measurement.t_s - settings.feature_window_s >= spans[index].start_s - SPAN_SLACK_S:
            rows[index].append([measurement.features[name] for name in FEATURES])
            if measurement.baseline == "learning":
                baseline_labels.add(spans[index].label)
    windows = [
        SpanWindows(
            span.label,
            recording.person,
            recording.id,
            np.array(values, dtype=float).reshape(-1, len(FEATURES)),
        )
        for span, values in zip(spans, rows, strict=True)
    ]
    return SessionWindows(windows, frozenset(baseline_labels))
