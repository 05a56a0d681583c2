"""What `breathwise history` prints, of a span of any length, from a history that answers a part at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from textwrap import fill

from breathwise.errors import InputError
from breathwise.messages.history import (
    GAP_WORDS,
    MAX_DAYS,
    AskHistory,
    History,
    HistoryRow,
    Period,
    SummaryFigure,
)
from breathwise.messages.names import person_key
from breathwise.status import Activity
from breathwise.storage.history.words import duration, rounded
from breathwise.wording import printable

Ask = Callable[[AskHistory], History]

# Short of the limits, since a span grows to whole periods.
PAGE = timedelta(days=MAX_DAYS - 2)
PAGE_OF_MINUTES = timedelta(days=1)
TEXT_WIDTH = 100
UNCONFIRMED_NOTE = "? The device's clock was not confirmed by the network, so these times may be wrong."


def fitting_period(length: timedelta) -> Period:
    minutes = length // timedelta(minutes=1)
    return "minute" if minutes <= 120 else "hour" if minutes <= 48 * 60 else "day"


@dataclass(frozen=True)
class HistoryQuery:
    """A span of one person, or of everyone. `overview` is any answer of the history, and sets the zone."""

    ask: Ask
    overview: History
    since: datetime
    until: datetime
    by: Period
    person: str | None

    def __post_init__(self) -> None:
        if self.since >= self.until:
            raise InputError("--since must lie before --until, which is now unless it is given")

    def rows_with_readings(self) -> list[HistoryRow]:
        return [row for row in self._rows(person=self.person) if row.has_readings]

    def all_rows(self, people: Sequence[str | None]) -> list[HistoryRow]:
        """Each person's every period, so that their columns add up to their summary."""
        rows = [row for person in people for row in self._rows(person=person, unnamed=person is None)]
        return sorted(rows, key=lambda row: datetime.fromisoformat(row.start))

    def summary(self, person: str | None) -> History:
        """Of the span, or of as much of its end as one answer holds."""
        since, until = max(self.since, self._useful_until - PAGE), self._useful_until
        by = "hour" if self.by == "minute" and until - since > PAGE_OF_MINUTES else self.by
        return self._answer(since=since, until=until, by=by, person=person, unnamed=person is None)

    @property
    def _useful_until(self) -> datetime:
        return min(self.until, datetime.fromisoformat(self.overview.now) + timedelta(days=1))

    def _rows(self, **whose: object) -> Iterator[HistoryRow]:
        if self.overview.first is None:
            return
        since, until = max(self.since, datetime.fromisoformat(self.overview.first)), self._useful_until
        while since < until:
            end = min(until, since.astimezone(UTC) + (PAGE_OF_MINUTES if self.by == "minute" else PAGE))
            answer = self._answer(since=since, until=end, by=self.by, **whose)
            yield from answer.rows
            since = datetime.fromisoformat(answer.until)

    def _answer(self, **fields: object) -> History:
        return self.ask(AskHistory.new(zone=self.overview.zone, **fields))


def people_in(rows: Sequence[HistoryRow]) -> list[str | None]:
    return sorted({row.person for row in rows}, key=lambda person: person_key(person or ""))


def summary_text(answer: History) -> str:
    """One person's summary, in the words of the page."""
    words, summary = answer.words, answer.summary
    if words is None or summary is None:
        raise ValueError("only an answer for one person has a summary")
    first, last = summary.trends.days[0].date, summary.trends.days[-1].date
    title = f"{summary.total.person or 'Nobody in particular'}, {first}{f' to {last}' * (last != first)}"
    lines = [title, words.headline, words.detail, *_figure_lines(words.figures)]
    for group in words.sleep:
        lines += [group.title, *_figure_lines(group.figures)]
    return "\n".join(fill(printable(line), TEXT_WIDTH) for line in (*lines, *words.notes) if line)


def _figure_lines(figures: Sequence[SummaryFigure]) -> list[str]:
    cells = [[each.name, f"{each.value} {each.unit}".strip(), each.note] for each in figures]
    return [f"  {line}" for line in _aligned(cells, n_text_columns=3)]


def history_table(rows: Sequence[HistoryRow], by: Period) -> str:
    """Columns that would be empty are left out."""
    states = sorted({(task, label) for row in rows for task in row.states for label in row.states[task]})
    has_one_task = len({task for task, _ in states}) == 1
    spell_start = _start_speller(rows, by)
    columns = [
        ["start", *(spell_start(row) + ("" if row.clock_synced else " ?") for row in rows)],
        ["person", *(row.person or "-" for row in rows)],
        _time_column("measured", [row.measured_s for row in rows]),
        ["level", *("-" if row.level is None else rounded(row.level) for row in rows)],
        ["breaths/min", *("-" if row.rate_bpm is None else rounded(row.rate_bpm, 1) for row in rows)],
    ]
    for task, label in states:
        seconds = [row.states.get(task, {}).get(label, 0) for row in rows]
        columns.append(_time_column(label if has_one_task else f"{task}: {label}", seconds))
    for activity in Activity:
        if activity != Activity.QUIET:
            columns.append(_time_column(activity, [row.activities.get(activity, 0) for row in rows]))
    for field, words in GAP_WORDS.items():
        # Other people have rows of their own.
        if field != "others_s":
            columns.append(_time_column(words, [getattr(row, field) for row in rows]))
    filled = [*columns[:3], *(column for column in columns[3:] if set(column[1:]) != {"-"})]
    lines = [[printable(cell) for cell in line] for line in zip(*filled, strict=True)]
    notes = [] if all(row.clock_synced for row in rows) else [UNCONFIRMED_NOTE]
    return "\n".join([*_aligned(lines, n_text_columns=2), *notes])


def _time_column(title: str, seconds: list[float]) -> list[str]:
    return [title, *(duration(each) if each >= 0.5 else "-" for each in seconds)]


def _start_speller(rows: Sequence[HistoryRow], by: Period) -> Callable[[HistoryRow], str]:
    """Where the clocks were changed, the offset tells an hour from its repeat."""
    has_clock_change = len({datetime.fromisoformat(row.start).utcoffset() for row in rows}) > 1
    form = "%a %Y-%m-%d" + ("" if by == "day" else " %H:%M" + " %z" * has_clock_change)
    return lambda row: datetime.fromisoformat(row.start).strftime(form)


def _aligned(lines: list[list[str]], n_text_columns: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < n_text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        for line in lines
    ]
