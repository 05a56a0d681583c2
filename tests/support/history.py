"""Made-up readings, and a history that takes them as the daemon's does."""

from contextlib import contextmanager
from datetime import datetime

from breathwise.messages.history import AskHistory
from breathwise.messages.part import utc_text
from breathwise.messages.reports import Reading, TaskPrediction
from breathwise.storage.folder import DataFolder
from breathwise.storage.history.collector import EntryCollector
from breathwise.storage.history.store import HistoryStore, read_history

BLANK = Reading(
    device="desk", run="run", seq=1, time=None, clock_synced=True, t_s=0, person=None, baseline="ready",
    status="breathing", rate_bpm=None, quality=None, features={}, module=None, predictions={},
)  # fmt: skip


def unix_s(text):
    return datetime.fromisoformat(text).timestamp()


def prediction(steady, rule=None):
    return TaskPrediction(
        label=steady, steady=steady, reason=None, confidence=None, decided_by=rule and "rules", rule_id=None,
        rule=rule, model="m", trained_on="recorded",
    )  # fmt: skip


def reading(time_s=0, status="breathing", rate_bpm=15.0, steady=None, **fields):
    return BLANK.model_copy(
        update={
            "time": utc_text(time_s),
            "status": status,
            "rate_bpm": rate_bpm if status == "breathing" else None,
            "predictions": {"arousal": prediction(steady)},
            **fields,
        }
    )


@contextmanager
def refusing_history(folder):
    """Meanwhile SQLite fails each use of the history, as it does when the disk is full."""
    folder.database.change("ALTER TABLE history RENAME TO hidden")
    yield
    folder.database.change("ALTER TABLE hidden RENAME TO history")


class Rememberer:
    """One run of a daemon. `time_s` is its wall clock."""

    def __init__(self, root, start, step_s=30, max_mb=200):
        self.folder = DataFolder(root)
        self.folder.create()
        self.store, self.collector = HistoryStore(self.folder, max_mb), EntryCollector(step_s)
        self.step_s = step_s
        # A reading is timed at its end, so this puts the first into the minute of `start`.
        self.time_s = self.boot_time_s = unix_s(start) - 0.001

    def live(self, minutes, *, saves=True, **fields):
        for _ in range(round(minutes * 60 / self.step_s)):
            self.take(**fields)
        if saves:
            self.save()

    def take(self, **fields):
        self.time_s += self.step_s
        self.collector.add(reading(self.time_s, **fields), self.boot_time_s)

    def save(self):
        self.store.save(self.collector.take_updates())

    def set_clock(self, by_s):
        self.time_s += by_s
        self.boot_time_s += by_s

    def ask(self, **fields):
        return read_history(self.folder, AskHistory.new(**{"zone": "UTC", **fields}), self.time_s)
