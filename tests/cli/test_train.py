"""`train` and `evaluate`, run in this process since their imports take longer than their work."""

import csv
import json
import shutil
import socket
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

from breathwise import __version__
from breathwise.cli import main
from breathwise.cli.training_options import ASSISTANT_KINDS, RULE_KINDS
from breathwise.features import FEATURE_VERSION, FEATURES, FeatureSettings, replay
from breathwise.models import load_model
from breathwise.sensor.session import read_session
from breathwise.sensor.simulator import ChestDisplacement, Scene
from breathwise.storage.folder import DataFolder
from breathwise.storage.library import Library
from breathwise.trainer import assistants
from breathwise.trainer.simulated import simulated_recording

CALM, STRESSED = "<b>calm", "=1+1 $\\x$"
SCRIPT = [(Scene("calm", 90), {"arousal": CALM}), (Scene("stressed", 90), {"arousal": STRESSED})]
FEW_FITS = ("--folds", 2, "--assistant", "tree")
QUICK = (*FEW_FITS, "--generations", 50)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def data_folder(root, seeds, script=SCRIPT):
    folder = DataFolder(root)
    folder.sessions.mkdir(parents=True)
    for seed in seeds:
        Library(folder).add(simulated_recording(0, script, seed=seed, front_end=ChestDisplacement()))
    return root


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return data_folder(tmp_path_factory.mktemp("data"), range(3))


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "my model.bwm"
    return path, run("train", data, "-o", path, "--folds", 3)


@pytest.fixture
def table(tmp_path):
    """Three classes: two told apart by a number, which is sometimes missing, and one by a word."""
    random = np.random.default_rng(0)
    lines = ["size,colour,kind,owner"]
    for row in range(90):
        size = "" if row % 29 == 0 else f"{row % 3 % 2 * 5 + random.normal():.3f}"
        lines.append(f"{size},{'red' if row % 3 == 2 else 'blue'},{'abc'[row % 3]},P{row // 9}")
    (tmp_path / "table.csv").write_text("\n".join(lines))
    return tmp_path / "table.csv", "--table", "--label", "kind", "--group", "owner"


def test_train_shows_progress_counts_scores_and_how_to_deploy(trained):
    path, result = trained
    assert "Fold 3 of 3" in result.stderr
    for expected in ("sim-0", "whole sessions (3 in 3 folds)", "constant guess", f"deploy '{path}' --broker"):
        assert expected in result.stdout
    manifest = load_model(path).manifest
    assert (manifest.task, manifest.classes, manifest.trained_on) == (
        "arousal",
        (CALM, STRESSED),
        "simulated",
    )
    assert len(manifest.sessions) == 3
    assert manifest.scores.methods["voting"].balanced_accuracy > 0.8


def test_a_personal_model_with_its_own_windows_and_too_little_data_is_not_advised(data, tmp_path):
    session, path = next(data.glob("sessions/*")), tmp_path / "own.bwm"
    windows = "--feature-window-s", 40, "--rate-window-s", 20, "--step-s", 10
    printed = run("train", session, "--person", "SIM-0", *windows, *QUICK, "-o", path).stdout
    assert "Do not rely on this model yet" in printed
    assert not any(advice in printed for advice in ("Deploy", "Run it"))
    model = load_model(path)
    assert model.manifest.person == "SIM-0"
    assert model.manifest.feature_settings == {"step_s": 10, "rate_window_s": 20, "feature_window_s": 40}
    settings = FeatureSettings(**model.manifest.feature_settings)
    answers = [model.predict(each.features) for each in replay(read_session(session), settings)]
    assert max(each.confidence for each in answers if each.label) == 0.6


def test_each_held_out_prediction_is_written_and_adds_up_to_the_scores(data, tmp_path):
    path = tmp_path / "predictions.csv"
    path.write_text("fold,truth,voting,confidence,decided_by,rules,assistant\n")
    summary = json.loads(run("evaluate", data, *QUICK, "--json", "--predictions", path).stdout)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert len({(row["file"], row["t_s"]) for row in rows}) == sum(each["rows"] for each in summary["counts"])
    assert {row["truth"] for row in rows} == {CALM, f"'{STRESSED}"}
    assert len({(row["session"], row["fold"]) for row in rows}) == 3
    for method in ("rules", "assistant", "voting"):
        right = np.mean([row[method] == row["truth"] for row in rows])
        assert right == pytest.approx(summary["methods"][method]["accuracy"])


def test_a_model_is_scored_on_new_sessions(trained, tmp_path):
    result = json.loads(run("evaluate", data_folder(tmp_path, [7]), "--model", trained[0], "--json").stdout)
    assert result["simulated"]
    assert result["methods"]["majority"]["balanced_accuracy"] == 0.5
    assert result["methods"]["voting"]["balanced_accuracy"] > 0.7


def test_a_model_is_scored_on_labels_in_any_spelling(trained, tmp_path):
    script = [(scene, {"Arousal": labels["arousal"].upper()}) for scene, labels in SCRIPT]
    scored = run("evaluate", data_folder(tmp_path, [7], script), "--model", trained[0], "--json")
    assert json.loads(scored.stdout)["classes"] == [CALM, STRESSED]


def test_a_model_refuses_its_own_sessions_even_exported_cut_and_imported(data, trained, tmp_path):
    session, exported = next(data.glob("sessions/*")), tmp_path / "exported.csv"
    run("sessions", "export", session, "-o", exported, "--data-dir", data)
    header, *lines = exported.read_text().splitlines()
    exported.write_text("\n".join([header, *lines[200:]]))
    run("sessions", "import", exported, "--data-dir", data_folder(tmp_path / "other", []))
    for seen in (session, exported, tmp_path / "other"):
        assert "was trained on" in run("evaluate", seen, "--model", trained[0], status=2).stderr


def test_folders_of_several_devices_with_a_copy_and_damaged_files(data, tmp_path):
    for device in ("desk", "sofa"):
        shutil.copytree(data, tmp_path / device)
    content = next(data.glob("sessions/*")).read_bytes()
    (tmp_path / "desk/sessions/cut.sqlite").write_bytes(content[: len(content) // 2])
    (tmp_path / "sofa/sessions/junk.sqlite").write_bytes(b"junk")
    result = json.loads(run("evaluate", tmp_path, *QUICK, "--json").stdout)
    assert (result["held_out"], result["n_units"]) == ("sessions", 3)
    skipped = " ".join(note for note in result["notes"] if note.startswith("Skipped"))
    assert "cut.sqlite" in skipped
    assert "junk.sqlite" in skipped


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_labels_stay_text(data, tmp_path):
    run(
        "evaluate",
        data,
        *QUICK,
        "--seed",
        41,
        "--report",
        tmp_path / "report.html",
        "--figures",
        tmp_path / "figures",
    )
    page = Page((tmp_path / "report.html").read_text())
    for expected in (CALM, STRESSED, "simulated", "Confusion", "sim-0", "Precision", "Fuzzy terms", "share"):
        assert expected in page.text
    session = next(data.glob("sessions/*"))
    for expected in (
        f"breathwise evaluate {data} --folds 2",
        "Seed41",
        __version__,
        read_session(session).id,
    ):
        assert expected in page.text
    assert (tmp_path / "figures/scores.pdf").read_bytes().startswith(b"%PDF")
    drawn = "".join(ElementTree.parse(next(tmp_path.glob("figures/terms-*.svg"))).getroot().itertext())
    assert all(words in drawn for words in (CALM, STRESSED, "Simulated data"))
    assert page.tags.count("svg") >= 3
    assert not {"b", "script", "link", "img"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)


def test_a_report_without_scores_shows_the_command_that_records_more(data, tmp_path):
    run("evaluate", next(data.glob("sessions/*")), *QUICK, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    for expected in (
        "<code>breathwise guide</code>",
        "Do not rely on this model",
        "have not beaten guessing",
    ):
        assert expected in page


@pytest.mark.parametrize("rules", RULE_KINDS)
def test_every_kind_of_rules_learns_a_table_with_words_and_gaps(table, tmp_path, rules):
    printed = run(
        "train",
        *table,
        *(QUICK if "hefca" in rules else FEW_FITS),
        "--rules",
        rules,
        "-o",
        tmp_path / "model.bwm",
    ).stdout
    model = load_model(tmp_path / "model.bwm")
    assert "--table --label kind --group owner --model" in printed
    assert model.voter.rules.is_pairwise == rules.endswith("ovo")
    assert model.manifest.scores.methods["voting"].balanced_accuracy > 0.85
    (tmp_path / "new.csv").write_text("colour,size,kind\nred,0.1,c\nred,-0.2,c\n")
    new = tmp_path / "new.csv", "--table", "--label", "kind", "--model", tmp_path / "model.bwm"
    assert json.loads(run("evaluate", *new, "--json").stdout)["methods"]["voting"]["accuracy"] == 1
    assert "was trained on" in run("evaluate", *table, *new[-2:], status=2).stderr


def test_a_tables_ratings_are_binned_and_its_predictions_name_their_rows(tmp_path):
    ratings = np.random.default_rng(0).uniform(1, 9, 60).round(2)
    (tmp_path / "rated.csv").write_text("size,rating\n" + "".join(f"{2 * each},{each}\n" for each in ratings))
    table = tmp_path / "rated.csv", "--table", "--label", "rating", "--rules", "farchd", *FEW_FITS
    assert "--bins" in run("evaluate", *table, status=2).stderr
    run("evaluate", *table, "--bins", "low=1..4,high=6..9", "--predictions", tmp_path / "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    expected = {n: "low" if x <= 4 else "high" for n, x in enumerate(ratings, start=1) if not 4 < x < 6}
    assert {int(row["row"]): row["truth"] for row in rows} == expected


def test_the_choice_of_assistants_is_complete():
    assert set(ASSISTANT_KINDS) == {*assistants.ASSISTANT_KINDS, "none"}


def test_a_cluster_does_the_folds_and_gives_the_same_result(table):
    distributed = pytest.importorskip("distributed")
    command = "evaluate", *table, *QUICK, "--json"
    options = {"host": "127.0.0.1", "protocol": "tcp", "processes": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        assert run(*command, "--cluster", cluster.scheduler_address).stdout == run(*command).stdout
        assert cluster.workers[0].state.executed_count >= 1


def test_a_cluster_that_does_not_answer_is_named(table, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("breathwise.trainer.cluster.CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert address in run("evaluate", *table, "--cluster", address, status=2).stderr


def test_mistakes_get_one_message_and_change_nothing(data, table, tmp_path):
    session, output = next(data.glob("sessions/*")), tmp_path / "model.bwm"
    before = session.read_bytes(), table[0].read_bytes()
    for arguments, message in [
        (("train", *table, "-o", table[0]), "one of the inputs"),
        (("train", data, "-o", session), "looks like data"),
        (("train", data, "-o", tmp_path / "no" / "model.bwm"), "there is no folder"),
        (("train", data, "-o", output, "--features", "pulse"), "no feature 'pulse'"),
        (("train", data, "-o", output, "--label", "kind"), "add --table"),
        (("train", table[0], "-o", output), "add --table"),
        (("train", table[0], "--table", "--label", "size", "-o", output), "too many to be classes"),
        (("train", data, "-o", output, "--task", "two\nlines"), "--task: must not hold line breaks"),
        (("train", data_folder(tmp_path / "empty", []), "-o", output), "holds no sessions"),
        (("evaluate", data, "--model", "starter", "--rules", "farchd"), "--rules is for cross-validation"),
        (("train", data, "-o", output, "--feature-window-s", 25), "at least --rate-window-s"),
        (("train", data, "-o", output, "--person", "ben"), "the data names sim-0"),
        (("evaluate", data, "--rules", "farchd", "--generations", 9), "--generations is for HEFCA"),
        (("evaluate", *table, "--person", "P1"), "--person is for recordings"),
        (("evaluate", data, "--predictions", table[0]), "looks like data"),
        (("evaluate", data, "--model", "starter", "--step-s", 9), "--step-s is for cross-validation"),
        (("evaluate", data, "--model", "starter"), "answers calm, stressed"),
    ]:
        assert message in run(*arguments, status=2).stderr
    assert (session.read_bytes(), table[0].read_bytes()) == before
    assert not output.exists()


def test_the_starter_is_current_and_judges_a_stranger_against_their_own_rest():
    model = load_model("starter")
    manifest = model.manifest
    assert (manifest.task, manifest.trained_on) == ("arousal", "simulated")
    assert (manifest.feature_version, manifest.feature_settings) == (
        FEATURE_VERSION,
        FeatureSettings().model_dump(),
    )
    assert all(FEATURES[name].needs_baseline for name in manifest.feature_names)
    for state in ("calm", "stressed"):
        script = [(Scene("calm", 120), {}), (Scene(state, 180), {})]
        readings = replay(simulated_recording(0, script, seed=0), FeatureSettings())
        labels = [model.predict(each.features).label for each in readings if each.t_s >= 180]
        assert labels.count(state) > 0.6 * len(labels)


def test_real_breathing_is_told_apart_on_a_later_part_of_a_drive(real_data, tmp_path):
    run("train", real_data / "labelled/drive-a.csv", "-o", tmp_path / "drive.bwm")
    scored = run("evaluate", real_data / "labelled/drive-b.csv", "--model", tmp_path / "drive.bwm", "--json")
    voting = json.loads(scored.stdout)["methods"]["voting"]
    assert voting["balanced_accuracy"] >= 0.85
    assert min(voting["answered"].values()) >= 0.5
