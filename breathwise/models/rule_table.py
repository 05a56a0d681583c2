"""The one form that every learner's rules take, and inference on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from breathwise.arrays import Floats, Ints

NO_RULE = -1
MAX_LEVELS = 255
# Rows are judged in batches of about this many array cells, which bounds the memory.
BATCH_CELLS = 1 << 20
BATCH_ROWS = 1024
MAX_KNOTS = 33

# Where along its range a feature's terms lie.
Knots = tuple[float, ...]


class Condition(NamedTuple):
    """One fuzzy term of a rule.

    `feature` lies in triangle `level` of `n_levels` that evenly span its range, moved by `shift` steps.

    With a `plateau` it goes on holding fully for that many steps above its peak. A nominal feature is coded 0
    to n_levels - 1, so its triangles hold for exactly one value each.
    """

    feature: int
    level: int
    n_levels: int
    shift: float = 0.0
    plateau: float = 0.0

    @property
    def n_steps(self) -> int:
        return max(self.n_levels - 1, 1)

    @property
    def start(self) -> float:
        """The step from which it holds fully."""
        return self.level + self.shift

    @property
    def end(self) -> float:
        return self.start + self.plateau

    @property
    def is_everywhere(self) -> bool:
        """Whether it holds more than half throughout the range."""
        return self.start < 0.5 and self.end > self.n_steps - 0.5

    def holding(self, start: float, end: float) -> Condition:
        """The term of the same partition that holds fully between two steps, which may be infinite."""
        start, end = max(start, min(end, 0), -1), min(end, max(start, self.n_steps), self.n_steps + 1)
        level = min(max(round(start), 0), self.n_levels - 1)
        return Condition(self.feature, level, self.n_levels, float(start - level), float(max(end - start, 0)))

    def holds(self, shares: Floats) -> Floats:
        """How far the term holds at these shares of its feature's range."""
        return _membership(shares * self.n_steps, self.start, self.end)


def _membership(steps: Floats, starts: Floats | float, ends: Floats | float) -> Floats:
    membership: Floats = np.fmax(1 - np.abs(steps - np.minimum(np.maximum(steps, starts), ends)), 0)
    return membership


class Rule(NamedTuple):
    """Speaks for class `label`: against class `rival` in a one-vs-one table, else against all."""

    conditions: tuple[Condition, ...]
    label: int
    weight: float
    rival: int | None = None


class Verdicts(NamedTuple):
    """Per row: the class, the rule that gives the reason, and the votes of that class and its closest rival.

    Where no rule fires, `label` and `rule` are NO_RULE and both votes are zero.
    """

    label: Ints
    rule: Ints
    strength: Floats
    rival_strength: Floats


class RowVerdict(NamedTuple):
    """One row of `Verdicts`, in plain numbers."""

    label: int
    rule: int
    strength: float
    rival_strength: float


@dataclass(frozen=True)
class RuleTable:
    """Fuzzy rules over features that are clipped to `ranges`. No condition holds on a missing value (NaN).

    A class's vote is its strongest rule (`winner`) or the sum of its rules (`sum`). Where rules name rivals,
    each pair of classes votes apart and the least dominated class wins, the larger `class_counts` on a tie.
    `nominal` features are not clipped, so that a code that training never saw matches no condition.
    `knots` is empty, or has each feature's; see `Straightener`.
    """

    rules: tuple[Rule, ...]
    ranges: tuple[tuple[float, float], ...]
    class_counts: tuple[int, ...]
    combine: Literal["winner", "sum"]
    nominal: frozenset[int] = frozenset()
    knots: tuple[Knots, ...] = ()

    @cached_property
    def is_pairwise(self) -> bool:
        return any(rule.rival is not None for rule in self.rules)

    @cached_property
    def arrays(self) -> RuleArrays:
        return RuleArrays(self)

    def shares(self, rows: Floats) -> Floats:
        """How far along its feature's terms each value lies, from 0 to 1."""
        lows, highs = np.array(self.ranges).T
        shares: Floats = (
            Straightener(self.ranges, self.knots)(rows).clip(lows, highs).astype(float, copy=False)
        )
        shares -= lows
        shares /= np.where(highs > lows, highs - lows, 1)
        return shares

    def value_at(self, feature: int, share: float) -> float:
        """The reverse of `shares`."""
        knots = (self.knots and self.knots[feature]) or self.ranges[feature]
        return float(np.interp(share, np.linspace(0, 1, len(knots)), knots))

    def degrees(self, row: Floats, rule_index: int) -> Floats:
        """How far each condition of one rule holds for one row."""
        terms = self.arrays.rule_terms[: len(self.rules[rule_index].conditions), rule_index]
        degrees: Floats = self.arrays.memberships(row)[terms]
        return degrees

    def firing(self, rows: Floats) -> Floats:
        """Each rule's degree times its weight, as rows by rules."""
        arrays = self.arrays
        firing: Floats = arrays.memberships(rows)[:, arrays.rule_terms].prod(axis=1) * arrays.weights
        return firing

    def decide(self, rows: Floats) -> Verdicts:
        if not self.rules:
            nothing = np.full(len(rows), NO_RULE)
            return Verdicts(nothing, nothing.copy(), np.zeros(len(rows)), np.zeros(len(rows)))
        parts = map(self._decide_batch, self._batches(rows))
        return Verdicts(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def class_votes(self, rows: Floats) -> Floats:
        """The votes, as rows by classes. In a one-vs-one table, those against all rivals together."""
        n_classes = len(self.class_counts)
        if not self.rules:
            return np.zeros((len(rows), n_classes))
        tallies = (self.arrays.tally(self.firing(batch)) for batch in self._batches(rows))
        n_rivals = n_classes if self.is_pairwise else 1
        return np.concatenate([votes.reshape(-1, n_classes, n_rivals).sum(axis=2) for votes in tallies])

    def decide_one(self, row: Floats) -> RowVerdict:
        """As `decide`, with far fewer calls into NumPy, whose overhead is most of the cost of one row."""
        if self.is_pairwise or not self.rules:
            return RowVerdict._make(column.item() for column in self.decide(row[np.newaxis]))
        arrays = self.arrays
        firing = np.multiply.reduce(arrays.memberships(row).take(arrays.rule_terms)) * arrays.weights
        firing = firing.take(arrays.by_ballot)
        votes = arrays.combine.reduceat(firing, arrays.ballot_starts).tolist()
        *_, rival_strength, strength = sorted([0.0, *votes])
        if strength == 0:
            return RowVerdict(NO_RULE, NO_RULE, 0.0, 0.0)
        start, end = arrays.ballot_spans[votes.index(strength)]
        rule = arrays.by_ballot.item(start + firing[start:end].argmax())
        return RowVerdict(self.rules[rule].label, rule, strength, rival_strength)

    def _batches(self, rows: Floats) -> list[Floats]:
        cells_per_row = self.arrays.rule_terms.size + self.arrays.n_ballots + sum(map(len, self.knots))
        size = max(1, BATCH_CELLS // cells_per_row)
        return [rows[start : start + size] for start in range(0, max(len(rows), 1), size)]

    def _decide_batch(self, rows: Floats) -> Verdicts:
        arrays = self.arrays
        firing = self.firing(rows)
        votes = arrays.tally(firing)
        if self.is_pairwise:
            label, ballot, rival_strength = _least_dominated(votes, np.array(self.class_counts))
        else:
            label = ballot = votes.argmax(axis=1)
            rival_strength = np.sort(votes, axis=1)[:, -2]
        strength = votes[np.arange(len(rows)), ballot]
        rule = (firing * (arrays.ballots == ballot[:, np.newaxis])).argmax(axis=1)
        fired = strength > 0
        return Verdicts(
            np.where(fired, label, NO_RULE), np.where(fired, rule, NO_RULE), strength, rival_strength * fired
        )


def _least_dominated(votes: Floats, class_counts: Ints) -> tuple[Ints, Ints, Floats]:
    """The winning class, its ballot against its closest rival, and that rival's vote."""
    n_classes = len(class_counts)
    each_row = np.arange(len(votes))
    won = votes.reshape(-1, n_classes, n_classes)
    lost = won.transpose(0, 2, 1)
    lead = (won - lost) / np.maximum(won + lost, np.finfo(float).tiny)
    # A class that no rule spoke for is dominated by nobody, yet there would be no reason to give for it.
    standing = np.where(won.any(axis=2), lead.min(axis=2), -np.inf)
    by_size = np.argsort(-class_counts, kind="stable")
    label = by_size[standing[:, by_size].argmax(axis=1)]
    rival = np.where(won[each_row, label] > 0, lead[each_row, label], np.inf).argmin(axis=1)
    return label, label * n_classes + rival, lost[each_row, label, rival]


class Straightener:
    """Stretches each feature between its knots until they span its range evenly, as the terms do.

    A value beyond the outer knots goes to the end of the range. A feature without knots stays as it is.
    """

    def __init__(self, ranges: Sequence[tuple[float, float]], knots: Sequence[Knots]) -> None:
        self.features = np.flatnonzero([len(each) for each in knots])
        knots = [each for each in knots if each]
        self.lows, highs = np.array(ranges).reshape(-1, 2)[self.features].T
        n_gaps = np.array([len(each) - 1 for each in knots], dtype=np.intp)
        self.steps = (highs - self.lows) / n_gaps
        # Shorter lists are padded with gaps of no width, which add nothing.
        padded = np.empty((n_gaps.max(initial=0) + 1, len(self.features)))
        for column, each in zip(padded.T, knots, strict=True):
            column[:] = each[-1]
            column[: len(each)] = each
        self.starts, self.ends = padded[:-1], padded[1:]
        self.widths = np.where(self.ends > self.starts, self.ends - self.starts, 1.0)

    def __call__(self, rows: Floats) -> Floats:
        """Straighten one row, or each row of a matrix."""
        if not len(self.features):
            return rows
        straight = rows.astype(float, order="C")
        matrix = straight.reshape(-1, rows.shape[-1])
        for first in range(0, len(matrix), BATCH_ROWS):
            batch = matrix[first : first + BATCH_ROWS]
            values = batch.take(self.features, axis=1)[:, np.newaxis]
            passed = (np.minimum(np.maximum(values, self.starts), self.ends) - self.starts) / self.widths
            batch[:, self.features] = self.lows + np.add.reduce(passed, axis=1) * self.steps
        return straight


class RuleArrays:
    """A table laid out for NumPy. A ballot is what rules vote on: a class, or an ordered pair of classes."""

    def __init__(self, table: RuleTable) -> None:
        terms = sorted({condition for rule in table.rules for condition in rule.conditions})
        self.features = np.array([term.feature for term in terms], dtype=np.intp)
        self.lows, highs = np.array(table.ranges, dtype=float).reshape(-1, 2)[self.features].T
        self.widths = np.where(highs > self.lows, highs - self.lows, 1.0)
        # A whole step beyond its codes, every triangle of a nominal feature has fallen to zero.
        margins = np.array([term.feature in table.nominal for term in terms], dtype=float)
        self.floors, self.ceilings = self.lows - margins, highs + margins
        self.n_steps = np.maximum([term.n_levels - 1 for term in terms], margins)
        self.starts, self.ends = np.array([(term.start, term.end) for term in terms]).reshape(-1, 2).T
        in_use = {term.feature for term in terms}
        knots = [each if feature in in_use else () for feature, each in enumerate(table.knots)]
        self.straighten = Straightener(table.ranges, knots)

        # Short rules are padded with one more term, which always holds.
        index_of = {term: index for index, term in enumerate(terms)}
        longest = max((len(rule.conditions) for rule in table.rules), default=0)
        self.rule_terms = np.full((max(longest, 1), len(table.rules)), len(terms))
        for index, rule in enumerate(table.rules):
            self.rule_terms[: len(rule.conditions), index] = [index_of[term] for term in rule.conditions]
        self.weights = np.array([rule.weight for rule in table.rules])

        n_classes = max(len(table.class_counts), 2)
        self.n_ballots = n_classes**2 if table.is_pairwise else n_classes
        self.ballots = np.array(
            [
                rule.label if rule.rival is None else rule.label * n_classes + rule.rival
                for rule in table.rules
            ]
        )
        self.by_ballot = np.argsort(self.ballots, kind="stable")
        self.used_ballots, self.ballot_starts = np.unique(self.ballots[self.by_ballot], return_index=True)
        self.ballot_spans = list(pairwise([*self.ballot_starts.tolist(), len(table.rules)]))
        self.combine = np.maximum if table.combine == "winner" else np.add

    def memberships(self, rows: Floats) -> Floats:
        """Every term's degree, for one row or for each row of a matrix."""
        values = self.straighten(rows).take(self.features, axis=-1)
        clipped = np.minimum(np.maximum(values, self.floors), self.ceilings)
        # Multiplying before dividing keeps whole-number codes exactly on their peaks.
        steps = (clipped - self.lows) * self.n_steps / self.widths
        memberships = np.empty((*rows.shape[:-1], len(self.features) + 1))
        memberships[..., -1] = 1.0
        memberships[..., :-1] = _membership(steps, self.starts, self.ends)
        return memberships

    def tally(self, firing: Floats) -> Floats:
        votes = np.zeros((len(firing), self.n_ballots))
        votes[:, self.used_ballots] = self.combine.reduceat(
            firing[:, self.by_ballot], self.ballot_starts, axis=1
        )
        return votes
