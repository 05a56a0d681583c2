"""Rows a day in a real Home Assistant's recorder, on real recordings.

It needs the Home Assistant that `make test-home-assistant` installs, and that target's environment variable.
"""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import data_folder, print_table
from tests.support.broker import Broker
from tests.support.home_assistant import RealHomeAssistant
from tests.support.processes import daemon, emulator
from tests.support.subscriber import Subscriber

RECORDINGS = {
    "At rest, then under stress": "people/wesad-s14.csv",
    "Sitting, with movements": "radar/cw-arc-15min.csv",
    "Driving": "labelled/drive-a.csv",
    "Talking": "people/talking.csv",
}
READINGS_A_DAY = 17_280
SPEED = 30


def rows_a_day(home, broker, folder, recording):
    """Of states and of statistics, from the first rate to the end of the recording."""
    device = folder.name
    with ExitStack() as stack:
        heard = stack.enter_context(Subscriber(broker))
        radar = stack.enter_context(emulator(folder / "radar", "--from", recording, speed=SPEED))
        stack.enter_context(daemon(folder / "radar", broker, folder, "--model", "starter", device=device))

        def count():
            return sum(home.recorder_rows(device).values()), len(heard.heard("reading", device))

        home.wait_for(f"sensor.breathwise_{device}_breathing_rate")
        first_rows, first_readings = count()
        radar.process.wait()
        n_rows, n_readings = count()
        states = (n_rows - first_rows) * READINGS_A_DAY / (n_readings - first_readings)
        return f"{round(states, -2):,.0f} + {home.statistics_rows_a_day(device):,}"


def main():
    rows = []
    with (
        TemporaryDirectory() as root,
        Broker(Path(root)) as broker,
        RealHomeAssistant(Path(root), broker) as home,
    ):
        for index, (title, name) in enumerate(RECORDINGS.items()):
            (folder := Path(root, f"desk{index}")).mkdir()
            rows.append([title, rows_a_day(home, broker, folder, data_folder() / name)])
    print_table(["Recording", "States + statistics"], rows)


if __name__ == "__main__":
    main()
