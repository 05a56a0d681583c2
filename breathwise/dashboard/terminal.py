"""Following a broker's readings and putting each in a line of text, for `watch` and the demo."""

import logging
from collections.abc import Iterator
from datetime import datetime

from breathwise.messages.broker import BrokerSettings
from breathwise.messages.connection import Connected, Disconnected
from breathwise.messages.remote import Heard, Remote, parse_report
from breathwise.messages.reports import Reading, TaskPrediction
from breathwise.messages.topics import OFFLINE, ONLINE
from breathwise.status import Activity, Status
from breathwise.wording import printable

STATUS_WORDS: dict[str, str] = {status: status.words for status in Status}
STATUS_WIDTH = max(map(len, STATUS_WORDS.values()))
UNKNOWN_TIME = "--:--:--"


log = logging.getLogger(__name__)


def follow_readings(settings: BrokerSettings, device: str | None) -> Iterator[Reading]:
    """Yield each new reading of one device or of all. Outages are logged, and outlasted."""
    is_connected = False
    with Remote(settings, ["state"], device=device) as remote:
        remote.require_hearing("state", "availability")
        for event in remote.events():
            match event:
                case Connected():
                    is_connected = True
                    log.info("connected to %s; waiting for readings", settings.broker)
                case Disconnected(reason) if is_connected:
                    is_connected = False
                    log.warning("%s; trying again", reason)
                case Heard(name, "availability", payload) if payload in (ONLINE, OFFLINE):
                    log.info("%s is %s", printable(name), payload.decode())
                # A retained reading may be of any age.
                case Heard(_, "state", payload, False) if reading := parse_report(Reading, payload):
                    yield reading


def reading_line(reading: Reading) -> str:
    """Describe a reading in one line that is safe to print, whatever the names in it."""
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
    """Describe the steady state, and then this reading's own answer where that differs."""
    name = f"{task} (simulated model)" if prediction.trained_on == "simulated" else task
    if prediction.steady == prediction.label:
        return f"{name}: {_own_answer(prediction)}"
    return f"{name}: {prediction.steady or 'unknown'} (this reading: {_own_answer(prediction)})"


def _own_answer(prediction: TaskPrediction) -> str:
    if prediction.label is None:
        return f"unknown, {(prediction.reason or 'no reason given').replace('_', ' ')}"
    confidence = "" if prediction.confidence is None else f" {prediction.confidence:.0%}"
    decider = "the assistant" if prediction.decided_by == "assistant" else f"rule: {prediction.rule}"
    return f"{prediction.label}{confidence} by {decider}"


def _local_time(utc_text: str | None) -> str:
    try:
        return f"{datetime.fromisoformat(utc_text or '').astimezone():%H:%M:%S}"
    except (ValueError, OverflowError):
        return UNKNOWN_TIME
