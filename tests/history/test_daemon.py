"""The history of a running daemon."""

from breathwise.messages.history import AskHistory
from breathwise.storage.history import table
from breathwise.storage.history.store import read_history
from tests.support.history import refusing_history
from tests.support.rig import BOOT_UNIX_S, Rig, at

STATUS_FIELDS = ("measured_s", "warming_up_s", "moving_s", "no_signal_s", "sensor_lost_s", "paused_s")


def kept(rig):
    return read_history(rig.folder, AskHistory.new(by="day", zone="UTC"), rig.clock.unix_s()).rows


def test_a_crash_costs_at_most_a_minute(tmp_path):
    rig = Rig(tmp_path)
    for _ in range(26):
        rig.play(5)
        kept_s = sum(getattr(row, field) for row in kept(rig) for field in STATUS_FIELDS)
        assert 0 <= 5 * len(rig.heard("reading")) - kept_s < 60


def test_a_pause_records_nothing_but_the_pause(tmp_path):
    rig = Rig(tmp_path, models=["starter"])
    rig.do("pause")
    rig.play(120)
    (row,) = rig.do("history", by="day")["rows"]
    assert row["paused_s"] == 5 * len(rig.heard("reading"))
    assert (row["measured_s"], row["rate_bpm"], row["states"]) == (0, None, {})


def test_someone_deleted_just_after_they_left_does_not_come_back(tmp_path):
    rig = Rig(tmp_path, person="ada")
    rig.play(100)
    rig.do("person", person="ben")
    rig.folder.database.write(lambda connection: table.forget(connection, "ada"))
    rig.play(70)
    assert rig.folder.database.read(table.people) == ["ben"]


def test_a_clock_that_is_wrong_at_boot_loses_nothing(tmp_path):
    rig = Rig(tmp_path, boot_unix_s=0)
    rig.clock.synced = False
    rig.play(130)
    rig.clock.booted_unix_s, rig.clock.synced = BOOT_UNIX_S, True
    rig.play(20)
    answer = rig.do("history", by="day")
    (row,) = answer["rows"]
    assert sum(row[field] for field in STATUS_FIELDS) == 5 * len(rig.heard("reading"))
    assert row["clock_synced"] and answer["first"].startswith("2027-01-")


def test_turned_off_it_keeps_nothing(tmp_path):
    rig = Rig(tmp_path, history=False)
    rig.play(70)
    assert "history = true" in rig.command("history")["error"]
    rig.finish()
    assert not kept(rig)


def test_health_tells_when_it_cannot_be_written(tmp_path):
    rig = Rig(tmp_path)
    with refusing_history(rig.folder):
        rig.play(70)
        assert "cannot be written" in rig.health["problems"]["history"]
    rig.play(70)
    assert "history" not in rig.health["problems"]


def test_an_exercise_is_marked(tmp_path):
    rig = Rig(tmp_path)
    rig.play(40)
    rig.do("breathe", for_s=60)
    rig.play(70)
    n_paced = sum(reading["activity"] == "exercise" for reading in rig.heard("reading"))
    answer = rig.do("history", unnamed=True)
    assert answer["summary"]["total"]["activities"]["exercise"] == 5 * n_paced >= 60
    assert "of breathing exercises" in answer["words"]["detail"]


def test_today_says_when_and_by_which_device(tmp_path):
    rig = Rig(tmp_path, person="ada")
    rig.play(310)
    today = rig.heard("today")[-1]
    assert (today["device"], today["time"][:18]) == ("desk", at(300)[:18])
    assert today["people"][0]["measured_s"] == kept(rig)[0].measured_s > 0
