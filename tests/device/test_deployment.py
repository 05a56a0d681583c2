from base64 import b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from breathwise.messages import signing
from breathwise.messages.fleet import deployment, rollback
from breathwise.models import Model, load_model
from tests.support.processes import breathwise, daemon, emulator
from tests.support.rig import Rig
from tests.support.signals import starter_with
from tests.support.waiting import wait_until

KEY = Ed25519PrivateKey.generate()


def rig_in(root, models=("starter",), keys=(KEY,)):
    return Rig(root, models=models, trusted_keys=map(signing.public_text, keys))


def signed(rig, command, key=KEY, run=None):
    return signing.sign(command.model_copy(update={"run": run or rig.health["run"]}), "desk", key)


def error_of(rig, command):
    return rig.send(command.name, command.to_bytes())["error"]


def version(number):
    return starter_with(sessions=[str(number)])


def running(rig):
    return rig.health["models"]["arousal"]["id"]


def id_of(content):
    return Model.from_bytes(content, "a model").id


REFUSED = {
    "not signed": lambda rig: deployment(version(1)),
    "not signed with a key": lambda rig: signed(rig, deployment(version(1)), Ed25519PrivateKey.generate()),
    "altered": lambda rig: signed(rig, deployment(version(1))).model_copy(
        update={"model": b64encode(version(2)).decode()}
    ),
    "earlier run": lambda rig: signed(rig, deployment(version(1)), run="another"),
    "not a model": lambda rig: signed(rig, deployment(starter_with({"manifest.json": bytes(20_000_000)}))),
    "vectors": lambda rig: signed(rig, deployment(with_shifted_gate())),
    "feature_window_s": lambda rig: signed(
        rig, deployment(starter_with(feature_settings={"feature_window_s": 90}))
    ),
}


def with_shifted_gate():
    gate = load_model("starter").manifest.gate.model_dump()
    return starter_with(gate=gate | {"rule_offsets": [offset + 3 for offset in gate["rule_offsets"]]})


@pytest.mark.parametrize("complaint", REFUSED)
def test_a_refused_model_leaves_the_old_one_running(tmp_path, complaint):
    rig = rig_in(tmp_path)
    assert complaint in error_of(rig, REFUSED[complaint](rig))
    assert running(rig) == running(rig_in(tmp_path)) == load_model("starter").id


def test_deployment_is_off_without_a_key(tmp_path):
    rig = rig_in(tmp_path, keys=())
    assert "deployment is off" in error_of(rig, signed(rig, deployment(version(1))))


def test_models_outlast_restarts_and_roll_back_in_order_but_cannot_be_replayed(tmp_path, monkeypatch):
    monkeypatch.setattr("breathwise.device.commands.dispatcher.N_REMEMBERED_IDS", 1)
    monkeypatch.setattr("breathwise.device.model_store.N_KEPT_PER_SLOT", 3)
    rig, versions = rig_in(tmp_path), [version(number) for number in range(5)]
    commands = [signed(rig, deployment(content)) for content in versions]
    assert [error_of(rig, command) for command in commands] == [None] * 5
    assert "spent" in error_of(rig, commands[0])
    kept = {path.stem for path in (tmp_path / "models").glob("*.bwm")}
    assert sum(id_of(content) in kept for content in versions) == 3
    for expected in versions[:1:-1]:
        rig = rig_in(tmp_path)
        assert running(rig) == id_of(expected)
        assert error_of(rig, signed(rig, rollback("arousal"))) is None
    assert running(rig) == load_model("starter").id
    assert "no model was deployed" in error_of(rig, signed(rig, rollback("arousal")))


def test_a_newly_configured_model_replaces_the_deployed_one(tmp_path):
    rig = rig_in(tmp_path)
    assert error_of(rig, signed(rig, deployment(version(1)))) is None
    (tmp_path / "own.bwm").write_bytes(version(2))
    assert (
        running(rig_in(tmp_path, models=[str(tmp_path / "own.bwm")])) == load_model(tmp_path / "own.bwm").id
    )


def test_deploy_lists_who_took_it_and_no_reading_is_missed(tmp_path, broker, subscriber, start):
    key, model = tmp_path / "deploy.key", tmp_path / "new.bwm"
    model.write_bytes(version(1))
    public = breathwise("deploy", "--new-key", key).stdout.strip()
    start(emulator(tmp_path / "radar"))
    start(daemon(tmp_path / "radar", broker, tmp_path / "a", "--model", "starter", "--trusted-key", public))
    start(daemon(tmp_path / "none", broker, tmp_path / "b", "--wait-for-port", device="sofa"))
    wait_until(lambda: subscriber.availability("desk") == subscriber.availability("sofa") == "online")

    flags = ("--key", key, "--broker", broker.url)
    listed = breathwise("deploy", model, "--all", *flags, status=1)
    assert f"desk: took model {load_model(model).id}" in listed.stdout
    assert "sofa: FAILED: deployment is off" in listed.stdout
    assert f"--trusted-key {public}" in listed.stderr
    subscriber.wait_for(
        "reading", lambda each: each["predictions"]["arousal"]["model"] == load_model(model).id
    )
    breathwise("deploy", "--rollback", "arousal", "--device", "desk", *flags)
    starter_id = load_model("starter").id
    subscriber.wait_for(
        "reading", lambda each: each["predictions"]["arousal"]["model"] == starter_id, fresh=True
    )
    times_s = [reading["t_s"] for reading in subscriber.heard("reading") if reading["t_s"]]
    assert times_s == [5.0 * number for number in range(1, len(times_s) + 1)]
