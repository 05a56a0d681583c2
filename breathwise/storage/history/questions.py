"""Answers from the history: any span that is asked for, and the day so far."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from itertools import pairwise
from zoneinfo import ZoneInfo

from breathwise.errors import InputError
from breathwise.messages.history import (
    MAX_DAYS,
    MAX_EPISODES,
    MAX_PERIODS,
    STATUS_FIELDS,
    AskHistory,
    Episode,
    History,
    HistoryRow,
    HistorySummary,
    PersonToday,
    Today,
)
from breathwise.messages.names import is_same_person, person_key
from breathwise.messages.part import utc_text
from breathwise.storage.history import table
from breathwise.storage.history.entries import CONFIRMED, Entries
from breathwise.storage.history.periods import DAY_MS, MINUTE_MS, edges_between, local, local_zone_name, to_ms
from breathwise.storage.history.table import HistoryReader
from breathwise.storage.history.tally import EntryTally, Stretch, joined, stretches_of
from breathwise.storage.history.trends import USUAL_DAYS, TrendsBuilder, waking_rest
from breathwise.storage.history.words import summary_in_words

# A running daemon's newest reading may be a step old, and its newest minute unsaved.
UNSAVED_MS = 2 * MINUTE_MS
SPREAD = (0.5, 0.1, 0.9)


def answer(reader: HistoryReader, question: AskHistory, now_s: float) -> History:
    now_ms = round(now_s * 1000)
    zone = None if question.zone is None else ZoneInfo(question.zone)
    span = _AskedSpan(reader, _edges(question, now_ms, zone), now_ms, zone)
    summary = None
    if question.person is None and not question.unnamed:
        columns = [
            span.rows(person) for person in sorted(span.present, key=lambda name: person_key(name or ""))
        ]
        rows = [row for period in zip(*columns, strict=True) for row in period if row.has_readings]
    else:
        spellings = (name for name in span.people if is_same_person(name, question.person))
        rows, summary = span.rows_and_summary(next(spellings, question.person))
        starts_ms = span.edges_ms[:-1]
        rows = [
            row for row, at_ms in zip(rows, starts_ms, strict=True) if at_ms <= now_ms or row.has_readings
        ]
    return History(
        since=span.iso(span.edges_ms[0]),
        until=span.iso(span.edges_ms[-1]),
        by=question.by,
        zone=question.zone or local_zone_name(),
        now=span.iso(now_ms),
        first=None if span.first_ms is None else span.iso(span.first_ms),
        people=span.people,
        rows=rows,
        summary=summary,
        words=summary and summary_in_words(summary),
    )


def today(reader: HistoryReader, device: str, now_s: float) -> Today:
    now_ms = round(now_s * 1000)
    start_ms, end_ms = edges_between(now_ms, now_ms + 1, "day", None)
    people = []
    for person in table.people(reader.connection):
        entries = reader.entries(person, min(start_ms, now_ms - DAY_MS), end_ms)
        tally = EntryTally.of(entries.between(start_ms, end_ms))
        figures = _figures(tally)
        people.append(
            PersonToday.model_validate(
                {
                    **figures,
                    "person": person,
                    "stressed_share": tally.stressed_share,
                    "resting_rate_bpm": EntryTally.of(waking_rest(entries)).rates.median_if_enough(),
                }
            )
        )
    start = local(start_ms, None)
    return Today(
        device=device,
        time=utc_text(now_s),
        date=start.date().isoformat(),
        since=start.isoformat(),
        people=people,
    )


def _edges(question: AskHistory, now_ms: int, zone: tzinfo | None) -> list[int]:
    until_ms = now_ms + 1 if question.until is None else to_ms(question.until, zone)
    since_ms = until_ms - DAY_MS if question.since is None else to_ms(question.since, zone)
    if since_ms >= until_ms:
        raise InputError("since must lie before until, which is now unless it is given")
    if until_ms - since_ms > MAX_DAYS * DAY_MS + DAY_MS // 2:
        raise InputError(f"that is more than {MAX_DAYS} days; ask for it in parts")
    edges_ms = edges_between(since_ms, until_ms, question.by, zone)
    if len(edges_ms) - 1 > MAX_PERIODS:
        raise InputError(f"that is more than {MAX_PERIODS} periods; ask for longer ones, or in parts")
    return edges_ms


class _AskedSpan:
    """The periods of one question. Entries are read a local day at a time, which bounds their memory."""

    def __init__(self, reader: HistoryReader, edges_ms: list[int], now_ms: int, zone: tzinfo | None) -> None:
        self._reader, self.edges_ms, self._zone = reader, edges_ms, zone
        self.people, self.first_ms = table.people(reader.connection), table.first_ms(reader.connection)
        found = {person: self._records(person, edges_ms[0], edges_ms[-1]) for person in self.people}
        self.present = {person: records for person, records in found.items() if records}
        self._anyone_ms = self._covered_ms(
            (each.start_ms, each.end_ms) for records in self.present.values() for each in records
        )
        kept_since_ms = now_ms if self.first_ms is None else self.first_ms
        self._known_ms = self._covered_ms([(kept_since_ms, self._known_until_ms(now_ms))])

    def iso(self, time_ms: int, timespec: str = "seconds") -> str:
        return local(time_ms, self._zone).isoformat(timespec=timespec)

    def rows(self, person: str | None) -> list[HistoryRow]:
        days_ms = edges_between(self.edges_ms[0], self.edges_ms[-1], "day", self._zone)
        tallies = [
            tally
            for day_ms in pairwise(days_ms)
            for tally in self._tallies(self._reader.entries(person, *day_ms), *day_ms)
        ]
        return self._rows(person, tallies)

    def rows_and_summary(self, person: str | None) -> tuple[list[HistoryRow], HistorySummary]:
        from_ms, until_ms, zone = self.edges_ms[0], self.edges_ms[-1], self._zone
        builder = TrendsBuilder(local(from_ms, zone).date(), local(until_ms - 1, zone).date(), zone)
        tallies: list[EntryTally] = []
        by_state: defaultdict[tuple[str, str], list[Stretch]] = defaultdict(list)
        # A night reaches into the day before its own, and only the day after tells whether it has ended.
        days_ms = edges_between(from_ms - (USUAL_DAYS + 1) * DAY_MS, until_ms + DAY_MS, "day", zone)
        for day_ms in pairwise(days_ms):
            entries = self._reader.entries(person, *day_ms)
            builder.add_day(entries, *day_ms)
            if day_ms[1] > from_ms:
                tallies += self._tallies(entries, *day_ms)
                for state, stretches in _state_stretches(entries.between(from_ms, until_ms)).items():
                    by_state[state] += stretches

        rows, whole = self._rows(person, tallies), EntryTally.sum(tallies)
        episodes, n_left_out = self._episodes(by_state)
        summary = HistorySummary(
            total=self._row(
                person,
                whole,
                (from_ms, until_ms),
                others_s=round(sum(row.others_s for row in rows), 3),
                off_s=round(sum(row.off_s for row in rows), 3),
                clock_synced=all(row.clock_synced for row in rows),
            ),
            episodes=episodes,
            n_episodes_left_out=n_left_out,
            resting_day=builder.resting_rate(at_night=False),
            resting_night=builder.resting_rate(at_night=True),
            resting_by_date=builder.resting_by_date(),
            trends=builder.trends(whole),
        )
        return rows, summary

    def _records(self, person: str | None, from_ms: int, until_ms: int) -> list[table.HistoryRecord]:
        return table.records(self._reader.connection, person, from_ms, until_ms)

    def _known_until_ms(self, now_ms: int) -> int:
        """Now, unless readings came so lately that the daemon may well be running."""
        recent = (self._records(person, now_ms - UNSAVED_MS, now_ms + 1) for person in self.people)
        return max((each.end_ms for records in recent for each in records), default=now_ms)

    def _tallies(self, entries: Entries, day_from_ms: int, day_until_ms: int) -> list[EntryTally]:
        edges_ms = [edge_ms for edge_ms in self.edges_ms if day_from_ms <= edge_ms <= day_until_ms]
        return [EntryTally.of(part) for part in entries.by_period(edges_ms)]

    def _rows(self, person: str | None, tallies: list[EntryTally]) -> list[HistoryRow]:
        records = self.present.get(person, [])
        theirs_ms = self._covered_ms((each.start_ms, each.end_ms) for each in records)
        unconfirmed_ms = self._covered_ms(
            (each.start_ms, each.end_ms) for each in records if each.clock != CONFIRMED
        )
        return [
            self._row(
                person,
                tallies[index],
                bounds_ms,
                others_s=(self._anyone_ms[index] - theirs_ms[index]) / 1000,
                off_s=max(self._known_ms[index] - self._anyone_ms[index], 0) / 1000,
                clock_synced=not unconfirmed_ms[index],
            )
            for index, bounds_ms in enumerate(pairwise(self.edges_ms))
        ]

    def _row(
        self, person: str | None, tally: EntryTally, bounds_ms: tuple[int, int], **coverage: float
    ) -> HistoryRow:
        start, end = map(self.iso, bounds_ms)
        return HistoryRow.model_validate(
            {"start": start, "end": end, "person": person, **_figures(tally), **coverage}
        )

    def _episodes(self, by_state: dict[tuple[str, str], list[Stretch]]) -> tuple[list[Episode], int]:
        """The longest first, and how many are left out."""
        episodes, n_left_out = [], 0
        for (task, label), stretches in by_state.items():
            by_length = sorted(joined(stretches), key=lambda each: -each.signal_ms)
            n_left_out += len(by_length[MAX_EPISODES:])
            for from_ms, until_ms, signal_ms in by_length[:MAX_EPISODES]:
                # A correction labels just this span, and in a replay a second holds many readings.
                start, end = (
                    self.iso(max(each, self.edges_ms[0]), "milliseconds") for each in (from_ms, until_ms)
                )
                episodes.append(
                    Episode(task=task, label=label, start=start, end=end, duration_s=signal_ms / 1000)
                )
        return sorted(episodes, key=lambda each: -each.duration_s), n_left_out

    def _covered_ms(self, spans_ms: Iterable[tuple[int, int]]) -> list[int]:
        """How much of each period lies in any of the spans, which may overlap."""
        edges_ms = self.edges_ms
        covered_ms = [0] * (len(edges_ms) - 1)
        reached_ms = edges_ms[0]
        for from_ms, until_ms in sorted(spans_ms):
            while (at_ms := max(reached_ms, from_ms)) < min(until_ms, edges_ms[-1]):
                index = bisect_right(edges_ms, at_ms) - 1
                reached_ms = min(until_ms, edges_ms[index + 1])
                covered_ms[index] += reached_ms - at_ms
        return covered_ms


def _state_stretches(entries: Entries) -> dict[tuple[str, str], list[Stretch]]:
    def in_state(state: tuple[str, str]) -> Entries:
        return entries.where(lambda situation: state in situation.states)

    states = {state for situation in entries.situations for state in situation.states}
    return {state: stretches_of(in_state(state)) for state in sorted(states)}


def _figures(tally: EntryTally) -> dict[str, object]:
    """The fields of a `HistoryRow` that come from its readings."""
    status_ms, activity_ms, state_ms = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    for situation, signal_ms in tally.situation_ms.items():
        status_ms[situation.status] += signal_ms
        if situation.activity:
            activity_ms[situation.activity] += signal_ms
        for state in situation.states:
            state_ms[state] += signal_ms
    states: dict[str, dict[str, float]] = {}
    for (task, label), signal_ms in sorted(state_ms.items()):
        states.setdefault(task, {})[label] = signal_ms / 1000
    return {
        **{field: status_ms[status] / 1000 for status, field in STATUS_FIELDS.items()},
        **dict(
            zip(("rate_bpm", "rate_low_bpm", "rate_high_bpm"), tally.rates.quantiles(*SPREAD), strict=True)
        ),
        **dict(zip(("level", "level_low", "level_high"), tally.levels.quantiles(*SPREAD), strict=True)),
        "states": states,
        "activities": {activity: signal_ms / 1000 for activity, signal_ms in sorted(activity_ms.items())},
    }
