"""Adjusts evolved rules by gradient descent: each rule's weight, and the position of each term.

Evolution picks terms from a fixed grid, and weighs a rule without regard to its competitors. Here a term
moves by at most half a step, and by the same amount in every rule, so that a word keeps one meaning.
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
# Every class has the say of this much firing, so that firing less counts as not firing.
FAINT_FIRING = 0.01
# The loss is 1 - (the right class's share of the say) ** ROBUSTNESS, so hopeless rows pull little.
ROBUSTNESS = 0.8
# Each parameter is drawn back to its evolved value with the force of this many rows.
PRIOR_ROWS = 3.0
MAX_SHIFT = 0.5
SHIFTS_PER_STEP = 16
# Stands in for zero in logarithms and divisions, and keeps float32 clear of slow subnormal numbers.
TINY = 1e-5


class SmoothRules:
    """A table's loss as a function of one vector: its terms' shifts, then its rules' log weights."""

    def __init__(self, table: RuleTable, training: TrainingSet) -> None:
        self._table = table
        self._training = training
        self._terms = sorted({term for rule in table.rules for term in rule.conditions})
        asks = [[term in rule.conditions for rule in table.rules] for term in self._terms]
        self._asks = np.array(asks, dtype=np.float32)
        self._is_own = np.arange(training.n_classes)[:, np.newaxis] == [rule.label for rule in table.rules]
        self._features, self._levels, n_levels = np.array([term[:3] for term in self._terms]).T
        self._n_steps = (n_levels - 1).astype(np.float32)
        lows, highs = np.array(table.ranges).T
        widths = np.where(highs > lows, highs - lows, 1)
        # A missing value is put where no term reaches.
        self._unit_rows = np.nan_to_num((training.rows.clip(lows, highs) - lows) / widths, nan=-2).astype(
            np.float32
        )
        self.max_shifts = np.where(training.is_nominal[self._features], 0, MAX_SHIFT)
        self.evolved = np.append(np.zeros(len(self._terms)), np.log([rule.weight for rule in table.rules]))

    def gradient(self, parameters: Floats, batch: Ints) -> Floats:
        """Of the mean loss over the rows that `batch` names."""
        shifts, log_weights = parameters[: len(self._terms)], parameters[len(self._terms) :]
        offsets = self._unit_rows[batch].take(self._features, axis=1) * self._n_steps
        offsets -= (self._levels + shifts).astype(np.float32)
        memberships = np.maximum(1 - np.abs(offsets), TINY)
        log_firing = np.log(memberships) @ self._asks + log_weights.astype(np.float32)
        say = np.exp(SHARPNESS * np.maximum(log_firing, np.float32(np.log(TINY))))
        own_say = say * self._is_own[self._training.labels[batch]]
        own = own_say.sum(axis=1, keepdims=True) + FAINT_FIRING**SHARPNESS
        overall = say.sum(axis=1, keepdims=True) + self._training.n_classes * FAINT_FIRING**SHARPNESS
        by_log_firing = (own / overall) ** ROBUSTNESS * (say / overall - own_say / own)
        by_shift = (by_log_firing @ self._asks.T) / np.copysign(memberships, offsets)
        summed: Floats = np.append(by_shift.sum(axis=0), by_log_firing.sum(axis=0))
        return summed * (SHARPNESS * ROBUSTNESS / len(batch))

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
    """Adam on batches drawn by `row_weights`, at a rate that falls to zero."""
    if not table.rules:
        return table
    smooth = SmoothRules(table, training)
    parameters = smooth.evolved.copy()
    shifts = parameters[: len(smooth.max_shifts)]
    mean, mean_square = np.zeros((2, len(parameters)))
    chances = row_weights / row_weights.sum()
    batches = np.random.default_rng(0).choice(len(chances), (N_STEPS, BATCH_ROWS), p=chances)
    for step, batch in enumerate(batches):
        gradient = smooth.gradient(parameters, batch) + PRIOR_ROWS / len(chances) * (
            parameters - smooth.evolved
        )
        mean += (1 - MOMENTUM) * (gradient - mean)
        mean_square += (1 - SCALE_MEMORY) * (gradient**2 - mean_square)
        parameters -= LEARNING_RATE * (1 - step / N_STEPS) * mean / (np.sqrt(mean_square) + TINY)
        shifts.clip(-smooth.max_shifts, smooth.max_shifts, out=shifts)
    return smooth.table(parameters)
