"""What commands have changed on a device, and the device's own id. Both outlast restarts."""

import logging
import secrets
import sqlite3
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from breathwise.files import make_empty_file, sync_to_disk, write_atomically
from breathwise.messages.reports import GuideProgress
from breathwise.models.model import STARTER
from breathwise.storage.database import NOBODY_ID, person_id
from breathwise.storage.folder import DataFolder
from breathwise.storage.tables import MODELS, RUN_STATE, STATE

log = logging.getLogger(__name__)

# These matter only to the next start in the same folder, so a backup leaves them out.
RUN_FIELDS = ("running_labels", "running_guide", "handled_ids", "announced_components")
MODEL_FIELDS = {"deployed", "own_deployed"}
DEVICE_ID_FILE = "device-id"


class Deployed(BaseModel):
    """A task's installed models, the newest last, and the configured model that they replaced."""

    model_ids: list[str]
    configured_id: str | None
    retrained_ids: list[str] = []
    kept_ids: list[str] = []
    """The models that ran most lately. Their files are kept, so that a change can be taken back."""

    @property
    def current_id(self) -> str | None:
        return self.model_ids[-1] if self.model_ids else self.configured_id


class DeviceState(BaseModel):
    """A command outlasts restarts, until the setting that it overrode is itself changed.

    Each field is a row of the database, and so is each task's choice of model.
    """

    paused: bool = False
    person: str | None = None
    configured_person: str | None = None
    deployed: dict[str, Deployed] = {}
    own_deployed: dict[str, dict[str, Deployed]] = {}
    """By `person_id` and task."""
    features: dict[str, Any] | None = None
    """The feature settings with which the daemon last ran."""
    running_labels: dict[str, str] = {}
    running_guide: GuideProgress | None = None
    handled_ids: list[str] = []
    announced_components: dict[str, str] = {}
    is_set_up_checked: bool = False

    @classmethod
    def load(cls, folder: DataFolder) -> Self:
        fields: dict[str, Any] = {}
        database = folder.database
        for table in (STATE, RUN_STATE):
            garbled_ids = []
            for row_id, name, value in database.rows(f"SELECT id, name, value FROM {table.name}"):
                try:
                    if name in cls.model_fields:
                        fields[name] = getattr(cls.model_validate({name: from_json(value)}), name)
                except (ValueError, TypeError):
                    garbled_ids.append(row_id)
            database.discard_garbled(table, garbled_ids)
        state = cls(**fields)
        for row_id, owner_id, task, deployed in database.rows("SELECT * FROM models"):
            try:
                state.set_deployed(owner_id or None, task, Deployed.model_validate_json(deployed))
            except ValidationError:
                database.discard_garbled(MODELS, [row_id])
        state.paused |= folder.pause_mark.exists()
        return state

    @classmethod
    def recover(cls, folder: DataFolder) -> tuple[Self, str | None]:
        """For the daemon, which must start whatever the disk does. The sentence says what is missing."""
        try:
            return cls.load(folder), None
        except OSError as error:
            outcome = "The configured person and models take the place of any that were chosen."
            mishap = f"The database could not be read ({error.strerror}). {outcome}"
            return cls(paused=folder.pause_mark.exists()), mishap

    def save(self, folder: DataFolder) -> None:
        if self.paused and not folder.pause_mark.exists():
            make_empty_file(folder.pause_mark)
        folder.database.write(self.write_rows)
        if not self.paused and folder.pause_mark.exists():
            folder.pause_mark.unlink()
            sync_to_disk(folder.root)

    def write_rows(self, connection: sqlite3.Connection) -> None:
        """Only the rows that have changed reach the disk."""
        named: dict[str, str | None]
        named = dict.fromkeys(("person", "running_labels", "running_guide"), self.person)
        named["configured_person"] = self.configured_person
        for name, value in self.model_dump(mode="json", exclude=MODEL_FIELDS).items():
            table = RUN_STATE if name in RUN_FIELDS else STATE
            connection.execute(
                f"INSERT INTO {table.name} VALUES (NULL, :name, :value, :id) ON CONFLICT (name) "
                "DO UPDATE SET value = :value, person_id = :id WHERE (value, person_id) != (:value, :id)",
                {"name": name, "value": to_json(value).decode(), "id": person_id(named.get(name))},
            )
        wanted = {
            (owner_id or NOBODY_ID, task, deployed.model_dump_json())
            for owner_id in (None, *self.own_deployed)
            for task, deployed in self.slots(owner_id).items()
        }
        stored = set(connection.execute("SELECT person_id, task, deployed FROM models"))
        connection.executemany(
            "DELETE FROM models WHERE (person_id, task, deployed) = (?, ?, ?)", stored - wanted
        )
        connection.executemany("INSERT INTO models VALUES (NULL, ?, ?, ?)", sorted(wanted - stored))

    def slots(self, owner_id: str | None) -> dict[str, Deployed]:
        """By task, the models of the person with this `person_id`, or for None the general ones."""
        return self.deployed if owner_id is None else self.own_deployed.get(owner_id, {})

    def set_deployed(self, owner_id: str | None, task: str, deployed: Deployed) -> None:
        slots = self.deployed if owner_id is None else self.own_deployed.setdefault(owner_id, {})
        slots[task] = deployed

    def model_path(self, folder: DataFolder, task: str, person: str | None) -> Path | None:
        """The file of the model that is in force for a person: their own, else the general one."""
        for owner_id in (person and person_id(person), None):
            if (slot := self.slots(owner_id).get(task)) and slot.current_id:
                if slot.current_id == STARTER:
                    return Path(str(files("breathwise.models") / f"{STARTER}.bwm"))
                return folder.model(slot.current_id)
        return None


def own_device_id(folder: DataFolder) -> str:
    """The id of a device that is given none. It is made up at the first call.

    A copy in a file of its own outlasts damage to the database, since subscribers know the device by it.
    """
    copy_path = folder.root / DEVICE_ID_FILE
    copied_id = copy_path.read_text("utf-8", "replace") if copy_path.exists() else ""
    # A copy that was cut short lacks the end of its line.
    device_id = copied_id.strip() if copied_id.endswith("\n") else f"radar-{secrets.token_hex(3)}"
    try:
        if rows := folder.database.rows("SELECT value FROM state WHERE name = 'device_id'"):
            device_id = rows[0][0]
        else:
            folder.database.write(lambda connection: keep_device_id(connection, device_id))
    except OSError as error:
        log.error("the device's id cannot be stored (%s), so it may change at a restart", error.strerror)
    if copied_id != f"{device_id}\n":
        with suppress(OSError):
            write_atomically(copy_path, f"{device_id}\n".encode())
    return device_id


def keep_device_id(connection: sqlite3.Connection, device_id: str) -> None:
    """Store the id, unless the folder has one."""
    connection.execute("INSERT OR IGNORE INTO state VALUES (NULL, 'device_id', ?, ?)", (device_id, NOBODY_ID))
