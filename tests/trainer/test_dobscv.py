import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from breathwise.errors import InputError
from breathwise.trainer.dobscv import DOBSCV


def held_out(rows, labels, **settings):
    return [test for _, test in DOBSCV(**{"random_state": 0, **settings}).split(rows, labels)]


def test_each_row_is_tested_once_and_leftovers_fill_the_lowest_folds():
    labels = np.repeat(["a", "b", "c"], [12, 10, 2])
    rows = np.random.default_rng(0).normal(size=(24, 3))
    rows[::5, 1] = rows[:, 2] = np.nan
    folds = held_out(rows, labels)
    assert sorted(np.concatenate(folds)) == list(range(24))
    assert ["".join(labels[fold]) for fold in folds] == ["aaabbc"] * 2 + ["aabb"] * 3


@pytest.mark.parametrize("seed", range(3))
def test_every_fold_gets_one_row_of_each_neighbourhood_whatever_the_units(seed):
    rng = np.random.default_rng(seed)
    cluster = rng.permutation(np.arange(9).repeat(5))
    rows = (np.column_stack(divmod(cluster, 3)) + rng.normal(0, 0.02, (45, 2))) * [1e-3, 1e6]
    for fold in held_out(np.column_stack([rows, np.ones(45)]), np.zeros(45), random_state=seed):
        assert sorted(cluster[fold]) == list(range(9))


def test_categories_are_near_when_their_classes_are_alike():
    # Codes 0 and 3 occur in class 0 alone, and codes 1 and 2 mostly in class 1.
    codes = np.array([0, 3, 1, 2, 1, 1, 1, 2, 2, 2])
    labels = np.repeat([0, 1], [4, 6])
    for seed in range(10):
        for fold in held_out(
            codes[:, np.newaxis], labels, n_splits=2, nominal_features=[0], random_state=seed
        ):
            assert np.isin(fold, [0, 1]).sum() == np.isin(fold, [2, 3]).sum() == 1


def test_serves_scikit_learn_and_follows_its_seed():
    rows, labels = load_iris(return_X_y=True)
    scores = cross_val_score(GaussianNB(), rows, labels, cv=DOBSCV(3, random_state=0))
    assert scores.shape == (3,)
    assert scores.min() > 0.9
    first, again, other = (held_out(rows, labels, random_state=seed)[0].tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_impossible_folds_are_refused():
    with pytest.raises(InputError, match="at least 2"):
        DOBSCV(1)
    with pytest.raises(InputError, match="use fewer folds"):
        held_out(np.eye(6), [0, 0, 0, 1, 1, 1])
