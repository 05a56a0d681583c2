"""Confidence-based voting. The estimator and the loaded model both decide through this class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from breathwise.arrays import Bools, Floats, Ints
from breathwise.models.assistant import Assistant
from breathwise.models.gate import Gate
from breathwise.models.rule_table import NO_RULE, RuleTable


class Decisions(NamedTuple):
    """Per row: the likeliest class, the chance that it is right, who chose it and by which rule's index.

    `rule` is NO_RULE where the assistant decided or no rule fired. Where `answered` is false the label is a
    mere guess, and the product says "unknown".
    """

    label: Ints
    confidence: Floats
    by_rules: Bools
    rule: Ints
    answered: Bools


@dataclass(frozen=True)
class Voter:
    rules: RuleTable
    gate: Gate
    assistant: Assistant | None

    def decide(self, rows: Floats) -> Decisions:
        verdicts = self.rules.decide(rows)
        scores = self.gate.scores(verdicts)
        label, rule = verdicts.label, verdicts.rule
        confidence = self.gate.calibration.chance(scores)
        if self.assistant is None:
            by_rules = rule != NO_RULE
            label[~by_rules] = np.argmax(self.rules.class_counts)
        else:
            by_rules = scores >= self.gate.threshold
            if not by_rules.all():
                unsure = ~by_rules
                label[unsure], confidence[unsure] = self.assistant.answer(rows[unsure])
                rule[unsure] = NO_RULE
        return Decisions(label, confidence, by_rules, rule, confidence > 1 / len(self.rules.class_counts))
