"""What is known of each device, and whether it still holds. Time is passed in."""

import math
from datetime import UTC, datetime
from typing import Generic, Literal, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from breathwise.dashboard.recent import Recent
from breathwise.messages.names import DeviceId
from breathwise.messages.part import Report
from breathwise.messages.remote import Heard, parse_report
from breathwise.messages.reports import DiagnosticsReport, GuideProgress, Health, Reading
from breathwise.messages.topics import OFFLINE, ONLINE
from breathwise.status import Status

MAX_DEVICES = 100
USUAL_STEP_S = 5.0
LONGEST_STEP_S = 3600.0
# One reading may go missing, and the next be a little late, before the last counts as stale.
STALE_STEPS = 2
STALE_SLACK_S = 3.0
DIAGNOSTICS_LIFETIME_S = 3.0
GUIDE_PROMPT_LIFETIME_S = 10.0
GUIDE_OUTCOME_LIFETIME_S = 24 * 3600.0
HALTS = (Status.PAUSED, Status.SENSOR_LOST)
LOST_RADAR_CONDITIONS = ("unplugged", "silent", "babbling", "no_waveform", "wrong_clock")

Condition = Literal["offline", "waiting", "stale", "live"]
Value = TypeVar("Value")

_DEVICE_ID: TypeAdapter[str] = TypeAdapter(DeviceId)


class Perishable(Generic[Value]):
    """A value that is None again once its time has passed."""

    def __init__(self) -> None:
        self._value: Value | None = None
        self._expiry_s = -math.inf

    def keep(self, value: Value, until_s: float) -> None:
        self._value, self._expiry_s = value, until_s

    def discard(self) -> None:
        self._value = None

    def at(self, now_s: float) -> Value | None:
        return self._value if now_s < self._expiry_s else None


class GuideOutcome(NamedTuple):
    """A protocol's last report. The broker does not retain it, so it is kept for pages that open later."""

    report: GuideProgress
    ended: datetime


class Device:
    """One device's newest reports."""

    def __init__(self, now_s: float) -> None:
        self.is_online = False
        self.health: Health | None = None
        self.reading: Perishable[Reading] = Perishable()
        self.diagnostics: Perishable[DiagnosticsReport] = Perishable()
        self.guide: Perishable[GuideProgress] = Perishable()
        self.outcome: Perishable[GuideOutcome] = Perishable()
        self.recent = Recent()
        self.last_reading_s: float | None = None
        self.diagnostics_asked_s = -math.inf
        self.diagnostics_error: str | None = None
        self._online_since_s = now_s
        self._is_reading_outdated = False

    def status(self, now_s: float) -> str | None:
        """`health` tells of a pause or a lost radar at once, while the next reading may be a step away."""
        if self.condition(now_s) in ("offline", "stale"):
            return None
        reading = self.current_reading(now_s)
        return _halt(self.health) or (reading.status if reading else None)

    def current_reading(self, now_s: float) -> Reading | None:
        """The newest reading, unless something has happened since that makes it untrue."""
        reading = self.reading.at(now_s)
        if reading is None or self._is_reading_outdated or _halt(self.health) not in (None, reading.status):
            return None
        return reading.model_copy(update={"module": None}) if reading.status in HALTS else reading

    def condition(self, now_s: float) -> Condition:
        if not self.is_online:
            return "offline"
        if self.reading.at(now_s):
            return "live"
        return "waiting" if now_s < self._online_since_s + self._reading_lifetime_s else "stale"

    def come_online(self, now_s: float) -> None:
        if not self.is_online:
            self.is_online, self._online_since_s = True, now_s

    def go_offline(self) -> None:
        self.is_online = False
        self.diagnostics_asked_s, self.diagnostics_error = -math.inf, None
        for report in (self.reading, self.diagnostics, self.guide):
            report.discard()

    def hear(self, report: Report, now_s: float) -> None:
        match report:
            case Health():
                self._hear_health(report, now_s)
            case Reading() if math.isfinite(report.t_s):
                self.come_online(now_s)
                self.reading.keep(report, now_s + self._reading_lifetime_s)
                self._is_reading_outdated = False
                self.recent.add(report, self._step_s, now_s)
                self.last_reading_s = now_s
            case DiagnosticsReport():
                self.diagnostics.keep(report, now_s + DIAGNOSTICS_LIFETIME_S)
            case GuideProgress(phase="finished" | "stopped"):
                self.guide.discard()
                self.outcome.keep(GuideOutcome(report, datetime.now(UTC)), now_s + GUIDE_OUTCOME_LIFETIME_S)
            case GuideProgress():
                self.outcome.discard()
                self.guide.keep(report, now_s + GUIDE_PROMPT_LIFETIME_S)

    def _hear_health(self, health: Health, now_s: float) -> None:
        earlier, self.health = self.health, health
        if earlier is None:
            return
        if earlier.run != health.run:
            self.diagnostics_asked_s = -math.inf
        situation = (_halt(health), health.person)
        if situation != (_halt(earlier), earlier.person) and (reading := self.reading.at(now_s)):
            halt = reading.status if reading.status in HALTS else None
            self._is_reading_outdated |= (halt, reading.person) != situation

    @property
    def _step_s(self) -> float:
        return (
            self.health.step_s if self.health and 0 < self.health.step_s <= LONGEST_STEP_S else USUAL_STEP_S
        )

    @property
    def _reading_lifetime_s(self) -> float:
        return STALE_STEPS * self._step_s + STALE_SLACK_S


def _halt(health: Health | None) -> str | None:
    """The status of a device that says it is not measuring."""
    if health is None:
        return None
    if health.paused:
        return Status.PAUSED
    return Status.SENSOR_LOST if health.sensor.get("condition") in LOST_RADAR_CONDITIONS else None


REPORT_BY_LEAF: dict[str, type[Report]] = {
    "health": Health,
    "state": Reading,
    "diagnostics": DiagnosticsReport,
    "guide": GuideProgress,
}


class Devices:
    """The devices on a broker, at most MAX_DEVICES. Only one that has gone quiet makes room for another."""

    def __init__(self) -> None:
        self.by_name: dict[str, Device] = {}

    def hear(self, heard: Heard, now_s: float) -> None:
        """Whatever does not fit the contract is ignored."""
        name, leaf, payload, is_retained = heard
        if leaf == "availability":
            self._hear_availability(name, payload, now_s)
        # Health is meant to be retained; anything else that was may be of any age.
        elif leaf == "health" or not is_retained:
            report = parse_report(REPORT_BY_LEAF[leaf], payload)
            if report and (device := self._find_or_add(name, now_s)):
                device.hear(report, now_s)

    def is_coaching(self, name: str, now_s: float) -> bool:
        """Whether the page shows a pacer, which needs the waveform on every tab."""
        guide = self.by_name[name].guide.at(now_s) if name in self.by_name else None
        return guide is not None and (guide.kind != "recording" or guide.pace is not None)

    def lose_all(self) -> None:
        for device in self.by_name.values():
            device.go_offline()

    def _hear_availability(self, name: str, payload: bytes, now_s: float) -> None:
        if not payload:  # Clearing the retained message is how a device is retired.
            self.by_name.pop(name, None)
        elif payload == ONLINE and (device := self._find_or_add(name, now_s)):
            device.come_online(now_s)
        elif payload == OFFLINE and (device := self._find_or_add(name, now_s)):
            device.go_offline()

    def _find_or_add(self, name: str, now_s: float) -> Device | None:
        if name not in self.by_name and _is_device_id(name) and self._make_room(now_s):
            self.by_name[name] = Device(now_s)
        return self.by_name.get(name)

    def _make_room(self, now_s: float) -> bool:
        if len(self.by_name) < MAX_DEVICES:
            return True
        for name, device in self.by_name.items():
            if device.condition(now_s) in ("offline", "stale"):
                del self.by_name[name]
                return True
        return False


def _is_device_id(name: str) -> bool:
    try:
        return _DEVICE_ID.validate_python(name) == name
    except ValidationError:
        return False
