"""Words what a device says that it has done."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from breathwise.terminal_text import printable


def result_text(result: Mapping[str, Any] | None) -> str:
    if result is None:
        return "Done."
    span = span_text(result["from_time"], result["to_time"]) if result.get("to_time") else ""
    return printable(f"{result['summary']} {span and f'[{span}]'}".rstrip())


def span_text(from_time: str, to_time: str | None) -> str:
    """In this computer's time zone."""
    start = datetime.fromisoformat(from_time).astimezone()
    if to_time is None:
        return f"{start:%Y-%m-%d %H:%M:%S} to now"
    end = datetime.fromisoformat(to_time).astimezone()
    return f"{start:%Y-%m-%d %H:%M:%S} to {end:{'' if end.date() == start.date() else '%Y-%m-%d '}%H:%M:%S}"
