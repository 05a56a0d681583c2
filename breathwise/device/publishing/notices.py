"""What the device did by itself, kept for `health` so that its owner learns of it."""

from breathwise.device.part import DevicePart, HealthFields
from breathwise.device.system.host import Clock
from breathwise.messages.part import utc_text
from breathwise.messages.reports import Notice
from breathwise.storage.database import person_id

N_KEPT = 10


class Notices(DevicePart):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._kept: list[tuple[Notice, str]] = []

    def add(self, text: str, person: str | None = None) -> None:
        notice = Notice(time=utc_text(self._clock.unix_s()), text=text)
        self._kept = [*self._kept, (notice, person_id(person))][-N_KEPT:]

    def health(self) -> HealthFields:
        return {"notices": [notice for notice, _ in self._kept]}

    def forget(self, person_id: str | None) -> None:
        self._kept = [(notice, about_id) for notice, about_id in self._kept if about_id != person_id]
