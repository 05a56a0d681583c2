"""What one browser is told: the parts of its view that have changed, and only values that still hold."""

from typing import Any

from pydantic_core import to_json

from breathwise.dashboard.devices import Device
from breathwise.dashboard.history import History
from breathwise.dashboard.hub import Hub

NO_HISTORY = History()


class View:
    """Nothing is queued for a browser. One that falls behind gets the newest values next."""

    def __init__(self, hub: Hub, device_name: str) -> None:
        self._hub = hub
        self._device_name = device_name
        self._told: dict[str, Any] = {}
        self._told_history: History | None = None
        self._told_until_s = 0.0

    def changes(self, now_s: float) -> bytes:
        """A JSON object on one line."""
        hub = self._hub
        device = hub.devices.by_name.get(self._device_name)
        parts = {
            "broker": {"url": hub.broker, "connected": hub.is_connected, "outage": hub.outage},
            "devices": [_summary(*entry, now_s) for entry in sorted(hub.devices.by_name.items())],
            **_details(device, now_s),
        }
        changed = {
            key: part for key, part in parts.items() if key not in self._told or self._told[key] != part
        }
        self._told = parts
        history_changes = self._history_changes(device.history if device else NO_HISTORY)
        return to_json(changed | history_changes, inf_nan_mode="null")

    def _history_changes(self, history: History) -> dict[str, Any]:
        if history is self._told_history:
            changes = {"more_history": history.after(self._told_until_s)}
        else:
            changes = {"history": history.after(0)}
        self._told_history, self._told_until_s = history, history.end_s
        return changes


def _summary(name: str, device: Device, now_s: float) -> dict[str, Any]:
    reading = device.reading.at(now_s)
    return {
        "name": name,
        "condition": device.condition(now_s),
        "status": reading and reading.status,
        "rate_bpm": reading and reading.rate_bpm,
    }


def _details(device: Device | None, now_s: float) -> dict[str, Any]:
    if device is None:
        return dict.fromkeys(("health", "reading", "diagnostics", "guide", "silent_s"))
    reading = device.reading.at(now_s)
    return {
        "health": device.health if device.is_online else None,
        "reading": reading,
        "diagnostics": device.diagnostics.at(now_s),
        "guide": device.guide.at(now_s),
        "silent_s": None if reading or device.last_reading_s is None else int(now_s - device.last_reading_s),
    }
