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


class RowDecision(NamedTuple):
    """One row of `Decisions`, in plain numbers."""

    label: int
    confidence: float
    by_rules: bool
    rule: int
    answered: bool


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
        return Decisions(label, confidence, by_rules, rule, confidence > self._chance_of_a_guess)

    def decide_one(self, row: Floats) -> RowDecision:
        """As `decide`, several times faster for a single row."""
        verdict = self.rules.decide_one(row)
        score = self.gate.score_one(verdict)
        if self.assistant is not None and score < self.gate.threshold:
            labels, confidences = self.assistant.answer(row[np.newaxis])
            label, confidence, rule = labels.item(), confidences.item(), NO_RULE
        elif verdict.rule == NO_RULE:
            label, confidence, rule = int(np.argmax(self.rules.class_counts)), 0.0, NO_RULE
        else:
            label, confidence, rule = verdict.label, float(self.gate.calibration.chance(score)), verdict.rule
        return RowDecision(label, confidence, rule != NO_RULE, rule, confidence > self._chance_of_a_guess)

    @property
    def _chance_of_a_guess(self) -> float:
        return 1 / len(self.rules.class_counts)
