"""The estimators as a user of scikit-learn and pandas meets them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from breathwise import InputError
from breathwise.models import Model
from breathwise.trainer import (
    ConfidenceVotingClassifier,
    FARCHDOVOClassifier,
    HEFCAClassifier,
    export_model,
    make_assistant,
)
from breathwise.trainer.training_set import repeats
from tests.support.models import FEATURES, breathing_rows

RULES = HEFCAClassifier(20, 40, max_rules=8, random_state=0)
ESTIMATORS = {
    "hefca": RULES,
    "one-vs-one": FARCHDOVOClassifier(n_evaluations=300, random_state=0),
    "voting": ConfidenceVotingClassifier(
        RULES, make_assistant(), drop_harmful_assistant=False, random_state=0
    ),
}


def frame_of(n_rows, seed=0, noise=0.5):
    rows, labels = breathing_rows(n_rows, seed, noise)
    frame = pd.DataFrame(rows, columns=[feature.name for feature in FEATURES])
    return frame.assign(posture=pd.Categorical.from_codes(rows[:, 2].astype(int), FEATURES[2].values)), labels


@pytest.fixture(scope="module", params=ESTIMATORS)
def fitted(request):
    return clone(ESTIMATORS[request.param]).fit(*frame_of(600))


def loaded(estimator, **details):
    return Model.from_bytes(export_model(estimator, task="arousal", **details), "a.bwm")


def test_rules_read_with_the_columns_names_and_categories(fitted):
    text, table = fitted.rules_as_text(), pd.DataFrame(fitted.rules_as_table())
    assert {"rate", "posture"} <= set(table["feature"]) <= {"rate", "spread", "posture"}
    assert set(table["category"].dropna()) <= set(FEATURES[2].values)
    assert all(condition in text for condition in table["condition"])
    assert table["rule"].max() == text.count(" THEN ")
    assert "pace is" in fitted.rules_as_text(["pace", "b", "c"])


def test_probabilities_agree_with_the_predictions_and_with_how_often_they_are_right(fitted):
    frame, labels = frame_of(3000, seed=1)
    chances, predicted = fitted.predict_proba(frame), fitted.predict(frame)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert np.array_equal(fitted.classes_[chances.argmax(axis=1)], predicted)
    is_surer = chances.max(axis=1) > np.quantile(chances.max(axis=1), 0.3)
    for part in (is_surer, ~is_surer):
        assert chances[part].max(axis=1).mean() == pytest.approx(
            np.mean(predicted[part] == labels[part]), abs=0.15
        )


def test_categories_are_matched_by_their_text_however_the_frame_stores_them(fitted):
    frame, _ = frame_of(200, seed=1)
    posture = frame["posture"]
    for stored in (posture.astype(str), posture.cat.reorder_categories(FEATURES[2].values[::-1])):
        assert np.array_equal(fitted.predict_proba(frame.assign(posture=stored)), fitted.predict_proba(frame))


def test_nullable_columns_and_an_unseen_category_count_as_missing(fitted):
    frame = pd.DataFrame(
        {"rate": [23, 23], "spread": pd.array([None, None], "Int64"), "posture": ["flying", None]}
    )
    unseen, empty = fitted.predict_proba(frame)
    assert unseen.tolist() == empty.tolist()


def test_a_model_file_finds_a_frames_columns_by_name(fitted):
    model, (frame, _) = loaded(fitted), frame_of(300, seed=1)
    shuffled = frame[["posture", "spread", "rate"]].assign(note="no feature")
    assert np.array_equal(fitted.classes_[model.decide(shuffled).label], fitted.predict(frame))
    with pytest.raises(InputError, match="one column called each of: spread"):
        model.decide(frame.rename(columns={"spread": "sprd"}))
    with pytest.warns(UserWarning, match="taken as rate, spread, posture"):
        model.decide(frame.add_prefix("my_"))


def test_export_refuses_names_or_categories_that_contradict_the_fit(fitted):
    rate, spread, posture = FEATURES
    assert loaded(fitted, features=FEATURES).manifest.features == FEATURES
    with pytest.raises(InputError, match="column 0 'spread', but it was fitted as 'rate'"):
        loaded(fitted, features=(spread, rate, posture))
    with pytest.raises(InputError, match="'posture' was fitted with the values"):
        loaded(fitted, features=(rate, spread, posture.model_copy(update={"values": posture.values[::-1]})))


def test_export_looks_inside_a_search_and_a_pipeline_and_says_what_it_cannot_hold():
    rows, labels = breathing_rows(100)
    search = GridSearchCV(make_pipeline(RULES), {"hefcaclassifier__max_rules": [4]}, cv=2).fit(rows, labels)
    assert np.array_equal(search.classes_[loaded(search).decide(rows).label], search.predict(rows))
    with pytest.raises(InputError, match=r"steps before its rules \(standardscaler\)"):
        loaded(make_pipeline(StandardScaler(), clone(RULES)).fit(rows, labels))
    with pytest.raises(NotFittedError):
        loaded(HEFCAClassifier())


@pytest.mark.parametrize(
    ("column", "complaint"),
    [
        (pd.date_range("2026-01-01", periods=300), "'extra' is of type datetime64"),
        ([*map(str, range(299)), "n/a"], "'extra' holds 'n/a' where a number belongs"),
        ([f"id{n}" for n in range(300)], "'extra' has 300 categories"),
    ],
)
def test_a_column_that_cannot_be_used_is_named(column, complaint):
    frame, labels = frame_of(300)
    with pytest.raises(InputError, match=complaint):
        clone(RULES).fit(frame.assign(extra=column), labels)


def test_missing_labels_and_unknown_nominal_columns_are_named():
    frame, labels = frame_of(20)
    with pytest.raises(InputError, match="no label in 1 of its 20 rows"):
        clone(RULES).fit(frame, pd.Series([pd.NA, *labels[1:]], dtype="string"))
    with pytest.raises(InputError, match="nominal_features names 'pose'"):
        clone(RULES).set_params(nominal_features=["pose"]).fit(frame, labels)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_heavier_rows_win_the_doubtful_ground(name):
    frame, labels = frame_of(300, noise=2)
    shares = [
        np.mean(clone(ESTIMATORS[name]).fit(frame, labels, sample_weight=weights).predict(frame) == "calm")
        for weights in (np.where(labels == "calm", 0.001, 0.004), np.where(labels == "calm", 0.004, 0.001))
    ]
    assert shares[0] + 0.2 < shares[1]


def test_repeats_follow_weights_of_any_size_and_keep_every_class():
    targets = np.array([0, 0, 1, 1])
    assert repeats(np.array([1.0, 0, 3, 2]), targets).tolist() == [1, 0, 3, 2]
    assert repeats(np.array([0.1, 0, 0.3, 0.2]), targets).tolist() == [1, 0, 3, 2]
    assert repeats(np.array([1e12, 1e12, 1e-9, 0]), targets).tolist() == [16384, 16384, 1, 0]
