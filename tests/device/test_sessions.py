"""Logging for a long time: rolling over, the size cap, crashes and a wrong clock."""

import shutil

import numpy as np
import pytest

from breathwise.features import FeatureSettings, replay
from breathwise.sensor.samples import Samples
from breathwise.sensor.session import read_session
from breathwise.storage.folder import DataFolder
from breathwise.storage.library import export_session
from breathwise.storage.retention import Retention
from tests.support.commands import run
from tests.support.rig import BOOT_UNIX_S, Rig, at
from tests.support.signals import wave

SETTINGS = FeatureSettings()


def own_times_s(session):
    times_s = Samples.join(list(session.chunks())).time_s
    return times_s[times_s > session.own_from_s]


def breathing(start_s, end_s):
    """With a pause after each breath, which tells which way is up."""
    time_s = wave(start_s, end_s).time_s
    return Samples(time_s, np.sin(np.pi * time_s / 4)[:, np.newaxis] ** 4)


def features_by_time(sessions):
    return {each.t_s: each.features for session in sessions for each in replay(session, SETTINGS)}


def test_sessions_roll_over_inside_a_label_and_still_give_every_reading_once(tmp_path, monkeypatch):
    monkeypatch.setattr("breathwise.storage.session_log.MAX_SESSION_S", 300)
    rig = Rig(tmp_path, person="ada")
    rig.do("label", label="calm")
    rig.play(700, breathing)
    assert round(rig.do("label", label=None)["labelled_s"]) == 700
    (listed,) = rig.do("labels", from_time=at(0), to_time=at(800))["labels"]
    assert round(listed["labelled_s"]) == 700
    sessions = rig.sessions()
    assert [[span.label for span in session.spans] for session in sessions] == [["calm"]] * 3
    assert np.array_equal(np.concatenate(list(map(own_times_s, sessions))), np.arange(7000) / 10)
    replayed = [each for session in sessions for each in replay(session, SETTINGS)]
    assert [each.t_s for each in replayed] == [each["t_s"] for each in rig.heard("reading")]
    for again, live in zip(replayed, rig.heard("reading"), strict=True):
        assert again.features == pytest.approx(live["features"], abs=0.01)
    export_session(rig.folder.session_paths()[1], tmp_path / "second.csv")
    assert len((tmp_path / "second.csv").read_text().splitlines()) == 1 + len(own_times_s(sessions[1]))
    rig.do("undo")
    rig.do("undo")
    assert [session.spans for session in rig.finish()] == [()] * 3


def test_the_cap_takes_unlabelled_hours_first_and_keeps_what_reproduces_a_label(tmp_path):
    rig = Rig(tmp_path, sessions_max_mb=1, features={"step_s": 30}, history=False)
    rig.play(600, breathing)
    rig.do("label", label="calm", last_s=90, ago_s=110)
    whole = rig.sessions()[0]
    live = {each["t_s"]: each["features"] for each in rig.heard("reading") if 410 <= each["t_s"] < 490}
    rig.play(200, rate_hz=1000)
    first, second, *_, last = rig.finish()
    assert sum(path.stat().st_size for path in rig.folder.sessions.iterdir()) <= 1e6
    assert (first.id, first.spans) == (whole.id, whole.spans)
    assert 400 - SETTINGS.lead_in_s - 10 < own_times_s(first)[0] <= 400 - SETTINGS.lead_in_s
    assert 490 < own_times_s(first)[-1] < 540 < 620 < own_times_s(second)[0]
    assert own_times_s(last)[-1] > 799
    replayed = features_by_time([first])
    assert len(live) == 3
    for t_s, features in live.items():
        assert replayed[t_s] == pytest.approx(features, abs=0.01)
    rig = Rig(tmp_path, BOOT_UNIX_S + 1000)
    assert "no signal" in rig.command("relabel", label="calm", from_time=at(0), to_time=at(100))["error"]


def test_logging_stops_and_says_so_once_labelled_signal_fills_the_cap(tmp_path):
    rig = Rig(tmp_path, sessions_max_mb=1)
    rig.do("label", label="calm")
    rig.play(297, rate_hz=1000)
    assert "not being logged" in rig.command("label", label="stressed")["error"]
    rig.do("label", label=None)
    rig.wait(61)
    n_logged = sum(len(own_times_s(session)) for session in rig.finish())
    assert (rig.health["logging"], rig.health["labels"]) == ("full", {})
    assert rig.health["counters"]["samples_not_logged"] == 297_000 - n_logged > 0
    assert sum(path.stat().st_size for path in rig.folder.sessions.iterdir()) <= 1e6


@pytest.mark.parametrize("n_torn_bytes", [0, 4000])
def test_a_crash_costs_under_ten_seconds_and_the_next_start_makes_the_session_one_file(
    tmp_path, n_torn_bytes
):
    rig = Rig(tmp_path / "live", sessions_max_mb=2)
    # Long enough for the tail to be absorbed and written over.
    rig.play(16 * 9 + 44)
    shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    path, tail = sorted((tmp_path / "crashed" / "sessions").iterdir())
    with tail.open("r+b") as stream:
        stream.seek(4 * 4096 - n_torn_bytes)
        stream.write(bytes(n_torn_bytes))
    kept_s = own_times_s(read_session(path))
    assert np.array_equal(kept_s, np.arange(1710 if n_torn_bytes else 1800) / 10)
    export_session(path, tmp_path / "copy.sqlite")
    Rig(tmp_path / "crashed")
    assert not tail.exists()
    for each in (path, tmp_path / "copy.sqlite"):
        assert np.array_equal(own_times_s(read_session(each)), kept_s)


def test_sessions_that_were_logged_before_the_clock_was_set_get_their_true_time(tmp_path):
    rig = Rig(tmp_path, BOOT_UNIX_S - 86_400)
    rig.clock.synced = False
    rig.do("label", label="calm")
    rig.play(36)
    rig.clock.booted_unix_s, rig.clock.synced = BOOT_UNIX_S, True
    rig.play(24)
    rig.do("label", label=None)
    (listed,) = rig.do("labels", from_time=at(-100_000), to_time=at(100))["labels"]
    assert (listed["from_time"][:19], listed["to_time"][:19]) == (at(0)[:19], at(60)[:19])
    assert [round(session.started_at.timestamp() - BOOT_UNIX_S) for session in rig.finish()] == [0, 0]


def test_an_acknowledged_label_has_its_signal_in_the_session_itself(tmp_path):
    rig = Rig(tmp_path)
    rig.play(30)
    rig.do("label", label="calm", last_s=4)
    next(rig.folder.sessions.glob("*-tail")).write_bytes(b"")
    (session,) = rig.sessions()
    assert ([span.label for span in session.spans], len(own_times_s(session))) == (["calm"], 300)


def test_a_session_that_was_put_right_stays_where_it_is_at_the_next_step_of_the_clock(tmp_path):
    rig = Rig(tmp_path, BOOT_UNIX_S - 86_400)
    rig.clock.synced = False
    for step_s in (0, 86_400, 3600):
        rig.clock.booted_unix_s, rig.clock.synced = rig.clock.booted_unix_s + step_s, bool(step_s)
        rig.play(27)
    assert [round(session.started_at.timestamp() - BOOT_UNIX_S) for session in rig.finish()] == [0, 0, 3600]


def test_after_a_boot_ten_years_ahead_the_cap_still_deletes_the_oldest_session_first(tmp_path):
    ids = []
    for years_ahead in (10, 0, 0):
        rig = Rig(tmp_path, BOOT_UNIX_S + years_ahead * 3.2e7)
        rig.play(10)
        ids += [each.id for each in rig.finish() if each.id not in ids]
    n_bytes = sum(path.stat().st_size for path in rig.folder.session_paths())
    assert Retention(rig.folder, n_bytes - 1, SETTINGS.lead_in_s).make_room(0, None)
    assert {session.id for session in rig.sessions()} == set(ids[1:])


def test_an_imported_session_is_not_trimmed_and_gains_the_labels_and_signal_of_a_later_copy(tmp_path):
    rig = Rig(tmp_path / "there", person="ada")
    copy, data = tmp_path / "copy.sqlite", ("--data-dir", tmp_path / "here")

    def import_copy():
        copy.unlink(missing_ok=True)
        export_session(rig.folder.session_paths()[0], copy)
        said = run("sessions", "import", copy, *data)
        (session,) = map(read_session, DataFolder(tmp_path / "here").session_paths())
        return [span.label for span in session.spans], len(own_times_s(session)), "there already" in said

    rig.play(100)
    rig.do("label", label="calm", last_s=10, ago_s=80)
    assert import_copy() == (["calm"], 1000, False)
    assert not Retention(DataFolder(tmp_path / "here"), 1, lead_in_s=0).make_room(0, None)
    assert import_copy() == (["calm"], 1000, True)
    rig.do("label", label="stressed", last_s=10, ago_s=50)
    assert import_copy() == (["calm", "stressed"], 1000, False)
    run("labels", "add", "mended", "--from", at(5), "--to", at(25), *data)
    rig.play(20)
    rig.do("label", label="tired", last_s=10)
    assert import_copy() == (["mended", "stressed", "tired"], 1200, False)
