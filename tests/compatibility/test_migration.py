"""Released folders move into the database once, whatever a kill or damage did to them."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from itertools import count

import pytest

from breathwise.storage.folder import DataFolder, claim
from breathwise.storage.history.table import people
from breathwise.storage.migration import has_released_files, open_folder
from breathwise.storage.outbox import Outbox
from breathwise.storage.people import People
from breathwise.storage.state import DeviceState, own_device_id
from breathwise.storage.tables import TABLES
from tests.compatibility.conftest import RELEASES
from tests.support.commands import run
from tests.support.disks import after_a_kill, files_holding, full_disk

pytestmark = pytest.mark.parametrize("release", RELEASES[1:2], indirect=True, ids=["0.2.0"])

# It dies with a transaction half written to the file, which only the journal beside it can take back.
KILLED_WRITER = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.executescript(f"PRAGMA cache_size = 1; BEGIN; DELETE FROM {sys.argv[2]}; CREATE TABLE filler (x)")
database.execute("INSERT INTO filler VALUES (randomblob(200000))")
os._exit(0)
"""


@pytest.fixture
def folder(release):
    return DataFolder(release / "data")


def rows_of(folder):
    return {
        each.name: folder.database.rows(f"SELECT * FROM {each.name}") for each in TABLES if each.is_backed_up
    }


def waiting_in(folder):
    return [json.loads(entry.payload) for entry in Outbox(folder.database, 1000).after(0, 1000)]


def migrate_until_killed(root, n_steps):
    """Return whether the kill came. A step is one of many statements, deletions and ends of a file's use."""
    if (pid := os.fork()) == 0:
        steps = count(1)

        calls = defaultdict(count)

        def step(_frame, event, called):
            name = called.__name__ if event == "c_return" else None
            is_step = name in ("replace", "close") or (
                name in ("execute", "unlink") and next(calls[name]) % (40 if name == "execute" else 4) == 0
            )
            if is_step and next(steps) == n_steps:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(step)
            open_folder(root)
        finally:
            os._exit(0)
    return os.waitpid(pid, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_moment_neither_loses_nor_doubles_anything(folder):
    whole, seen = rows_of(open_folder(after_a_kill(folder).root)), set()
    for n_steps in count(1):
        copy = after_a_kill(folder)
        if not migrate_until_killed(copy.root, n_steps):
            break
        seen.add((bool(rows_of(copy)["history"]), (copy.root / "state.json").exists()))
        assert rows_of(open_folder(copy.root)) == whole, n_steps
        assert not has_released_files(copy)
    assert seen == {(False, True), (True, True), (True, False)}


def test_the_journals_of_a_killed_transaction_are_taken_into_account(folder, expected):
    whole = rows_of(open_folder(after_a_kill(folder).root))
    for name, table in (("history.db", "quarters"), ("outbox.db", "readings")):
        subprocess.run([sys.executable, "-c", KILLED_WRITER, folder.root / name, table], check=True)
        assert (folder.root / f"{name}-journal").stat().st_size
    assert rows_of(open_folder(folder.root)) == whole
    assert (waiting_in(folder), folder.database.losses(0)) == (expected["undelivered"], [])


def test_the_folder_and_its_backup_keep_the_released_id_and_the_outbox(release, folder, expected):
    run("restore", release / "backup.zip", "--data-dir", release / "restored")
    for each in (open_folder(folder.root), DataFolder(release / "restored")):
        assert own_device_id(each) == "breathwise"
        assert waiting_in(each)[-len(expected["undelivered"]) :] == expected["undelivered"]
    assert "Restored 0 session(s), 0 other" in run(
        "restore", release / "backup.zip", "--data-dir", folder.root
    )


def test_of_damaged_files_the_rest_is_taken_and_the_loss_named(folder, expected):
    for name in ("outbox.db", "state.json", "state.spare"):
        (folder.root / name).write_bytes(b"rubbish")
    with closing(sqlite3.connect(folder.root / "history.db")) as history, history:
        history.execute("UPDATE quarters SET packed = x'00' WHERE id = 1")
    open_folder(folder.root)
    n_lost = len(expected["undelivered"]) - len(waiting_in(folder))
    state, outbox, history = folder.database.losses(0)
    assert "paused" in state and f"readings ({n_lost})" in outbox and "history (about 1 of" in history
    assert DeviceState.load(folder).paused and set(folder.database.read(people)) == {"Ada", "Bo", None}
    run("forget", "--person", "Ada", "--yes", "--data-dir", folder.root)
    assert files_holding(folder.root, b'"Ada"', b"rubbish") == list(folder.root.glob("*.damaged")) == []


def test_a_damaged_state_gives_way_to_its_spare(folder):
    (folder.root / "state.json").write_bytes(b"")
    assert DeviceState.load(open_folder(folder.root)).person == "Ada"


def test_spellings_that_the_first_release_kept_apart_are_one_person(folder):
    (folder.root / "people" / "old.json").write_text('{"format": 1, "person": "ada", "baseline": null}')
    met = People(open_folder(folder.root))
    assert met.names() == ["Ada", "Bo"] and met.meet("ADA").baseline is not None


def test_a_full_disk_or_an_older_daemon_puts_it_off_and_nothing_is_lost(folder, expected):
    with claim(folder.root):
        assert "earlier release" in run("history", "--data-dir", folder.root, status=2)
    with full_disk():
        said = run("history", "--data-dir", folder.root, status=2)
    assert "cannot be upgraded" in said
    assert waiting_in(open_folder(folder.root)) == expected["undelivered"]
