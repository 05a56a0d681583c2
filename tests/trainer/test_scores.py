import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from breathwise.trainer.evaluation.scores import REJECT, Confusion, balanced_interval, mann_whitney


@pytest.mark.filterwarnings("ignore:y_pred contains")
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(REJECT, 2)), max_size=30))
def test_scores_agree_with_scikit_learn_when_a_rejection_is_a_wrong_class(pairs):
    truth, answers = np.array([(0, 0), (1, REJECT), *pairs]).T
    confusion = Confusion.of(truth, answers, 3)
    assert confusion.accuracy == pytest.approx(metrics.accuracy_score(truth, answers))
    assert confusion.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, answers))
    assert confusion.kappa == pytest.approx(metrics.cohen_kappa_score(truth, answers))
    assert confusion.f_measures == pytest.approx(
        metrics.f1_score(truth, answers, labels=range(3), average=None, zero_division=0)
    )
    assert confusion.n_rejected == np.sum(answers == REJECT)


@pytest.mark.parametrize("windows_per_span", [1, 50])
@pytest.mark.parametrize("n_right", [0, 14, 20])
def test_the_interval_counts_spans_however_many_windows_they_hold(windows_per_span, n_right):
    spans = np.repeat(np.arange(20), windows_per_span)
    exact = stats.binomtest(n_right, 20).proportion_ci()
    assert balanced_interval(spans % 2, spans < n_right, spans, spans) == pytest.approx(exact)


def test_the_interval_is_wider_where_people_disagree():
    spans = np.arange(100)
    truth, people = spans % 2, spans // 20
    spread_out = balanced_interval(truth, spans % 5 > 0, people, spans)
    one_person_wrong = balanced_interval(truth, people > 0, people, spans)
    assert spread_out == pytest.approx(stats.binomtest(80, 100).proportion_ci())
    assert one_person_wrong == pytest.approx(stats.binomtest(8, 10).proportion_ci())


def test_mann_whitney_gives_the_papers_z_for_ten_folds_that_do_not_overlap():
    worse = np.linspace(0.5, 0.6, 10)
    better = mann_whitney(worse + 0.2, worse)
    assert (better.z, better.outcome) == (pytest.approx(3.78, abs=0.01), 1)
    assert mann_whitney(worse, worse + 0.2).outcome == -1
    assert mann_whitney(worse, worse + 0.001).outcome == 0
    assert mann_whitney(np.ones(5), np.ones(5)).p == 1


def test_a_tables_groups_count_for_more_than_one_trial_only_if_many_agree():
    rows = np.arange(2000)
    is_right = np.random.default_rng(0).random(len(rows)) < 0.7
    few, many = (balanced_interval(rows % 2, is_right, rows // size, None) for size in (1000, 100))
    assert few[0] < 0.5 < 0.65 < many[0]
    assert balanced_interval(rows % 2, rows >= 0, rows // 100, None) == pytest.approx(
        stats.binomtest(40, 40).proportion_ci()
    )
