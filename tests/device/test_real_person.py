"""Real people's breathing through a pseudo-terminal, the daemon and a real broker."""

from itertools import groupby

import numpy as np

from breathwise.sensor.simulator import ChestDisplacement
from tests.device.test_daemon import MEASURED, analysed
from tests.support.days import RATE_HZ, read_days, record
from tests.support.processes import daemon, emulator

COMPARED = (*MEASURED, "activity", "level", "learning_left_s")


def test_a_phone_call_after_rest_gives_calm_and_then_talking_but_no_stress(
    real_data, tmp_path, broker, subscriber, start
):
    rest, call = read_days(real_data, only="phone-call")["phone-call"]
    (samples,) = record([rest, call], ChestDisplacement(RATE_HZ, noise_mm=0)).chunks()
    day = tmp_path / "day.csv"
    np.savetxt(day, np.c_[samples.time_s, samples.values], "%.4f", ",", header="time_s,value", comments="")
    start(emulator(tmp_path / "radar", "--from", day, speed=200))
    start(daemon(tmp_path / "radar", broker, tmp_path / "data", "--model", "starter"))
    expected = analysed(day)
    for reached in expected[::-60][::-1]:
        subscriber.wait_for("reading", lambda reading, t_s=reached["t_s"]: reading["t_s"] >= t_s)

    live = [each for each in subscriber.heard("reading") if each["t_s"]][: len(expected)]
    assert [[each[key] for key in COMPARED] for each in live] == [
        [each[key] for key in COMPARED] for each in expected
    ]
    at_rest = [each["predictions"]["arousal"]["steady"] for each in live if 180 < each["t_s"] < rest.end_s]
    assert at_rest.count("calm") > 0.8 * len(at_rest)
    on_the_phone = [each["activity"] for each in live if each["t_s"] > call.start_s + 75]
    assert [activity for activity, _ in groupby(on_the_phone)] == ["talking"]
    events = subscriber.heard("event")
    assert {each["label"] for each in events} == {"calm", None}
    assert events[-1]["prediction"]["reason"] == "talking"
