"""The breathing exercise, the check of the set-up, ratings and counterbalancing."""

import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from breathwise.device.commands.exercise import exercise_summary
from breathwise.features import FeatureSettings, replay
from breathwise.messages.protocol import Protocol, balanced_order
from breathwise.messages.reports import ExerciseResult
from breathwise.sensor import Samples, read_recordings
from tests.support.processes import breathwise, daemon, emulator
from tests.support.rig import Rig, empty_room
from tests.support.signals import wave


def following(rig):
    """A chest that breathes as the newest report of the pacer says, and else at 15 a minute."""
    breaths = 0.0

    def signal(start_s, end_s):
        nonlocal breaths
        pace = (rig.newest("guide") or {}).get("pace")
        rate_bpm = pace["rate_bpm"] if pace else 15
        time_s = wave(start_s, end_s).time_s
        phase, breaths = breaths + (time_s - start_s) * rate_bpm / 60, breaths + rate_bpm / 60
        noise = np.random.default_rng(start_s).normal(0, 0.02, len(time_s))
        return Samples(time_s, (np.sin(2 * np.pi * phase) + noise)[:, np.newaxis])

    return signal


def recorded(path):
    (recording,) = read_recordings(path)
    samples = Samples.join(list(recording.chunks()))
    return lambda start_s, end_s: samples[slice(*np.searchsorted(samples.time_s, [start_s, end_s]))]


def test_an_exercise_eases_down_is_followed_and_is_no_stress_and_no_baseline(tmp_path):
    rig = Rig(tmp_path, person="Ada", models=["starter"])
    chest, paces = following(rig), []
    rig.play(200, chest)
    n_before = len(rig.heard("reading"))
    rig.do("breathe", for_s=180)
    for _ in range(180):
        rig.play(1, chest)
        paces += filter(None, [rig.newest("guide")["pace"]])
    baseline = rig.loop.measurer.pipeline.baseline
    during = rig.heard("reading")[n_before + 1 :]
    rig.play(95, chest)

    rates = [pace["rate_bpm"] for pace in paces]
    assert rates == sorted(rates, reverse=True) and rates[0] == pytest.approx(15, abs=0.5) and rates[-1] == 6
    assert paces[-1]["breaths"] == pytest.approx(sum(rates) / 60, abs=0.3)
    assert (paces[0]["is_kept"], paces[-1]["is_kept"]) == (None, True)
    assert {
        (each["activity"], each["level"], each["predictions"]["arousal"]["steady"]) for each in during
    } == {("exercise", None, None)}
    assert baseline.rate_mean_bpm == pytest.approx(15, abs=0.2)
    last = rig.newest("guide")
    result = last["exercise"]
    assert (last["phase"], last["kind"], result["followed"] >= 0.9) == ("finished", "exercise", True)
    assert [result[key] for key in ("rate_before_bpm", "rate_bpm", "rate_after_bpm")] == pytest.approx(
        [15, 6, 15], abs=0.3
    )
    assert [result["level_before"], result["level_after"]] == pytest.approx([50, 50], abs=5)
    assert last["summary"].count("did not clearly change") == 2
    (session,) = rig.finish()
    assert [each.activity for each in replay(session, FeatureSettings())] == [
        each["activity"] for each in rig.heard("reading")
    ]


@pytest.mark.parametrize(("rate_bpm", "least", "most"), [(6, 0.8, 1), (10, 0, 0.2)])
def test_a_real_person_at_six_a_minute_follows_that_pace_and_no_other(
    tmp_path, real_data, rate_bpm, least, most
):
    rig = Rig(tmp_path, log_sessions=False)
    rig.do("breathe", rate_bpm=rate_bpm, for_s=180)
    rig.play(238, recorded(real_data / "radar" / "mr60bha2-paced-06.csv"))
    rig.do("guide", protocol=None)
    assert least <= rig.newest("guide")["exercise"]["followed"] <= most


def test_an_empty_room_follows_nothing(tmp_path):
    rig = Rig(tmp_path)
    rig.do("breathe", for_s=60)
    rig.play(200, empty_room)
    last = rig.newest("guide")
    assert last["exercise"] == dict.fromkeys(last["exercise"]) | {"followed": 0, "pace_bpm": 6}
    assert "No breathing was measured" in last["summary"]


def test_only_a_clear_change_is_called_one():
    figures = {"followed": 1, "pace_bpm": 6, "rate_bpm": 6, "rate_before_bpm": 18, "rate_after_bpm": 12}
    summary = exercise_summary(ExerciseResult(**figures, level_before=70, level_after=None), 300)
    assert summary.endswith("Your rate fell from 18 to 12. Your level was not measured afterwards.")


@pytest.mark.parametrize(
    ("paced", "away", "passed", "advice"),
    [
        (None, empty_room, [True, True, True], "The set-up works."),
        (wave, empty_room, [True, False, True], "move closer"),
        (None, wave, [True, True, False], "fans"),
    ],
    ids=["works", "another rate", "never empty"],
)
def test_the_check_needs_the_pace_and_then_an_empty_room(tmp_path, paced, away, passed, advice):
    rig = Rig(tmp_path, person="Ada")
    chest = paced or following(rig)
    rig.play(40, chest)
    rig.do("check")
    rig.play(85, chest)
    rig.play(55, away)
    last = rig.newest("guide")
    assert [finding["passed"] for finding in last["set_up"]["findings"]] == passed
    assert advice in last["summary"]
    assert "Ada" not in last["set_up"]["report"] and "desk" not in last["set_up"]["report"]
    assert last["set_up"]["passed"] == Rig(tmp_path).health["is_set_up_checked"] == all(passed)


def test_an_empty_room_fails_the_check(tmp_path):
    rig = Rig(tmp_path)
    rig.do("check")
    rig.play(100, empty_room)
    result = rig.newest("guide")["set_up"]
    assert not result["passed"] and "Point the radar" in result["report"]


def test_a_wrong_clock_fails_the_check(tmp_path):
    """The pacer runs on the radar's clock, so the rate alone would look right."""
    rig = Rig(tmp_path)
    rig.radar.faults["radar_clock"] = "The radar on /dev/ada runs fast."
    chest = following(rig)
    rig.play(40, chest)
    rig.do("check")
    rig.play(85, chest)
    rig.play(55, empty_room)
    result = rig.newest("guide")["set_up"]
    assert not result["passed"] and "clock runs at" in result["report"] and "/dev" not in result["report"]


def test_the_command_prints_the_result_as_its_last_line(tmp_path, broker, subscriber, start):
    start(emulator(tmp_path / "radar", "--state", "calm", speed=50))
    start(daemon(tmp_path / "radar", broker, tmp_path / "data"))
    subscriber.wait_for("state", lambda reading: reading["rate_bpm"])
    printed = json.loads(
        breathwise("breathe", "--for", "1m", "--json", "--broker", broker.url).stdout.splitlines()[-1]
    )
    assert (
        printed == subscriber.wait_for("guide", lambda progress: progress["phase"] == "finished")["exercise"]
    )
    assert printed["followed"] == 0 and printed["rate_bpm"] > 9


def test_a_rating_becomes_the_label_of_its_block_and_an_unanswered_one_does_not(tmp_path):
    rating = {"task": "liked", "question": "How was it?", "answers": {"1": "no", "2": "yes"}}
    rig = Rig(tmp_path, features={"step_s": 10})
    rig.play(35)
    rig.do(
        "guide",
        protocol={"name": "songs", "blocks": [{"prompt": "Listen.", "duration_s": 20, "rating": rating}] * 2},
    )
    assert "no question" in rig.command("answer", answer="1")["error"]
    rig.play(30)
    assert rig.newest("guide")["question"] == {"text": "How was it?", "answers": ["1", "2"]}
    assert "one of 1, 2" in rig.command("answer", answer="3")["error"]
    rig.do("answer", answer="2")
    rig.play(325)
    assert "unanswered" in rig.newest("guide")["error"]
    ((span,),) = (session.spans for session in rig.finish())
    assert (span.task, span.label, round(span.end_s - span.start_s)) == ("liked", "yes", 20)


@pytest.mark.parametrize("n_conditions", range(2, 7))
def test_each_condition_is_as_often_in_each_place_and_after_each_other(n_conditions):
    orders = [balanced_order(n_conditions, number) for number in range(1, 2 * n_conditions + 1)]
    assert all(sorted(order) == list(range(n_conditions)) for order in orders)
    assert set(Counter(place for order in orders for place in enumerate(order)).values()) == {2}
    assert set(Counter(pair for order in orders for pair in pairwise(order)).values()) == {2}


def test_the_blocks_of_a_condition_move_together_by_the_number_in_a_name(tmp_path):
    conditions = {"settle": None, "a1": "a", "a2": "a", "break": None, "b": "b"}
    blocks = [{"prompt": prompt, "duration_s": 1, "condition": each} for prompt, each in conditions.items()]
    second = Protocol(name="two", blocks=blocks).for_participant(2)
    assert [block.prompt for block in second.blocks] == ["settle", "b", "break", "a1", "a2"]
    started = Rig(tmp_path).do("guide", protocol={"name": "two", "blocks": blocks}, person="p02")
    assert "in the order of participant 2" in started["summary"]


def test_the_time_that_a_slow_pace_takes_to_get_its_rate_is_not_held_against_the_person(tmp_path):
    rig = Rig(tmp_path)
    chest = following(rig)
    rig.play(100, chest)
    rig.do("breathe", for_s=120)
    rig.play(215, chest)
    assert {each["status"] for each in rig.heard("reading")[6:]} == {"breathing"}
    assert rig.newest("guide")["exercise"]["followed"] == 1
