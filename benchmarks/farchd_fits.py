"""The 20 sets of the GL-FARCHD-OVO paper, their folds, and fits that are kept so that a run can resume."""

import time
from functools import cache

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks.common import data_folder, resumable
from breathwise.trainer.data.tables import read_table
from breathwise.trainer.dobscv import DOBSCV
from breathwise.trainer.farchd import FARCHDOVOClassifier, GLFARCHDOVOClassifier

N_FOLDS = 5
LEARNERS = {"FARCHD-OVO": FARCHDOVOClassifier, "GL-FARCHD-OVO": GLFARCHDOVOClassifier}
# Test kappa of the two learners in Table 4 of Villar, Fernández and Herrera.
PAPER_KAPPA = {
    "autos": (0.708, 0.737),
    "balance": (0.682, 0.710),
    "cleveland": (0.325, 0.311),
    "contraceptive": (0.268, 0.287),
    "ecoli": (0.771, 0.769),
    "glass": (0.571, 0.560),
    "hayes-roth": (0.663, 0.672),
    "iris": (0.920, 0.930),
    "newthyroid": (0.861, 0.900),
    "page-blocks": (0.554, 0.563),
    "penbased-10pct": (0.899, 0.903),
    "satimage": (0.717, 0.751),
    "segment": (0.920, 0.936),
    "shuttle": (0.824, 0.990),
    "tae": (0.337, 0.344),
    "thyroid": (0.368, 0.401),
    "vehicle": (0.636, 0.600),
    "vowel": (0.918, 0.924),
    "wine": (0.906, 0.932),
    "yeast": (0.478, 0.484),
}
# The paper's stratified samples are not published, so samples of the same sizes are drawn.
SAMPLE_SIZES = {"page-blocks": 548, "satimage": 643, "shuttle": 5800, "thyroid": 720}
# The rows after these are a test file that the paper did not use.
HAYES_ROTH_ROWS = 132


@cache
def table_of(name):
    return read_table(data_folder() / "keel" / f"{name}.dat")


@cache
def folds_of(name):
    """Each fold's training and test rows, as indices into the whole file."""
    table = table_of(name)
    kept = np.arange(HAYES_ROTH_ROWS if name == "hayes-roth" else len(table.rows))
    if name in SAMPLE_SIZES:
        kept, _ = train_test_split(kept, train_size=SAMPLE_SIZES[name], stratify=table.labels, random_state=0)
    splitter = DOBSCV(N_FOLDS, random_state=0, nominal_features=table.nominal_features)
    return [(kept[train], kept[test]) for train, test in splitter.split(table.rows[kept], table.labels[kept])]


@resumable.cache
def fitted(learner, name, fold):
    """The fitted estimator and the CPU seconds that it took."""
    table, (train, _) = table_of(name), folds_of(name)[fold]
    estimator = LEARNERS[learner](
        terms="even", random_state=fold, nominal_features=table.nominal_features, feature_ranges=table.ranges
    )
    started_s = time.process_time()
    estimator.fit(table.rows[train], table.labels[train])
    return estimator, time.process_time() - started_s
