"""Rows held out of an inner fit, and what they show about the rules and the assistant."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

from breathwise.arrays import Bools, Floats, Ints
from breathwise.models.manifest import AssistantCheck

N_FOLDS = 3
# Further folds would cost a fit each and change little.
ENOUGH_HELD_OUT_ROWS = 1500
# The assistant must lose by this many standard errors: it helps far more often than not.
HARM_STANDARD_ERRORS = 1.0
# Enough to overrule the priors, which are hopeful, where a few groups show that the rules are only guessing.
MIN_OBSERVATIONS = 50


class HeldOut(NamedTuple):
    """Per held-out row. `rank` is the share of training rows whose gate score is no higher than the row's."""

    weight: Floats
    score: Floats
    rank: Floats
    rules_right: Bools
    assistant_log_odds: Floats
    assistant_right: Bools

    def where(self, chosen: Bools) -> "HeldOut":
        return HeldOut._make(column[chosen] for column in self)


def inner_folds(labels: Ints, groups: NDArray[Any] | None, seed: int) -> list[Bools]:
    """Masks of rows to hold out, each of which leaves every class something to learn from.

    Whole groups are held out where they can be. Where they are too few, stretches of each class are, which
    keeps most overlapping windows together.
    """
    n_classes = len(np.unique(labels))

    def usable(fold_of_row: Ints) -> list[Bools]:
        masks = [fold_of_row == fold for fold in range(N_FOLDS)]
        return [mask for mask in masks if mask.any() and len(np.unique(labels[~mask])) == n_classes]

    if groups is None:
        folds = usable(_stretches(labels, np.random.default_rng(seed).permutation(len(labels))))
    else:
        folds = usable(_whole_groups(labels, groups, seed))
        if not folds or len(np.unique(labels[np.any(folds, axis=0)])) < n_classes:
            folds = usable(_stretches(labels, np.arange(len(labels))))
    n_held_out = np.cumsum([mask.sum() for mask in folds])
    n_needed = np.searchsorted(n_held_out, ENOUGH_HELD_OUT_ROWS) + 1
    # Groups differ from each other, so however many rows they hold, each one counts.
    return folds if groups is not None else folds[:n_needed]


def row_worth(labels: Ints, groups: NDArray[Any] | None) -> float:
    """How much of an observation a row is: a group's rows of one class are alike, and count as one."""
    if groups is None:
        return 1.0
    n_observations = len(set(zip(groups.tolist(), labels.tolist(), strict=True)))
    return min(max(n_observations, MIN_OBSERVATIONS) / len(labels), 1.0)


def training_share(held_out: HeldOut, new_share: float) -> float:
    """The share of training rows to put below the threshold, so that about `new_share` of new rows will be.

    Rules are surer of the rows they learned from. What is left to chance is settled in the rules' favour.
    """
    standard_error = math.sqrt(new_share * (1 - new_share) / len(held_out.rank))
    share = max(new_share - standard_error, 0)
    return min(share, float(np.quantile(held_out.rank, share)))


def check_assistant(unsure: HeldOut) -> AssistantCheck | None:
    """A paired comparison on the rows that the assistant would be given."""
    if not len(unsure.weight):
        return None
    gains = unsure.weight * (unsure.assistant_right.astype(float) - unsure.rules_right)
    return AssistantCheck(
        n_rows=len(gains),
        rules_accuracy=float(np.average(unsure.rules_right, weights=unsure.weight)),
        assistant_accuracy=float(np.average(unsure.assistant_right, weights=unsure.weight)),
        harmful=bool(gains.sum() < -HARM_STANDARD_ERRORS * math.sqrt(gains @ gains)),
    )


def _stretches(labels: Ints, order: Ints) -> Ints:
    """Cut each class, taken in `order`, into one stretch per fold. A class of one row is never held out."""
    fold_of_row = np.full(len(labels), N_FOLDS)
    for label in np.flatnonzero(np.bincount(labels) > 1):
        members = order[labels[order] == label]
        fold_of_row[members] = np.arange(len(members)) * N_FOLDS // len(members)
    return fold_of_row


def _whole_groups(labels: Ints, groups: NDArray[Any], seed: int) -> Ints:
    fold_of_row = np.zeros(len(labels), dtype=int)
    n_folds = min(N_FOLDS, len(np.unique(groups)), np.bincount(labels).max())
    if n_folds > 1:
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class rarer than the folds
            for fold, (_, members) in enumerate(splitter.split(labels, labels, groups)):
                fold_of_row[members] = fold
    return fold_of_row
