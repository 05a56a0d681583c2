"""The journal of changes to labels, baselines, models and the chosen person, from which they are undone."""

import sqlite3
from contextlib import suppress
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from breathwise.messages.part import utc_text
from breathwise.messages.results import ChangeNote
from breathwise.storage.database import Database, person_id
from breathwise.storage.tables import CHANGES

N_KEPT_PER_PERSON = 100

Value = TypeVar("Value")
BaselineFields = dict[str, Any] | None


class Swap(BaseModel, Generic[Value]):
    before: Value
    after: Value

    def side(self, is_undone: bool) -> Value:
        return self.before if is_undone else self.after


class ModelSwap(Swap[Any]):
    """Snapshots of the models that are installed for a task."""

    task: str


class Claim(BaseModel):
    """Signal that was logged with no person chosen, and that a label has made someone's."""

    session_names: list[str]
    history_spans_unix_s: list[tuple[float, float]]


class Change(BaseModel):
    """All that one command did to one person's data. `id` is 0 until it is in the journal."""

    id: int = 0
    made_unix_s: float
    """No two changes share one, since it also marks their label strokes in the sessions."""
    person: str | None
    deeds: list[str] = []
    """Each completes "Undo ..."."""
    from_time: str | None = None
    to_time: str | None = None
    is_undone: bool = False
    needs_id: bool = False
    """An `undo` that names no change passes over it."""
    has_strokes: bool = False
    claim: Claim | None = None
    baseline: Swap[BaselineFields] | None = None
    models: ModelSwap | None = None
    chosen_person: Swap[str | None] | None = None

    @property
    def text(self) -> str:
        *first, last = self.deeds
        return f"{', '.join(first)} and {last}" if first else last

    @property
    def person_ids(self) -> tuple[str, str]:
        """Those whose names it holds: its person's, and that of whoever was chosen before."""
        before = self.chosen_person and self.chosen_person.before
        return person_id(self.person), person_id(before or self.person)

    def note(self) -> ChangeNote:
        shown = self.model_dump(include={"id", "person", "from_time", "to_time", "is_undone"})
        return ChangeNote(**shown, time=utc_text(self.made_unix_s), text=self.text)


def read_changes(database: Database) -> list[Change]:
    """Every change in the journal, oldest first."""
    changes, rows = [], database.rows("SELECT id, body FROM changes ORDER BY id")
    for row_id, body in rows:
        with suppress(ValidationError):
            changes.append(Change.model_validate_json(body).model_copy(update={"id": row_id}))
    database.discard_garbled(CHANGES, {row_id for row_id, _ in rows} - {change.id for change in changes})
    return changes


def write_change(database: Database, change: Change) -> int:
    """Add or update a change, and return its id. A person's oldest make way."""
    owner_id, other_id = change.person_ids

    def write(connection: sqlite3.Connection) -> int:
        row = (change.id or None, owner_id, other_id, change.model_dump_json(exclude={"id"}))
        row_id = connection.execute("REPLACE INTO changes VALUES (?, ?, ?, ?)", row).lastrowid
        newest = "SELECT id FROM changes WHERE person_id = :owner ORDER BY id DESC LIMIT :n"
        connection.execute(
            f"DELETE FROM changes WHERE person_id = :owner AND id NOT IN ({newest})",
            {"owner": owner_id, "n": N_KEPT_PER_PERSON},
        )
        return row_id or change.id

    return database.write(write)


def drop_change(database: Database, change: Change) -> None:
    database.change("DELETE FROM changes WHERE id = ?", change.id)
