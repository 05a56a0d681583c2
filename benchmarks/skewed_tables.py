"""What terms that follow the data gain: kappa on skewed tables, and accuracy after one row of -9999.

Takes how many of the ten folds of the skewed tables to run (default: all).
"""

import sys
import warnings

import numpy as np
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks.common import data_folder, print_table, resumable
from benchmarks.hefca_fits import N_FOLDS, fitted, split
from breathwise.trainer import ConfidenceVotingClassifier, FARCHDClassifier, HEFCAClassifier, make_assistant
from breathwise.trainer.data.tables import read_table
from breathwise.trainer.missing_codes import MissingCodeWarning

SKEWED = ("page-blocks", "segment", "thyroid")
N_WESAD_FOLDS = 5
# The small rule base that `breathwise train` breeds for a table of this size.
FEW_RULES = {"n_generations": 500, "max_rules": 12, "max_conditions": 3, "min_gain": 0.005}
WESAD_LEARNERS = {
    "HEFCA": lambda terms: HEFCAClassifier(**FEW_RULES, terms=terms, random_state=0),
    "FARC-HD": lambda terms: FARCHDClassifier(terms=terms, random_state=0),
    "HEFCA voting with the network": lambda terms: ConfidenceVotingClassifier(
        HEFCAClassifier(**FEW_RULES, terms=terms), make_assistant(), random_state=0
    ),
}


@resumable.cache
def farchd(name, fold, terms):
    return FARCHDClassifier(terms=terms, random_state=fold).fit(*split(name, fold)[:2])


def kappas(name, fold):
    _, _, rows, labels = split(name, fold)
    learners = fitted(name, fold, paper=False), farchd(name, fold, "data"), farchd(name, fold, "even")
    return [cohen_kappa_score(labels, learner.predict(rows)) for learner in learners]


def wesad_accuracy(learner, spoilt):
    """With whole people held out."""
    table = read_table(data_folder() / "labelled" / "wesad-breathing.csv", "label", "person")
    rows = table.rows.copy()
    if spoilt:
        rows[0] = -9999
    with warnings.catch_warnings(action="ignore", category=MissingCodeWarning):
        predicted = cross_val_predict(
            learner, rows, table.labels, groups=table.groups, cv=GroupKFold(N_WESAD_FOLDS)
        )
    return f"{np.mean(predicted == table.labels):.3f}"


def main(n_folds=N_FOLDS):
    print_table(
        ["WESAD, accuracy", "Clean", "One row of -9999", "The same with even terms"],
        [
            [
                name,
                *(
                    wesad_accuracy(make(terms), spoilt)
                    for terms, spoilt in (("data", False), ("data", True), ("even", True))
                ),
            ]
            for name, make in WESAD_LEARNERS.items()
        ],
    )
    lines = {name: np.mean([kappas(name, fold) for fold in range(n_folds)], axis=0) for name in SKEWED}
    lines["mean"] = np.mean(list(lines.values()), axis=0)
    print_table(
        ["Kappa", "HEFCA", "FARC-HD", "FARC-HD with even terms"],
        [[name, *(f"{kappa:.3f}" for kappa in line)] for name, line in lines.items()],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
