"""Deleting a person, the unnamed person's data or a span of time leaves nothing of it."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from breathwise.sensor.samples import Samples
from breathwise.sensor.session import open_session
from breathwise.storage.database import person_id
from breathwise.storage.folder import DataFolder, claim
from breathwise.storage.history import table as history
from breathwise.storage.outbox import Outbox
from breathwise.storage.retraining import offer_model
from tests.support.commands import run
from tests.support.disks import files_holding
from tests.support.processes import daemon, emulator
from tests.support.rig import BOOT_UNIX_S, Rig, at
from tests.support.signals import starter_with
from tests.support.subscriber import Subscriber

NAME, OTHER_SPELLING = "Zo\u00eb Quux", "ZOE\u0308 QUUX"
TRACES = (b"uux", b"UUX", person_id(NAME).encode())


def run_beside(rig, *arguments):
    """Run a command while the rig turns, as the daemon of its folder."""
    with claim(rig.folder.root), ThreadPoolExecutor() as other_program:
        command = other_program.submit(run, *arguments, "--yes", "--data-dir", rig.folder.root)
        while not command.done():
            rig.clock.time_s += 0.25
            rig.loop.turn()
            time.sleep(0.005)
        return command.result()


def remembered_s(folder, person):
    """The times of a person's history, counted from the rig's start."""
    entries = folder.database.read(lambda db: history.HistoryReader(db).entries(person, 0, 2**50))
    return np.round(entries.to_ms / 1000 - BOOT_UNIX_S).astype(int).tolist()


def signal_s(session):
    return Samples.join(list(session.chunks())).time_s


def queue(folder, *readings):
    outbox = Outbox(folder.database, 100)
    for person, t_s in readings:
        outbox.add(json.dumps({"person": person, "time": at(t_s)}).encode())
    outbox.close()


def waiting_in(folder):
    return [tuple(json.loads(each.payload).values()) for each in Outbox(folder.database, 9).after(0, 9)]


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
def test_a_deleted_person_leaves_no_trace_under_any_spelling(tmp_path, is_running):
    rig = Rig(tmp_path, models=["starter"])
    rig.play(60)
    # This much of the unnamed signal becomes theirs.
    rig.do("label", label="calm", last_s=20, ago_s=20, person=NAME)
    for person in (NAME, "bob", OTHER_SPELLING):
        rig.do("person", person=person)
        rig.do("label", label="calm")
        rig.play(20)
    general_id = rig.health["models"]["arousal"]["id"]
    offer_model(rig.folder, NAME, "arousal", starter_with(person=NAME), replaces=general_id)
    rig.wait(11)
    rig.do("revert", person=NAME)
    queue(rig.folder, (NAME, 70), ("bob", 90), (None, 30), (None, 55))
    torn = rig.folder.session_paths()[2]
    torn.write_bytes(torn.read_bytes()[:-3000])
    rig.folder.database.damaged_path.write_bytes(NAME.encode())

    if is_running:
        rig.do("person", person="bob")
        said = run_beside(rig, "sessions", "delete", "--person", OTHER_SPELLING)
        assert "uux" not in json.dumps(rig.health).lower()
        assert files_holding(tmp_path, *TRACES) == []
        rig.do("pause")
        rig.finish()
    else:
        rig.loop.close()
        said = run("forget", "--person", OTHER_SPELLING, "--yes", "--data-dir", tmp_path)
    assert "Deleted 3 session(s)" in said and ("the broker still holds" in said) != is_running
    assert ("delete their resting rate's entity" in said) != is_running
    assert files_holding(tmp_path, *TRACES) == []
    unnamed, *others = rig.sessions()
    assert {session.person for session in others} == {"bob"} and remembered_s(rig.folder, "bob")
    assert [t_s for t_s in [*signal_s(unnamed), *remembered_s(rig.folder, None)] if 20.5 < t_s < 39.5] == []
    assert waiting_in(rig.folder) == [("bob", at(90)), (None, at(55))]
    assert rig.folder.model_ids() == set()


def test_the_history_of_a_session_that_an_earlier_release_gave_to_a_person_goes_with_them(tmp_path):
    rig = Rig(tmp_path)
    rig.play(30)
    rig.finish()
    with open_session(rig.folder.session_paths()[0]) as session:
        session.set_person(NAME)
    later = Rig(tmp_path, BOOT_UNIX_S + 100)
    later.play(12)
    later.finish()
    run("forget", "--person", NAME, "--yes", "--data-dir", tmp_path)
    assert remembered_s(rig.folder, None) == [105, 110]


def test_a_real_daemon_leaves_the_name_neither_at_the_broker_nor_in_its_log(
    tmp_path, broker, subscriber, start
):
    start(emulator(tmp_path / "radar", speed=20))
    flags = ("--model", "starter", "--home-assistant")
    running = start(daemon(tmp_path / "radar", broker, tmp_path / "data", *flags))
    subscriber.wait_for("state")
    assert subscriber.command("person", person=NAME)["ok"]
    assert subscriber.command("label", label="calm")["ok"]
    subscriber.wait_for("reading", lambda reading: reading["person"] == NAME)
    delete = ("forget", "--person", NAME, "--yes", "--data-dir", tmp_path / "data")
    assert "is following" in run(*delete, status=2)
    assert subscriber.command("person", person=None)["ok"]
    run(*delete)
    # Its answer follows all that the daemon has published so far.
    assert subscriber.command("clock")["ok"]
    with Subscriber(broker) as newcomer:
        newcomer.command("clock")
        retained = dict(newcomer.payloads)
    assert {"health", "config"} <= {topic.rpartition("/")[2] for topic in retained}
    assert [topic for topic, payloads in retained.items() if "uux" in f"{topic} {payloads}"] == []
    assert files_holding(tmp_path / "data", *TRACES) == []
    assert running.stop() == 0 and "uux" not in running.log


def test_the_unnamed_persons_data_goes_while_the_daemon_measures_them(tmp_path):
    rig = Rig(tmp_path, models=["starter"], person="bob")
    rig.play(20)
    rig.do("person", person=None)
    rig.play(44)
    said = run_beside(rig, "forget", "--unnamed")
    deleted_s = rig.clock.time_s
    rig.play(20)
    bobs, since = rig.finish()
    assert "44 s of signal" in said and len(signal_s(bobs)) == len(signal_s(since)) == 200
    assert min(remembered_s(rig.folder, None)) > min(deleted_s - 5, 64) and remembered_s(rig.folder, "bob")
    assert Rig(tmp_path, models=["starter"], person="bob").health["models"]


def test_a_span_goes_from_the_history_the_outbox_and_every_copy_of_its_signal(tmp_path, monkeypatch):
    monkeypatch.setattr("breathwise.storage.session_log.MAX_SESSION_S", 60)
    rig = Rig(tmp_path, person="ada")
    rig.play(100)
    rig.do("label", label="calm", last_s=90)
    rig.finish()
    queue(rig.folder, ("ada", 30), ("ada", 50))
    span = ("--since", at(22), "--until", at(42), "--data-dir", tmp_path)
    assert "everyone's history, signal and labels from" in run("forget", *span, input="n\n", status=1)
    assert "20 s of history, 20 s of signal and 1 undelivered" in run("forget", *span, "--yes")
    first, second = rig.sessions()
    for session in (first, second):
        assert np.all(np.diff(times_s := signal_s(session)) > 0)
        assert (np.count_nonzero(times_s < 21.9), np.count_nonzero((times_s > 22.1) & (times_s < 41.9))) == (
            219,
            0,
        )
    assert [(round(each.start_s), round(each.end_s)) for each in first.spans] == [(10, 22), (42, 63)]
    assert [t_s for t_s in remembered_s(rig.folder, "ada") if t_s < 55] == [5, 10, 15, 20, 45, 50]
    assert waiting_in(rig.folder) == [("ada", at(50))]


def test_a_span_spares_sessions_that_cannot_be_placed_in_time_and_names_a_damaged_one(folder, tmp_path):
    (tmp_path / "undated.csv").write_text(
        "time_s,value\n" + "".join(f"{n / 10},{n % 7}\n" for n in range(99))
    )
    run("sessions", "import", tmp_path / "undated.csv", "--data-dir", folder.root)
    (folder.sessions / "bad.sqlite").write_bytes(b"rubbish")
    assert "bad.sqlite is too damaged" in run("forget", "--until", "1h", "--yes", "--data-dir", folder.root)
    assert len(folder.session_paths()) == 2


def test_no_message_prints_an_imported_names_escapes(tmp_path):
    rows = "".join(f"{n / 10},{n % 7},eve\x1b[2J\n" for n in range(99))
    (tmp_path / "eve.csv").write_text(f"time_s,value,person\n{rows}")
    data = ("--data-dir", tmp_path / "data")
    said = run("sessions", "import", tmp_path / "eve.csv", *data, color=True)
    said += run("forget", "--person", "bob", *data, status=2, color=True)
    said += run("forget", "--person", "eve\x1b[2J", "--yes", *data, color=True)
    assert said.count("eve") >= 4 and "\x1b" not in said
    assert DataFolder(tmp_path / "data").session_paths() == []
