"""Places each feature's terms where its training values lie."""

import numpy as np

from breathwise.arrays import Floats
from breathwise.models.rule_table import Knots
from breathwise.trainer.missing_codes import HUGE, usual_values
from breathwise.trainer.training_set import TrainingSet

N_KNOTS = 9
# The bulk of a column leaves out this share of the rows at each end.
TAIL = 0.01
# Terms reach at most this share of the bulk's width beyond it.
MARGIN = 0.25
SINGLE_PRECISION = 1e-5
# How far the knots lean from quantiles towards even spacing, which keeps some terms for sparse stretches.
EVENNESS = 0.5


def follow_data(
    training: TrainingSet, keep_ranges: bool
) -> tuple[tuple[tuple[float, float], ...], tuple[Knots, ...]]:
    """Each feature's range, narrowed to its outer knots unless it is to be kept, and its knots."""
    ranges, all_knots = [], []
    for values, (low, high), is_nominal in zip(
        training.rows.T, training.ranges, training.is_nominal, strict=True
    ):
        knots = () if is_nominal else place_knots(values.clip(low, high))
        if len(knots) > 1 and not keep_ranges:
            low, high = knots[0], knots[-1]
        needs_none = len(knots) < 2 or knots == tuple(np.linspace(low, high, len(knots)))
        ranges.append((low, high))
        all_knots.append(() if needs_none else knots)
    return tuple(ranges), tuple(all_knots)


def place_knots(values: Floats) -> Knots:
    """Rising values with equally many terms between each two; one or none if that is all there is."""
    distinct, counts = np.unique(values[usual_values(values)], return_counts=True)
    if len(distinct) <= N_KNOTS:
        return tuple(distinct.tolist())
    # A value that most rows share needs one term, not most of them.
    masses = np.minimum(counts, counts.sum() / (N_KNOTS - 1))
    shares = (masses.cumsum() - masses / 2) / masses.sum()
    # The very ends never count as bulk, so that in a small table too one stray value stretches nothing.
    low, high = np.interp([TAIL, 1 - TAIL], shares[1:-1], distinct[1:-1])
    if low == high:
        low, high = distinct[[1, -2]]
    margin = MARGIN * (high - low)
    ends = np.clip(distinct[[0, -1]], low - margin, high + margin)
    grid = np.unique(distinct.clip(*ends))
    places = (1 - EVENNESS) * _from_0_to_1(np.interp(grid, distinct, shares)) + EVENNESS * _from_0_to_1(grid)
    knots = np.interp(np.linspace(0, 1, N_KNOTS), places, grid)
    # Single precision halves the model's rule table, where it is fine enough.
    if np.diff(knots).min() > SINGLE_PRECISION * abs(knots).max() > 1 / HUGE and abs(knots).max() < HUGE:
        knots = knots.astype(np.float32)
    return tuple(np.unique(knots).tolist())


def _from_0_to_1(rising: Floats) -> Floats:
    shares: Floats = (rising - rising[0]) / (rising[-1] - rising[0])
    return shares
