from dataclasses import replace

import numpy as np
import pytest

from breathwise.features import FeatureSettings
from breathwise.models import Feature
from breathwise.trainer.data.examples import UNNAMED, Examples
from breathwise.trainer.data.fingerprints import Source
from breathwise.trainer.evaluation.splits import held_out_unit, make_folds
from breathwise.trainer.evaluation.summary import summarise
from breathwise.trainer.evaluation.text import full_text
from breathwise.trainer.evaluation.trial import cross_validate, try_model
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.training import fit_model

WINDOWS_PER_SPAN = 6
QUICK = Recipe(assistant="tree", generations=50)


def examples_of(*sessions):
    """Each session is a person and a letter per span. The rate is the letter's place in the alphabet."""
    spans = [
        (person, str(index), label) for index, (person, labels) in enumerate(sessions) for label in labels
    ]
    span_of_row = np.repeat(np.arange(len(spans)), WINDOWS_PER_SPAN)
    people, session_names, labels = np.array(spans)[span_of_row].T
    rates = [ord(label) for label in labels] + np.random.default_rng(0).normal(0, 0.05, len(labels))
    return Examples(
        task="mood",
        features=(Feature(name="rate", words="rate"),),
        rows=rates[:, np.newaxis],
        labels=labels,
        groupings={"people": people, "sessions": session_names, "spans": span_of_row.astype(str)},
        sources=(Source("a file", "id", frozenset(), simulated=False),),
        row_noun="windows",
        settings=FeatureSettings(),
    )


def evaluated(examples, n_folds=2):
    return summarise(examples, cross_validate(examples, QUICK, n_folds, print))


@pytest.mark.parametrize(
    ("sessions", "unit"),
    [
        ([("ada", "ab"), ("bo", "abc")], "people"),
        ([("ada", "ab"), ("ada", "ab")], "sessions"),
        ([("ada", "ab"), (UNNAMED, "ab")], "sessions"),
        ([("ada", "ab"), ("ada", "ab"), ("bo", "a")], "sessions"),
        ([("ada", "abab")], "spans"),
        ([("ada", "aa"), ("bo", "bb")], "spans"),
        ([("ada", "aab")], None),
    ],
)
def test_the_coarsest_unit_that_leaves_two_classes_is_held_out(sessions, unit):
    assert held_out_unit(examples_of(*sessions)) == unit


@pytest.mark.parametrize("unit", ["people", "sessions", "spans"])
@pytest.mark.parametrize("n_folds", [2, 5, 50])
def test_folds_keep_units_whole_and_test_each_row_once(unit, n_folds):
    examples = examples_of(("ada", "abab"), ("ada", "ba"), ("bo", "aab"), ("cy", "abbc"))
    folds = make_folds(examples, unit, n_folds, seed=1)
    names = examples.groupings[unit]
    assert all(set(names[fold.train]).isdisjoint(names[fold.test]) for fold in folds)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(names)))


def test_a_fold_is_not_swayed_by_its_own_labels():
    examples = examples_of(("ada", "abab"), ("bo", "baba"))
    swapped = np.where(examples.labels == "a", "b", "a")
    contrary = replace(examples, labels=np.where(examples.owners == "bo", swapped, examples.labels))
    assert evaluated(examples).methods["voting"].balanced_accuracy == 1
    summary = evaluated(contrary)
    assert summary.methods["voting"].balanced_accuracy == 0
    assert "worse than guessing" in summary.explanation
    assert "luck" not in summary.explanation.lower()


def test_a_class_that_one_person_alone_has_counts_as_missed():
    summary = evaluated(examples_of(("ada", "abcabc"), ("bo", "bcbc")))
    assert [row[index] for index, row in enumerate(summary.methods["voting"].confusion)] == [0, 24, 24]
    assert any("All of 'a' fell into one fold" in note for note in summary.notes)


def test_knowing_spans_by_heart_is_no_better_than_guessing():
    examples = examples_of(("ada", "ab" * 10))
    by_heart = replace(examples, rows=np.random.default_rng(0).random((20, 1))[examples.spans])
    assert evaluated(examples).verdict == "better than guessing"
    assert evaluated(by_heart).verdict == "no better than guessing"


def test_too_little_data_says_what_to_record():
    few = evaluated(examples_of(("ada", "abab")))
    assert (few.verdict, few.methods["voting"].accuracy) == ("too little data", 1)
    fewest = evaluated(examples_of(("ada", "aab")))
    assert (fewest.verdict, fewest.methods["voting"].accuracy) == ("too little data", None)
    assert "4 more of 'a', 5 more of 'b'" in fewest.explanation


def test_the_rank_test_does_not_contradict_the_verdict():
    summary = evaluated(examples_of(("ada", "ab"), ("bo", "ab")))
    assert (summary.verdict, summary.methods["voting"].accuracy) == ("too little data", 1)
    assert summary.mann_whitney["majority"].outcome == 0
    assert "constant guess" not in full_text(summary).split("Mann-Whitney")[1].split("\n\n")[0]


def test_a_model_is_scored_by_its_own_answers_and_unmeasured_windows_are_unanswered():
    seen = examples_of(("ada", "bc"))
    model = fit_model(seen, QUICK, summarise(seen, None), print)
    unseen = replace(examples_of(("ada", "abbc")), unmeasured={("ada", "c"): 18})
    trial = try_model(unseen, model)
    predicted = [model.predict({"rate": rate}).label for (rate,) in unseen.rows]
    assert [None if answer < 0 else trial.classes[answer] for answer in trial.answers.voting] == predicted
    summary = summarise(unseen, trial)
    assert summary.methods["voting"].answered["c"] == 0.25
    assert summary.methods["majority"].accuracy == 0.5
    assert any("does not know 'a'" in note for note in summary.notes)


def test_a_model_that_suits_some_people_only_needs_more_people():
    seen = examples_of(("ada", "ab"))
    model = fit_model(seen, QUICK, summarise(seen, None), print)
    unseen = examples_of(("ada", "ab" * 10), ("bo", "ab" * 10))
    alike = replace(unseen, rows=np.where((unseen.owners == "bo")[:, np.newaxis], ord("a"), unseen.rows))
    summary = summarise(alike, try_model(alike, model))
    assert summary.verdict == "too little data"
    assert "add more people" in summary.explanation
