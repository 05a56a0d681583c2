"""Eshelman's CHC: elitist survival, no mutation, no mating of near relatives, and restarts."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from breathwise.arrays import Floats

# One chromosome a row. In a population of couples, rows 0 and 1 are mates, then rows 2 and 3, and so on.
Population = NDArray[Any]


class Search(Protocol):
    """What CHC needs to know about a kind of chromosome."""

    first_threshold: float

    def first_population(self) -> Population:
        """An even number of chromosomes."""

    def fitness(self, population: Population) -> Floats:
        """Larger is better."""

    def distances(self, couples: Population) -> Floats:
        """How far apart the mates of each couple are."""

    def cross(self, couples: Population) -> Population:
        """Two children for each couple."""

    def is_stalled(self, n_children: int, n_surviving_children: int) -> bool:
        """Whether such a generation lowers the threshold. One without children must."""

    def is_spent(self, threshold: float) -> bool:
        """Whether the threshold has fallen far enough for a restart."""

    def restart(self, best: Population) -> Population:
        """A new population that holds the chromosome `best`."""


def evolve(
    search: Search, n_evaluations: int, rng: np.random.Generator, report: Callable[[int], object]
) -> Population:
    """The best chromosome after the generation that uses up the evaluations, whose count `report` is told."""
    population = search.first_population()
    fitness = search.fitness(population)
    size = n_done = len(population)
    threshold = search.first_threshold
    while n_done < n_evaluations:
        couples = population[rng.permutation(size)]
        couples = couples[(search.distances(couples) > 2 * threshold).repeat(2)]
        n_surviving_children = 0
        if len(couples):
            children = search.cross(couples)
            fitness = np.concatenate([fitness, search.fitness(children)])
            # The stable sort lets parents win ties.
            survivors = (-fitness).argsort(kind="stable")[:size]
            population, fitness = np.concatenate([population, children])[survivors], fitness[survivors]
            n_surviving_children = int(np.count_nonzero(survivors >= size))
            n_done += len(children)
        if search.is_stalled(len(couples), n_surviving_children):
            threshold -= 1
        if search.is_spent(threshold):
            population = search.restart(population[fitness.argmax()])
            fitness = search.fitness(population)
            threshold = search.first_threshold
            n_done += size
        report(min(n_done, n_evaluations))
    best: Population = population[fitness.argmax()]
    return best
