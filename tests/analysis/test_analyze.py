import csv
import json
import re
from contextlib import closing
from datetime import UTC, datetime
from io import StringIO
from uuid import uuid4

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread

from breathwise.analysis.plot import plot_readings
from breathwise.analysis.printing import CsvPrinter, TablePrinter
from breathwise.cli import main
from breathwise.features import FeatureSettings
from breathwise.readings.maker import replay_readings
from breathwise.readings.model_set import load_models
from breathwise.sensor import read_recordings
from breathwise.sensor.session import SessionFile, SessionHeader
from breathwise.trainer.data.request import DataRequest, load_examples
from tests.support.formats import WRITERS, breathing, write_csv
from tests.support.signals import wave


@pytest.fixture
def recording(tmp_path):
    samples = wave(0, 90)
    path = tmp_path / "$5 a^b_$.csv"
    np.savetxt(
        path, np.column_stack([samples.time_s, samples.values]), "%f", ",", header="time_s,value", comments=""
    )
    return str(path)


def analyze(*arguments):
    return CliRunner().invoke(main, ["analyze", *map(str, arguments)], catch_exceptions=False)


def json_rows(*arguments):
    return list(map(json.loads, analyze(*arguments, "--json").stdout.splitlines()))


def csv_rows(*arguments):
    return list(csv.DictReader(analyze(*arguments, "--csv").stdout.splitlines()))


def test_json_gives_each_reading_with_its_file(recording):
    readings = [json.loads(line) for line in analyze(recording, recording, "--json").stdout.splitlines()]
    assert [reading["t_s"] for reading in readings] == 2 * list(range(5, 90, 5))
    assert {reading["file"] for reading in readings} == {recording}
    assert readings[-1]["rate_bpm"] == pytest.approx(15, abs=0.2)


def test_the_table_explains_predictions_and_the_plot_is_drawn(tmp_path):
    recording = write_csv(tmp_path, breathing()).rename(tmp_path / "$5 a^b_$.csv")
    table = analyze(recording, "--model", "starter", "--plot", tmp_path / "plot.png").stdout
    assert re.search(r"breathing .* arousal \(simulated model\): ", table)
    assert imread(tmp_path / "plot.png").std() > 0.05


def test_activity_and_level_are_shown_and_stand_for_a_missing_state(recording, tmp_path):
    (source,) = read_recordings(recording)
    models, settings = load_models(["starter"], FeatureSettings())
    reading = next(replay_readings(source, settings, models))
    changes = [{"activity": "quiet", "level": level} for level in (40, 44, 70)] + [{"activity": "talking"}]
    readings = [reading.model_copy(update=change | {"t_s": 5 * n}) for n, change in enumerate(changes, 1)]

    TablePrinter(text := StringIO(), ["arousal"]).print(source, readings)
    lines = text.getvalue().splitlines()
    assert [line.split()[-3:] for line in lines[4:6]] == [["quiet", "70", "-"], ["talking", "-", "talking"]]
    assert lines[-3:] == [
        "  median level: 44, where 50 is usual",
        "  activity: 75% quiet, 25% talking",
        "  arousal (simulated model): 75% unknown, 25% talking",
    ]
    CsvPrinter(text := StringIO(), settings, [], ["arousal"]).print(source, readings)
    rows = list(csv.DictReader(text.getvalue().splitlines()))
    assert [(row["activity"], row["level"]) for row in rows[2:]] == [("quiet", "70"), ("talking", "")]
    plot_readings([(source, readings)], 5, tmp_path / "plot.svg")
    assert (tmp_path / "plot.svg").read_text().count("<!-- talking -->") == 2


def test_one_bad_file_is_named_before_anything_is_printed(recording, tmp_path):
    (tmp_path / "empty.csv").touch()
    refused = analyze(recording, tmp_path / "empty.csv")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "empty.csv" in refused.stderr


def test_the_steady_state_is_in_every_form(tmp_path):
    path = write_csv(tmp_path, breathing())
    arguments = (path, "--model", "starter")
    steady = [row["predictions"]["arousal"]["steady"] for row in json_rows(*arguments)]
    assert any(steady)
    assert [row["steady.arousal"] or None for row in csv_rows(*arguments)] == steady
    names, *rows = (line.split() for line in analyze(*arguments).stdout.splitlines()[1 : 2 + len(steady)])
    assert [row[names.index("steady.arousal")] for row in rows] == [each or "-" for each in steady]


def test_a_row_for_each_breath_with_its_label(tmp_path):
    path = write_csv(tmp_path, breathing())
    breaths = json_rows(path, "--breaths")
    for label, duration_s in (("calm", 5), ("stressed", 3)):
        durations_s = [each["duration_s"] for each in breaths if each["label.label"] == label]
        assert np.median(durations_s) == pytest.approx(duration_s, abs=0.1)
    assert 45 <= len(breaths) <= 57  # that were breathed
    assert [float(row["start_s"]) for row in csv_rows(path, "--breaths")] == [b["start_s"] for b in breaths]
    assert len(analyze(path, "--breaths").stdout.splitlines()) == 2 + len(breaths)


def test_a_recording_too_short_for_a_reading_says_so(tmp_path):
    for duration_s in (3, 20):
        done = analyze(write_csv(tmp_path, breathing(duration_s)))
        assert f"too short for a reading: it lasts {duration_s}.0 s" in done.stderr


def test_a_data_folder_gives_each_persons_rows_with_their_times(tmp_path):
    (sessions := tmp_path / "sessions").mkdir()
    for hour, person in enumerate(["ann", "bob"], 9):
        header = SessionHeader(str(uuid4()), None, {}, person, datetime(2027, 1, 9, hour, tzinfo=UTC))
        with closing(SessionFile.create(sessions / f"{hour:02}.sqlite", header)) as session:
            session.append([wave(0, 41)])
    (sessions / "damaged.sqlite").write_text("?")
    rows = json_rows(tmp_path)
    assert [(row["person"], row["time"][11:19]) for row in rows[7:9]] == [
        ("ann", "09:00:40"),
        ("bob", "10:00:05"),
    ]
    table = analyze(tmp_path)
    assert f"{datetime.fromisoformat(rows[-1]['time']).astimezone():%F %T}" in table.stdout
    assert "Skipped: " in table.stderr


def test_a_sessions_lead_in_gives_no_rows(tmp_path):
    (sessions := tmp_path / "sessions").mkdir()
    for name, own_from_s, end_s in (("a", None, 62), ("b", 61.9, 101)):
        header = SessionHeader(str(uuid4()), None, {}, "ann", None, own_from_s)
        with closing(SessionFile.create(sessions / f"{name}.sqlite", header)) as session:
            session.append([wave(0, end_s)])
    rows = json_rows(tmp_path)
    assert [row["t_s"] for row in rows] == list(range(5, 101, 5))
    assert rows[12]["status"] == "breathing"
    starts_s = [row["start_s"] for row in json_rows(tmp_path, "--breaths")]
    np.testing.assert_allclose(np.diff([each for each in starts_s if each > 40]), 4, atol=0.3)


def test_a_table_and_an_edf_file_give_the_same_readings_training_rows_and_session(tmp_path):
    results = []
    for kind in ("csv", "edf"):  # tests/sensor shows that all formats give one recording
        (folder := tmp_path / kind).mkdir()
        path = WRITERS[kind](folder, breathing())
        rows = [row | {"file": "", "person": ""} for row in csv_rows(path)]
        examples = load_examples(DataRequest([folder], task="arousal"), print)
        CliRunner().invoke(main, ["sessions", "import", str(path), "--data-dir", str(folder / "data")])
        assert [row | {"file": "", "person": ""} for row in csv_rows(folder / "data")] == rows
        results.append((rows, examples.rows.tolist(), examples.labels.tolist()))
    assert set(results[0][2]) == {"calm", "stressed"}
    assert all(result == results[0] for result in results)
