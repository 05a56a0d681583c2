"""The one policy for damage: what can be read is saved, and the rest is named."""

import os
import random
import re
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from breathwise import InputError
from breathwise.storage.database import DatabaseKeeper
from breathwise.storage.folder import DataFolder
from breathwise.storage.people import People
from breathwise.storage.state import DeviceState, own_device_id
from tests.support.commands import run
from tests.support.disks import BLOCK_BYTES, after_a_kill, full_disk, overwrite
from tests.support.rig import Rig

QUARTERS_A_YEAR = 35_040


def add_history(folder, n_rows, n_bytes=200):
    chance = random.Random(0)
    rows = [(number * 900_000, chance.randbytes(n_bytes)) for number in range(n_rows)]
    statement = "INSERT INTO history VALUES (NULL, '', NULL, 0, ?1, ?1 + 900000, ?2)"
    folder.database.write(lambda connection: connection.executemany(statement, rows))


def history_of(folder):
    return set(folder.database.rows("SELECT id, packed FROM history"))


def test_two_bad_blocks_in_a_years_history_cost_only_their_rows_and_health_and_backup_say_so(
    folder, tmp_path
):
    add_history(folder, QUARTERS_A_YEAR)
    whole, path = history_of(folder), folder.database.path
    n_blocks = path.stat().st_size // BLOCK_BYTES
    for block in (n_blocks // 10, n_blocks * 9 // 10):
        overwrite(path, block * BLOCK_BYTES)
    said = run("backup", "--data-dir", folder.root, "-o", tmp_path / "backup.zip")
    left = history_of(folder)
    assert left < whole and len(left) > 0.998 * len(whole)
    loss = f"history (about {len(whole - left)} of 35,040)"
    assert loss in said
    assert (
        loss in Rig(folder.root, boot_unix_s=path.stat().st_mtime, history=False).health["problems"]["damage"]
    )


@pytest.mark.parametrize("was_purged", [False, True])
def test_a_bad_first_block_costs_neither_history_nor_state(folder, was_purged):
    add_history(folder, 100)
    DeviceState(person="Ada").save(folder)
    if was_purged:
        folder.database.purge()
    whole = history_of(folder)
    overwrite(folder.database.path, 0)
    assert (history_of(folder), DeviceState.load(folder).person) == (whole, "Ada")
    assert len(folder.database.losses(0)) == 1


def test_after_any_damage_the_database_works_and_says_so_if_rows_are_gone(folder):
    add_history(folder, 200)
    People(folder).meet("Ada")
    DeviceState(person="Ada", paused=True).save(folder)
    device_id, whole = own_device_id(folder), history_of(folder)
    for seed in range(40):
        chance, copy = random.Random(seed), after_a_kill(folder)
        path = copy.database.path
        offset = chance.randrange(path.stat().st_size) if seed else 0
        if seed % 3 == 0:
            os.truncate(path, offset)
        else:
            overwrite(path, offset, chance.randbytes(chance.choice([8, 300, BLOCK_BYTES])))
        copy.database.check()
        assert DeviceState.load(copy).paused and own_device_id(copy) == device_id
        assert People(copy).meet("Ada").person == "Ada"
        if len(history_of(copy)) < len(whole):
            assert re.search(r"Lost: .*history", copy.database.losses(0)[0]), seed
        shutil.rmtree(copy.root)


@pytest.mark.parametrize("garbled", [b"baselina", b"\xff\xfe(((,,,"], ids=["a name", "the syntax"])
def test_a_garbled_schema_is_renewed(folder, garbled):
    People(folder).meet("Ada")
    overwrite(folder.database.path, folder.database.path.read_bytes().index(b"baseline TEXT"), garbled)
    folder.database.check()
    assert People(folder).meet("ADA") == ("Ada", None, None)


def test_rows_that_a_kill_left_in_the_log_outlast_the_loss_of_the_file(folder):
    DeviceState().save(folder)
    with closing(DatabaseKeeper(folder.database, 0)) as keeper:
        keeper.tend(0)
        DeviceState(person="Ada").save(folder)
        killed = after_a_kill(folder)
    os.truncate(killed.database.path, 0)
    assert DeviceState.load(killed).person == "Ada"


@pytest.mark.parametrize("harm", ["none", "emptied", "cut", "garbled"])
def test_damage_to_the_log_that_a_kill_left_is_named(folder, harm):
    DeviceState().save(folder)
    with closing(DatabaseKeeper(folder.database, 0)) as keeper:
        keeper.tend(0)
        for person in ("Ada", "Bo"):
            DeviceState(person=person).save(folder)
        killed = after_a_kill(folder)
    log_path = killed.root / "breathwise.db-wal"
    if harm == "garbled":
        overwrite(log_path, log_path.stat().st_size - 100, b"garbled")
    elif harm != "none":
        os.truncate(log_path, 0 if harm == "emptied" else log_path.stat().st_size - 100)
    killed.database.check_log()
    assert DeviceState.load(killed).person == {"none": "Bo", "emptied": None}.get(harm, "Ada")
    assert len(killed.database.losses(0)) == (harm != "none")


def test_a_daemon_measures_while_its_database_cannot_even_be_mended(folder):
    DeviceState().save(folder)
    overwrite(folder.database.path, 0)
    with full_disk():
        rig = Rig(folder.root, time.time(), person="Ada", models=["starter"])
        rig.play(70)
        assert not rig.command("history")["ok"] and not rig.command("undo")["ok"]
    assert rig.heard("reading")[-1]["rate_bpm"] and "could not be read" in rig.health["notices"][0]["text"]
    rig.clock.booted_unix_s += 30 * 86_400
    rig.play(70)
    assert "is rebuilt" in rig.health["problems"]["damage"] and "history" not in rig.health["problems"]


def test_a_daemon_carries_on_when_another_program_has_mended_its_database(folder):
    rig = Rig(folder.root, person="Ada")
    add_history(folder, 100)
    folder.database.purge()
    # As another program would, since closing the file here would drop this process's locks on it.
    assert os.system(f"truncate -s 40000 {folder.database.path}") == 0
    folder.database.check()
    rig.do("person", person="Bo")
    rig.wait(11)
    rig.do("pause")
    rig.finish()
    folder.database.check()
    assert (DeviceState.load(folder).person, len(folder.database.losses(0))) == ("Bo", 1)


def test_a_pause_is_kept_even_by_a_full_disk_and_ends_only_when_told(folder):
    rig = Rig(folder.root)
    with full_disk():
        rig.command("pause")
    rig = Rig(after_a_kill(folder).root)
    assert rig.health["paused"]
    rig.do("resume")
    assert not DeviceState.load(rig.folder).paused


def test_a_garbled_baseline_is_named_and_learnt_anew(folder):
    People(folder).meet("Ada")
    folder.database.change('UPDATE people SET baseline = \'{"format": 1, "dep\'')
    assert "was damaged" in People(folder).meet("ada").mishap
    assert People(folder).meet("ada") == ("ada", None, None)
    folder.database.change("UPDATE people SET baseline = '{\"format\": 9}'")
    with pytest.raises(InputError, match="upgrade Breathwise"):
        People(folder).meet("ada")


def test_a_newer_format_is_refused_and_left_alone(folder):
    DeviceState().save(folder)
    with closing(sqlite3.connect(folder.database.path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    before = folder.database.path.read_bytes()
    with pytest.raises(InputError, match="upgrade Breathwise"):
        Rig(folder.root)
    assert folder.database.path.read_bytes() == before


def test_each_new_folder_gets_an_id_of_its_own_and_keeps_it(folder, tmp_path):
    (other := DataFolder(tmp_path / "other")).create()
    assert own_device_id(folder) == own_device_id(after_a_kill(folder)) != own_device_id(other)
