"""Stored labels as `breathwise labels` sees them, through a device or in a folder alike."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

from breathwise.errors import InputError
from breathwise.messages.commands import USUAL_TASK, ListLabels, Relabel
from breathwise.messages.results import LabelList
from breathwise.storage.folder import DataFolder
from breathwise.storage.labels.catalogue import Catalogue
from breathwise.storage.library import Library

FIRST_TIME = datetime(1900, 1, 1, tzinfo=UTC)
LAST_TIME = datetime(9000, 1, 1, tzinfo=UTC)
# Messages give times to the millisecond; this keeps a label's first and last sample inside it.
ROUNDING = timedelta(milliseconds=1)

FromNow = Callable[[datetime], datetime]


@dataclass
class LabelBook:
    ask: Callable[[ListLabels | Relabel], dict[str, Any]]
    person: str | None
    now: datetime = field(default_factory=lambda: datetime.now().astimezone())

    @classmethod
    def of_folder(cls, root: Path, session: str | None, person: str | None) -> Self:
        """For one `session`, times count from its start, since an import may have no date."""
        folder = DataFolder(root).require_sessions()
        paths = [Library(folder).find(session)] if session else folder.session_paths()
        catalogue = Catalogue(lambda: paths)

        def ask(command: ListLabels | Relabel) -> dict[str, Any]:
            if isinstance(command, ListLabels):
                return catalogue.labels(command, limit=sys.maxsize).model_dump()
            return catalogue.relabel(command, time.time()).model_dump()

        book = cls(ask, person)
        if session and (logged := book.between(None, None).logged):
            book.now = datetime.fromisoformat(logged[0].from_time).astimezone()
        return book

    def between(self, since: FromNow | None, until: FromNow | None) -> LabelList:
        from_time, to_time = (
            self._time(since) if since else FIRST_TIME,
            self._time(until) if until else LAST_TIME,
        )
        return LabelList.model_validate(
            self.ask(ListLabels.new(from_time=from_time, to_time=to_time, person=self.person))
        )

    def set_span(self, start: FromNow, end: FromNow, task: str | None, label: str | None) -> dict[str, Any]:
        span = {"from_time": self._time(start), "to_time": self._time(end)}
        return self.ask(Relabel.new(**span, task=task or USUAL_TASK, label=label, person=self.person))

    def set_whole(self, at: FromNow, task: str | None, label: str | None) -> dict[str, Any]:
        """Change or remove the one label that holds a moment."""
        # A listing shows whole seconds, so its start time must find the label.
        around = self.between(at, lambda now: at(now) + timedelta(seconds=1)).labels
        found = [each for each in around if task in (None, each.task)]
        if not found:
            raise InputError("no label holds that moment; `breathwise labels list` shows their times")
        if len(found) > 1:
            which = " and ".join(f"{each.label} ({each.task}, {each.person or 'unnamed'})" for each in found)
            raise InputError(f"that moment holds {which}; give --task, --person or a later moment")
        (stored,) = found
        command = Relabel.new(
            from_time=datetime.fromisoformat(stored.from_time),
            to_time=datetime.fromisoformat(stored.to_time) + ROUNDING if stored.to_time else LAST_TIME,
            task=stored.task,
            label=label,
            person=stored.person,
            unnamed=stored.person is None,
        )
        result = self.ask(command)
        if stored.to_time is None:
            result["summary"] += f" The label {stored.label} is still being recorded; `label --stop` ends it."
        return result

    def _time(self, when: FromNow) -> datetime:
        return when(self.now).astimezone()
