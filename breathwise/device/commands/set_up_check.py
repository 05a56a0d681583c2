"""The check of a new set-up: does the radar measure a known pace, and does it see an empty room as empty?"""

import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from breathwise import __version__
from breathwise.device.commands.exercise import Pacer
from breathwise.features import FeatureSettings
from breathwise.messages.commands import CheckSetUp
from breathwise.messages.protocol import Block, Protocol
from breathwise.messages.reports import ExerciseResult, Finding, Reading, SetUpResult
from breathwise.status import Status

# Easy to follow, and slower than most people breathe by themselves.
PACE_BPM = 10
JUDGED_PACE_S = 45.0
MIN_FOLLOWED = 0.6
# Time to walk out, before the last breaths begin to leave the rate's window.
LEAVING_S = 15.0
JUDGED_EMPTY_S = 15.0
# These details of the radar hold no name or address.
REPORTED_DETAILS = ("kind", "firmware", "dialect", "baud", "sample_rate_hz", "clock_speed", "simulated")


class RadarFacts(NamedTuple):
    details: Mapping[str, Any]
    problems: Mapping[str, str]
    counters: Mapping[str, int]


def check_protocol(settings: FeatureSettings) -> Protocol:
    paced = Block(
        prompt="Sit still, facing the radar, and breathe with the pacer.",
        duration_s=settings.rate_window_s + JUDGED_PACE_S,
        pace_bpm=PACE_BPM,
    )
    away = Block(
        prompt="Now leave the room, and come back in a little over a minute.",
        duration_s=LEAVING_S + settings.rate_window_s + JUDGED_EMPTY_S,
    )
    return Protocol(name=CheckSetUp.name, blocks=[paced, away])


def set_up_result(
    radar: RadarFacts,
    pacer: Pacer | None,
    paced: ExerciseResult | None,
    readings: Sequence[Reading],
    is_finished: bool,
) -> SetUpResult:
    """`pacer` is None if the check never began, since it saw no breathing."""
    findings = [_radar_finding(radar, readings)]
    if findings[0].passed:
        findings.append(_pace_finding(paced, [each for each in readings if pacer and pacer.judges(each)]))
    if is_finished:
        last_s = readings[-1].t_s
        findings.append(_empty_finding([each for each in readings if each.t_s > last_s - JUDGED_EMPTY_S]))
    passed = is_finished and all(finding.passed for finding in findings)
    return SetUpResult(passed=passed, findings=findings, report=_report(radar, findings, readings, passed))


def _radar_finding(radar: RadarFacts, readings: Sequence[Reading]) -> Finding:
    if "radar_clock" in radar.problems:
        return _failed(
            f"The radar's clock runs at {radar.details['clock_speed']:g} times the true speed. "
            "Correct the times or the sample rate that its firmware sends."
        )
    if "radar" in radar.problems or any(each.status == Status.SENSOR_LOST for each in readings[-2:]):
        return _failed(f"The radar sends no usable signal. {Status.SENSOR_LOST.advice}")
    if radar.details.get("simulated") or radar.details.get("clock_speed", 1) != 1:
        return Finding(passed=True, text="The signal is simulated or replayed, so this proves no hardware.")
    return Finding(passed=True, text="The radar sends a signal, and its clock is right.")


def _pace_finding(paced: ExerciseResult | None, judged: Sequence[Reading]) -> Finding:
    if paced and (paced.followed or 0) >= MIN_FOLLOWED:
        return Finding(passed=True, text=f"It measured {paced.rate_bpm} a minute at a pace of {PACE_BPM}.")
    statuses = Counter(reading.status for reading in judged)
    commonest = max(statuses, key=statuses.__getitem__, default=Status.NO_SIGNAL)
    if paced and paced.rate_bpm and commonest == Status.BREATHING:
        return _failed(
            f"It measured about {paced.rate_bpm} a minute, and the pace of {PACE_BPM} for only "
            f"{paced.followed:.0%} of the time. If you kept the pace, move closer, and keep other people, "
            "pets and fans out of its view."
        )
    if commonest == Status.MOVING:
        return _failed("It saw movement rather than breathing. Sit still, and fix the radar firmly.")
    return _failed(f"It measured no breathing. {Status.NO_SIGNAL.advice}")


def _empty_finding(last: Sequence[Reading]) -> Finding:
    statuses = {reading.status for reading in last}
    if statuses == {Status.NO_SIGNAL}:
        return Finding(passed=True, text="It saw no breathing once you had left.")
    if Status.SENSOR_LOST in statuses or Status.WARMING_UP in statuses:
        return _failed(f"The signal broke off while you were away. {Status.SENSOR_LOST.advice}")
    seen = "measured breathing" if Status.BREATHING in statuses else "saw movement"
    return _failed(
        f"It still {seen} when the room should have been empty. If you had left, turn it away from fans, "
        "curtains, pets and other people; radar sees through thin walls."
    )


def _failed(text: str) -> Finding:
    return Finding(passed=False, text=text)


def _report(radar: RadarFacts, findings: Sequence[Finding], readings: Sequence[Reading], passed: bool) -> str:
    details = {key: radar.details.get(key) for key in REPORTED_DETAILS}
    return "\n".join(
        [
            f"Breathwise {__version__} set-up check: {'passed' if passed else 'not passed'}",
            *(f"[{'ok' if finding.passed else 'FAILED'}] {finding.text}" for finding in findings),
            f"Host: {platform.system()} {platform.machine()}, Python {platform.python_version()}",
            f"Radar: {_listed(details)}",
            f"Counters: {_listed(radar.counters)}",
            f"Readings: {' '.join(str(each.rate_bpm or each.status) for each in readings)}",
        ]
    )


def _listed(facts: Mapping[str, object]) -> str:
    return ", ".join(f"{key} {value}" for key, value in facts.items() if value is not None)
