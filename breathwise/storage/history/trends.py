"""One person's days and nights, set beside what is usual for them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from statistics import median
from typing import TypeVar

import numpy as np

from breathwise.messages.history import (
    MIN_USUAL_DAYS,
    NIGHT_FROM_HOUR,
    NIGHT_UNTIL_HOUR,
    AgainstUsual,
    DayFigures,
    HourOfDay,
    RestingDay,
    RestingRate,
    Sleep,
    Trends,
)
from breathwise.status import Activity, Status
from breathwise.storage.history.entries import Entries, Situation
from breathwise.storage.history.periods import HOUR_MS, MINUTE_MS, edges_between, local
from breathwise.storage.history.tally import ENOUGH_MS, EntryTally, Stretch, joined, stretches_of

USUAL_DAYS = 28
# Sleep is recognised only after so much even breathing, which is therefore not waking rest.
FALLING_ASLEEP_MS = 20 * MINUTE_MS
# Turning over in bed stops the measurement for about a minute, and is no interruption.
MIN_INTERRUPTION_MS = 2 * MINUTE_MS
MAX_INTERRUPTION_MS = 2 * HOUR_MS

Daily = TypeVar("Daily")
Key = TypeVar("Key")


def waking_rest(entries: Entries) -> Entries:
    is_asleep = entries.matches(_is_asleep)
    reached_ms = entries.signal_ms.cumsum()
    asleep_at_ms = np.append(reached_ms[is_asleep], np.inf)
    until_sleep_ms = asleep_at_ms[np.searchsorted(asleep_at_ms, reached_ms)] - reached_ms
    return entries[until_sleep_ms > FALLING_ASLEEP_MS].where(lambda situation: situation.is_resting)


def _is_asleep(situation: Situation) -> bool:
    return situation.activity == Activity.ASLEEP


def _is_not_sleeping_still(situation: Situation) -> bool:
    """While the radar is lost or paused, nobody knows."""
    if situation.status == Status.BREATHING:
        return not _is_asleep(situation)
    return situation.status not in (Status.PAUSED, Status.SENSOR_LOST)


@dataclass
class _Slept:
    from_ms: int
    to_ms: int
    tally: EntryTally


class TrendsBuilder:
    """Takes whole local days in their order: the span's own `dates`, those before, and the one after."""

    def __init__(self, first: date, last: date, zone: tzinfo | None) -> None:
        self._dates = [first + timedelta(days) for days in range((last - first).days + 1)]
        self._dates_before = [first - timedelta(days + 1) for days in range(USUAL_DAYS)]
        self._zone = zone
        self._hours: defaultdict[date, dict[int, EntryTally]] = defaultdict(dict)
        self._days: dict[date, EntryTally] = {}
        self._rest_by_day: dict[date, EntryTally] = {}
        self._rest_by_night: dict[date, EntryTally] = {}
        self._sleeps: list[_Slept] = []
        self._unrest: list[Stretch] = []

    def add_day(self, entries: Entries, from_ms: int, until_ms: int) -> None:
        if not entries:
            return
        day, edges_ms = (
            local(from_ms, self._zone).date(),
            edges_between(from_ms, until_ms, "hour", self._zone),
        )
        hours = [local(edge_ms, self._zone).hour for edge_ms in edges_ms[:-1]]
        self._days[day] = EntryTally.of(entries)
        for hour, part in zip(hours, entries.by_period(edges_ms), strict=True):
            _add_to(self._hours[day], hour, part)

        # Not `index`, since a change of the clocks can skip the very hour.
        morning_ms = edges_ms[bisect_left(hours, NIGHT_UNTIL_HOUR)]
        evening_ms = edges_ms[bisect_left(hours, NIGHT_FROM_HOUR)]
        resting = entries.where(lambda situation: situation.is_resting)
        _add_to(self._rest_by_day, day, waking_rest(entries).between(morning_ms, evening_ms))
        _add_to(self._rest_by_night, day, resting.between(from_ms, morning_ms))
        _add_to(self._rest_by_night, day + timedelta(1), resting.between(evening_ms, until_ms))

        self._unrest += stretches_of(entries.where(_is_not_sleeping_still))
        for asleep in entries.where(_is_asleep).unbroken():
            tally, last = EntryTally.of(asleep), self._sleeps[-1] if self._sleeps else None
            if last and asleep.start_ms - last.to_ms < MAX_INTERRUPTION_MS:
                last.to_ms, last.tally = max(last.to_ms, asleep.end_ms), EntryTally.sum([last.tally, tally])
            else:
                self._sleeps.append(_Slept(asleep.start_ms, asleep.end_ms, tally))

    def trends(self, total: EntryTally) -> Trends:
        """`total` is of the span itself, which may be a part of a day."""
        by_length = sorted(self._sleeps, key=lambda each: each.tally.time_ms())
        nights = {self._end_date(each): each.tally for each in by_length}
        own_nights = _on(self._dates, nights)
        asleep_s = {day: night.time_ms() / 1000 for day, night in nights.items()}
        levels = {day: tally.levels.median_if_enough() for day, tally in self._days.items()}
        judged = {day: tally for day, tally in self._days.items() if tally.stressed_share is not None}
        unrest = joined(self._unrest)
        return Trends(
            level=self._against_usual(total.levels.median_if_enough(), levels, median),
            stressed_share=self._against_usual(total.stressed_share, judged, _pooled_share),
            asleep_s=self._against_usual(
                median(_on(self._dates, asleep_s)) if own_nights else None, asleep_s, median
            ),
            sleeping_rate_bpm=self._rate_against_usual(nights),
            sleeps=[
                self._sleep(each, unrest) for each in self._sleeps if self._end_date(each) in self._dates
            ],
            hours=[self._hour_of_day(hour, judged) for hour in range(24)],
            days=[
                DayFigures(
                    date=day.isoformat(),
                    level=levels.get(day),
                    stressed_share=judged[day].stressed_share if day in judged else None,
                    asleep_s=asleep_s.get(day),
                )
                for day in self._dates
            ],
        )

    def resting_rate(self, *, at_night: bool) -> RestingRate:
        by_date = self._rest_by_night if at_night else self._rest_by_day
        rate = self._rate_against_usual(by_date)
        return RestingRate(
            rate_bpm=rate.value,
            resting_s=EntryTally.sum(_on(self._dates, by_date)).rates.total_ms / 1000,
            usual_bpm=rate.usual,
            usual_days=rate.usual_days,
            usual_includes_span=rate.usual_includes_span,
        )

    def resting_by_date(self) -> list[RestingDay]:
        by_day, by_night = _daily_rates(self._rest_by_day), _daily_rates(self._rest_by_night)
        return [
            RestingDay(date=day.isoformat(), day_bpm=by_day.get(day), night_bpm=by_night.get(day))
            for day in self._dates
        ]

    def _rate_against_usual(self, by_date: Mapping[date, EntryTally]) -> AgainstUsual:
        rate_bpm = EntryTally.sum(_on(self._dates, by_date)).rates.median_if_enough()
        return self._against_usual(rate_bpm, _daily_rates(by_date), median)

    def _against_usual(
        self,
        value: float | None,
        by_date: Mapping[date, Daily | None],
        combine: Callable[[list[Daily]], float | None],
    ) -> AgainstUsual:
        """A newcomer's first week or month has too few days before it, so its own days count too."""
        days, own = _on(self._dates_before, by_date), _on(self._dates, by_date)
        includes_span = len(own) > 1 and len(days) < MIN_USUAL_DAYS <= len(days) + len(own)
        if includes_span:
            days += own
        usual = combine(days) if len(days) >= MIN_USUAL_DAYS else None
        return AgainstUsual(
            value=value,
            usual=None if usual is None else round(usual, 4),
            usual_days=len(days),
            usual_includes_span=includes_span,
        )

    def _end_date(self, sleep: _Slept) -> date:
        return local(sleep.to_ms, self._zone).date()

    def _sleep(self, sleep: _Slept, unrest: list[Stretch]) -> Sleep:
        interruptions_ms = [
            each.signal_ms
            for each in unrest
            if sleep.from_ms < each.from_ms and each.to_ms < sleep.to_ms
            if each.signal_ms >= MIN_INTERRUPTION_MS
        ]
        return Sleep(
            start=local(sleep.from_ms, self._zone).isoformat(timespec="seconds"),
            end=local(sleep.to_ms, self._zone).isoformat(timespec="seconds"),
            asleep_s=sleep.tally.time_ms() / 1000,
            n_interruptions=len(interruptions_ms),
            interrupted_s=sum(interruptions_ms) / 1000,
            rate_bpm=sleep.tally.rates.median_if_enough(),
        )

    def _hour_of_day(self, hour: int, judged: Mapping[date, EntryTally]) -> HourOfDay:
        by_date = {day: self._hours[day].get(hour) for day in judged}
        own = _on(self._dates, by_date)
        before = [each for each in _on(self._dates_before, by_date) if each.quiet_ms >= ENOUGH_MS]
        return HourOfDay(
            hour=hour,
            stressed_share=_pooled_share(own),
            usual_share=_pooled_share(before) if len(before) >= MIN_USUAL_DAYS else None,
            n_days=sum(each.quiet_ms >= ENOUGH_MS for each in own),
            n_stressed_days=sum(each.stressed_ms >= ENOUGH_MS for each in own),
        )


def _add_to(tallies: dict[Key, EntryTally], key: Key, entries: Entries) -> None:
    tally = EntryTally.of(entries)
    tallies[key] = EntryTally.sum([tallies[key], tally]) if key in tallies else tally


def _on(dates: Iterable[date], by_date: Mapping[date, Daily | None]) -> list[Daily]:
    return [found for day in dates if (found := by_date.get(day)) is not None]


def _daily_rates(by_date: Mapping[date, EntryTally]) -> dict[date, float | None]:
    return {day: tally.rates.median_if_enough() for day, tally in by_date.items()}


def _pooled_share(tallies: list[EntryTally]) -> float | None:
    """Stress comes on some days and not on others, so the median day's share would be too low."""
    return EntryTally.sum(tallies).stressed_share
