"""The CHC loop and its two kinds of chromosome."""

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score

from breathwise.models.rule_table import NO_RULE, RuleTable
from breathwise.trainer.farchd.chc import evolve
from breathwise.trainer.farchd.granularity import GranularitySearch
from breathwise.trainer.farchd.items import Items
from breathwise.trainer.farchd.mining import plant_trees
from breathwise.trainer.farchd.screening import mine_pool
from breathwise.trainer.farchd.tuning import TuningSearch

N_GENES = 20  # four fuzzy features of five levels


def tuning(training, use_kappa=False, n_levels=5, depth=3):
    items = Items(training, np.reshape(n_levels, (1, -1)))
    pool = mine_pool(plant_trees(items, 0.05, 0.8), np.arange(1, len(items.conditions)), depth)
    return TuningSearch(items, pool, 49, 0.15, use_kappa, np.random.default_rng(0))


def granularity(training):
    items = Items(training, np.arange(2, 8)[:, np.newaxis])
    return GranularitySearch(items, plant_trees(items, 0.05, 0.8), 6, 2, np.random.default_rng(0))


def predicted(training, rules):
    return RuleTable(rules, training.ranges, training.class_counts, "sum").decide(training.rows).label


class Plateau:
    """Every chromosome is as fit as the next, and mates are always `distance` apart."""

    first_threshold = 3

    def __init__(self, distance):
        self.distance, self.events = distance, []

    def first_population(self):
        return np.arange(4)[:, np.newaxis]

    def fitness(self, population):
        return np.zeros(len(population))

    def distances(self, couples):
        return np.full(len(couples) // 2, self.distance)

    def cross(self, couples):
        self.events.append("cross")
        return couples + 100

    def is_stalled(self, n_children, n_surviving_children):
        self.events.append((n_children, n_surviving_children))
        return True

    def is_spent(self, threshold):
        return threshold < 0

    def restart(self, best):
        self.events.append(f"restart from {best[0]}")
        return self.first_population()


def test_chc_bars_incest_lets_parents_win_ties_and_restarts():
    search, reports = Plateau(distance=4), []
    assert evolve(search, 15, np.random.default_rng(0), reports.append) == [0]
    assert search.events == [(0, 0), (0, 0), "cross", (4, 0), "cross", (4, 0), "restart from 0"]
    assert reports == [4, 4, 8, 15]


@pytest.mark.parametrize("make_search", [tuning, granularity])
def test_evolution_improves_on_the_first_population(training, make_search):
    search = make_search(training)
    at_first = search.fitness(search.first_population()).max()
    best = evolve(make_search(training), 1500, np.random.default_rng(0), lambda _: None)
    gain = search.fitness(best[np.newaxis])[0] - at_first
    assert gain > 0 if make_search is tuning else gain >= 0


@pytest.mark.parametrize("measure", [accuracy_score, cohen_kappa_score])
def test_tuning_fitness_is_that_of_the_decoded_table(training, measure):
    search = tuning(training, use_kappa=measure is cohen_kappa_score)
    population = search.first_population()[:12]
    population[1, N_GENES + 2 :] = 0
    n_pooled = population.shape[1] - N_GENES
    plain, size_costs = [], []
    for rules in map(search.decode, population):
        labels = predicted(training, rules)
        n_faults = np.sum(labels == NO_RULE) + 3 - len({rule.label for rule in rules})
        plain.append(100 * measure(training.labels, labels) - 5 * n_faults)
        size_costs.append(0.15 * n_pooled / (n_pooled - len(rules) + 1))
    np.testing.assert_allclose(search.fitness(population), np.subtract(plain, size_costs))
    search.restart(population[0])
    np.testing.assert_allclose(search.fitness(population), plain)


def test_tuning_starts_from_the_whole_pool_and_restarts_from_the_best(training):
    search = tuning(training)
    population = search.first_population()
    assert len(population) == 50
    assert population[0].tolist() == [0.5] * N_GENES + [1] * (population.shape[1] - N_GENES)
    assert search.first_threshold == (29 * N_GENES + population.shape[1]) / 4
    assert search.restart(population[7])[0].tolist() == population[7].tolist()


def test_tuning_distance_is_hamming_on_gray_codes(training):
    search = tuning(training)
    couples = search.first_population()
    whole = np.floor(couples[:, :N_GENES] * (2**30 - 1) + 0.5).astype(int)
    gray = whole ^ (whole >> 1)
    bits = couples[:, N_GENES:]
    expected = np.bitwise_count(gray[::2] ^ gray[1::2]).sum(axis=1) + (bits[::2] != bits[1::2]).sum(axis=1)
    np.testing.assert_array_equal(search.distances(couples), expected)


def test_tuning_crossover_blends_genes_and_swaps_half_the_differing_bits(training):
    search = tuning(training)
    couple = search.first_population()[2:4]
    children = search.cross(np.tile(couple, (2000, 1))).reshape(2000, 2, -1)
    genes, bits = np.split(couple, [N_GENES], axis=1)
    reach = abs(genes[0] - genes[1])
    np.testing.assert_allclose(children[..., :N_GENES].min(axis=0), np.maximum(genes - reach, 0), atol=0.01)
    np.testing.assert_allclose(children[..., :N_GENES].max(axis=0), np.minimum(genes + reach, 1), atol=0.01)
    differs, swapped = bits[0] != bits[1], children[..., N_GENES:] != bits
    np.testing.assert_array_equal(swapped[:, 0], swapped[:, 1])
    assert np.all(swapped.sum(axis=2) == differs.sum() // 2)
    share = differs.sum() // 2 / differs.sum()
    np.testing.assert_allclose(swapped[:, 0].mean(axis=0), differs * share, atol=0.05)


def test_granularity_fitness_is_the_kappa_of_the_untuned_pool(training):
    search = granularity(training)
    population = search.first_population()
    assert population[:6].tolist() == [[n_levels] * 6 for n_levels in range(2, 8)]
    for chromosome, fitness in zip(population[:10], search.fitness(population), strict=False):
        fixed = tuning(training, n_levels=chromosome, depth=2)
        labels = predicted(training, fixed.decode(fixed.first_population()[0]))
        assert fitness == pytest.approx(cohen_kappa_score(training.labels, labels))


def test_granularity_operators(training):
    search = granularity(training)
    couples = np.tile([[2] * 6, [7] * 6], (100, 1))
    assert search.distances(couples).tolist() == [30] * 100
    children = search.cross(couples)
    assert {tuple(child) for child in children[::2]} == {(2,) * cut + (7,) * (6 - cut) for cut in range(1, 6)}
    assert np.all(children[::2] + children[1::2] == 9)
    restarted = search.restart(couples[1])
    assert (restarted != 7).sum(axis=1).tolist() == [0] + [2] * 59
    assert set(restarted.flat) == set(range(2, 8))
