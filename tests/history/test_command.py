"""`breathwise history` on a folder."""

import csv
import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from breathwise.cli import main
from breathwise.storage.folder import DataFolder
from tests.support.history import Rememberer


def history(folder, *flags, status=0):
    result = CliRunner().invoke(main, ["history", "--data-dir", str(folder), *flags], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(folder, *flags):
    return [json.loads(line) for line in history(folder, "--json", *flags).stdout.splitlines()]


def csv_rows(folder, *flags):
    return list(csv.DictReader(history(folder, "--csv", *flags).stdout.splitlines()))


@pytest.fixture
def berlin(tmp_path, monkeypatch):
    """The night in which the clocks went back, on a device in Berlin."""
    device = Rememberer(tmp_path, "2025-10-26T00:00Z")
    device.live(60, person="=ada", rate_bpm=12, steady="calm")
    device.live(30, person="ben", status="moving")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield tmp_path
    time.tzset()


def test_the_table_tells_an_hour_from_its_repeat(berlin):
    table = history(berlin, "--since", "2025-10-26", "--until", "2025-10-27").stdout
    assert table.splitlines()[-3:] == [
        "start                       person  measured  breaths/min  calm  moving  device off",
        "Sun 2025-10-26 02:00 +0200  =ada         1 h         12.0   1 h       -           -",
        "Sun 2025-10-26 02:00 +0100  ben            -            -     -  30 min      30 min",
    ]


def test_json_and_csv_hold_the_same_rows(berlin):
    ada, ben = rows(berlin, "--since", "2025-01-01")
    assert (ada["start"], ada["end"]) == ("2025-10-26T00:00:00+02:00", "2025-10-27T00:00:00+01:00")
    assert (ada["measured_s"], ada["rate_bpm"], ada["states"]) == (3600, 12, {"arousal": {"calm": 3600}})
    assert rows(berlin, "--since", "2025-01-01", "--person", "BEN") == [ben]
    first, second = csv_rows(berlin, "--since", "2025-01-01", "--until", "2025-10-27")
    assert (first["person"], first["arousal:calm_s"], second["moving_s"]) == ("'=ada", "3600.0", "1800.0")


def test_the_csv_has_the_periods_without_readings_too(berlin):
    bens = csv_rows(berlin, "--since", "2025-10-26", "--until", "2025-10-27", "--person", "ben")
    assert sum(float(row["off_s"]) for row in bens) == pytest.approx(21.5 * 3600, abs=1)
    assert (
        "device off (21 h 30 min)" in history(berlin, "--since", "2025-10-26", "--until", "2025-10-27").stdout
    )


@pytest.mark.parametrize(("by", "days"), [("minute", 3), ("hour", 130), ("day", 130)])
def test_a_long_span_counts_each_minute_once(tmp_path, by, days):
    start = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(days=days)
    for part in range(1, 6):
        Rememberer(tmp_path, start.isoformat()).live(20)
        start += (
            timedelta(days=1 if by == "minute" else 60, minutes=-10) if part in (1, 3) else timedelta(hours=1)
        )
    assert sum(row["measured_s"] for row in rows(tmp_path, "--since", "99y", "--by", by)) == 5 * 1200
    assert rows(tmp_path, "--since", "90 min") == []


def test_an_empty_answer_says_why(berlin):
    assert "knows ben, =ada" in history(berlin, "--person", "cleo").stderr
    assert "begins on 2025-10-26" in history(berlin).stderr
    (path := DataFolder(berlin).database.path).unlink()
    assert "No history yet" in history(berlin).stderr
    assert not path.exists()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--since", "7"], "write it like"),
        (["--since", "today", "--until", "yesterday"], "--since must lie before"),
        (["--zone", "Berlin"], "like Europe/Berlin"),
        (["--json", "--csv"], "not both"),
        (["--broker", "mqtt://127.0.0.1:1"], "leave out --broker"),
    ],
)
def test_bad_flags_are_refused(berlin, flags, complaint):
    assert complaint in history(berlin, *flags, status=2).stderr


def test_what_is_no_history_is_refused(berlin):
    assert "no data folder" in history(berlin / "elsewhere", status=2).stderr
