"""Learns from the training rows how to present features to an assistant."""

from collections.abc import Collection

import numpy as np

from breathwise.arrays import Floats
from breathwise.models.scaling import Scaling

# Below this share of its mean, a column's deviation is rounding error and the column is constant.
MIN_RELATIVE_DEVIATION = 1e-12


def fit_scaling(rows: Floats, nominal_features: Collection[int]) -> Scaling:
    numeric, means, deviations = [], [], []
    indicators: list[tuple[int, int | None]] = []
    for column, values in enumerate(rows.T):
        known = values[~np.isnan(values)]
        if len(known) < len(values):
            indicators.append((column, None))
        if column in nominal_features:
            indicators += [(column, int(code)) for code in np.unique(known)]
        elif len(known):
            mean, deviation = known.mean(), known.std()
            numeric.append(column)
            means.append(mean)
            deviations.append(deviation if deviation > MIN_RELATIVE_DEVIATION * abs(mean) else 1.0)
    return Scaling(
        numeric=tuple(numeric), means=tuple(means), deviations=tuple(deviations), indicators=tuple(indicators)
    )
