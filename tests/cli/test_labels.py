import json
import os
from datetime import UTC, datetime, timedelta

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breathwise.cli.when import When
from breathwise.sensor.session import read_session
from breathwise.storage.folder import DataFolder
from tests.cli.test_labelling import cli
from tests.support.processes import breathwise
from tests.support.rig import Rig, at

NOW = datetime(2027, 3, 28, 15, 30, tzinfo=UTC)


def spans_in(root):
    sessions = map(read_session, DataFolder(root).session_paths())
    return [(span.label, round(span.start_s), round(span.end_s)) for each in sessions for span in each.spans]


def test_labels_are_added_listed_changed_and_removed_in_a_folder(tmp_path):
    rig = Rig(tmp_path, person="ada")
    rig.play(100)
    rig.finish()
    data = ("--data-dir", tmp_path)
    assert "30 s of ada's" in cli("labels", "add", "calm", "--from", at(-500), "--to", at(30), *data).stdout
    cli("labels", "add", "=1+1", "--from", at(30), "--to", at(60), *data)
    cli("labels", "change", "stressed", "--at", at(45), *data)
    cli("labels", "remove", "--from", at(10), "--to", at(20), *data)
    assert spans_in(tmp_path) == [("calm", 0, 10), ("calm", 20, 30), ("stressed", 30, 60)]
    listed = [json.loads(line) for line in cli("labels", "list", "--json", *data).stdout.splitlines()]
    assert [(each["label"], each["from_time"]) for each in listed[1:]] == [
        ("calm", at(20)),
        ("stressed", at(30)),
    ]
    cli("labels", "remove", "--at", at(25), *data)
    assert spans_in(tmp_path) == [("calm", 0, 10), ("stressed", 30, 60)]
    assert "no label holds" in cli("labels", "remove", "--at", at(25), *data, status=2).stderr
    assert (
        "must end after" in cli("labels", "add", "a", "--from", at(9), "--to", at(1), *data, status=2).stderr
    )
    assert (
        "of bob's"
        in cli(
            "labels", "add", "a", "--from", at(1), "--to", at(9), "--person", "bob", *data, status=2
        ).stderr
    )


def test_an_import_without_a_date_is_mended_by_times_from_its_start(tmp_path):
    (tmp_path / "plain.csv").write_text("time_s,value\n" + "".join(f"{n / 10},{n % 7}\n" for n in range(600)))
    session = cli("sessions", "import", tmp_path / "plain.csv", "--data-dir", tmp_path).stdout[:8]
    cli(
        "labels",
        "add",
        "calm",
        "--from",
        "+10s",
        "--to",
        "+0.5m",
        "--session",
        session,
        "--data-dir",
        tmp_path,
    )
    assert spans_in(tmp_path) == [("calm", 10, 30)]


def test_a_damaged_session_can_be_deleted(tmp_path):
    rig = Rig(tmp_path, person="ada")
    rig.play(20)
    (session,), (path,) = rig.finish(), rig.folder.session_paths()
    path.write_bytes(b"")
    data = ("--yes", "--data-dir", tmp_path)
    assert "too damaged to tell" in cli("sessions", "delete", "--person", "ada", *data).stderr
    cli("sessions", "delete", session.id[:8], *data)
    assert rig.folder.session_paths() == []


@pytest.mark.parametrize("typed", ["2026-10-25 02:30", "2027-03-28 02:30"], ids=["repeated", "skipped"])
def test_a_time_in_the_hour_of_a_clock_change_is_refused_with_both_meanings(tmp_path, typed):
    span = ("--from", typed, "--to", "2028-01-01", "--data-dir", tmp_path)
    berlin = os.environ | {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
    refusal = breathwise("labels", "add", "calm", *span, status=2, env=berlin).stderr
    assert "is ambiguous" in refusal and "+01:00" in refusal and "+02:00" in refusal


def test_with_the_clock_set_back_an_earlier_sessions_labels_are_not_overwritten(tmp_path):
    rig = Rig(tmp_path, person="ada")
    rig.do("label", label="calm")
    rig.play(40)
    rig.finish()
    rig = Rig(tmp_path, person="ada")
    rig.play(40)
    _, latest = rig.finish()
    add = ("labels", "add", "stressed", "--from", at(10), "--to", at(30), "--data-dir", tmp_path)
    assert "--session" in cli(*add, status=2).stderr
    cli(*add, "--session", latest.id[:8])
    assert spans_in(tmp_path) == [("calm", 0, 40), ("stressed", 10, 30)]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("20m", NOW - timedelta(minutes=20)),
        ("2 Hours ago", NOW - timedelta(hours=2)),
        ("9:05", datetime.fromisoformat("2027-03-28T09:05")),
        ("Yesterday 21:00:30", datetime.fromisoformat("2027-03-27T21:00:30")),
        ("today", datetime.fromisoformat("2027-03-28")),
        ("2027-01-02 3:04", datetime.fromisoformat("2027-01-02T03:04")),
        ("2027-01-02t03:04z", datetime.fromisoformat("2027-01-02T03:04Z")),
    ],
)
def test_times_are_read_as_people_type_them(typed, meant):
    assert When().convert(typed, None, None)(NOW) == meant


@given(st.text("0123456789:-+ .tzmdy", max_size=20))
def test_any_text_is_a_time_or_a_clear_refusal(typed):
    try:
        assert When().convert(typed, None, None)(NOW).astimezone().year >= 1899
    except click.BadParameter as refusal:
        assert "is no time" in str(refusal)
