"""The history's table: its cap, giving and deleting spans, a failing disk and damage."""

import random

import pytest

from breathwise.storage.history import table
from breathwise.storage.people import People
from tests.support.history import Rememberer, refusing_history, unix_s

MORNING = "2027-03-01T09:00Z"


def live_variously(device, hours, **fields):
    chance = random.Random(device.time_s)
    for _ in range(round(hours * 3600 / device.step_s)):
        device.take(rate_bpm=chance.uniform(8, 24), **fields)
    device.save()


def measured_s(device, **fields):
    return {row.person: row.measured_s for row in device.ask(by="day", **fields).rows}


def test_the_cap_drops_what_was_written_first_whatever_the_clock_said(tmp_path):
    live_variously(Rememberer(tmp_path, "2037-03-01T09:00Z"), 1, person="ada")
    device = Rememberer(tmp_path, "2027-03-01T00:00Z", max_mb=0.02)
    live_variously(device, 23, person="ben")
    answer = device.ask()
    assert answer.people == ["ben"]
    assert 5 < len(answer.rows) < 20
    assert [row.measured_s for row in answer.rows[-5:]] == [3600] * 5


@pytest.mark.parametrize("seed", range(2))
def test_saving_each_minute_gives_what_saving_once_does(tmp_path, seed):
    answers = []
    for saves in (True, False):
        device, chance = Rememberer(tmp_path / str(saves), MORNING), random.Random(seed)
        for is_synced in (False,) * 4 + (True,) * 4:
            fields = {"person": chance.choice(["ada", "ben", None]), "steady": chance.choice(["calm", None])}
            device.set_clock(0 if is_synced else chance.choice([0, 1800]))
            for _ in range(chance.randint(1, 9)):
                device.live(1, saves=saves, clock_synced=is_synced, **fields)
        device.save()
        answers.append(device.ask(by="minute").rows)
    assert answers[0] == answers[1]
    assert all(row.clock_synced for row in answers[0])


def test_a_short_step_takes_no_more_room_and_every_second_still_counts(tmp_path):
    device = Rememberer(tmp_path, MORNING, step_s=0.5)
    device.live(4.3, steady="calm")
    device.live(0.025, status="moving")
    device.live(5.675, steady="stressed")
    rows = device.ask(by="minute").rows
    assert [row.measured_s + row.moving_s for row in rows] == [60] * 10
    assert (rows[4].moving_s, rows[4].states) == (1.5, {"arousal": {"calm": 18, "stressed": 40.5}})
    assert device.folder.database.rows("SELECT count(*) FROM history") == [(1,)]


def test_a_time_that_a_clock_set_back_tells_twice_counts_twice(tmp_path):
    for _ in range(2):
        (device := Rememberer(tmp_path, MORNING)).live(20, steady="calm")
    assert measured_s(device) == {None: 2400}


def test_a_span_is_given_to_a_person_and_taken_back_without_their_own_minutes(tmp_path):
    device = Rememberer(tmp_path, MORNING)
    for minutes, person in ((20, None), (5, "Ada"), (25, None)):
        device.live(minutes, person=person, steady="calm", level=40)
    before = [device.ask(by="minute", **whose) for whose in ({"person": "Ada"}, {"unnamed": True})]

    given = device.store.reassign(unix_s("2027-03-01T09:10Z"), unix_s("2027-03-01T09:40Z"), None, "Ada")
    assert measured_s(device) == {None: 20 * 60, "Ada": 30 * 60}
    assert [each.duration_s for each in device.ask(person="Ada").summary.episodes] == [30 * 60]
    assert len(given) == 2
    for span in given:
        device.store.reassign(*span, "Ada", None)
    assert [device.ask(by="minute", **whose) for whose in ({"person": "Ada"}, {"unnamed": True})] == before


def test_a_span_or_a_person_is_deleted_to_the_reading(tmp_path):
    def forget(*whose_and_when):
        return device.folder.database.write(lambda connection: table.forget(connection, *whose_and_when))

    device = Rememberer(tmp_path, MORNING)
    device.live(40)
    device.live(10, person="Ada")
    assert forget(None, unix_s("2027-03-01T09:03Z"), unix_s("2027-03-01T09:10Z")) == 7 * 60
    assert measured_s(device) == {None: 33 * 60, "Ada": 600}
    assert forget("ADA") == 600
    assert device.ask().people == [None]


def test_what_the_disk_refuses_is_written_later_unless_its_person_was_deleted(tmp_path):
    device = Rememberer(tmp_path, MORNING)
    known = People(device.folder)
    with refusing_history(device.folder):
        for person in ("ada", "ben", "cleo"):
            known.remember(person, None)
            device.live(10, person=person)
        assert "cannot be written" in device.store.problem
        assert device.store.today("desk", device.time_s) is None
    device.folder.database.change("DELETE FROM people WHERE name = 'ben'")
    device.live(1, person="cleo")
    assert device.store.problem is None
    assert measured_s(device) == {"ada": 600, "cleo": 660}


def test_a_garbled_row_costs_only_itself_and_is_reported(tmp_path):
    device = Rememberer(tmp_path, MORNING)
    device.live(60)
    device.folder.database.change("UPDATE history SET packed = x'00ff' WHERE id IN (2, 4)")
    device.live(1)
    assert measured_s(device) == {None: 31 * 60}
    assert "of the history (2)" in str(device.folder.database.rows("SELECT sentence FROM losses"))


def test_two_bad_blocks_cost_only_their_rows(tmp_path):
    device = Rememberer(tmp_path, "2027-03-01T00:00Z")
    live_variously(device, 96)
    path = device.folder.database.path
    n_bytes = path.stat().st_size
    with path.open("r+b") as file:
        for share in (0.3, 0.7):
            file.seek(int(share * n_bytes) // 4096 * 4096)
            file.write(b"\xff" * 4096)
    kept_h = sum(row.measured_s for row in device.ask(since="2027-03-01").rows) / 3600
    assert 0 < 1 - kept_h / 96 < 1.5 * 2 * 4096 / n_bytes
