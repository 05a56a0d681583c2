"""Writes what release 0.2.0 stores and offers. It is the pattern for the next release's files.

Run it from a checkout of that release, whose code it uses: PYTHONPATH=. python PATH/TO/write_release.py
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

import breathwise as package
from breathwise.messages.schema import SCHEMA_PATH
from breathwise.models import load_model
from breathwise.sensor import read_recordings
from breathwise.sensor.samples import Samples
from breathwise.storage.folder import DataFolder
from breathwise.storage.outbox import Outbox
from breathwise.storage.people import People
from breathwise.storage.retraining import offer_model, retraining_notes
from breathwise.storage.state import DeviceState
from tests.compatibility import interface
from tests.support.broker import Broker
from tests.support.history import Rememberer
from tests.support.processes import breathwise, daemon, emulator
from tests.support.signals import starter_with
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until

TARGET = Path(__file__).with_name(package.__version__)
FOLDER = DataFolder(TARGET / "data")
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
history = true
history_max_mb = 200
event_hold_s = 20
home_assistant = true
home_assistant_period_s = 30
discovery_prefix = "home"
trusted_keys = ["{key}"]

[labels]
mood = ["low", "high"]

[features]
step_s = 5
"""


def write_data_folder(scratch):
    """A day in small: two people, labels, deployments, retraining, an outage, a pause and a kill."""
    key = breathwise("deploy", "--new-key", scratch / "key").stdout.strip()
    (TARGET / "configuration.toml").write_text(CONFIGURATION.format(key=key))
    (scratch / "general.bwm").write_bytes(starter_with(sessions=["general"]))
    (scratch / "ada.bwm").write_bytes(starter_with(sessions=["ada"], person="Ada"))
    past = Rememberer(FOLDER.root, "2026-12-01T10:00Z")
    past.live(40, person="Bo", steady="stressed", rate_bpm=19.0)
    past.live(20, person=None, status="no_signal")
    People(FOLDER).meet("Bo")
    flags = ("--model", TARGET / "model.bwm", "--trusted-key", key, "--person", "Ada")
    with (
        Broker(scratch) as broker,
        Subscriber(broker) as subscriber,
        emulator(scratch / "radar", "--state", "calm", speed=10),
    ):
        with daemon("radar", broker, FOLDER.root, *flags, cwd=scratch) as running:
            subscriber.wait_for("reading", lambda reading: reading["baseline"] == "ready")
            assert subscriber.command("label", label="calm", last_s=100)["ok"]
            assert subscriber.command("label", task="mood", label="low")["ok"]
            for name in ("general.bwm", "ada.bwm"):
                breathwise("deploy", scratch / name, "--key", scratch / "key", "--broker", broker.url)
            assert subscriber.command("pause", id="the pause")["ok"]
            broker.kill()
            time.sleep(2)
            running.stop()
        breathwise("retrain", FOLDER.root, "--install")
        # The pause is lifted for this run alone, so that the kill leaves a session's tail.
        set_paused(False)
        with daemon("radar", broker, FOLDER.root, *flags, cwd=scratch) as running:
            recent = FOLDER.root / "history.recent"
            wait_until(lambda: any(FOLDER.sessions.glob("*-tail")))
            time.sleep(14)
            running.kill()
            assert recent.exists()
        set_paused(True)
        breathwise("probe", scratch / "radar", "--seconds", 1, "--capture", TARGET / "capture.bin")
    offer_model(FOLDER, "Bo", "arousal", starter_with(sessions=["bo"], person="Bo"), replaces=in_force(None))
    copy = shutil.copytree(FOLDER.root, scratch / "copy")
    breathwise("backup", "--data-dir", copy, "-o", TARGET / "backup.zip")
    outbox = Outbox(copy / "outbox.db", 1000)
    return [json.loads(entry.payload) for entry in outbox.after(0, 1000)]


def set_paused(is_paused):
    DeviceState.load(FOLDER).model_copy(update={"paused": is_paused}).save(FOLDER)


def in_force(person):
    return DeviceState.load(FOLDER).model_path(FOLDER, "arousal", person).stem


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


def history():
    flags = ("--since", "2026-12-01", "--until", "2027-01-01", "--by", "day", "--zone", "UTC", "--json")
    rows = map(json.loads, breathwise("history", "--data-dir", FOLDER.root, *flags).stdout.splitlines())
    return [row for row in rows if row["measured_s"] or row["no_signal_s"]]


def main():
    TARGET.mkdir()
    (TARGET / "model.bwm").write_bytes(load_model("starter").content)
    (TARGET / "schema.json").write_text(json.dumps(json.loads(SCHEMA_PATH.read_text())) + "\n")
    shutil.copy(SCHEMA_PATH.with_name("protocols") / "calm-stress.toml", TARGET / "protocol.toml")
    with tempfile.TemporaryDirectory() as scratch:
        undelivered = write_data_folder(Path(scratch))
    recordings = (*FOLDER.session_paths(), TARGET / "capture.bin")
    expected = {
        "flags": interface.flags(),
        "features": interface.fixed_signal_features(),
        "recordings": {str(path.relative_to(TARGET)): contents(path) for path in recordings},
        "answers": answers(load_model("starter")),
        "undelivered": undelivered,
        "deployed": in_force("Ada"),
        "history": history(),
        "retraining": [note.model_dump() for note in retraining_notes(FOLDER)],
    }
    (TARGET / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
