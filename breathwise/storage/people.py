"""The people whom a device has met, and each one's baseline."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from breathwise.features.baseline import Baseline
from breathwise.storage.database import person_id
from breathwise.storage.folder import DataFolder
from breathwise.storage.tables import PEOPLE


class Met(NamedTuple):
    """`person` is spelled as the device first knew them. `mishap` is a sentence."""

    person: str | None
    baseline: Baseline | None
    mishap: str | None = None


class People:
    def __init__(self, folder: DataFolder) -> None:
        self._database = folder.database

    def names(self) -> list[str]:
        return sorted(name for (name,) in self._database.rows("SELECT name FROM people"))

    def meet(self, person: str | None) -> Met:
        """Look a person up. A newcomer's name is kept."""
        if person is None:
            return Met(None, None)
        query = "SELECT id, name, baseline FROM people WHERE person_id = ?"
        try:
            rows = self._database.rows(query, person_id(person))
        except OSError as error:
            return Met(person, None, f"The baseline of {person} could not be read ({error.strerror}).")
        mishap = None
        for row_id, name, stored in rows:
            try:
                return Met(name, stored and Baseline.from_stored(json.loads(stored), self._database.path))
            except (ValueError, TypeError):
                mishap = f"The stored baseline of {person} was damaged, so a new one is learnt."
                with suppress(OSError):
                    self._database.discard_garbled(PEOPLE, [row_id])
        with suppress(OSError):
            self.remember(person, None)
        return Met(person, None, mishap)

    def remember(self, person: str | None, baseline: Baseline | None) -> None:
        if person is not None:
            stored = baseline.model_dump() if baseline else None
            self._database.write(lambda connection: store_person(connection, person, stored))


def store_person(connection: sqlite3.Connection, name: str, baseline: Mapping[str, Any] | None) -> None:
    connection.execute(
        "INSERT INTO people VALUES (NULL, :id, :name, :baseline) "
        "ON CONFLICT (person_id) DO UPDATE SET name = :name, baseline = :baseline",
        {"id": person_id(name), "name": name, "baseline": json.dumps(baseline) if baseline else None},
    )
