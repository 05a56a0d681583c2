"""What commands have changed on a device, in a small JSON file that outlasts restarts."""

import json
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from breathwise.errors import InputError, describe_invalid, require_format
from breathwise.files import write_atomically
from breathwise.messages.names import person_key
from breathwise.messages.reports import GuideProgress
from breathwise.models.model import STARTER
from breathwise.storage.folder import DataFolder

STORED_FORMAT = 1
DAMAGED_SUFFIX = ".damaged"


class DamagedFile(InputError):
    """Not one of a newer format, which a later release can read and which must be left alone."""


class StoredFile(BaseModel):
    format: int = STORED_FORMAT

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
            if isinstance(content, dict) and "format" in content:
                require_format(content["format"], STORED_FORMAT, path)
            return cls.model_validate(content)
        except InputError:
            raise
        except ValueError as error:
            cause = describe_invalid(error) if isinstance(error, ValidationError) else error
            raise DamagedFile(f"{path} is damaged ({cause}); restore or delete it") from error

    def write(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json().encode())


def person_id(person: str) -> str:
    """Stands for a person where a name, which may be any text and must be deletable, cannot."""
    return sha256(person_key(person).encode()).hexdigest()[:16]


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


class DeviceState(StoredFile):
    """A command outlasts restarts, until the setting that it overrode is itself changed."""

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
        """A damaged file gives way to its spare. With both gone, a pause may have been lost, so it pauses."""
        if not folder.state.exists():
            return cls()
        for path in (folder.state, folder.spare_state):
            try:
                return cls.read(path)
            except DamagedFile:
                continue
            except FileNotFoundError:
                return cls()
        return cls(paused=True)

    @classmethod
    def recover(cls, folder: DataFolder) -> tuple[Self, str | None]:
        """For the daemon: also sets a damaged file aside, and then gives a sentence that says so."""
        state = cls.load(folder)
        try:
            cls.read(folder.state)
        except FileNotFoundError:
            pass
        except DamagedFile:
            return state, state._replace_damaged(folder)
        return state, None

    def save(self, folder: DataFolder) -> None:
        self.write(folder.state)
        spare = self.model_dump_json(exclude={"handled_ids", "running_labels", "running_guide"}).encode()
        # Seldom, so that one power cut is unlikely to catch both.
        if not folder.spare_state.exists() or folder.spare_state.read_bytes() != spare:
            write_atomically(folder.spare_state, spare)

    def slots(self, owner_id: str | None) -> dict[str, Deployed]:
        return self.deployed if owner_id is None else self.own_deployed.get(owner_id, {})

    def model_path(self, folder: DataFolder, task: str, person: str | None) -> Path | None:
        """The file of the model that is in force for a person: their own, else the general one."""
        for owner_id in (person and person_id(person), None):
            if (slot := self.slots(owner_id).get(task)) and slot.current_id:
                if slot.current_id == STARTER:
                    return Path(str(files("breathwise.models") / f"{STARTER}.bwm"))
                return folder.model(slot.current_id)
        return None

    def _replace_damaged(self, folder: DataFolder) -> str:
        try:
            self.read(folder.spare_state)
            outcome = "Its spare copy is in use."
        except (InputError, OSError):
            outcome = "The chosen person and the deployed models are forgotten."
            outcome += " The device is paused, as it may have been." if self.paused else ""
        try:
            # Copied, not moved: with no file at all, the next start would take the folder for a new one.
            write_atomically(folder.state.with_suffix(DAMAGED_SUFFIX), folder.state.read_bytes())
        except OSError as error:
            return f"state.json was damaged, and could not be set aside ({error.strerror}). {outcome}"
        return f"state.json was damaged, and is set aside as state{DAMAGED_SUFFIX}. {outcome}"
