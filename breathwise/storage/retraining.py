"""What retraining leaves in a data folder: its last decision for each person and task, and better models.

The trainer and the daemon are separate processes that share nothing else. The running model is only ever
changed by the daemon.
"""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from breathwise.files import make_folder
from breathwise.messages.retraining import RetrainingNote
from breathwise.storage.database import person_id
from breathwise.storage.folder import DataFolder, is_claimed
from breathwise.storage.tables import RETRAINING

BY_KEY = "WHERE (person_id, task) = (?, ?)"


class RetrainingDecision(BaseModel):
    """`labels_digest` stands for the labels that it was made on, so that new ones can be noticed."""

    note: RetrainingNote
    labels_digest: str
    compared_with: str | None = None

    def still_holds(self, labels_digest: str, current_id: str | None) -> bool:
        """It also holds after its winner was rolled back, which must not be undone the next night."""
        known_ids = {self.compared_with, self.note.candidate or self.compared_with}
        return labels_digest == self.labels_digest and current_id in known_ids


class Offer(NamedTuple):
    """A better model. It is to be adopted only while the one that it `replaces` is still in force."""

    task: str
    person: str | None
    replaces: str | None
    content: bytes


def offered_models(folder: DataFolder) -> list[Offer]:
    """Each stays on offer until it is withdrawn."""
    rows = folder.database.rows("SELECT task, person, replaces, model FROM offers ORDER BY id")
    return [Offer(*row) for row in rows]


def offer_model(
    folder: DataFolder, person: str | None, task: str, content: bytes, replaces: str | None
) -> None:
    folder.database.write(lambda connection: write_offer(connection, Offer(task, person, replaces, content)))


def write_offer(connection: sqlite3.Connection, offer: Offer) -> None:
    connection.execute("REPLACE INTO offers VALUES (NULL, ?, ?, ?, ?, ?)", (person_id(offer.person), *offer))


def withdraw(folder: DataFolder, offer: Offer) -> None:
    """Call once an offer is adopted or declined, so that it is not adopted again after a roll-back."""
    folder.database.change("DELETE FROM offers WHERE task = ? AND model = ?", offer.task, offer.content)


def retraining_notes(folder: DataFolder) -> list[RetrainingNote]:
    notes = (decision.note for decision in _decisions(folder))
    return sorted(notes, key=lambda note: (note.person or "", note.task))


def last_decision(folder: DataFolder, person: str | None, task: str) -> RetrainingDecision | None:
    return next(iter(_decisions(folder, BY_KEY, person_id(person), task)), None)


def store_decision(folder: DataFolder, decision: RetrainingDecision) -> None:
    folder.database.write(lambda connection: write_decision(connection, decision))


def write_decision(connection: sqlite3.Connection, decision: RetrainingDecision) -> None:
    row = person_id(decision.note.person), decision.note.task, decision.model_dump_json()
    connection.execute("REPLACE INTO retraining VALUES (NULL, ?, ?, ?)", row)


def drop_decision(folder: DataFolder, person: str | None, task: str) -> None:
    """Delete a decision, and its offer if that has not been taken up."""
    for table in ("offers", "retraining"):
        folder.database.change(f"DELETE FROM {table} {BY_KEY}", person_id(person), task)


@contextmanager
def sole_retrainer(folder: DataFolder) -> Iterator[None]:
    """Wait for the lock on the folder of models, which marks retraining as running. A kill frees it."""
    make_folder(folder.models)
    descriptor = os.open(folder.models, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_retraining(folder: DataFolder) -> bool:
    return folder.models.exists() and is_claimed(folder.models)


def _decisions(folder: DataFolder, condition: str = "", *parameters: str) -> list[RetrainingDecision]:
    decisions = []
    for row_id, stored in folder.database.rows(
        f"SELECT id, decision FROM retraining {condition}", *parameters
    ):
        try:
            decisions.append(RetrainingDecision.model_validate_json(stored))
        except ValidationError:
            folder.database.discard_garbled(RETRAINING, [row_id])
    return decisions
