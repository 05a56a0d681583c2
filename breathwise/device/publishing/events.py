"""Publishes each reading, and an event for each change of state."""

from breathwise.device.part import DevicePart, HealthFields, Publish
from breathwise.device.publishing.uplink import Uplink
from breathwise.messages.reports import Event, Reading
from breathwise.status import Activity


class ReadingPublisher(DevicePart):
    def __init__(self, uplink: Uplink) -> None:
        self._uplink = uplink

    def take(self, reading: Reading) -> None:
        self._uplink.send_reading(reading)

    def health(self) -> HealthFields:
        return self._uplink.health()

    def forget(self, person_id: str | None) -> None:
        self._uplink.forget(person_id)


class EventPublisher(DevicePart):
    """Where a task has no steady state because of what the person is doing, the activity is its state."""

    def __init__(self, publish: Publish) -> None:
        self._publish = publish
        self._announced: dict[str, tuple[str | None, str | None]] = {}

    def take(self, reading: Reading) -> None:
        for task, prediction in reading.predictions.items():
            is_withheld = prediction.steady is None and reading.activity != Activity.QUIET
            activity = reading.activity if is_withheld else None
            previous, previous_activity = self._announced.get(task, (None, None))
            if (prediction.steady, activity) != (previous, previous_activity):
                self._announced[task] = prediction.steady, activity
                event = Event(
                    **reading.model_dump(include={"device", "run", "seq", "time", "person"}),
                    task=task,
                    label=prediction.steady,
                    previous=previous,
                    prediction=prediction,
                    activity=activity,
                )
                self._publish("event", event)
