"""The loop's logic, with the clock passed in and real session files."""

from itertools import pairwise

from breathwise.device.recorder import MAX_WAITING_BATCHES
from breathwise.features import FeatureSettings, replay
from breathwise.sensor import LabelSpan, Samples
from tests.support.rig import BOOT_UNIX_S, Rig, unix_s
from tests.support.signals import wave


def measured(readings):
    return [
        (each["t_s"], each["status"], each["rate_bpm"], each["features"]) for each in readings if each["t_s"]
    ]


def replayed(*sessions):
    return measured(vars(each) for session in sessions for each in replay(session, FeatureSettings()))


def test_readings_go_on_without_samples_and_time_never_falls(tmp_path):
    rig = Rig(tmp_path)
    rig.wait(11)
    assert [(each["t_s"], each["status"]) for each in rig.heard("reading")] == [(0, "sensor_lost")] * 2
    rig.play(42)
    # The sensor's own clock stands still meanwhile.
    rig.wait(20)
    rig.play(38)
    readings = rig.heard("reading")[2:]
    assert {later["t_s"] - earlier["t_s"] for earlier, later in pairwise(readings)} == {5}
    statuses = {each["t_s"]: each["status"] for each in readings}
    assert [statuses[t_s] for t_s in (40, 45, 60, 65, 95)] == [
        *("breathing", "sensor_lost", "sensor_lost", "warming_up", "breathing")
    ]
    assert replayed(*rig.finish()) == measured(readings)


def test_a_session_reproduces_what_the_daemon_saw_across_a_marked_baseline(tmp_path):
    rig = Rig(tmp_path, person="ada")
    rig.play(20)
    assert "baseline needs" in rig.command("baseline")["error"]
    rig.play(180)
    automatic = rig.loop.measurer.pipeline.baseline
    rig.do("baseline", last_s=70)
    rig.play(30)
    assert replayed(*rig.finish()) == measured(rig.heard("reading"))
    restarted = Rig(tmp_path, person="ada")
    assert restarted.loop.measurer.pipeline.baseline == rig.loop.measurer.pipeline.baseline != automatic


def test_a_label_given_before_the_first_sample_covers_what_follows(tmp_path):
    rig = Rig(tmp_path)
    rig.do("label", label="calm")
    rig.play(20)
    (session,) = rig.finish()
    assert (session.spans, session.simulated) == ((LabelSpan("arousal", "calm", 0, 19.9),), True)


def test_a_pause_measures_and_logs_nothing(tmp_path):
    rig = Rig(tmp_path)
    rig.play(40)
    rig.do("pause")
    rig.play(40)
    rig.do("resume")
    rig.play(10)
    assert [each["t_s"] for each in rig.heard("reading")] == list(range(5, 90, 5))
    assert all(each["rate_bpm"] is None for each in rig.heard("reading") if each["t_s"] >= 40)
    logged_s = Samples.join([chunk for session in rig.finish() for chunk in session.chunks()]).time_s
    assert len(logged_s) == 500
    assert not any(40 <= t_s < 80 for t_s in logged_s)


def test_a_disk_that_hangs_sheds_samples_and_never_stalls_the_loop(tmp_path):
    rig = Rig(tmp_path, features={"step_s": 30})
    rig.worker.hangs = True
    rig.offer("label", b'{"id": "1", "label": "calm"}')
    rig.play(10 * MAX_WAITING_BATCHES + 100)
    assert rig.heard("reading")[-1]["t_s"] > 10 * MAX_WAITING_BATCHES
    assert rig.health["counters"]["samples_not_logged"] > 0
    assert rig.heard("ack") == []
    rig.worker.hangs = False
    rig.worker.catch_up()
    rig.play(61)
    assert "not carried out" in rig.heard("ack")[0]["error"]
    n_logged = sum(len(chunk) for session in rig.finish() for chunk in session.chunks())
    assert n_logged + rig.health["counters"]["samples_not_logged"] == 10 * rig.sensor_s


def test_readings_that_are_caught_up_after_a_stall_bear_the_time_of_their_measurement(tmp_path):
    rig = Rig(tmp_path)
    rig.play(40)
    rig.clock.time_s += 60
    for start_s in range(40, 100, 12):
        rig.radar.waiting.append(wave(start_s, start_s + 12))
        rig.loop.turn()
    rig.sensor_s = 100
    rig.play(20)
    late_s = [unix_s(each["time"]) - BOOT_UNIX_S - each["t_s"] for each in rig.heard("reading")]
    assert len(late_s) == 23
    assert 0 <= min(late_s) <= max(late_s) < 0.2


def test_a_fast_replay_is_stamped_in_order_and_never_ahead_of_the_clock(tmp_path):
    rig = Rig(tmp_path)
    for start_s in range(0, 200, 20):
        rig.radar.waiting.append(wave(start_s, start_s + 20))
        rig.wait(1)
    times_s = [unix_s(each["time"]) - BOOT_UNIX_S for each in rig.heard("reading")]
    assert times_s == sorted(set(times_s))
    assert 0 <= times_s[0] < 9 < times_s[-1] <= 10


def test_a_command_that_its_sender_has_given_up_on_does_not_run(tmp_path):
    rig = Rig(tmp_path)
    deadline_s = rig.do("clock")["clock_s"] + 5
    rig.play(6)
    assert "not carried out" in rig.command("pause", deadline_s=deadline_s)["error"]
    # A sender that knows no deadlines, while the daemon is frozen.
    rig.clock.time_s += 30
    assert "not carried out" in rig.command("pause")["error"]
    assert not rig.health["paused"]
    rig.play(2)
    rig.do("pause", deadline_s=rig.clock.time_s + 5)
    assert rig.health["paused"]


def test_a_pause_says_so_when_a_twin_may_go_on_publishing(tmp_path):
    rig = Rig(tmp_path)
    rig.uplink.problems["duplicate_id"] = "Another daemon uses this id."
    assert "another with the same device id" in rig.command("pause")["error"]
    assert rig.health["paused"]
    assert "duplicate_id" in rig.health["problems"]
