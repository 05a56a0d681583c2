"""Every table of a data folder's database, with what rescue, backup and forgetting must know of it."""

from typing import NamedTuple

DATABASE_FORMAT = 1


class StoredTable(NamedTuple):
    """A table gets the column `id INTEGER PRIMARY KEY`, by which its rows are rescued.

    Each row must make sense alone, since damage may take any other row, and a restore gives it a new id.
    """

    name: str
    columns: str
    row_noun: str
    """What its rows are, in the plural, to tell an owner what damage has cost."""
    key: tuple[str, ...] = ()
    """The columns by which a restore finds which rows the folder has already."""
    person_columns: tuple[str, ...] = ()
    """Columns that hold a `person_id`. Deleting a person deletes each row with theirs in any of them."""
    is_backed_up: bool = True
    indexes: tuple[str, ...] = ()

    @property
    def definition(self) -> str:
        return ";".join([f"CREATE TABLE {self.name} (id INTEGER PRIMARY KEY, {self.columns})", *self.indexes])


STATE = StoredTable(
    "state",
    "name TEXT NOT NULL UNIQUE, value TEXT NOT NULL",
    row_noun="settings made by command, such as the person and which models run",
    key=("name",),
)
PEOPLE = StoredTable(
    "people",
    "person_id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, baseline TEXT",
    row_noun="people's baselines",
    key=("person_id",),
    person_columns=("person_id",),
)
RETRAINING = StoredTable(
    "retraining",
    "person_id TEXT NOT NULL, task TEXT NOT NULL, decision TEXT, offered_model BLOB, replaces TEXT, "
    "UNIQUE (person_id, task)",
    row_noun="notes of retraining",
    key=("person_id", "task"),
    person_columns=("person_id",),
)
OUTBOX = StoredTable(
    "outbox",
    "number INTEGER NOT NULL, person_id TEXT NOT NULL, packed BLOB NOT NULL",
    row_noun="undelivered readings",
    person_columns=("person_id",),
)
HISTORY = StoredTable(
    "history",
    "person_id TEXT NOT NULL, person TEXT, clock INTEGER NOT NULL, start_ms INTEGER NOT NULL, "
    "end_ms INTEGER NOT NULL, packed BLOB NOT NULL, UNIQUE (person_id, start_ms, clock)",
    row_noun="quarters of an hour of the history",
    key=("person_id", "start_ms", "clock"),
    person_columns=("person_id",),
)
CHANGES = StoredTable(
    "changes",
    "person_id TEXT NOT NULL, other_person_id TEXT NOT NULL, body TEXT NOT NULL",
    row_noun="changes that could be undone",
    person_columns=("person_id", "other_person_id"),
    is_backed_up=False,
)
LOSSES = StoredTable(
    "losses",
    "found_unix_s REAL NOT NULL, sentence TEXT NOT NULL",
    row_noun="notes of earlier damage",
    is_backed_up=False,
)

TABLES = (STATE, PEOPLE, RETRAINING, OUTBOX, HISTORY, CHANGES, LOSSES)
