"""Rows that release 0.2.0 stored give the answer that it gave.

They hold two people, two tasks, a fast replay, a clock that was corrected and one that was never confirmed.
"""

import json
from base64 import b64decode
from datetime import datetime
from pathlib import Path

import pytest

from breathwise.messages.history import AskHistory
from breathwise.storage.folder import DataFolder
from breathwise.storage.history import released
from breathwise.storage.history.store import read_history


def assert_alike(now, then):
    for field, value in then.items():
        # Where a clock was corrected, the release moved minutes whole and the time between them exactly.
        assert now[field] == (pytest.approx(value, abs=30) if field in ("off_s", "others_s") else value), (
            field
        )


def test_released_rows_keep_their_totals_episodes_and_resting_rates(tmp_path):
    kept = json.loads(Path(__file__).with_name("released-0.2.0.json").read_text())
    rows = [(*place, b64decode(packed)) for *place, packed in kept["quarters"]] + [(0, "Ada", 0, b"garbled")]
    folder, then = DataFolder(tmp_path), kept["answer"]
    assert folder.database.write(lambda connection: released.take_in(connection, rows)) == 1
    now = read_history(folder, AskHistory.new(zone="UTC", **kept["question"]), kept["now_s"]).model_dump()

    for row, released_row in zip(now["rows"], then["rows"], strict=True):
        assert_alike(row, released_row)
    for key in ("total", "resting_day", "resting_night"):
        assert_alike(now["summary"][key], then["summary"][key])
    assert (now["summary"]["total"]["level"], now["summary"]["total"]["activities"]) == (None, {})
    for episode in then["summary"]["episodes"]:
        assert any(is_near(each, episode) for each in now["summary"]["episodes"]), episode


def is_near(one, other):
    apart = datetime.fromisoformat(one["start"]) - datetime.fromisoformat(other["start"])
    is_as_long = abs(one["duration_s"] - other["duration_s"]) <= 30
    return one["label"] == other["label"] and is_as_long and abs(apart.total_seconds()) <= 30
