"""HEFCA beside ex-fuzzy on the first fold: accuracy, time to fit, and time to answer one row.

ex-fuzzy is under the AGPL and is no dependency of this project: `pip install ex-fuzzy` to run this.
"""

import time
from functools import partial

import numpy as np
from ex_fuzzy import FERL, BaseFuzzyRulesClassifier
from sklearn.frozen import FrozenEstimator

from benchmarks.common import cpu_seconds, forest_seconds, print_table, resumable
from benchmarks.hefca_fits import split, table
from breathwise.models import Feature, Model
from breathwise.trainer.assistants import make_assistant
from breathwise.trainer.export import export_model
from breathwise.trainer.hefca import HEFCAClassifier
from breathwise.trainer.voting import ConfidenceVotingClassifier

PEERS = {
    "ex-fuzzy, defaults": BaseFuzzyRulesClassifier,
    "ex-fuzzy, 40 rules, 200 generations of 50": partial(
        BaseFuzzyRulesClassifier, nRules=40, n_gen=200, pop_size=50, patience=None
    ),
    "ex-fuzzy's FERL tree, 40 rules": partial(FERL, max_rules=40, random_state=0),
}


def coded_split(name):
    rows, labels, test_rows, test_labels = split(name, 0)
    classes, codes = np.unique(labels, return_inverse=True)
    return rows, codes, test_rows, classes.searchsorted(test_labels)


def median_microseconds(answer, questions):
    times_ns = []
    for question in questions:
        started_ns = time.thread_time_ns()
        answer(question)
        times_ns.append(time.thread_time_ns() - started_ns)
    return np.median(times_ns) / 1000


def fit_and_score(classifier, name):
    rows, labels, test_rows, test_labels = coded_split(name)
    forests = cpu_seconds(partial(classifier.fit, rows, labels)) / forest_seconds(rows, labels)
    return np.mean(classifier.predict(test_rows) == test_labels), forests


@resumable.cache
def measure_peer(peer, name):
    classifier = PEERS[peer]()
    single_rows = coded_split(name)[2][:, np.newaxis]
    return *fit_and_score(classifier, name), median_microseconds(classifier.predict, single_rows)


@resumable.cache
def measure_ours(name):
    """The rules alone are scored and timed; a loaded model that votes with a network answers the rows."""
    rows, labels, test_rows, _ = coded_split(name)
    HEFCAClassifier(n_generations=1).fit(rows, labels)  # compiles or loads the kernels
    rules = HEFCAClassifier(random_state=0)
    scores = fit_and_score(rules, name)
    voting = ConfidenceVotingClassifier(
        FrozenEstimator(rules), make_assistant(), drop_harmful_assistant=False, random_state=0
    ).fit(rows, labels)
    names = table(name).feature_names
    content = export_model(
        voting, task="class", features=[Feature(name=column, words=column) for column in names]
    )
    questions = [dict(zip(names, row, strict=True)) for row in test_rows.tolist()]
    return *scores, median_microseconds(Model.from_bytes(content, name).predict, questions)


def main():
    lines = []
    for name in ("phoneme", "segment"):
        figures = {"HEFCA": measure_ours(name)} | {peer: measure_peer(peer, name) for peer in PEERS}
        for learner, (accuracy, forests, row_us) in figures.items():
            lines.append([name, learner, f"{accuracy:.3f}", f"{forests:.1f}", f"{row_us:.0f}"])
    print_table(["Data set", "Learner", "Accuracy", "Forests per fit", "Microseconds per row"], lines)


if __name__ == "__main__":
    main()
