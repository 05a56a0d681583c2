"""An invented past for the History tab: a radar by a bed and desk that two people share."""

import random
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache
from typing import NamedTuple

from breathwise.messages.commands import DEFAULT_LABELS, USUAL_TASK
from breathwise.messages.part import utc_text
from breathwise.messages.reports import Reading, TaskPrediction
from breathwise.status import Activity, Status
from breathwise.storage.folder import DataFolder
from breathwise.storage.history.collector import EntryCollector
from breathwise.storage.history.store import HistoryStore
from breathwise.storage.people import People

OWNER, GUEST = "Ada", "Ben"
CALM, STRESSED = DEFAULT_LABELS
STEP_S = 30
MAX_MB = 1000.0
FIDGET_CHANCE = 0.02
# Of the rate's distance from its aim, this much is left after a step.
RATE_MEMORY = 0.9
RATE_JITTER_BPM = 0.35
USUAL_BPM = 13.8
LEVEL_PER_BPM = 6


class Spell(NamedTuple):
    """It lasts from the end of the one before until an hour of the clock."""

    until_hour: float
    status: Status | None
    """None while the device is off."""
    activity: Activity | None = None
    rate_bpm: float = 0.0
    state: str | None = None
    person: str = OWNER


def write_past(folder: DataFolder, n_days: int, until_s: float, zone: tzinfo | None = None) -> None:
    """Store the history of the date of `until_s` up to then, and of `n_days` before it."""
    folder.create()
    for person in (OWNER, GUEST):
        People(folder).meet(person)
    collector = EntryCollector(STEP_S)
    today = datetime.fromtimestamp(until_s, zone).date()
    for days_ago in range(n_days, -1, -1):
        for reading in _readings(today - timedelta(days_ago), until_s, zone):
            collector.add(reading, boot_time_s=0)
    HistoryStore(folder, MAX_MB).save(collector.take_updates())


def _quiet(until_hour: float, rate_bpm: float, state: str = CALM, person: str = OWNER) -> Spell:
    return Spell(until_hour, Status.BREATHING, Activity.QUIET, rate_bpm, state, person)


def _doing(until_hour: float, activity: Activity, rate_bpm: float) -> Spell:
    return Spell(until_hour, Status.BREATHING, activity, rate_bpm)


def _night(chance: random.Random) -> list[Spell]:
    rate_bpm, woken_hour = chance.gauss(12.3, 0.3), chance.uniform(1.5, 4.5)
    spells = [_doing(woken_hour, Activity.ASLEEP, rate_bpm - 0.4)]
    if chance.random() < 0.6:
        spells += [Spell(woken_hour + 0.1, Status.NO_SIGNAL), _quiet(woken_hour + 0.45, 13.5)]
    risen_hour = chance.uniform(6.3, 7)
    return [
        *spells,
        _doing(risen_hour, Activity.ASLEEP, rate_bpm + 0.4),
        Spell(risen_hour + 0.1, Status.MOVING),
    ]


def _working_day(chance: random.Random, is_hard: bool) -> list[Spell]:
    """A hard day's strain comes after a morning call, and on some days again in the afternoon."""
    busy_bpm, eased_hour = chance.gauss(USUAL_BPM + 0.3, 0.5), chance.uniform(11.1, 11.8)
    late_state = STRESSED if chance.random() < 0.3 else CALM
    return [
        Spell(8.5, Status.NO_SIGNAL),
        _quiet(9.8, busy_bpm - 0.7),
        _doing(chance.uniform(10.1, 10.5), Activity.TALKING, 11.5),
        _quiet(eased_hour, chance.uniform(18, 20), STRESSED) if is_hard else _quiet(eased_hour, busy_bpm),
        _doing(eased_hour + 0.17, Activity.EXERCISE, 6),
        _quiet(12.5, busy_bpm - 1.5),
        Spell(13.4, Status.NO_SIGNAL),
        _quiet(chance.uniform(14.5, 15), busy_bpm),
        _doing(15.4, Activity.TALKING, 12),
        _quiet(chance.uniform(15.8, 16.5), 18.5 if late_state == STRESSED else busy_bpm + 1, late_state),
        _quiet(17.5, busy_bpm),
    ]


def _spells(day: date, chance: random.Random) -> list[Spell]:
    day_off = [_quiet(9, 13.3), Spell(15.5, Status.NO_SIGNAL), _quiet(17.5, 13.8)]
    mishap = (None, Status.PAUSED, Status.SENSOR_LOST)[day.toordinal() % 3]
    bedtime_hour = chance.uniform(22.4, 23.2)
    return [
        *_night(chance),
        *(_working_day(chance, is_hard=day.weekday() < 4) if day.weekday() < 5 else day_off),
        Spell(chance.uniform(18, 18.5), mishap),
        _quiet(20, 15, person=GUEST),
        Spell(bedtime_hour, Status.NO_SIGNAL),
        _quiet(bedtime_hour + 0.4, 13),
        # The longest day has 25 hours.
        _doing(25, Activity.ASLEEP, 12.3),
    ]


def _readings(day: date, until_s: float, zone: tzinfo | None) -> Iterator[Reading]:
    chance = random.Random(day.toordinal())
    start_s, end_s = (datetime.combine(each, time(), zone).timestamp() for each in (day, day + timedelta(1)))
    time_s, excess_bpm = start_s, 0.0
    for spell in _spells(day, chance):
        while time_s + STEP_S <= min(start_s + 3600 * spell.until_hour, end_s, until_s):
            time_s += STEP_S
            excess_bpm = RATE_MEMORY * excess_bpm + chance.gauss(0, RATE_JITTER_BPM)
            if spell.status is not None:
                is_fidget = spell.status == Status.BREATHING and chance.random() < FIDGET_CHANCE
                yield _reading(
                    time_s - 0.001, spell, Status.MOVING if is_fidget else spell.status, excess_bpm
                )


def _reading(time_s: float, spell: Spell, status: Status, excess_bpm: float) -> Reading:
    rate_bpm = spell.rate_bpm + excess_bpm
    level = min(max(round(50 + LEVEL_PER_BPM * (rate_bpm - USUAL_BPM)), 0), 100)
    return Reading(
        device=None,
        run="",
        seq=0,
        time=utc_text(time_s),
        clock_synced=True,
        t_s=0,
        person=spell.person,
        baseline="ready",
        status=status,
        activity=spell.activity,
        rate_bpm=rate_bpm if status == Status.BREATHING else None,
        level=level if (status, spell.activity) == (Status.BREATHING, Activity.QUIET) else None,
        quality=None,
        features={},
        module=None,
        predictions={USUAL_TASK: _prediction(spell.state)},
    )


@cache
def _prediction(state: str | None) -> TaskPrediction:
    return TaskPrediction(
        label=state,
        steady=state,
        reason=None,
        confidence=None,
        decided_by=None,
        rule_id=None,
        rule=None,
        model="",
        trained_on="simulated",
    )
