"""Test kappa on the 20 sets of the GL-FARCHD-OVO paper, alone and voting with a forest."""

import sys

import numpy as np
from scipy.stats import rankdata, wilcoxon
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import cohen_kappa_score

from benchmarks.common import print_table
from benchmarks.farchd_fits import LEARNERS, N_FOLDS, PAPER_KAPPA, fitted, folds_of, table_of
from breathwise.trainer.assistants import make_assistant
from breathwise.trainer.voting import ConfidenceVotingClassifier

HEADER = ["Set", "FARCHD-OVO", "paper", "GL-FARCHD-OVO", "paper", "Voting", "Rules decide", "Forest alone"]


def measure(name, fold):
    """One fold's line of the table."""
    table, (train, test) = table_of(name), folds_of(name)[fold]
    rows, labels = table.rows[test], table.labels[test]
    fixed, learnt = (fitted(learner, name, fold)[0] for learner in LEARNERS)
    # Frozen rules have seen the rows that voting holds out, which would bias its check of the assistant.
    voting = ConfidenceVotingClassifier(
        FrozenEstimator(learnt), make_assistant("forest"), drop_harmful_assistant=False, random_state=fold
    )
    voting.fit(table.rows[train], table.labels[train])
    return (
        cohen_kappa_score(labels, fixed.predict(rows)),
        PAPER_KAPPA[name][0],
        cohen_kappa_score(labels, learnt.predict(rows)),
        PAPER_KAPPA[name][1],
        cohen_kappa_score(labels, voting.predict(rows)),
        voting.decided_by_rules(rows).mean(),
        cohen_kappa_score(labels, voting.assistant_predict(rows)),
    )


def print_wilcoxon(gains):
    gains = gains[gains != 0]
    ranks = rankdata(abs(gains))
    print(
        f"Wilcoxon, GL-FARCHD-OVO against FARCHD-OVO: R+ {ranks[gains > 0].sum():g}, "
        f"R- {ranks[gains < 0].sum():g}, two-sided p {wilcoxon(gains).pvalue:.3f}"
    )


def print_costs():
    for learner in LEARNERS:
        fits = [fitted(learner, name, fold) for name in PAPER_KAPPA for fold in range(N_FOLDS)]
        n_rules = np.mean([len(estimator.rule_table_.rules) for estimator, _ in fits])
        print(
            f"{learner}: {sum(cpu_s for _, cpu_s in fits) / 60:.1f} CPU minutes, {n_rules:.0f} rules a model"
        )


def main():
    lines = {}
    for name in PAPER_KAPPA:
        print(name, file=sys.stderr)
        lines[name] = np.mean([measure(name, fold) for fold in range(N_FOLDS)], axis=0)
    columns = np.transpose(list(lines.values()))
    lines["Mean"] = columns.mean(axis=1)
    print_table(HEADER, [[name, *(f"{cell:.3f}" for cell in line)] for name, line in lines.items()])
    print_wilcoxon(columns[2] - columns[0])
    print_costs()


if __name__ == "__main__":
    main()
