import json

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread

from breathwise.cli import main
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


def test_json_gives_each_reading_with_its_file(recording):
    readings = [json.loads(line) for line in analyze(recording, recording, "--json").stdout.splitlines()]
    assert [reading["t_s"] for reading in readings] == 2 * list(range(5, 90, 5))
    assert {reading["file"] for reading in readings} == {recording}
    assert readings[-1]["rate_bpm"] == pytest.approx(15, abs=0.2)


def test_the_table_explains_predictions_and_the_plot_is_drawn(recording, tmp_path):
    table = analyze(recording, "--model", "starter", "--plot", tmp_path / "plot.png").stdout
    assert "arousal (simulated model): " in table.splitlines()[-1]
    assert imread(tmp_path / "plot.png").std() > 0.05


def test_one_bad_file_is_named_before_anything_is_printed(recording, tmp_path):
    (tmp_path / "empty.csv").touch()
    refused = analyze(recording, tmp_path / "empty.csv")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "empty.csv" in refused.stderr
