"""`label`, `guide` and `sessions` against a running daemon."""

import csv
import io
import json
import signal

import numpy as np
import pytest
from click.testing import CliRunner

from breathwise.cli import main
from breathwise.sensor import Samples, read_recordings
from breathwise.sensor.session import read_session
from breathwise.storage.folder import DataFolder
from tests.support.processes import Background, daemon, emulator
from tests.support.waiting import PATIENCE_S, wait_until


def cli(*arguments, status=0, **options):
    result = CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False, **options
    )
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def folder(tmp_path, broker, subscriber, start, monkeypatch):
    """The data folder of a daemon that sees breathing."""
    monkeypatch.setenv("BREATHWISE_BROKER", broker.url)
    start(emulator(tmp_path / "radar", "--state", "calm", speed=60))
    start(daemon(tmp_path / "radar", broker, tmp_path / "data"))
    subscriber.wait_for("reading", lambda reading: reading["status"] == "breathing")
    return DataFolder(tmp_path / "data")


def spans_in(folder):
    return [span for path in folder.session_paths() for span in read_session(path).spans]


def let_pass(subscriber, seconds):
    until_s = subscriber.wait_for("reading", fresh=True)["t_s"] + seconds
    subscriber.wait_for("reading", lambda reading: reading["t_s"] >= until_s)


def test_labels_go_in_come_out_as_text_and_are_deleted_with_their_person(tmp_path, folder, subscriber):
    data = ("--data-dir", folder.root)
    cli("label", "=1+1", "--person", "@ada")
    let_pass(subscriber, 130)
    cli("label", "mistake")
    cli("label", "--undo")
    assert subscriber.heard("health")[-1]["labels"] == {"arousal": "=1+1"}
    cli("label", "--stop")
    assert "no label" in cli("label", "--stop", status=2).stderr
    cli("label", "<b>", "--task", "liked", "--last", "1m", "--ago", "10s")
    cli("label", "--baseline")
    assert {(span.task, span.label) for span in spans_in(folder)} == {("arousal", "=1+1"), ("liked", "<b>")}

    listed = [json.loads(line) for line in cli("sessions", "list", "--json", *data).stdout.splitlines()]
    (hers,) = [session for session in listed if session["person"] == "@ada"]
    assert hers["labelled_s"]["liked"] == {"<b>": 60}
    cli("sessions", "export", hers["id"][:8], "-o", tmp_path / "copy.sqlite", *data)
    cli("sessions", "export", tmp_path / "copy.sqlite", "-o", tmp_path / "ada.csv")
    exported = csv.DictReader((tmp_path / "ada.csv").read_text().splitlines())
    # A few samples may arrive between the change of person and the label.
    labelled = {(row["person"], row["label.arousal"]) for row in exported if row["label.arousal"]}
    assert labelled == {("'@ada", "'=1+1")}
    (copy,), (table,) = read_recordings(tmp_path / "copy.sqlite"), read_recordings(tmp_path / "ada.csv")
    assert (table.person, table.simulated, {span.label for span in table.spans}) == (
        "@ada",
        True,
        {"=1+1", "<b>"},
    )
    assert np.array_equal(*(Samples.join(list(each.chunks())).values for each in (copy, table)))

    rows = list(csv.DictReader(io.StringIO(cli("analyze", "--csv", tmp_path / "copy.sqlite").stdout)))
    assert {row["label.arousal"] for row in rows[:11]} == {""}
    assert (rows[14]["person"], rows[14]["label.arousal"]) == ("'@ada", "'=1+1")

    assert "following" in cli("sessions", "delete", "--person", "@ada", "--yes", *data, status=2).stderr
    assert "is writing" in cli("sessions", "delete", hers["id"], "--yes", *data, status=2).stderr
    cli("label", "--person", "bob")
    wait_until(lambda: len(folder.session_paths()) == 3, "bob's session")
    cli("sessions", "delete", "--person", "@ada", *data, input="n\n", status=1)
    cli("sessions", "delete", "--person", "@ada", *data, input="y\n")
    assert not any(
        b"@ada" in path.read_bytes()
        for path in folder.root.rglob("*.*")
        if path.suffix in (".json", ".sqlite")
    )


def test_a_mistyped_device_or_span_gets_the_remedy(folder):
    assert "--device one of: desk" in cli("label", "calm", "--device", "dsk", status=2).stderr
    assert "--last" in cli("label", "calm", "--ago", "5m", status=2).stderr
    cli("label", "calm", "--device", "desk")


def test_a_protocol_labels_its_blocks_and_marks_its_baseline(tmp_path, folder):
    (tmp_path / "own.toml").write_text(
        '[[blocks]]\nprompt = "Settle"\nduration_s = 80\nbaseline = true\n'
        '[[blocks]]\nprompt = "Read"\nduration_s = 30\nlabels = { doing = "reading", eyes = "open" }\n'
        '[[blocks]]\nprompt = "Doze"\nduration_s = 40\nlabels = { doing = "dozing" }\n'
    )
    shown = cli("guide", tmp_path / "own.toml", "--person", "ada")
    assert "[1/3] Settle" in shown.stdout
    assert "Done" in shown.stdout
    assert "    breathing" in shown.stderr
    assert "this radar is simulated" in shown.stderr
    wait_until(lambda: [round(span.end_s - span.start_s) for span in spans_in(folder)] == [30, 30, 40])
    reading, _, dozing = spans_in(folder)
    assert (reading.label, dozing.label, reading.end_s) == ("reading", "dozing", dozing.start_s)
    (hers,) = [session for session in map(read_session, folder.session_paths()) if session.person == "ada"]
    assert hers.baselines


def test_ctrl_c_stops_a_protocol_and_keeps_only_what_was_recorded(folder, subscriber, start):
    guiding = start(Background("guide", "calm-stress"))
    subscriber.wait_for("guide", lambda progress: progress["block"] == 2 and progress["block_left_s"] < 100)
    assert "calm-stress is running" in subscriber.command("label", label="calm")["error"]
    guiding.process.send_signal(signal.SIGINT)
    assert guiding.process.wait(PATIENCE_S) == 1
    assert "Stopped. Kept " in guiding.log
    subscriber.wait_for("guide", lambda progress: progress["phase"] == "stopped")
    stopped_s = subscriber.wait_for("reading", fresh=True)["t_s"]
    let_pass(subscriber, 30)
    assert spans_in(folder)[0].label == "calm"
    assert spans_in(folder)[-1].end_s <= stopped_s


def test_a_protocol_whose_terminal_has_gone_can_be_stopped(tmp_path, folder, subscriber, start):
    (tmp_path / "long.toml").write_text('[[blocks]]\nprompt = "Rest"\nduration_s = 3600\n')
    guiding = start(Background("guide", tmp_path / "long.toml"))
    subscriber.wait_for("guide", lambda progress: progress["phase"] == "running")
    guiding.kill()
    assert "guide --stop" in cli("label", "calm", status=2).stderr
    cli("guide", "--stop")
    cli("label", "calm")


def test_a_recording_is_imported_once_and_a_damaged_file_is_named(tmp_path):
    rows = "".join(f"{number / 10};{number % 7};{'rest' * (number < 300)}\n" for number in range(600))
    (tmp_path / "saved.csv").write_text("Time_s;Value;Label\n" + rows.replace(".", ","))
    arguments = (
        "import",
        tmp_path / "saved.csv",
        "--person",
        "ada",
        "--task",
        "mood",
        "--data-dir",
        tmp_path,
    )
    assert "mood: rest 0.5 min" in cli("sessions", *arguments).stdout
    assert "there already" in cli("sessions", *arguments).stderr
    (tmp_path / "sessions" / "torn.sqlite").write_bytes(b"torn")
    listed = cli("sessions", "list", "--data-dir", tmp_path)
    assert (len(listed.stdout.splitlines()), "torn.sqlite" in listed.stderr) == (1, True)
