"""Voting with our defaults on the voting paper's 11 data sets. No threshold or choice sees a test row."""

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from benchmarks.common import print_table
from benchmarks.hefca_fits import N_FOLDS, PAPER_ACCURACY, fitted, split
from benchmarks.remembered import Remembered
from breathwise.models.rule_codec import pack_rules
from breathwise.trainer.assistants import make_assistant
from breathwise.trainer.voting import ConfidenceVotingClassifier
from breathwise.trainer.voting.classifier import ROWS_TOO_MANY_TO_MEMORISE

KINDS = ("forest", "network")
SHARES = np.arange(5, 51, 5) / 100


def fit_voting(name, fold, kind):
    """Fits on disk are used again. Freezing changes nothing where voting would not refit the rules."""
    rows, labels, _, _ = split(name, fold)
    rules = fitted(name, fold, paper=False)
    rules = Remembered(clone(rules)) if len(rows) < ROWS_TOO_MANY_TO_MEMORISE else FrozenEstimator(rules)
    assistant = Remembered(make_assistant(kind, random_state=fold))
    return ConfidenceVotingClassifier(rules, assistant, random_state=fold).fit(rows, labels)


def measure(name, fold, kind):
    voting = fit_voting(name, fold, kind)
    rows, _, test_rows, test_labels = split(name, fold)
    truth = np.searchsorted(voting.classes_, test_labels)
    decisions, verdicts = voting.decide(test_rows), voting.rules_.verdicts(test_rows)
    rules_right, assistant_right = verdicts.label == truth, voting.assistant_predict(test_rows) == test_labels

    def sweep(training_scores, scores):
        thresholds = np.quantile(training_scores, SHARES, method="lower")
        return [
            np.where(scores >= threshold, rules_right, assistant_right).mean() for threshold in thresholds
        ]

    return {
        "rules": rules_right.mean(),
        "assistant": assistant_right.mean(),
        "voting": np.mean(decisions.label == truth),
        "share": decisions.by_rules.mean(),
        "confidence": decisions.confidence.mean(),
        "dropped": voting.voter_.assistant is None,
        "fitted": sweep(voting.gate_scores(rows), voting.gate_scores(test_rows)),
        "strength": sweep(voting.rules_.verdicts(rows).strength, verdicts.strength),
        "bytes": len(pack_rules(voting.voter_.rules)),
    }


def mean(folds, figure):
    return np.mean([fold[figure] for fold in folds], axis=0)


def accuracy_table(kind, folds_by_name):
    figures = ("rules", "assistant", "voting", "confidence", "share")
    lines = [
        [name, *(f"{mean(folds, figure):.4f}" for figure in figures), sum(fold["dropped"] for fold in folds)]
        for name, folds in folds_by_name.items()
    ]
    print(f"Accuracy with the {kind} as assistant\n")
    header = ["Data set", "Rules", "Assistant", "Voting", "Confidence", "Rules' share", "Dropped"]
    print_table(header, lines)


def main():
    sweeps = []
    for kind in KINDS:
        by_name = {name: [measure(name, fold, kind) for fold in range(N_FOLDS)] for name in PAPER_ACCURACY}
        every_fold = [fold for folds in by_name.values() for fold in folds]
        accuracy_table(kind, by_name | {"all": every_fold})
        for gate in ("fitted", "strength"):
            sweeps.append([f"{kind}, {gate}", *(f"{accuracy:.3f}" for accuracy in mean(every_fold, gate))])
    print("Mean accuracy by the assistant's share of the training rows\n")
    print_table(["Assistant, gate", *(f"{share:.0%}" for share in SHARES)], sweeps)
    print(f"The largest rule table takes {max(fold['bytes'] for fold in every_fold)} bytes.")


if __name__ == "__main__":
    main()
