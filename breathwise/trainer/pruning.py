"""Drops the rules and conditions that change no decision."""

from dataclasses import replace

import numpy as np

from breathwise.arrays import Floats, Ints
from breathwise.models.rule_table import NO_RULE, Rule, RuleTable


def prune(table: RuleTable, rows: Floats) -> RuleTable:
    """A shorter table that gives each of `rows` the same class, or the same rejection.

    For tables in which the strongest rule decides. Every rule keeps a condition, to give as its reason.
    """
    while True:
        shorter = _prune_once(table, rows)
        if shorter == table:
            return table
        table = shorter


def _prune_once(table: RuleTable, rows: Floats) -> RuleTable:
    rules: list[Rule | None] = list(table.rules)
    labels = np.array([rule.label for rule in table.rules])
    firing = np.array([_firing(table, rule, rows) for rule in table.rules]).reshape(len(rules), len(rows))
    votes = np.array(
        [firing[labels == label].max(axis=0, initial=0) for label in range(len(table.class_counts))]
    )
    decisions = _decisions(votes)
    # The weakest go first, so that of two rules that can stand in for each other the stronger stays.
    for index in firing.sum(axis=1).argsort(kind="stable"):
        rule = table.rules[index]
        firing[index] = 0
        votes[rule.label] = firing[labels == rule.label].max(axis=0)
        if np.array_equal(_decisions(votes), decisions):
            rules[index] = None
        else:
            rules[index] = rule = _shortened(table, rule, rows, votes, decisions)
            firing[index] = _firing(table, rule, rows)
            np.maximum(votes[rule.label], firing[index], out=votes[rule.label])
    return replace(table, rules=tuple(rule for rule in rules if rule is not None))


def _shortened(table: RuleTable, rule: Rule, rows: Floats, others_votes: Floats, decisions: Ints) -> Rule:
    # Without a condition the rule fires more strongly, which can only take rows from other classes.
    is_at_risk = decisions != rule.label
    at_risk, to_beat = rows[is_at_risk], others_votes.max(axis=0)[is_at_risk]
    for condition in rule.conditions:
        shorter = rule._replace(conditions=tuple(kept for kept in rule.conditions if kept != condition))
        if shorter.conditions:
            firing = _firing(table, shorter, at_risk)
            if not np.any((firing > 0) & (firing >= to_beat)):
                rule = shorter
    return rule


def _firing(table: RuleTable, rule: Rule, rows: Floats) -> Floats:
    return replace(table, rules=(rule,)).firing(rows)[:, 0]


def _decisions(votes: Floats) -> Ints:
    return np.where(votes.any(axis=0), votes.argmax(axis=0), NO_RULE)
