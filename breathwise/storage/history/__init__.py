"""What the device remembers of its readings, for years. docs/history.md has the definitions."""

from breathwise.storage.folder import DataFolder
from breathwise.storage.history import table
from breathwise.storage.history.store import read_history

__all__ = ["forget", "people", "read_history"]


def people(folder: DataFolder) -> list[str]:
    return [person for person in folder.database.read(table.people) if person is not None]


def forget(folder: DataFolder, person: str) -> None:
    folder.database.write(lambda connection: table.forget(connection, person))
