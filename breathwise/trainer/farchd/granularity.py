"""Granularity learning: the chromosome that says how many levels each feature gets."""

from collections.abc import Sequence

import numpy as np

from breathwise.arrays import Floats, Ints
from breathwise.trainer.farchd.items import Items
from breathwise.trainer.farchd.mining import Tree
from breathwise.trainer.farchd.scoring import make_scorer, score
from breathwise.trainer.farchd.screening import mine_pool

GRANULARITIES = range(2, 8)
POPULATION_SIZE = 60
EVALUATIONS_PER_FEATURE = 100
SEARCH_DEPTH = 2
RESTART_SHARE = 0.35


class GranularitySearch:
    """A chromosome's fitness is the training kappa of the pool that stages 1 and 2 give for it."""

    def __init__(
        self, items: Items, trees: Sequence[Tree], n_features: int, depth: int, rng: np.random.Generator
    ) -> None:
        self._items, self._trees, self._depth, self._rng = items, trees, depth, rng
        self._n_features = n_features
        self._scorer = make_scorer(items)
        self._no_shifts = np.zeros(len(items.conditions))
        self._kappas: dict[bytes, float] = {}
        self.first_threshold = n_features / 4

    def first_population(self) -> Ints:
        population = self._rng.choice(GRANULARITIES, (POPULATION_SIZE, self._n_features))
        population[: len(GRANULARITIES)] = np.array(GRANULARITIES)[:, np.newaxis]
        return population

    def fitness(self, population: Ints) -> Floats:
        return np.array([self._kappa(level_counts) for level_counts in self._items.level_counts(population)])

    def distances(self, couples: Ints) -> Floats:
        distances: Floats = np.abs(couples[::2] - couples[1::2]).sum(axis=1, dtype=float)
        return distances

    def cross(self, couples: Ints) -> Ints:
        """One-point crossover."""
        cuts = self._rng.integers(1, max(self._n_features, 2), len(couples) // 2).repeat(2)
        mates = couples[np.arange(len(couples)) ^ 1]
        return np.where(np.arange(self._n_features) < cuts[:, np.newaxis], couples, mates)

    def is_stalled(self, n_children: int, n_surviving_children: int) -> bool:
        return n_children == 0

    def is_spent(self, threshold: float) -> bool:
        return threshold <= 0

    def restart(self, best: Ints) -> Ints:
        """Copies of the best, each with a share of its genes changed."""
        shape = POPULATION_SIZE, self._n_features
        n_changed = max(1, round(RESTART_SHARE * self._n_features))
        is_changed = self._rng.random(shape).argsort(axis=1) < n_changed
        is_changed[0] = False
        steps = self._rng.integers(1, len(GRANULARITIES), shape) * is_changed
        population: Ints = (best - GRANULARITIES.start + steps) % len(GRANULARITIES) + GRANULARITIES.start
        return population

    def _kappa(self, level_counts: Ints) -> float:
        key = level_counts.tobytes()
        if key not in self._kappas:
            pool = mine_pool(self._trees, self._items.in_partition(level_counts), self._depth)
            self._kappas[key] = score(self._scorer, pool, np.ones(len(pool.items)), self._no_shifts).kappa
        return self._kappas[key]
