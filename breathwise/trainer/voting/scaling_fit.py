"""Learns from the training rows how to present features to an assistant."""

from collections.abc import Collection

import numpy as np

from breathwise.arrays import Floats
from breathwise.models.assistant import Scaling
from breathwise.trainer.knots import TAIL
from breathwise.trainer.missing_codes import usual_values

# Below this share of its mean, a column's deviation is rounding error and the column is constant.
MIN_RELATIVE_DEVIATION = 1e-12


def fit_scaling(rows: Floats, nominal_features: Collection[int], robust: bool = True) -> Scaling:
    """Learn the scaling of an assistant's inputs.

    `robust` clips stray values, so that they neither squeeze the others together nor swamp a network.
    """
    numeric, means, deviations, limits = [], [], [], []
    indicators: list[tuple[int, int | None]] = []
    for column, values in enumerate(rows.T):
        known = values[~np.isnan(values)]
        if len(known) < len(values):
            indicators.append((column, None))
        if column in nominal_features:
            indicators += [(column, int(code)) for code in np.unique(known)]
        elif len(known):
            if robust:
                limits.append(_limits(known))
                known = known.clip(*limits[-1])
            mean, deviation = known.mean(), known.std()
            numeric.append(column)
            means.append(mean)
            deviations.append(deviation if deviation > MIN_RELATIVE_DEVIATION * abs(mean) else 1.0)
    return Scaling(
        numeric=tuple(numeric),
        means=tuple(means),
        deviations=tuple(deviations),
        indicators=tuple(indicators),
        limits=tuple(limits),
    )


def _limits(known: Floats) -> tuple[float, float]:
    """The bulk of the values, and as much again on either side."""
    usual = known[usual_values(known)]
    low, high = np.quantile(usual, TAIL, method="higher"), np.quantile(usual, 1 - TAIL, method="lower")
    if low >= high:  # nearly constant, so the rare values are all that it tells
        low, high = usual.min(), usual.max()
    width = high - low or 1.0
    return float(low - width), float(high + width)
