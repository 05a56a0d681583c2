"""A summary in the words that the page and `breathwise history` both show."""

from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import groupby

from breathwise.messages.history import (
    GAP_WORDS,
    MIN_USUAL_DAYS,
    AgainstUsual,
    Episode,
    FigureGroup,
    HistoryRow,
    HistorySummary,
    HourOfDay,
    RestingRate,
    Sleep,
    SummaryFigure,
    SummaryWords,
    Trends,
)
from breathwise.status import Activity

UNKNOWN = "\N{EN DASH}"
NO_USUAL = "no usual yet"
# Smaller differences from the usual are within what the measurement can tell.
NOTABLE_BPM = 0.5
NOTABLE_LEVEL = 5
NOTABLE_SHARE = 0.03
NOTABLE_SLEEP_S = 1800
RECURRING_DAYS = 3
RECURRING_SHARE_OF_DAYS = 0.5
ACTIVITY_WORDS = {Activity.TALKING: "talking", Activity.EXERCISE: "breathing exercises"}


def rounded(value: float, digits: int = 0) -> str:
    """Halves round up, as they do in the page's charts."""
    return str(Decimal(value).quantize(Decimal(10) ** -digits, ROUND_HALF_UP))


def duration(seconds: float) -> str:
    """As `duration` in the page's words.js."""
    whole_s, minutes = int(rounded(seconds)), int(rounded(seconds / 60))
    if minutes >= 100 * 60:
        return f"{rounded(minutes / 60)} h"
    parts = divmod(whole_s, 60) if whole_s < 600 else divmod(minutes, 60)
    units = ("min", "s") if whole_s < 600 else ("h", "min")
    return " ".join(f"{count} {unit}" for count, unit in zip(parts, units, strict=True) if count) or "0 s"


def summary_in_words(summary: HistorySummary) -> SummaryWords:
    total, trends = summary.total, summary.trends
    sentences = (
        _verdict(total.person, trends.level),
        _measured(total),
        _activities(total) if total.measured_s else _gaps(total),
        *_longest_episodes(summary),
        _recurrence(trends.hours),
    )
    headline, *detail = filter(None, sentences)
    figures, sleep = _figures(summary) if total.measured_s else [], _sleep_groups(total, trends)
    notes = _notes(total, [*figures, *(figure for group in sleep for figure in group.figures)])
    return SummaryWords(headline=headline, detail=" ".join(detail), figures=figures, sleep=sleep, notes=notes)


def _verdict(person: str | None, level: AgainstUsual) -> str | None:
    if level.value is None or level.usual is None or level.usual_includes_span:
        return None
    difference = _shown(level.value, 0) - _shown(level.usual, 0)
    how = "more activated than" if difference > 0 else "calmer than"
    whose = "Quiet breathing" if person is None else f"{person}'s quiet breathing"
    return f"{whose} was {how if abs(difference) >= NOTABLE_LEVEL else 'about as'} usual."


def _measured(total: HistoryRow) -> str:
    if not total.measured_s:
        who = "Nobody was" if total.person is None else f"{total.person} was not"
        return f"{who} measured in this period."
    rate = "" if total.rate_bpm is None else f", at about {rounded(total.rate_bpm)} breaths a minute"
    return f"{total.person or 'Breathing'} was measured for {duration(total.measured_s)}{rate}."


def _gaps(total: HistoryRow) -> str:
    seconds = {words: getattr(total, field) for field, words in GAP_WORDS.items()}
    longest = sorted((words for words in seconds if seconds[words] >= 0.5), key=lambda each: -seconds[each])
    parts = [f"{words} ({duration(seconds[words])})" for words in longest[:3]]
    return f"The time went to: {_listed(parts)}." if parts else "The history holds nothing of it."


def _activities(total: HistoryRow) -> str | None:
    parts = [
        f"{duration(total.activities[activity])} of {words}"
        for activity, words in ACTIVITY_WORDS.items()
        if activity in total.activities
    ]
    return f"That includes {_listed(parts)}." if parts else None


def _longest_episodes(summary: HistorySummary) -> list[str]:
    """Of each task, that of the second commonest label, since the commonest is no news."""
    sentences = []
    for task, seconds in summary.total.states.items():
        for label in sorted(seconds, key=lambda each: -seconds[each])[1:2]:
            longest = next(each for each in summary.episodes if (each.task, each.label) == (task, label))
            when = _clock_span(longest, with_dates=len(summary.trends.days) > 1)
            sentences.append(f"The longest “{label}” episode lasted {duration(longest.duration_s)} ({when}).")
    return sentences


def _recurrence(hours: list[HourOfDay]) -> str | None:
    def recurs(hour: HourOfDay) -> bool:
        return hour.n_stressed_days >= max(RECURRING_DAYS, RECURRING_SHARE_OF_DAYS * hour.n_days)

    spans = [[each.hour for each in run] for is_recurring, run in groupby(hours, recurs) if is_recurring]
    parts = [f"from {span[0]:02}:00 to {span[-1] + 1:02}:00" for span in spans]
    return f"Stress recurred {_listed(parts)}." if parts else None


def _figures(summary: HistorySummary) -> list[SummaryFigure]:
    total, trends = summary.total, summary.trends
    figures = []
    if trends.level.value is not None:
        note = _beside_usual(trends.level, 0, NOTABLE_LEVEL, rounded)
        figures.append(SummaryFigure(name="Level", value=rounded(trends.level.value), note=note))
    if trends.stressed_share.value is not None:
        note = _beside_usual(trends.stressed_share, 2, NOTABLE_SHARE, _percent)
        share = _percent(trends.stressed_share.value)
        figures.append(SummaryFigure(name="Stressed", value=share, unit="of quiet time", note=note))
    for task, seconds in total.states.items():
        for label in seconds:
            longest_s = max(
                each.duration_s for each in summary.episodes if each.task == task and each.label == label
            )
            name = f"Time {label}" if len(total.states) == 1 else f"{task}: {label}"
            note = f"longest {duration(longest_s)}"
            figures.append(
                SummaryFigure(name=name, value=duration(seconds[label]), note=note, state=(task, label))
            )
    # Resting rates are those of whole dates, and would pass for a short span's own.
    start, end = _bounds(total)
    by = "the whole" if end - start <= timedelta(hours=2) else "by"
    if summary.resting_day.rate_bpm is not None or not trends.sleeps:
        figures.append(_rate_figure(f"Resting rate, {by} day", _resting(summary.resting_day)))
    if not trends.sleeps and summary.resting_night.rate_bpm is not None:
        figures.append(_rate_figure(f"Resting rate, {by} night", _resting(summary.resting_night)))
    return figures


def _sleep_groups(total: HistoryRow, trends: Trends) -> list[FigureGroup]:
    """Each sleep of a day or two, or the nights of a longer span together."""
    if not trends.sleeps:
        return []
    if len(trends.days) <= 2:
        start, end = _bounds(total)
        overlapping = (each for each in trends.sleeps if _bounds(each)[0] < end and _bounds(each)[1] >= start)
        return [_one_sleep(sleep, trends) for sleep in overlapping]
    n_nights = sum(day.asleep_s is not None for day in trends.days)
    figures = [
        _asleep_figure("Asleep, a typical night", trends.asleep_s),
        _interruptions_figure(trends.sleeps),
        _rate_figure("Sleeping rate", trends.sleeping_rate_bpm),
    ]
    return [FigureGroup(title=f"Sleep, {n_nights} night{'s' * (n_nights != 1)}", figures=figures)]


def _one_sleep(sleep: Sleep, trends: Trends) -> FigureGroup:
    """Only a date's longest sleep is set beside the usual night; another is a nap."""
    is_longest = any(day.asleep_s == sleep.asleep_s for day in trends.days)
    asleep = _asleep_figure("Asleep", trends.asleep_s.model_copy(update={"value": sleep.asleep_s}))
    figures = [
        asleep if is_longest else SummaryFigure(name="Asleep", value=duration(sleep.asleep_s), note=""),
        _interruptions_figure([sleep]),
        _rate_figure("Sleeping rate", trends.sleeping_rate_bpm.model_copy(update={"value": sleep.rate_bpm})),
    ]
    return FigureGroup(title=f"Sleep, {_clock_span(sleep, with_dates=True)}", figures=figures)


def _asleep_figure(name: str, asleep_s: AgainstUsual) -> SummaryFigure:
    note = _beside_usual(asleep_s, 0, NOTABLE_SLEEP_S, duration)
    return SummaryFigure(name=name, value=duration(asleep_s.value or 0), note=note)


def _interruptions_figure(sleeps: list[Sleep]) -> SummaryFigure:
    count, total_s = sum(each.n_interruptions for each in sleeps), sum(each.interrupted_s for each in sleeps)
    note = f"{duration(total_s)} in all" if count else "none of 2 min or more"
    return SummaryFigure(name="Interruptions", value=str(count), note=note)


def _resting(rate: RestingRate) -> AgainstUsual:
    return AgainstUsual(
        value=rate.rate_bpm,
        usual=rate.usual_bpm,
        usual_days=rate.usual_days,
        usual_includes_span=rate.usual_includes_span,
    )


def _rate_figure(name: str, rate: AgainstUsual) -> SummaryFigure:
    if rate.value is None:
        return SummaryFigure(name=name, value=UNKNOWN, note="too little of it measured")
    note = _beside_usual(rate, 1, NOTABLE_BPM, lambda bpm: rounded(bpm, 1))
    return SummaryFigure(name=name, value=rounded(rate.value, 1), unit="/min", note=note)


def _beside_usual(figure: AgainstUsual, digits: int, notable: float, spell: Callable[[float], str]) -> str:
    """The comparison is of the numbers as they are shown, so that a reader's own subtraction agrees."""
    if figure.value is None or figure.usual is None:
        return NO_USUAL
    if figure.usual_includes_span:
        return f"usual so far {spell(figure.usual)}, from {figure.usual_days} days"
    difference = round(_shown(figure.value, digits) - _shown(figure.usual, digits), digits)
    relation = "about" if abs(difference) < notable else "above" if difference > 0 else "below"
    return f"{relation} the usual {spell(figure.usual)}"


def _notes(total: HistoryRow, figures: list[SummaryFigure]) -> list[str]:
    start, end = _bounds(total)
    longest_s = max(sum(seconds.values()) for seconds in (total.activities, *total.states.values()))
    notes = {
        f"A usual takes {MIN_USUAL_DAYS} earlier days.": any(figure.note == NO_USUAL for figure in figures),
        "States and activities last through brief gaps, so they add up to more than the time measured.": (
            longest_s > total.measured_s + 60
        ),
        f"The clocks change in this period, so it has {(end - start) / timedelta(hours=1):g} hours.": (
            start.utcoffset() != end.utcoffset()
        ),
        "The device's clock was not confirmed for part of this period, so those times may be off.": (
            not total.clock_synced
        ),
    }
    return [note for note, holds in notes.items() if holds]


def _bounds(span: HistoryRow | Episode | Sleep) -> tuple[datetime, datetime]:
    return datetime.fromisoformat(span.start), datetime.fromisoformat(span.end)


def _clock_span(span: Episode | Sleep, *, with_dates: bool) -> str:
    """As `span` in the page's clock.js: a time within a second of the next minute is that minute."""
    start, end = (each + timedelta(seconds=1) for each in _bounds(span))
    first_day = f"{start:%a} {start.day}, " if with_dates else ""
    last_day = f"{end:%a} {end.day}, " if with_dates and end.date() != start.date() else ""
    return f"{first_day}{start:%H:%M}\N{EN DASH}{last_day}{end:%H:%M}"


def _shown(value: float, digits: int) -> float:
    return float(rounded(value, digits))


def _percent(share: float) -> str:
    return f"{rounded(100 * share)}%"


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
