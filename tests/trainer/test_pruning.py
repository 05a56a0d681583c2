from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from breathwise.models.rule_table import Condition, Rule, RuleTable
from breathwise.trainer.pruning import prune

LEVELS = (0, 0.25, 0.5, 1, np.nan)


def table_of(rules):
    return RuleTable(tuple(rules), ((0.0, 1.0),) * 3, (1, 1, 1), "winner")


def test_a_shadowed_rule_and_an_idle_condition_go():
    low, high, middling = Condition(0, 0, 2), Condition(0, 1, 2), Condition(1, 1, 3)
    rules = [Rule((low,), 0, 0.1), Rule((low,), 0, 1.0), Rule((high, middling), 1, 1.0)]
    rows = np.array([[0.1, 0.5, 0], [0.9, 0.5, 0]])
    assert prune(table_of(rules), rows).rules == (Rule((low,), 0, 1.0), Rule((high,), 1, 1.0))


conditions = st.lists(
    st.builds(Condition, st.integers(0, 2), st.integers(0, 2), st.just(3), st.sampled_from([0, 0.25])),
    min_size=1,
    unique_by=lambda condition: condition.feature,
)
rules = st.builds(Rule, conditions.map(tuple), st.integers(0, 2), st.sampled_from([0.5, 1.0]), st.none())


@given(st.lists(rules, max_size=8), st.integers(0, 1000))
def test_decisions_stay_even_with_ties_and_rejections_and_every_rule_left_is_needed(rules, seed):
    rows = np.random.default_rng(seed).choice(LEVELS, (30, 3))
    table = table_of(rules)
    decisions = table.decide(rows).label

    pruned = prune(table, rows)

    assert np.array_equal(pruned.decide(rows).label, decisions)
    for index, rule in enumerate(pruned.rules):
        without = replace(pruned, rules=pruned.rules[:index] + pruned.rules[index + 1 :])
        assert rule.conditions
        assert not np.array_equal(without.decide(rows).label, decisions)
