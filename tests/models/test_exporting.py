"""A model outside Breathwise: ONNX in onnxruntime alone, and the rules as JSON and CSV."""

import csv
import json
import subprocess
import sys
from functools import cache
from math import prod

import numpy as np
import onnx
import onnxruntime
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator

from breathwise import InputError
from breathwise.cli.export import export as export_command
from breathwise.models import Feature, Model, export, load_model
from breathwise.models.exporting import rules_json
from breathwise.models.onnx_export import whole_graph
from breathwise.models.voter import Voter
from breathwise.trainer import (
    ConfidenceVotingClassifier,
    FARCHDClassifier,
    FARCHDOVOClassifier,
    GLFARCHDOVOClassifier,
    HEFCAClassifier,
    OneVsOneRuleClassifier,
    make_assistant,
)
from tests.support.models import awkward_rows, model_file, rule_tables, with_manifest

LEARNERS = {
    "hefca": HEFCAClassifier(n_generations=30, max_rules=8),
    "hefca-ovo": OneVsOneRuleClassifier(HEFCAClassifier(n_generations=30, max_rules=4)),
    "farchd": FARCHDClassifier(),
    "farchd-ovo": FARCHDOVOClassifier(),
    "gl-farchd-ovo": GLFARCHDOVOClassifier(),
}
ASSISTANTS = {
    "none": None,
    "network": make_assistant("network"),
    "tree": make_assistant("tree"),
    "forest": RandomForestClassifier(10),
}
TRAINING = awkward_rows(150, seed=0, n_classes=3)
ROWS = awkward_rows(2000, seed=1, n_classes=3)[0].astype(np.float32)
RUN_ALONE = """
import sys
sys.modules["breathwise"] = sys.modules["onnx"] = None
import numpy, onnxruntime
for name in sys.argv[1:]:
    session = onnxruntime.InferenceSession(f"{name}.onnx")
    rows = numpy.load(f"{name}.npy")
    outputs = session.run(["label", "confidence", "by_rules", "rule"], {"features": rows})
    numpy.save(f"{name}.out.npy", numpy.column_stack(outputs))
"""


@cache
def fitted(learner):
    return LEARNERS[learner].set_params(nominal_features=[2], random_state=0).fit(*TRAINING)


def trained(learner, assistant):
    voting = ConfidenceVotingClassifier(
        FrozenEstimator(fitted(learner)), ASSISTANTS[assistant], drop_harmful_assistant=False, random_state=0
    )
    return Model.from_bytes(model_file(voting.fit(*TRAINING)), "a.bwm")


def expected(model, rows):
    label, confidence, by_rules, rule, answered = model.decide(rows)
    return np.column_stack([np.where(answered, label, -1), confidence, by_rules, rule])


def run(model, rows):
    session = onnxruntime.InferenceSession(whole_graph(model, {}).SerializeToString())
    return np.column_stack(session.run(None, {"features": rows}))


def with_table(model, table):
    """The model with other rules, over three numeric features, and no assistant."""
    gate = model.voter.gate.model_copy(update={"rule_offsets": tuple(np.linspace(0, 1, len(table.rules)))})
    changes = {
        "classes": tuple("abcd"[: len(table.class_counts)]),
        "features": tuple(Feature(name=name, words=name) for name in "xyz"),
        "assistant": None,
    }
    return Model(b"", model.manifest.model_copy(update=changes), Voter(table, gate, None))


def grid_rows():
    """Binary fractions, within and beyond the ranges of `rule_tables`."""
    random = np.random.default_rng(0)
    rows = random.integers(-2, 19, (200, 3)) / 16 * [1, 16, 2] + [0, -4, 8]
    return np.where(random.random(rows.shape) < 0.05, np.nan, rows).astype(np.float32)


def test_onnxruntime_alone_decides_as_the_model_for_every_learner_and_assistant(tmp_path):
    starter = load_model("starter")
    ratios = np.random.default_rng(0).lognormal(0, 0.4, (2000, len(starter.manifest.features)))
    ratios[::20, 0] = np.nan
    cases = {
        f"{learner}-{each}": (trained(learner, each), ROWS) for learner in LEARNERS for each in ASSISTANTS
    }
    cases["starter"] = starter, ratios.astype(np.float32)
    for name, (model, rows) in cases.items():
        export(model, tmp_path / f"{name}.onnx")
        np.save(tmp_path / name, rows)
    done = subprocess.run([sys.executable, "-I", "-c", RUN_ALONE, *cases], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    for name, (model, rows) in cases.items():
        agrees = np.isclose(np.load(tmp_path / f"{name}.out.npy"), expected(model, rows), atol=1e-4)
        assert agrees.all(axis=1).mean() >= 0.999, name


@settings(max_examples=40)
@given(rule_tables())
def test_the_graph_follows_any_rule_table(model, table):
    model = with_table(model, table)
    agrees = np.isclose(run(model, grid_rows()), expected(model, grid_rows()), atol=1e-6)
    assert agrees.all()


def test_the_graph_says_unknown_where_a_device_would(content):
    usual = [{"name": "rate", "words": "rate", "mean": 16, "spread": 1}]
    changes = {"feature_settings": {}, "familiarity": {"classes": [usual], "limit": 4}, "max_confidence": 0.6}
    model = Model.from_bytes(with_manifest(content, **changes), "a.bwm")
    rows = np.array([[19, 5, 0], [23, 5, 0], [19, np.nan, 0], [19, np.inf, 0]], dtype=np.float32)
    on_device = [
        model.predict(dict(zip(model.manifest.feature_names, row, strict=True))) for row in rows.tolist()
    ]
    assert [each.label for each in on_device] == ["stressed", None, None, None]
    np.testing.assert_allclose(run(model, rows)[:, :2], [[1, 0.6], [-1, 0], [-1, 0], [-1, 0]], rtol=1e-6)
    np.testing.assert_allclose(run(model, rows), expected(model, rows), rtol=1e-6)


def test_the_graph_describes_itself_in_standard_operators_and_names_nobody(content, tmp_path):
    model = Model.from_bytes(with_manifest(content, person="Ada Lovelace"), "a.bwm")
    export(model, tmp_path / "a.onnx")
    graph = onnx.load(tmp_path / "a.onnx")
    onnx.checker.check_model(graph, full_check=True)
    metadata = {each.key: each.value for each in graph.metadata_props}
    assert {node.domain for node in graph.graph.node} == {""}
    assert (metadata["task"], json.loads(metadata["classes"])) == ("arousal", ["calm", "stressed"])
    assert [each["unit"] for each in json.loads(metadata["features"])] == ["per min", "per min", ""]
    assert json.loads(metadata["rules"])[8] == model.wording.rule(model.rules[9])
    assert b"Lovelace" not in (tmp_path / "a.onnx").read_bytes()


def degree(condition, value):
    if value is None:
        return 0
    return (
        value == condition["equals"]
        if "equals" in condition
        else np.interp(value, *np.transpose(condition["points"]))
    )


def classify(exported, case):
    """The rules' class, by nothing but the description in docs/export.md."""
    votes = {}
    for rule in exported["rules"]:
        strength = rule["weight"] * prod(degree(each, case[each["feature"]]) for each in rule["conditions"])
        votes.setdefault((rule["class"], rule["rival"]), []).append(strength)
    votes = {key: (max if exported["combine"] == "winner" else sum)(each) for key, each in votes.items()}
    classes = exported["classes"]
    if not exported["one_vs_one"]:
        return max((c for c in classes if votes.get((c, None))), key=lambda c: votes[c, None], default=None)

    def lead(one, other):
        won, lost = votes.get((one, other), 0), votes.get((other, one), 0)
        return (won - lost) / (won + lost) if won + lost else 0

    spoken_for = [c for c in classes if any(votes.get((c, other)) for other in classes)]
    counts = dict(zip(classes, exported["class_counts"], strict=True))
    return max(spoken_for, key=lambda c: (min(lead(c, other) for other in classes), counts[c]), default=None)


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_json_rules_can_be_evaluated_from_their_description(learner, tmp_path):
    model, rows = trained(learner, "none"), ROWS[:300].astype(float)
    export(model, tmp_path / "rules.json")
    exported = json.loads((tmp_path / "rules.json").read_text())
    cases = [
        {
            feature["name"]: None if np.isnan(x) else feature["values"][int(x)] if feature["values"] else x
            for feature, x in zip(exported["features"], row, strict=True)
        }
        for row in rows
    ]
    classes = [*model.manifest.classes, None]
    assert [classify(exported, case) for case in cases] == [
        classes[n] for n in model.voter.rules.decide(rows).label
    ]


@settings(max_examples=40)
@given(rule_tables())
def test_a_conditions_points_give_its_degree_everywhere(model, table):
    rows = np.nan_to_num(grid_rows()).astype(float)
    for index, rule in enumerate(rules_json(with_table(model, table))["rules"]):
        degrees = [degree(each, rows[:, "xyz".index(each["feature"])]) for each in rule["conditions"]]
        np.testing.assert_allclose(table.firing(rows)[:, index], rule["weight"] * prod(degrees), atol=1e-9)


def test_the_command_writes_rules_for_a_paper_as_text_and_spares_other_files(content, tmp_path):
    def command(output):
        return CliRunner().invoke(export_command, [str(tmp_path / "a.bwm"), "-o", str(output)])

    (tmp_path / "a.bwm").write_bytes(with_manifest(content, classes=["=calm", "stressed"]))
    for _ in range(2):
        assert "Wrote the 9 rules" in command(tmp_path / "rules.csv").output
    first, *_, last = csv.DictReader((tmp_path / "rules.csv").read_text().splitlines())
    assert (first["then"], last["rule_id"], last["then"]) == ("'=calm", "9", "stressed")
    assert last["if"].startswith("breathing rate is high (from 20.0 per min) AND ")
    (tmp_path / "recording.csv").write_text("time_s,value\n")
    assert "looks like data" in str(command(tmp_path / "recording.csv").exception)
    assert "names no format" in str(command(tmp_path / "rules.xlsx").exception)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.bwm", "recording.csv", "rules.csv"]


def test_without_onnx_the_rules_are_still_written_and_the_extra_is_named(model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "breathwise.models.onnx_export")
    export(model, tmp_path / "rules.json")
    with pytest.raises(InputError, match=r"breathwise\[train\]"):
        export(model, tmp_path / "a.onnx")
