"""The loop's side of the journal of changes. Every command that changes a person's data records it here."""

import logging
import math
from collections import defaultdict
from contextlib import suppress
from typing import TypeVar

from breathwise.device.disk import Disk
from breathwise.device.part import DevicePart, HealthFields
from breathwise.device.system.host import Clock
from breathwise.messages.names import is_same_person
from breathwise.messages.results import Done
from breathwise.storage.changes import Change, drop_change, read_changes, write_change
from breathwise.storage.database import Database
from breathwise.storage.state import DeviceState

log = logging.getLogger(__name__)

N_SHOWN_PER_PERSON = 5

Result = TypeVar("Result", bound=Done)


class Journal(DevicePart):
    def __init__(self, database: Database, state: DeviceState, clock: Clock, disk: Disk) -> None:
        self._database = database
        self._state = state
        self._clock = clock
        self._disk = disk
        self._last_made_s = -math.inf
        self._changes: list[Change] = []
        # A disk that cannot be read must not keep the daemon from measuring; each undo reads afresh.
        with suppress(OSError):
            self._changes = read_changes(database)

    def draft(self, person: str | None) -> Change:
        self._last_made_s = max(self._clock.unix_s(), math.nextafter(self._last_made_s, math.inf))
        return Change(made_unix_s=self._last_made_s, person=person)

    async def record(self, change: Change, result: Result) -> Result:
        """Journal a change that has been made, and add it to the command's result."""
        if not change.deeds:
            return result
        try:
            await self.save(change)
        except OSError as error:
            log.error("a change cannot be journalled: %s", error.strerror)
            summary = f"{result.summary} This cannot be undone, since the disk refuses writes."
            return result.model_copy(update={"summary": summary})
        return result.model_copy(update={"change": change.note()})

    async def save(self, change: Change) -> None:
        change.id = await self._disk.submit(write_change, self._database, change.model_copy(deep=True))
        await self.reload()

    async def drop(self, change: Change) -> None:
        await self._disk.submit(drop_change, self._database, change)
        await self.reload()

    async def reload(self) -> None:
        self._changes = await self._disk.submit(read_changes, self._database)

    def find(self, change_id: int) -> Change | None:
        return next((change for change in self._changes if change.id == change_id), None)

    def later_than(self, change: Change) -> list[Change]:
        """The same person's later changes that are in force."""
        return [each for each in self._of(change.person) if each.id > change.id and not each.is_undone]

    def to_undo(self, person: str | None) -> Change | None:
        in_force = [each for each in self._of(person) if not (each.is_undone or each.needs_id)]
        return in_force[-1] if in_force else None

    def to_redo(self, person: str | None) -> Change | None:
        """The oldest of the changes that were undone since the person's newest one that is in force."""
        newest = self.to_undo(person)
        for change in self._changes:
            # Undoing it may have put back whoever was chosen before.
            people = [change.person, *([change.chosen_person.before] if change.chosen_person else [])]
            is_theirs = any(is_same_person(each, person) for each in people) and not change.needs_id
            if change.is_undone and is_theirs and (newest is None or change.id > newest.id):
                return change
        return None

    def health(self) -> HealthFields:
        by_person = defaultdict(list)
        for change in self._changes:
            by_person[change.person].append(change)
        shown = [change for theirs in by_person.values() for change in theirs[-N_SHOWN_PER_PERSON:]]
        undo, redo = self.to_undo(self._state.person), self.to_redo(self._state.person)
        return {
            "changes": [change.note() for change in sorted(shown, key=lambda each: each.id)],
            "undo": undo and undo.text,
            "redo": redo and redo.text,
        }

    def forget(self, person_id: str | None) -> None:
        self._changes = [change for change in self._changes if person_id not in change.person_ids]

    def _of(self, person: str | None) -> list[Change]:
        return [change for change in self._changes if is_same_person(change.person, person)]
