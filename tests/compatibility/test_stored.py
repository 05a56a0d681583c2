"""What a release stored opens whole."""

import json
from base64 import b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from jsonschema import Draft202012Validator

from breathwise.features import FeatureSettings, replay
from breathwise.models import load_model
from breathwise.models.model import Model
from breathwise.sensor import read_recordings
from breathwise.storage.migration import open_folder
from breathwise.storage.people import People
from breathwise.storage.retraining import offered_models, retraining_notes
from breathwise.storage.state import DeviceState
from tests.compatibility.conftest import RELEASES
from tests.compatibility.interface import contents
from tests.support.commands import run
from tests.support.processes import Background, breathwise, daemon, emulator


def test_a_session_and_a_capture_hold_what_they_held(release, expected):
    for name, held in expected["recordings"].items():
        assert contents(release / name) == held


def test_a_sessions_baseline_is_put_in_force(release):
    (session,) = read_recordings(min((release / "data" / "sessions").glob("*.sqlite")))
    last = list(replay(session, FeatureSettings()))[-1]
    rest_bpm = session.baselines[-1].values["rate_mean_bpm"]
    assert last.features["rate_mean_rel"] == pytest.approx(
        last.features["rate_mean_bpm"] / rest_bpm, abs=2e-3
    )


def test_a_model_answers_as_it_did(release, expected):
    model = load_model(release / "model.bwm")
    for row, label, confidence, rule_id in expected["answers"]:
        answer = model.predict(row)
        assert (answer.label, answer.rule_id) == (label, rule_id)
        assert answer.confidence == pytest.approx(confidence, abs=1e-3)


def test_a_daemon_takes_up_the_configuration_state_person_outbox_and_protocol(
    release, expected, broker, subscriber, start
):
    start(emulator(release / "radar", "--state", "calm"))
    start(Background("run", "--config", release / "configuration.toml", "--broker", broker.url, cwd=release))
    health = subscriber.wait_for("health")
    reading = subscriber.wait_for(
        "reading", lambda reading: reading["run"] == health["run"] and reading["t_s"]
    )
    assert subscriber.heard("reading")[: len(expected["undelivered"])] == expected["undelivered"] != []
    assert (reading["status"], reading["person"], reading["baseline"]) == ("paused", "Ada", "ready")
    assert health["models"]["arousal"]["id"] == expected["deployed"]
    assert health["label_choices"]["mood"] == ["low", "high"]
    assert "handled already" in subscriber.command("pause", id="the pause")["error"]
    assert subscriber.command("resume")["ok"]
    start(Background("guide", release / "protocol.toml", "--broker", broker.url))
    progress = subscriber.wait_for("guide", lambda progress: progress["phase"] == "running")
    assert progress["n_blocks"] == (release / "protocol.toml").read_text().count("[[blocks]]")

    released_schema = Draft202012Validator(json.loads((release / "schema.json").read_text()))
    for leaf in ("reading", "state", "health", "guide", "ack"):
        released_schema.validate({leaf: subscriber.heard(leaf)[-1]})
    listed = breathwise("sessions", "list", "--json", "--data-dir", release / "data").stdout.splitlines()
    assert {"calm": 100} in [json.loads(line)["labelled_s"].get("arousal") for line in listed]


@pytest.mark.parametrize("release", RELEASES[:1], indirect=True)
def test_a_released_sender_can_still_deploy_and_roll_back(release, broker, subscriber, start):
    key = Ed25519PrivateKey.generate()
    flags = ("--wait-for-port", "--trusted-key", key.public_key().public_bytes_raw().hex())
    start(daemon(release / "radar", broker, release / "new", *flags))
    run = subscriber.wait_for("health")["run"]

    def send_signed(name, **fields):
        fields |= {"id": name, "run": run}
        signed = json.dumps(["breathwise", "desk", name, fields], sort_keys=True, separators=(",", ":"))
        return subscriber.command(name, signature=b64encode(key.sign(signed.encode())).decode(), **fields)

    assert send_signed("deploy", model=b64encode((release / "model.bwm").read_bytes()).decode())["ok"]
    subscriber.wait_for("health", lambda health: "arousal" in health["models"])
    assert send_signed("rollback", task="arousal")["ok"]


@pytest.fixture(params=["data", "backup.zip"])
def folder(request, release):
    """The folder that 0.2.0 left when it was killed, as it is or restored from its backup."""
    if request.param == "data":
        return release / "data"
    run("restore", release / "backup.zip", "--data-dir", release / "restored")
    return release / "restored"


@pytest.mark.parametrize("release", RELEASES[1:2], indirect=True)
def test_a_killed_folder_and_its_backup_hold_their_history_sessions_and_retraining(folder, expected):
    assert_history_is_whole(folder, expected)
    for name, held in expected["recordings"].items():
        if name.startswith("data/"):
            assert contents(folder / name.removeprefix("data/")) == held
    opened = open_folder(folder)
    for note, before in zip(retraining_notes(opened), expected["retraining"], strict=True):
        assert before.items() <= note.model_dump().items()
    (offer,) = offered_models(opened)
    assert (offer.person, Model.from_bytes(offer.content, "the offer").manifest.person) == ("Bo", "Bo")
    assert People(opened).names() == ["Ada", "Bo"]
    assert People(opened).meet("Ada").baseline is not None
    assert DeviceState.load(opened).model_path(opened, "arousal", "Ada").stem == expected["deployed"]


def assert_history_is_whole(folder, expected):
    span = ("--since", "2026-12-01T00:00Z", "--until", "2027-01-01T00:00Z", "--by", "day", "--zone", "UTC")
    rows = map(json.loads, run("history", "--data-dir", folder, *span, "--json").splitlines())
    found = {(row["start"], row["person"]): row for row in rows}
    for before in expected["history"]:
        now = found[before["start"], before["person"]]
        for field in ("measured_s", "warming_up_s", "no_signal_s", "paused_s", "rate_bpm", "states"):
            assert now[field] == before[field], field
