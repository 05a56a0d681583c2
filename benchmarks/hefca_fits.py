"""The folds of the voting paper's 11 data sets, and HEFCA fitted on each of them once."""

from functools import cache

from sklearn.model_selection import StratifiedKFold

from benchmarks.common import data_folder, resumable
from breathwise.trainer.data.tables import read_table
from breathwise.trainer.hefca import HEFCAClassifier

N_FOLDS = 10
# HEFCA's column in Table 2 of the paper.
PAPER_ACCURACY = {
    "australian": 0.8537,
    "german": 0.7280,
    "magic": 0.8415,
    "page-blocks": 0.9406,
    "penbased": 0.9395,
    "phoneme": 0.8260,
    "ring": 0.9236,
    "satimage": 0.8636,
    "segment": 0.9100,
    "texture": 0.9122,
    "twonorm": 0.9043,
}
CSV_FILES = {"german": "german-numeric.csv", "magic": "magic.csv", "texture": "texture.csv"}


@cache
def table(name):
    folder = data_folder() / "keel"
    if name in CSV_FILES:
        return read_table(folder / CSV_FILES[name], label="Class")
    return read_table(folder / f"{name}.dat")


def split(name, fold):
    """The training rows and labels, then the test rows and labels."""
    rows, labels = table(name).rows, table(name).labels
    train, test = list(StratifiedKFold(N_FOLDS, shuffle=True, random_state=0).split(rows, labels))[fold]
    return rows[train], labels[train], rows[test], labels[test]


@resumable.cache
def fitted(name, fold, paper):
    """With the paper's algorithm alone, or with our defaults."""
    rows, labels, _, _ = split(name, fold)
    nominal = table(name).nominal_features
    return HEFCAClassifier(tune=not paper, random_state=fold, nominal_features=nominal).fit(rows, labels)
