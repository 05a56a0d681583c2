import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from breathwise import InputError
from breathwise.trainer.assistants import make_assistant
from breathwise.trainer.gate_fit import calibrate, fit_logistic, threshold_for
from breathwise.trainer.voting import ConfidenceVotingClassifier
from breathwise.trainer.voting.held_out import inner_folds
from tests.support.models import GridRules, breathing_rows, fit_voting

TRAINING = breathing_rows(900, noise=0.6)
NEW_ROWS, NEW_LABELS = breathing_rows(6000, seed=1, noise=0.6)


@pytest.fixture(scope="module")
def voting():
    return fit_voting(*TRAINING)


def test_the_assistant_takes_the_rows_of_which_the_rules_are_least_sure(voting):
    by_rules, scores = voting.decided_by_rules(NEW_ROWS), voting.gate_scores(NEW_ROWS)
    assert scores[by_rules].min() > scores[~by_rules].max()
    expected = np.where(by_rules, voting.rules_.predict(NEW_ROWS), voting.assistant_predict(NEW_ROWS))
    np.testing.assert_array_equal(voting.predict(NEW_ROWS), expected)
    assert voting.score(NEW_ROWS, NEW_LABELS) > voting.rules_.score(NEW_ROWS, NEW_LABELS) + 0.02


def test_the_papers_gate_is_the_winners_strength():
    voting = fit_voting(*TRAINING, gate="strength")
    np.testing.assert_array_equal(voting.gate_scores(NEW_ROWS), voting.rules_.verdicts(NEW_ROWS).strength)


@pytest.mark.parametrize("share", [0, 0.05, 0.25, 0.5, 1])
def test_the_rules_keep_their_share_of_new_rows(share):
    voting = fit_voting(*TRAINING, assist_share=share, drop_harmful_assistant=False)
    assert voting.decided_by_rules(NEW_ROWS).mean() == pytest.approx(1 - share, abs=0.04)


def test_rules_that_memorise_keep_their_share_too():
    rows, labels = breathing_rows(300, noise=1)
    voting = ConfidenceVotingClassifier(GridRules(n_levels=25), make_assistant(), random_state=0)
    frozen = ConfidenceVotingClassifier(
        FrozenEstimator(GridRules(n_levels=25).fit(rows, labels)),
        make_assistant(),
        drop_harmful_assistant=False,
    )
    shares = [each.fit(rows, labels).decided_by_rules(NEW_ROWS).mean() for each in (frozen, voting)]
    assert shares[0] < 0.73 < shares[1] < 0.85


def test_tied_rows_stay_with_the_rules():
    scores = np.array([-np.inf, 1.0, 2, 2, 2, 2, 2, 3])
    assert threshold_for(scores, 0.5) == 1.5
    assert np.sum(scores >= threshold_for(scores, 0.2)) == np.sum(scores >= threshold_for(scores, 0)) == 7


@pytest.mark.parametrize("gate", ["fitted", "strength"])
@pytest.mark.parametrize("kind", ["network", "tree"])
def test_confidence_is_the_chance_of_being_right(gate, kind):
    voting = fit_voting(
        *breathing_rows(1400, noise=0.6), assistant=kind, gate=gate, drop_harmful_assistant=False
    )
    decisions, is_right = voting.decide(NEW_ROWS), voting.predict(NEW_ROWS) == NEW_LABELS
    surer = decisions.confidence > np.median(decisions.confidence)
    for rows in (decisions.by_rules, ~decisions.by_rules, surer, ~surer):
        assert decisions.confidence[rows].mean() == pytest.approx(is_right[rows].mean(), abs=0.06)


def test_certainty_is_never_claimed():
    rows = np.repeat([[0.0, 0, 0], [1, 1, 1]], 500, axis=0)
    assert 0.95 < fit_voting(rows, rows[:, 0]).decide(rows).confidence.max() < 1


def test_whole_groups_expose_rules_that_only_recognise_people():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(60), 10)
    rows = random.random((60, 2))[people] + random.normal(0, 0.002, (600, 2))
    voting = ConfidenceVotingClassifier(GridRules(n_levels=12), None, random_state=0)
    assert voting.fit(rows, people % 2).decide(rows).confidence.mean() > 0.8
    assert voting.fit(rows, people % 2, groups=people).decide(rows).confidence.mean() < 0.62


def test_more_windows_of_the_same_people_do_not_sharpen_the_confidence():
    rows, labels = breathing_rows(90, noise=0.6)

    def confidence(n_windows):
        people = np.repeat(np.arange(len(rows)), n_windows)
        voting = ConfidenceVotingClassifier(GridRules(), None, assist_share=0, random_state=0)
        return voting.fit(rows[people], labels[people], groups=people).decide(NEW_ROWS).confidence

    assert confidence(30) == pytest.approx(confidence(3), abs=0.01)


def test_a_few_groups_are_enough_to_expose_rules_that_guess():
    people = np.repeat(np.arange(4), 150)
    rows = np.random.default_rng(0).random((600, 2))
    voting = ConfidenceVotingClassifier(GridRules(n_levels=12), None, random_state=0)
    assert voting.fit(rows, people % 2, groups=people).decide(rows).confidence.mean() < 0.5


def test_a_harmful_assistant_is_recorded_and_dropped(voting):
    assert not voting.assistant_check_.harmful
    options = {"assistant": DummyClassifier(), "assist_share": 0.6}
    dropped = fit_voting(*TRAINING, **options)
    assert dropped.assistant_check_.harmful
    assert dropped.assistant_check_.assistant_accuracy < dropped.assistant_check_.rules_accuracy
    assert dropped.decided_by_rules(NEW_ROWS).all()
    assert len(set(dropped.assistant_predict(NEW_ROWS))) == 1
    kept = fit_voting(*TRAINING, **options, drop_harmful_assistant=False)
    assert kept.score(NEW_ROWS, NEW_LABELS) < dropped.score(NEW_ROWS, NEW_LABELS)


def test_balanced_weights_help_the_small_class():
    rows, labels = breathing_rows(1000, noise=1.5)
    kept = (labels == "calm") | (np.arange(len(rows)) % 8 == 0)
    plain, balanced = (
        balanced_accuracy_score(
            NEW_LABELS,
            fit_voting(rows[kept], labels[kept], assist_share=0.5, balanced=flag).predict(NEW_ROWS),
        )
        for flag in (False, True)
    )
    assert balanced > plain + 0.1


def test_frozen_rules_are_not_fitted_again():
    rules = GridRules().fit(*breathing_rows(100, seed=3))
    table = rules.rule_table_
    voting = ConfidenceVotingClassifier(FrozenEstimator(rules), make_assistant())
    assert voting.fit(*TRAINING).voter_.rules is table
    with pytest.raises(InputError, match="other classes"):
        voting.fit(TRAINING[0], TRAINING[1] == "calm")


def test_rules_are_judged_on_rows_that_they_have_not_seen_also_among_thousands():
    sizes = []

    class Watched(GridRules):
        def fit(self, X, y):
            sizes.append(len(X))
            return super().fit(X, y)

    ConfidenceVotingClassifier(Watched(), make_assistant("tree"), random_state=0).fit(*breathing_rows(6000))
    assert sorted(sizes) == pytest.approx([4000, 6000], abs=2)


def test_inner_folds_hold_out_whole_groups():
    groups = np.repeat(np.arange(9), 20)
    folds = inner_folds(np.arange(180) // 10 % 2, groups, seed=0)
    assert np.sum(folds, axis=0).tolist() == [1] * 180
    assert all(set(groups[held]).isdisjoint(groups[~held]) for held in folds)


@pytest.mark.parametrize("groups", [[0] * 12, [0] * 6 + [1] * 6, [0] * 3 + [1] * 3 + [2] * 6])
def test_too_few_groups_give_way_to_stretches_of_each_class(groups):
    folds = inner_folds(np.repeat([0, 1], 6), np.array(groups), seed=0)
    assert [np.flatnonzero(held).tolist() for held in folds] == [[0, 1, 6, 7], [2, 3, 8, 9], [4, 5, 10, 11]]


@pytest.mark.parametrize("kind", ["network", "tree"])
@pytest.mark.parametrize("groups", [None, "abc", "aaa"])
@pytest.mark.parametrize("labels", ["xy", "xyx", "xyz"])
def test_two_or_three_rows_are_enough(kind, groups, labels):
    rows = np.array([[0.0, 5, np.nan], [1, 5, np.nan], [0.4, 5, np.nan]])[: len(labels)]
    voting = ConfidenceVotingClassifier(GridRules(), make_assistant(kind), random_state=0)
    voting.fit(rows, list(labels), groups and list(groups)[: len(labels)])
    assert "".join(voting.predict(rows)) == labels


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"assist_share": 25}, "assist_share"),
        ({"gate": "margin"}, "gate"),
        ({"rules": LogisticRegression()}, "rule learners"),
        ({"assistant": LinearSVC()}, "predict_proba"),
    ],
)
def test_wrong_parameters_are_named(options, problem):
    with pytest.raises(ValueError, match=problem):
        ConfidenceVotingClassifier(GridRules(), make_assistant()).set_params(**options).fit(*TRAINING)


def test_one_class_and_infinite_values_get_clear_errors():
    rows, labels = breathing_rows(20)
    with pytest.raises(InputError, match="one class"):
        fit_voting(rows, ["calm"] * 20)
    with pytest.raises(ValueError, match="infinity"):
        fit_voting(np.where(rows > 20, np.inf, rows), labels)


def test_the_logistic_fit_equals_scikit_learns_when_the_prior_is_zero():
    inputs, outcomes, weights = (
        StandardScaler().fit_transform(TRAINING[0]),
        TRAINING[1] == "calm",
        np.full(900, 0.5),
    )
    expected = LogisticRegression(C=4, fit_intercept=False, tol=1e-8).fit(inputs, outcomes, weights).coef_[0]
    np.testing.assert_allclose(
        fit_logistic(inputs, outcomes, weights, np.zeros(3), np.full(3, 2)), expected, atol=1e-3
    )


def test_a_higher_score_never_means_a_lower_chance():
    scores = np.linspace(-3, 3, 300)
    chances = calibrate(scores, scores < 1.5, np.ones(300)).chance(scores)
    assert np.all(np.diff(chances) > 0)
    assert chances.mean() == pytest.approx(0.75, abs=0.03)


def test_scikit_learns_checks_pass():
    check_estimator(ConfidenceVotingClassifier(GridRules(), make_assistant()), on_skip=None)


def test_it_works_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(
        StandardScaler(), ConfidenceVotingClassifier(GridRules(), make_assistant(), random_state=0)
    )
    search = GridSearchCV(pipeline, {"confidencevotingclassifier__assist_share": [0, 0.5]}, cv=2)
    assert search.fit(*breathing_rows(300)).best_params_ == {"confidencevotingclassifier__assist_share": 0.5}
