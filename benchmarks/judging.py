"""Scores with the defaults on real labelled breathing, and verdicts on labels that mean nothing."""

from collections import Counter
from dataclasses import replace
from statistics import mean

import numpy as np

from benchmarks.common import data_folder, print_table
from breathwise.sensor.simulator import Scene
from breathwise.trainer.data.from_recordings import examples_from_recordings
from breathwise.trainer.data.request import DataRequest, load_examples, load_unseen_examples
from breathwise.trainer.evaluation.summary import METHODS, summarise
from breathwise.trainer.evaluation.trial import cross_validate, try_model
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.simulated import simulated_recording
from breathwise.trainer.training import train_model

SEEDS = range(5)
N_FOLDS = 5
N_SPANS = 20
N_SHUFFLES = 20
SPAN_S = 120


def quietly(_line):
    pass


def cross_validated(examples, seed):
    return summarise(examples, cross_validate(examples, Recipe(seed=seed), N_FOLDS, quietly))


def wesad():
    path = data_folder() / "labelled" / "wesad-breathing.csv"
    examples = load_examples(DataRequest([path], is_table=True, label="label", group="person"), quietly)
    return [cross_validated(examples, seed) for seed in SEEDS]


def drive():
    first, second = (DataRequest([data_folder() / "labelled" / f"drive-{part}.csv"]) for part in "ab")
    seen = load_examples(first, quietly)
    models = [train_model(seen, Recipe(seed=seed), N_FOLDS, quietly)[0] for seed in SEEDS]
    unseen = load_unseen_examples(second, models[0], quietly)
    return [summarise(unseen, try_model(unseen, model)) for model in models]


def score_row(name, summaries):
    scores = {
        method: [score for each in summaries if (score := each.methods[method].balanced_accuracy) is not None]
        for method in METHODS
    }
    answered = min(share for each in summaries for share in each.methods["voting"].answered.values())
    return [
        name,
        *(f"{mean(each):.3f}" if each else "dropped" for each in scores.values()),
        f"{min(scores['voting']):.3f} to {max(scores['voting']):.3f}",
        f"{answered:.0%}",
        max(each.n_rules for each in summaries),
    ]


def shuffled_verdicts():
    script = [(Scene(state, SPAN_S), {"arousal": state}) for state in ("calm", "stressed") * (N_SPANS // 2)]
    examples = examples_from_recordings([simulated_recording(0, script, seed=0)])
    span_labels = examples.labels[np.unique(examples.spans, return_index=True)[1]]
    random = np.random.default_rng(0)
    shuffles = (
        replace(examples, labels=random.permutation(span_labels)[examples.spans]) for _ in range(N_SHUFFLES)
    )
    verdicts = Counter(cross_validated(each, 0).verdict for each in shuffles)
    return [
        ["true", cross_validated(examples, 0).verdict, 1],
        *(["shuffled", *each] for each in verdicts.items()),
    ]


def main():
    print_table(
        [
            "Data",
            "Constant guess",
            "Rules",
            "Assistant",
            "Voting",
            "Voting by seed",
            "Least answered",
            "Most rules",
        ],
        [score_row("WESAD, people held out", wesad()), score_row("drive-a, scored on drive-b", drive())],
    )
    print_table(["Labels of 20 simulated spans", "Verdict", "Times"], shuffled_verdicts())


if __name__ == "__main__":
    main()
