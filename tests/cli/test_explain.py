from click.testing import CliRunner
from sklearn.dummy import DummyClassifier

from breathwise.cli import main
from tests.support.models import breathing_rows, fit_voting, model_file, with_manifest

SCORES = {
    "held_out": "whole people",
    "verdict": "Better than guessing.",
    "methods": {
        "majority": {"accuracy": 0.6, "balanced_accuracy": 0.5, "kappa": 0.0},
        "voting": {"accuracy": 0.9, "balanced_accuracy": 0.88, "kappa": None},
    },
}


def explained(content, tmp_path, status=0):
    (tmp_path / "a.bwm").write_bytes(content)
    result = CliRunner().invoke(main, ["explain", str(tmp_path / "a.bwm")])
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def test_rules_ranges_gate_and_scores_are_shown(tmp_path):
    text = explained(model_file(fit_voting(*breathing_rows(400)), scores=SCORES), tmp_path)
    assert "9. IF breathing rate is high AND rate variability is high THEN stressed (weight " in text
    assert "breathing rate: from 20.0 per min" in text
    assert "They decide the surest 75%" in text
    assert "constant guess 0.60 0.50 0.00 voting 0.90 0.88 - Better than guessing." in text
    assert "simulated" not in text.lower()


def test_a_dropped_assistant_is_explained(tmp_path):
    always_calm = DummyClassifier(strategy="constant", constant=0)
    voting = fit_voting(*breathing_rows(400), assistant=always_calm, assist_share=0.9)
    assert "The rules decide alone: the assistant did harm" in explained(model_file(voting), tmp_path)


def test_names_cannot_steer_the_terminal(tmp_path):
    content = with_manifest(model_file(fit_voting(*breathing_rows(60), assistant=None)), task="a\x1b]0;b\x07")
    assert r"for a\x1b]0;b\x07:" in explained(content, tmp_path)


def test_the_starter_says_that_it_is_simulated():
    output = CliRunner().invoke(main, ["explain", "starter"]).output
    assert "SIMULATED" in output
    assert "Simulated scores" in output


def test_a_damaged_file_gets_one_message(tmp_path):
    assert "a.bwm is damaged" in explained(b"PK junk", tmp_path, status=2)
