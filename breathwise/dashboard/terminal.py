"""Readings as lines of text, for `watch` and the demo."""

from datetime import datetime

from breathwise.messages.reports import STATUSES, Reading, TaskPrediction
from breathwise.terminal_text import printable

STATUS_WIDTH = max(map(len, STATUSES))
UNKNOWN_TIME = "--:--:--"


def reading_line(reading: Reading) -> str:
    """One line that is safe to print, whatever the names in it."""
    rate = "-" if reading.rate_bpm is None else f"{reading.rate_bpm:.1f}"
    quality = "-" if reading.quality is None else f"{reading.quality:.2f}"
    columns = [
        _local_time(reading.time),
        f"{reading.device or '-'}{f' ({reading.person})' if reading.person else ''}",
        reading.status.replace("_", " ").ljust(STATUS_WIDTH),
        f"{rate:>4}/min",
        f"quality {quality:>4}",
    ]
    # Any other status is itself the reason why no task has an answer.
    if reading.status == "breathing":
        columns += [describe_prediction(task, prediction) for task, prediction in reading.predictions.items()]
    return printable("  ".join(columns))


def describe_prediction(task: str, prediction: TaskPrediction) -> str:
    name = f"{task} (simulated model)" if prediction.trained_on == "simulated" else task
    if prediction.label is None:
        return f"{name}: unknown, {(prediction.reason or 'no reason given').replace('_', ' ')}"
    confidence = "" if prediction.confidence is None else f" {prediction.confidence:.0%}"
    decider = "the assistant" if prediction.decided_by == "assistant" else f"rule: {prediction.rule}"
    return f"{name}: {prediction.label}{confidence} by {decider}"


def _local_time(utc_text: str | None) -> str:
    try:
        return f"{datetime.fromisoformat(utc_text or '').astimezone():%H:%M:%S}"
    except (ValueError, OverflowError):
        return UNKNOWN_TIME
