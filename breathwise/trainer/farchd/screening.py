"""Stage 2: weighted relative accuracy picks a small pool of candidates that covers each class."""

from collections.abc import Iterable

import numpy as np

from breathwise.arrays import Floats, Ints
from breathwise.trainer.farchd.degrees import WORK_PER_CALL, degree_sum, other_sum
from breathwise.trainer.farchd.items import Rules
from breathwise.trainer.farchd.mining import Candidates, Tree, mine
from breathwise.trainer.jit import kernel, subkernel

# A row weighs 1, then 1/2, and nothing once this many rules of the pool cover it.
TIMES_COVERED = 2
# A class with more candidates than this is screened before mining goes on, which bounds the memory.
MAX_CANDIDATES = 500_000
NEGLIGIBLE = 1e-10
NONE_LEFT = -1


def mine_pool(trees: Iterable[Tree], partition: Ints, depth: int) -> Rules:
    """Stages 1 and 2 for every class."""
    pools = [_class_pool(tree, partition, depth) for tree in trees]
    items, confidences, _ = _joined(pools)
    return Rules(items, np.arange(len(pools)).repeat([len(pool.items) for pool in pools]), confidences)


def screen(tree: Tree, candidates: Candidates) -> Candidates:
    """The pool of one class, in the order picked."""
    n_rows = tree.memberships.shape[1]
    weights, ceilings = np.ones(n_rows), candidates.own_sums.copy()
    picks = np.empty(min(len(ceilings), TIMES_COVERED * n_rows), np.intp)
    picks_per_call = max(1, WORK_PER_CALL // max(len(ceilings) * n_rows, 1))
    n_picked = 0
    while n_picked < len(picks):
        n_new = _pick(tree, candidates, weights, ceilings, picks[n_picked : n_picked + picks_per_call])
        n_picked += n_new
        if n_new < picks_per_call:
            break
    picks = picks[:n_picked]
    return Candidates(candidates.items[picks], candidates.confidences[picks], candidates.own_sums[picks])


def _class_pool(tree: Tree, partition: Ints, depth: int) -> Candidates:
    batches: list[Candidates] = []
    for batch in mine(tree, partition, depth):
        if sum(len(earlier.items) for earlier in batches) > MAX_CANDIDATES:
            batches = [screen(tree, _joined(batches))]
        batches.append(batch)
    return screen(tree, _joined(batches))


def _joined(batches: list[Candidates]) -> Candidates:
    if len(batches) == 1:
        return batches[0]
    return Candidates(*(np.concatenate(column) for column in zip(*batches, strict=True)))


@kernel
def _pick(tree: Tree, candidates: Candidates, weights: Floats, ceilings: Floats, picks: Ints) -> int:
    """Fill `picks` until the class is covered or no candidate is left. Returns how many were picked."""
    for n_picked in range(len(picks)):
        best = _best_candidate(tree, candidates, weights, ceilings)
        if best == NONE_LEFT:
            return n_picked
        picks[n_picked] = best
        ceilings[best] = 0
        _discount(tree.memberships, candidates.items[best], weights)
    return len(picks)


@subkernel
def _best_candidate(tree: Tree, candidates: Candidates, weights: Floats, ceilings: Floats) -> int:
    """The earliest candidate with the largest confidence times weighted relative accuracy.

    Weights only fall, so a candidate's last weighted sum over the class is a ceiling on its present one.
    Most candidates could not win even with that sum and no row of another class, and are passed over.
    The class's total weight divides every score alike and is left out.
    """
    prior = (tree.stop - tree.start) / len(weights)
    best, best_score = NONE_LEFT, -np.inf
    if not _any_left(weights[tree.start : tree.stop]):
        return best
    for index in range(len(ceilings)):
        confidence = candidates.confidences[index]
        least_useful = max(best_score, NEGLIGIBLE * (1 - prior))
        if confidence * ceilings[index] * (1 - prior) <= least_useful:
            continue
        items = candidates.items[index, 0], candidates.items[index, 1], candidates.items[index, 2]
        own = ceilings[index] = degree_sum(tree.memberships, items, weights, tree.start, tree.stop)
        if confidence * own * (1 - prior) <= least_useful:
            continue
        other = other_sum(tree.memberships, items, weights, tree.start, tree.stop)
        score = confidence * own * (own / (own + other) - prior)
        if score > best_score:
            best, best_score = index, score
    return best


@subkernel
def _any_left(weights: Floats) -> bool:
    is_left = False
    for row in range(len(weights)):
        is_left |= weights[row] > 0
    return is_left


@subkernel
def _discount(memberships: Floats, items: Ints, weights: Floats) -> None:
    """Lower the weight of every row that the rule touches, whatever its class."""
    first, second, third = memberships[items[0]], memberships[items[1]], memberships[items[2]]
    for row in range(len(weights)):
        is_touched = first[row] * second[row] * third[row] > 0
        weights[row] = max(weights[row] - is_touched / TIMES_COVERED, 0.0)
