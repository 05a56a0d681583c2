import json

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from breathwise import InputError
from breathwise.models import Model, archive
from breathwise.trainer.export import export_model
from breathwise.trainer.voting import ConfidenceVotingClassifier
from tests.support.models import (
    FEATURES,
    GridRules,
    awkward_rows,
    breathing_rows,
    fit_voting,
    model_file,
    parts_of,
)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "assistant",
    # Ten trees often tie.
    [None, "network", "tree", RandomForestClassifier(10), LogisticRegression()],
    ids=["none", "network", "tree", "forest", "any other"],
)
def test_the_file_decides_every_row_as_its_estimator(assistant, n_classes):
    voting = fit_voting(
        *awkward_rows(400, 0, n_classes), assistant, assist_share=0.6, drop_harmful_assistant=False
    )
    model = Model.from_bytes(model_file(voting), "a.bwm")
    rows, _ = awkward_rows(5000, 1, n_classes)
    np.testing.assert_array_equal(
        np.take(model.manifest.classes, model.decide(rows).label), voting.predict(rows)
    )
    np.testing.assert_allclose(model.decide(rows), voting.decide(rows), atol=1e-4)


@pytest.mark.parametrize("assistant", ["network", "tree"])
def test_the_same_seed_gives_the_same_bytes(assistant):
    first, second = (model_file(fit_voting(*breathing_rows(200), assistant)) for _ in range(2))
    assert first == second


def test_a_category_absent_from_training_is_not_taken_for_the_last_one():
    rows, labels = [[0], [1]] * 20, ["awake", "asleep"] * 20
    voting = ConfidenceVotingClassifier(GridRules(2, nominal_features=[0]), None).fit(rows, labels)
    model = Model.from_bytes(export_model(voting, task="state", features=FEATURES[2:]), "a.bwm")
    assert voting.decide([[1], [2]]).answered.tolist() == [True, False]
    assert model.predict({"posture": 1}).label == "asleep"
    assert model.predict({"posture": 2}).reason == "no rule applies"
    with pytest.raises(InputError, match="'rate' must have `values`"):
        export_model(voting, task="state", features=FEATURES[:1])


def test_details_reach_the_manifest():
    details = {
        "trained_on": "simulated",
        "feature_settings": {"step_s": 5.0},
        "feature_version": 1,
        "sessions": ("one", "two"),
        "fingerprints": ("f00d",),
        "person": "Ada",
    }
    manifest = Model.from_bytes(model_file(fit_voting(*breathing_rows(60)), **details), "a.bwm").manifest
    assert {name: getattr(manifest, name) for name in details} == details
    assert manifest.features == FEATURES


def test_test_vectors_hold_nobodys_measurements():
    rows, labels = breathing_rows(200)
    vectors = np.array(json.loads(parts_of(model_file(fit_voting(rows, labels)))["vectors.json"])["rows"])
    assert len(vectors) == 32
    assert not np.isin(vectors[:, :2], rows[:, :2]).all(axis=1).any()


def test_what_cannot_be_exported_is_named(monkeypatch):
    rows, labels = breathing_rows(100)
    voting = fit_voting(rows, labels)
    with pytest.raises(InputError, match="describes 2 columns"):
        export_model(voting, task="arousal", features=FEATURES[:2])
    with pytest.raises(InputError, match="task"):
        export_model(voting, task="", features=FEATURES)
    with pytest.raises(InputError, match="DummyClassifier cannot be exported"):
        model_file(fit_voting(rows, labels, DummyClassifier(), drop_harmful_assistant=False))
    monkeypatch.setitem(archive.MAX_PART_BYTES, archive.ASSISTANT, 100)
    with pytest.raises(InputError, match="too large"):
        model_file(voting)
