"""Stage 2: weighted relative accuracy picks a small pool of candidates that covers each class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from breathwise.arrays import Floats, Ints
from breathwise.trainer.farchd.degrees import WORK_PER_CALL, ItemSet, degree_sum
from breathwise.trainer.farchd.items import ALWAYS, RulePool
from breathwise.trainer.farchd.mining import Candidates, Report, Tree, mine, unreported
from breathwise.trainer.jit import kernel, subkernel

# The authors' k = 2: a row weighs 1, then 1/2, and nothing once two rules of the pool cover it.
WEIGHT_STEP = 0.5
# A class with more candidates than this is screened before mining goes on, which bounds the memory.
MAX_CANDIDATES = 500_000
NEGLIGIBLE = 1e-10
NONE_LEFT = -1


class _RowsLeft(NamedTuple):
    """The rows that still weigh something: the first `size[0]` columns. Most leave within a few picks."""

    memberships: Floats
    weights: Floats
    size: Ints


def mine_pool(trees: Sequence[Tree], partition: Ints, depth: int, report: Report = unreported) -> RulePool:
    """Stages 1 and 2 for every class."""
    pools: list[Candidates] = []
    for tree in trees:
        pools.append(
            _class_pool(tree, partition, depth, lambda share: report((len(pools) + share) / len(trees)))
        )
    items, confidences, _ = _joined(pools)
    return RulePool(items, np.arange(len(pools)).repeat([len(pool.items) for pool in pools]), confidences)


def screen(tree: Tree, partition: Ints, candidates: Candidates, report: Report = unreported) -> Candidates:
    """The pool of one class, in the order picked."""
    n_rows = tree.memberships.shape[1]
    used = np.concatenate([[ALWAYS], partition])
    places = np.empty(len(tree.memberships), np.intp)
    places[used] = np.arange(len(used))
    own = _all_rows(tree.memberships[used, tree.start : tree.stop])
    others = _all_rows(np.hstack([tree.memberships[used, : tree.start], tree.memberships[used, tree.stop :]]))
    prior = (tree.stop - tree.start) / n_rows
    # The ceilings start as the plain sums, and the items are counted among the `used` ones.
    running = Candidates(places[candidates.items], candidates.confidences, candidates.own_sums.copy())
    picks = np.empty(len(running.items), np.intp)
    picks_per_call = max(1, WORK_PER_CALL // max(len(picks) * n_rows, 1))
    n_picked, n_new = 0, picks_per_call
    while n_new == picks_per_call:
        n_new = _pick(running, own, others, prior, picks[n_picked : n_picked + picks_per_call])
        n_picked += n_new
        report(1 - own.size[0] / (tree.stop - tree.start))
    picks = picks[:n_picked]
    return Candidates(candidates.items[picks], candidates.confidences[picks], candidates.own_sums[picks])


def _class_pool(tree: Tree, partition: Ints, depth: int, report: Report) -> Candidates:
    batches: list[Candidates] = []
    for batch in mine(tree, partition, depth, lambda share: report(share / 2)):
        if sum(len(earlier.items) for earlier in batches) > MAX_CANDIDATES:
            batches = [screen(tree, partition, _joined(batches))]
        batches.append(batch)
    return screen(tree, partition, _joined(batches), lambda share: report((1 + share) / 2))


def _joined(batches: list[Candidates]) -> Candidates:
    if len(batches) == 1:
        return batches[0]
    return Candidates(*(np.concatenate(column) for column in zip(*batches, strict=True)))


def _all_rows(memberships: Floats) -> _RowsLeft:
    return _RowsLeft(memberships, memberships[ALWAYS].copy(), np.array(memberships.shape[1:]))


@kernel
def _pick(running: Candidates, own: _RowsLeft, others: _RowsLeft, prior: float, picks: Ints) -> int:
    """Fill `picks` until the class is covered or no candidate is left. Returns how many were picked."""
    for n_picked in range(len(picks)):
        best = _best_candidate(running, own, others, prior) if own.size[0] else NONE_LEFT
        if best == NONE_LEFT:
            return n_picked
        picks[n_picked] = best
        running.own_sums[best] = 0
        items = running.items[best, 0], running.items[best, 1], running.items[best, 2]
        _discount(own, items)
        _discount(others, items)
    return len(picks)


@subkernel
def _best_candidate(running: Candidates, own: _RowsLeft, others: _RowsLeft, prior: float) -> int:
    """The earliest candidate with the largest confidence times weighted relative accuracy.

    Weights only fall, so a candidate's last weighted sum over the class is a ceiling on its present one.
    Most candidates could not win even with that sum and no row of another class, and are passed over.
    The class's total weight divides every score alike and is left out.
    """
    best, best_score, needed = NONE_LEFT, -np.inf, NEGLIGIBLE
    for index in range(len(running.items)):
        confidence = running.confidences[index]
        if confidence * running.own_sums[index] < needed:
            continue
        items = running.items[index, 0], running.items[index, 1], running.items[index, 2]
        own_sum = running.own_sums[index] = _weighted_sum(own, items)
        if confidence * own_sum < needed:
            continue
        score = confidence * own_sum * (own_sum / (own_sum + _weighted_sum(others, items)) - prior)
        if score > best_score:
            best, best_score, needed = index, score, max(score / (1 - prior), NEGLIGIBLE)
    return best


@subkernel
def _weighted_sum(rows: _RowsLeft, items: ItemSet) -> float:
    return degree_sum(rows.memberships, items, rows.weights, np.intp(0).item(), rows.size[0])


@subkernel
def _discount(rows: _RowsLeft, items: ItemSet) -> None:
    """Lower the weight of each row that the rule touches. The last row takes the place of one that leaves."""
    memberships, weights = rows.memberships, rows.weights
    for row in range(rows.size[0] - 1, -1, -1):
        if memberships[items[0], row] * memberships[items[1], row] * memberships[items[2], row] > 0:
            weights[row] -= WEIGHT_STEP
        if weights[row] == 0:
            last = rows.size[0] = rows.size[0] - 1
            weights[row] = weights[last]
            for item in range(len(memberships)):
                memberships[item, row] = memberships[item, last]
