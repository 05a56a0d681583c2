"""Stages 1 and 2 against plain statements of them, and against the counts of the authors' program."""

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

from breathwise.models.rule_table import Rule, RuleTable
from breathwise.trainer.data.tables import read_table
from breathwise.trainer.farchd import mining, screening
from breathwise.trainer.farchd.items import ALWAYS, Items
from breathwise.trainer.farchd.mining import mine, plant_trees
from breathwise.trainer.farchd.screening import mine_pool
from breathwise.trainer.training_set import TrainingSet


def planted(training, n_levels=5):
    items = Items(training, np.array([[n_levels]]))
    return items, plant_trees(items, 0.05, 0.8), np.arange(1, len(items.conditions))


def unpadded(item_sets):
    return [tuple(item for item in item_set if item != ALWAYS) for item_set in item_sets.tolist()]


def plain_candidates(items, label, depth, node, siblings):
    in_class = items.labels == label
    rules, live = [], []
    for item in siblings:
        degrees = items.memberships[[*node, item]].prod(axis=0)
        if degrees[in_class].mean() >= 0.05:
            confidence = degrees[in_class].sum() / degrees.sum()
            rules += [((*node, item), confidence)] * bool(confidence > 0.4)
            live += [item] * bool(confidence <= 0.8)
    rules.reverse()
    for item in live if len(node) + 1 < depth else []:
        later = [other for other in live if items.features[other] > items.features[item]]
        rules += plain_candidates(items, label, depth, (*node, item), later)
    return rules


def plain_pool(items, label, candidates):
    in_class = items.labels == label
    degrees = np.array([items.memberships[list(item_set)].prod(axis=0) for item_set, _ in candidates])
    confidences = np.array([confidence for _, confidence in candidates])
    times_covered, picks = np.zeros(len(in_class)), []
    while (times_covered[in_class] < 2).any():
        weights = (times_covered < 2) / (times_covered + 1)
        own, total = degrees @ (weights * in_class), np.maximum(degrees @ weights, 1e-300)
        scores = confidences * own / weights[in_class].sum() * (own / total - in_class.mean())
        scores[confidences * own < 1e-10] = scores[picks] = -1
        if scores.max() == -1:
            break
        picks.append(scores.argmax())
        times_covered += degrees[picks[-1]] > 0
    return [candidates[pick][0] for pick in picks]


def test_memberships_are_those_of_the_rule_table(training):
    items, _, partition = planted(training)
    rules = tuple(Rule((items.conditions[item],), 0, 1.0) for item in partition)
    table = RuleTable(rules, training.ranges, training.class_counts, "sum")
    sorted_rows = training.rows[np.argsort(training.labels, kind="stable")]
    np.testing.assert_allclose(items.memberships[partition].T, table.firing(sorted_rows), atol=1e-12)


@pytest.mark.parametrize(
    ("values", "is_nominal", "n_levels", "is_tuned"),
    [
        ([0, 0.5, 2], False, 5, True),
        ([1, 2, 6], False, 5, True),
        ([1, 2, 5], False, 5, False),
        ([-1, np.nan, 1], False, 3, False),
        ([0, 4, 8], True, 9, False),
        ([2.5, 2.5, 2.5], False, 0, False),
    ],
)
def test_few_whole_values_get_a_crisp_level_each(values, is_nominal, n_levels, is_tuned):
    ranges = ((values[0], values[-1]),)
    training = TrainingSet(
        np.array([values], float).T, np.array([0, 1, 1]), 2, ranges, np.array([is_nominal])
    )
    items, _, partition = planted(training)
    assert items.is_tunable[partition].tolist() == [is_tuned] * n_levels


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("batch_sets", [1, 10**6])
def test_mining_lists_the_candidates_in_order(training, depth, batch_sets, monkeypatch):
    monkeypatch.setattr(mining, "BATCH_SETS", batch_sets)
    items, trees, partition = planted(training)
    for label, tree in enumerate(trees):
        item_sets, confidences, _ = map(np.concatenate, zip(*mine(tree, partition, depth), strict=True))
        expected = plain_candidates(items, label, depth, (), partition.tolist())
        assert unpadded(item_sets) == [item_set for item_set, _ in expected]
        np.testing.assert_allclose(confidences, [confidence for _, confidence in expected])


@pytest.mark.parametrize("work_per_call", [1, 10**9])
def test_screening_picks_by_weighted_relative_accuracy(training, work_per_call, monkeypatch):
    monkeypatch.setattr(screening, "WORK_PER_CALL", work_per_call)
    items, trees, partition = planted(training)
    pool = mine_pool(trees, partition, 3)
    for label in range(3):
        expected = plain_pool(items, label, plain_candidates(items, label, 3, (), partition.tolist()))
        assert len(expected) > 1
        assert unpadded(pool.items[pool.labels == label]) == expected


def test_too_many_candidates_are_screened_early(training, monkeypatch):
    _, trees, partition = planted(training)
    n_candidates = sum(len(batch.items) for batch in mine(trees[0], partition, 3))
    best = mine_pool(trees[:1], partition, 3).items[0]
    held, screen = [], screening.screen
    monkeypatch.setattr(mining, "BATCH_SETS", 1)
    monkeypatch.setattr(screening, "MAX_CANDIDATES", 10)
    monkeypatch.setattr(
        screening, "screen", lambda *given: held.append(len(given[2].items)) or screen(*given)
    )
    assert mine_pool(trees[:1], partition, 3).items[0].tolist() == best.tolist()
    assert max(held) < n_candidates


def test_the_tables_of_all_granularities_give_the_pool_of_each(training):
    asked = np.array([7, 2, 4, 3, 6, 5])
    pools = []
    for choices in np.arange(2, 8)[:, np.newaxis], asked[np.newaxis]:
        items = Items(training, choices)
        pool = mine_pool(plant_trees(items, 0.05, 0.8), items.in_partition(items.level_counts(asked)), 2)
        pools.append([[items.conditions[item] for item in rule] for rule in pool.items])
    assert pools[0]
    assert pools[0] == pools[1]


@pytest.mark.parametrize(
    ("name", "n_candidates", "n_pooled"),
    [("iris", 42, 8), ("wine", 3063, 16), ("vehicle", 9302, 70), ("segment", 7556, 62), ("phoneme", 162, 31)],
)
def test_counts_are_those_of_keel(real_data, name, n_candidates, n_pooled):
    table = read_table(real_data / "keel" / f"{name}.dat")
    classes, labels = np.unique(table.labels, return_inverse=True)
    rows, _, labels, _ = train_test_split(table.rows, labels, test_size=0.2, stratify=labels, random_state=0)
    training = TrainingSet(rows, labels, len(classes), table.ranges, np.zeros(rows.shape[1], bool))
    _, trees, partition = planted(training)
    assert sum(len(batch.items) for tree in trees for batch in mine(tree, partition, 3)) == n_candidates
    assert len(mine_pool(trees, partition, 3).items) == n_pooled
