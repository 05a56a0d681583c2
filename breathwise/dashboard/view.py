"""What one browser is told: the parts of its view that have changed, and only values that still hold."""

from typing import Any

from pydantic_core import to_json

from breathwise.dashboard.devices import Device
from breathwise.dashboard.hub import Hub
from breathwise.dashboard.recent import Recent

NO_POINTS = Recent()
DETAILS = (
    "health",
    "label_choices",
    "reading",
    "diagnostics",
    "diagnostics_error",
    "guide",
    "guide_ended",
    "silent_s",
)


class View:
    """One browser's view. Nothing is queued for it, so one that falls behind gets the newest values next."""

    def __init__(self, hub: Hub, device_name: str) -> None:
        self._hub = hub
        self._device_name = device_name
        self._told: dict[str, Any] = {}
        self._told_recent: Recent | None = None
        self._told_until_s = 0.0

    def changes(self, now_s: float) -> bytes:
        """Return what has changed since the last call, as a JSON object on one line."""
        hub = self._hub
        device = hub.devices.by_name.get(self._device_name)
        parts = {
            "broker": {
                "url": hub.broker,
                "connected": hub.is_connected,
                "outage": hub.outage,
                "refusal": hub.refusal,
            },
            "devices": [_summary(*entry, now_s) for entry in sorted(hub.devices.by_name.items())],
            **_details(device, now_s),
        }
        changed = {
            key: part for key, part in parts.items() if key not in self._told or self._told[key] != part
        }
        self._told = parts
        recent_changes = self._recent_changes(device.recent if device else NO_POINTS)
        return to_json(changed | recent_changes | {"clock_s": now_s}, inf_nan_mode="null")

    def _recent_changes(self, recent: Recent) -> dict[str, Any]:
        if recent is self._told_recent:
            changes = {"more_recent": recent.after(self._told_until_s)}
        else:
            changes = {"recent": recent.after(0)}
        self._told_recent, self._told_until_s = recent, recent.end_s
        return changes


def _summary(name: str, device: Device, now_s: float) -> dict[str, Any]:
    reading = device.current_reading(now_s)
    return {
        "name": name,
        "condition": device.condition(now_s),
        "status": device.status(now_s),
        "rate_bpm": reading and reading.rate_bpm,
    }


def _details(device: Device | None, now_s: float) -> dict[str, Any]:
    if device is None:
        return dict.fromkeys(DETAILS)
    reading, outcome = device.current_reading(now_s), device.outcome.at(now_s)
    return {
        "health": device.health if device.is_online else None,
        # These outlast the connection, so that an offline device's past keeps its colours.
        "label_choices": device.health and device.health.label_choices,
        "reading": reading,
        "diagnostics": device.diagnostics.at(now_s),
        "diagnostics_error": device.diagnostics_error,
        "guide": outcome.report if outcome else device.guide.at(now_s),
        "guide_ended": outcome and outcome.ended,
        "silent_s": None if reading or device.last_reading_s is None else int(now_s - device.last_reading_s),
    }
