import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

from breathwise import InputError
from breathwise.models import Model, load_model
from breathwise.models.gate import Calibration
from tests.support.models import breathing_rows, fit_voting, model_file

FAST = {"rate": 23.0, "spread": 5.7, "posture": 0}
ROWS, _ = breathing_rows(200, seed=1)


def with_voter(model, **parts):
    return Model(model.content, model.manifest, replace(model.voter, **parts))


def test_a_clear_case_is_answered_by_a_rule(model):
    prediction = json.loads(json.dumps(asdict(model.predict(FAST))))
    assert 0.9 < prediction.pop("confidence") < 1
    assert prediction == {
        "label": "stressed",
        "reason": None,
        "decided_by": "rules",
        "rule_id": 9,
        "rule": "IF breathing rate is high AND rate variability is high THEN stressed",
        "model": model.id,
        "trained_on": "recorded",
    }
    assert model.conditions(FAST, 9) == [
        ("breathing rate is high", pytest.approx(0.875, abs=0.02)),
        ("rate variability is high", pytest.approx(0.9, abs=0.02)),
    ]


def test_one_row_is_answered_as_in_a_matrix(model):
    decisions = model.decide(ROWS)
    assert 0 < decisions.by_rules.sum() < len(ROWS)
    for row, label, confidence, by_rules, rule, answered in zip(ROWS, *decisions, strict=True):
        prediction = model.predict(dict(zip(model.manifest.feature_names, row, strict=True)))
        assert (prediction.label is not None) == answered
        if answered:
            assert prediction.label == model.manifest.classes[label]
            assert prediction.confidence == pytest.approx(confidence, abs=1e-3)
            assert prediction.decided_by == ("rules" if by_rules else "assistant")
            assert prediction.rule_id == (rule + 1 if by_rules else None)
            assert (prediction.rule is not None) == by_rules


@pytest.mark.parametrize("n_rules", [1, 9])
@pytest.mark.parametrize("assisted", [False, True])
def test_the_short_way_for_one_row_decides_alike(model, n_rules, assisted):
    rules = replace(model.voter.rules, rules=model.voter.rules.rules[:n_rules])
    voter = replace(model.voter, rules=rules, assistant=model.voter.assistant if assisted else None)
    expected = np.column_stack(voter.decide(ROWS))
    np.testing.assert_allclose([voter.decide_one(row) for row in ROWS], expected, atol=1e-5)


def test_the_assistant_runs_only_on_unsure_rows(model):
    asked = []

    def classify(inputs):
        asked.append(len(inputs))
        return model.voter.assistant.classify(inputs)

    watched = with_voter(model, assistant=replace(model.voter.assistant, classify=classify))
    watched.predict(FAST)
    n_unsure = np.sum(~watched.decide(ROWS).by_rules)
    assert asked == [n_unsure]


@pytest.mark.parametrize("value", [None, float("nan"), float("inf")])
def test_an_unknown_feature_gives_no_answer(model, value):
    assert model.predict(FAST | {"spread": value}) == model.abstain("not measured: rate variability")
    assert model.abstain("why").label is None


def test_rules_alone_need_only_their_own_features():
    model = Model.from_bytes(model_file(fit_voting(*breathing_rows(200), assistant=None)), "alone.bwm")
    assert model.predict({"rate": 23.0, "spread": 5.7}).label == "stressed"


def test_no_rule_and_no_assistant_gives_no_answer(model):
    lone_rule = replace(model.voter.rules, rules=model.voter.rules.rules[:1])
    assert with_voter(model, rules=lone_rule, assistant=None).predict(FAST).reason == "no rule applies"
    assert with_voter(model, rules=lone_rule).predict(FAST).decided_by == "assistant"


def test_a_guess_is_no_answer(model):
    gate = model.voter.gate.model_copy(update={"calibration": Calibration(slope=1e-3, intercept=-0.1)})
    assert with_voter(model, gate=gate).predict(FAST) == model.abstain("no surer than a guess")


def test_values_far_outside_the_training_rows_get_a_finite_confidence(model):
    decisions = model.decide([[1e300, np.nan, 0], [np.nan, -np.inf, 7]])
    assert np.all((decisions.confidence > 0) & (decisions.confidence < 1))


def test_a_matrix_of_the_wrong_width_is_refused(model):
    with pytest.raises(InputError, match="rate, spread, posture"):
        model.decide(ROWS[:, :2])


def test_the_starter_is_marked_as_simulated():
    assert load_model("starter").abstain("why").trained_on == "simulated"


def test_inference_needs_no_training_library_and_no_thread(content, tmp_path):
    (tmp_path / "a.bwm").write_bytes(content)
    script = """
import os, sys, numpy
from breathwise.models import load_model
threads = len(os.listdir("/proc/self/task"))
assert load_model("a.bwm").voter.assistant
print(len(os.listdir("/proc/self/task")) - threads, {"numba", "sklearn", "onnx", "pandas"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "0 set()\n", done.stderr
