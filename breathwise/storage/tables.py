"""Every table of a data folder's database, with what rescue, backup and forgetting must know of it."""

import sqlite3
from typing import NamedTuple

DATABASE_FORMAT = 1
APPLICATION_ID = int.from_bytes(b"BRWD")
# Each commit writes whole pages to the card, and most rows are a few hundred bytes.
PAGE_BYTES = 1024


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


STATE = StoredTable(
    "state",
    "name TEXT NOT NULL UNIQUE, value TEXT NOT NULL, person_id TEXT NOT NULL",
    row_noun="settings made by command, such as the current person",
    key=("name",),
    person_columns=("person_id",),
)
RUN_STATE = STATE._replace(name="run_state", row_noun="notes of the daemon's last run", is_backed_up=False)
MODELS = StoredTable(
    "models",
    "person_id TEXT NOT NULL, task TEXT NOT NULL, deployed TEXT NOT NULL, UNIQUE (person_id, task)",
    row_noun="choices of which model runs",
    key=("person_id", "task"),
    person_columns=("person_id",),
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
    "person_id TEXT NOT NULL, task TEXT NOT NULL, decision TEXT NOT NULL, UNIQUE (person_id, task)",
    row_noun="decisions of retraining",
    key=("person_id", "task"),
    person_columns=("person_id",),
)
OFFERS = StoredTable(
    "offers",
    "person_id TEXT NOT NULL, task TEXT NOT NULL, person TEXT, replaces TEXT, model BLOB NOT NULL, "
    "UNIQUE (person_id, task)",
    row_noun="retrained models that waited to be installed",
    key=("person_id", "task"),
    person_columns=("person_id",),
)
OUTBOX = StoredTable(
    "outbox",
    "person_id TEXT NOT NULL, unix_s REAL, packed BLOB NOT NULL",
    row_noun="undelivered readings",
    key=("packed",),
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

# Those that matter least come first, since their pages share a block of the disk with the file's header.
TABLES = (RUN_STATE, RETRAINING, OFFERS, STATE, MODELS, PEOPLE, OUTBOX, HISTORY, CHANGES, LOSSES)


def create_tables(connection: sqlite3.Connection) -> None:
    """Tables come before indexes, as after a VACUUM, so that each always begins on the same page."""
    statements = [
        f"PRAGMA page_size = {PAGE_BYTES}",
        "BEGIN",
        f"PRAGMA application_id = {APPLICATION_ID}",
        f"PRAGMA user_version = {DATABASE_FORMAT}",
        *(f"CREATE TABLE {table.name} (id INTEGER PRIMARY KEY, {table.columns})" for table in TABLES),
        *(index for table in TABLES for index in table.indexes),
        "COMMIT",
    ]
    connection.executescript(";".join(statements))


def blank_database() -> sqlite3.Connection:
    """A database in memory, with every table and no rows."""
    connection = sqlite3.connect(":memory:")
    create_tables(connection)
    return connection
