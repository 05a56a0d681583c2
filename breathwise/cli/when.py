"""Times as people type them: 20m ago, 14:05, yesterday 14:05 or 2027-03-28."""

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from typing import Any

import click

from breathwise.cli.options import SECONDS_PER_UNIT

DAY_S = 86_400
SECONDS_PER_LONG_UNIT = SECONDS_PER_UNIT | {
    **dict.fromkeys(("minute", "minutes"), 60),
    **dict.fromkeys(("hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), DAY_S),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY_S),
    **dict.fromkeys(("y", "year", "years"), 365 * DAY_S),
}
DAYS_BACK = {"": 0, "today": 0, "yesterday": 1}
MAX_OFFSET_S = 50 * 365 * DAY_S

FromNow = Callable[[datetime], datetime]
"""From now to the time that was meant, which is local if it has no offset."""


class When(click.ParamType[FromNow]):
    name = "when"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> FromNow:
        try:
            return _parse(str(value).strip().lower())
        except ValueError:
            self.fail(
                f"{value!r} is no time; write it like 90m, 7d, 14:05, today or 2027-03-28 14:05", param, ctx
            )


class ExactWhen(When):
    """For commands that change data. It refuses a local time that the clocks showed twice, or skipped."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> FromNow:
        from_now = super().convert(value, param, ctx)
        moment = from_now(datetime.now().astimezone())
        first, second = sorted(moment.replace(fold=fold).astimezone() for fold in (0, 1))
        if first != second:
            self.fail(
                f"{value!r} is ambiguous, since the clocks changed in that hour; "
                f"write {first.isoformat(timespec='minutes')} or {second.isoformat(timespec='minutes')}",
                param,
                ctx,
            )
        return from_now


def _parse(text: str) -> FromNow:
    if text == "now":
        return lambda now: now
    match = re.fullmatch(r"(\+?)(\d+(?:\.\d+)?) *([a-z]+)(?: ago)?", text)
    if match and match[3] in SECONDS_PER_LONG_UNIT:
        offset = timedelta(seconds=min(float(match[2]) * SECONDS_PER_LONG_UNIT[match[3]], MAX_OFFSET_S))
        signed = offset if match[1] else -offset
        return lambda now: now + signed
    # ISO 8601 wants two digits for the hour.
    text = re.sub(r"(^| )(\d:\d\d)", r"\g<1>0\2", text)
    if text and (match := re.fullmatch(r"(today|yesterday|) *(\d\d:\d\d(?::\d\d)?)?", text)):
        days_back, time_of_day = DAYS_BACK[match[1]], time.fromisoformat(match[2] or "00:00")
        return lambda now: datetime.combine(now.date() - timedelta(days_back), time_of_day)
    moment = datetime.fromisoformat(text.upper())
    if not 1900 <= moment.year <= 9000:
        raise ValueError(text)
    return lambda _: moment
