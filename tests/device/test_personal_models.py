"""A model for each person, and what retraining offers."""

import subprocess
from datetime import UTC, datetime

import pytest

from breathwise.device.folder_watcher import SURVEY_PERIOD_S
from breathwise.device.model_store import FIRST_STARTER_ID
from breathwise.messages.fleet import deployment, rollback
from breathwise.models import load_model
from breathwise.storage.retraining import offer_model, offered_models
from breathwise.storage.state import DeviceState
from tests.device.test_deployment import error_of, id_of, rig_in, running, signed, version
from tests.support.disks import full_disk
from tests.support.rig import BOOT_UNIX_S, Rig
from tests.support.signals import starter_with

STARTER_ID = load_model("starter").id
ADAS = starter_with(person="Ada")


def survey(rig):
    rig.wait(round(SURVEY_PERIOD_S) + 1)


def test_the_current_persons_model_answers_and_others_get_the_general_one(tmp_path):
    rig = rig_in(tmp_path)
    command = signed(rig, deployment(ADAS))
    assert "personal model" in rig.send("deploy", command.to_bytes())["result"]["summary"]
    rig = rig_in(tmp_path)
    for person, expected in (("bob", STARTER_ID), ("ADA", id_of(ADAS)), (None, STARTER_ID)):
        rig.do("person", person=person)
        rig.play(6)
        assert rig.heard("reading")[-1]["predictions"]["arousal"]["model"] == running(rig) == expected
        assert (
            load_model(DeviceState.load(rig.folder).model_path(rig.folder, "arousal", person)).id == expected
        )
    assert rig.health["people_models"]["Ada"]["arousal"]["id"] == id_of(ADAS)
    assert "takes the key" in rig.command("revert", person="ada")["error"]
    assert "no model was deployed" in error_of(rig, signed(rig, rollback("arousal")))
    assert error_of(rig, signed(rig, rollback("arousal", "ada"))) is None
    assert rig.health["people_models"] == {}


def test_what_retraining_offers_is_adopted_once_and_can_be_taken_back_without_a_key(tmp_path):
    rig = Rig(tmp_path, models=["starter"], person="Ada")
    offer_model(rig.folder, "Ada", "arousal", ADAS, replaces=STARTER_ID)
    survey(rig)
    assert (running(rig), rig.health["models"]["arousal"]["retrained"]) == (id_of(ADAS), True)
    rig = Rig(tmp_path, models=["starter"], person="Ada")
    assert running(rig) == id_of(ADAS)
    assert rig.do("revert", person="Ada")["model"] == STARTER_ID
    survey(rig)
    assert (running(rig), offered_models(rig.folder)) == (STARTER_ID, [])
    assert rig.folder.model(id_of(ADAS)).exists()
    rig = Rig(tmp_path, models=["starter"], person="Ada")
    rig.do("undo")
    assert (running(rig), rig.health["models"]["arousal"]["retrained"]) == (id_of(ADAS), True)


@pytest.mark.parametrize(
    ("content", "replaces", "cause"),
    [(ADAS, "another", "replaced meanwhile"), (ADAS[:-99], STARTER_ID, "damaged")],
)
def test_an_offer_that_is_stale_or_damaged_leaves_the_old_model_running(tmp_path, content, replaces, cause):
    rig = Rig(tmp_path, models=["starter"], person="Ada")
    offer_model(rig.folder, "Ada", "arousal", content, replaces=replaces)
    survey(rig)
    assert (running(rig), offered_models(rig.folder)) == (STARTER_ID, [])
    assert cause in rig.health["notices"][-1]["text"]


def test_a_retraining_that_fails_is_reported(tmp_path, monkeypatch):
    children, start_process = [], subprocess.Popen

    def start_failing(_, **options):
        children.append(start_process(["false"], **options))
        return children[-1]

    monkeypatch.setattr("subprocess.Popen", start_failing)
    rig = Rig(tmp_path)
    rig.do("retrain")
    assert rig.heard("health")[-1]["retrainer"] == "running"
    children[0].wait()
    rig.wait(2)
    assert rig.health["retrainer"] == "idle"
    assert "Retraining failed" in rig.health["notices"][-1]["text"]


def test_a_newer_starter_does_not_replace_what_was_deployed_over_the_first(tmp_path):
    rig, content = rig_in(tmp_path), version(1)
    assert error_of(rig, signed(rig, deployment(content))) is None
    state = DeviceState.load(rig.folder)
    state.deployed["arousal"].configured_id = FIRST_STARTER_ID
    state.save(rig.folder)
    assert running(rig_in(tmp_path)) == id_of(content)


def test_a_full_disk_at_the_first_start_leaves_a_configured_personal_model_running(tmp_path):
    (tmp_path / "ada.bwm").write_bytes(ADAS)
    with full_disk():
        rig = Rig(tmp_path / "data", models=["starter", str(tmp_path / "ada.bwm")], person="Ada")
        survey(rig)
        assert (running(rig), rig.folder.model_ids()) == (id_of(ADAS), set())
    survey(rig)
    assert DeviceState.load(rig.folder).model_path(rig.folder, "arousal", "Ada").read_bytes() == ADAS


def test_a_persons_model_is_described_only_by_scores_that_were_measured_on_them(tmp_path):
    (tmp_path / "ada.bwm").write_bytes(ADAS)
    rig = Rig(tmp_path / "data", models=["starter", str(tmp_path / "ada.bwm")], person="Ada")
    assert rig.health["models"]["arousal"]["score"] and rig.health["general_models"]["arousal"]["score"]
    rig.do("person", person="Bo")
    assert [rig.health["models"]["arousal"][field] for field in ("score", "guess_score", "verdict")] == [
        None
    ] * 3


def test_the_daemon_retrains_once_each_night_when_it_is_set_to(tmp_path, monkeypatch):
    commands, start_process = [], subprocess.Popen

    def start_and_end(command, **options):
        commands.append(command)
        (child := start_process(["true"], **options)).wait()
        return child

    monkeypatch.setattr("subprocess.Popen", start_and_end)
    rig = Rig(tmp_path, retrain_at=datetime.fromtimestamp(BOOT_UNIX_S + 600, UTC).astimezone().time())
    for now_s, n_runs in ((500, 0), (700, 1), (80_000, 1), (87_100, 2)):
        rig.clock.booted_unix_s = BOOT_UNIX_S + now_s - rig.clock.time_s
        survey(rig)
        assert len(commands) == n_runs
    assert commands[0][-3:] == ["retrain", str(tmp_path), "--install"]
