"""HEFCA's 10-fold accuracy on the voting paper's 11 data sets. As in the paper, a rejection is an error."""

import numpy as np

from benchmarks.common import print_table
from benchmarks.hefca_fits import N_FOLDS, PAPER_ACCURACY, fitted, split


def measure(name, fold, paper):
    """Accuracy, rules, and conditions per rule."""
    _, _, rows, labels = split(name, fold)
    classifier = fitted(name, fold, paper)
    accuracy = np.mean(classifier.verdicts(rows).label == classifier.classes_.searchsorted(labels))
    rules = classifier.rule_table_.rules
    return accuracy, len(rules), np.mean([len(rule.conditions) for rule in rules])


def main():
    figures = {
        name: [
            published,
            *np.mean([measure(name, fold, paper=True) for fold in range(N_FOLDS)], axis=0),
            *np.mean([measure(name, fold, paper=False) for fold in range(N_FOLDS)], axis=0),
        ]
        for name, published in PAPER_ACCURACY.items()
    }
    figures["mean"] = np.mean(list(figures.values()), axis=0)
    formats = (".3f", *(".3f", ".0f", ".1f") * 2)
    print_table(
        ["Data set", "Paper", "`tune=False`", "Rules", "Conditions", "Default", "Rules", "Conditions"],
        [[name, *map(format, line, formats)] for name, line in figures.items()],
    )


if __name__ == "__main__":
    main()
