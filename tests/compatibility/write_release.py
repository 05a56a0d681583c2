"""Writes what a release stores and offers. Run it on the release's own commit:

python -m tests.compatibility.write_release
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib import import_module
from pathlib import Path

import breathwise as package
from breathwise.messages.schema import SCHEMA_PATH
from breathwise.models import load_model
from breathwise.sensor import read_recordings
from breathwise.sensor.samples import Samples
from tests.compatibility import interface
from tests.support.broker import Broker
from tests.support.processes import breathwise, daemon, emulator
from tests.support.signals import starter_with
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until

TARGET = Path(__file__).with_name(package.__version__)
PACKAGES = [
    "breathwise",
    *(f"breathwise.{name}" for name in ("device", "features", "messages", "models", "sensor", "trainer")),
    *(f"breathwise.sensor.{name}" for name in ("emulator", "protocols", "recording", "simulator")),
    *(f"breathwise.trainer.{name}" for name in ("assistants", "farchd", "hefca", "voting")),
]
CONFIGURATION = """format = 1
port = "radar"
sensor = "text"
baud = 115200
wait_for_port = true
device_id = "desk"
data_dir = "data"
models = ["model.bwm"]
person = "Ada"
log_sessions = true
sessions_max_mb = 100
outbox_max_readings = 1000
event_hold_s = 20
home_assistant = true
discovery_prefix = "home"
trusted_keys = ["{key}"]

[labels]
mood = ["low", "high"]

[features]
step_s = 5
"""


def write_data_folder(scratch):
    """A day in small: a person, labels, a deployment, an outage and a pause."""
    key = breathwise("deploy", "--new-key", scratch / "key").stdout.strip()
    (TARGET / "configuration.toml").write_text(CONFIGURATION.format(key=key))
    (scratch / "deployed.bwm").write_bytes(starter_with(sessions=["deployed"]))
    flags = ("--model", TARGET / "model.bwm", "--trusted-key", key, "--person", "Ada")
    with (
        Broker(scratch) as broker,
        Subscriber(broker) as subscriber,
        emulator(scratch / "radar", "--state", "calm", speed=20),
    ):
        with daemon(scratch / "radar", broker, TARGET / "data", *flags) as running:
            subscriber.wait_for("reading", lambda reading: reading["baseline"] == "ready")
            assert subscriber.command("label", label="calm", last_s=100)["ok"]
            assert subscriber.command("label", task="mood", label="low")["ok"]
            breathwise("deploy", scratch / "deployed.bwm", "--key", scratch / "key", "--broker", broker.url)
            assert subscriber.command("pause", id="the pause")["ok"]
            broker.kill()
            wait_until((TARGET / "data" / "outbox.db").exists)
            running.stop()
        breathwise("probe", scratch / "radar", "--seconds", 1, "--capture", TARGET / "capture.bin")


def contents(path):
    (recording,) = read_recordings(path)
    samples = Samples.join(list(recording.chunks()))
    return {
        "person": recording.person,
        "started_at": str(recording.started_at),
        "simulated": recording.simulated,
        "spans": [[span.task, span.label, span.start_s, span.end_s] for span in recording.spans],
        "baselines": [[each.from_s, each.values] for each in recording.baselines],
        "sums": [len(samples), round(samples.time_s.sum(), 3), round(samples.values.sum(), 3)],
    }


def answers(model):
    """To features that sweep from even, slow breathing to uneven and fast."""
    usual = interface.fixed_signal_features()
    rows = [{name: usual[name] * scale for name in model.manifest.feature_names} for scale in (0.3, 0.6, 1)]
    return [[row, (answer := model.predict(row)).label, answer.confidence, answer.rule_id] for row in rows]


def main():
    TARGET.mkdir()
    (TARGET / "model.bwm").write_bytes(load_model("starter").content)
    shutil.copy(SCHEMA_PATH, TARGET)
    shutil.copy(SCHEMA_PATH.with_name("protocols") / "calm-stress.toml", TARGET / "protocol.toml")
    with tempfile.TemporaryDirectory() as scratch:
        write_data_folder(Path(scratch))
    (session,) = (TARGET / "data" / "sessions").iterdir()
    with closing(sqlite3.connect(TARGET / "data" / "outbox.db")) as outbox:
        undelivered = [json.loads(payload) for (payload,) in outbox.execute("SELECT payload FROM readings")]
    expected = {
        "exports": {
            name: interface.exports(name) for name in PACKAGES if hasattr(import_module(name), "__all__")
        },
        "flags": interface.flags(),
        "features": interface.fixed_signal_features(),
        "recordings": {
            str(path.relative_to(TARGET)): contents(path) for path in (session, TARGET / "capture.bin")
        },
        "answers": answers(load_model("starter")),
        "undelivered": undelivered,
        "deployed": next((TARGET / "data" / "models").iterdir()).stem,
    }
    (TARGET / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
