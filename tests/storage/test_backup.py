import json
import os
import random
import shutil
import tracemalloc
from contextlib import closing
from zipfile import ZipFile

import numpy as np
import pytest

from breathwise import InputError
from breathwise.sensor.samples import Samples
from breathwise.sensor.session import SessionFile, SessionHeader, read_session
from breathwise.storage.backup import CONTENTS_NAME, back_up_folder
from breathwise.storage.folder import DataFolder
from breathwise.storage.library import export_session
from breathwise.storage.outbox import Outbox
from breathwise.storage.restore import restore_folder
from breathwise.storage.retraining import offer_model
from breathwise.storage.state import DeviceState, own_device_id
from breathwise.storage.tables import TABLES
from tests.compatibility.conftest import RELEASES
from tests.support.commands import run
from tests.support.processes import daemon, emulator
from tests.support.rig import Rig, at
from tests.support.signals import starter_with
from tests.support.waiting import wait_until

SERVICE_UID = 4321


def labelled(root, label="calm"):
    """A device that is still running."""
    rig = Rig(root, person="Ada")
    rig.play(40)
    rig.do("label", label=label, last_s=20)
    rig.play(30)
    return rig


def sessions_in(root):
    sessions = map(read_session, DataFolder(root).session_paths())
    return {each.id: (each.person, each.spans, sum(map(len, each.chunks()))) for each in sessions}


def held_in(root):
    """The bytes of each session and model, and the rows of each table that a backup holds."""
    files = {path.relative_to(root): path.read_bytes() for path in root.glob("*/*") if path.is_file()}
    database = DataFolder(root).database
    tables = [table.name for table in TABLES if table.is_backed_up]
    return files | {
        (name, row[1:]): True for name in tables for row in database.rows(f"SELECT * FROM {name}")
    }


def rows_in(root):
    return {key for key in held_in(root) if isinstance(key, tuple)}


def waiting_in(root):
    return [
        json.loads(entry.payload)["seq"] for entry in Outbox(DataFolder(root).database, 999).after(0, 999)
    ]


@pytest.fixture
def backup(tmp_path):
    labelled(tmp_path / "old").finish()
    return back_up_folder(DataFolder(tmp_path / "old"), tmp_path / "backup.zip").path


def test_everything_in_a_live_folder_comes_back(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    rig = labelled(old)
    outbox = Outbox(rig.folder.database, 1000)
    for seq in range(600):
        outbox.add(b'{"seq": %d}' % seq)
    outbox.save(0)
    for entry in outbox.after(0, 450):
        outbox.acknowledge(entry.id)
    outbox.tend(0)
    device_id = own_device_id(rig.folder)
    (old / "models" / "any.bwm").write_bytes(b"model")
    os.utime(old / "models" / "any.bwm", ns=(12345, 12345))
    assert "Saved 1 session(s)" in run("backup", "--data-dir", old, "-o", tmp_path)
    (backup,) = tmp_path.glob("breathwise-*.zip")
    assert "150 undelivered" in run("restore", backup, "--data-dir", new)

    assert sessions_in(new) == sessions_in(old)
    assert [span.label for _, spans, _ in sessions_in(new).values() for span in spans] == ["calm"]
    assert waiting_in(new) == list(range(450, 600))
    assert rows_in(new) == rows_in(old)
    assert {table for table, _ in rows_in(new)} >= {"state", "people", "history"}
    assert own_device_id(DataFolder(new)) == device_id
    assert (new / "models" / "any.bwm").stat().st_mtime_ns == 12345
    assert not any(path.stat().st_mode & 0o077 for path in [backup, new, *new.rglob("*")])

    # The daemon had to be stopped first, and by then its session and its history had grown.
    rig.play(20)
    rig.finish()
    before = held_in(old)
    said = run("restore", backup, "--data-dir", old)
    assert said.startswith("Restored 0 session(s), 0 other file(s) and 0 undelivered")
    assert held_in(old) == before


def test_each_backup_beside_a_running_daemon_holds_every_label_so_far(tmp_path, broker, subscriber, start):
    start(emulator(tmp_path / "radar"))
    start(daemon(tmp_path / "radar", broker, tmp_path / "data", "--person", "ada"))
    for number in range(3):
        for _ in range(3):
            subscriber.wait_for("state", lambda state: state["t_s"] > 10, fresh=True)
        assert subscriber.command("label", task=f"task {number}", label="yes", last_s=5)["ok"]
        saved = back_up_folder(DataFolder(tmp_path / "data"), tmp_path / f"{number}.zip")
        restore_folder(saved.path, DataFolder(restored := tmp_path / f"restored {number}"))
        tasks = {span.task for _, spans, _ in sessions_in(restored).values() for span in spans}
        assert (len(tasks), saved.damaged, saved.left_out) == (number + 1, [], [])
    assert "stop it" in run("restore", saved.path, "--data-dir", tmp_path / "data", status=2)
    assert wait_until(lambda: subscriber.heard("health"))[-1]["logging"] == "on"


def test_a_folder_that_has_been_used_loses_nothing_unasked(tmp_path, backup):
    rig = labelled(new := tmp_path / "new", "stressed")
    rig.do("person", person="Bo")
    rig.finish()
    before = held_in(new)
    assert "the setting person" in run("restore", backup, "--data-dir", new, status=2)
    assert held_in(new) == before
    assert "Kept as it was: the setting person" in run(
        "restore", backup, "--data-dir", new, "--keep-existing"
    )
    assert before.items() < held_in(new).items()
    assert "Replaced: the setting person" in run("restore", backup, "--data-dir", new, "--replace")
    assert DeviceState.load(rig.folder).person == "Ada"
    assert {span.label for _, spans, _ in sessions_in(new).values() for span in spans} == {"calm", "stressed"}
    assert "Restored 0 session(s), 0 other" in run("restore", backup, "--data-dir", new)


def test_labels_that_were_changed_since_go_back_only_with_replace(tmp_path, backup):
    old, before = tmp_path / "old", sessions_in(tmp_path / "old")
    run("labels", "change", "stressed", "--at", at(30), "--data-dir", old)
    run("restore", backup, "--data-dir", old)
    assert sessions_in(old) != before
    assert "Replaced: sessions/" in run("restore", backup, "--data-dir", old, "--replace")
    assert sessions_in(old) == before


def test_a_personal_model_that_is_restored_beside_what_exists_runs(tmp_path):
    old = Rig(tmp_path / "old", models=["starter"], person="Ada")
    offer_model(
        old.folder, "Ada", "arousal", starter_with(person="Ada"), old.health["models"]["arousal"]["id"]
    )
    old.wait(11)
    old.finish()
    run("backup", "--data-dir", tmp_path / "old", "-o", tmp_path / "backup.zip")
    new = Rig(tmp_path / "new", models=["starter"], person="Ada")
    new.wait(1)
    new.finish()
    run("restore", tmp_path / "backup.zip", "--data-dir", tmp_path / "new", "--keep-existing")
    assert (
        Rig(tmp_path / "new", models=["starter"], person="Ada").health["models"]["arousal"]["person"] == "Ada"
    )


def test_a_session_is_saved_and_exported_without_being_held_in_memory(folder, tmp_path):
    header, noise = SessionHeader("long", "desk", {}, None, None), np.random.default_rng(0)
    with closing(SessionFile.create(path := folder.sessions / "long.sqlite", header)) as session:
        session.append([Samples(np.arange(600_000) / 10, noise.random((600_000, 2)))])
    tracemalloc.start()
    try:
        back_up_folder(folder, tmp_path / "backup.zip")
        export_session(path, tmp_path / "copy.sqlite")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < path.stat().st_size / 3 < (tmp_path / "copy.sqlite").stat().st_size


def test_damaged_files_are_saved_as_they_are_and_unreadable_ones_named(tmp_path, backup):
    old = tmp_path / "old"
    (old / "sessions" / "bad.sqlite").write_bytes(b"rubbish" * 999)
    # Reading this fails with EIO, as a bad block does.
    (old / "models" / "worn.bwm").symlink_to("/proc/self/mem")
    said = run("backup", "--data-dir", old, "-o", tmp_path / "second.zip", status=1)
    assert "byte for byte: sessions/bad" in said and "Left out: models/worn.bwm: Input/output error" in said
    assert ZipFile(tmp_path / "second.zip").read("sessions/bad.sqlite") == b"rubbish" * 999


@pytest.mark.parametrize(
    ("data_dir", "output", "complaint"),
    [
        ("old", "backup.zip", "exists already"),
        ("old", "old/models", "inside the data folder"),
        ("old", "usb/desk.zip", "mounted"),
        ("typo", "desk.zip", "no data folder"),
    ],
)
def test_a_backup_that_would_not_help_is_refused(tmp_path, backup, data_dir, output, complaint):
    assert complaint in run("backup", "--data-dir", tmp_path / data_dir, "-o", tmp_path / output, status=2)


def test_a_damaged_backup_restores_whole_or_not_at_all(tmp_path, backup):
    restore_folder(backup, DataFolder(tmp_path / "whole"))
    content, chance, new, n_refused = backup.read_bytes(), random.Random(0), tmp_path / "new", 0
    for _ in range(60):
        at = chance.choice([chance.randrange(len(content)), len(content) - chance.randint(1, 400)])
        backup.write_bytes(content[:at] + chance.choice([b"", chance.randbytes(2) + content[at + 2 :]]))
        shutil.rmtree(new, ignore_errors=True)
        try:
            restore_folder(backup, DataFolder(new))
        except InputError:
            n_refused += 1
            assert held_in(new) == {}
        else:
            assert held_in(new) == held_in(tmp_path / "whole")
    assert n_refused > 40


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"format": 3}, "upgrade"),
        ({"modified_ns": {"../beside": 0}}, "outside"),
        (None, "no Breathwise backup"),
    ],
)
def test_another_zip_file_is_refused(tmp_path, backup, changes, complaint):
    with ZipFile(tmp_path / "other.zip", "w") as other:
        other.writestr("../beside", "")
        if changes:
            other.writestr(
                CONTENTS_NAME, json.dumps(json.loads(ZipFile(backup).read(CONTENTS_NAME)) | changes)
            )
    assert complaint in run("restore", tmp_path / "other.zip", "--data-dir", tmp_path / "new", status=2)
    assert not (tmp_path / "new").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_whatever_sudo_writes_stays_the_services(tmp_path, backup, monkeypatch):
    monkeypatch.setattr("breathwise.cli.retrain._lower_priority", lambda: None)
    (tmp_path / "plain.csv").write_text("time_s,value\n" + "".join(f"{n / 10},{n % 7}\n" for n in range(99)))
    (home := tmp_path / "home").mkdir()
    os.chown(home, SERVICE_UID, SERVICE_UID)
    data = ("--data-dir", home / "data")
    for command in (
        ("sessions", "import", tmp_path / "plain.csv", *data),
        ("restore", backup, *data),
        ("restore", RELEASES[1] / "backup.zip", "--replace", *data),
        ("retrain", home / "data", "--install"),
        ("labels", "add", "calm", "--from", at(1), "--to", at(9), *data),
        ("forget", "--since", at(5), "--until", at(15), "--yes", *data),
        ("sessions", "delete", "--person", "bo", "--yes", *data),
        ("history", *data),
        ("backup", "-o", tmp_path, *data),
    ):
        run(*command)
        assert {path.stat().st_uid for path in home.rglob("*")} == {SERVICE_UID}, command
