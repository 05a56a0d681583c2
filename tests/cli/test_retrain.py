import json
import os
import re
import shutil

import pytest

from breathwise.models import Model, load_model
from breathwise.storage.folder import DataFolder
from breathwise.storage.library import Library
from breathwise.storage.retraining import is_retraining, offered_models, retraining_notes
from breathwise.storage.state import Deployed, DeviceState
from tests.cli.test_train import run
from tests.support.paced import SLOWER, grid_rules, paced  # noqa: F401
from tests.support.processes import Background
from tests.support.rig import Rig
from tests.support.waiting import wait_until

QUICK = ("--assistant", "none", "--features", "rate_mean_bpm")

pytestmark = pytest.mark.usefixtures("grid_rules")


@pytest.fixture(scope="module")
def household(tmp_path_factory):
    folder = DataFolder(tmp_path_factory.mktemp("household"))
    folder.create()
    for seed, (person, n_spans) in enumerate([("Ada", 6), ("ADA", 6), ("Ben", 2)]):
        Library(folder).add(paced(SLOWER, n_spans, seed, person))
    return folder.root


@pytest.fixture
def folder(household, tmp_path, monkeypatch):
    # It could not be undone in this process.
    monkeypatch.setattr("breathwise.cli.retrain._lower_priority", lambda: None)
    return DataFolder(shutil.copytree(household, tmp_path / "data"))


def install(folder):
    lines = run("retrain", folder.root, "--install", "--json", *QUICK).stdout.splitlines()
    return {each["person"].casefold(): each["outcome"] for each in map(json.loads, lines)}


def test_only_a_better_model_is_written(household, tmp_path):
    new, newer = tmp_path / "new.bwm", tmp_path / "newer.bwm"
    command = "retrain", household, *QUICK
    result = json.loads(run(*command, "--person", "ada", "--model", "starter", "-o", new, "--json").stdout)
    assert (result["outcome"], result["candidate"]) == ("better", load_model(new).id)
    printed = run(*command, "--model", new, "-o", newer).stdout
    assert "for ada: too little data" in printed
    assert not newer.exists()


def test_no_data_at_all_is_an_outcome_too(tmp_path):
    command = "retrain", tmp_path, "--model", "starter", "-o", tmp_path / "new.bwm", "--json"
    result = json.loads(run(*command).stdout)
    assert result["outcome"] == "too little data"
    assert "6 more of 'calm', 6 more of 'stressed'" in result["advice"]


def test_install_offers_winners_and_then_waits_for_new_labels(folder):
    (folder.sessions / "damaged.sqlite").write_bytes(b"junk")
    assert install(folder) == {"ada": "better", "ben": "too little data"}
    (offer,), (ada, ben) = offered_models(folder), retraining_notes(folder)
    assert (offer.replaces, ada.candidate) == (
        None,
        Model.from_bytes(offer.content, "").id,
    )
    assert ben.labelled_s == pytest.approx({"calm": 80, "stressed": 80}, abs=1)
    assert "5 more of 'stressed'" in ben.advice
    assert install(folder) == {}
    Library(folder).add(paced(SLOWER, 2, seed=9, person="ben"))
    assert install(folder) == {"ben": "too little data"}
    assert offered_models(folder) == [offer]
    for path in folder.session_paths():
        path.unlink()
    assert install(folder) == {}
    assert (offered_models(folder), retraining_notes(folder)) == ([], [])


def test_the_daemon_runs_each_winner_for_its_person_until_it_is_taken_back(folder):
    rig = Rig(folder.root, person="ada", models=["starter"])
    rig.play(1)
    general = rig.health["models"]["arousal"]["id"]
    install(folder)
    rig.play(15)
    ada = next(note for note in rig.health["retraining"] if note["outcome"] == "better")
    assert rig.health["models"]["arousal"]["id"] == ada["candidate"]
    assert rig.health["general_models"]["arousal"]["id"] == general
    assert install(folder) == {}
    rig.do("revert", person="ada")
    assert install(folder) == {}
    rig.play(15)
    assert rig.health["models"]["arousal"]["id"] == general
    rig.finish()


def test_install_runs_only_in_idle_time(folder):
    with Background("retrain", folder.root, "--install") as running:
        wait_until(lambda: os.sched_getscheduler(running.process.pid) == os.SCHED_IDLE)


class Killed(BaseException):
    pass


def test_a_job_that_was_killed_before_its_decision_is_done_again(folder, monkeypatch):
    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr("breathwise.storage.retraining.store_decision", die)
        install(folder)
    assert (len(offered_models(folder)), retraining_notes(folder)) == (1, [])
    assert not is_retraining(folder)
    printed = run("retrain", folder.root, "--install", *QUICK).output
    assert "for a person: better" in printed
    # That is what the nightly run leaves in the system's log.
    assert not re.search(r"\b(ada|ben)\b", printed, re.IGNORECASE)


def test_a_request_to_train_always_ends_in_an_outcome(folder):
    def outcomes():
        run("retrain", folder.root, "--install", "--always-answer", *QUICK)
        return {note.person: note.headline for note in retraining_notes(folder)}

    for path in folder.session_paths()[:2]:
        path.unlink()
    DeviceState(person="Cy").save(folder)
    assert outcomes() == {"Ben": "Too little data to tell", "Cy": "Nothing was trained"}
    assert outcomes()["Ben"] == "Nothing new to train on"
    DeviceState(deployed={"arousal": Deployed(model_ids=["gone"], configured_id=None)}).save(folder)
    assert "gone.bwm" in run("retrain", folder.root, "--install", *QUICK, status=2).stderr
    assert "gone.bwm" in retraining_notes(folder)[0].summary


def test_mistakes_are_named(folder, tmp_path):
    session = folder.session_paths()[0]
    for arguments, message in [
        ((folder.root,), "give either"),
        ((folder.root, "--model", "starter"), "give either"),
        ((folder.root, "--install", "--model", "starter", "-o", tmp_path / "new.bwm"), "give either"),
        (
            (folder.root, "--task", "music", "--model", "starter", "-o", tmp_path / "new.bwm"),
            "answers 'arousal'",
        ),
        ((tmp_path, "--install"), "one data folder"),
        ((folder.root, "--model", "starter", "-o", session), "looks like data"),
        ((folder.root, "--model", session, "-o", tmp_path / "new.bwm"), "is not a model file"),
    ]:
        assert message in run("retrain", *arguments, status=2).stderr
