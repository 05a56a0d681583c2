"""How well a rule base classifies the training rows under additive inference."""

from typing import NamedTuple

import numpy as np

from breathwise.arrays import Floats, Ints
from breathwise.trainer.farchd.items import Items, RulePool
from breathwise.trainer.jit import kernel, subkernel

# Rows are padded to a multiple of this, so that the vectorised loops leave no remainder.
SIMD_SIZE = 32
NO_CLASS = -1
PADDING = -2


class Scorer(NamedTuple):
    """The training rows in single precision, and room to work in. No item holds on a padding row."""

    offsets: Floats
    labels: Ints
    class_counts: Ints
    votes: Floats
    predicted: Ints


class Score(NamedTuple):
    """How well a rule base does.

    A row on which no rule fires is uncovered, and counts as a prediction that matches no class.
    """

    accuracy: float
    kappa: float
    n_uncovered: int


def make_scorer(items: Items) -> Scorer:
    n_rows = len(items.labels)
    n_padded = -(-n_rows // SIMD_SIZE) * SIMD_SIZE
    offsets = np.full((len(items.conditions), n_padded), np.inf, np.float32)
    for item, row in enumerate(offsets):
        row[:n_rows] = items.offsets(item)
    labels = np.full(n_padded, PADDING, np.int32)
    labels[:n_rows] = items.labels
    class_counts = np.diff(items.class_starts)
    votes = np.empty((len(class_counts), n_padded), np.float32)
    return Scorer(offsets, labels, class_counts, votes, np.empty(n_padded, np.int32))


@kernel
def score(scorer: Scorer, rules: RulePool, selected: Floats, shifts: Floats) -> Score:
    """Score the rules whose `selected` is not zero, with each item's triangle moved by its `shifts` steps."""
    for label in range(len(scorer.votes)):
        for row in range(len(scorer.labels)):
            scorer.votes[label, row] = 0
    for rule in range(len(selected)):
        if selected[rule]:
            votes = scorer.votes[rules.labels[rule]]
            _add_votes(scorer.offsets, rules.items[rule], shifts, rules.weights[rule], votes)
    _elect(scorer.votes, scorer.predicted)
    return _agreement(scorer.labels, scorer.predicted, scorer.class_counts)


@subkernel
def _add_votes(offsets: Floats, items: Ints, shifts: Floats, weight: float, votes: Floats) -> None:
    first, first_shift = offsets[items[0]], np.float32(shifts[items[0]])
    second, second_shift = offsets[items[1]], np.float32(shifts[items[1]])
    third, third_shift = offsets[items[2]], np.float32(shifts[items[2]])
    for row in range(len(votes)):
        votes[row] += (
            np.float32(weight)
            * _triangle(first[row] - first_shift)
            * _triangle(second[row] - second_shift)
            * _triangle(third[row] - third_shift)
        )


@subkernel
def _triangle(offset: np.float32) -> np.float32:
    degree = np.float32(1) - abs(offset)
    return degree if degree > 0 else np.float32(0)


@subkernel
def _elect(votes: Floats, predicted: Ints) -> None:
    """The class with the largest vote, the first on a tie. The first row of `votes` is overwritten."""
    largest = votes[0]
    for row in range(len(predicted)):
        predicted[row] = 0 if largest[row] > 0 else NO_CLASS
    for label in range(1, len(votes)):
        rival = votes[label]
        for row in range(len(predicted)):
            leader, lead, vote = predicted[row], largest[row], rival[row]
            predicted[row] = label if vote > lead else leader
            largest[row] = vote if vote > lead else lead


@subkernel
def _agreement(labels: Ints, predicted: Ints, class_counts: Ints) -> Score:
    n_hits = n_rows = n_covered = by_chance = 0
    for row in range(len(labels)):
        n_hits += labels[row] == predicted[row]
    for label in range(len(class_counts)):
        n_predicted = 0
        for row in range(len(labels)):
            n_predicted += predicted[row] == np.int32(label)
        n_rows += class_counts[label]
        n_covered += n_predicted
        by_chance += n_predicted * class_counts[label]
    kappa = (n_rows * n_hits - by_chance) / (n_rows * n_rows - by_chance)
    return Score(n_hits / n_rows, kappa, n_rows - n_covered)
