"""The `history` command and its result. Times are ISO 8601, with the offset that the zone had then."""

import csv
from collections.abc import Sequence
from datetime import datetime
from io import StringIO
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, StringConstraints, model_validator

from breathwise.messages.commands import Command
from breathwise.messages.names import Name
from breathwise.messages.part import Part, Report
from breathwise.spreadsheet import as_text
from breathwise.status import Activity, Status

Period = Literal["minute", "5min", "15min", "30min", "hour", "day"]

MAX_PERIODS = 1600
MAX_DAYS = 62
NIGHT_FROM_HOUR = 22
NIGHT_UNTIL_HOUR = 7
MIN_USUAL_DAYS = 3
MAX_EPISODES = 300

STATUS_FIELDS = {status: f"{status}_s" for status in Status} | {Status.BREATHING: "measured_s"}
GAP_WORDS = {
    **{field: status.words for status, field in STATUS_FIELDS.items() if status != Status.BREATHING},
    "others_s": "someone else",
    "off_s": "device off",
}


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError("is no time zone known here; write it like Europe/Berlin") from error
    return name


def _plausible(time: datetime) -> datetime:
    if not 1900 <= time.year <= 9000:
        raise ValueError("must lie between the years 1900 and 9000")
    return time


Zone = Annotated[str, StringConstraints(max_length=64), AfterValidator(_known_zone)]
Time = Annotated[datetime, AfterValidator(_plausible)]


class AskHistory(Command):
    """What the device remembers of at most 62 days and 1,600 periods. The span grows to whole periods."""

    name = "history"
    is_question = True
    since: Time | None = None
    """A time or date; local if it has no offset. Null is 24 hours before `until`."""
    until: Time | None = None
    """Null is now."""
    by: Period = "hour"
    person: Name | None = None
    unnamed: bool = False
    """The time in which no person was chosen. Without this or `person`, everyone's rows are sent."""
    zone: Zone | None = None
    """An IANA name. Null is the device's own zone."""

    @model_validator(mode="after")
    def _names_one_person(self) -> Self:
        if self.unnamed and self.person is not None:
            raise ValueError("give person or unnamed, not both")
        return self


class HistoryRow(Part):
    """One person in one period. A reading counts for `step_s` seconds, in the minute of its `time`."""

    start: str
    end: str
    person: str | None
    measured_s: float
    """With the status `breathing`."""
    warming_up_s: float
    moving_s: float
    no_signal_s: float
    sensor_lost_s: float
    paused_s: float
    others_s: float
    """Another person was chosen."""
    off_s: float
    """Nothing is kept: the device or its history was off, or the person has been deleted."""
    rate_bpm: float | None
    """The median."""
    rate_low_bpm: float | None
    """A tenth of the readings were lower."""
    rate_high_bpm: float | None
    """A tenth of the readings were higher."""
    states: dict[str, dict[str, float]]
    """Seconds by task and steady label."""
    clock_synced: bool
    """False if some of it was timed by a clock that was never confirmed."""
    level: float | None
    """The median, with the same spread as the rate's."""
    level_low: float | None
    level_high: float | None
    activities: dict[str, float]
    """Seconds by activity."""

    @property
    def has_readings(self) -> bool:
        return any(getattr(self, field) for field in STATUS_FIELDS.values())


class Episode(Part):
    """An unbroken stretch of one steady state, cut to the span that was asked for."""

    task: str
    label: str
    start: str
    end: str
    duration_s: float


class AgainstUsual(Part):
    """A figure of the span, and the same of this person's 28 days before it."""

    value: float | None
    """Null with less than five minutes to go by."""
    usual: float | None
    """Null with fewer than 3 days."""
    usual_days: int
    usual_includes_span: bool
    """Too few days came before a span of several, so its own count too."""


class RestingRate(Part):
    """The median rate once breathing has gone on for two minutes with no movement, talk or gap."""

    rate_bpm: float | None
    """Null with less than five minutes of it."""
    resting_s: float
    usual_bpm: float | None
    """The median of this person's daily figures, as in `AgainstUsual`."""
    usual_days: int
    usual_includes_span: bool


class RestingDay(Part):
    date: str
    day_bpm: float | None
    night_bpm: float | None


class Sleep(Part):
    """Sleep by the look of the breathing, across midnight and across breaks of under two hours."""

    start: str
    end: str
    asleep_s: float
    n_interruptions: int
    """Times of two minutes or more, within it, spent awake, moving or away."""
    interrupted_s: float
    rate_bpm: float | None


class HourOfDay(Part):
    """One hour of the clock, over all days of the span."""

    hour: int
    stressed_share: float | None
    usual_share: float | None
    n_days: int
    """Those with five minutes of quiet waking time in this hour."""
    n_stressed_days: int
    """Those with five minutes of stress in it."""


class DayFigures(Part):
    date: str
    level: float | None
    stressed_share: float | None
    asleep_s: float | None
    """Of that date's night, which is the longest sleep that ended on it."""


class Trends(Part):
    """A span beside the person's usual."""

    level: AgainstUsual
    stressed_share: AgainstUsual
    """Of quiet waking time, from 0 to 1."""
    asleep_s: AgainstUsual
    """Of the median night."""
    sleeping_rate_bpm: AgainstUsual
    sleeps: list[Sleep]
    """Those that ended on a date that the span touches."""
    hours: list[HourOfDay]
    days: list[DayFigures]


class SummaryFigure(Part):
    name: str
    value: str
    unit: str = ""
    note: str
    state: tuple[str, str] | None = None
    """The task and label, if it is about one."""


class FigureGroup(Part):
    title: str
    figures: list[SummaryFigure]


class SummaryWords(Part):
    """A summary for people to read. The wording may change with any release."""

    headline: str
    detail: str
    figures: list[SummaryFigure]
    sleep: list[FigureGroup]
    notes: list[str]


class HistorySummary(Part):
    """One person's whole span."""

    total: HistoryRow
    episodes: list[Episode]
    """The longest first, and at most 300 of each task and label."""
    n_episodes_left_out: int
    resting_day: RestingRate
    """While awake, from 07:00 to 22:00 of each date that the span touches."""
    resting_night: RestingRate
    """Awake or asleep, from 22:00 to 07:00, of the nights that end on those dates."""
    resting_by_date: list[RestingDay]
    trends: Trends


class History(Part):
    since: str
    until: str
    by: Period
    zone: str | None
    """The IANA name; null if the device's zone has none."""
    now: str
    first: str | None
    """The oldest time that is kept, of anyone. The time before it does not count as off."""
    people: list[str | None]
    """All who have any history, the most recent first. Null is the time in which no person was chosen."""
    rows: list[HistoryRow]
    """In order of time. For one person, every period that has begun; for everyone, those with readings."""
    summary: HistorySummary | None
    """Null for everyone."""
    words: SummaryWords | None
    """The summary as the page and the command show it."""


class PersonToday(Part):
    person: str | None
    measured_s: float
    states: dict[str, dict[str, float]]
    resting_rate_bpm: float | None
    """While awake, over the last 24 hours, so that midnight leaves no hole."""
    activities: dict[str, float]
    level: float | None
    stressed_share: float | None


class Today(Report):
    """Sent on `today` every five minutes while history is on: the local day so far."""

    device: str
    time: str
    date: str
    since: str
    """When the day began."""
    people: list[PersonToday]


def history_csv(rows: Sequence[HistoryRow]) -> str:
    """A column for each plain field, for each state that occurs (`task:label_s`) and for each activity."""
    states = sorted({(task, label) for row in rows for task in row.states for label in row.states[task]})
    levels = ["level", "level_low", "level_high"]
    fields = [field for field in HistoryRow.model_fields if field not in ("states", "activities", *levels)]
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    state_titles = [as_text(f"{task}:{label}_s") for task, label in states]
    writer.writerow([*fields, *state_titles, *levels, *(f"{activity}_s" for activity in Activity)])
    for row in rows:
        cells = row.model_dump() | {"person": as_text(row.person)}
        writer.writerow(
            [
                *(cells[field] for field in fields),
                *(row.states.get(task, {}).get(label, 0.0) for task, label in states),
                *(cells[field] for field in levels),
                *(row.activities.get(activity, 0.0) for activity in Activity),
            ]
        )
    return text.getvalue()
