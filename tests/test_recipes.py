"""The subscribers of docs/recipes.md, as shipped, against a real broker."""

import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from breathwise.messages import Event, TaskPrediction
from tests.support.processes import Background
from tests.support.uplink import reading
from tests.support.waiting import free_port, wait_until

RECIPES = Path(__file__).parents[1] / "examples" / "subscribers"
NODE_RED = os.environ.get("BREATHWISE_NODE_RED")
PREDICTION = TaskPrediction(
    **dict.fromkeys(("reason", "rule_id", "rule")),
    **dict.fromkeys(("label", "steady"), "stressed"),
    confidence=0.9,
    decided_by="assistant",
    model="4e0b7c1d",
    trained_on="recorded",
)
MEASURED = {"status": "breathing", "rate_bpm": 18.6, "level": 80, "predictions": {"arousal": PREDICTION}}
READINGS = [reading(1).to_bytes(), reading(2, "Ada").model_copy(update=MEASURED).to_bytes()]


def event(label):
    fields = {"device": "desk", "run": "run", "seq": 2, "time": None, "person": "Ada", "task": "arousal"}
    return Event(**fields, label=label, previous="calm", activity=None, prediction=PREDICTION).to_bytes()


def test_the_python_archive_keeps_each_reading_once_also_while_it_is_away(tmp_path, broker, subscriber):
    arguments = RECIPES / "archive.py", tmp_path / "readings.sqlite", "127.0.0.1", broker.port
    with Background(*arguments, launcher=[sys.executable]) as archive:
        wait_until(lambda: subscriber.publish("breathwise/desk/event", event(None)) or archive.output)
        assert archive.first_line() == "desk is now unknown"
    for payload in READINGS * 2:
        subscriber.publish("breathwise/desk/reading", payload)
    subscriber.publish("breathwise/desk/event", event("stressed"))
    with Background(*arguments, launcher=[sys.executable]) as archive:
        wait_until(lambda: "desk is now stressed" in archive.output, lambda: archive.log)
    with closing(sqlite3.connect(tmp_path / "readings.sqlite")) as database:
        rows = database.execute("SELECT seq, person, rate_bpm, level, state FROM readings").fetchall()
    assert rows == [(1, None, None, None, None), (2, "Ada", 18.6, 80, "stressed")]


@pytest.mark.skipif(not NODE_RED, reason="BREATHWISE_NODE_RED names no node-red program")
def test_the_node_red_flow_shows_the_rate_and_acts_on_stress(tmp_path, broker, subscriber, start):
    flow = json.loads((RECIPES / "node-red.json").read_text())
    next(node for node in flow if node["type"] == "mqtt-broker").update(broker="127.0.0.1", port=broker.port)
    (tmp_path / "flows.json").write_text(json.dumps(flow))
    flags = "--no-telemetry", "--userDir", tmp_path, "--port", free_port(), "-D", "uiHost=127.0.0.1"
    node_red = start(Background(*flags, tmp_path / "flows.json", launcher=[NODE_RED]))
    wait_until(
        lambda: subscriber.publish("breathwise/desk/state", READINGS[0]) or "desk: moving" in node_red.output,
        lambda: node_red.output + node_red.log,
    )
    subscriber.publish("breathwise/desk/state", READINGS[1])
    for label in (None, "calm", "stressed"):
        subscriber.publish("breathwise/desk/event", event(label))
    wait_until(lambda: "Ada at desk seems stressed" in node_red.output, lambda: node_red.output)
    assert "desk: 18.6 breaths a minute" in node_red.output and node_red.output.count("stressed") == 1
