"""Describes the breathing that a model is trained on, so that it can decline what lies far outside."""

import numpy as np

from breathwise.arrays import Bools, Floats
from breathwise.features import FEATURES
from breathwise.models.familiarity import Familiarity, Usual
from breathwise.trainer.data.examples import Examples

# The features that tell people apart, and how far each may drift in one person beyond what a few spans show.
# None needs a baseline, which would hide the very difference that is looked for.
DRIFT = {
    "rate_mean_bpm": 1.0,
    "rate_sd_bpm": 0.4,
    "depth_cv": 0.03,
    "inhale_share": 0.015,
    "regularity": 0.02,
}
# Five normal features lie further out than this less than once in a hundred.
MIN_LIMIT = 4.0
FAMILIAR_SHARE = 0.99
N_BLOCKS = 4
DECIMALS = 3


def fit_familiarity(examples: Examples) -> Familiarity | None:
    """Describe each class's breathing. None for a feature table, whose columns may mean anything."""
    if examples.windows is None:
        return None
    by_class = [examples.windows.values[examples.labels == label] for label in examples.classes]
    distances = [distance for block in range(N_BLOCKS) for distance in _held_out_distances(by_class, block)]
    limit = round(float(np.quantile(distances, FAMILIAR_SHARE)), DECIMALS)
    return Familiarity(classes=tuple(map(_usuals, by_class)), limit=max(limit, MIN_LIMIT))


def _held_out_distances(by_class: list[Floats], block: int) -> list[float]:
    """A few spans understate how much a person varies; a block of time that was left out shows it."""
    held = [np.array_split(np.arange(len(windows)), N_BLOCKS)[block] for windows in by_class]
    others = tuple(
        _usuals(np.delete(windows, rows, axis=0)) for windows, rows in zip(by_class, held, strict=True)
    )
    familiarity = Familiarity(classes=others, limit=MIN_LIMIT)
    return [
        familiarity.distance(dict(zip(FEATURES, window.tolist(), strict=True)))
        for windows, rows in zip(by_class, held, strict=True)
        for window in windows[rows]
    ]


def are_unfamiliar(familiarity: Familiarity | None, examples: Examples) -> Bools:
    if familiarity is None or examples.windows is None:
        return np.zeros(len(examples.rows), dtype=bool)
    return ~familiarity.are_familiar(examples.windows.values, list(FEATURES))


def _usuals(windows: Floats) -> tuple[Usual, ...]:
    columns = dict(zip(FEATURES, windows.T, strict=True))
    return tuple(
        Usual(
            name=name,
            words=FEATURES[name].words,
            mean=round(values.mean(), DECIMALS),
            spread=round(np.hypot(values.std(), drift), DECIMALS),
        )
        for name, drift in DRIFT.items()
        if len(values := columns[name][np.isfinite(columns[name])])
    )
