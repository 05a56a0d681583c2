import json
import random
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breathwise.storage import outbox as outbox_module
from breathwise.storage.database import Database, DatabaseKeeper, person_id
from breathwise.storage.folder import DataFolder
from breathwise.storage.outbox import Outbox
from tests.support.disks import after_a_kill, full_disk, overwrite


def reading(seq, person=None):
    return json.dumps(
        {"seq": seq, "person": person, "padding": random.Random(seq).randbytes(200).hex()}
    ).encode()


def drain(outbox):
    """The `seq` of each reading, whose bytes must be those that were added."""
    seqs = []
    while entries := outbox.after(0, 20):
        for entry in entries:
            found = json.loads(entry.payload)
            assert entry.payload == reading(found["seq"], found["person"])
            seqs.append(found["seq"])
            outbox.acknowledge(entry.id)
    return seqs


def filled(folder, seqs, capacity=1000, person=None):
    outbox = Outbox(folder.database, capacity)
    for seq in seqs:
        outbox.add(reading(seq, person))
    outbox.save(0)
    return outbox


@settings(max_examples=25)
@given(steps=st.lists(st.sampled_from(["add", "add", "save", "first", "last", "restart"]), max_size=25))
def test_any_mix_of_steps_keeps_the_order_and_counts_each_overflow(tmp_path_factory, steps):
    database = DataFolder(tmp_path_factory.mktemp("outbox")).database
    outbox, waiting, n_dropped = Outbox(database, 4), [], 0
    for seq, step in enumerate(["add"] * 3 + steps):
        if step == "add":
            outbox.add(reading(seq))
            waiting, n_dropped = [*waiting, seq][-4:], n_dropped + (len(waiting) == 4)
        elif step == "save":
            outbox.save(seq)
        elif step == "restart":
            outbox.close()
            outbox = Outbox(database, 4)
        elif waiting:
            position = 0 if step == "first" else -1
            entry = outbox.after(0, 9)[position]
            assert entry.payload == reading(waiting.pop(position))
            outbox.acknowledge(entry.id)
        assert (len(outbox), outbox.n_dropped) == (len(waiting), n_dropped)
    assert drain(outbox) == waiting


def test_nothing_is_written_while_the_broker_keeps_up(folder):
    outbox = Outbox(folder.database, 100)
    for seq in range(30):
        outbox.acknowledge(outbox.add(reading(seq)))
        outbox.save(seq)
        outbox.tend(seq)
    outbox.close()
    assert not folder.database.path.exists()


def test_a_kill_loses_no_saved_reading_and_repeats_none_that_was_delivered_a_while_ago(folder):
    outbox = filled(folder, range(3))
    with closing(DatabaseKeeper(folder.database, 0)) as keeper:
        keeper.tend(0)
        outbox.acknowledge(2)
        outbox.tend(1)
        outbox.tend(8)
        outbox.add(reading(3))
        outbox.save(8)
        assert drain(Outbox(after_a_kill(folder).database, 10)) == [0, 2, 3]


def test_a_power_cut_costs_ten_seconds_for_one_sync_in_fifteen(folder, monkeypatch):
    outbox, synced_s, write = Outbox(folder.database, 100), [], Database.write

    def noted(database, work, *, sync):
        synced_s.extend([now_s] if sync else [])
        write(database, work, sync=sync)

    monkeypatch.setattr(Database, "write", noted)
    for now_s in range(70):
        if now_s % 5 == 0 and now_s <= 45:
            outbox.add(reading(now_s))
            outbox.save(now_s)
        outbox.tend(now_s)
    assert synced_s == [10, 25, 40, 56]


def test_on_a_full_disk_memory_carries_on_and_what_was_stored_is_still_delivered(folder, monkeypatch):
    monkeypatch.setattr(outbox_module, "MAX_IN_MEMORY", 3)
    filled(folder, range(2)).close()
    with full_disk():
        outbox = filled(folder, range(2, 7))
        assert outbox.disk_error and not outbox.is_saved
        assert (outbox.n_dropped, len(outbox.after(0, 9))) == (2, 5)
    outbox.tend(60)
    restarted = Outbox(after_a_kill(folder).database, 100)
    assert (outbox.disk_error, drain(restarted), restarted.n_dropped) == (None, [0, 1, 4, 5, 6], 2)


def test_readings_that_could_not_be_read_at_the_start_follow_later(folder):
    filled(folder, range(3)).close()
    folder.database.change("ALTER TABLE outbox RENAME TO hidden")
    outbox = filled(folder, [3, 4])
    folder.database.change("ALTER TABLE hidden RENAME TO outbox")
    outbox.tend(60)
    assert drain(outbox) == [3, 4, 0, 1, 2]


@pytest.mark.parametrize("harm", [bytes(4096), b"garbled"], ids=["a block", "a reading"])
def test_what_damage_takes_from_a_running_outbox_is_counted(folder, harm):
    outbox, path = filled(folder, range(300)), folder.database.path
    ((packed,),) = folder.database.rows("SELECT packed FROM outbox WHERE id = 150")
    offset = path.read_bytes().index(packed) + 50
    overwrite(path, offset - offset % len(harm), harm)
    delivered = drain(outbox)
    assert delivered == sorted(delivered) and 0 < outbox.n_dropped == 300 - len(delivered) <= 16
    assert "undelivered readings" in folder.database.losses(0)[0]


def test_a_deleted_persons_readings_leave_memory_and_disk_uncounted(folder):
    outbox = filled(folder, [0], person="Zoë")
    for seq, person in enumerate(["bob", "ZOË", None], start=1):
        outbox.add(reading(seq, person))
    outbox.forget(person_id("zoë"))
    assert (len(outbox), drain(outbox), outbox.n_dropped) == (2, [1, 3], 0)
