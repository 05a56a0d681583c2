from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import check_estimator

from breathwise.errors import InputError
from breathwise.models.rule_table import NO_RULE
from breathwise.trainer.farchd import FARCHDClassifier, FARCHDOVOClassifier, GLFARCHDOVOClassifier, mining

each_learner = pytest.mark.parametrize(
    "learner", [FARCHDClassifier, FARCHDOVOClassifier, GLFARCHDOVOClassifier]
)


@each_learner
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_follows_the_scikit_learn_contract(learner):
    check_estimator(learner(max_conditions=1, n_evaluations=60))


@each_learner
def test_learns_wine_with_few_short_rules(learner):
    rows, labels = load_wine(return_X_y=True)
    rows = rows[:, ::3]
    train, test = train_test_split(np.arange(len(rows)), stratify=labels, random_state=0)
    model = learner(n_evaluations=3000, random_state=0).fit(rows[train], labels[train])
    assert model.score(rows[test], labels[test]) > 0.85
    assert len(model.rule_table_.rules) < 30
    assert model.rule_table_.is_pairwise == (learner is not FARCHDClassifier)


@each_learner
def test_nominal_features_stay_crisp(learner):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.integers(9, size=200), rng.random(200)])
    model = learner(n_evaluations=1000, nominal_features=[0], random_state=0).fit(rows, rows[:, 0] % 3)
    assert model.score(rows, rows[:, 0] % 3) == 1
    conditions = [condition for rule in model.rule_table_.rules for condition in rule.conditions]
    assert {condition[2:] for condition in conditions if condition.feature == 0} == {(9, 0, 0)}


@each_learner
def test_no_condition_holds_on_a_missing_value(learner):
    rng = np.random.default_rng(0)
    labels = np.arange(150) % 3
    rows = labels[:, np.newaxis] + rng.normal(0, 0.1, (150, 3))
    rows[np.arange(150), rng.integers(2, size=150)] = rows[:, 2] = np.nan
    model = learner(n_evaluations=1000, random_state=0).fit(rows, labels)
    assert model.score(rows, labels) == 1
    assert model.verdicts([[np.nan, np.nan, 1.0]]).label == [NO_RULE]


@each_learner
def test_rows_that_say_nothing_give_the_largest_class(learner):
    model = learner(n_evaluations=200).fit(np.ones((5, 2)), list("abbbc"))
    assert model.rule_table_.rules == ()
    assert model.predict([[1, 1]]) == ["b"]


def test_granularity_learning_finds_stripes_that_five_levels_cannot_tell_apart():
    rng = np.random.default_rng(0)
    rows = rng.random((400, 2))
    labels = (rows[:, 0] * 6).round() % 2
    fixed, learnt = (
        learner(n_evaluations=1000, random_state=0).fit(rows, labels)
        for learner in (FARCHDOVOClassifier, GLFARCHDOVOClassifier)
    )
    assert learnt.score(rows, labels) > 0.95 > 0.85 > fixed.score(rows, labels)
    conditions = [condition for rule in learnt.rule_table_.rules for condition in rule.conditions]
    assert {condition.n_levels for condition in conditions if condition.feature == 0} == {7}


@pytest.mark.parametrize(("n_levels", "total"), [(5, 500), ("learn", 900)])
def test_progress_rises_to_its_total(n_levels, total):
    reports = []
    learner = FARCHDClassifier(n_levels, n_evaluations=500, progress=lambda *report: reports.append(report))
    learner.fit(*make_classification(n_features=4, random_state=0))
    assert len(reports) > 5
    assert reports == sorted(reports)
    assert reports[-1] == (total, total)


@pytest.mark.parametrize(
    ("learner", "shape", "n_classes"),
    [
        (FARCHDClassifier(), (20, 5000), 2),
        (FARCHDClassifier(), (500, 300), 2),
        (FARCHDClassifier(), (100, 590), 20),
        (FARCHDOVOClassifier(), (20, 5000), 2),
        (GLFARCHDOVOClassifier(), (20, 120), 2),
        (GLFARCHDOVOClassifier(), (3000, 110), 2),
    ],
)
def test_a_table_that_would_explode_is_refused_with_the_remedy(learner, shape, n_classes):
    rows = np.random.default_rng(0).normal(size=shape)
    with pytest.raises(InputError, match=r"too (wide|large) for FARC-HD.*keep .*features.*use HEFCA"):
        learner.fit(rows, np.arange(len(rows)) % n_classes)


def test_a_refusal_comes_before_the_search_for_granularity(monkeypatch):
    monkeypatch.setattr(mining, "MAX_WORK", 1000)
    reports = []
    learner = FARCHDClassifier("learn", progress=lambda *report: reports.append(report))
    with pytest.raises(InputError, match="set max_conditions=2"):
        learner.fit(*make_classification(n_features=6, random_state=0))
    assert reports == []


@pytest.mark.parametrize(
    "setting",
    [
        {"n_levels": 1},
        {"n_levels": "auto"},
        {"max_conditions": 4},
        {"n_evaluations": 1.5},
        {"population_size": 0},
        {"min_support": 0},
        {"max_confidence": 80},
        {"size_penalty": float("nan")},
        {"fitness": "f1"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} must be"):
        FARCHDClassifier(**setting).fit([[0], [1]], [0, 1])


def test_progress_moves_while_mining(monkeypatch):
    monkeypatch.setattr(mining, "BATCH_SETS", 5000)
    monkeypatch.setattr(
        "breathwise.trainer.farchd.classifier.TuningSearch", Mock(side_effect=KeyboardInterrupt)
    )
    done = []
    with pytest.raises(KeyboardInterrupt):
        FARCHDClassifier(progress=lambda n_done, _: done.append(n_done)).fit(*load_wine(return_X_y=True))
    assert done == sorted(done)
    assert len(set(done)) > 20
