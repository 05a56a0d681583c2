"""Scores of one method's answers. Classes are coded from 0, and a rejection counts as an error."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from scipy import stats

from breathwise.arrays import Bools, Floats, Ints

REJECT = -1
INTERVAL_LEVEL = 0.95
SIGNIFICANCE = 0.05
# From this many groups on, their spread can be trusted to say how many trials they are worth.
MANY_GROUPS = 10


@dataclass(frozen=True, eq=False)
class Confusion:
    """A confusion matrix.

    `counts` has a row per true class, a column per answer, and a last column for rejections.
    """

    counts: Ints

    @classmethod
    def of(cls, truth: Ints, answers: Ints, n_classes: int) -> "Confusion":
        counts = np.zeros((n_classes, n_classes + 1), dtype=int)
        np.add.at(counts, (truth, np.where(answers == REJECT, n_classes, answers)), 1)
        return cls(counts)

    @property
    def sizes(self) -> Ints:
        sizes: Ints = self.counts.sum(axis=1)
        return sizes

    @property
    def n_rejected(self) -> int:
        return int(self.counts[:, -1].sum())

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur."""
        occurs = self.sizes > 0
        return float(np.mean(self.counts.diagonal()[occurs] / self.sizes[occurs]))

    @property
    def kappa(self) -> float:
        by_chance = float(self.sizes @ self._times_answered) / float(self.counts.sum()) ** 2
        return (self.accuracy - by_chance) / (1 - by_chance) if by_chance < 1 else 0.0

    @property
    def f_measures(self) -> Floats:
        f_measures: Floats = 2 * self.counts.diagonal() / np.maximum(self.sizes + self._times_answered, 1)
        return f_measures

    @property
    def _times_answered(self) -> Ints:
        times: Ints = self.counts[:, :-1].sum(axis=0)
        return times


def balanced_interval(truth: Ints, is_right: Bools, units: Ints, spans: Ints | None) -> tuple[float, float]:
    """Clopper and Pearson's interval for balanced accuracy, at an effective number of trials.

    Windows of one span are nearly the same trial, so there are never more trials than spans. There are fewer
    where the held-out units disagree (Korn and Graubard's design effect), down to one per unit and class.
    A table's groups have no known `spans`, and count for more than that only if they are many.
    """
    _, truth, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    weights = 1 / (len(sizes) * sizes[truth])
    recalls = np.bincount(truth, is_right) / sizes
    score = float(recalls.mean())
    deviations = np.bincount(np.unique(units, return_inverse=True)[1], weights * (is_right - recalls[truth]))
    variance = float(deviations @ deviations) * len(deviations) / max(len(deviations) - 1, 1)
    if spans is None:
        spread_tells = len(deviations) >= MANY_GROUPS and not np.isclose(variance, 0)
        spans = np.arange(len(truth)) if spread_tells else units
    fewest, most = (_effective_count(weights, cells * len(sizes) + truth) for cells in (units, spans))
    n_trials = most if np.isclose(variance, 0) else min(max(score * (1 - score) / variance, fewest), most)
    n_right, n_wrong, tail = score * n_trials, (1 - score) * n_trials, (1 - INTERVAL_LEVEL) / 2
    return (
        float(stats.beta.ppf(tail, n_right, n_wrong + 1)) if score > 0 else 0.0,
        float(stats.beta.isf(tail, n_right + 1, n_wrong)) if score < 1 else 1.0,
    )


def _effective_count(weights: Floats, cells: Ints) -> float:
    """Kish's count: cells of uneven weight are worth fewer trials than even ones."""
    return float(1 / np.sum(np.bincount(cells, weights) ** 2))


class RankTest(BaseModel):
    """A Mann-Whitney test of two methods.

    `outcome` is 1 where the first method is significantly better, -1 where it is worse, else 0.
    """

    z: float
    p: float
    outcome: int


def mann_whitney(first: Floats, second: Floats) -> RankTest:
    """Compare two methods' accuracies over folds, by the normal approximation with a correction for ties."""
    if np.ptp(np.concatenate([first, second])) == 0:
        return RankTest(z=0.0, p=1.0, outcome=0)
    test = stats.mannwhitneyu(first, second, method="asymptotic", use_continuity=False)
    sign = int(np.sign(test.statistic - len(first) * len(second) / 2))
    p = float(test.pvalue)
    return RankTest(z=sign * float(stats.norm.isf(p / 2)), p=p, outcome=sign if p < SIGNIFICANCE else 0)
