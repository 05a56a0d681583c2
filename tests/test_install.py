"""The wheel, and a daemon that has only what a plain install brings."""

import subprocess
import sys
import zipfile
from pathlib import Path

from breathwise.cli.group import EXTRA_BY_MODULE
from tests.support.processes import daemon, emulator

PROJECT = Path(__file__).parents[1]
WITHOUT_EXTRAS = f"""
import sys
sys.modules.update(dict.fromkeys({[*EXTRA_BY_MODULE, "pandas"]}))
import breathwise.cli
assert breathwise.cli.__file__.startswith(sys.argv.pop(1))
breathwise.cli.main()
"""


def test_the_wheel_runs_the_starter_model_without_any_extra(tmp_path, broker, subscriber, start):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT, check=True
    )
    unpacked = tmp_path / "unpacked"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(unpacked)
    assert (unpacked / "breathwise/messages/schema.json").is_file()
    start(emulator(tmp_path / "radar", speed=100))
    launcher = [sys.executable, "-c", WITHOUT_EXTRAS, unpacked]
    start(
        daemon(
            tmp_path / "radar",
            broker,
            tmp_path / "data",
            "--model",
            "starter",
            launcher=launcher,
            cwd=unpacked,
        )
    )
    reading = subscriber.wait_for("reading", lambda reading: reading["predictions"]["arousal"]["label"])
    assert reading["predictions"]["arousal"]["trained_on"] == "simulated"
