"""Adjusts evolved rules by gradient descent: each rule's weight, and the position of each term.

Evolution picks terms from a fixed grid, and weighs a rule without regard to its competitors. Here a term moves
by at most half a step, and by the same amount in every rule, so that a word keeps one meaning.
"""

from dataclasses import replace

import numpy as np

from breathwise.arrays import Floats, Ints
from breathwise.models.rule_table import RuleTable
from breathwise.trainer.rule_classifier import TrainingSet

N_STEPS = 300
BATCH_ROWS = 256
LEARNING_RATE = 0.03
MOMENTUM = 0.9
SCALE_MEMORY = 0.99
# A rule's say in a row is its firing to this power: a smooth stand-in for "the winner takes all".
SHARPNESS = 4
# Each class fires this much for every row, so that firing less counts as not firing.
FLOOR = 0.01
# The loss is 1 - chance ** ROBUSTNESS: near 0 that is cross-entropy; at 1, hopeless rows are ignored.
ROBUSTNESS = 0.8
# Pulls each parameter toward its evolved value, with the force of this many rows.
PRIOR_ROWS = 3.0
MAX_SHIFT = 0.5
SHIFTS_PER_STEP = 16
TINY = 1e-9


class SmoothRules:
    """A table as a differentiable function of one vector: its terms' shifts, then its rules' log weights."""

    def __init__(self, table: RuleTable, training: TrainingSet) -> None:
        self._table = table
        self._n_classes = training.n_classes
        self._terms = sorted({term for rule in table.rules for term in rule.conditions})
        self._asks = np.array(
            [[term in rule.conditions for term in self._terms] for rule in table.rules], float
        )
        self._labels = np.array([rule.label for rule in table.rules])
        self._features, self._levels, n_levels = np.array([term[:3] for term in self._terms]).T
        self._lows, self._highs = np.array(table.ranges)[self._features].T
        self._steps_per_unit = (n_levels - 1) / np.where(
            self._highs > self._lows, self._highs - self._lows, 1
        )
        self.max_shifts = np.where(training.is_nominal[self._features], 0, MAX_SHIFT)
        self.evolved = np.concatenate(
            [np.zeros(len(self._terms)), np.log([rule.weight for rule in table.rules])]
        )

    def gradient(self, parameters: Floats, rows: Floats, labels: Ints) -> Floats:
        """Of the mean loss over the rows."""
        shifts, log_weights = parameters[: len(self._terms)], parameters[len(self._terms) :]
        steps = (rows[:, self._features].clip(self._lows, self._highs) - self._lows) * self._steps_per_unit
        offsets = steps - (self._levels + shifts)
        memberships = np.fmax(1 - np.abs(offsets), TINY)
        say = np.exp(SHARPNESS * (np.log(memberships) @ self._asks.T + log_weights))
        own_say = say * (self._labels == labels[:, np.newaxis])
        own = own_say.sum(axis=1, keepdims=True) + FLOOR**SHARPNESS
        overall = say.sum(axis=1, keepdims=True) + self._n_classes * FLOOR**SHARPNESS
        by_log_firing = (own / overall) ** ROBUSTNESS * (say / overall - own_say / own)
        by_shift = (by_log_firing @ self._asks) * np.copysign(1 / memberships, offsets)
        return np.concatenate([by_shift.mean(axis=0), by_log_firing.mean(axis=0)]) * SHARPNESS * ROBUSTNESS

    def table(self, parameters: Floats) -> RuleTable:
        shifts, log_weights = parameters[: len(self._terms)], parameters[len(self._terms) :]
        moved = {
            term: term._replace(shift=round(shift * SHIFTS_PER_STEP) / SHIFTS_PER_STEP)
            for term, shift in zip(self._terms, shifts.tolist(), strict=True)
        }
        weights = np.exp(log_weights - log_weights.max()).tolist()
        rules = (
            rule._replace(conditions=tuple(moved[term] for term in rule.conditions), weight=weight)
            for rule, weight in zip(self._table.rules, weights, strict=True)
        )
        return replace(self._table, rules=tuple(rules))


def tune(table: RuleTable, training: TrainingSet, row_weights: Floats) -> RuleTable:
    """Adam on random batches, at a rate that falls to zero."""
    if not table.rules:
        return table
    smooth = SmoothRules(table, training)
    parameters = smooth.evolved.copy()
    shifts = parameters[: len(smooth.max_shifts)]
    mean, mean_square = np.zeros((2, len(parameters)))
    random = np.random.default_rng(0)
    batches = random.choice(len(row_weights), (N_STEPS, BATCH_ROWS), p=row_weights / row_weights.sum())
    for step, batch in enumerate(batches):
        gradient = smooth.gradient(parameters, training.rows[batch], training.labels[batch])
        gradient += PRIOR_ROWS / len(row_weights) * (parameters - smooth.evolved)
        mean += (1 - MOMENTUM) * (gradient - mean)
        mean_square += (1 - SCALE_MEMORY) * (gradient**2 - mean_square)
        parameters -= LEARNING_RATE * (1 - step / N_STEPS) * mean / (np.sqrt(mean_square) + TINY)
        shifts.clip(-smooth.max_shifts, smooth.max_shifts, out=shifts)
    return smooth.table(parameters)
