"""Stage 3: the chromosome that selects rules from the pool and moves each triangle sideways."""

import numpy as np

from breathwise.arrays import Floats, Ints
from breathwise.models.rule_table import Rule
from breathwise.trainer.farchd.items import ALWAYS, Items, RulePool
from breathwise.trainer.farchd.scoring import Scorer, make_scorer, score
from breathwise.trainer.jit import kernel, subkernel

BITS_PER_GENE = 30
UNSHIFTED = 0.5
# In points of accuracy or kappa, of which there are 100.
UNCOVERED_ROW_PENALTY = 5.0
RULELESS_CLASS_PENALTY = 5.0


class TuningSearch:
    """The problem that CHC solves in stage 3.

    A chromosome is a gene in [0, 1] for each tunable item, then a 0 or 1 for each rule of the pool.
    """

    def __init__(
        self,
        items: Items,
        pool: RulePool,
        population_size: int,
        size_penalty: float,
        use_kappa: bool,
        rng: np.random.Generator,
    ) -> None:
        self._items, self._pool, self._rng = items, pool, rng
        self._size_penalty, self._use_kappa = float(size_penalty), use_kappa
        self._scorer = make_scorer(items)
        self._tuned = np.flatnonzero(items.is_tunable)
        self._n_genes = len(self._tuned)
        self._shape = population_size + population_size % 2, self._n_genes + len(pool.items)
        self.first_threshold = (BITS_PER_GENE * self._n_genes + len(pool.items)) / 4

    def first_population(self) -> Floats:
        whole_pool = np.ones(self._shape[1])
        whole_pool[: self._n_genes] = UNSHIFTED
        return self._random_beside(whole_pool)

    def fitness(self, population: Floats) -> Floats:
        fitness, shifts = np.empty(len(population)), np.zeros(len(self._items.conditions))
        goal = self._use_kappa, self._size_penalty
        _evaluate(self._scorer, self._pool, self._tuned, goal, population, shifts, fitness)
        return fitness

    def distances(self, couples: Floats) -> Floats:
        distances = np.empty(len(couples) // 2)
        _measure_couples(couples, self._n_genes, distances)
        return distances

    def cross(self, couples: Floats) -> Floats:
        children = self._rng.random(couples.shape)
        _cross_couples(couples, self._n_genes, children)
        return children

    def is_stalled(self, n_children: int, n_surviving_children: int) -> bool:
        return n_surviving_children == 0

    def is_spent(self, threshold: float) -> bool:
        return threshold < 0

    def restart(self, best: Floats) -> Floats:
        """As in the authors' program, the first restart ends the penalty on size."""
        self._size_penalty = 0.0
        return self._random_beside(best)

    def decode(self, chromosome: Floats) -> tuple[Rule, ...]:
        conditions = list(self._items.conditions)
        for item, gene in zip(self._tuned, chromosome.tolist(), strict=False):
            conditions[item] = conditions[item]._replace(shift=gene - UNSHIFTED)
        selected = (column[chromosome[self._n_genes :] > 0].tolist() for column in self._pool)
        return tuple(
            Rule(tuple(conditions[item] for item in items if item != ALWAYS), label, weight)
            for items, label, weight in zip(*selected, strict=True)
        )

    def _random_beside(self, chromosome: Floats) -> Floats:
        population = self._rng.random(self._shape)
        population[:, self._n_genes :] = population[:, self._n_genes :].round()
        population[0] = chromosome
        return population


@kernel
def _evaluate(
    scorer: Scorer,
    pool: RulePool,
    tuned: Ints,
    goal: tuple[bool, float],
    population: Floats,
    shifts: Floats,
    fitness: Floats,
) -> None:
    use_kappa, size_penalty = goal
    for index in range(len(population)):
        for gene in range(len(tuned)):
            shifts[tuned[gene]] = population[index, gene] - UNSHIFTED
        selected = population[index, len(tuned) :]
        accuracy, kappa, n_uncovered = score(scorer, pool, selected, shifts)
        n_rules, n_classes_served = _count_selected(pool.labels, selected)
        fitness[index] = (
            100 * (kappa if use_kappa else accuracy)
            - size_penalty * len(selected) / (len(selected) - n_rules + 1)
            - UNCOVERED_ROW_PENALTY * n_uncovered
            - RULELESS_CLASS_PENALTY * (len(scorer.class_counts) - n_classes_served)
        )


@subkernel
def _count_selected(labels: Ints, selected: Floats) -> tuple[int, int]:
    """How many rules are selected, and of how many classes. The pool is sorted by class."""
    n_rules = n_classes = 0
    previous_label = -1
    for rule in range(len(selected)):
        if selected[rule]:
            n_rules += 1
            n_classes += labels[rule] != previous_label
            previous_label = labels[rule]
    return n_rules, n_classes


@kernel
def _measure_couples(couples: Floats, n_genes: int, distances: Floats) -> None:
    """Hamming distances, with the genes in Gray code."""
    for couple in range(len(distances)):
        mother, father = couples[2 * couple], couples[2 * couple + 1]
        distance = _count_differences(mother[n_genes:], father[n_genes:])
        for gene in range(n_genes):
            distance += _count_bits(_gray_code(mother[gene]) ^ _gray_code(father[gene]))
        distances[couple] = distance


@subkernel
def _gray_code(gene: float) -> int:
    whole = int(gene * (2**BITS_PER_GENE - 1) + 0.5)
    return whole ^ (whole >> 1)


@subkernel
def _count_bits(bits: int) -> int:
    """The compiler turns this loop into one instruction."""
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@subkernel
def _count_differences(mother: Floats, father: Floats) -> int:
    count = 0
    for place in range(len(mother)):
        count += mother[place] != father[place]
    return count


@kernel
def _cross_couples(couples: Floats, n_genes: int, children: Floats) -> None:
    """`children` comes in holding uniform random numbers, each of which is used where it stands."""
    for first in range(0, len(couples), 2):
        mother, father = couples[first], couples[first + 1]
        daughter, son = children[first], children[first + 1]
        _blend(mother, father, daughter[:n_genes])
        _blend(father, mother, son[:n_genes])
        _swap_half(mother[n_genes:], father[n_genes:], daughter[n_genes:], son[n_genes:])


@subkernel
def _blend(parent: Floats, mate: Floats, child: Floats) -> None:
    """Parent-centred BLX: a gene lands as far to either side of its parent's as the mate's is from that."""
    for gene in range(len(child)):
        reach = abs(parent[gene] - mate[gene])
        low, high = max(parent[gene] - reach, 0.0), min(parent[gene] + reach, 1.0)
        child[gene] = low + child[gene] * (high - low)


@subkernel
def _swap_half(mother: Floats, father: Floats, daughter: Floats, son: Floats) -> None:
    """HUX: swap half of the differing bits, every choice of them being equally likely."""
    n_differing = _count_differences(mother, father)
    n_to_swap = n_differing // 2
    for place in range(len(mother)):
        differs = mother[place] != father[place]
        swaps = differs & (daughter[place] * n_differing < n_to_swap)
        daughter[place] = father[place] if swaps else mother[place]
        son[place] = mother[place] if swaps else father[place]
        n_differing -= differs
        n_to_swap -= swaps
