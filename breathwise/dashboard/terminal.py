"""Readings as lines of text, for `watch` and the demo."""

from datetime import datetime

from breathwise.messages.reports import Reading, TaskPrediction
from breathwise.status import Activity, Status
from breathwise.terminal_text import printable

STATUS_WORDS: dict[str, str] = {status: status.words for status in Status}
STATUS_WIDTH = max(map(len, STATUS_WORDS.values()))
UNKNOWN_TIME = "--:--:--"


def reading_line(reading: Reading) -> str:
    """One line that is safe to print, whatever the names in it."""
    rate = "-" if reading.rate_bpm is None else f"{reading.rate_bpm:.1f}"
    quality = "-" if reading.quality is None else f"{reading.quality:.2f}"
    level = "-" if reading.level is None else reading.level
    columns = [
        _local_time(reading.time),
        f"{reading.device or '-'}{f' ({reading.person})' if reading.person else ''}",
        _doing(reading).ljust(STATUS_WIDTH),
        f"{rate:>4}/min",
        f"quality {quality:>4}",
        f"level {level:>3}",
    ]
    for task, prediction in reading.predictions.items():
        # Any other status or activity is itself the reason why a task has no answer.
        if _doing(reading) == Status.BREATHING.words or prediction.steady or prediction.label:
            columns.append(describe_prediction(task, prediction))
    return printable("  ".join(columns))


def _doing(reading: Reading) -> str:
    """Talking, sleep or an exercise says more than the status does."""
    if reading.activity and reading.activity != Activity.QUIET:
        return reading.activity
    return STATUS_WORDS.get(reading.status, reading.status)


def describe_prediction(task: str, prediction: TaskPrediction) -> str:
    """The steady state, and then this reading's own answer where that differs."""
    name = f"{task} (simulated model)" if prediction.trained_on == "simulated" else task
    if prediction.steady == prediction.label:
        return f"{name}: {_own_answer(prediction)}"
    return f"{name}: {prediction.steady or 'unknown'} (this reading: {_own_answer(prediction)})"


def _own_answer(prediction: TaskPrediction) -> str:
    if prediction.label is None:
        return f"unknown, {prediction.reason or 'no reason given'}"
    confidence = "" if prediction.confidence is None else f" {prediction.confidence:.0%}"
    decider = "the assistant" if prediction.decided_by == "assistant" else f"rule: {prediction.rule}"
    return f"{prediction.label}{confidence} by {decider}"


def _local_time(utc_text: str | None) -> str:
    try:
        return f"{datetime.fromisoformat(utc_text or '').astimezone():%H:%M:%S}"
    except (ValueError, OverflowError):
        return UNKNOWN_TIME
