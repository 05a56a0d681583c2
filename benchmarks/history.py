"""What the history costs: its size, the device's time to answer, and the time in which the page opens.

A day of readings is made from real recordings of people, played in turn, so that someone breathes all day and
night: the largest case. Longer histories repeat that day; each row is packed by itself, so repeating saves
nothing.
"""

import shutil
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.common import cpu_seconds, data_folder, print_table, resumable
from benchmarks.procfs import cpu_s
from breathwise.features.settings import FeatureSettings
from breathwise.messages.history import AskHistory
from breathwise.messages.part import utc_text
from breathwise.models import load_model
from breathwise.readings.maker import replay_readings
from breathwise.sensor.recording import read_recordings
from breathwise.storage.folder import DataFolder
from breathwise.storage.history.collector import EntryCollector
from breathwise.storage.history.store import HistoryStore, read_history
from tests.dashboard.chain import Chain
from tests.dashboard.conftest import OFFLINE_FLAGS

DAY_S = 86_400
RECORDINGS = ("days/desk-?.csv", "days/night-a.csv", "people/wesad-*.csv", "labelled/drive-?.csv")
PERSON = "ada"
VIEWS = (("day", 1, "5min"), ("week", 7, "30min"), ("month", 31, "hour"))
N_TRIES = 7
STEP_BACK = """async () => {
    const title = document.getElementById("history-title");
    const changed = new Promise((done) => new MutationObserver(done).observe(title, { childList: true }));
    const started = performance.now();
    document.getElementById("history-earlier").click();
    await changed;
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return performance.now() - started;
}"""


@resumable.cache
def real_readings():
    model = load_model("starter")
    paths = [path for pattern in RECORDINGS for path in sorted(data_folder().glob(pattern))]
    return [
        reading
        for path in paths
        for recording in read_recordings(path)
        for reading in replay_readings(recording, FeatureSettings(), {model.manifest.task: model})
    ]


def write_history(folder, readings, n_days, until_s):
    folder.create()
    step_s = FeatureSettings().step_s
    collector = EntryCollector(step_s)
    for index, reading in enumerate(islice(cycle(readings), round(DAY_S / step_s))):
        # A live reading's time wavers by a few milliseconds, which costs room.
        time_s = until_s - DAY_S + index * step_s + (index * index % 7) / 1000
        collector.add(
            reading.model_copy(update={"time": utc_text(time_s), "clock_synced": True, "person": PERSON}), 0
        )
    HistoryStore(folder, max_mb=1000).save(collector.take_updates())
    day = folder.database.rows("SELECT start_ms, end_ms, person_id, person, clock, packed FROM history")
    folder.database.change("DELETE FROM history")
    shifts_ms = [back * DAY_S * 1000 for back in reversed(range(n_days))]
    rows = [(start - shift, end - shift, *rest) for shift in shifts_ms for start, end, *rest in day]
    insert = (
        "INSERT INTO history (start_ms, end_ms, person_id, person, clock, packed) VALUES (?, ?, ?, ?, ?, ?)"
    )
    folder.database.write(lambda connection: connection.executemany(insert, rows))


def answer_ms(folder, now_s, n_days, by):
    """CPU time from the question to the bytes of its answer, at best."""
    question = AskHistory.new(
        since=utc_text(now_s - n_days * DAY_S), by=by, person=PERSON, zone="Europe/Berlin"
    )
    tries_s = [
        cpu_seconds(lambda: read_history(folder, question, now_s).model_dump_json()) for _ in range(N_TRIES)
    ]
    return 1000 * min(tries_s)


def opening_ms(page, chain, period):
    """From a click to the drawn frame: median wall time, and CPU time of daemon, server and page."""
    tools = page.context.new_cdp_session(page)

    def spent_ms():
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        return 1000 * (
            cpu_s(chain.daemon.process.pid) + cpu_s(chain.dashboard.process.pid) + metrics["ThreadTime"]
        )

    start = datetime.now(UTC).date() - timedelta(2)
    page.goto(f"{chain.dashboard.url}?view=history&person={PERSON}&period={period}&at={start}")
    page.wait_for_selector("#history-timeline .signal")
    tools.send("Performance.enable")
    walls_ms, cpus_ms = [], []
    for _ in range(N_TRIES):
        before_ms = spent_ms()
        walls_ms.append(page.evaluate(STEP_BACK))
        cpus_ms.append(spent_ms() - before_ms)
    return median(walls_ms), median(cpus_ms)


def measure(root, page, readings, n_days):
    now_s = time.time() // DAY_S * DAY_S
    with Chain(root, speed=1) as chain:
        folder = DataFolder(chain.data)
        write_history(folder, readings, n_days, now_s)
        figures = {"Size, MB": folder.database.path.stat().st_size / 1e6}
        for name, days, by in VIEWS:
            figures[f"The device's answer for a {name}, CPU ms"] = answer_ms(folder, now_s, days, by)
        (root / "settings.toml").write_text("history_max_mb = 1000\n")
        chain.plug_in_radar()
        chain.start_broker_and_dashboard()
        chain.start_daemon("--config", root / "settings.toml")
        for name, _, _ in VIEWS:
            wall_ms, cpu_ms = opening_ms(page, chain, name)
            figures |= {f"The page opens a {name}, ms": wall_ms, f"The page opens a {name}, CPU ms": cpu_ms}
    return figures


def main():
    readings, columns = real_readings(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(120_000)
        for n_days in (365, 3650):
            with tempfile.TemporaryDirectory() as root:
                columns.append(measure(Path(root), page, readings, n_days))
    rows = [(title, *(f"{column[title]:.0f}" for column in columns)) for title in columns[0]]
    print_table(["", "One year kept", "Ten years kept"], rows)


if __name__ == "__main__":
    main()
