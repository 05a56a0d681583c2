"""Real recordings through the daemon give the totals that are counted from its readings."""

from collections import Counter
from statistics import median

import numpy as np
import pytest

from breathwise.sensor.samples import Samples
from tests.support.history import unix_s
from tests.support.rig import Rig

STEP_S = 5


def play(rig, path, n_seconds):
    time_s, values = np.loadtxt(path, delimiter=",", skiprows=1, max_rows=10 * n_seconds, unpack=True)
    for first in range(0, len(time_s), 10 * STEP_S):
        part = slice(first, first + 10 * STEP_S)
        rig.radar.waiting.append(Samples(time_s[part], values[part, np.newaxis]))
        rig.clock.time_s += STEP_S
        rig.loop.turn()


def seconds_by(values):
    return {value: STEP_S * count for value, count in Counter(values).items() if value}


@pytest.mark.parametrize(("name", "n_seconds"), [("desk-b", 600), ("night-a", 1800)])
def test_a_day_and_a_night_equal_their_readings(tmp_path, real_data, name, n_seconds):
    rig = Rig(tmp_path, boot_unix_s=unix_s("2027-03-01T23:35Z"), models=["starter"], person="Ada")
    play(rig, real_data / "days" / f"{name}.csv", n_seconds)
    summary = rig.do("history", person="Ada", zone="UTC")["summary"]
    readings, total = rig.heard("reading"), summary["total"]

    assert total["measured_s"] == seconds_by(each["status"] for each in readings)["breathing"]
    assert total["activities"] == seconds_by(each["activity"] for each in readings)
    assert total["states"]["arousal"] == seconds_by(
        each["predictions"]["arousal"]["steady"] for each in readings
    )
    assert total["level"] == median(each["level"] for each in readings if each["level"] is not None)

    asleep = [each for each in readings if each["activity"] == "asleep"]
    assert bool(asleep) == (name == "night-a")
    if asleep:
        (sleep,) = summary["trends"]["sleeps"]
        assert sleep["start"][:10] < sleep["end"][:10]
        assert sleep["asleep_s"] == STEP_S * len(asleep)
        rate_bpm = median(each["rate_bpm"] for each in asleep if each["rate_bpm"])
        assert sleep["rate_bpm"] == pytest.approx(rate_bpm, abs=0.051)
