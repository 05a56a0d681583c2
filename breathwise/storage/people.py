"""The people whom a device has met, and each one's baseline."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from breathwise.errors import InputError
from breathwise.features.baseline import BASELINE_FORMAT, Baseline
from breathwise.storage.database import person_id
from breathwise.storage.folder import DataFolder
from breathwise.storage.tables import PEOPLE

# Such a baseline is not damaged, and is left for the release that wrote it.
LATER_FORMATS = range(BASELINE_FORMAT + 1, 100)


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
                values = dict(json.loads(stored)) if stored else None
                return Met(name, Baseline.from_stored(values, self._database.path) if values else None)
            except (ValueError, TypeError) as error:
                if isinstance(error, InputError) and values and values.get("format") in LATER_FORMATS:
                    raise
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
