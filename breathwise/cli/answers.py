"""Words what a device says that it has done."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from breathwise.wording import printable


def result_text(result: Mapping[str, Any] | None) -> str:
    """The device's summary, with the span that it covers or the time of the change that it names."""
    if result is None:
        return "Done."
    change = result.get("change") or {}
    spanned = result if result.get("to_time") else change
    when = ""
    if spanned.get("to_time"):
        when = f" [{span_text(spanned['from_time'], spanned['to_time'])}]"
    elif change:
        when = f" [{datetime.fromisoformat(change['time']).astimezone():%Y-%m-%d %H:%M:%S}]"
    return printable(result["summary"] + when)


def span_text(from_time: str, to_time: str | None) -> str:
    """In this computer's time zone."""
    start = datetime.fromisoformat(from_time).astimezone()
    if to_time is None:
        return f"{start:%Y-%m-%d %H:%M:%S} to now"
    end = datetime.fromisoformat(to_time).astimezone()
    return f"{start:%Y-%m-%d %H:%M:%S} to {end:{'' if end.date() == start.date() else '%Y-%m-%d '}%H:%M:%S}"
